/* SPDX-License-Identifier: GPL-2.0 */
/* A pool is the blocks and slabs of one heap. Everything allocated in it has an owner. */
#ifndef _TAGHEAP_OWNER_H
#define _TAGHEAP_OWNER_H

#include "slabs.h"

/**
 * struct th_pool - an allocator of offsets
 * @slabs: its slabs
 * @owners: every struct th_owner
 * @blocks: its blocks
 */
struct th_pool {
	struct th_slabs slabs;
	struct list_head owners;
	struct th_blocks blocks;
};

/*
 * Each multiple of an alignment below one slot is a size class. Unaligned ones
 * come first, indexed by size; each further order has half as many.
 */
#define TH_BINS (2 * TH_SLOT - 2)

/**
 * struct th_owner - who holds blocks and slabs
 * @pool: where
 * @objects: the live objects of its slabs: their number times 2^32, plus their granules
 * @stamp: the header of its blocks
 * @held: granules in its blocks' payloads and its slabs
 * @quota: most that it may hold
 * @blocks: how many blocks and slabs it has
 * @slabs: how many of them are slabs
 * @slab_granules: how much of @held is in those
 * @lowest: none of them is below this granule
 * @last_cache: the id of its newest cache
 * @link: in th_pool.owners
 * @caches: its struct th_cache
 * @bins: its size classes; those of size 0 stay empty
 */
struct th_owner {
	struct th_pool *pool;
	u64 objects;
	u32 stamp;
	u32 held;
	u32 quota;
	u32 blocks;
	u32 slabs;
	u32 slab_granules;
	u32 lowest;
	u32 last_cache;
	struct list_head link;
	struct list_head caches;
	struct th_bin bins[TH_BINS];
};

/**
 * struct th_cache - a named cache
 * @bin: its slabs
 * @link: in th_owner.caches
 * @id: never 0, and ascending along that list
 * @name: any text
 */
struct th_cache {
	struct th_bin bin;
	struct list_head link;
	u32 id;
	char name[TAGHEAP_NAME_SIZE];
};

/**
 * struct th_usage - what an owner has live
 * @bytes: in blocks and slab objects
 * @count: how many those are
 */
struct th_usage {
	u64 bytes;
	u64 count;
};

static inline u32 th_owner_id(const struct th_owner *owner)
{
	return th_word_value(owner->stamp);
}

static inline u32 th_owner_room(const struct th_owner *owner)
{
	return owner->quota - min(owner->held, owner->quota);
}

static inline void th_owner_gain(struct th_owner *owner, u32 payload, u32 length)
{
	owner->held += length;
	owner->blocks++;
	owner->lowest = min(owner->lowest, payload);
}

static inline void th_owner_lose(struct th_owner *owner, u32 length)
{
	owner->held -= length;
	owner->blocks--;
}

static __always_inline u32 th_slab_number(const struct th_pool *pool, const struct th_slab *slab)
{
	return th_word_value(th_tag(&pool->blocks, th_slot(slab->start))->header);
}

/* The slab that @bin's next object comes from. The bin must have a free object. */
static inline struct th_slab *th_bin_slab(const struct th_bin *bin)
{
	return bin->active->free ? bin->active : th_slab(&bin->owner->pool->slabs, bin->partial);
}

/* Note that @bin has @count more live objects. One addition keeps both of the owner's totals. */
static __always_inline void th_bin_count(struct th_bin *bin, int count)
{
	bin->owner->objects += count * (BIT_ULL(32) | bin->size);
	bin->live += count;
}

/* Allocate from a bin whose active slab has a free object. */
static __always_inline u32 th_bin_take(struct th_bin *bin)
{
	struct th_slab *slab = bin->active;
	u64 free = slab->free;
	u32 object = slab->start + __ffs64(free) * bin->size;

	th_bin_count(bin, 1);
	slab->free = free & (free - 1);
	return object;
}

/* Free @count live objects, those in @mask. The slab may be gone afterwards. */
static __always_inline void th_slab_put(struct th_slab *slab, u64 mask, unsigned int count)
{
	slab->free |= mask;
	th_bin_count(slab->bin, -count);
	slab->countdown -= count;
	if (unlikely(slab->countdown < 0))
		th_slab_review(slab);
}

void th_pool_init(struct th_pool *pool, enum tagheap_policy policy);
void th_pool_destroy(struct th_pool *pool);
void th_pool_stats(const struct th_pool *pool, u64 high_bytes, struct tagheap_stats *stats);

void th_owner_init(struct th_owner *owner, struct th_pool *pool, u32 id);
bool th_owner_release(struct th_owner *owner, unsigned int steps);
struct th_usage th_owner_usage(const struct th_owner *owner);
struct th_bin *th_owner_next_bin(const struct th_owner *owner, const struct th_bin *bin);

#define th_for_each_bin(bin, owner) \
	for (bin = th_owner_next_bin(owner, NULL); bin; bin = th_owner_next_bin(owner, bin))

int th_cache_init(struct th_cache *cache, struct th_owner *owner, u64 bytes, u64 align,
		  u64 boundary);
int th_cache_destroy(struct th_cache *cache);

#endif /* _TAGHEAP_OWNER_H */
