// SPDX-License-Identifier: GPL-2.0
/* The calls that stand for one short program each. */
#include "objects_run.h"

#define RUN(heap, ops) thl_run_whole(heap, ops, ARRAY_SIZE(ops))

int tagheap_frame_push(struct tagheap *heap)
{
	return thl_run_whole(heap, &TAGHEAP_OBJ(ENTER), 1);
}

int tagheap_frame_pop(struct tagheap *heap, uint64_t keep)
{
	struct tagheap_object_op ops[] = {
		TAGHEAP_OBJ(PUSH, .handle = keep),
		TAGHEAP_OBJ(LEAVE, .flags = TAGHEAP_OBJ_KEEP),
	};

	return keep ? RUN(heap, ops) : thl_run_whole(heap, &TAGHEAP_OBJ(LEAVE), 1);
}

uint64_t tagheap_object_new(struct tagheap *heap, uint32_t type, uint32_t length,
			    unsigned int flags)
{
	/* What does not fit its field must not become something valid. */
	struct tagheap_object_op op = TAGHEAP_OBJ(NEW, .type = min_t(uint32_t, type, UINT16_MAX),
						  .flags = min_t(uint32_t, flags, UINT8_MAX),
						  .number = length);

	return thl_run_whole(heap, &op, 1) ? 0 : op.handle;
}

int tagheap_object_hold(struct tagheap *heap, uint64_t object)
{
	return thl_run_whole(heap, &TAGHEAP_OBJ(PUSH, .handle = object), 1);
}

int tagheap_object_get(struct tagheap *heap, uint64_t object, uint32_t slot, uint64_t *value)
{
	struct tagheap_object_op ops[] = {
		TAGHEAP_OBJ(PUSH, .handle = object),
		TAGHEAP_OBJ(GET, .number = slot),
	};

	if (RUN(heap, ops))
		return -1;
	*value = ops[1].handle;
	return 0;
}

/* Run @op on @object, with @value above it. */
static int run_on_two(struct tagheap *heap, uint64_t object, uint64_t value,
		      struct tagheap_object_op *op)
{
	struct tagheap_object_op ops[] = {
		TAGHEAP_OBJ(PUSH, .handle = object),
		TAGHEAP_OBJ(PUSH, .handle = value),
		*op,
		TAGHEAP_OBJ(POP),
	};
	int result = RUN(heap, ops);

	*op = ops[2];
	return result;
}

static int run_on(struct tagheap *heap, uint64_t object, struct tagheap_object_op *op)
{
	struct tagheap_object_op ops[] = {
		TAGHEAP_OBJ(PUSH, .handle = object),
		*op,
		TAGHEAP_OBJ(POP),
	};
	int result = RUN(heap, ops);

	*op = ops[1];
	return result;
}

int tagheap_object_put(struct tagheap *heap, uint64_t object, uint32_t slot, uint64_t value)
{
	return run_on_two(heap, object, value, &TAGHEAP_OBJ(PUT, .number = slot));
}

int tagheap_object_cas(struct tagheap *heap, uint64_t object, uint32_t slot, uint64_t *expected,
		       uint64_t value)
{
	struct tagheap_object_op op = TAGHEAP_OBJ(CAS, .number = slot, .handle = *expected);
	int result = run_on_two(heap, object, value, &op);

	*expected = op.handle;
	return result;
}

int tagheap_object_read(struct tagheap *heap, uint64_t object, uint64_t offset, void *data,
			size_t bytes)
{
	return run_on(heap, object, &TAGHEAP_OBJ(READ, .address = (uintptr_t)data,
						 .offset = offset, .bytes = bytes));
}

int tagheap_object_write(struct tagheap *heap, uint64_t object, uint64_t offset, const void *data,
			 size_t bytes)
{
	return run_on(heap, object, &TAGHEAP_OBJ(WRITE, .address = (uintptr_t)data,
						 .offset = offset, .bytes = bytes));
}

void *tagheap_object_pin(struct tagheap *heap, uint64_t object, size_t *bytes)
{
	struct tagheap_object_op op = TAGHEAP_OBJ(PIN);

	if (run_on(heap, object, &op))
		return NULL;
	if (bytes)
		*bytes = op.bytes;
	return heap->base + op.offset;
}

int tagheap_object_unpin(struct tagheap *heap, uint64_t object)
{
	return thl_run_whole(heap, &TAGHEAP_OBJ(UNPIN, .handle = object), 1);
}

int tagheap_object_info(struct tagheap *heap, uint64_t object, struct tagheap_object_info *info)
{
	struct tagheap_object_op op = TAGHEAP_OBJ(INFO);

	if (run_on(heap, object, &op))
		return -1;
	*info = (struct tagheap_object_info){ op.type, op.number, op.bytes };
	return 0;
}
