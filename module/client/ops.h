/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The block operations, for single ioctls and batches alike. Each is called with
 * the heap locked, and returns so; it may have let go of the lock meanwhile.
 * What nearly every call does is here, inline, and the rest is in ops.c.
 */
#ifndef _TAGHEAP_OPS_H
#define _TAGHEAP_OPS_H

#include "client.h"

int th_op_alloc_slow(struct th_client *client, struct tagheap_op *op);
int th_op_free_slow(struct th_client *client, u64 offset, u64 mask);
int th_op_resize(struct th_client *client, struct tagheap_op *op);
int th_op_info(struct th_client *client, struct tagheap_op *op);

/* The first attempt at a request that has no flag, alignment or cache. */
static __always_inline bool th_op_alloc_plain(struct th_client *client, u64 bytes, __u64 *offset,
					      __u64 *usable)
{
	s64 got = th_alloc(&client->holder.owner, bytes, 0, TH_QUICK);

	if (unlikely(got < 0))
		return false;
	*offset = got;
	*usable = th_usable(bytes, 0);
	return true;
}

static __always_inline int th_op_alloc(struct th_client *client, struct tagheap_op *op)
{
	if (likely(!op->flags && !op->align_order && !op->cache) &&
	    th_op_alloc_plain(client, op->bytes, &op->offset, &op->bytes))
		return 0;
	return th_op_alloc_slow(client, op);
}

static __always_inline int th_op_free(struct th_client *client, u64 offset)
{
	if (likely(!th_free(&client->holder.owner, offset)))
		return 0;
	return th_op_free_slow(client, offset, 1);
}

#endif /* _TAGHEAP_OPS_H */
