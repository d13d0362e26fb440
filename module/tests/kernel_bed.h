/* SPDX-License-Identifier: GPL-2.0 */
/* What the suites of the kernel API share. */
#ifndef _TAGHEAP_TESTS_KERNEL_BED_H
#define _TAGHEAP_TESTS_KERNEL_BED_H

#include <linux/sizes.h>
#include <linux/tagheap.h>

#include "main.h"

/* Make the test's one heap. kernel_bed_exit() wants it sound and empty. */
#define kernel_bed(test, ...) \
	kernel_bed_create(test, &(struct tagheap_config){ .name = (test)->name, __VA_ARGS__ })

struct tagheap *kernel_bed_create(struct kunit *test, const struct tagheap_config *config);
void kernel_bed_exit(struct kunit *test);
struct tagheap_stats kernel_bed_stats(struct tagheap *heap);
void *kernel_bed_alloc(struct kunit *test, size_t size, size_t align);

#endif /* _TAGHEAP_TESTS_KERNEL_BED_H */
