// SPDX-License-Identifier: GPL-2.0
/* Named caches. Each is a class, while there are numbers left. */
#include <stdlib.h>

#include "internal.h"

/**
 * struct tagheap_cache - a named cache
 * @heap: its heap
 * @class: its class, or THL_DIRECT
 * @create: what made it, with its id; a child makes its own from this
 * @link: in tagheap.caches
 */
struct tagheap_cache {
	struct tagheap *heap;
	unsigned int class;
	struct tagheap_cache_create create;

	LIST_ENTRY(tagheap_cache) link;
};

static int add_locked(struct tagheap *heap, const struct tagheap_cache_create *create,
		      struct tagheap_cache **result)
{
	struct tagheap_cache *cache = malloc(sizeof(*cache));
	size_t align = max(create->align, TAGHEAP_MIN_ALIGN);
	int err;

	if (!cache)
		return ENOMEM;
	*cache = (struct tagheap_cache){ .heap = heap, .create = *create };
	err = thl_ioctl(heap, TAGHEAP_CACHE_CREATE, &cache->create);
	if (err) {
		free(cache);
		return err;
	}
	cache->class = thl_class_add_locked(heap, round_up(create->bytes, align), 0,
					    cache->create.out_cache);
	LIST_INSERT_HEAD(&heap->caches, cache, link);
	*result = cache;
	return 0;
}

struct tagheap_cache *tagheap_cache_create(struct tagheap *heap, const char *name, size_t bytes,
					   size_t align)
{
	struct tagheap_cache_create create = {
		.size = sizeof(create),
		.bytes = bytes,
		.align = align,
	};
	struct tagheap_cache *cache = NULL;
	int err;

	if (thl_copy_name(create.name, name))
		return NULL;
	if (!bytes || bytes > TAGHEAP_MAX_CACHE_BYTES || align > TAGHEAP_MAX_CACHE_BYTES ||
	    align & (align - 1)) {
		thl_fail(EINVAL, "cannot create cache '%s': %s are at most %u bytes", name,
			 "its size, which is not 0, and its alignment, a power of two,",
			 TAGHEAP_MAX_CACHE_BYTES);
		return NULL;
	}

	pthread_mutex_lock(&heap->lock);
	err = add_locked(heap, &create, &cache);
	pthread_mutex_unlock(&heap->lock);
	if (err)
		thl_fail_ioctl(heap, err, "create cache '%s'", name);
	return cache;
}

static noinline void *alloc_direct(struct tagheap_cache *cache)
{
	struct tagheap_cache_alloc alloc = {
		.size = sizeof(alloc),
		.cache = cache->create.out_cache,
	};
	int err = thl_request(cache->heap, TAGHEAP_CACHE_ALLOC, &alloc);

	if (!err)
		return cache->heap->base + alloc.out_offset;
	thl_fail_ioctl(cache->heap, err, "allocate from cache '%s'", cache->create.name);
	return NULL;
}

void *tagheap_cache_alloc(struct tagheap_cache *cache)
{
	return thl_alloc_class(cache->heap, cache->class) ?: alloc_direct(cache);
}

static int destroy_locked(struct tagheap *heap, struct tagheap_cache *cache)
{
	struct tagheap_cache_destroy destroy = {
		.size = sizeof(destroy),
		.cache = cache->create.out_cache,
	};
	int err;

	if (cache->class) {
		thl_flush_locked(heap, cache->class, cache->class);
		/* That may have passed over an empty depot, which still has its array. */
		thl_depot_flush_locked(heap, cache->class);
	}
	err = thl_ioctl(heap, TAGHEAP_CACHE_DESTROY, &destroy);
	if (err)
		return err;
	if (cache->class)
		heap->classes[cache->class] = (struct thl_class){};
	LIST_REMOVE(cache, link);
	free(cache);
	return 0;
}

int tagheap_cache_destroy(struct tagheap_cache *cache)
{
	struct tagheap *heap;
	int err;

	if (!cache)
		return 0;
	heap = cache->heap;
	pthread_mutex_lock(&heap->lock);
	err = destroy_locked(heap, cache);
	pthread_mutex_unlock(&heap->lock);

	if (err == EBUSY)
		return thl_fail(err, "cannot destroy cache '%s': it still has live blocks",
				cache->create.name);
	return err ? thl_fail_ioctl(heap, err, "destroy cache '%s'", cache->create.name) : 0;
}

/* Give a child's new client the caches that its parent has. Returns 0 or an errno. */
int thl_caches_rejoin(struct tagheap *heap)
{
	struct tagheap_cache *cache;

	LIST_FOREACH(cache, &heap->caches, link) {
		int err = thl_ioctl(heap, TAGHEAP_CACHE_CREATE, &cache->create);

		if (err)
			return err;
		if (cache->class)
			heap->classes[cache->class].cache = cache->create.out_cache;
	}
	return 0;
}

void thl_caches_discard(struct tagheap *heap)
{
	for (struct tagheap_cache *cache = LIST_FIRST(&heap->caches), *next; cache; cache = next) {
		next = LIST_NEXT(cache, link);
		free(cache);
	}
}
