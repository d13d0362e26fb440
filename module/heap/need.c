// SPDX-License-Identifier: GPL-2.0
/* The remedies for a shortage, in order of cost, and the record of refusals. */
#include <linux/ktime.h>
#include <linux/pid.h>
#include <linux/sched/mm.h>

#include "core/search.h"
#include "grow.h"
#include "trim.h"

/* Returns with the heap locked, as it was called. */
static int stock(struct th_heap *heap, struct th_need *need)
{
	int err;

	th_heap_unlock(heap);
	err = th_slabs_stock(&heap->pool.slabs, 1, need->gfp);
	th_heap_lock(heap);
	return err ? th_grow_starved(heap, need) : 0;
}

/*
 * Whoever holds grow_lock may be in reclaim, and waiting for the very I/O that a
 * driver allocates for. So a driver that may start no I/O waits only for a while.
 */
static int take_grow_lock(struct th_heap *heap, struct th_need *need)
{
	unsigned long deadline = jiffies + HZ / 10;

	if (!th_heap_is_kernel(heap) || (current_gfp_context(need->gfp) & GFP_KERNEL) == GFP_KERNEL)
		return mutex_lock_killable(&heap->grow_lock) ? -EINTR : 0;

	while (!mutex_trylock(&heap->grow_lock)) {
		if (time_after(jiffies, deadline))
			return th_need_fail(need, TAGHEAP_CAUSE_MEMORY, -ENOMEM);
		schedule_timeout_uninterruptible(1);
	}
	return 0;
}

/* A mutex cannot be unlocked under a spinlock that interrupts take. */
static void release_grow_lock(struct th_heap *heap)
{
	if (th_heap_is_kernel(heap))
		th_heap_unlock(heap);
	mutex_unlock(&heap->grow_lock);
	if (th_heap_is_kernel(heap))
		th_heap_lock(heap);
}

/* Get whatever the pool was short of. */
static int supply(struct th_heap *heap, struct th_need *need, int shortage)
{
	u64 growths = heap->growths;
	struct mem_cgroup *outer;
	int err = 0;

	if (shortage == -EDQUOT)
		return th_need_fail(need, TAGHEAP_CAUSE_QUOTA, -EDQUOT);
	if (!gfpflags_allow_blocking(need->gfp))
		return th_need_fail(need, shortage == -ENOSPC && th_heap_room(heap) < need->bytes ?
				    TAGHEAP_CAUSE_LIMIT : TAGHEAP_CAUSE_ATOMIC, -ENOMEM);

	th_heap_unlock(heap);
	cond_resched();
	err = take_grow_lock(heap, need);
	if (err) {
		th_heap_lock(heap);
		return err;
	}
	if (need->remedy == TH_REGROW && need->cramped)
		th_heap_trim_locked(heap, U64_MAX);
	th_heap_lock(heap);

	outer = set_active_memcg(heap->memcg);
	if (shortage == -ENOBUFS)
		err = stock(heap, need);
	else if (heap->growths == growths)
		err = th_heap_grow(heap, need);
	set_active_memcg(outer);

	release_grow_lock(heap);
	return err;
}

/* A thorough search may be long, so on behalf of a user it is done in pieces. */
static int sweep(struct th_heap *heap, struct th_need *need)
{
	struct th_sweep sweep = th_sweep_for(need->bytes, need->order);
	int err = 0;

	while (!err && !th_blocks_sweep(&heap->pool.blocks, &sweep, TH_STEPS))
		err = th_heap_relax(heap);
	need->effort = TH_SWEPT;
	return err;
}

/**
 * th_heap_relieve() - try the next remedy for a shortage
 * @heap: the heap, locked; the lock may be dropped and taken again
 * @need: the request
 * @err: how the last attempt failed
 *
 * Return: 0 if the caller should make another attempt, or else the error.
 */
int th_heap_relieve(struct th_heap *heap, struct th_need *need, int err)
{
	th_heap_assert_locked(heap);

	if (need->remedy == TH_GIVE_UP)
		return need->error;
	if (err != -EDQUOT && (need->bytes > heap->limit || th_need_align(need) > heap->span))
		return th_need_fail(need, TAGHEAP_CAUSE_LIMIT, -ENOSPC);

	err = supply(heap, need, err);
	if (err == -EINTR)
		return err;
	if (err) {
		th_slabs_drain(&heap->pool.slabs);
		need->effort = TH_THOROUGH;
		need->remedy++;
	}
	return need->effort == TH_QUICK || th_heap_is_kernel(heap) ? 0 : sweep(heap, need);
}

/* Record that @need is refused, unless the caller was killed. Returns @err. */
int th_heap_refuse(struct th_heap *heap, struct th_need *need, int err)
{
	struct th_refusal *refusal;
	u64 largest;

	th_heap_assert_locked(heap);

	if (err == -EINTR)
		return err;
	if (need->cause == TAGHEAP_CAUSE_LIMIT && !need->tables &&
	    th_need_align(need) <= heap->span &&
	    th_heap_free(heap) + th_heap_room(heap) >= need->bytes)
		need->cause = TAGHEAP_CAUSE_FRAGMENTATION;

	largest = th_bytes(th_search_largest(&heap->pool.blocks));
	refusal = &heap->refused[heap->refusals++ % TH_REFUSALS];
	*refusal = (struct th_refusal){
		.time = ktime_get_ns(),
		.bytes = th_heap_scale(heap, need->bytes),
		.align = max_t(u64, th_heap_scale(heap, th_need_align(need)), heap->unit),
		.largest_free = th_heap_scale(heap, largest),
		.free = th_heap_scale(heap, th_heap_free(heap)),
		.cause = need->cause,
	};
	if (in_task()) {
		refusal->pid = task_tgid_nr(current);
		strscpy(refusal->command, current->comm, sizeof(refusal->command));
	}
	return err;
}
