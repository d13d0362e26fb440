/* SPDX-License-Identifier: GPL-2.0 */
/* Regions: the addresses behind a kernel heap's ranges of offsets. */
#ifndef _TAGHEAP_REGION_H
#define _TAGHEAP_REGION_H

#include <linux/dma-mapping.h>

#include "heap/range.h"
#include "kernel.h"

/**
 * struct th_region - the memory of one struct th_range, whose data this is
 * @by_address: in tagheap.by_address
 * @address: where it starts for the CPU
 * @last: its last byte
 * @offset: where it starts in the pool
 * @dma: where it starts for the device
 * @by_offset: in tagheap.by_offset
 * @end: where it ends in the pool; 0 until it is in those trees
 * @obtained: bytes that the heap has to give back for it; 0 if they are not its own
 * @lead: how many of them lie before @address, to align it
 * @rcu: for lookups by address
 */
struct th_region {
	struct rb_node by_address;
	unsigned long address;
	unsigned long last;
	u64 offset;
	dma_addr_t dma;
	struct rb_node by_offset;
	u64 end;
	size_t obtained;
	size_t lead;
	struct rcu_head rcu;
};

struct th_region *th_region_search(struct tagheap *heap, unsigned long address);
dma_addr_t th_dma_search(struct tagheap *heap, unsigned long address);
struct th_region *th_region_at(struct tagheap *heap, u64 offset);

static __always_inline unsigned int th_sign(u64 place)
{
	return (place >> TH_SIGN_SHIFT) % TH_SIGNS;
}

/* The region that has @address, if its sign says so. Needs RCU-sched or the heap's lock. */
static __always_inline struct th_region *th_region_peek(struct tagheap *heap, unsigned long address)
{
	struct th_region *region = rcu_dereference_raw(heap->address_signs[th_sign(address)]);

	return likely(region && address >= region->address && address <= region->last) ?
	       region : NULL;
}

/* The region that has @address, or NULL. Needs the heap's lock. */
static __always_inline struct th_region *th_region_find(struct tagheap *heap, unsigned long address)
{
	return th_region_peek(heap, address) ?: th_region_search(heap, address);
}

static __always_inline dma_addr_t th_region_dma(const struct th_region *region,
						unsigned long address)
{
	return region ? region->dma + (address - region->address) : DMA_MAPPING_ERROR;
}

static __always_inline dma_addr_t th_dma_of(struct tagheap *heap, unsigned long address)
{
	dma_addr_t dma;

	rcu_read_lock_sched();
	dma = th_region_dma(th_region_peek(heap, address), address);
	rcu_read_unlock_sched();
	return likely(dma != DMA_MAPPING_ERROR) ? dma : th_dma_search(heap, address);
}

/* The offset for an address in @region. One that is off the heap's unit gets an odd offset. */
static __always_inline u64 th_region_offset(const struct tagheap *heap,
					    const struct th_region *region, unsigned long address)
{
	u64 distance = address - region->address;
	u32 unit = heap->core.unit;

	if (unlikely(unit))
		distance = (distance >> __ffs(unit)) * TH_PITCH + !!(distance & (unit - 1));
	return region->offset + distance;
}

/* The address for an offset that the pool has handed out. Needs the heap's lock. */
static __always_inline unsigned long th_address_of(struct tagheap *heap, u64 offset)
{
	const struct th_region *region = heap->offset_signs[th_sign(offset)];

	if (unlikely(!region || offset < region->offset || offset >= region->end))
		region = th_region_at(heap, offset);
	return region->address + th_heap_scale(&heap->core, offset - region->offset);
}

/* th_find() for an address. What it finds may still be free in a magazine. */
static __always_inline bool th_find_address(struct tagheap *heap, unsigned long address,
					    struct th_ref *ref)
{
	const struct th_region *region = th_region_find(heap, address);

	th_heap_assert_locked(&heap->core);

	return region && th_find(&heap->core.pool, th_region_offset(heap, region, address), ref);
}

int th_region_provide(struct th_heap *core, struct th_range *range, u64 align, gfp_t gfp);
void th_region_unback(struct th_heap *core, struct th_range *range);

#endif /* _TAGHEAP_REGION_H */
