// SPDX-License-Identifier: GPL-2.0
/* Giving whole free ranges back to the system, on request and in the background. */
#include <linux/sched/signal.h>

#include "range.h"
#include "trim.h"

/* Memory must have been free at two runs this far apart before it goes by itself. */
#define TRIM_PERIOD (5 * HZ)

/* Our own, because a trim waits for locks that users hold. */
static struct workqueue_struct *trim_queue;

/*
 * Where the hole that covers @range starts, or -ENOENT. Ranges go from the top
 * down: if no boundary is in the range above, what covers that was not free.
 */
static s64 hole_around(const struct th_heap *heap, const struct th_range *range)
{
	s64 start = th_blocks_hole_up_to(&heap->pool.blocks, th_granules(th_range_end(range)),
					 TAGHEAP_MAX_RANGE / TH_PITCH);

	return start >= 0 && th_bytes(start) <= range->offset ? th_bytes(start) : -ENOENT;
}

static void drain_magazines(struct th_heap *heap)
{
	if (heap->ops->drain)
		heap->ops->drain(heap);
}

/* Give back up to @most bytes, with grow_lock held. Returns how many. */
u64 th_heap_trim_locked(struct th_heap *heap, u64 most)
{
	struct th_range *range, *below;
	u64 trimmed = 0;

	lockdep_assert_held(&heap->grow_lock);

	drain_magazines(heap);
	if (th_heap_lock_killable(heap))
		return 0;
	th_slabs_drain(&heap->pool.slabs);
	most = min(most, th_heap_free(heap));
	heap->peak = th_ranges_peak(heap);
	th_heap_unlock(heap);

	list_for_each_entry_safe_reverse(range, below, &heap->ranges, link) {
		LIST_HEAD(withdrawn);
		s64 hole;

		if (range->reserved || range->bytes > most - trimmed)
			continue;

		if (fatal_signal_pending(current) || th_heap_lock_killable(heap))
			break;
		hole = hole_around(heap, range);
		if (hole >= 0) {
			th_range_withdraw(heap, range, hole);
			list_add(&range->link, &withdrawn);
			trimmed += range->bytes;
		}
		th_heap_unlock(heap);

		th_ranges_free(heap, &withdrawn);
		cond_resched();
	}
	return trimmed;
}

/* Give back all that can go. Returns how many bytes, or -EINTR. */
s64 th_heap_trim(struct th_heap *heap)
{
	u64 trimmed;

	if (mutex_lock_killable(&heap->grow_lock))
		return -EINTR;
	trimmed = th_heap_trim_locked(heap, U64_MAX);
	mutex_unlock(&heap->grow_lock);
	return trimmed;
}

static void trim_work(struct work_struct *work)
{
	struct th_heap *heap = container_of(to_delayed_work(work), struct th_heap, trim_work);
	u64 spare = heap->trim_free;
	bool settled;

	guard(mutex)(&heap->grow_lock);

	/* Magazines fill without the lock, but draining one that has anything takes it. */
	drain_magazines(heap);

	/* If nobody came since a run that was free to take everything, there is nothing new. */
	th_heap_lock(heap);
	settled = heap->epoch == heap->trim_epoch + 1;
	th_heap_unlock(heap);
	if (!settled)
		spare -= th_heap_trim_locked(heap, spare);

	th_heap_lock(heap);
	heap->trim_free = th_heap_free(heap);
	heap->trim_epoch = settled || spare >= heap->trim_free ? heap->epoch : 0;
	th_trim_schedule(heap);
	th_heap_unlock(heap);
}

void th_trim_init(struct th_heap *heap)
{
	INIT_DEFERRABLE_WORK(&heap->trim_work, trim_work);
}

/* Keep the background trim going while the heap is above its minimum. */
void th_trim_schedule(struct th_heap *heap)
{
	th_heap_assert_locked(heap);

	if (th_heap_capacity(heap) > heap->minimum)
		queue_delayed_work(trim_queue, &heap->trim_work, TRIM_PERIOD);
}

int __init th_trim_start(void)
{
	trim_queue = alloc_workqueue("tagheap_trim", WQ_UNBOUND, 0);
	return trim_queue ? 0 : -ENOMEM;
}

/* There is no heap left. */
void th_trim_stop(void)
{
	destroy_workqueue(trim_queue);
}
