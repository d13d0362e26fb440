// SPDX-License-Identifier: GPL-2.0
/*
 * Traces through the library, with the cost of the replay loop included.
 *
 * lib/<trace>   warm, with the library's default settings
 * cold/<trace>  the first run in a new process, which also makes the heap and writes to
 *               each page of each block, so that every side pays for its memory
 * lib/smp       two processes on one heap beside one process, for each operation
 */
#include <malloc.h>

#include "cases.h"
#include "trace.h"

#define SIDES		4
#define SMP_OPS		1000000
#define SMP_ROUNDS	20

static size_t room_for(const struct trace *trace)
{
	return trace->peak_live < MiB(256) ? TAGHEAP_DEFAULT_LIMIT : 4 * trace->peak_live;
}

static void race_traces(const char *prefix,
			void (*measure)(const struct trace *trace, struct bench_job *jobs))
{
	struct bench_allocator sides[SIDES] = {
		our_calls, boost_calls, bench_glibc(), bench_mimalloc(),
	};
	struct bench_job jobs[SIDES];

	for (const struct bench_trace *file = bench_traces(); file->name; file++) {
		const char *name = bench_name("%s%s", prefix, file->name);

		if (!bench_picked(name))
			continue;
		for (int i = 0; i < SIDES; i++)
			jobs[i] = (struct bench_job){ bench_replay, &sides[i] };
		measure(bench_replay_load(file->path), jobs);
		for (int i = 1; i < SIDES; i++)
			bench_report(name, sides[i].name, jobs[0].cost, jobs[i].cost);
	}
	bench_report_means(prefix);
}

static void measure_warm(const struct trace *trace, struct bench_job *jobs)
{
	open_both(room_for(trace));
	bench_race(jobs, SIDES, trace->total);
	require(!flushed(heap).used);
	close_both();
}

void bench_warm(void)
{
	race_traces("lib/", measure_warm);
}

static struct bench_allocator touched;

static void *alloc_and_touch(size_t bytes)
{
	return touch(touched.alloc(bytes), bytes);
}

static void *align_and_touch(size_t align, size_t bytes)
{
	return touch(touched.aligned(align, bytes), bytes);
}

static void *resize_and_touch(void *block, size_t bytes)
{
	return touch(touched.resize(block, bytes), bytes);
}

static double run_cold(const struct trace *trace, const struct bench_allocator *side)
{
	struct bench_allocator touching = {
		side->name, alloc_and_touch, align_and_touch, resize_and_touch, side->free,
	};
	__u64 start;

	touched = *side;
	bench_replay_prefault();
	malloc_trim(0);

	start = bench_now();
	if (side->alloc == our_calls.alloc)
		heap = got(tagheap_open(NULL, 0, room_for(trace)));
	if (side->alloc == boost_alloc)
		boost_create(room_for(trace));
	bench_replay(&touching);
	return (double)(bench_now() - start) / trace->total;
}

static void measure_cold(const struct trace *trace, struct bench_job *jobs)
{
	double *cost = shared_variable(double);

	for (int i = 0; i < SIDES; i++) {
		pid_t child = in_child(*cost = run_cold(trace, jobs[i].arg); boost_destroy());

		require(!wait_child(child));
		jobs[i].cost = *cost;
	}
}

void bench_cold(void)
{
	race_traces("cold/", measure_cold);
}

/**
 * struct team - processes that replay side by side, each on a processor of its own
 * @barrier: they pass it together with the timer, before and after each run
 * @replays: of each process in one run
 * @members: the processes, or 0
 */
struct team {
	pthread_barrier_t barrier;
	size_t replays;
	pid_t members[2];
};

static void work(struct team *team, int processor)
{
	struct bench_allocator calls = our_calls;
	cpu_set_t set = {};

	CPU_SET(processor, &set);
	must(sched_setaffinity(0, sizeof(set), &set));
	for (;;) {
		pthread_barrier_wait(&team->barrier);
		for (size_t i = 0; i < team->replays; i++)
			bench_replay(&calls);
		pthread_barrier_wait(&team->barrier);
	}
}

static struct team *start_team(int size, size_t replays)
{
	struct team *team = shared_variable(struct team);
	pthread_barrierattr_t shared;

	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&team->barrier, &shared, size + 1);
	team->replays = replays / size;
	for (int i = 0; i < size; i++)
		team->members[i] = in_child(work(team, i));
	return team;
}

static void run_team(void *arg)
{
	struct team *team = arg;

	pthread_barrier_wait(&team->barrier);
	pthread_barrier_wait(&team->barrier);
}

static void end_team(struct team *team)
{
	for (size_t i = 0; i < ARRAY_SIZE(team->members) && team->members[i]; i++)
		kill_child(team->members[i]);
}

void bench_smp(void)
{
	const struct trace *trace = bench_replay_load(bench_traces()->path);
	size_t replays = 2 * (SMP_OPS / 2 / trace->total + 1);
	struct bench_job jobs[2] = { { run_team }, { run_team } };

	heap = got(tagheap_open(NULL, 0, 3 * room_for(trace)));
	jobs[0].arg = start_team(2, replays);
	jobs[1].arg = start_team(1, replays);
	bench_rounds(jobs, ARRAY_SIZE(jobs), replays * trace->total, SMP_ROUNDS);
	require(!figures(heap).refusals);
	bench_report("lib/smp", "one-process", jobs[0].cost, jobs[1].cost);
	end_team(jobs[0].arg);
	end_team(jobs[1].arg);
	tagheap_close(heap);
}
