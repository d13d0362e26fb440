// SPDX-License-Identifier: GPL-2.0
/* Memory for the object tables, which the heap's limit and its creator's cgroup pay for. */
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "heap/grow.h"
#include "managed.h"

/*
 * Have the limit count the tables as they are, and @more bytes. Directories grow
 * by more than is planned; if there is no room for that, the next charge owes it.
 */
static int charge(struct th_managed *managed, u64 more)
{
	struct th_heap *heap = th_managed_heap(managed);
	u64 bytes = th_tables_bytes(&managed->objects) + more;
	int err = 0;

	lockdep_assert_held(&managed->tables_lock);

	if (bytes > managed->charged) {
		err = th_heap_charge(heap, bytes - managed->charged);
	} else if (bytes < managed->charged) {
		th_heap_lock(heap);
		th_heap_uncharge(heap, managed->charged - bytes);
		th_heap_unlock(heap);
	}
	if (!err)
		managed->charged = bytes;
	return err;
}

static int fill(struct th_managed *managed, struct th_lack *lack)
{
	struct th_heap *heap = th_managed_heap(managed);
	struct mem_cgroup *outer = set_active_memcg(heap->memcg);
	int err;

	do {
		err = fatal_signal_pending(current) ? -EINTR :
		      th_tables_fill(&managed->objects, lack, TH_GFP_USER);
		cond_resched();
	} while (err == -EAGAIN);
	set_active_memcg(outer);

	th_heap_lock(heap);
	th_tables_open(&managed->objects, lack);
	th_heap_unlock(heap);
	return err;
}

/* Once it has begun, even a killed caller finishes this, as it does any freeing. */
static void shrink_locked(struct th_managed *managed)
{
	struct th_heap *heap = th_managed_heap(managed);
	struct th_slice slice;

	if (th_heap_lock_killable(heap))
		return;
	slice = th_slice_begin();
	while (!th_tables_shrink(&managed->objects, &slice.budget))
		th_slice_yield(managed, &slice);
	th_heap_unlock(heap);
	charge(managed, 0);
}

/* Free the parts of the tables that are not in use, with the heap unlocked. 0 or -EINTR. */
int th_managed_shrink(struct th_managed *managed)
{
	if (mutex_lock_killable(&managed->tables_lock))
		return -EINTR;
	shrink_locked(managed);
	mutex_unlock(&managed->tables_lock);
	return 0;
}

static int grow_locked(struct th_managed *managed, struct th_lack *lack, struct th_need *need,
		       u64 room)
{
	struct th_heap *heap = th_managed_heap(managed);
	s64 bytes = th_tables_plan(&managed->objects, lack, room);
	int err;

	need->bytes = max_t(s64, bytes, 0);
	if (bytes < 0)
		return th_need_fail(need, TAGHEAP_CAUSE_LIMIT, bytes);
	if (bytes >> PAGE_SHIFT > si_mem_available())
		return th_need_fail(need, TAGHEAP_CAUSE_MEMORY, -ENOMEM);
	err = charge(managed, bytes);
	if (err)
		return th_need_fail(need, TAGHEAP_CAUSE_LIMIT, err);

	err = fill(managed, lack);
	if (!err) {
		charge(managed, 0);
		return 0;
	}
	shrink_locked(managed);
	return err == -ENOMEM ? th_grow_starved(heap, need) : err;
}

/**
 * th_managed_supply() - do for the tables what th_user_relieve() does for the pool
 * @managed: the heap's objects, locked
 * @lack: what an operation lacks
 * @need: keeps track of the remedies for that operation
 *
 * Return: 0 if the caller should make another attempt, or else the error.
 */
int th_managed_supply(struct th_managed *managed, struct th_lack *lack, struct th_need *need)
{
	struct th_heap *heap = th_managed_heap(managed);
	u64 room = th_heap_room(heap);
	int err = th_managed_pace(managed);

	if (err)
		return err == -EAGAIN ? 0 : err;

	th_heap_unlock(heap);
	err = mutex_lock_killable(&managed->tables_lock) ? -EINTR : 0;
	if (!err) {
		err = grow_locked(managed, lack, need, room);
		mutex_unlock(&managed->tables_lock);
	}
	th_heap_lock(heap);

	if (err)
		err = th_managed_reclaim(managed, need, err);
	return err ? th_heap_refuse(heap, need, err) : 0;
}

/* th_pins_fill(), with the heap locked. The caller's own cgroup pays. */
int th_managed_supply_pin(struct th_managed *managed, struct th_pins *pins, u32 index)
{
	struct th_heap *heap = th_managed_heap(managed);
	int err = -EINTR;

	th_heap_unlock(heap);
	if (!mutex_lock_killable(&managed->tables_lock)) {
		err = th_pins_fill(pins, index, TH_GFP_USER);
		mutex_unlock(&managed->tables_lock);
	}
	th_heap_lock(heap);
	return err;
}
