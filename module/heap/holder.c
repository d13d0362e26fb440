// SPDX-License-Identifier: GPL-2.0
/* Joining and leaving a heap, and quotas. */
#include <linux/pid.h>
#include <linux/sched/signal.h>

#include "holder.h"

static int enter(struct th_holder *holder, struct th_heap *heap, u32 id)
{
	th_heap_assert_locked(heap);

	if (th_holder_is_client(holder)) {
		if (heap->clients == TAGHEAP_MAX_CLIENTS)
			return -EOVERFLOW;
		heap->clients++;
		holder->pid = get_pid(task_tgid(current));
		strscpy_pad(holder->command, current->comm, sizeof(holder->command));
	}
	th_owner_init(&holder->owner, &heap->pool, id);
	return 0;
}

/**
 * th_holder_join() - become an owner in a heap
 * @holder: zeroed
 * @heap: the heap, unlocked
 * @kind: a client is named after the current process
 * @gfp: how to allocate
 *
 * Return: 0, -ENOMEM, -EINTR, or -EOVERFLOW if the heap has all the clients it may.
 */
int th_holder_join(struct th_holder *holder, struct th_heap *heap, enum th_holder_kind kind,
		   gfp_t gfp)
{
	int err;
	u32 id;

	/* The xarray's lock is not IRQ-safe, so it is never taken under the heap's. */
	if (xa_alloc_cyclic(&heap->holders, &id, NULL, XA_LIMIT(1, TH_NIL - 1), &heap->next_holder,
			    gfp) < 0)
		return -ENOMEM;

	holder->kind = kind;
	holder->quota = TH_NO_QUOTA;

	err = th_heap_lock_killable(heap);
	if (!err) {
		err = enter(holder, heap, id);
		th_heap_unlock(heap);
	}
	if (err) {
		xa_erase(&heap->holders, id);
		return err;
	}
	/* The entry is reserved, so this does not allocate. */
	xa_store(&heap->holders, id, holder, gfp);
	return 0;
}

/* Free all that @holder has. It and its caches can then be freed. */
void th_holder_leave(struct th_holder *holder, struct th_heap *heap)
{
	u32 id = th_owner_id(&holder->owner);

	/* Hide it, but keep its id for as long as any block bears it. */
	xa_store(&heap->holders, id, NULL, GFP_KERNEL);

	th_heap_lock(heap);
	while (!th_owner_release(&holder->owner, TH_STEPS))
		th_heap_relax(heap);
	heap->clients -= th_holder_is_client(holder);
	th_heap_unlock(heap);

	xa_erase(&heap->holders, id);
	put_pid(holder->pid);
}

/* The pool sees only what the pins leave of the quota. */
static void apply_quota(struct th_holder *holder)
{
	u64 left = holder->quota - min(holder->pinned, holder->quota);

	holder->owner.quota = min_t(u64, left / TH_GRANULE, U32_MAX);
}

void th_holder_set_quota(struct th_holder *holder, u64 bytes)
{
	holder->quota = bytes;
	apply_quota(holder);
}

void th_holder_set_pinned(struct th_holder *holder, u64 bytes)
{
	holder->pinned = bytes;
	apply_quota(holder);
}
