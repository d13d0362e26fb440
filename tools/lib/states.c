// SPDX-License-Identifier: GPL-2.0
/* The table of states: a byte of private memory for each granule, backed once it is written. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

/* Returns 0 or an errno. */
int thl_states_map(struct tagheap *heap)
{
	size_t granules = heap->span >> THL_GRANULE_SHIFT;
	void *states = mmap(NULL, granules, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (states == MAP_FAILED)
		return errno;
	heap->states = states;
	heap->granules = granules;

	/* One block must not cost a huge page. A kernel that has none refuses the advice. */
	madvise(states, granules, MADV_NOHUGEPAGE);
	/* No block of the parent's is the child's. */
	return madvise(states, granules, MADV_WIPEONFORK) ? errno : 0;
}

void thl_states_unmap(struct tagheap *heap)
{
	if (heap->states)
		munmap(heap->states, heap->granules);
}

static bool all_direct(const u8 *states, size_t count)
{
	return *states == THL_DIRECT && !memcmp(states, states + 1, count - 1);
}

/* Give back the pages that say nothing. The lock keeps them from being written. */
void thl_states_trim_locked(struct tagheap *heap)
{
	size_t page = getpagesize();

	for (size_t start = 0, end; start < heap->states_used; start = end + page) {
		end = start;
		while (end < heap->states_used && all_direct(heap->states + end, page))
			end += page;
		if (end > start)
			madvise(heap->states + start, end - start, MADV_DONTNEED);
	}
}

/**
 * thl_disown_locked() - make a block direct, so that the kernel may free or resize it
 * @heap: the heap; its lock must be held until the kernel has done so, or else a
 *	bad address could become a spare block in between
 * @block: any address
 * @offset: set to its offset
 *
 * Return: 0, ENOENT for a spare block, or EFAULT for an address outside the heap.
 */
int thl_disown_locked(struct tagheap *heap, const void *block, __u64 *offset)
{
	u8 state = thl_state(heap, block);

	*offset = (uintptr_t)block - (uintptr_t)heap->base;
	if (*offset >= heap->span)
		return EFAULT;
	if (state == THL_DIRECT)
		return 0;
	if (state == THL_SPARE || !thl_claim(heap, thl_granule(heap, block), state, THL_DIRECT))
		return ENOENT;
	return 0;
}
