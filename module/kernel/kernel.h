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
#include <linux/hash.h>
#include <linux/rbtree.h>
#include <linux/tagheap.h>

#include "heap/holder.h"

#define TH_COMMONS		32
#define TH_COMMON_MAX		16384
#define TH_SIGNS		512
#define TH_SIGN_SHIFT		16

/**
 * struct th_common - a cache for a size that is asked for often, but has no size class
 * @cache: its bin's size is 0 until some size has won it
 * @candidate: the size and alignment that may win it next
 * @votes: by how much that is ahead of the others that hash here
 */
struct th_common {
	struct th_cache cache;
	u32 candidate;
	u32 votes;
};

/**
 * struct tagheap - a kernel heap
 * @racks: each CPU's magazines; NULL if it has a unit. Constant, like the next three.
 * @small_max: the largest request that a size class serves; 0 if it has a unit
 * @source: where its memory comes from
 * @dev: whose coherent memory that is
 * @address_signs: by a hash of an address, the region to try first; read under RCU-sched
 * @by_address: struct th_region; under the heap's lock, like all the rest
 * @by_offset: the same
 * @offset_signs: by a hash of an offset, the region to try first
 * @pressed: requests that are close to a refusal; while there is one, no magazine is filled
 * @swept_high: th_blocks.high when idle leases were last given back
 * @commons: by a hash of the size
 * @holder: owns every block
 * @core: the heap
 */
struct tagheap {
	struct th_rack __percpu *racks;
	size_t small_max;
	enum tagheap_source source;
	struct device *dev;
	struct th_region __rcu *address_signs[TH_SIGNS];

	struct rb_root by_address ____cacheline_aligned_in_smp;
	struct rb_root by_offset;
	struct th_region *offset_signs[TH_SIGNS];
	unsigned int pressed;
	u32 swept_high;
	struct th_common commons[TH_COMMONS];
	struct th_holder holder;
	struct th_heap core;
};

/**
 * struct tagheap_cache - a named cache
 * @shelves: each CPU's magazine for it
 * @heap: its heap
 * @size: of an object, as it was asked for
 * @core: its slabs
 */
struct tagheap_cache {
	struct th_shelf __percpu *shelves;
	struct tagheap *heap;
	size_t size;

	struct th_cache core ____cacheline_aligned_in_smp;
};

static inline struct tagheap *th_kernel_heap(struct th_heap *core)
{
	return container_of(core, struct tagheap, core);
}

static inline struct th_common *th_common_of(struct th_bin *bin)
{
	return container_of(bin, struct th_common, cache.bin);
}

/* The driver's cache that @bin belongs to, or NULL if it serves plain requests. */
static inline struct tagheap_cache *th_kernel_cache(struct tagheap *heap, struct th_bin *bin)
{
	if (!bin->named || (uintptr_t)bin - (uintptr_t)heap->commons < sizeof(heap->commons))
		return NULL;
	return container_of(bin, struct tagheap_cache, core.bin);
}

/* Which of tagheap.commons a request of at most TH_COMMON_MAX bytes belongs to. */
static __always_inline unsigned int th_common_hash(u32 granules, unsigned int order)
{
	return (hash_32(granules, ilog2(TH_COMMONS)) + order) % TH_COMMONS;
}

/* th_heap_lock(), for those who know the kind of heap. Returns the flags to unlock with. */
static __always_inline unsigned long th_kernel_lock(struct tagheap *heap)
	__acquires(&heap->core.spinlock)
{
	unsigned long flags;

	spin_lock_irqsave(&heap->core.spinlock, flags);
	heap->core.epoch++;
	return flags;
}

static __always_inline void th_kernel_unlock(struct tagheap *heap, unsigned long flags)
	__releases(&heap->core.spinlock)
{
	spin_unlock_irqrestore(&heap->core.spinlock, flags);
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
struct th_bin *th_common_elect(struct tagheap *heap, u32 granules, unsigned int order);
void th_caches_free(struct tagheap *heap);

#endif /* _TAGHEAP_KERNEL_H */
