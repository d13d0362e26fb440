// SPDX-License-Identifier: GPL-2.0
/* Objects of one size, allocated and then freed in bursts. A burst of one is a pair. */
#include <linux/dma-mapping.h>
#include <linux/dmapool.h>
#include <linux/platform_device.h>
#include <linux/slab.h>
#include <linux/tagheap.h>
#include <linux/timekeeping.h>

#include "job.h"

struct object {
	void *address;
	dma_addr_t dma;
};

static __always_inline void *get(enum job_peer peer, void *cache, struct object *object)
{
	switch (peer) {
	case JOB_TAGHEAP:
		return tagheap_cache_alloc(cache, GFP_KERNEL);
	case JOB_COHERENT:
		return tagheap_cache_alloc_dma(cache, GFP_KERNEL, &object->dma);
	case JOB_KMEM_CACHE:
		return kmem_cache_alloc(cache, GFP_KERNEL);
	case JOB_DMA_POOL:
		return dma_pool_alloc(cache, GFP_KERNEL, &object->dma);
	default:
		return object;
	}
}

static __always_inline void put(enum job_peer peer, void *cache, const struct object *object)
{
	if (peer == JOB_TAGHEAP || peer == JOB_COHERENT)
		tagheap_cache_free(cache, object->address);
	else if (peer == JOB_KMEM_CACHE)
		kmem_cache_free(cache, object->address);
	else if (peer == JOB_DMA_POOL)
		dma_pool_free(cache, object->address, object->dma);
	else
		barrier();
}

static __always_inline int bursts(struct job *job, enum job_peer peer, void *cache)
{
	struct object *objects = kcalloc(job->live, sizeof(*objects), GFP_KERNEL);
	struct object *end = objects + job->live, *object;

	if (!objects)
		return -ENOMEM;
	/* The first round warms up. */
	for (unsigned int round = 0; round < 2; round++) {
		u64 start = ktime_get_ns();

		for (u64 left = job->count; left; left--) {
			for (object = objects; object < end; object++) {
				object->address = get(peer, cache, object);
				OPTIMIZER_HIDE_VAR(object->address);
				if (!object->address) {
					kfree(objects);
					return -ENOMEM;
				}
			}
			for (object = objects; object < end; object++)
				put(peer, cache, object);
		}
		job->out_total = ktime_get_ns() - start;
	}
	job->out_ops = 2 * job->count * job->live;
	kfree(objects);
	return 0;
}

/* With @dev, on its coherent memory. */
static int run_tagheap(struct job *job, struct device *dev)
{
	struct tagheap_config config = {
		.name = "bench",
		.source = dev ? TAGHEAP_FROM_COHERENT : TAGHEAP_FROM_PAGES,
		.dev = dev,
	};
	struct tagheap *heap = tagheap_create(&config);
	struct tagheap_cache *cache;
	int err;

	if (IS_ERR(heap))
		return PTR_ERR(heap);
	cache = tagheap_cache_create(heap, "bench", job->size, 0, 0);
	err = PTR_ERR_OR_ZERO(cache) ?:
	      dev ? bursts(job, JOB_COHERENT, cache) : bursts(job, JOB_TAGHEAP, cache);
	return tagheap_destroy(heap) ?: err;
}

static int run_kmem_cache(struct job *job)
{
	struct kmem_cache *cache = kmem_cache_create("tagheap_bench", job->size, 0, 0, NULL);
	int err = cache ? bursts(job, JOB_KMEM_CACHE, cache) : -ENOMEM;

	kmem_cache_destroy(cache);
	return err;
}

static int run_dma_pool(struct job *job, struct device *dev)
{
	struct dma_pool *pool = dma_pool_create("tagheap_bench", dev, job->size, 0, 0);
	int err = pool ? bursts(job, JOB_DMA_POOL, pool) : -ENOMEM;

	dma_pool_destroy(pool);
	return err;
}

static int run_with_device(struct job *job)
{
	struct platform_device *device;
	int err;

	device = platform_device_register_simple(JOB_DEVICE, PLATFORM_DEVID_AUTO, NULL, 0);
	if (IS_ERR(device))
		return PTR_ERR(device);
	err = job->peer == JOB_COHERENT ? run_tagheap(job, &device->dev) :
					  run_dma_pool(job, &device->dev);
	platform_device_unregister(device);
	return err;
}

int job_cache(struct job *job)
{
	switch (job->peer) {
	case JOB_LOOP:
		return bursts(job, JOB_LOOP, NULL);
	case JOB_TAGHEAP:
		return run_tagheap(job, NULL);
	case JOB_KMEM_CACHE:
		return run_kmem_cache(job);
	case JOB_COHERENT:
	case JOB_DMA_POOL:
		return run_with_device(job);
	}
	return -EINVAL;
}
