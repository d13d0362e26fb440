// SPDX-License-Identifier: GPL-2.0
/* The life of caches: those that drivers name, and those that common sizes win. */
#include <linux/export.h>

#include "magazine.h"

#define VOTES_TO_WIN 512	/* fewer would give slabs to sizes that only waste them */

static void free_cache(struct tagheap_cache *cache)
{
	free_percpu(cache->shelves);
	kfree(cache);
}

/**
 * tagheap_cache_create() - make a cache for objects of one kind
 * @heap: a heap that has no unit, and not the address 0
 * @name: for debugfs and the log. It is copied, and cut to fit TAGHEAP_NAME_SIZE.
 * @size: of an object, from 1 to TAGHEAP_MAX_CACHE_BYTES
 * @align: a power of two up to that limit, or 0
 * @boundary: a power of two whose multiples no object crosses, or 0
 *
 * Both are measured on the device address. The cache goes with its heap, if it is
 * not destroyed before.
 *
 * Context: May sleep.
 * Return: the cache, or an ERR_PTR() of -EINVAL, -EOPNOTSUPP or -ENOMEM.
 */
struct tagheap_cache *tagheap_cache_create(struct tagheap *heap, const char *name, size_t size,
					   size_t align, size_t boundary)
{
	struct tagheap_cache *cache;
	int cpu, err = -ENOMEM;

	if (!heap->racks)
		return ERR_PTR(-EOPNOTSUPP);
	cache = kzalloc(sizeof(*cache), GFP_KERNEL);
	if (!cache)
		return ERR_PTR(-ENOMEM);

	cache->heap = heap;
	cache->size = size;
	strscpy(cache->core.name, name ?: "", sizeof(cache->core.name));
	cache->shelves = alloc_percpu(struct th_shelf);
	if (cache->shelves) {
		for_each_possible_cpu(cpu)
			per_cpu_ptr(cache->shelves, cpu)->rack = per_cpu_ptr(heap->racks, cpu);
		th_heap_lock(&heap->core);
		err = th_cache_init(&cache->core, &heap->holder.owner, size, align, boundary);
		th_heap_unlock(&heap->core);
	}
	if (err) {
		free_cache(cache);
		return ERR_PTR(err);
	}
	return cache;
}
EXPORT_SYMBOL_GPL(tagheap_cache_create);

/**
 * tagheap_cache_destroy() - destroy a cache that has no live object
 * @cache: the cache, or NULL, or an ERR_PTR()
 *
 * Context: May sleep.
 * Return: 0, or -EBUSY, which is logged with the caller. The cache then stays.
 */
int tagheap_cache_destroy(struct tagheap_cache *cache)
{
	struct th_heap *core;
	u32 live;
	int err;

	might_sleep();
	if (IS_ERR_OR_NULL(cache))
		return 0;

	core = &cache->heap->core;
	th_magazines_drain(core);
	th_heap_lock(core);
	live = cache->core.bin.live;
	err = th_cache_destroy(&cache->core);
	th_heap_unlock(core);

	if (err)
		th_report(cache->heap, _RET_IP_, "cache \"%*pE\" not destroyed: %u live objects",
			  (int)strlen(cache->core.name), cache->core.name, live);
	else
		free_cache(cache);
	return err;
}
EXPORT_SYMBOL_GPL(tagheap_cache_destroy);

/**
 * th_common_elect() - count a request as a vote for its size
 * @heap: the heap, locked
 * @granules: its size, which no size class serves; at most TH_COMMON_MAX bytes
 * @order: its alignment
 *
 * A size that outvotes the others with its hash gets a cache, and so magazines.
 * It keeps that for as long as the cache has slabs.
 *
 * Return: the bin for the request, or NULL if a block should serve it.
 */
struct th_bin *th_common_elect(struct tagheap *heap, u32 granules, unsigned int order)
{
	struct th_common *common = &heap->commons[th_common_hash(granules, order)];
	struct th_cache *cache = &common->cache;
	u32 ballot = th_word(order, granules);

	th_heap_assert_locked(&heap->core);

	if (cache->bin.size == granules && cache->bin.order == order)
		return &cache->bin;
	/* Objects lie end to end, so each is as aligned as its size. */
	if (cache->bin.capacity || order > __ffs(granules))
		return NULL;

	if (!common->votes)
		common->candidate = ballot;
	common->votes += common->candidate == ballot ? 1 : -1;
	if (common->votes < VOTES_TO_WIN)
		return NULL;

	common->votes = 0;
	if (cache->bin.size)
		th_cache_destroy(cache);
	strscpy(cache->name, "common", sizeof(cache->name));
	th_cache_init(cache, &heap->holder.owner, th_bytes(granules), TH_GRANULE << order, 0);
	return &cache->bin;
}

/* Free the caches of a heap whose holder has left. */
void th_caches_free(struct tagheap *heap)
{
	struct th_cache *cache, *next;

	list_for_each_entry_safe(cache, next, &heap->holder.owner.caches, link)
		if (th_kernel_cache(heap, &cache->bin))
			free_cache(th_kernel_cache(heap, &cache->bin));
}
