// SPDX-License-Identifier: GPL-2.0
/* Many blocks in one call. Direct ones share their system calls. */
#include "internal.h"

/* Allocate up to THL_BATCH direct blocks. Returns how many. */
static size_t alloc_batch(struct tagheap *heap, size_t bytes, unsigned int flags, void **blocks,
			  size_t count)
{
	struct tagheap_op ops[THL_BATCH];
	size_t done;

	count = min(count, THL_BATCH);
	for (size_t i = 0; i < count; i++)
		ops[i] = (struct tagheap_op){
			.code = TAGHEAP_OP_ALLOC,
			.flags = flags,
			.bytes = bytes,
		};
	thl_batch(heap, ops, count, &done);
	for (size_t i = 0; i < done; i++)
		blocks[i] = heap->base + ops[i].offset;
	return done;
}

int tagheap_alloc_bulk(struct tagheap *heap, size_t bytes, unsigned int flags, void **blocks,
		       size_t count)
{
	bool direct = flags & TAGHEAP_SHARED ||
		      bytes > min(thl_load(heap->largest_spare), THL_COARSE_MAX);
	bool known_flags = !(flags & ~(TAGHEAP_SHARED | TAGHEAP_ZERO));
	size_t have = 0;

	while (have < count) {
		size_t got = 0;

		if (direct && known_flags)
			got = alloc_batch(heap, bytes ?: 1, flags, blocks + have, count - have);
		/* Where a batch gets nothing, a single request makes room or says why not. */
		if (!got) {
			blocks[have] = tagheap_alloc(heap, bytes, 0, flags);
			if (!blocks[have]) {
				tagheap_free_bulk(heap, blocks, have);
				return -1;
			}
			got = 1;
		}
		have += got;
	}
	return 0;
}

/* Free the direct blocks that @blocks starts with, up to THL_BATCH. Returns how many. */
static size_t free_batch(struct tagheap *heap, void *const *blocks, size_t count)
{
	struct tagheap_op ops[THL_BATCH];
	size_t taken = 0, done = 0;

	count = min(count, THL_BATCH);
	pthread_mutex_lock(&heap->lock);
	for (; taken < count; taken++) {
		size_t granule = thl_granule(heap, blocks[taken]);

		if (granule >= heap->granules || thl_load(heap->states[granule]) != THL_DIRECT)
			break;
		ops[taken] = (struct tagheap_op){
			.code = TAGHEAP_OP_FREE,
			.offset = (u64)granule << THL_GRANULE_SHIFT,
		};
	}
	if (taken)
		thl_batch(heap, ops, taken, &done);
	pthread_mutex_unlock(&heap->lock);
	return done;
}

size_t tagheap_free_bulk(struct tagheap *heap, void *const *blocks, size_t count)
{
	size_t freed = 0;

	while (freed < count) {
		size_t done = 0;

		if (blocks[freed] && thl_state(heap, blocks[freed]) == THL_DIRECT)
			done = free_batch(heap, blocks + freed, count - freed);
		if (!done && tagheap_free(heap, blocks[freed]))
			break;
		freed += done ?: 1;
	}
	return freed;
}
