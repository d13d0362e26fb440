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

static void drop(struct thl_thread *thread, unsigned int class)
{
	struct thl_stack *bin = &thread->bins[class];
	size_t bytes = (size_t)bin->room * thread->heap->classes[class].bytes;

	thread->bin_bytes -= bytes;
	thread->heap->bin_bytes -= bytes;
	free(bin->granules);
	*bin = (struct thl_stack){};
}

static void drain(struct thl_thread *thread, unsigned int first, unsigned int last)
{
	for (unsigned int class = first; class <= last && thread->bin_bytes; class++) {
		struct thl_stack *bin = &thread->bins[class];

		if (bin->count)
			thl_depot_give_locked(thread->heap, class, bin->granules, bin->count);
		if (bin->room)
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
		if (thread->bins[class].room)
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

static void grow(struct thl_thread *thread, unsigned int class)
{
	struct thl_stack *bin = &thread->bins[class];
	struct tagheap *heap = thread->heap;
	size_t size = heap->classes[class].bytes, more, bytes;
	uint32_t *granules;

	if (bin->room > MOST_BLOCKS / 2 || bin->room * size > MOST_BYTES / 2)
		return;
	more = bin->room ?: min(FIRST_BYTES, share(heap) / 16) / size ?: 1;
	bytes = more * size;
	if (thread->bin_bytes + bytes > share(heap) ||
	    heap->bin_bytes + bytes > heap->spare_limit / 2) {
		if (!bin->room && ++thread->misses == MOST_MISSES)
			share_out(thread);
		return;
	}

	granules = reallocarray(bin->granules, bin->room + more, sizeof(*granules));
	if (!granules)
		return;
	bin->granules = granules;
	bin->room += more;
	thread->bin_bytes += bytes;
	heap->bin_bytes += bytes;
}

static void finish(struct thl_thread *thread)
{
	thl_depot_bound_locked(thread->heap);
	thl_thread_resume_locked(thread);
	pthread_mutex_unlock(&thread->heap->lock);
}

/* Allocate a block of @class. Returns NULL, and sets no error, if the kernel gave none. */
void *thl_bin_take(struct thl_thread *thread, unsigned int class)
{
	struct thl_stack *bin = &thread->bins[class];
	struct tagheap *heap = thread->heap;
	uint32_t granule;
	bool found;

	pthread_mutex_lock(&heap->lock);
	if (!bin->count) {
		grow(thread, class);
		if (bin->room)
			bin->count = thl_depot_take_locked(heap, class, bin->granules,
							   bin->room - bin->room / 4);
	}
	found = bin->room ? bin->count : thl_depot_take_locked(heap, class, &granule, 1);
	if (bin->count)
		granule = bin->granules[--bin->count];
	if (found)
		thl_store(heap->states[granule], class);
	finish(thread);
	return found ? thl_block(heap, granule) : NULL;
}

/* Free the block at @granule. Returns false if it is no longer a live one of @class. */
bool thl_bin_give(struct thl_thread *thread, unsigned int class, size_t granule)
{
	struct thl_stack *bin = &thread->bins[class];
	struct tagheap *heap = thread->heap;
	bool claimed;

	pthread_mutex_lock(&heap->lock);
	if (bin->count == bin->room)
		grow(thread, class);
	if (bin->count == bin->room && bin->room) {
		bin->count /= 4;
		thl_depot_give_locked(heap, class, bin->granules + bin->count,
				      bin->room - bin->count);
	}

	claimed = thl_claim(heap, granule, class, THL_SPARE);
	if (claimed && bin->room)
		bin->granules[bin->count++] = granule;
	else if (claimed)
		thl_depot_give_locked(heap, class, &(uint32_t){ granule }, 1);
	finish(thread);
	return claimed;
}
