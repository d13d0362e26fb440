// SPDX-License-Identifier: GPL-2.0
/* The ioctls for single blocks and for caches. */
#include "batch.h"
#include "export.h"
#include "ops.h"

/* Run one operation. @flags is wider than an operation's. */
static int run(struct th_client *client, int (*operation)(struct th_client *, struct tagheap_op *),
	       struct tagheap_op *op, u32 flags)
{
	int err;

	if (flags > U8_MAX)
		return -EOPNOTSUPP;
	op->flags = flags;
	err = th_heap_lock_killable(client->heap);
	if (!err) {
		err = operation(client, op);
		th_heap_unlock(client->heap);
	}
	return err;
}

static noinline int alloc_slow(struct th_client *client, struct tagheap_alloc *arg)
{
	struct tagheap_op op = { .code = TAGHEAP_OP_ALLOC, .bytes = arg->bytes };
	int err;

	if (arg->align & (arg->align - 1))
		return -EINVAL;
	op.align_order = arg->align ? __ffs64(arg->align) : 0;
	err = run(client, th_op_alloc_slow, &op, arg->flags);
	if (!err) {
		arg->out_offset = op.offset;
		arg->out_bytes = op.bytes;
	}
	return err;
}

static int alloc_block(struct th_call *call, void *argument)
{
	struct th_client *client = call->client;
	struct tagheap_alloc *arg = argument;
	bool done = false;

	if (likely(!arg->flags && !arg->align) && !th_heap_lock_killable(client->heap)) {
		done = th_op_alloc_plain(client, arg->bytes, &arg->out_offset, &arg->out_bytes);
		th_heap_unlock(client->heap);
	}
	return likely(done) ? 0 : alloc_slow(client, arg);
}

static int free_block(struct th_call *call, void *argument)
{
	struct th_client *client = call->client;
	struct tagheap_free *arg = argument;
	int err;

	err = arg->reserved ? -EOPNOTSUPP : th_heap_lock_killable(client->heap);
	if (likely(!err)) {
		err = th_op_free(client, arg->offset);
		th_heap_unlock(client->heap);
	}
	return err;
}

static int resize_block(struct th_call *call, void *argument)
{
	struct tagheap_resize *arg = argument;
	struct tagheap_op op = { .offset = arg->offset, .bytes = arg->bytes };
	int err = run(call->client, th_op_resize, &op, arg->flags);

	if (!err) {
		arg->out_offset = op.offset;
		arg->out_bytes = op.bytes;
	}
	return err;
}

static int describe_block(struct th_call *call, void *argument)
{
	struct tagheap_info *arg = argument;
	struct tagheap_op op = { .offset = arg->offset };
	int err = run(call->client, th_op_info, &op, 0);

	if (!err) {
		arg->out_flags = op.flags;
		arg->out_bytes = op.bytes;
		arg->out_align = BIT_ULL(op.align_order);
	}
	return err;
}

/* Take a cache out of the locked heap; the caller frees it. Returns 0 or -EBUSY. */
static int retire_cache(struct th_client *client, struct th_cache *cache)
{
	int err = th_cache_destroy(cache);

	if (!err) {
		xa_erase(&client->caches, cache->id);
		client->cache_count--;
	}
	return err;
}

static int create_cache(struct th_call *call, void *argument)
{
	struct tagheap_cache_create *arg = argument;
	struct th_client *client = call->client;
	struct th_owner *owner = &client->holder.owner;
	struct th_cache *cache;
	int err;

	if (!th_name_valid(arg->name))
		return -EINVAL;
	cache = kzalloc(sizeof(*cache), TH_GFP_USER);
	err = cache ? th_heap_lock_killable(client->heap) : -ENOMEM;
	if (err)
		goto free;

	strscpy(cache->name, arg->name, sizeof(cache->name));
	if (client->cache_count == TAGHEAP_MAX_CACHES || owner->last_cache == U32_MAX)
		err = -EOVERFLOW;
	else
		err = th_cache_init(cache, owner, arg->bytes, arg->align, 0);
	client->cache_count += !err;
	th_heap_unlock(client->heap);
	if (err)
		goto free;

	/* Once it can be found, another thread may destroy it. */
	arg->out_cache = cache->id;
	err = xa_insert(&client->caches, cache->id, cache, TH_GFP_USER);
	if (!err)
		return 0;

	th_heap_lock(client->heap);
	retire_cache(client, cache);
	th_heap_unlock(client->heap);
free:
	kfree(cache);
	return err;
}

static int cache_alloc(struct th_call *call, void *argument)
{
	struct tagheap_cache_alloc *arg = argument;
	struct tagheap_op op = { .code = TAGHEAP_OP_ALLOC, .cache = arg->cache };
	int err;

	if (arg->reserved)
		return -EOPNOTSUPP;
	err = arg->cache ? run(call->client, th_op_alloc_slow, &op, arg->flags) : -ENOENT;
	if (!err)
		arg->out_offset = op.offset;
	return err;
}

static int destroy_cache(struct th_call *call, void *argument)
{
	struct tagheap_cache_destroy *arg = argument;
	struct th_client *client = call->client;
	struct th_cache *cache;
	int err;

	err = th_heap_lock_killable(client->heap);
	if (err)
		return err;
	cache = xa_load(&client->caches, arg->cache);
	err = cache ? retire_cache(client, cache) : -ENOENT;
	th_heap_unlock(client->heap);
	if (!err)
		kfree(cache);
	return err;
}

const struct th_command th_block_commands[TH_GROUP_SIZE] = {
	TH_COMMAND(TAGHEAP_ALLOC, alloc_block, struct tagheap_alloc, TH_WRITE, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_FREE, free_block, struct tagheap_free, TH_WRITE, TH_IN),
	TH_COMMAND(TAGHEAP_RESIZE, resize_block, struct tagheap_resize, TH_WRITE, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_INFO, describe_block, struct tagheap_info, TH_READ, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_CACHE_CREATE, create_cache, struct tagheap_cache_create, TH_WRITE,
		   TH_IN_OUT),
	TH_COMMAND(TAGHEAP_CACHE_ALLOC, cache_alloc, struct tagheap_cache_alloc, TH_WRITE,
		   TH_IN_OUT),
	TH_COMMAND(TAGHEAP_CACHE_DESTROY, destroy_cache, struct tagheap_cache_destroy, TH_WRITE,
		   TH_IN),
	TH_COMMAND(TAGHEAP_BATCH, th_batch_run, struct tagheap_batch, TH_READ, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_EXPORT, th_export_block, struct tagheap_export, TH_WRITE, TH_IN_OUT),
};
