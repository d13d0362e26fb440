// SPDX-License-Identifier: GPL-2.0
/* The ioctls that make, find, join and name heaps. */
#include <linux/capability.h>
#include <linux/cred.h>

#include "call.h"
#include "descriptor.h"
#include "heap/registry.h"

#define OPEN_FLAGS (TAGHEAP_CREATE | TAGHEAP_EXCLUSIVE | TAGHEAP_CONTIGUOUS | TAGHEAP_READ_ONLY)

/* Looking at one's own heaps is no attempt to use the capability, so it is not logged. */
static bool is_admin(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}

/* The heap with @id, or else the caller's with @name. Returns it held, or an ERR_PTR(). */
static struct th_heap *pick(u32 id, const char *name)
{
	struct th_heap *heap;

	if (!id && !th_name_valid(name))
		return ERR_PTR(-EINVAL);
	heap = id ? th_registry_get(id) : th_registry_find(current_euid(), name);
	if (!heap)
		return ERR_PTR(-ENOENT);
	if ((th_heap_is_kernel(heap) || !uid_eq(heap->uid, current_euid())) &&
	    !capable(CAP_SYS_ADMIN)) {
		th_heap_put(heap);
		return ERR_PTR(-EPERM);
	}
	return heap;
}

static int lock_unjoined(struct th_client *client)
{
	if (mutex_lock_killable(&client->join_lock))
		return -EINTR;
	if (!client->heap)
		return 0;
	mutex_unlock(&client->join_lock);
	return -EISCONN;
}

static u32 view_flags(const struct th_client *client)
{
	return client->heap->flags | (client->access == TH_WRITE ? 0 : TAGHEAP_READ_ONLY);
}

/* Returns the heap held, or an ERR_PTR(). Adds TAGHEAP_CREATED to @arg's flags if it is new. */
static struct th_heap *find_or_create(struct tagheap_open *arg)
{
	bool unnamed = !arg->id && !arg->name[0];
	struct th_heap *heap = unnamed ? ERR_PTR(-ENOENT) : pick(arg->id, arg->name), *first;

	if (heap != ERR_PTR(-ENOENT) || arg->id || !(unnamed || arg->flags & TAGHEAP_CREATE))
		return heap;
	if (arg->policy > TAGHEAP_IMPLICIT)
		return ERR_PTR(-EINVAL);
	if (arg->policy != TAGHEAP_SEGREGATED && !capable(CAP_SYS_ADMIN))
		return ERR_PTR(-EPERM);

	heap = th_user_create(arg);
	if (IS_ERR(heap))
		return heap;
	first = th_registry_publish(heap);
	if (first) {
		th_heap_put(heap);
		return first;
	}
	arg->out_flags = TAGHEAP_CREATED;
	return heap;
}

static int join_opened(struct th_client *client, struct th_heap *heap, struct tagheap_open *arg)
{
	enum th_access access = arg->flags & TAGHEAP_READ_ONLY ? TH_READ : TH_WRITE;
	int err;

	if ((arg->flags & TAGHEAP_EXCLUSIVE && !arg->out_flags) ||
	    arg->flags & TAGHEAP_CONTIGUOUS & ~heap->flags)
		return -EEXIST;
	/* The contents of a heap with no name are only for those who are given a descriptor. */
	if (th_heap_is_kernel(heap) || (arg->id && !th_registry_is_linked(heap) && !is_admin()))
		access = TH_LOOK;

	err = th_client_join(client, heap, access);
	if (err) {
		if (arg->out_flags & TAGHEAP_CREATED)
			th_registry_unlink(heap);
		return err;
	}
	arg->out_span = heap->span;
	arg->out_id = heap->id;
	arg->out_flags |= view_flags(client);
	return 0;
}

static int open_heap(struct th_call *call, void *argument)
{
	struct tagheap_open *arg = argument;
	struct th_heap *heap;
	int err;

	if (arg->flags & ~OPEN_FLAGS)
		return -EOPNOTSUPP;
	if ((arg->flags & (TAGHEAP_CREATE | TAGHEAP_EXCLUSIVE)) == TAGHEAP_EXCLUSIVE)
		return -EINVAL;
	err = lock_unjoined(call->client);
	if (err)
		return err;

	arg->out_flags = 0;
	heap = find_or_create(arg);
	err = IS_ERR(heap) ? PTR_ERR(heap) : join_opened(call->client, heap, arg);
	mutex_unlock(&call->client->join_lock);
	if (!IS_ERR(heap))
		th_heap_put(heap);
	return err;
}

static int attach(struct th_call *call, void *argument)
{
	struct tagheap_attach *arg = argument;
	struct th_heap *heap;
	bool writable;
	int err;

	heap = th_descriptor_heap(arg->fd, &writable);
	if (!heap)
		return -EBADF;
	err = lock_unjoined(call->client);
	if (!err) {
		err = th_client_join(call->client, heap, writable ? TH_WRITE : TH_READ);
		mutex_unlock(&call->client->join_lock);
	}
	if (!err) {
		arg->out_span = heap->span;
		arg->out_id = heap->id;
		arg->out_flags = view_flags(call->client);
	}
	th_heap_put(heap);
	return err;
}

static int descriptor(struct th_call *call, void *argument)
{
	struct tagheap_descriptor *arg = argument;
	bool writable = !(arg->flags & TAGHEAP_READ_ONLY);

	if (arg->flags & ~TAGHEAP_READ_ONLY || arg->reserved)
		return -EOPNOTSUPP;
	if (writable && call->client->access != TH_WRITE)
		return -EROFS;
	return th_call_give(call, th_descriptor_open(th_client_user(call->client), writable),
			    &arg->out_fd);
}

static int unlink_heap(struct th_call *call, void *argument)
{
	struct tagheap_unlink *arg = argument;
	struct th_heap *heap = pick(arg->id, arg->name);
	int err;

	if (IS_ERR(heap))
		return PTR_ERR(heap);
	err = th_registry_unlink(heap);
	th_heap_put(heap);
	return err;
}

static int list_heaps(struct th_call *call, void *argument)
{
	struct tagheap_list *arg = argument;
	struct th_heap *heap;

	heap = th_registry_next(arg->after, is_admin() ? INVALID_UID : current_euid());
	if (!heap)
		return -ENOENT;
	th_registry_describe(heap, arg);
	th_heap_put(heap);
	return 0;
}

static int set_quota(struct th_call *call, void *argument)
{
	struct th_holder *holder = &call->client->holder;
	struct th_heap *heap = call->client->heap;
	struct tagheap_quota *arg = argument;
	bool may_raise = is_admin();
	int err;

	if (arg->reserved)
		return -EOPNOTSUPP;
	err = th_heap_lock_killable(heap);
	if (err)
		return err;
	if (arg->bytes <= holder->quota || may_raise)
		th_holder_set_quota(holder, arg->bytes);
	else
		err = -EPERM;
	th_heap_unlock(heap);
	return err;
}

const struct th_command th_heap_commands[TH_GROUP_SIZE] = {
	TH_COMMAND(TAGHEAP_OPEN, open_heap, struct tagheap_open, TH_UNJOINED, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_ATTACH, attach, struct tagheap_attach, TH_UNJOINED, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_DESCRIPTOR, descriptor, struct tagheap_descriptor, TH_READ, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_UNLINK, unlink_heap, struct tagheap_unlink, TH_UNJOINED, TH_IN),
	TH_COMMAND(TAGHEAP_LIST, list_heaps, struct tagheap_list, TH_UNJOINED, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_QUOTA, set_quota, struct tagheap_quota, TH_READ, TH_IN),
};
