// SPDX-License-Identifier: GPL-2.0
/*
 * TAGHEAP_RUN. A program runs a chunk at a time. Chunks and payloads are copied
 * with the heap unlocked: the caller's memory may fault slowly, or lie in the heap.
 */
#include <linux/sched/signal.h>

#include "client/store.h"
#include "client/words.h"
#include "compat.h"
#include "managed.h"
#include "objects/program.h"

#define CHUNK_OPS	20
#define QUICK_BUDGET	(TH_SLICE / 8)	/* for a hold too short to be worth timing */
#define OP_WORDS	(sizeof(struct tagheap_object_op) / sizeof(u64))

/* Do the part of @op's transfer that @window shows, which comes after @done bytes. */
static int transfer_part(const struct tagheap_object_op *op, const struct th_window *window,
			 u64 done)
{
	void __user *user = u64_to_user_ptr(op->address) + done;

	if (!window->data)
		return -EIO;
	if (op->code == TAGHEAP_OBJ_READ)
		return copy_to_user(user, window->data, window->bytes) ? -EFAULT : 0;
	if (op->code == TAGHEAP_OBJ_WRITE)
		return copy_from_user(window->data, user, window->bytes) ? -EFAULT : 0;
	memset(window->data, 0, window->bytes);
	return 0;
}

static int transfer(struct th_user *user, struct th_program *program)
{
	const struct th_transfer *work = &program->transfer;
	int err = 0;

	th_heap_unlock(&user->heap);
	for (u64 done = 0; !err && done < work->bytes;) {
		struct th_window window;

		if (done)
			cond_resched();
		window = th_window_open(user->inode, work->offset + done,
					min_t(u64, work->bytes - done, TH_CHUNK_BYTES));
		err = fatal_signal_pending(current) ? -EINTR :
		      transfer_part(program->op, &window, done);
		done += window.bytes;
		th_window_close(&window);
	}
	th_heap_lock(&user->heap);

	th_program_transferred(program, !err);
	return err;
}

/* Run one slice. The client's pins may take what its blocks leave of its quota. */
static __always_inline int advance(struct th_client *client, struct th_program *program,
				   int *budget)
{
	struct th_holder *holder = &client->holder;
	int err;

	program->pin_limit = holder->quota - min(th_holder_held(holder), holder->quota);
	err = th_program_run(program, budget);
	if (holder->pinned != client->pins.bytes)
		th_holder_set_pinned(holder, client->pins.bytes);
	return err;
}

static bool is_lack(int err)
{
	return th_is_shortage(err) || err == -ENOMEM;
}

/* Get what one operation lacks, and try it again, until it has another result. */
static noinline int relieve(struct th_client *client, struct th_program *program, int err,
			    struct th_slice *slice)
{
	struct th_managed *managed = th_managed(client->heap);
	struct th_need payload = { .gfp = TH_GFP_USER }, tables = { .tables = true };
	const struct tagheap_object_op *op = program->op;
	struct th_lack *lack = &program->lack;

	do {
		if (err != -ENOMEM) {
			payload.bytes = lack->size;
			payload.order = lack->order;
			err = th_user_relieve(managed->user, &payload, err);
		} else if (lack->kind == TH_LACK_PIN) {
			err = th_managed_supply_pin(managed, program->pins, lack->size);
		} else {
			err = th_managed_supply(managed, lack, &tables);
		}
		*slice = th_slice_begin();
		if (err)
			return err;

		program->effort = payload.effort;
		err = advance(client, program, &slice->budget);
	} while (program->op == op && is_lack(err));

	/* If a later operation lacks something too, it says so again. */
	return is_lack(err) ? -EAGAIN : err;
}

/* Go on with a program that needs more than a quick run. This counts as a pause. */
static noinline int run_slice(struct th_client *client, struct th_program *program, int err)
{
	struct th_slice slice;

	if (err == -EAGAIN) {
		/* The quick run was not timed, so this must be another hold of the lock. */
		if (th_heap_relax(client->heap))
			return -EINTR;
		slice = th_slice_begin();
		err = advance(client, program, &slice.budget);
	}
	if (is_lack(err))
		err = relieve(client, program, err, &slice);
	return th_slice_yield(th_managed(client->heap), &slice) && err == -EAGAIN ? -EINTR : err;
}

/* With the heap locked. */
static int run_chunk(struct th_client *client, struct th_program *program)
{
	int err;

	do {
		int budget = QUICK_BUDGET;

		err = advance(client, program, &budget);
		if (likely(!err))
			break;
		if (err == -EAGAIN || is_lack(err))
			err = run_slice(client, program, err);
		if (err == -EINPROGRESS)
			err = transfer(th_client_user(client), program) ?: -EAGAIN;
	} while (err == -EAGAIN);
	return err;
}

int th_run(struct th_call *call, void *argument)
{
	struct tagheap_object_op ops[CHUNK_OPS] __uninitialized;
	struct th_client *client = call->client;
	struct th_managed *managed = th_managed(client->heap);
	struct tagheap_run *arg = argument;
	struct tagheap_object_op __user *array = u64_to_user_ptr(arg->ops);
	struct th_program program = {
		.pins = &client->pins,
		.read_only = client->access != TH_WRITE,
	};
	int err;

	arg->out_done = 0;
	if (arg->count > TAGHEAP_MAX_BATCH)
		return -EOVERFLOW;
	if (!managed)
		return -ENOENT;
	program.objects = &managed->objects;

	for (;;) {
		u64 __user *next = (u64 __user *)(array + arg->out_done);
		u32 count = th_chunk(next, arg->count - arg->out_done, sizeof(*ops), CHUNK_OPS);

		err = count ? th_words_in((u64 *)ops, next, count * OP_WORDS, OP_WORDS, true) : 0;
		err = err ?: th_heap_lock_killable(client->heap);
		if (err)
			break;
		program.op = ops;
		program.end = ops + count;
		program.stack = program.stack ?: th_stack_claim(client, arg->stack);
		err = PTR_ERR_OR_ZERO(program.stack) ?: run_chunk(client, &program);
		th_heap_unlock(client->heap);

		count = program.op - ops;
		arg->out_done += count;
		/* A compare-and-set that fails has a result too. */
		count += err == -ECANCELED;
		err = th_words_out(next, (u64 *)ops, count * OP_WORDS, OP_WORDS) ?: err;
		if (err || arg->out_done == arg->count)
			break;
		cond_resched();
		if (fatal_signal_pending(current)) {
			err = -EINTR;
			break;
		}
	}

	if (!IS_ERR_OR_NULL(program.stack))
		th_stack_unclaim(program.stack);
	return err;
}
