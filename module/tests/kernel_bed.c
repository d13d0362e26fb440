// SPDX-License-Identifier: GPL-2.0
/* What the suites of the kernel API share. */
#include "kernel_bed.h"

struct tagheap *kernel_bed_create(struct kunit *test, const struct tagheap_config *config)
{
	struct tagheap *heap;

	kernel_bed_exit(test);
	heap = tagheap_create(config);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, heap);
	test->priv = heap;
	return heap;
}

void kernel_bed_exit(struct kunit *test)
{
	struct tagheap *heap = test->priv;
	struct tagheap_stats stats;

	if (!heap)
		return;
	test->priv = NULL;
	tagheap_get_stats(heap, &stats);
	KUNIT_EXPECT_EQ(test, stats.used, 0);
	KUNIT_EXPECT_EQ(test, stats.blocks, 0);
	KUNIT_EXPECT_EQ(test, stats.free + stats.overhead, stats.capacity);
	KUNIT_EXPECT_EQ(test, tagheap_check(heap), 0);
	KUNIT_EXPECT_EQ(test, tagheap_destroy(heap), 0);
}

struct tagheap_stats kernel_bed_stats(struct tagheap *heap)
{
	struct tagheap_stats stats;

	tagheap_get_stats(heap, &stats);
	return stats;
}

/* Allocate from the test's heap, or end the test. */
void *kernel_bed_alloc(struct kunit *test, size_t size, size_t align)
{
	void *block = align ? tagheap_alloc_aligned(test->priv, size, align, GFP_KERNEL) :
			      tagheap_alloc(test->priv, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL_MSG(test, block, "%zu bytes at alignment %zu", size, align);
	return block;
}
