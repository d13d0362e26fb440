// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "work.h"

#define HUGE_PAGE (2UL << 20)

void (*dump_progress)(const char *what, uint64_t done, uint64_t total);

void *dump_array(size_t count, size_t size)
{
	void *array = calloc(count ?: 1, size);
	uintptr_t start = round_up((uintptr_t)array, HUGE_PAGE);
	uintptr_t end = round_down((uintptr_t)array + count * size, HUGE_PAGE);

	/* References lead anywhere, so with small pages most of them also miss the TLB. */
	if (array && start < end)
		madvise((void *)start, end - start, MADV_HUGEPAGE);
	return array;
}
