/* SPDX-License-Identifier: GPL-2.0 */
/* The blocks and slabs layers on their own, in a pool that is large enough from the start. */
#ifndef _TAGHEAP_BENCH_POOL_H
#define _TAGHEAP_BENCH_POOL_H

#include <err.h>

#include "core/alloc.h"
#include "core/check.h"

struct bench_pool {
	struct th_pool pool;
	struct th_owner owner;
};

static inline void bench_pool_init(struct bench_pool *heap, u64 bytes)
{
	u32 end = round_up(th_granules(min(bytes, TAGHEAP_MAX_LIMIT)), TH_SLOT);

	th_pool_init(&heap->pool, TAGHEAP_SEGREGATED);
	th_owner_init(&heap->owner, &heap->pool, 0);
	if (th_blocks_prepare(&heap->pool.blocks, 0, end, GFP_KERNEL) ||
	    th_slabs_stock(&heap->pool.slabs, th_slot(end), GFP_KERNEL))
		errx(1, "no memory for a pool of %llu bytes", bytes);
	th_blocks_add(&heap->pool.blocks, 0, end);
}

/* A result counts only if it left the pool sound. */
static inline void bench_pool_destroy(struct bench_pool *heap)
{
	const char *fault = th_check_pool(&heap->pool);

	if (fault)
		errx(1, "%s", fault);
	th_pool_destroy(&heap->pool);
}

static __always_inline u64 bench_pool_alloc(struct bench_pool *heap, u64 bytes, unsigned int order)
{
	s64 offset = th_alloc(&heap->owner, bytes, order, TH_QUICK);

	if (unlikely(offset < 0))
		errx(1, "an allocation was refused");
	return offset;
}

static __always_inline void bench_pool_free(struct bench_pool *heap, u64 offset)
{
	if (unlikely(th_free(&heap->owner, offset)))
		errx(1, "a free was refused");
}

#endif /* _TAGHEAP_BENCH_POOL_H */
