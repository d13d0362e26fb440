// SPDX-License-Identifier: GPL-2.0
/* The life of named caches. */
#include <linux/export.h>

#include "magazine.h"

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
	int err = -ENOMEM;

	if (!heap->racks)
		return ERR_PTR(-EOPNOTSUPP);
	cache = kzalloc(sizeof(*cache), GFP_KERNEL);
	if (!cache)
		return ERR_PTR(-ENOMEM);

	cache->racks = heap->racks;
	cache->heap = heap;
	cache->size = size;
	strscpy(cache->core.name, name ?: "", sizeof(cache->core.name));
	cache->shelves = alloc_percpu(struct th_shelf);
	if (cache->shelves) {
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

int th_common_caches_create(struct tagheap *heap)
{
	for (unsigned int i = 0; i < TH_COMMON_CACHES; i++) {
		size_t align = i < TH_COMMON_PLAIN ? 0 : TH_PITCH << (i - TH_COMMON_PLAIN);
		size_t size = align ?: TH_PITCH + i * TH_COMMON_STEP;
		struct tagheap_cache *cache = tagheap_cache_create(heap, "common", size, align, 0);

		if (IS_ERR(cache))
			return PTR_ERR(cache);
		cache->common = true;
		heap->common[i] = cache;
	}
	return 0;
}

/* Free the caches of a heap whose holder has left. */
void th_caches_free(struct tagheap *heap)
{
	struct tagheap_cache *cache, *next;

	list_for_each_entry_safe(cache, next, &heap->holder.owner.caches, core.link)
		free_cache(cache);
}
