// SPDX-License-Identifier: GPL-2.0
/*
 * Batches of block operations. They run a chunk at a time, which is copied in and
 * out with the heap unlocked: the array may fault slowly, or lie in the heap itself.
 */
#include <linux/sched/signal.h>

#include "batch.h"
#include "compat.h"
#include "ops.h"
#include "words.h"

#define CHUNK_OPS	24
#define OP_WORDS	(sizeof(struct tagheap_op) / sizeof(u64))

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
static int run_chunk(struct th_client *client, u64 __user *array, u32 count, __u32 *done)
{
	struct tagheap_op ops[CHUNK_OPS] __uninitialized;
	bool writable = client->access == TH_WRITE;
	struct tagheap_op *op = ops;
	int err;

	err = th_words_in((u64 *)ops, array, count * OP_WORDS, OP_WORDS, true) ?:
	      th_heap_lock_killable(client->heap);
	if (err)
		return err;
	do {
		err = run_op(client, op, writable);
	} while (likely(!err) && ++op < ops + count);
	th_heap_unlock(client->heap);

	*done += op - ops;
	return th_words_out(array, (u64 *)ops, (op - ops) * OP_WORDS, OP_WORDS) ?: err;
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
		u32 count = th_chunk(next, arg->count - arg->out_done, sizeof(*next), CHUNK_OPS);

		if (fatal_signal_pending(current))
			return -EINTR;
		err = run_chunk(call->client, (u64 __user *)next, count, &arg->out_done);
		cond_resched();
	}
	return err;
}
