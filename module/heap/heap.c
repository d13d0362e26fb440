// SPDX-License-Identifier: GPL-2.0
/* The life of a heap, and the ways to look at a whole one. */
#include <linux/cred.h>
#include <linux/ktime.h>
#include <linux/memcontrol.h>
#include <linux/sched/signal.h>

#include "core/check.h"
#include "range.h"
#include "registry.h"
#include "trim.h"

/* th_range_place() may put a range up to twice its size above the one before. */
#define CONTIGUOUS_SPREAD 3

/**
 * th_heap_init() - set up a heap that has no memory yet
 * @heap: zeroed
 * @ops: its kind
 * @settings: its flags, minimum, limit, policy and name
 *
 * The caller goes on with th_registry_reserve(), th_heap_populate() and
 * th_registry_publish(), and can give up at any point with th_heap_put().
 *
 * Return: 0, or -EINVAL with nothing to undo.
 */
int th_heap_init(struct th_heap *heap, const struct th_heap_ops *ops,
		 const struct tagheap_open *settings)
{
	u64 limit = settings->limit ?: TAGHEAP_DEFAULT_LIMIT;

	if (limit > TAGHEAP_MAX_LIMIT || settings->minimum > limit ||
	    settings->policy > TAGHEAP_IMPLICIT)
		return -EINVAL;

	heap->flags = settings->flags & (TAGHEAP_KERNEL | TAGHEAP_CONTIGUOUS);
	heap->ops = ops;
	heap->limit = round_up(limit, PAGE_SIZE);
	heap->minimum = round_up(settings->minimum, PAGE_SIZE);
	heap->span = heap->limit;
	if (heap->flags & TAGHEAP_CONTIGUOUS)
		heap->span = min(CONTIGUOUS_SPREAD * heap->limit, TAGHEAP_MAX_LIMIT);
	heap->created = ktime_get_real_ns();
	strscpy(heap->name, settings->name, sizeof(heap->name));

	if (th_heap_is_kernel(heap)) {
		spin_lock_init(&heap->spinlock);
		heap->uid = GLOBAL_ROOT_UID;
	} else {
		mutex_init(&heap->mutex);
		heap->uid = current_euid();
		heap->memcg = get_mem_cgroup_from_mm(current->mm);
	}
	mutex_init(&heap->grow_lock);
	mutex_init(&heap->dump_lock);
	INIT_LIST_HEAD(&heap->ranges);
	xa_init_flags(&heap->holders, XA_FLAGS_ALLOC1 | (heap->memcg ? XA_FLAGS_ACCOUNT : 0));
	kref_init(&heap->ref);
	th_trim_init(heap);
	th_pool_init(&heap->pool, settings->policy);
	if (th_heap_is_kernel(heap))
		th_slabs_use_marks(&heap->pool.slabs);
	return 0;
}

static void release(struct kref *ref)
{
	struct th_heap *heap = container_of(ref, struct th_heap, ref);

	th_registry_remove(heap);
	cancel_delayed_work_sync(&heap->trim_work);
	mutex_lock(&heap->grow_lock);
	th_ranges_free(heap, &heap->ranges);
	mutex_unlock(&heap->grow_lock);
	th_pool_destroy(&heap->pool);
	xa_destroy(&heap->holders);
	mem_cgroup_put(heap->memcg);
	heap->ops->release(heap);
}

void th_heap_put(struct th_heap *heap)
{
	might_sleep();
	kref_put(&heap->ref, release);
}

/* Trade the heap's mutex for the same mutex with no dump under way. */
void th_heap_await_dump(struct th_heap *heap)
{
	mutex_unlock(&heap->mutex);
	mutex_lock(&heap->dump_lock);
	mutex_lock(&heap->mutex);
	mutex_unlock(&heap->dump_lock);
}

