// SPDX-License-Identifier: GPL-2.0
/* The life of a kernel heap, and the calls that concern it as a whole. */
#include <linux/device.h>
#include <linux/module.h>

#include "heap/grow.h"
#include "heap/registry.h"
#include "heap/trim.h"
#include "magazine.h"
#include "region.h"

static void release(struct th_heap *core)
{
	struct tagheap *heap = th_kernel_heap(core);

	free_percpu(heap->racks);
	kfree(heap);
}

static const struct th_heap_ops kernel_ops = {
	.provide = th_region_provide,
	.unback = th_region_unback,
	.release = release,
	.drain = th_magazines_drain,
	.cached = th_magazines_usage,
	.cached_in = th_magazines_hold,
};

static bool is_valid(const struct tagheap_config *config)
{
	switch (config->source) {
	case TAGHEAP_FROM_PAGES:
	case TAGHEAP_FROM_DMA32_PAGES:
		return !config->unit;
	case TAGHEAP_FROM_COHERENT:
		return !config->unit && config->dev;
	case TAGHEAP_FROM_RANGES:
		return !config->minimum && !config->limit && config->unit <= TAGHEAP_MAX_UNIT &&
		       !(config->unit & (config->unit - 1));
	}
	return false;
}

/* Keep the memory of each range that has a live block: a device may still write to it. */
static struct th_usage abandon_live(struct tagheap *heap)
{
	struct th_heap *core = &heap->core;
	struct th_range *range;
	struct th_usage live;

	th_magazines_drain(core);
	th_heap_lock(core);
	th_slabs_drain(&core->pool.slabs);
	live = th_owner_usage(&heap->holder.owner);
	list_for_each_entry(range, &core->ranges, link) {
		struct th_region *region = range->data;

		if (th_blocks_free_after(&core->pool.blocks, th_granules(range->offset)) !=
		    th_granules(range->bytes))
			region->obtained = 0;
	}
	th_heap_unlock(core);
	return live;
}

/*
 * Let go of everything now. A process that is looking at the heap keeps only its
 * empty shell, which may outlast the driver and its device.
 */
static int dismantle(struct tagheap *heap, unsigned long caller)
{
	struct th_heap *core = &heap->core;
	struct th_range *range, *next;
	struct th_usage live;
	LIST_HEAD(ranges);

	mutex_lock(&core->grow_lock);
	live = abandon_live(heap);
	if (live.count)
		th_report(heap, caller, "destroyed with %llu bytes in %llu live blocks",
			  th_heap_scale(core, live.bytes), live.count);
	th_holder_leave(&heap->holder, core);
	th_caches_free(heap);

	list_for_each_entry_safe(range, next, &core->ranges, link) {
		th_heap_lock(core);
		th_range_withdraw(core, range, range->offset);
		th_heap_unlock(core);
		list_add(&range->link, &ranges);
		th_ranges_free(core, &ranges);
	}
	mutex_unlock(&core->grow_lock);

	put_device(heap->dev);
	th_heap_put(core);
	return live.count ? -EBUSY : 0;
}

/* Returns a heap that has a holder and nothing else, or an ERR_PTR(). */
static struct tagheap *new_heap(const struct tagheap_config *config)
{
	bool ranges = config->source == TAGHEAP_FROM_RANGES;
	struct tagheap_open settings = {
		.flags = TAGHEAP_KERNEL | TAGHEAP_CONTIGUOUS,
		.minimum = config->minimum,
		.limit = ranges ? TAGHEAP_MAX_LIMIT : config->limit,
	};
	struct tagheap *heap = kzalloc(sizeof(*heap), GFP_KERNEL);
	int err;

	if (!heap)
		return ERR_PTR(-ENOMEM);
	strscpy(settings.name, config->name ?: "", sizeof(settings.name));
	err = th_heap_init(&heap->core, &kernel_ops, &settings);
	if (err) {
		kfree(heap);
		return ERR_PTR(err);
	}

	/* It has all the offsets there are, and no right to grow into them. */
	if (ranges)
		heap->core.limit = 0;
	heap->core.unit = config->unit;
	heap->source = config->source;
	err = th_holder_join(&heap->holder, &heap->core, TH_HOLDER_DRIVER, GFP_KERNEL);
	if (err) {
		th_heap_put(&heap->core);
		return ERR_PTR(err);
	}
	heap->dev = get_device(config->dev);
	return heap;
}

/**
 * tagheap_create() - make a heap
 * @config: its settings
 *
 * Context: May sleep.
 * Return: the heap, or an ERR_PTR() of -EINVAL, -ENOMEM or -EINTR.
 */
struct tagheap *tagheap_create(const struct tagheap_config *config)
{
	struct tagheap *heap = is_valid(config) ? new_heap(config) : ERR_PTR(-EINVAL);
	int err = 0;

	if (IS_ERR(heap))
		return heap;

