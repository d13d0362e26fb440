/* SPDX-License-Identifier: GPL-2.0 */
/* Regions: the addresses behind a kernel heap's ranges of offsets. */
#ifndef _TAGHEAP_REGION_H
#define _TAGHEAP_REGION_H

#include "heap/range.h"
#include "kernel.h"

/**
 * struct th_region - the memory of one struct th_range, whose data this is
 * @by_address: in tagheap.by_address
 * @address: where it starts for the CPU
 * @last: its last byte
 * @offset: where it starts in the pool
 * @dma: where it starts for the device
 * @by_offset: in tagheap.by_offset; cleared when it leaves the heap
 * @end: where it ends in the pool
 * @obtained: bytes that the heap has to give back for it; 0 if they are not its own
 * @rcu: for lookups by address
 */
struct th_region {
	struct latch_tree_node by_address;
	unsigned long address;
	unsigned long last;
	u64 offset;
	dma_addr_t dma;
	struct rb_node by_offset;
	u64 end;
	size_t obtained;
	struct rcu_head rcu;
};

static __always_inline struct th_region *th_region_of(const struct latch_tree_node *node)
{
	return container_of(node, struct th_region, by_address);
}

static __always_inline bool th_region_less(struct latch_tree_node *a, struct latch_tree_node *b)
{
	return th_region_of(a)->address < th_region_of(b)->address;
}

static __always_inline int th_region_compare(void *key, struct latch_tree_node *node)
{
	const struct th_region *wanted = key, *region = th_region_of(node);

	return wanted->last < region->address ? -1 : wanted->address > region->last;
}

static const struct latch_tree_ops th_region_ops = { th_region_less, th_region_compare };

/* A region with any of the bytes from @first to @last, or NULL. Needs RCU or either lock. */
static __always_inline struct th_region *th_region_between(struct tagheap *heap,
							   unsigned long first, unsigned long last)
{
	struct th_region key = { .address = first, .last = last };

	return th_region_of(latch_tree_find(&key, &heap->by_address, &th_region_ops));
}

static_assert(offsetof(struct th_region, by_address) == 0, "no node gives no region");

static __always_inline struct th_region *th_region_find(struct tagheap *heap, unsigned long address)
{
	return th_region_between(heap, address, address);
}

/* The offset for an address in @region. One that is off the heap's unit gets an odd offset. */
static __always_inline u64 th_region_offset(const struct tagheap *heap,
					    const struct th_region *region, unsigned long address)
{
	u64 distance = address - region->address;
	u32 unit = heap->core.unit;

	if (unlikely(unit))
		distance = (distance >> __ffs(unit)) * TH_PITCH | !!(distance & (unit - 1));
	return region->offset + distance;
}

unsigned long th_address_of(struct tagheap *heap, u64 offset);
bool th_find_address(struct tagheap *heap, unsigned long address, struct th_ref *ref);

int th_region_provide(struct th_heap *core, struct th_range *range, u64 align, gfp_t gfp);
void th_region_unback(struct th_heap *core, struct th_range *range);

#endif /* _TAGHEAP_REGION_H */