/* Returns 0, or -EINTR with the heap unlocked. */
int th_heap_await_dump_killable(struct th_heap *heap)
{
	mutex_unlock(&heap->mutex);
	if (mutex_lock_killable(&heap->dump_lock))
		return -EINTR;
	mutex_lock(&heap->mutex);
	mutex_unlock(&heap->dump_lock);
	return 0;
}

/* Let others have the lock and the CPU. Returns 0 or -EINTR, locked in either case. */
int th_heap_relax(struct th_heap *heap)
{
	th_heap_unlock(heap);
	cond_resched();
	th_heap_lock(heap);
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static void scale_stats(const struct th_heap *heap, struct tagheap_stats *stats)
{
	u64 *const sizes[] = {
		&stats->limit, &stats->minimum, &stats->capacity, &stats->used, &stats->free,
		&stats->overhead, &stats->largest_free,
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		*sizes[i] = th_heap_scale(heap, *sizes[i]);
}

/* Fill in all but the figures of a client; @stats is zeroed. */
void th_heap_stats(struct th_heap *heap, struct tagheap_stats *stats)
{
	struct th_usage cached = th_heap_cached(heap, NULL);
	u64 peak = th_ranges_peak(heap);

	th_heap_assert_locked(heap);

	th_pool_stats(&heap->pool, peak, stats);
	stats->used -= cached.bytes;
	stats->overhead += cached.bytes;
	stats->blocks -= cached.count;
	stats->clients = heap->clients;
	stats->limit = heap->limit;
	stats->minimum = heap->minimum;
	stats->ranges = heap->pieces;
	stats->bookkeeping += heap->tables + heap->per_cpu;
	stats->peak_footprint += heap->tables + heap->per_cpu + th_heap_scale(heap, peak) - peak;
	stats->refusals = heap->refusals;
	if (heap->refusals)
		stats->last_cause = heap->refused[(heap->refusals - 1) % TH_REFUSALS].cause;
	scale_stats(heap, stats);
}

/* Returns 0, -EINTR, or -EUCLEAN with the fault in @result. */
int th_heap_check(struct th_heap *heap, struct tagheap_check *result)
{
	struct th_check check;
	bool disturbed = false;
	int err;

	err = th_heap_lock_killable(heap);
	if (err)
		return err;

	th_check_begin(&check);
	while (!err && th_check_step(&check, &heap->pool, TH_STEPS, disturbed) == TH_CHECK_MORE) {
		u64 epoch = heap->epoch;

		err = th_heap_relax(heap);
		disturbed = heap->epoch != epoch + 1;
	}
	th_heap_unlock(heap);

	if (!check.fault)
		return err;
	result->out_offset = check.offset;
	strscpy_pad(result->out_fault, check.fault, sizeof(result->out_fault));
	return -EUCLEAN;
}

/**
 * th_heap_walk() - visit every hole, block and slab in the order of their offsets
 * @heap: the heap, which may change on the way
 * @visit: called under its lock
 * @data: passed to @visit
 *
 * Return: 0 or -EINTR.
 */
int th_heap_walk(struct th_heap *heap, void (*visit)(const struct th_stretch *stretch, void *data),
		 void *data)
{
	const struct th_blocks *blocks = &heap->pool.blocks;
	struct th_block block;
	int err;

	err = th_heap_lock_killable(heap);
	if (err)
		return err;

	for (u32 slot = 0, steps = 1; !err && slot < th_blocks_end(blocks); steps++) {
		bool found = th_blocks_next(blocks, &slot, &block);

		if (found) {
			struct th_stretch stretch = {
				.kind = block.kind == TH_FREE ? TH_STRETCH_HOLE :
					block.kind == TH_LABEL ? TH_STRETCH_SLAB : TH_STRETCH_BLOCK,
				.offset = th_bytes(block.start),
				.bytes = th_bytes(block.tag->size),
			};

			visit(&stretch, data);
		}
		if (steps % TH_STEPS == 0)
			err = th_heap_relax(heap);
	}
	th_heap_unlock(heap);
	return err;
}
