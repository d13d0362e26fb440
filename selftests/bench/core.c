// SPDX-License-Identifier: GPL-2.0
/*
 * core/<trace>: the blocks and slabs layers replay a trace beside glibc and mimalloc.
 *
 * All three are called through pointers from one loop, whose cost is included. All
 * copy the contents when a resize moves, and none gives memory back between rounds.
 */
#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>
#include <mimalloc.h>
#include <sys/mman.h>

#include "lib/bench.h"
#include "lib/pool.h"
#include "trace.h"

struct allocator {
	const char *name;
	void *(*alloc)(size_t bytes);
	void *(*aligned)(size_t align, size_t bytes);
	void *(*resize)(void *block, size_t bytes);
	void (*free)(void *block);
};

static struct bench_pool heap;
static char *arena;
static struct trace trace;
static void **blocks;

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

static void replay(void *arg)
{
	const struct allocator use = *(struct allocator *)arg;
	const struct trace_op *op = trace.ops, *end = op + trace.total;
	void **live = blocks;

	for (; op < end; op++) {
		if (op->kind == TRACE_FREE)
			use.free(live[op->id]);
		else if (unlikely(op->kind == TRACE_RESIZE))
			live[op->id] = use.resize(live[op->id], op->size);
		else if (unlikely(op->align_order))
			live[op->id] = use.aligned(BIT_ULL(op->align_order), op->size);
		else
			live[op->id] = use.alloc(op->size);
	}
}

static struct allocator glibc(void)
{
	/* The second is the most that it accepts. */
	if (!mallopt(M_TRIM_THRESHOLD, INT_MAX) || !mallopt(M_MMAP_THRESHOLD, 32 << 20))
		errx(1, "mallopt failed");
	return (struct allocator){ "glibc", malloc, memalign, realloc, free };
}

static void *symbol(void *library, const char *name)
{
	void *address = dlsym(library, name);

	if (!address)
		errx(1, "%s", dlerror());
	return address;
}

static struct allocator mimalloc(void)
{
	void *library = dlopen("libmimalloc.so.2", RTLD_NOW | RTLD_LOCAL);
	typeof(mi_option_disable) *disable;

	if (!library)
		errx(1, "%s", dlerror());
	disable = symbol(library, "mi_option_disable");
	disable(mi_option_allow_decommit);
	return (struct allocator){
		"mimalloc", symbol(library, "mi_malloc"), symbol(library, "mi_memalign"),
		symbol(library, "mi_realloc"), symbol(library, "mi_free"),
	};
}

static void race(const char *name, const char *path)
{
	struct allocator allocators[] = {
		{ "tagheap", our_alloc, our_aligned, our_resize, our_free }, glibc(), mimalloc(),
	};
	struct bench_job jobs[ARRAY_SIZE(allocators)];
	u64 capacity;

	if (trace_load(&trace, path))
		errx(1, "%s", trace.error);
	capacity = 4 * trace.peak_live + (64 << 20);
	bench_pool_init(&heap, capacity);
	arena = mmap(NULL, capacity, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	blocks = calloc(trace.ids, sizeof(*blocks));
	if (arena == MAP_FAILED || !blocks)
		err(1, "%s", name);

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		jobs[i] = (struct bench_job){ .run = replay, .arg = &allocators[i] };
	bench_race(jobs, ARRAY_SIZE(jobs), trace.total);
	for (size_t i = 1; i < ARRAY_SIZE(jobs); i++)
		bench_report(name, allocators[i].name, jobs[0].cost, jobs[i].cost);

	free(blocks);
	munmap(arena, capacity);
	bench_pool_destroy(&heap);
	trace_free(&trace);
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
