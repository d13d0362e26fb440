// SPDX-License-Identifier: GPL-2.0
#include "objects.h"

#define CHAIN_BATCH 512

int node_type(struct tagheap *heap)
{
	return must(tagheap_type_register(heap, "node", 32, 0, 2, 0));
}

int bytes_type(struct tagheap *heap)
{
	return must(tagheap_type_register(heap, "bytes", 1, 0, 1, TAGHEAP_ARRAY_OF_BYTES));
}

int list_type(struct tagheap *heap)
{
	return must(tagheap_type_register(heap, "list", 0, 0, 1, TAGHEAP_ARRAY_OF_SLOTS));
}

__u64 patterned_object(struct tagheap *heap, size_t bytes)
{
	__u64 object = got(tagheap_object_new(heap, bytes_type(heap), bytes, 0));

	pattern_fill(got(tagheap_object_pin(heap, object, NULL)), bytes, object);
	require(!tagheap_object_unpin(heap, object));
	return object;
}

bool object_is_intact(struct tagheap *heap, __u64 object)
{
	size_t bytes;
	void *payload = got(tagheap_object_pin(heap, object, &bytes));
	bool intact = pattern_holds(payload, bytes, object);

	require(!tagheap_object_unpin(heap, object));
	return intact;
}

bool object_exists(struct tagheap *heap, __u64 object)
{
	int err = run_ops(heap, OP(PUSH, .handle = object), OP(POP));

	require(!err || err == ESTALE);
	return !err;
}

size_t make_chain(struct tagheap *heap, int type, size_t count, __u64 *tail)
{
	struct tagheap_object_op ops[3 * CHAIN_BATCH];
	size_t made = 1;

	*tail = got(tagheap_object_new(heap, type, 0, 0));
	for (size_t i = 0; i < CHAIN_BATCH; i++) {
		ops[3 * i] = OP(NEW, .type = type);
		ops[3 * i + 1] = OP(SWAP);
		ops[3 * i + 2] = OP(PUT, .number = 0);
	}
	while (made < count) {
		size_t wanted = count - made < CHAIN_BATCH ? count - made : CHAIN_BATCH;
		size_t done = tagheap_run(heap, ops, 3 * wanted) / 3;

		made += done;
		if (done < wanted)
			break;
	}
	return made;
}
