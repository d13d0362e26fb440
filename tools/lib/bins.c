// SPDX-License-Identifier: GPL-2.0
/*
 * What a thread does when its bin is empty or full. A bin doubles at each such
 * event, so busy classes get large ones. All bins together have room for at most
 * half of the spare limit, in equal shares; a class with no bin uses the depot.
 */
#include <stdlib.h>

#include "internal.h"

#define FIRST_BYTES	(2 << 10)
#define MOST_BYTES	(256 << 10)
#define MOST_BLOCKS	1024
#define MOST_MISSES	1024	/* then the bins that are in the way are drained */

static size_t share(const struct tagheap *heap)
{
	return heap->spare_limit / 2 / heap->thread_count;
}

static size_t count(const struct thl_thread *thread, unsigned int class)
{
	return thread->bins.top[class] - thread->bins.bottom[class];
}

static size_t room(const struct thl_thread *thread, unsigned int class)
{
	return thread->bins.end[class] - thread->bins.bottom[class];
}

static void drop(struct thl_thread *thread, unsigned int class)
{
	size_t bytes = room(thread, class) * thread->heap->classes[class].weight;
	struct thl_bins *bins = &thread->bins;

	thread->bin_bytes -= bytes;
	thread->heap->bin_bytes -= bytes;
	free(bins->bottom[class]);
	bins->bottom[class] = NULL;
	bins->top[class] = NULL;
	bins->end[class] = NULL;
}

/* Move all of a bin's blocks but @keep to the depot. */
static void spill(struct thl_thread *thread, unsigned int class, size_t keep)
{
	size_t spilt = count(thread, class) - keep;

	thread->bins.top[class] -= spilt;
	thl_depot_give_locked(thread->heap, class, thread->bins.top[class], spilt);
}

static void drain(struct thl_thread *thread, unsigned int first, unsigned int last)
{
	for (unsigned int class = first; class <= last && thread->bin_bytes; class++) {
		if (count(thread, class))
			spill(thread, class, 0);
		if (room(thread, class))
			drop(thread, class);
	}
}

/* Move the blocks of the caller's own bins, or a stopped thread's, to the depots. */
void thl_bins_drain_locked(struct thl_thread *thread)
{
	drain(thread, THL_FIRST_FINE, THL_LAST_CUSTOM);
}

/* Forget a thread's bins, whose client is gone. */
void thl_bins_discard(struct thl_thread *thread)
{
	for (unsigned int class = THL_FIRST_FINE; thread->bin_bytes; class++)
		if (room(thread, class))
			drop(thread, class);
}

/* Give the spare blocks of a range of classes back to the kernel, whichever thread has them. */
void thl_flush_locked(struct tagheap *heap, unsigned int first, unsigned int last)
{
	struct thl_thread *thread;

	if (heap->bin_bytes) {
		thl_threads_stop_locked(heap);
		LIST_FOREACH(thread, &heap->threads, link)
			drain(thread, first, last);
	}
	for (unsigned int class = first; class <= last && heap->depot_bytes; class++)
		thl_depot_flush_locked(heap, class);
}

/* Start afresh, and take back what other threads got while there were fewer of them. */
static void share_out(struct thl_thread *thread)
{
	struct tagheap *heap = thread->heap;
	struct thl_thread *other;
	bool stopped = false;

	thread->misses = 0;
	thl_bins_drain_locked(thread);
	LIST_FOREACH(other, &heap->threads, link) {
		if (other->bin_bytes <= share(heap))
			continue;
		if (!stopped)
			thl_threads_stop_locked(heap);
		stopped = true;
		thl_bins_drain_locked(other);
	}
}

/* Enlarge, if it may be, a bin that is @full or else empty. */
static void grow(struct thl_thread *thread, unsigned int class, bool full)
{
	struct tagheap *heap = thread->heap;
	size_t size = heap->classes[class].weight, more, bytes;
	size_t old = room(thread, class);
	u32 *array;

	if (old > MOST_BLOCKS / 2 || old * size > MOST_BYTES / 2)
		return;
	more = old ?: min(FIRST_BYTES, share(heap) / 16) / size ?: 1;
	bytes = more * size;
	if (thread->bin_bytes + bytes > share(heap) ||
	    heap->bin_bytes + bytes > heap->spare_limit / 2) {
		if (!old && ++thread->misses == MOST_MISSES)
			share_out(thread);
		return;
	}

	array = reallocarray(thread->bins.bottom[class], old + more, sizeof(*array));
	if (!array)
		return;
	thread->bins.bottom[class] = array;
	thread->bins.top[class] = full ? array + old : array;
	thread->bins.end[class] = array + old + more;
	thread->bin_bytes += bytes;
	heap->bin_bytes += bytes;
}

static void finish(struct thl_thread *thread)
{
	thl_depot_bound_locked(thread->heap);
	thl_thread_resume_locked(thread);
	pthread_mutex_unlock(&thread->heap->lock);
}

static bool take_locked(struct thl_thread *thread, unsigned int class, u32 *granule)
{
	u32 **top = &thread->bins.top[class];

	if (!count(thread, class)) {
		size_t size;

		grow(thread, class, false);
		size = room(thread, class);
		if (!size)
			return thl_depot_take_locked(thread->heap, class, granule, 1);
		*top += thl_depot_take_locked(thread->heap, class, *top, size - size / 4);
		if (!count(thread, class))
			return false;
	}
	*granule = *--*top;
	return true;
}

/* Allocate a block of @class. Returns NULL, and sets no error, if the kernel gave none. */
void *thl_bin_take(struct thl_thread *thread, unsigned int class)
{
	struct tagheap *heap = thread->heap;
	void *block = NULL;
	u32 granule;

	pthread_mutex_lock(&heap->lock);
	if (take_locked(thread, class, &granule)) {
		thl_store(heap->states[granule], class);
		block = thl_block(heap, granule);
	}
	finish(thread);
	return block;
}

static void give_locked(struct thl_thread *thread, unsigned int class, u32 granule)
{
	if (count(thread, class) == room(thread, class))
		grow(thread, class, true);
	if (!room(thread, class)) {
		thl_depot_give_locked(thread->heap, class, &granule, 1);
		return;
	}
	if (count(thread, class) == room(thread, class))
		spill(thread, class, room(thread, class) / 4);
	*thread->bins.top[class]++ = granule;
}

/* Free the block at @granule. Returns false if it is no longer a live one of @class. */
bool thl_bin_give(struct thl_thread *thread, unsigned int class, size_t granule)
{
	bool claimed;

	pthread_mutex_lock(&thread->heap->lock);
	claimed = thl_claim(thread->heap, granule, class, THL_SPARE);
	if (claimed)
		give_locked(thread, class, granule);
	finish(thread);
	return claimed;
}
