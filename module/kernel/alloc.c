// SPDX-License-Identifier: GPL-2.0
/* Allocation: from this CPU's magazine, else from the pool, else after every remedy. */
#include <linux/export.h>
#include <linux/sched/mm.h>

#include "heap/need.h"
#include "heap/trace.h"
#include "magazine.h"
#include "region.h"

/* Of a caller's flags, growth heeds only how hard it may try. */
#define GROWTH_GFP	(GFP_KERNEL | __GFP_HIGH)

/* No offset but 0 is this aligned. */
#define ORDER_BEYOND	33U

static __always_inline unsigned long attempt(struct tagheap *heap, struct th_bin *bin, u64 bytes,
					     unsigned int order, enum th_effort effort)
{
	s64 offset;

	if (bin)
		return th_magazine_alloc(heap, bin, effort);
	offset = th_alloc_block(&heap->holder.owner, bytes, order, effort);
	return likely(offset >= 0) ? th_address_of(heap, offset) : offset;
}

/* Go on after @shortage, with the heap locked. */
static noinline unsigned long persist(struct tagheap *heap, struct th_bin *bin, u64 bytes,
				      unsigned int order, gfp_t gfp, int shortage)
{
	struct th_need need = {
		.bytes = bin ? th_bytes(bin->size) : bytes,
		.order = bin ? max(bin->span_order, bin->order) : order,
		.gfp = (gfp & GROWTH_GFP) | __GFP_NOWARN,
	};
	struct th_heap *core = &heap->core;
	unsigned long address = shortage;
	bool drained = false;

	while (IS_ERR_VALUE(address)) {
		int err = th_heap_relieve(core, &need, address);

		if (err && drained) {
			th_heap_refuse(core, &need, err);
			address = -ENOMEM;
			break;
		}
		if (err) {
			drained = true;
			heap->pressed++;
			th_heap_unlock(core);
			th_magazines_drain(core);
			th_heap_lock(core);
			th_slabs_drain(&core->pool.slabs);
			need.effort = TH_THOROUGH;
			th_need_renew(&need);
		}
		address = attempt(heap, bin, bytes, order, need.effort);
	}
	heap->pressed -= drained;
	return address;
}

static __always_inline unsigned long from_pool(struct tagheap *heap, struct th_bin *bin, u64 bytes,
					       unsigned int order, gfp_t gfp)
{
	unsigned long address;

	th_heap_lock(&heap->core);
	address = attempt(heap, bin, bytes, order, TH_QUICK);
	if (IS_ERR_VALUE(address))
		address = persist(heap, bin, bytes, order, gfp, address);
	th_magazines_sweep(heap);
	th_heap_unlock(&heap->core);
	return address;
}

static __always_inline unsigned long from_magazine(struct tagheap *heap, struct th_bin *bin)
{
	int cpu = raw_smp_processor_id();
	struct hlist_head *magazine = th_magazine_of(heap, bin, cpu);
	struct th_rack *rack = per_cpu_ptr(heap->racks, cpu);
	unsigned long address = -ENOSPC, flags;

	if (hlist_empty(magazine))
		return address;
	flags = th_rack_lock(rack);
	if (!hlist_empty(magazine))
		address = th_magazine_take(magazine);
	th_rack_unlock(rack, flags);
	return address;
}

/* The size class or common cache that serves a request, or NULL if a block does. */
static __always_inline struct th_bin *bin_for(struct tagheap *heap, u64 bytes, unsigned int order)
{
	struct th_bin *bin = th_owner_bin(&heap->holder.owner, bytes, order);
	u32 rounded;

	if (bin || bytes > TH_COMMON_MAX || !heap->racks)
		return bin;

	rounded = round_up(bytes, TH_GRANULE);
	if (rounded % TH_COMMON_STEP || rounded < TH_PITCH)
		return NULL;
	if (!order)
		return &heap->common[(rounded - TH_PITCH) / TH_COMMON_STEP]->core.bin;
	if (is_power_of_2(rounded) && th_align_order(rounded) >= order)
		return &heap->common[TH_COMMON_PLAIN + ilog2(rounded / TH_PITCH)]->core.bin;
	return NULL;
}

static __always_inline unsigned long serve(struct tagheap *heap, struct th_bin *bin, size_t size,
					   size_t align, gfp_t gfp)
{
	unsigned int order = min(th_align_order(th_kernel_bytes(heap, align)), ORDER_BEYOND);
	u64 bytes = th_kernel_bytes(heap, size);
	unsigned long address;

	if (!bin)
		bin = bin_for(heap, bytes, order);
	if (bin) {
		address = from_magazine(heap, bin);
		if (!IS_ERR_VALUE(address))
			return address;
	}
	return from_pool(heap, bin, bytes, order, gfp);
}

