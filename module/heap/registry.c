// SPDX-License-Identifier: GPL-2.0
/*
 * A heap is counted and numbered first, then built with no global lock held, and
 * only then published. So nobody finds a half-built heap, or waits for one.
 */
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/module.h>

#include "registry.h"

BLOCKING_NOTIFIER_HEAD(th_registry_watchers);

static DEFINE_MUTEX(registry_lock);
static DEFINE_XARRAY_ALLOC1(by_id);	/* NULL until a heap is published */
static DEFINE_HASHTABLE(by_user, 8);	/* user heaps only */
static u32 next_id;

static unsigned int count_heaps(kuid_t uid)
{
	unsigned int count = 0;
	struct th_heap *heap;

	hash_for_each_possible(by_user, heap, peers, __kuid_val(uid))
		count += uid_eq(heap->uid, uid);
	return count;
}

/* Give @heap its id. Returns 0, -ENOMEM, or -EOVERFLOW if its user has too many. */
int th_registry_reserve(struct th_heap *heap)
{
	bool counted = !th_heap_is_kernel(heap);

	guard(mutex)(&registry_lock);

	if (counted && count_heaps(heap->uid) >= TAGHEAP_MAX_HEAPS)
		return -EOVERFLOW;
	if (xa_alloc_cyclic(&by_id, &heap->id, NULL, xa_limit_31b, &next_id, GFP_KERNEL) < 0) {
		heap->id = 0;
		return -ENOMEM;
	}
	if (counted)
		hash_add(by_user, &heap->peers, __kuid_val(heap->uid));
	return 0;
}

static struct th_heap *find_locked(kuid_t uid, const char *name)
{
	struct th_heap *heap;

	lockdep_assert_held(&registry_lock);

	hash_for_each_possible(by_user, heap, peers, __kuid_val(uid)) {
		if (heap->linked && uid_eq(heap->uid, uid) && !strcmp(heap->name, name)) {
			th_heap_get(heap);
			return heap;
		}
	}
	return NULL;
}

/**
 * th_registry_publish() - let a heap be found
 * @heap: a whole heap. If it is a user heap with a name, it lasts until it is unlinked.
 *
 * Return: NULL, or the heap that took the name first.
 */
struct th_heap *th_registry_publish(struct th_heap *heap)
{
	scoped_guard(mutex, &registry_lock) {
		if (!th_heap_is_kernel(heap) && heap->name[0]) {
			struct th_heap *first = find_locked(heap->uid, heap->name);

			if (first)
				return first;
			heap->linked = true;
			th_heap_get(heap);
			/* Unloading would lose its contents. */
			__module_get(THIS_MODULE);
		}
		/* The entry is reserved, so this does not allocate. */
		xa_store(&by_id, heap->id, heap, GFP_KERNEL);
	}
	blocking_notifier_call_chain(&th_registry_watchers, TH_HEAP_PUBLISHED, heap);
	return NULL;
}

/* Undo as much as was done of the two calls above. */
void th_registry_remove(struct th_heap *heap)
{
	bool published;

	if (!heap->id)
		return;
	scoped_guard(mutex, &registry_lock) {
		published = xa_erase(&by_id, heap->id);
		hash_del(&heap->peers);
	}
	if (published)
		blocking_notifier_call_chain(&th_registry_watchers, TH_HEAP_REMOVED, heap);
}

/* Take away the name of a heap that the caller holds. Returns 0 or -ENOENT. */
int th_registry_unlink(struct th_heap *heap)
{
	scoped_guard(mutex, &registry_lock) {
		if (!heap->linked)
			return -ENOENT;
		heap->linked = false;
		heap->name[0] = '\0';
	}
	th_heap_put(heap);
	module_put(THIS_MODULE);
	return 0;
}

struct th_heap *th_registry_find(kuid_t uid, const char *name)
{
	guard(mutex)(&registry_lock);
	return find_locked(uid, name);
}

struct th_heap *th_registry_get(u32 id)
{
	struct th_heap *heap;

	guard(mutex)(&registry_lock);
	heap = xa_load(&by_id, id);
	return heap && kref_get_unless_zero(&heap->ref) ? heap : NULL;
}

/* The first heap with an id above @after: a user heap of @uid, or any for INVALID_UID. */
struct th_heap *th_registry_next(u32 after, kuid_t uid)
{
	unsigned long id = after;
	struct th_heap *heap;

	guard(mutex)(&registry_lock);
	while ((heap = xa_find_after(&by_id, &id, ULONG_MAX, XA_PRESENT))) {
		if (uid_valid(uid) && (th_heap_is_kernel(heap) || !uid_eq(heap->uid, uid)))
			continue;
		if (kref_get_unless_zero(&heap->ref))
			break;
	}
	return heap;
}

bool th_registry_is_linked(const struct th_heap *heap)
{
	guard(mutex)(&registry_lock);
	return heap->linked;
}

/* Fill in the outputs of @entry. */
void th_registry_describe(struct th_heap *heap, struct tagheap_list *entry)
{
	entry->out_id = heap->id;
	entry->out_flags = heap->flags;
	entry->out_uid = from_kuid_munged(current_user_ns(), heap->uid);

	th_heap_lock_to_look(heap);
	entry->out_clients = heap->clients;
	entry->out_capacity = th_heap_scale(heap, th_heap_capacity(heap));
	entry->out_limit = th_heap_scale(heap, heap->limit);
	th_heap_unlock(heap);

	guard(mutex)(&registry_lock);
	strscpy_pad(entry->out_name, heap->name, sizeof(entry->out_name));
}
