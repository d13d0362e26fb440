// SPDX-License-Identifier: GPL-2.0
/* The life of a heap's objects, and the ways to look at them all. */
#include <linux/sched/mm.h>

#include "client/store.h"
#include "managed.h"
#include "objects/audit.h"

static void move(struct th_objects *objects, u64 to, u64 from, u64 bytes)
{
	th_store_move(container_of(objects, struct th_managed, objects)->user->inode, to, from,
		      bytes);
}

static struct th_managed *create(struct th_user *user)
{
	struct th_managed *managed = kvzalloc(sizeof(*managed), TH_GFP_USER);
	struct th_stack *globals = th_stack_alloc(TAGHEAP_MAX_ENTRIES, TH_GFP_USER);
	int err = -ENOMEM;

	if (managed && globals)
		err = th_holder_join(&managed->holder, &user->heap, TH_HOLDER_OBJECTS, TH_GFP_USER);
	if (err) {
		kvfree(globals);
		kvfree(managed);
		return ERR_PTR(err);
	}

	managed->user = user;
	managed->globals = globals;
	mutex_init(&managed->tables_lock);
	th_objects_init(&managed->objects, &managed->holder.owner, move);
	th_stack_add(&managed->objects, globals);
	return managed;
}

/* The heap's objects, set up on first use; or an ERR_PTR(). The heap is unlocked. */
struct th_managed *th_managed_prepare(struct th_user *user)
{
	struct th_heap *heap = &user->heap;
	struct th_managed *managed = th_managed(heap);
	struct mem_cgroup *outer;

	if (managed)
		return managed;
	if (mutex_lock_killable(&heap->grow_lock))
		return ERR_PTR(-EINTR);

	outer = set_active_memcg(heap->memcg);
	managed = user->managed ?: create(user);
	set_active_memcg(outer);
	if (!IS_ERR(managed))
		/* Pairs with th_managed(). */
		smp_store_release(&user->managed, managed);
	mutex_unlock(&heap->grow_lock);
	return managed;
}

/* The heap is gone, with its pool and all its clients. @managed may be NULL. */
void th_managed_destroy(struct th_managed *managed)
{
	if (!managed)
		return;
	th_objects_destroy(&managed->objects);
	th_table_destroy(&managed->exports.counts);
	kvfree(managed->globals);
	kvfree(managed);
}

/* Count the slice as a pause, let others in, and begin the next. Returns 0 or -EINTR. */
int th_slice_yield(struct th_managed *managed, struct th_slice *slice)
{
	/* The clock of another CPU may be a little behind. */
	u64 pause = max_t(s64, local_clock() - slice->start, 0);
	int err;

	managed->longest_pause = max(managed->longest_pause, pause);
	managed->pauses[min(fls64(div_u64(pause, NSEC_PER_USEC)), TH_PAUSE_BUCKETS - 1)]++;
	err = th_heap_relax(th_managed_heap(managed));
	*slice = th_slice_begin();
	return err;
}

/* Fill in @stats, which is zeroed, with the heap locked. */
void th_managed_stats(struct th_heap *heap, struct tagheap_object_stats *stats)
{
	const struct th_managed *managed = th_managed(heap);

	th_heap_assert_locked(heap);
	if (managed) {
		th_objects_stats(&managed->objects, stats);
		stats->longest_pause = managed->longest_pause;
	}
}

/* As th_heap_check(), for the objects of a heap that has passed it. */
int th_managed_check(struct th_heap *heap, struct tagheap_check *result)
{
	const struct th_managed *managed = th_managed(heap);
	struct th_audit audit = {};
	bool disturbed = false;
	int err, budget = TH_SLICE;

	if (!managed)
		return 0;
	err = th_heap_lock_killable(heap);
	if (err)
		return err;

	while (!err &&
	       th_audit_step(&audit, &managed->objects, &budget, disturbed) == TH_CHECK_MORE) {
		u64 epoch = heap->epoch;

		err = th_heap_relax(heap);
		disturbed = heap->epoch != epoch + 1;
		budget = TH_SLICE;
	}
	th_heap_unlock(heap);

	if (!audit.fault)
		return err;
	result->out_offset = 0;
	strscpy_pad(result->out_fault, audit.fault, sizeof(result->out_fault));
	return -EUCLEAN;
}