/* All of an allocation, for whatever a fast path does not do. @bin is a cache's, or NULL. */
static noinline unsigned long alloc_slow(struct tagheap *heap, struct th_bin *bin, size_t size,
					 size_t align, gfp_t gfp, unsigned long caller)
{
	unsigned long address = -EINVAL;
	int err;

	if (IS_ENABLED(CONFIG_DEBUG_ATOMIC_SLEEP))
		might_alloc(gfp);

	if (unlikely(gfp & __GFP_ZERO && heap->source == TAGHEAP_FROM_RANGES))
		th_report(heap, caller, "cannot zero a driver's range");
	else if (likely(size && !(align & (align - 1))))
		address = serve(heap, bin, size, align, gfp);

	err = IS_ERR_VALUE(address) ? address : 0;
	if (unlikely(gfp & __GFP_ZERO) && !err)
		memset((void *)address, 0, size);
	trace_tagheap_alloc(&heap->core, caller, err ? 0 : address, size, align, err);
	return address;
}

unsigned long th_kernel_alloc(struct tagheap *heap, size_t size, size_t align, gfp_t gfp,
			      unsigned long caller)
{
	return alloc_slow(heap, NULL, size, align, gfp, caller);
}

static void *pointer(unsigned long address)
{
	return IS_ERR_VALUE(address) ? NULL : (void *)address;
}

/* The fast path of every allocation. */
static __always_inline bool alloc_fast(struct th_rack *rack, struct hlist_head *magazine, gfp_t gfp,
				       unsigned long *address)
{
	unsigned long flags;
	bool found;

	if (IS_ENABLED(CONFIG_DEBUG_ATOMIC_SLEEP))
		might_alloc(gfp);
	if (trace_tagheap_alloc_enabled() || unlikely(gfp & __GFP_ZERO) ||
	    !th_rack_trylock(rack, &flags))
		return false;

	found = magazine->first;
	if (likely(found))
		*address = th_magazine_take(magazine);
	th_rack_unlock(rack, flags);
	return found;
}

static __always_inline bool alloc_small(struct tagheap *heap, size_t size, gfp_t gfp,
					unsigned long *address)
{
	struct th_rack *rack;

	if (unlikely(size - 1 >= heap->small_max))
		return false;
	rack = raw_cpu_ptr(heap->racks);
	return alloc_fast(rack, &rack->magazines[DIV_ROUND_UP(size, TH_GRANULE)], gfp, address);
}

/* Out of line, so that the fast paths end in a jump. */
static noinline void *alloc_pointer(struct tagheap *heap, size_t size, gfp_t gfp,
				    unsigned long caller)
{
	return pointer(alloc_slow(heap, NULL, size, 0, gfp, caller));
}

static noinline void *alloc_object(struct tagheap_cache *cache, gfp_t gfp, unsigned long caller)
{
	return pointer(alloc_slow(cache->heap, &cache->core.bin, cache->size, 0, gfp, caller));
}

/**
 * tagheap_alloc() - allocate a block
 * @heap: a heap that does not have the address 0
 * @size: its bytes, at least 1
 * @gfp: whether the call may sleep, which growth needs; and __GFP_ZERO, except on
 *	a driver's ranges
 *
 * Context: Any context but NMI, as @gfp says. On PREEMPT_RT, where kmalloc() may be called.
 * Return: the block, aligned to TAGHEAP_MIN_ALIGN or the heap's unit; or NULL.
 */
void *tagheap_alloc(struct tagheap *heap, size_t size, gfp_t gfp)
{
	unsigned long address;

	if (likely(alloc_small(heap, size, gfp, &address)))
		return (void *)address;
	return alloc_pointer(heap, size, gfp, _RET_IP_);
}
EXPORT_SYMBOL_GPL(tagheap_alloc);

/**
 * tagheap_alloc_aligned() - allocate a block at an alignment
 * @heap: as for tagheap_alloc(), like @size and @gfp
 * @size: its bytes
 * @align: a power of two that its device address is a multiple of, or 0
 * @gfp: how to allocate
 *
 * Return: the block, or NULL.
 */
void *tagheap_alloc_aligned(struct tagheap *heap, size_t size, size_t align, gfp_t gfp)
{
	return pointer(alloc_slow(heap, NULL, size, align, gfp, _RET_IP_));
}
EXPORT_SYMBOL_GPL(tagheap_alloc_aligned);

/**
 * tagheap_alloc_addr() - allocate a block that is known by a number
 * @heap: any heap
 * @size: as for tagheap_alloc_aligned(), like @align and @gfp
 * @align: its alignment
 * @gfp: how to allocate
 * @address: set to where it starts
 *
 * Return: 0, -EINVAL or -ENOMEM.
 */
