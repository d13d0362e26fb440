// SPDX-License-Identifier: GPL-2.0
/* The life and the figures of pools, owners and named caches. */
#include "owner.h"
#include "search.h"

/* Slabs of a cache with a boundary are at most this long, if their objects allow. */
#define BOUNDED_SLAB_ORDER 8

#define SLOTS_PER_STEP 8

void th_pool_init(struct th_pool *pool, enum tagheap_policy policy)
{
	th_slabs_init(&pool->slabs);
	INIT_LIST_HEAD(&pool->owners);
	th_blocks_init(&pool->blocks, policy);
}

/* Whatever is still allocated goes with it. */
void th_pool_destroy(struct th_pool *pool)
{
	th_table_destroy(&pool->slabs.records);
	th_blocks_destroy(&pool->blocks);
}

/**
 * th_pool_stats() - fill in the figures that a pool knows
 * @pool: the pool
 * @high_bytes: how much of the heap lies below th_blocks.high
 * @stats: zeroed by the caller
 */
void th_pool_stats(const struct th_pool *pool, u64 high_bytes, struct tagheap_stats *stats)
{
	const struct th_table *tags = &pool->blocks.tags, *records = &pool->slabs.records;
	const struct th_owner *owner;
	u64 fixed = sizeof(*pool);

	list_for_each_entry(owner, &pool->owners, link) {
		struct th_usage usage = th_owner_usage(owner);

		stats->used += usage.bytes;
		stats->blocks += usage.count;
		stats->slabs += owner->slabs;
		fixed += sizeof(*owner);
	}
	stats->capacity = th_bytes(pool->blocks.capacity);
	stats->free = th_bytes(pool->blocks.free);
	stats->overhead = stats->capacity - stats->free - stats->used;
	stats->largest_free = th_bytes(th_search_largest(&pool->blocks));
	stats->holes = pool->blocks.holes;
	stats->searches = pool->blocks.searches;
	stats->visits = pool->blocks.visits;
	stats->policy = pool->blocks.policy;

	stats->bookkeeping = fixed + th_table_bytes(tags) + th_table_bytes(records);
	stats->peak_footprint = high_bytes + fixed +
				th_table_bytes_for(high_bytes / TH_PITCH / TH_LEAF_SLOTS + 1) +
				th_table_bytes_for(pool->slabs.opened);
}

/* No other owner in @pool has @id, which is below TH_NIL. */
void th_owner_init(struct th_owner *owner, struct th_pool *pool, u32 id)
{
	struct th_bin *bin = owner->bins;

	memset(owner, 0, sizeof(*owner));
	owner->pool = pool;
	owner->stamp = th_word(TH_USED, id);
	owner->quota = U32_MAX;
	owner->lowest = U32_MAX;
	INIT_LIST_HEAD(&owner->caches);
	list_add_tail(&owner->link, &pool->owners);

	for (unsigned int order = 0; order < TH_SLOT_SHIFT; order++) {
		for (u32 size = 0; size < TH_SLOT; size += BIT(order))
			th_bin_init(bin++, owner, size, order);
	}
}

static bool holds(const struct th_owner *owner, const struct th_block *block)
{
	u32 header = block->tag->header;

	if (block->kind == TH_LABEL)
		return th_slab(&owner->pool->slabs, th_word_value(header))->bin->owner == owner;
	return header == owner->stamp;
}

/* Free the next block from @slot on, if it is @owner's. Returns where to go on. */
static u32 release_next(struct th_owner *owner, u32 slot)
{
	struct th_pool *pool = owner->pool;
	struct th_block block;
	u32 end;

	if (!th_blocks_next(&pool->blocks, &slot, &block) || !holds(owner, &block))
		return slot;

	/* The tag of a hole behind it is about to be erased. */
	end = block.start + block.tag->size;
	end += th_blocks_free_after(&pool->blocks, end);
	if (block.kind == TH_LABEL) {
		th_slab_discard(th_slab(&pool->slabs, th_word_value(block.tag->header)));
	} else {
		th_owner_lose(owner, th_tag_length(block.tag));
		th_block_free(&pool->blocks, block.payload);
	}
	return th_slot(end);
}

