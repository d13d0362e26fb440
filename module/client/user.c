// SPDX-License-Identifier: GPL-2.0
/* The life of a user heap, and what it does about a shortage. */
#include <linux/sched/mm.h>

#include "directory.h"
#include "heap/grow.h"
#include "heap/range.h"
#include "heap/registry.h"
#include "heap/trim.h"
#include "managed/managed.h"
#include "store.h"

/* For the store's mount and inode, and the files in debugfs. */
#define HEADROOM (16 * TH_FILE_BYTES)

static int back(struct th_heap *heap, struct th_range *range, u64 offset, unsigned long pfn,
		unsigned long pages)
{
	return th_store_add(th_user(heap)->inode, offset, pfn, pages);
}

static void unback(struct th_heap *heap, struct th_range *range)
{
	th_store_remove(th_user(heap)->inode, range->offset, range->bytes);
}

static void release(struct th_heap *heap)
{
	struct th_user *user = th_user(heap);

	th_directory_destroy(user);
	th_managed_destroy(user->managed);
	if (!IS_ERR_OR_NULL(user->inode))
		th_store_destroy(user->inode);
	kfree(user->shared);
	kfree(user);
}

static const struct th_heap_ops user_ops = {
	.back = back,
	.unback = unback,
	.release = release,
};

/* Make a whole heap, for th_registry_publish(). Returns it or an ERR_PTR(). */
struct th_heap *th_user_create(const struct tagheap_open *settings)
{
	struct th_user *user = kzalloc(sizeof(*user), TH_GFP_USER);
	struct th_heap *heap;
	int err;

	if (!user)
		return ERR_PTR(-ENOMEM);
	heap = &user->heap;
	err = th_heap_init(heap, &user_ops, settings);
	if (err) {
		kfree(user);
		return ERR_PTR(err);
	}

	user->inode = th_has_headroom(HEADROOM) ? th_store_create(heap->span) : ERR_PTR(-ENOMEM);
	err = PTR_ERR_OR_ZERO(user->inode) ?: th_registry_reserve(heap) ?:
	      th_heap_populate(heap, TH_GFP_USER);
	if (!err && heap->minimum && !th_has_headroom(HEADROOM))
		err = -ENOMEM;
	if (err) {
		th_heap_put(heap);
		return ERR_PTR(err);
	}
	return heap;
}

/* Make sure of th_user.shared, with the heap unlocked. Returns 0, -ENOMEM or -EINTR. */
int th_user_prepare_shared(struct th_user *user)
{
	struct th_heap *heap = &user->heap;
	struct th_holder *shared;
	struct mem_cgroup *outer;
	int err = 0;

	if (mutex_lock_killable(&heap->grow_lock))
		return -EINTR;
	if (user->shared)
		goto unlock;

	outer = set_active_memcg(heap->memcg);
	shared = kzalloc(sizeof(*shared), TH_GFP_USER);
	err = shared ? th_holder_join(shared, heap, TH_HOLDER_SHARED, TH_GFP_USER) : -ENOMEM;
	set_active_memcg(outer);
	if (err) {
		kfree(shared);
		goto unlock;
	}

	th_heap_lock(heap);
	user->shared = shared;
	th_heap_unlock(heap);
unlock:
	mutex_unlock(&heap->grow_lock);
	return err;
}

/* As th_heap_trim(), and shrink the object tables too. The heap is unlocked. */
s64 th_user_trim(struct th_user *user)
{
	struct th_managed *managed = th_managed(&user->heap);

	return managed && th_managed_shrink(managed) ? -EINTR : th_heap_trim(&user->heap);
}

/* As th_heap_relieve(), with the objects' remedies too. An error is recorded as a refusal. */
int th_user_relieve(struct th_user *user, struct th_need *need, int err)
{
	struct th_managed *managed = th_managed(&user->heap);
	int paced = managed && err == -ENOSPC ? th_managed_pace(managed) : 0;

	if (paced)
		return paced == -EAGAIN ? 0 : paced;
	err = th_heap_relieve(&user->heap, need, err);
	if (err && managed)
		err = th_managed_reclaim(managed, need, err);
	return err ? th_heap_refuse(&user->heap, need, err) : 0;
}