	if (!config->unit) {
		heap->small_max = TAGHEAP_SMALL_MAX;
		err = th_racks_create(heap);
	}
	err = err ?: th_registry_reserve(&heap->core) ?:
	      th_heap_populate(&heap->core, GFP_KERNEL | __GFP_NOWARN);
	if (err) {
		dismantle(heap, _RET_IP_);
		return ERR_PTR(err == -ENOSPC ? -ENOMEM : err);
	}

	/* A driver that forgets its heap leaves debugfs files and work that run our code. */
	__module_get(THIS_MODULE);
	th_registry_publish(&heap->core);
	return heap;
}
EXPORT_SYMBOL_GPL(tagheap_create);

static int destroy(struct tagheap *heap, unsigned long caller)
{
	int err = dismantle(heap, caller);

	module_put(THIS_MODULE);
	return err;
}

/**
 * tagheap_destroy() - destroy a heap and its caches
 * @heap: the heap, or NULL, or an ERR_PTR()
 *
 * If it has live blocks, that is logged with the caller. It is destroyed all the
 * same, but the memory around those blocks is never given back to the system.
 *
 * Context: May sleep.
 * Return: 0, or -EBUSY if it had live blocks.
 */
int tagheap_destroy(struct tagheap *heap)
{
	return IS_ERR_OR_NULL(heap) ? 0 : destroy(heap, _RET_IP_);
}
EXPORT_SYMBOL_GPL(tagheap_destroy);

/* The driver's own code is not on the stack when it is unbound, so reports name the creator. */
struct managed_heap {
	struct tagheap *heap;
	unsigned long creator;
};

static void devm_tagheap_release(struct device *dev, void *data)
{
	struct managed_heap *managed = data;

	destroy(managed->heap, managed->creator);
}

/**
 * devm_tagheap_create() - make a heap that is destroyed when its driver is unbound
 * @dev: the device
 * @config: as for tagheap_create(). Its name and device default to @dev's.
 *
 * Context: May sleep.
 * Return: as tagheap_create().
 */
struct tagheap *devm_tagheap_create(struct device *dev, const struct tagheap_config *config)
{
	struct tagheap_config settings = *config;
	struct managed_heap *managed;
	struct tagheap *heap;

	managed = devres_alloc(devm_tagheap_release, sizeof(*managed), GFP_KERNEL);
	if (!managed)
		return ERR_PTR(-ENOMEM);

	settings.name = config->name ?: dev_name(dev);
	settings.dev = config->dev ?: dev;
	heap = tagheap_create(&settings);
	if (IS_ERR(heap)) {
		devres_free(managed);
		return heap;
	}
	*managed = (struct managed_heap){ heap, _RET_IP_ };
	devres_add(dev, managed);
	return heap;
}
EXPORT_SYMBOL_GPL(devm_tagheap_create);

/**
 * tagheap_trim() - drain a heap's magazines, and give back free memory above its minimum
 * @heap: the heap
 *
 * The same happens by itself to memory that stays free for some seconds.
 *
 * Context: May sleep. From a shrinker, it does nothing while the heap is growing.
 * Return: the bytes given back.
 */
size_t tagheap_trim(struct tagheap *heap)
{
	struct th_heap *core = &heap->core;
	size_t trimmed;

	/* It may be this heap's own growth that is reclaiming. */
	if (!(current->flags & PF_MEMALLOC))
		mutex_lock(&core->grow_lock);
	else if (!mutex_trylock(&core->grow_lock))
		return 0;
	trimmed = th_heap_trim_locked(core, U64_MAX);
	mutex_unlock(&core->grow_lock);
	return trimmed;
}
EXPORT_SYMBOL_GPL(tagheap_trim);

/**
 * tagheap_check() - verify a heap's bookkeeping
 * @heap: the heap, which may be in use
 *
 * Context: May sleep.
 * Return: 0, -EINTR, or -EUCLEAN with the fault in the log.
 */
int tagheap_check(struct tagheap *heap)
{
	struct tagheap_check result;
	int err = th_heap_check(&heap->core, &result);

	if (err == -EUCLEAN)
		th_report(heap, _RET_IP_, "%s, at offset %#llx", result.out_fault,
			  result.out_offset);
	return err;
}
EXPORT_SYMBOL_GPL(tagheap_check);

/**
 * tagheap_get_stats() - read a heap's figures
 * @heap: the heap
 * @stats: set to them. What magazines hold counts as overhead, not as used.
 *
 * Context: As tagheap_free().
 */
void tagheap_get_stats(struct tagheap *heap, struct tagheap_stats *stats)
{
	*stats = (struct tagheap_stats){ .size = sizeof(*stats), .quota = TH_NO_QUOTA };
	th_heap_lock_to_look(&heap->core);
	th_heap_stats(&heap->core, stats);
	stats->held = th_heap_scale(&heap->core, th_holder_held(&heap->holder));
	th_heap_unlock(&heap->core);
}
EXPORT_SYMBOL_GPL(tagheap_get_stats);
