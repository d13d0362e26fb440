// SPDX-License-Identifier: GPL-2.0
/*
 * Batches of block operations. They run a chunk at a time, which is copied in and
 * out with the heap unlocked: the array may fault slowly, or lie in the heap itself.
 */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "batch.h"
#include "compat.h"
#include "ops.h"

#define CHUNK_OPS	24

static __always_inline int run_op(struct th_client *client, struct tagheap_op *op, bool writable)
{
	if (likely(writable)) {
		if (op->code == TAGHEAP_OP_ALLOC)
			return th_op_alloc(client, op);
		if (op->code == TAGHEAP_OP_FREE)
			return th_op_free(client, op->offset);
	}

	switch (op->code) {
	case TAGHEAP_OP_INFO:
		return th_op_info(client, op);
	case TAGHEAP_OP_RESIZE:
		return writable ? th_op_resize(client, op) : -EROFS;
	case TAGHEAP_OP_ALLOC:
	case TAGHEAP_OP_ALLOC_MANY:
		return writable ? th_op_alloc_slow(client, op) : -EROFS;
	case TAGHEAP_OP_FREE:
	case TAGHEAP_OP_FREE_MANY:
		return writable ? th_op_free_slow(client, op->offset, op->mask) : -EROFS;
	default:
		return -EOPNOTSUPP;
	}
}

/* Adds to @done as operations complete. */
static int run_chunk(struct th_client *client, struct tagheap_op __user *array, u32 count,
		     __u32 *done)
{
	struct tagheap_op ops[CHUNK_OPS] __uninitialized;
	bool writable = client->access == TH_WRITE;
	struct tagheap_op *op = ops;
	int err;

	/* Writing its two ends back proves that the results will not be lost. */
	if (copy_from_user(ops, array, count * sizeof(*ops)) ||
	    put_user(ops[0].code, &array[0].code) ||
	    put_user(ops[count - 1].mask, &array[count - 1].mask))
		return -EFAULT;
	err = th_heap_lock_killable(client->heap);
	if (err)
		return err;
	do {
		err = run_op(client, op, writable);
	} while (likely(!err) && ++op < ops + count);
	th_heap_unlock(client->heap);

	*done += op - ops;
	return copy_to_user(array, ops, (op - ops) * sizeof(*ops)) ? -EFAULT : err;
}

int th_batch_run(struct th_call *call, void *argument)
{
	struct tagheap_batch *arg = argument;
	struct tagheap_op __user *array = u64_to_user_ptr(arg->ops);
	int err = 0;

	arg->out_done = 0;
	if (arg->reserved)
		return -EOPNOTSUPP;
	if (arg->count > TAGHEAP_MAX_BATCH)
		return -EOVERFLOW;

	while (!err && arg->out_done < arg->count) {
		struct tagheap_op __user *next = array + arg->out_done;
		/* Stop at the end of a page, so that a fault is that of the first operation. */
		u32 in_page = (PAGE_SIZE - offset_in_page(next)) / sizeof(*next);
		u32 count = min(arg->count - arg->out_done, clamp_t(u32, in_page, 1, CHUNK_OPS));

		if (fatal_signal_pending(current))
			return -EINTR;
		err = run_chunk(call->client, next, count, &arg->out_done);
		cond_resched();
	}
	return err;
}
