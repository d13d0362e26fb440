// SPDX-License-Identifier: GPL-2.0
/* Allocation: from this CPU's magazine, else from the pool, else after every remedy. */
#include <linux/export.h>
#include <linux/sched/mm.h>

#include "core/lists.h"
#include "heap/need.h"
#include "heap/trace.h"
#include "magazine.h"
#include "region.h"

/* Of a caller's flags, growth heeds only how hard it may try. */
#define GROWTH_GFP	(GFP_KERNEL | __GFP_HIGH)

/* No offset but 0 is this aligned. */
#define ORDER_BEYOND	33U

/* Growth of the heap, in granules, after which a CPU gives back its empty slabs. */
#define SWEEP_GRANULES	(32768 / TH_GRANULE)

/* What a caller wants of the pool. */
struct request {
	u64 bytes;
	unsigned int order;
	struct tagheap_cache *cache;
};

static __always_inline bool may_be_common(const struct tagheap *heap, u64 bytes)
{
	return bytes <= TH_COMMON_MAX && heap->racks;
}

/* Whether a block would be cut from the top hole, or from none. */
static bool needs_top(const struct th_blocks *blocks, u64 bytes)
{
	u32 length = th_granules(min_t(u64, bytes, TAGHEAP_MAX_LIMIT));

	return th_list_next(blocks, th_size_list(length) + 1) >= TH_TOP_LIST;
}

/* One try, with the heap locked. */
static __always_inline unsigned long attempt(struct tagheap *heap, struct request request,
					     enum th_effort effort)
{
	struct th_owner *owner = &heap->holder.owner;
	struct th_bin *bin = request.cache ? &request.cache->core.bin :
			     th_owner_bin(owner, request.bytes, request.order);
	s64 offset;

	if (!bin && may_be_common(heap, request.bytes))
		bin = th_common_elect(heap, th_granules(request.bytes), request.order);
	if (bin)
		return th_magazine_alloc(heap, bin, effort);
	if (request.bytes > TH_COMMON_MAX && needs_top(&owner->pool->blocks, request.bytes))
		th_magazines_sweep(heap);
	offset = th_alloc_block(owner, request.bytes, request.order, effort);
	return likely(offset >= 0) ? th_address_of(heap, offset) : offset;
}

/* Go on with a request that the pool could not serve at once. */
static noinline unsigned long persist(struct tagheap *heap, u64 bytes, unsigned int order,
				      struct tagheap_cache *cache, gfp_t gfp)
{
	const struct th_bin *bin = cache ? &cache->core.bin : NULL;
	struct th_need need = {
		.bytes = bin ? th_bytes(bin->size) : bytes,
		.order = bin ? max(bin->span_order, bin->order) : order,
		.gfp = (gfp & GROWTH_GFP) | __GFP_NOWARN,
	};
	struct th_heap *core = &heap->core;
	unsigned long address;
	bool drained = false;

	th_heap_lock(core);
	for (;;) {
		int err;

		address = attempt(heap, (struct request){ bytes, order, cache }, need.effort);
		if (!IS_ERR_VALUE(address))
			break;
		err = th_heap_relieve(core, &need, address);
		if (!err)
			continue;
		if (drained) {
			th_heap_refuse(core, &need, err);
			address = -ENOMEM;
			break;
		}

		drained = true;
		heap->pressed++;
		th_heap_unlock(core);
		th_magazines_drain(core);
		th_heap_lock(core);
		th_slabs_drain(&core->pool.slabs);
		need.effort = TH_THOROUGH;
		th_need_renew(&need);
	}
	heap->pressed -= drained;
	th_heap_unlock(core);
	return address;
}

static __always_inline unsigned long from_pool(struct tagheap *heap, struct request request,
					       gfp_t gfp)
{
	unsigned long flags = th_kernel_lock(heap), address = attempt(heap, request, TH_QUICK);

	if (unlikely(heap->core.pool.blocks.high - heap->swept_high >= SWEEP_GRANULES))
		th_magazines_sweep(heap);
	th_kernel_unlock(heap, flags);
	if (IS_ERR_VALUE(address))
		return persist(heap, request.bytes, request.order, request.cache, gfp);
	return address;
}

/* Whether the first lease in the magazine of a common size is for this request. */
static __always_inline bool suits(const struct th_lease *lease, u32 granules, unsigned int order)
{
	/* One size hashes to another magazine for each order below TH_COMMONS. */
	return lease && lease->size == granules * TH_GRANULE && order < TH_COMMONS;
}

static __always_inline unsigned long from_magazine(struct tagheap *heap, struct request request)
{
	struct th_bin *bin = request.cache ? &request.cache->core.bin :
			     th_owner_bin(&heap->holder.owner, request.bytes, request.order);
	u32 granules = th_granules(request.bytes);
	unsigned long address = -ENOSPC, flags;
	struct th_magazine *magazine;
	struct th_rack *rack;

	if (!bin && !may_be_common(heap, request.bytes))
		return address;
	rack = raw_cpu_ptr(heap->racks);
	magazine = bin ? th_magazine_of(heap, rack, bin) :
			 &rack->magazines[TH_BINS + th_common_hash(granules, request.order)];

	flags = th_rack_lock(rack);
	if (bin ? !!magazine->first : suits(magazine->first, granules, request.order))
		address = th_magazine_take(magazine);
	th_rack_unlock(rack, flags);
	return address;
}

