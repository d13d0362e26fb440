// SPDX-License-Identifier: GPL-2.0
/* Looking at an open heap, and setting its bounds. */
#include "internal.h"

#define LARGEST_SHARE 8		/* one spare block is at most this part of the limit */

int tagheap_client(const struct tagheap *heap)
{
	return heap->client;
}

uint32_t tagheap_id(const struct tagheap *heap)
{
	return heap->id;
}

unsigned int tagheap_flags(const struct tagheap *heap)
{
	return heap->flags;
}

void *tagheap_base(const struct tagheap *heap)
{
	return heap->base;
}

size_t tagheap_span(const struct tagheap *heap)
{
	return heap->span;
}

uint64_t tagheap_offset(const struct tagheap *heap, const void *pointer)
{
	uintptr_t offset = (uintptr_t)pointer - (uintptr_t)heap->base;

	if (likely(offset < heap->span))
		return offset;
	if (pointer)
		thl_fail(EINVAL, "%p is not in the heap", pointer);
	return TAGHEAP_NO_OFFSET;
}

void *tagheap_pointer(const struct tagheap *heap, uint64_t offset)
{
	if (likely(offset < heap->span))
		return heap->base + offset;
	if (offset != TAGHEAP_NO_OFFSET)
		thl_fail(EINVAL, "offset %llu is not in the heap", (unsigned long long)offset);
	return NULL;
}

int tagheap_set_quota(struct tagheap *heap, uint64_t bytes)
{
	struct tagheap_quota quota = { .size = sizeof(quota), .bytes = bytes };
	int err;

	pthread_mutex_lock(&heap->lock);
	err = thl_ioctl(heap, TAGHEAP_QUOTA, &quota);
	if (!err) {
		heap->quota = bytes;
		/* They would let the program go past a lower quota. */
		thl_flush_locked(heap, THL_FIRST_FINE, THL_LAST_CUSTOM);
	}
	pthread_mutex_unlock(&heap->lock);
	return err ? thl_fail_ioctl(heap, err, "set the quota") : 0;
}

void tagheap_set_spare_limit(struct tagheap *heap, size_t bytes)
{
	if (!heap->states)
		return;
	pthread_mutex_lock(&heap->lock);
	if (bytes < heap->spare_limit)
		thl_flush_locked(heap, THL_FIRST_FINE, THL_LAST_CUSTOM);
	heap->spare_limit = bytes;
	thl_store(heap->largest_spare, bytes / LARGEST_SHARE);
	pthread_mutex_unlock(&heap->lock);
}

void tagheap_flush(struct tagheap *heap)
{
	pthread_mutex_lock(&heap->lock);
	thl_flush_locked(heap, THL_FIRST_FINE, THL_LAST_CUSTOM);
	pthread_mutex_unlock(&heap->lock);
}

int64_t tagheap_trim(struct tagheap *heap)
{
	struct tagheap_trim trim = { .size = sizeof(trim) };
	int err;

	pthread_mutex_lock(&heap->lock);
	thl_flush_locked(heap, THL_FIRST_FINE, THL_LAST_CUSTOM);
	thl_states_trim_locked(heap);
	pthread_mutex_unlock(&heap->lock);

	err = thl_ioctl(heap, TAGHEAP_TRIM, &trim);
	return err ? thl_fail_ioctl(heap, err, "trim the heap") : (int64_t)trim.out_bytes;
}

int tagheap_stats(struct tagheap *heap, struct tagheap_stats *stats)
{
	int err;

	*stats = (struct tagheap_stats){ .size = sizeof(*stats) };
	err = thl_ioctl(heap, TAGHEAP_STATS, stats);
	return err ? thl_fail_ioctl(heap, err, "get the heap's figures") : 0;
}

int tagheap_check(struct tagheap *heap)
{
	struct tagheap_check check = { .size = sizeof(check) };
	int err = thl_ioctl(heap, TAGHEAP_CHECK, &check);

	if (err == EUCLEAN)
		return thl_fail(err, "the heap is damaged at offset %llu: %s",
				(unsigned long long)check.out_offset, check.out_fault);
	return err ? thl_fail_ioctl(heap, err, "check the heap") : 0;
}
