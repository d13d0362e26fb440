// SPDX-License-Identifier: GPL-2.0
/* The table of the object ioctls, and those that concern types or all the objects. */
#include "managed.h"

static int register_type(struct th_call *call, void *argument)
{
	struct th_heap *heap = call->client->heap;
	struct tagheap_type *arg = argument;
	struct th_managed *managed;
	struct th_type *type;
	int err;

	/* Offset 0 has every alignment, but a mapping's address does not. */
	if (!th_name_valid(arg->name) || arg->align > heap->span)
		return -EINVAL;
	type = kzalloc(sizeof(*type), TH_GFP_USER);
	err = type ? th_type_init(type, arg) : -ENOMEM;
	if (err)
		goto free;
	managed = th_managed_prepare(th_user(heap));
	err = PTR_ERR_OR_ZERO(managed) ?: th_heap_lock_killable(heap);
	if (err)
		goto free;

	err = th_type_register(&managed->objects, type);
	if (err > 0)
		th_type_describe(managed->objects.types[err], arg);
	if (type->id)
		type = NULL;
	th_heap_unlock(heap);
free:
	kfree(type);
	return min(err, 0);
}

static int find_type(struct th_call *call, void *argument)
{
	struct th_heap *heap = call->client->heap;
	const struct th_managed *managed = th_managed(heap);
	struct tagheap_type *arg = argument;
	const struct th_type *type;
	int err;

	if (!arg->id && !th_name_valid(arg->name))
		return -EINVAL;
	err = managed ? th_heap_lock_killable(heap) : -ENOENT;
	if (err)
		return err;
	type = th_type_find(&managed->objects, arg->id, arg->name);
	if (type)
		th_type_describe(type, arg);
	th_heap_unlock(heap);
	return type ? 0 : -ENOENT;
}

static int collect(struct th_call *call, void *argument)
{
	struct th_heap *heap = call->client->heap;
	struct th_managed *managed = th_managed(heap);
	struct tagheap_collect *arg = argument;
	struct th_tally before;
	int err;

	if (arg->reserved)
		return -EOPNOTSUPP;
	memset_after(arg, 0, reserved);
	if (!managed)
		return 0;

	err = th_heap_lock_killable(heap);
	if (err)
		return err;
	before = managed->objects.by_tracing;
	err = th_managed_collect(managed);
	arg->out_objects = managed->objects.by_tracing.objects - before.objects;
	arg->out_bytes = managed->objects.by_tracing.bytes - before.bytes;
	th_heap_unlock(heap);
	return err;
}

/* Returns the bytes that were moved, or -EINTR. */
static s64 compact_objects(struct th_managed *managed)
{
	struct th_heap *heap = th_managed_heap(managed);
	int err = th_heap_lock_killable(heap);
	u64 moved;

	if (err)
		return err;
	moved = managed->objects.compactor.moved;
	err = th_managed_collect(managed) ?: th_managed_compact(managed);
	moved = managed->objects.compactor.moved - moved;
	th_heap_unlock(heap);
	return err ?: (s64)moved;
}

static int compact(struct th_call *call, void *argument)
{
	struct th_heap *heap = call->client->heap;
	struct th_managed *managed = th_managed(heap);
	struct tagheap_compact *arg = argument;
	s64 moved, trimmed;

	if (arg->reserved)
		return -EOPNOTSUPP;
	moved = managed ? compact_objects(managed) : 0;
	trimmed = moved < 0 ? moved : th_user_trim(th_user(heap));
	if (trimmed < 0)
		return trimmed;
	arg->out_moved = moved;
	arg->out_trimmed = trimmed;
	return 0;
}

static int get_stats(struct th_call *call, void *argument)
{
	struct th_heap *heap = call->client->heap;
	struct tagheap_object_stats *arg = argument;
	int err = th_heap_lock_killable(heap);

	if (err)
		return err;
	memset_after(arg, 0, size);
	th_managed_stats(heap, arg);
	th_heap_unlock(heap);
	return 0;
}

const struct th_command th_object_commands[TH_GROUP_SIZE] = {
	TH_COMMAND(TAGHEAP_TYPE_REGISTER, register_type, struct tagheap_type, TH_WRITE, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_TYPE_FIND, find_type, struct tagheap_type, TH_LOOK, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_STACK_CREATE, th_stack_create, struct tagheap_stack_create, TH_READ,
		   TH_IN_OUT),
	TH_COMMAND(TAGHEAP_STACK_DESTROY, th_stack_destroy, struct tagheap_stack_destroy, TH_READ,
		   TH_IN),
	TH_COMMAND(TAGHEAP_RUN, th_run, struct tagheap_run, TH_READ, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_COLLECT, collect, struct tagheap_collect, TH_WRITE, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_COMPACT, compact, struct tagheap_compact, TH_WRITE, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_OBJECT_STATS, get_stats, struct tagheap_object_stats, TH_LOOK,
		   TH_IN_OUT),
	TH_COMMAND(TAGHEAP_OBJECT_EXPORT, th_export_object, struct tagheap_object_export, TH_WRITE,
		   TH_IN_OUT),
};
