/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kernel heaps: a heap with one holder, addresses in place of offsets, and
 * per-CPU magazines in front of its slabs.
 *
 * Lock order:
 *   th_heap.grow_lock
 *     the heap's lock
 *       th_rack.lock, of one CPU at a time
 */
#ifndef _TAGHEAP_KERNEL_H
#define _TAGHEAP_KERNEL_H

#include <linux/err.h>
#include <linux/rbtree_latch.h>
#include <linux/tagheap.h>

#include "heap/holder.h"

/*
 * Common sizes that are too large for a size class have a cache of their own:
 * the multiples of TH_COMMON_STEP, and the powers of two at their own alignment.
 */
#define TH_COMMON_STEP		512
#define TH_COMMON_MAX		4096
#define TH_COMMON_PLAIN		((TH_COMMON_MAX - TH_PITCH) / TH_COMMON_STEP + 1)
#define TH_COMMON_CACHES	(TH_COMMON_PLAIN + ilog2(TH_COMMON_MAX / TH_PITCH) + 1)

/**
 * struct tagheap - a kernel heap
 * @racks: each CPU's magazines; NULL if it has a unit. Constant, like the next four.
 * @small_max: the largest request that a size class serves; 0 if it has a unit
 * @source: where its memory comes from
 * @dev: whose coherent memory that is
 * @common: the caches for common sizes
 * @by_address: struct th_region; written under the heap's lock, and read under RCU
 * @by_offset: the same; under the heap's lock, like the next two
 * @pressed: requests that are close to a refusal; while there is one, no magazine is filled
 * @swept_high: th_blocks.high when idle leases were last given back
 * @holder: owns every block
 * @core: the heap
 */
struct tagheap {
	struct th_rack __percpu *racks;
	size_t small_max;
	enum tagheap_source source;
	struct device *dev;
	struct tagheap_cache *common[TH_COMMON_CACHES];
	struct latch_tree_root by_address;

	struct rb_root by_offset ____cacheline_aligned_in_smp;
	unsigned int pressed;
	u32 swept_high;
	struct th_holder holder;
	struct th_heap core;
};

/**
 * struct tagheap_cache - a named cache
 * @racks: its heap's
 * @shelves: each CPU's magazine for it
 * @heap: its heap
 * @size: of an object, as it was asked for
 * @common: it is one of tagheap.common, so its objects are plain blocks
 * @core: its slabs
 */
struct tagheap_cache {
	struct th_rack __percpu *racks;
	struct th_shelf __percpu *shelves;
	struct tagheap *heap;
	size_t size;
	bool common;

	struct th_cache core ____cacheline_aligned_in_smp;
};

static inline struct tagheap *th_kernel_heap(struct th_heap *core)
{
	return container_of(core, struct tagheap, core);
}

/* @bin is a named one. */
static inline struct tagheap_cache *th_kernel_cache(struct th_bin *bin)
{
	return container_of(bin, struct tagheap_cache, core.bin);
}

/* What the pool must be asked for, to get @size bytes of memory. It saturates. */
static inline u64 th_kernel_bytes(const struct tagheap *heap, size_t size)
{
	u32 unit = heap->core.unit;

	if (!unit || !size)
		return size;
	return TH_PITCH * min_t(u64, ((size - 1) >> __ffs(unit)) + 1,
				U64_MAX >> __ffs(max(unit, TH_PITCH)));
}

/* Tell the log of a driver's mistake. */
#define th_report(heap, caller, format, ...)						\
	pr_err_ratelimited("tagheap %u \"%*pE\": " format ", called from %pS\n",	\
			   (heap)->core.id, (int)strlen((heap)->core.name),		\
			   (heap)->core.name, ##__VA_ARGS__, (void *)(caller))

/* alloc.c. Here an address may be an errno instead, for IS_ERR_VALUE(). */
unsigned long th_kernel_alloc(struct tagheap *heap, size_t size, size_t align, gfp_t gfp,
			      unsigned long caller);

/* free.c */
int th_kernel_free(struct tagheap *heap, unsigned long address, unsigned long caller);
void th_report_bad(struct tagheap *heap, const char *what, unsigned long address, int err,
		   unsigned long caller);

/* cache.c */
int th_common_caches_create(struct tagheap *heap);
void th_caches_free(struct tagheap *heap);

#endif /* _TAGHEAP_KERNEL_H */
