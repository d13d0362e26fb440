// SPDX-License-Identifier: GPL-2.0
/* Each thread's root stack, the programs that run on it, and their faults in words. */
#include <inttypes.h>
#include <stdio.h>

#include "objects_run.h"

/* What an operation does, and what each errno that depends on the operation means. */
static const struct wording {
	const char *action, *erange, *enoent, *einval, *eoverflow;
} wordings[] = {
	[0]			= { "run an operation" },
	[TAGHEAP_OBJ_NEW]	= { "make an object", .enoent = "there is no such type",
				    .einval = "only an array has a length",
				    .eoverflow = "a full root stack, or too many slots" },
	[TAGHEAP_OBJ_PUSH]	= { "use a handle" },
	[TAGHEAP_OBJ_POP]	= { "pop an operand" },
	[TAGHEAP_OBJ_DUP]	= { "duplicate an operand" },
	[TAGHEAP_OBJ_SWAP]	= { "swap operands" },
	[TAGHEAP_OBJ_LOAD]	= { "load a local", "the frame has no such local" },
	[TAGHEAP_OBJ_STORE]	= { "store a local", "there is no such local, or no operand" },
	[TAGHEAP_OBJ_GET]	= { "get a reference", "there is no such slot, or no operand" },
	[TAGHEAP_OBJ_PUT]	= { "set a reference", "there is no such slot, or no operand" },
	[TAGHEAP_OBJ_CAS]	= { "set a reference", "there is no such slot, or no operand" },
	[TAGHEAP_OBJ_ENTER]	= { "push a frame" },
	[TAGHEAP_OBJ_LEAVE]	= { "pop a frame", "there is no frame, or no operand to keep" },
	[TAGHEAP_OBJ_PIN]	= { "pin an object", .eoverflow = "it has too many pins" },
	[TAGHEAP_OBJ_UNPIN]	= { "unpin an object", .enoent = "this client has no pin on it" },
	[TAGHEAP_OBJ_READ]	= { "read a payload", "it is too short, or there is no operand" },
	[TAGHEAP_OBJ_WRITE]	= { "write a payload", "it is too short, or there is no operand" },
	[TAGHEAP_OBJ_INFO]	= { "describe an object" },
};

static const char *meaning(const struct wording *wording, int err)
{
	switch (err) {
	case ESTALE:
		return "the object is gone";
	case ENODATA:
		return "the reference is null";
	case ECANCELED:
		return "the slot holds another value";
	case EOPNOTSUPP:
		return "unknown operation or flag";
	case ERANGE:
		return wording->erange ?: "the frame has too few operands";
	case EOVERFLOW:
		return wording->eoverflow ?: "the root stack is full";
	case ENOENT:
		return wording->enoent;
	case EINVAL:
		return wording->einval;
	default:
		return NULL;
	}
}

static int fail_with(struct tagheap *heap, int err, const char *action, const char *reason)
{
	return reason ? thl_fail(err, "cannot %s: %s", action, reason) :
			thl_fail_ioctl(heap, err, "%s", action);
}

/* For an ioctl that takes a handle: the message is "cannot <verb> object <handle>: ...". */
int thl_fail_object(struct tagheap *heap, int err, const char *verb, uint64_t object)
{
	char action[64];

	snprintf(action, sizeof(action), "%s object %#" PRIx64, verb, object);
	return fail_with(heap, err, action,
			 err == ESTALE || err == ENODATA ? meaning(wordings, err) : NULL);
}

/* @index is named if it is not negative. */
static __attribute__((cold)) void fail_op(struct tagheap *heap, int err,
					  const struct tagheap_object_op *op, long index)
{
	const struct wording *wording = &wordings[op->code < ARRAY_SIZE(wordings) ? op->code : 0];
	char action[64];

	snprintf(action, sizeof(action), "%s at index %ld", wording->action, index);
	fail_with(heap, err, index < 0 ? wording->action : action, meaning(wording, err));
}

/* All that a thread has here is its stack's id, which is kept in place of a pointer. */
static uint32_t stack_of(const struct thl_thread *thread)
{
	return (uintptr_t)thread->objects;
}

static void destroy_stack(struct thl_thread *thread)
{
	struct tagheap_stack_destroy request = { sizeof(request), stack_of(thread) };

	thl_ioctl(thread->heap, TAGHEAP_STACK_DESTROY, &request);
}

static noinline uint32_t create_stack(struct thl_thread *thread)
{
	static const struct thl_hooks hooks = { .thread_exit = destroy_stack };
	struct tagheap_stack_create request = { sizeof(request), TAGHEAP_THREAD_DEPTH };
	struct tagheap *heap = thread->heap;
	int err = thl_ioctl(heap, TAGHEAP_STACK_CREATE, &request);

	if (err) {
		thl_fail_ioctl(heap, err, "make a root stack for this thread");
		return 0;
	}
	pthread_mutex_lock(&heap->lock);
	heap->hooks = &hooks;
	thread->objects = (void *)(uintptr_t)request.out_stack;
	pthread_mutex_unlock(&heap->lock);
	return request.out_stack;
}

/* Returns 0, an operation's errno, or -1 with the error set. Sets @done either way. */
static __always_inline int run(struct tagheap *heap, struct tagheap_object_op *ops, size_t count,
			       size_t *done)
{
	struct thl_thread *thread = thl_thread(heap);
	uint32_t stack = thread ? stack_of(thread) ?: create_stack(thread) : 0;
	bool retried = false;
	int err;

	*done = 0;
	if (unlikely(!stack))
		return -1;
	for (;;) {
		struct tagheap_run request = {
			.size = sizeof(request),
			.count = count - *done,
			.ops = (uintptr_t)(ops + *done),
			.stack = stack,
		};

		err = thl_ioctl(heap, TAGHEAP_RUN, &request);
		*done += request.out_done;
		if (likely(!err) || (retried && !request.out_done) || !thl_make_room(heap, err))
			return err;
		retried = true;
	}
}

size_t tagheap_run(struct tagheap *heap, struct tagheap_object_op *ops, size_t count)
{
	size_t done = 0;
	int err = -1;

	if (unlikely(count > TAGHEAP_MAX_BATCH))
		thl_fail(EOVERFLOW, "cannot run %zu operations: a program has at most %u", count,
			 TAGHEAP_MAX_BATCH);
	else
		err = run(heap, ops, count, &done);

	/* Operations that cannot be read have no name. */
	if (unlikely(err == EFAULT) || (err > 0 && done == count))
		thl_fail_ioctl(heap, err, "run the operation at index %zu", done);
	else if (unlikely(err > 0))
		fail_op(heap, err, &ops[done], done);
	return done;
}

/*
 * Run a program that pushes some handles and then does one thing that can fail.
 * After a failure the stack is as it was. Returns 0, or -1 with the error set.
 */
int thl_run_whole(struct tagheap *heap, struct tagheap_object_op *ops, size_t count)
{
	size_t done;
	int err = run(heap, ops, count, &done);

	if (likely(!err) || err < 0)
		return err;
	done = min(done, count - 1);
	for (size_t i = 0; i < done; i++)
		tagheap_run(heap, &TAGHEAP_OBJ(POP), 1);
	fail_op(heap, err, &ops[done], -1);
	return -1;
}
