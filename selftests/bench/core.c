// SPDX-License-Identifier: GPL-2.0
/*
 * core/<trace>: the blocks and slabs layers replay a trace beside glibc and mimalloc.
 *
 * All three are called through pointers from one loop, whose cost is included. All
 * copy the contents when a resize moves, and none gives memory back between rounds.
 */
#include <sys/mman.h>

#include "lib/bench.h"
#include "lib/pool.h"
#include "lib/replay.h"
#include "trace.h"

static struct bench_pool heap;
static char *arena;

static void *our_alloc(size_t bytes)
{
	return arena + bench_pool_alloc(&heap, bytes, 0);
}

static void *our_aligned(size_t align, size_t bytes)
{
	return arena + bench_pool_alloc(&heap, bytes, th_align_order(align));
}

static void *our_resize(void *block, size_t bytes)
{
	struct th_move move;

	if (th_resize(&heap.owner, (char *)block - arena, bytes, TH_QUICK, &move))
		errx(1, "a resize to %zu bytes was refused", bytes);
	if (move.to != move.from) {
		memmove(arena + move.to, block, min(move.old_bytes, move.new_bytes));
		th_resize_finish(&heap.owner, &move);
	}
	return arena + move.to;
}

static void our_free(void *block)
{
	bench_pool_free(&heap, (char *)block - arena);
}

static void race(const char *name, const char *path)
{
	struct bench_allocator allocators[] = {
		{ "tagheap", our_alloc, our_aligned, our_resize, our_free },
		bench_glibc(),
		bench_mimalloc(),
	};
	const struct trace *trace = bench_replay_load(path);
	u64 capacity = 4 * trace->peak_live + (64 << 20);
	struct bench_job jobs[ARRAY_SIZE(allocators)];

	bench_pool_init(&heap, capacity);
	arena = mmap(NULL, capacity, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (arena == MAP_FAILED)
		err(1, "%s", name);

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		jobs[i] = (struct bench_job){ .run = bench_replay, .arg = &allocators[i] };
	bench_race(jobs, ARRAY_SIZE(jobs), trace->total);
	for (size_t i = 1; i < ARRAY_SIZE(jobs); i++)
		bench_report(name, allocators[i].name, jobs[0].cost, jobs[i].cost);

	munmap(arena, capacity);
	bench_pool_destroy(&heap);
}

static void traces(void)
{
	for (const struct bench_trace *file = bench_traces(); file->name; file++) {
		const char *name = bench_name("core/%s", file->name);

		if (bench_picked(name))
			race(name, file->path);
	}
	bench_report_means("core/");
}

BENCH_MAIN({ .prefix = "core/", .units = BENCH_NS, .run = traces })
