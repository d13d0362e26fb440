// SPDX-License-Identifier: GPL-2.0
/*
 * When the collector and the compactor run. Whoever wants the memory does the
 * work, with the heap locked, a slice at a time. What a killed caller leaves
 * undone is finished by the next.
 */
#include <linux/sizes.h>

#include "heap/trim.h"
#include "managed.h"

#define LEAST_GARBAGE SZ_1M	/* that growth may wait for */

/* Free all doomed objects, even if the caller is being killed. */
void th_managed_reap(struct th_managed *managed)
{
	struct th_slice slice = th_slice_begin();

	while (managed->objects.doomed) {
		th_reap(&managed->objects, 0, &slice.budget);
		th_slice_yield(managed, &slice);
	}
}

/* About what the objects take, in the heap and beside it. */
static u64 weight(const struct th_objects *objects)
{
	return objects->live.bytes + objects->live.objects * sizeof(struct th_record) +
	       objects->slots * sizeof(u32);
}

static int work(struct th_managed *managed, u64 goal,
		bool (*towards)(struct th_objects *objects, u64 goal, int *budget))
{
	struct th_slice slice = th_slice_begin();
	bool reached;
	int err;

	do {
		reached = towards(&managed->objects, goal, &slice.budget);
		err = th_slice_yield(managed, &slice);
	} while (!reached && !err);
	return err;
}

/* Free everything that is unreachable now. Returns 0 or -EINTR. */
int th_managed_collect(struct th_managed *managed)
{
	int err;

	/* Others that grow the heap meanwhile need not wait as well. */
	managed->collect_at = 2 * weight(&managed->objects);
	err = work(managed, th_collect_goal(&managed->objects), th_collect);
	managed->collect_at = 2 * weight(&managed->objects);
	return err;
}

/* Returns 0 or -EINTR. */
int th_managed_compact(struct th_managed *managed)
{
	return work(managed, th_compact_goal(&managed->objects), th_compact);
}

static bool may_have_garbage(const struct th_objects *objects)
{
	return objects->collector.suspect || objects->collector.phase != TH_GC_IDLE ||
	       objects->doomed;
}

/**
 * th_managed_pace() - collect instead of growing, if the objects have doubled
 * @managed: the objects of a heap that is about to grow
 *
 * So the collector's work stays in proportion to what is allocated.
 *
 * Return: 0 to go on and grow, -EAGAIN to try the request again first, or -EINTR.
 */
int th_managed_pace(struct th_managed *managed)
{
	if (!may_have_garbage(&managed->objects) ||
	    weight(&managed->objects) < managed->collect_at + LEAST_GARBAGE)
		return 0;
	return th_managed_collect(managed) ?: -EAGAIN;
}

/* Whether there would be room for @need if all free bytes were in one place. */
static bool worth_compacting(const struct th_managed *managed, const struct th_need *need)
{
	const struct th_heap *heap = th_managed_heap(managed);
	const struct th_owner *owner = managed->objects.owner;
	u64 in_slabs = th_bytes(owner->held) - th_owner_usage(owner).bytes;

	return managed->objects.live.bytes &&
	       th_heap_free(heap) + in_slabs + th_heap_room(heap) >= need->bytes;
}

/**
 * th_managed_reclaim() - try the objects' remedies before a request is refused
 * @managed: the heap's objects
 * @need: the request
 * @err: what it is about to fail with
 *
 * Return: 0 if the caller should make another attempt, or else the error.
 */
int th_managed_reclaim(struct th_managed *managed, struct th_need *need, int err)
{
	struct th_heap *heap = th_managed_heap(managed);

	if ((err != -ENOSPC && err != -ENOMEM) || need->bytes > heap->limit)
		return err;

	if (!need->collected) {
		need->collected = true;
		err = may_have_garbage(&managed->objects) ? th_managed_collect(managed) : 0;
		th_heap_unlock(heap);
		err = err ?: th_managed_shrink(managed);
	} else if (!need->compacted && worth_compacting(managed, need)) {
		need->compacted = true;
		err = th_managed_compact(managed);
		th_heap_unlock(heap);
		if (!err && need->tables)
			err = min_t(s64, th_heap_trim(heap), 0);
	} else {
		return err;
	}
	th_heap_lock(heap);
	th_need_renew(need);
	return err;
}
