// SPDX-License-Identifier: GPL-2.0
/*
 * Freeing. It tries a lease that a hint names, then the lease that the tags lead
 * to, and only then takes the heap's lock. The first two are guesses, which the
 * lease checks; a free is called bad only under that lock.
 */
#include <linux/dma-mapping.h>
#include <linux/export.h>

#include "heap/trace.h"
#include "magazine.h"
#include "region.h"

/* Report that @what could not be done to the block at @address. */
void __cold th_report_bad(struct tagheap *heap, const char *what, unsigned long address, int err,
			  unsigned long caller)
{
	dma_addr_t dma = tagheap_addr_to_dma(heap, address);

	if (dma == DMA_MAPPING_ERROR)
		th_report(heap, caller, "bad %s of %p: not in this heap", what, (void *)address);
	else
		th_report(heap, caller, "bad %s of device address %pad: %s", what, &dma,
			  err == -ENOENT ? "no live block starts there" : "wrong cache");
}

/* The slab that has @offset, if the tags are not changing; else any record, or NULL. */
static __always_inline struct th_slab *guess_slab(struct th_pool *pool, u64 offset)
{
	u64 granule = offset >> TH_GRANULE_SHIFT;
	const struct th_tag *tag = th_tag_find(&pool->blocks, granule);
	u32 word = tag ? data_race(th_tag_side(tag, granule)) : TH_NONE;

	return word & TH_LABEL ? th_slab_find(&pool->slabs, th_word_value(word)) : NULL;
}

static __always_inline int free_locked(struct tagheap *heap, const struct th_region *region,
				       unsigned long address, struct tagheap_cache *cache)
{
	struct th_ref ref;
	int err;

	if (unlikely(RB_EMPTY_NODE(&region->by_offset) ||
		     !th_find(&heap->core.pool, th_region_offset(heap, region, address), &ref)))
		return -ENOENT;
	if (unlikely(cache && (!ref.slab || ref.slab->bin != &cache->core.bin)))
		return -EINVAL;

	if (!ref.slab || !th_slab_is_lent(ref.slab)) {
		th_ref_free(&heap->holder.owner, &ref);
		return 0;
	}
	do {
		err = th_magazine_put(heap, ref.slab, address, cache, true);
	} while (unlikely(err == -EAGAIN));
	return err;
}

static __always_inline int free_in(struct tagheap *heap, const struct th_region *region,
				   unsigned long address, struct tagheap_cache *cache)
{
	struct th_slab *slab = guess_slab(&heap->core.pool, th_region_offset(heap, region, address));
	int err;

	if (slab && th_slab_is_lent(slab) && !th_magazine_put(heap, slab, address, cache, false))
		return 0;

	th_heap_lock(&heap->core);
	err = free_locked(heap, region, address, cache);
	th_heap_unlock(&heap->core);
	return err;
}

/* All of a free, for whatever a fast path does not do. @cache may be NULL. */
static noinline int free_slow(struct tagheap *heap, unsigned long address,
			      struct tagheap_cache *cache, unsigned long caller)
{
	const struct th_region *region;
	int err;

	rcu_read_lock();
	region = th_region_find(heap, address);
	err = likely(region) ? free_in(heap, region, address, cache) : -ENOENT;
	rcu_read_unlock();

	trace_tagheap_free(&heap->core, caller, address, err);
	if (unlikely(err))
		th_report_bad(heap, "free", address, err, caller);
	return err;
}

int th_kernel_free(struct tagheap *heap, unsigned long address, unsigned long caller)
{
	return free_slow(heap, address, NULL, caller);
}

/* The fast path of every free. If @magazine is given, the lease must be of it. */
static __always_inline bool free_fast(struct th_rack *rack, const u8 *hint,
				      const struct hlist_head *magazine, unsigned long address)
{
	struct th_lease *lease;
	unsigned long flags;
	bool done;

	if (trace_tagheap_free_enabled() || !th_rack_trylock(rack, &flags))
		return false;
	lease = &rack->leases[*hint];
	done = (!magazine || lease->magazine == magazine) && th_lease_put(lease, address);
	th_rack_unlock(rack, flags);
	return done;
}

static __always_inline bool free_hinted(struct tagheap *heap, unsigned long address)
{
	struct th_rack *rack;

	if (unlikely(!heap->racks))
		return false;
	rack = raw_cpu_ptr(heap->racks);
	return free_fast(rack, th_rack_hint(rack, address), NULL, address);
}

/**
 * tagheap_free() - free a block, or an object of one of a heap's caches
 * @heap: the heap
 * @block: where it starts, or NULL
 *
 * Anything else is logged with the caller, and changes nothing.
 *
 * Context: Any context but NMI. On PREEMPT_RT, where kfree() may be called.
 * Return: 0, or -ENOENT if no live block starts there.
 */
int tagheap_free(struct tagheap *heap, const void *block)
{
	unsigned long address = (unsigned long)block;

	if (unlikely(!block) || likely(free_hinted(heap, address)))
		return 0;
	return free_slow(heap, address, NULL, _RET_IP_);
}
EXPORT_SYMBOL_GPL(tagheap_free);

/**
 * tagheap_free_addr() - free a block that is known by a number
 * @heap: the heap
 * @address: where it starts; 0 is an address like any other
 *
 * Return: as tagheap_free().
 */
int tagheap_free_addr(struct tagheap *heap, unsigned long address)
{
	return likely(free_hinted(heap, address)) ? 0 : free_slow(heap, address, NULL, _RET_IP_);
}
EXPORT_SYMBOL_GPL(tagheap_free_addr);

/**
 * tagheap_free_bulk() - free many blocks
 * @heap: the heap
 * @count: how many
 * @blocks: each as for tagheap_free()
 *
 * Return: 0, or -ENOENT if any was bad. The others are freed all the same.
 */
int tagheap_free_bulk(struct tagheap *heap, size_t count, void *const *blocks)
{
	int err = 0;

	for (size_t i = 0; i < count; i++) {
		unsigned long address = (unsigned long)blocks[i];

		if (address && !free_hinted(heap, address))
			err = free_slow(heap, address, NULL, _RET_IP_) ?: err;
	}
	return err;
}
EXPORT_SYMBOL_GPL(tagheap_free_bulk);

/**
 * tagheap_cache_free() - free an object of a cache
 * @cache: the cache
 * @object: where it starts, or NULL
 *
 * Context: As tagheap_free().
 * Return: as tagheap_free(), or -EINVAL if the block is not of @cache.
 */
int tagheap_cache_free(struct tagheap_cache *cache, const void *object)
{
	unsigned long address = (unsigned long)object, offset = __my_cpu_offset;
	struct th_shelf *shelf = SHIFT_PERCPU_PTR(cache->shelves, offset);

	if (unlikely(!object) || likely(free_fast(SHIFT_PERCPU_PTR(cache->racks, offset),
						  &shelf->hint, &shelf->magazine, address)))
		return 0;
	return free_slow(cache->heap, address, cache, _RET_IP_);
}
EXPORT_SYMBOL_GPL(tagheap_cache_free);