int tagheap_alloc_addr(struct tagheap *heap, size_t size, size_t align, gfp_t gfp,
		       unsigned long *address)
{
	unsigned long result = alloc_slow(heap, NULL, size, align, gfp, _RET_IP_);

	if (IS_ERR_VALUE(result))
		return result;
	*address = result;
	return 0;
}
EXPORT_SYMBOL_GPL(tagheap_alloc_addr);

/**
 * tagheap_alloc_bulk() - allocate many blocks of one size, or none
 * @heap: as for tagheap_alloc(), like @size and @gfp
 * @size: the bytes of each
 * @gfp: how to allocate
 * @count: how many
 * @blocks: set to them
 *
 * Return: 0, -EINVAL or -ENOMEM.
 */
int tagheap_alloc_bulk(struct tagheap *heap, size_t size, gfp_t gfp, size_t count, void **blocks)
{
	for (size_t i = 0; i < count; i++) {
		unsigned long address;

		if (unlikely(!alloc_small(heap, size, gfp, &address))) {
			address = alloc_slow(heap, NULL, size, 0, gfp, _RET_IP_);
			if (IS_ERR_VALUE(address)) {
				tagheap_free_bulk(heap, i, blocks);
				return address;
			}
		}
		blocks[i] = (void *)address;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(tagheap_alloc_bulk);

static __always_inline bool cache_alloc_fast(struct tagheap_cache *cache, gfp_t gfp,
					     unsigned long *address)
{
	/* One reading of the offset, so that both are one CPU's even if the caller migrates. */
	unsigned long offset = __my_cpu_offset;

	return alloc_fast(SHIFT_PERCPU_PTR(cache->racks, offset),
			  &SHIFT_PERCPU_PTR(cache->shelves, offset)->magazine, gfp, address);
}

/**
 * tagheap_cache_alloc() - allocate an object of a cache
 * @cache: the cache
 * @gfp: as for tagheap_alloc()
 *
 * Return: the object, or NULL.
 */
void *tagheap_cache_alloc(struct tagheap_cache *cache, gfp_t gfp)
{
	unsigned long address;

	if (likely(cache_alloc_fast(cache, gfp, &address)))
		return (void *)address;
	return alloc_object(cache, gfp, _RET_IP_);
}
EXPORT_SYMBOL_GPL(tagheap_cache_alloc);

/**
 * tagheap_cache_alloc_dma() - allocate an object of a cache, for a device
 * @cache: the cache
 * @gfp: as for tagheap_alloc()
 * @dma: set to the object's device address
 *
 * Return: the object, or NULL.
 */
void *tagheap_cache_alloc_dma(struct tagheap_cache *cache, gfp_t gfp, dma_addr_t *dma)
{
	unsigned long address;

	if (unlikely(!cache_alloc_fast(cache, gfp, &address))) {
		address = (unsigned long)alloc_object(cache, gfp, _RET_IP_);
		if (!address)
			return NULL;
	}
	*dma = tagheap_addr_to_dma(cache->heap, address);
	return (void *)address;
}
EXPORT_SYMBOL_GPL(tagheap_cache_alloc_dma);

static int claim(struct tagheap *heap, unsigned long address, size_t size)
{
	struct th_heap *core = &heap->core;
	const struct th_region *region;
	s64 offset = -EINVAL;

	th_heap_lock(core);
	region = th_region_find(heap, address);
	if (region && size - 1 <= region->last - address)
		offset = th_region_offset(heap, region, address);
	if (offset >= 0 && IS_ALIGNED(offset, TH_GRANULE)) {
		th_slabs_drain(&core->pool.slabs);
		offset = th_alloc_at(&heap->holder.owner, offset, th_kernel_bytes(heap, size));
		offset = offset < 0 ? -EBUSY : 0;
	} else {
		offset = -EINVAL;
	}
	th_heap_unlock(core);
	return offset;
}

/**
 * tagheap_alloc_at() - allocate a block at a fixed address
 * @heap: any heap
 * @address: a multiple of TAGHEAP_MIN_ALIGN, or of the heap's unit
 * @size: its bytes, at least 1
 *
 * This looks at every hole that is large enough. Without a unit, a block that
 * starts or ends in the same KiB may be in the way.
 *
 * Context: As tagheap_free().
 * Return: 0; -EINVAL unless one range has all those bytes; or -EBUSY.
 */
int tagheap_alloc_at(struct tagheap *heap, unsigned long address, size_t size)
{
	int err = claim(heap, address, size);

	if (err == -EBUSY) {
		th_magazines_drain(&heap->core);
		err = claim(heap, address, size);
	}
	trace_tagheap_alloc(&heap->core, _RET_IP_, address, size, 0, err);
	return err;
}
EXPORT_SYMBOL_GPL(tagheap_alloc_at);