/* All of an allocation, for whatever the fast paths do not do. @cache may be NULL. */
static noinline unsigned long alloc_slow(struct tagheap *heap, struct tagheap_cache *cache,
					 size_t size, size_t align, gfp_t gfp, unsigned long caller)
{
	struct request request = {
		.bytes = th_kernel_bytes(heap, size),
		.order = min(th_align_order(th_kernel_bytes(heap, align)), ORDER_BEYOND),
		.cache = cache,
	};
	unsigned long address = -EINVAL;
	int err;

	if (IS_ENABLED(CONFIG_DEBUG_ATOMIC_SLEEP))
		might_alloc(gfp);

	if (unlikely(gfp & __GFP_ZERO && heap->source == TAGHEAP_FROM_RANGES)) {
		th_report(heap, caller, "cannot zero a driver's range");
	} else if (likely(size && !(align & (align - 1)))) {
		address = from_magazine(heap, request);
		if (IS_ERR_VALUE(address))
			address = from_pool(heap, request, gfp);
	}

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

/* These are out of line, so that the fast paths end in a jump and need no frame. */
static noinline void *alloc_pointer(struct tagheap *heap, size_t size, gfp_t gfp,
				    unsigned long caller)
{
	return pointer(alloc_slow(heap, NULL, size, 0, gfp, caller));
}

static noinline void *alloc_object(struct tagheap_cache *cache, gfp_t gfp, unsigned long caller)
{
	return pointer(alloc_slow(cache->heap, cache, cache->size, 0, gfp, caller));
}

static noinline void *refill(struct tagheap *heap, size_t size, gfp_t gfp)
{
	return pointer(from_pool(heap, (struct request){ size }, gfp));
}

/* Begin a fast path. If this returns true, @rack is locked. */
static __always_inline bool enter_fast(struct th_rack *rack, gfp_t gfp, unsigned long *flags)
{
	if (IS_ENABLED(CONFIG_DEBUG_ATOMIC_SLEEP))
		might_alloc(gfp);
	return !trace_tagheap_alloc_enabled() && likely(!(gfp & __GFP_ZERO)) &&
	       th_rack_trylock(rack, flags);
}

/* End one, with an object from @magazine. */
static __always_inline void *leave_fast(struct th_rack *rack, struct th_magazine *magazine,
					unsigned long flags)
{
	unsigned long address = th_magazine_take(magazine);

	th_rack_unlock(rack, flags);
	return (void *)address;
}

static noinline void *alloc_large(struct tagheap *heap, size_t size, gfp_t gfp,
				  unsigned long caller)
{
	struct th_rack *rack = raw_cpu_ptr(heap->racks);
	u32 granules = DIV_ROUND_UP(size, TH_GRANULE);
	struct th_magazine *magazine;
	unsigned long flags;

	if (!size || !may_be_common(heap, size) || !enter_fast(rack, gfp, &flags))
		return alloc_pointer(heap, size, gfp, caller);
	magazine = &rack->magazines[TH_BINS + th_common_hash(granules, 0)];
	if (suits(magazine->first, granules, 0))
		return leave_fast(rack, magazine, flags);
	th_rack_unlock(rack, flags);
	return refill(heap, size, gfp);
}

static __always_inline void *alloc_plain(struct tagheap *heap, size_t size, gfp_t gfp)
{
	struct th_rack *rack = raw_cpu_ptr(heap->racks);
	struct th_magazine *magazine;
	unsigned long flags;

	if (unlikely(size - 1 >= heap->small_max))
		return alloc_large(heap, size, gfp, _RET_IP_);
	if (!enter_fast(rack, gfp, &flags))
		return alloc_pointer(heap, size, gfp, _RET_IP_);
	magazine = &rack->magazines[1] + (size - 1) / TH_GRANULE;
	if (likely(magazine->first))
		return leave_fast(rack, magazine, flags);
	th_rack_unlock(rack, flags);
	return refill(heap, size, gfp);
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
	return alloc_plain(heap, size, gfp);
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
 * Return: 0 or -ENOMEM.
 */
int tagheap_alloc_bulk(struct tagheap *heap, size_t size, gfp_t gfp, size_t count, void **blocks)
{
	for (size_t i = 0; i < count; i++) {
		blocks[i] = alloc_plain(heap, size, gfp);
		if (unlikely(!blocks[i])) {
			tagheap_free_bulk(heap, i, blocks);
			return -ENOMEM;
		}
	}
	return 0;
}
EXPORT_SYMBOL_GPL(tagheap_alloc_bulk);

static __always_inline void *alloc_cached(struct tagheap_cache *cache, gfp_t gfp)
{
	struct th_shelf *shelf = raw_cpu_ptr(cache->shelves);
	struct th_rack *rack = shelf->rack;
	unsigned long flags;

	if (enter_fast(rack, gfp, &flags)) {
		if (likely(shelf->magazine.first))
			return leave_fast(rack, &shelf->magazine, flags);
		th_rack_unlock(rack, flags);
	}
	return alloc_object(cache, gfp, _RET_IP_);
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
	return alloc_cached(cache, gfp);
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
	void *object = alloc_cached(cache, gfp);

	if (likely(object))
		*dma = th_dma_of(cache->heap, (unsigned long)object);
	return object;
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
 * Deep inside a long hole, this looks at every long hole. Without a unit, a block that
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
