// SPDX-License-Identifier: GPL-2.0
/* What TAGHEAP_DUMP costs, beside the checker's walk, and the longest that it holds the lock. */
#include <sched.h>
#include <signal.h>

#include "lib/bench.h"
#include "dump/reader.h"
#include "../lib/objects.h"

#define COUNT		1000000
#define PAUSE_LIMIT	500000
#define NAP_NS		20000

static void dump(void *heap)
{
	fclose(got(dump_open(tagheap_client(heap))));
}

static void check(void *heap)
{
	must(tagheap_check(heap));
}

/* Dumps are spaced, and that wait is not their cost. */
static void rest(void *heap)
{
	sleep(5);
}

/* Look at the heap whenever the lock and the one processor can be had, and note the longest gap. */
static void watch(int client, u64 *longest)
{
	must(or_errno(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 })));
	for (;;) {
		u64 start = bench_now();

		nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
		dev_stats(client);
		store(*longest, max(load(*longest), bench_now() - start - NAP_NS));
	}
}

static void measure(struct tagheap *heap, const char *what)
{
	struct bench_job jobs[] = { { dump, heap, .after = rest }, { check, heap } };
	u64 *longest = shared_variable(u64);
	int client = dup(tagheap_client(heap));
	pid_t watcher;

	bench_race(jobs, ARRAY_SIZE(jobs), COUNT);
	bench_report(bench_name("dump/%s", what), "check", jobs[0].cost, jobs[1].cost);

	watcher = in_child(watch(client, longest));
	require(eventually(load(*longest)));
	store(*longest, 0);
	dump(heap);
	bench_report(bench_name("pause/dump-%s", what), "limit", load(*longest), PAUSE_LIMIT);
	kill_child(watcher);
	close(client);
	tagheap_close(heap);
}

static void run(void)
{
	struct tagheap *heap = got(tagheap_open(NULL, 0, GiB(2)));
	u64 tail;

	for (u32 i = 0; i < COUNT; i++)
		got(tagheap_malloc(heap, 1024));
	measure(heap, "blocks");

	heap = got(tagheap_open(NULL, 0, 0));
	require(make_chain(heap, node_type(heap), COUNT, &tail) == COUNT);
	measure(heap, "objects");
}

/* One run serves both prefixes. */
static void run_for_pauses(void)
{
	if (!bench_picked("dump/"))
		run();
}

BENCH_MAIN({ .prefix = "dump/", .units = BENCH_INSN, .run = run },
	   { .prefix = "pause/dump-", .units = BENCH_INSN, .run = run_for_pauses })
