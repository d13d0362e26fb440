// SPDX-License-Identifier: GPL-2.0
/*
 * Freeing. It tries a lease that a hint names, then the lease that the tags lead
 * to, and only then takes the heap's lock. The first two are guesses, which the
 * lease checks; a free is called bad only under that lock.
 */
#include <linux/export.h>

#include "heap/trace.h"
#include "magazine.h"
#include "region.h"

/* Where one object dies more will, so a free leases a slab that has more than this many. */
#define LEASE_LIVE 6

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

/* The slab that has @address, if the tags are not changing; else any record, or NULL. */
static __always_inline struct th_slab *guess_slab(struct tagheap *heap, unsigned long address)
{
	struct th_pool *pool = &heap->core.pool;
	const struct th_region *region;
	const struct th_tag *tag;
	u64 granule = 0;
	u32 word;

	rcu_read_lock_sched();
	region = th_region_peek(heap, address);
	if (likely(region))
		granule = (region->offset + (address - region->address)) >> TH_GRANULE_SHIFT;
	rcu_read_unlock_sched();

	tag = th_tag_find(&pool->blocks, granule);
	/* The lease checks the guess. */
	word = tag ? data_race(th_tag_side(tag, granule)) : TH_NONE;
	return word & TH_LABEL ? th_slab_find(&pool->slabs, th_word_value(word)) : NULL;
}

static __always_inline int free_locked(struct tagheap *heap, unsigned long address,
				       struct tagheap_cache *cache)
{
	struct th_slab *slab;
	struct th_ref ref;
	bool lively;
	int err;

	if (unlikely(!th_find_address(heap, address, &ref)))
		return -ENOENT;
	slab = ref.slab;
	if (unlikely(cache && (!slab || slab->bin != &cache->core.bin)))
		return -EINVAL;

	if (slab && th_slab_is_lent(slab)) {
		do {
			err = th_magazine_put(heap, slab, address, cache, true);
		} while (unlikely(err == -EAGAIN));
		return err;
	}

	lively = slab && th_slab_live(slab) > LEASE_LIVE;
	th_ref_free(&heap->holder.owner, &ref);
	if (lively)
		th_magazine_lease(heap, slab, address - th_bytes(ref.granule - slab->start));
	return 0;
}

/* All of a free, for whatever a fast path does not do. @cache may be NULL. */
static noinline int free_slow(struct tagheap *heap, unsigned long address,
			      struct tagheap_cache *cache, unsigned long caller)
{
	struct th_slab *slab = heap->racks ? guess_slab(heap, address) : NULL;
	int err = 0;

	if (!slab || !th_slab_is_lent(slab) || th_magazine_put(heap, slab, address, cache, false)) {
		unsigned long flags = th_kernel_lock(heap);

		err = free_locked(heap, address, cache);
		th_kernel_unlock(heap, flags);
	}

	trace_tagheap_free(&heap->core, caller, address, err);
	if (unlikely(err))
		th_report_bad(heap, "free", address, err, caller);
	return err;
}

int th_kernel_free(struct tagheap *heap, unsigned long address, unsigned long caller)
{
	return free_slow(heap, address, NULL, caller);
}

/* Begin a fast path. If this returns true, @rack is locked. */
static __always_inline bool enter_fast(struct th_rack *rack, unsigned long *flags)
{
	return !trace_tagheap_free_enabled() && th_rack_trylock(rack, flags);
}

/* With @pointer, the address 0 stands for NULL. */
static __always_inline int free_plain(struct tagheap *heap, unsigned long address, bool pointer)
{
	struct th_rack *rack = raw_cpu_ptr(heap->racks);
	unsigned long flags;

	if (likely(heap->racks) && enter_fast(rack, &flags)) {
		struct th_lease *lease = th_rack_lease(rack, *th_rack_hint(rack, address));

		/* A KiB has at most two slabs, and the lower has the hint before. */
		if (unlikely(!th_lease_covers(lease, address))) {
			lease = th_rack_lease(rack, *th_rack_hint(rack, address - TH_PITCH));
			if (!th_lease_covers(lease, address))
				goto miss;
		}
		if (likely(th_lease_put(lease, address))) {
			th_rack_unlock(rack, flags);
			return 0;
		}
miss:
		th_rack_unlock(rack, flags);
	}
	return pointer && !address ? 0 : free_slow(heap, address, NULL, _RET_IP_);
}

/**
 * tagheap_free() - free a block, or an object of one of a heap's caches
 * @heap: a heap that does not have the address 0
 * @block: where it starts, or NULL
 *
 * Anything else is logged with the caller, and changes nothing.
 *
 * Context: Any context but NMI. On PREEMPT_RT, where kfree() may be called.
 * Return: 0, or -ENOENT if no live block starts there.
 */
int tagheap_free(struct tagheap *heap, const void *block)
{
	return free_plain(heap, (unsigned long)block, true);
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
	return free_plain(heap, address, false);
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

	for (size_t i = 0; i < count; i++)
		err = free_plain(heap, (unsigned long)blocks[i], true) ?: err;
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
	struct th_shelf *shelf = raw_cpu_ptr(cache->shelves);
	unsigned long address = (unsigned long)object, flags;
	struct th_rack *rack = shelf->rack;

	if (enter_fast(rack, &flags)) {
		struct th_lease *lease = th_rack_lease(rack, shelf->hint);

		if (likely(lease->magazine == &shelf->magazine &&
			   th_lease_covers(lease, address) && th_lease_put(lease, address))) {
			th_rack_unlock(rack, flags);
			return 0;
		}
		th_rack_unlock(rack, flags);
	}
	return object ? free_slow(cache->heap, address, cache, _RET_IP_) : 0;
}
EXPORT_SYMBOL_GPL(tagheap_cache_free);
