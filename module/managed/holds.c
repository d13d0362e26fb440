// SPDX-License-Identifier: GPL-2.0
/* Who holds objects: clients' stacks and pins, the directory, and dma-bufs. */
#include "client/export.h"
#include "managed.h"
#include "objects/payload.h"

/* Have a stack to oneself, with the heap locked. Returns it or an ERR_PTR(). */
struct th_stack *th_stack_claim(struct th_client *client, u32 id)
{
	struct th_stack *stack;

	th_heap_assert_locked(client->heap);

	if (unlikely(!client->last_stack || client->last_stack_id != id)) {
		client->last_stack = xa_load(&client->stacks, id);
		client->last_stack_id = id;
	}
	stack = client->last_stack;
	if (unlikely(!stack))
		return ERR_PTR(-ENOENT);
	/* Pairs with th_stack_unclaim(). */
	if (unlikely(smp_load_acquire(&stack->claimed)))
		return ERR_PTR(-EBUSY);
	WRITE_ONCE(stack->claimed, true);
	return stack;
}

static int add_stack(struct th_client *client, struct th_stack *stack, u32 id)
{
	int err = th_stack_add(&th_managed(client->heap)->objects, stack);

	th_heap_assert_locked(client->heap);

	/* The entry is reserved, so this does not allocate. */
	if (!err)
		xa_store(&client->stacks, id, stack, GFP_NOWAIT);
	return err;
}

int th_stack_create(struct th_call *call, void *argument)
{
	struct tagheap_stack_create *arg = argument;
	struct th_client *client = call->client;
	struct th_managed *managed;
	struct th_stack *stack;
	int err;
	u32 id;

	if (arg->reserved)
		return -EOPNOTSUPP;
	if (!arg->depth || arg->depth > TAGHEAP_MAX_DEPTH)
		return arg->depth ? -EOVERFLOW : -EINVAL;
	managed = th_managed_prepare(th_client_user(client));
	if (IS_ERR(managed))
		return PTR_ERR(managed);
	stack = th_stack_alloc(arg->depth, TH_GFP_USER);
	if (!stack)
		return -ENOMEM;

	err = xa_alloc(&client->stacks, &id, NULL, XA_LIMIT(1, TAGHEAP_MAX_STACKS), TH_GFP_USER);
	if (err) {
		kvfree(stack);
		return err == -EBUSY ? -EOVERFLOW : err;
	}

	err = th_heap_lock_killable(client->heap);
	if (!err) {
		err = add_stack(client, stack, id);
		th_heap_unlock(client->heap);
	}
	if (err) {
		xa_erase(&client->stacks, id);
		kvfree(stack);
		return err;
	}
	arg->out_stack = id;
	return 0;
}

/* Called with the heap locked, which this unlocks. Nobody else can be using @stack. */
static void destroy_stack(struct th_client *client, struct th_stack *stack, u32 id)
{
	struct th_managed *managed = th_managed(client->heap);
	struct th_slice slice = th_slice_begin();

	while (!th_stack_remove(&managed->objects, stack, &slice.budget))
		th_slice_yield(managed, &slice);
	xa_erase(&client->stacks, id);
	client->last_stack = NULL;
	th_slice_yield(managed, &slice);
	th_managed_reap(managed);
	th_heap_unlock(client->heap);
	kvfree(stack);
}

int th_stack_destroy(struct th_call *call, void *argument)
{
	const struct tagheap_stack_destroy *arg = argument;
	struct th_client *client = call->client;
	struct th_stack *stack;
	int err = th_heap_lock_killable(client->heap);

	if (err)
		return err;
	stack = th_stack_claim(client, arg->stack);
	if (IS_ERR(stack)) {
		th_heap_unlock(client->heap);
		return PTR_ERR(stack);
	}
	destroy_stack(client, stack, arg->stack);
	return 0;
}

/* Drop the stacks and pins of a client that is going. */
void th_roots_release(struct th_client *client)
{
	struct th_managed *managed = th_managed(client->heap);
	struct th_stack *stack;
	struct th_slice slice;
	unsigned long id;

	if (!managed)
		return;
	xa_for_each(&client->stacks, id, stack) {
		th_heap_lock(client->heap);
		destroy_stack(client, stack, id);
	}

	th_heap_lock(client->heap);
	slice = th_slice_begin();
	while (client->pins.objects) {
		th_pins_drain(&managed->objects, &client->pins, &slice.budget);
		th_holder_set_pinned(&client->holder, client->pins.bytes);
		th_slice_yield(managed, &slice);
	}
	th_managed_reap(managed);
	th_heap_unlock(client->heap);
}

/* Make an object a root for an entry of the directory, with the heap locked. */
int th_global_add(struct th_user *user, u64 handle)
{
	struct th_managed *managed = th_managed(&user->heap);

	if (!handle)
		return -ENODATA;
	return managed ? th_stack_hold(&managed->objects, managed->globals, handle) : -ESTALE;
}

/* Undo that. It may let go of the lock. */
void th_global_remove(struct th_user *user, u64 handle)
{
	struct th_managed *managed = th_managed(&user->heap);

	th_stack_forget(&managed->objects, managed->globals, handle);
	th_managed_reap(managed);
}

static void release_export(const struct th_export *export)
{
	struct th_managed *managed = th_managed(&export->user->heap);

	th_pins_remove(&managed->objects, &managed->exports, export->cookie);
	th_managed_reap(managed);
}

/* Pin the object of an export, and complete that. -EAGAIN asks for another attempt. */
static int try_export(struct th_managed *managed, struct th_export *export)
{
	struct th_objects *objects = &managed->objects;
	struct th_slice slice = th_slice_begin();
	struct th_object object;
	int err = th_object_find(objects, export->cookie, &object);

	if (err)
		return err;
	if (th_object_type(objects, object)->order < PAGE_SHIFT - TH_GRANULE_SHIFT)
		return -EINVAL;

	err = th_pins_add(objects, &managed->exports, object, U64_MAX, &slice.budget);
	if (err == -ENOMEM)
		return th_managed_supply_pin(managed, &managed->exports, object.index) ?: -EAGAIN;
	if (err == -EAGAIN)
		return th_slice_yield(managed, &slice) ?: -EAGAIN;
	if (err)
		return err;

	export->offset = th_payload_offset(objects, object.record);
	export->bytes = th_object_bytes(objects, object);
	err = th_export_admit(export);
	if (err)
		release_export(export);
	return err;
}

int th_export_object(struct th_call *call, void *argument)
{
	struct th_user *user = th_client_user(call->client);
	struct th_managed *managed = th_managed(&user->heap);
	struct tagheap_object_export *arg = argument;
	struct th_export export = { user, .release = release_export, .cookie = arg->handle };
	struct tagheap_export result = { .flags = arg->flags };
	int err;

	if (arg->flags & ~TAGHEAP_READ_ONLY || arg->reserved)
		return -EOPNOTSUPP;
	if (!managed)
		return arg->handle ? -ESTALE : -ENODATA;

	err = th_heap_lock_killable(&user->heap);
	if (err)
		return err;
	do {
		err = try_export(managed, &export);
	} while (err == -EAGAIN);
	th_heap_unlock(&user->heap);

	err = err ?: th_export_publish(call, &export, &result);
	if (!err) {
		arg->out_bytes = result.out_bytes;
		arg->out_fd = result.out_fd;
	}
	return err;
}
