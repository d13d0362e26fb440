// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>
#include <mimalloc.h>

#include "bench.h"
#include "kernel_shim.h"
#include "replay.h"
#include "trace.h"

static struct trace trace;
static void **blocks;

const struct trace *bench_replay_load(const char *path)
{
	trace_free(&trace);
	if (trace_load(&trace, path))
		errx(1, "%s", trace.error);
	blocks = reallocarray(blocks, trace.ids, sizeof(*blocks));
	if (!blocks)
		err(1, "%s", path);
	return &trace;
}

void bench_replay_prefault(void)
{
	memset(blocks, 0, trace.ids * sizeof(*blocks));
}

void bench_replay(void *allocator)
{
	const struct bench_allocator use = *(struct bench_allocator *)allocator;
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

struct bench_allocator bench_glibc(void)
{
	/* The second is the most that it accepts. */
	if (!mallopt(M_TRIM_THRESHOLD, INT_MAX) || !mallopt(M_MMAP_THRESHOLD, 32 << 20))
		errx(1, "mallopt failed");
	return (struct bench_allocator){ "glibc", malloc, memalign, realloc, free };
}

static void *symbol(void *library, const char *name)
{
	void *address = dlsym(library, name);

	if (!address)
		errx(1, "%s", dlerror());
	return address;
}

struct bench_allocator bench_mimalloc(void)
{
	void *library = dlopen("libmimalloc.so.2", RTLD_NOW | RTLD_LOCAL);
	typeof(mi_option_disable) *disable;

	if (!library)
		errx(1, "%s", dlerror());
	disable = symbol(library, "mi_option_disable");
	disable(mi_option_allow_decommit);
	return (struct bench_allocator){
		"mimalloc", symbol(library, "mi_malloc"), symbol(library, "mi_memalign"),
		symbol(library, "mi_realloc"), symbol(library, "mi_free"),
	};
}