/**
 * th_owner_release() - free what an owner holds, and take it out of its pool
 * @owner: an owner with no TH_BUSY block, which allocates no more
 * @steps: how much to do in this call; a step is the work of freeing a short block
 *
 * Return: true once that is done; its caches can then be freed as they are.
 */
bool th_owner_release(struct th_owner *owner, unsigned int steps)
{
	u32 slot = th_slot(owner->lowest);

	while (owner->blocks && slot < th_blocks_end(&owner->pool->blocks)) {
		u32 from = slot;

		if (!steps) {
			owner->lowest = th_word(0, slot);
			return false;
		}
		slot = release_next(owner, from);
		/* Up to a leaf of the slots that were passed may have been read or written. */
		steps -= min(steps, 1 + min(slot - from, TH_LEAF_SLOTS) / SLOTS_PER_STEP);
	}
	list_del(&owner->link);
	return true;
}

/* The bin after @bin, or the first one: size classes that have slabs, then caches. */
struct th_bin *th_owner_next_bin(const struct th_owner *owner, const struct th_bin *bin)
{
	const struct list_head *link = &owner->caches;

	if (bin && bin->named) {
		link = &container_of(bin, struct th_cache, bin)->link;
	} else if (owner->slabs) {
		for (bin = bin ? bin + 1 : owner->bins; bin < owner->bins + TH_BINS; bin++)
			if (bin->capacity)
				return (struct th_bin *)bin;
	}
	if (link->next == &owner->caches)
		return NULL;
	return &list_entry(link->next, struct th_cache, link)->bin;
}

struct th_usage th_owner_usage(const struct th_owner *owner)
{
	return (struct th_usage){
		.bytes = th_bytes(owner->held - owner->slab_granules + (u32)owner->objects),
		.count = owner->blocks - owner->slabs + (owner->objects >> 32),
	};
}

static bool zero_or_power_of_2(u64 n)
{
	return !(n & (n - 1));
}

/**
 * th_cache_init() - set up a named cache, all but its name
 * @cache: the cache
 * @owner: whose it is
 * @bytes: size of its objects, 1 to TAGHEAP_MAX_CACHE_BYTES
 * @align: a power of two no larger than that limit, or 0
 * @boundary: a power of two whose multiples no object crosses, or 0
 *
 * Return: 0 or -EINVAL.
 */
int th_cache_init(struct th_cache *cache, struct th_owner *owner, u64 bytes, u64 align,
		  u64 boundary)
{
	unsigned int order, span_order = 0;
	u32 size;

	if (!bytes || max(bytes, align) > TAGHEAP_MAX_CACHE_BYTES || !zero_or_power_of_2(align) ||
	    !zero_or_power_of_2(boundary) || (boundary && boundary < bytes))
		return -EINVAL;

	order = order_base_2(max(th_granules(align), 1U));
	size = round_up(th_granules(bytes), 1U << order);
	if (boundary) {
		unsigned int natural = order_base_2(size);

		/*
		 * Pack objects into slabs that fit between two boundaries. If those
		 * are closer than any slab is long, align each object to its size.
		 */
		if (boundary < TH_PITCH || size == BIT(natural)) {
			order = natural;
			size = BIT(natural);
		} else {
			span_order = min_t(unsigned int, __ffs64(boundary) - TH_GRANULE_SHIFT,
					   BOUNDED_SLAB_ORDER);
			span_order = max(span_order, natural);
		}
	}

	th_bin_init(&cache->bin, owner, size, order);
	cache->bin.span_order = span_order;
	cache->bin.named = true;
	cache->id = ++owner->last_cache;
	list_add_tail(&cache->link, &owner->caches);
	return 0;
}

/* Returns -EBUSY if it has live objects. */
int th_cache_destroy(struct th_cache *cache)
{
	if (cache->bin.live)
		return -EBUSY;
	/* Only an active slab can be empty. */
	if (cache->bin.capacity)
		th_slab_discard(cache->bin.active);
	list_del(&cache->link);
	return 0;
}
