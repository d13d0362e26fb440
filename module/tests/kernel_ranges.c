// SPDX-License-Identifier: GPL-2.0
/* Heaps on a driver's ranges. These are bare numbers, so a touch of them would crash. */
#include <linux/bitmap.h>
#include <linux/dma-mapping.h>
#include <linux/prandom.h>

#include "kernel_bed.h"

#define DEVICE_BASE	0x40000000UL
#define SRAM		SZ_16K

/* The CPU's addresses are the device's less DEVICE_BASE. */
static struct tagheap *bed(struct kunit *test, size_t unit, unsigned long start, size_t size)
{
	struct tagheap *heap = kernel_bed(test, .source = TAGHEAP_FROM_RANGES, .unit = unit);

	KUNIT_ASSERT_EQ(test, tagheap_add_range(heap, start, DEVICE_BASE + start, size), 0);
	return heap;
}

/* Returns the address, or an errno. */
static long take(struct kunit *test, size_t size, size_t align)
{
	unsigned long address;

	return tagheap_alloc_addr(test->priv, size, align, GFP_ATOMIC, &address) ?: (long)address;
}

static void give(struct kunit *test, long address)
{
	KUNIT_EXPECT_EQ(test, tagheap_free_addr(test->priv, address), 0);
}

static void numbers_start_at_zero(struct kunit *test)
{
	struct tagheap *heap = bed(test, 0, 0, SZ_64K);

	for (size_t size = 16; size <= SZ_64K; size *= 64) {
		KUNIT_EXPECT_EQ(test, take(test, size, 0), 0);
		KUNIT_EXPECT_EQ(test, tagheap_addr_to_dma(heap, 5), DEVICE_BASE + 5);
		give(test, 0);
		KUNIT_EXPECT_EQ(test, tagheap_free_addr(heap, 0), -ENOENT);
		KUNIT_EXPECT_EQ(test, tagheap_trim(heap), 0);
	}
	KUNIT_EXPECT_EQ(test, tagheap_addr_to_dma(heap, SZ_64K), DMA_MAPPING_ERROR);
}

static void alignment_is_of_the_real_address(struct kunit *test)
{
	static const size_t units[] = { 0, 32, SZ_4K };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		bed(test, units[i], SZ_1M + SZ_4K, SZ_1M + SZ_128K);
		KUNIT_EXPECT_EQ(test, take(test, SZ_64K, SZ_1M), SZ_2M);
		KUNIT_EXPECT_EQ(test, take(test, SZ_64K, SZ_1M), -ENOMEM);
		KUNIT_EXPECT_EQ(test, take(test, 16, SZ_4M), -ENOMEM);
		give(test, SZ_2M);

		/* Also where the range is far smaller than the alignment. */
		bed(test, units[i], SZ_64K * 3, SZ_128K);
		KUNIT_EXPECT_EQ(test, take(test, SZ_64K, SZ_128K), SZ_256K);
		give(test, SZ_256K);
	}
}

static void bad_ranges_are_refused(struct kunit *test)
{
	struct tagheap *heap = bed(test, 0, SZ_64K, SZ_64K);

	KUNIT_EXPECT_EQ(test, tagheap_add_range(heap, SZ_1M, SZ_1M, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, tagheap_add_range(heap, SZ_1M + 16, SZ_1M + 16, SZ_1K), -EINVAL);
	KUNIT_EXPECT_EQ(test, tagheap_add_range(heap, SZ_1M + 8, SZ_1M, SZ_64K), -EINVAL);
	KUNIT_EXPECT_EQ(test, tagheap_add_range(heap, -(long)SZ_64K, 0, SZ_64K), -EINVAL);
	KUNIT_EXPECT_EQ(test, tagheap_add_range(heap, -(long)SZ_64K, 0, SZ_128K), -EINVAL);
	KUNIT_EXPECT_EQ(test, tagheap_add_range(heap, SZ_1M, -(dma_addr_t)SZ_4K, SZ_8K), -EINVAL);
	KUNIT_EXPECT_EQ(test, tagheap_add_range(heap, SZ_1M, 0, SIZE_MAX / 2), -ENOSPC);
	KUNIT_EXPECT_EQ(test, tagheap_add_range(heap, SZ_32K, 0, SZ_64K), -EEXIST);
	KUNIT_EXPECT_EQ(test, tagheap_add_range(heap, 0, 0, SZ_1M), -EEXIST);
	KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).capacity, SZ_64K);
}

static void ranges_are_never_touched(struct kunit *test)
{
	struct tagheap *heap = bed(test, 0, SZ_64K, SZ_64K);
	void *block = kernel_bed_alloc(test, 5000, 0), *neighbour = kernel_bed_alloc(test, 5000, 0);

	KUNIT_EXPECT_NULL(test, tagheap_alloc(heap, 64, GFP_KERNEL | __GFP_ZERO));
	KUNIT_EXPECT_NULL(test, tagheap_realloc(heap, block, 9000, GFP_KERNEL));
	KUNIT_EXPECT_PTR_EQ(test, tagheap_realloc(heap, neighbour, 9000, GFP_KERNEL), neighbour);
	KUNIT_EXPECT_PTR_EQ(test, tagheap_realloc(heap, block, 20, GFP_KERNEL), block);
	tagheap_free_bulk(heap, 2, (void *[]){ block, neighbour });
}

static void no_block_spans_two_ranges(struct kunit *test)
{
	struct tagheap *heap = bed(test, 0, 0, SZ_4K);
	const unsigned int ranges = 200;

	for (unsigned int i = 1; i < ranges; i++) {
		give(test, take(test, 100, 0));
		KUNIT_ASSERT_EQ(test, tagheap_add_range(heap, i * SZ_4K, i * SZ_8K, SZ_4K), 0);
	}
	KUNIT_EXPECT_NULL(test, tagheap_alloc(heap, SZ_4K + 16, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).last_cause, TAGHEAP_CAUSE_FRAGMENTATION);
	KUNIT_EXPECT_EQ(test, tagheap_alloc_at(heap, SZ_2K, SZ_4K), -EINVAL);

	for (unsigned int i = 0; i < ranges; i++)
		KUNIT_EXPECT_GE(test, take(test, SZ_4K, 0), 0);
	KUNIT_EXPECT_EQ(test, take(test, 1, 0), -ENOMEM);
	for (unsigned int i = 0; i < ranges; i++) {
		KUNIT_EXPECT_EQ(test, tagheap_addr_to_dma(heap, i * SZ_4K),
				i ? i * SZ_8K : DEVICE_BASE);
		give(test, i * SZ_4K);
	}
}

static void without_a_unit_whole_kib_are_used(struct kunit *test)
{
	struct tagheap *heap = bed(test, 0, 1000, 5000);

	KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).capacity, SZ_4K);
	KUNIT_EXPECT_EQ(test, take(test, SZ_4K, 0), SZ_1K);
	give(test, SZ_1K);
}

static void a_fixed_address_is_taken_from_a_magazine(struct kunit *test)
{
	struct tagheap *heap = bed(test, 0, 0, SZ_64K);

	KUNIT_ASSERT_EQ(test, take(test, 64, 0), 0);
	KUNIT_EXPECT_EQ(test, tagheap_alloc_at(heap, 128, 2000), -EBUSY);
	give(test, 0);
	give(test, take(test, 64, 0));
	KUNIT_EXPECT_EQ(test, tagheap_alloc_at(heap, 128, 2000), 0);
	KUNIT_EXPECT_EQ(test, tagheap_addr_size(heap, 128), 2000);
	KUNIT_EXPECT_EQ(test, tagheap_alloc_at(heap, SZ_8K + 8, 16), -EINVAL);
	KUNIT_EXPECT_EQ(test, tagheap_alloc_at(heap, SZ_8K, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, tagheap_alloc_at(heap, SZ_64K, 16), -EINVAL);
	give(test, 128);
}

static void an_sram_is_usable_to_the_last_byte(struct kunit *test)
{
	const long start = 0x1003, size = 7, count = SRAM / size;
	struct tagheap *heap = bed(test, 1, start, SRAM);
	struct tagheap_stats stats;

	KUNIT_EXPECT_EQ(test, PTR_ERR(tagheap_cache_create(heap, "none", 8, 0, 0)), -EOPNOTSUPP);
	for (long i = 0; i < count; i++)
		KUNIT_ASSERT_EQ(test, take(test, size, 0), start + i * size);
	tagheap_get_stats(heap, &stats);
	KUNIT_EXPECT_EQ(test, stats.capacity, SRAM);
	KUNIT_EXPECT_EQ(test, stats.used, count * size);
	KUNIT_EXPECT_EQ(test, stats.largest_free, SRAM % size);

	KUNIT_EXPECT_EQ(test, take(test, SRAM % size + 1, 0), -ENOMEM);
	KUNIT_EXPECT_EQ(test, take(test, SIZE_MAX, 0), -ENOMEM);
	KUNIT_EXPECT_EQ(test, take(test, SRAM % size, 0), start + count * size);
	for (long i = 0; i <= count; i++)
		give(test, start + i * size);
}

/* Whether @used has @length clear bits at a multiple of @align, counted from @first. */
static bool model_has_room(unsigned long *used, unsigned int units, unsigned int first,
			   unsigned int length, unsigned int align)
{
	return bitmap_find_next_zero_area_off(used, units, 0, length, align - 1, first) + length <=
	       units;
}

static bool model_is_clear(const unsigned long *used, unsigned int units, unsigned int at,
			   unsigned int length)
{
	return at + length <= units && find_next_bit(used, at + length, at) == at + length;
}

/* Every call must succeed exactly when a bitmap of units says that it can. */
static void play_model(struct kunit *test, size_t unit)
{
	enum { UNITS = 200, FIRST = 37 };
	struct tagheap *heap = bed(test, unit, FIRST * unit, UNITS * unit);
	DECLARE_BITMAP(used, UNITS) = {};
	u8 lengths[UNITS] = {};
	struct rnd_state random;

	prandom_seed_state(&random, unit);
	for (unsigned int step = 0; step < (th_test_soak ? 200000 : 3000); step++) {
		u32 dice = prandom_u32_state(&random);
		unsigned int at = (dice >> 16) % UNITS, length = 1 + dice % 16, old = lengths[at];
		unsigned int align = 1 << (dice >> 4) % 4;
		size_t size = length * unit - (dice >> 8) % unit;
		long address = (FIRST + at) * unit;
		bool fits, done;

		bitmap_clear(used, at, old);
		fits = model_is_clear(used, UNITS, at, length);
		if (old && dice & BIT(6)) {
			done = !tagheap_resize_addr(heap, address, size);
		} else if (old) {
			fits = true;
			done = !tagheap_free_addr(heap, address);
			length = 0;
		} else if (dice & BIT(6)) {
			done = !tagheap_alloc_at(heap, address, size);
		} else {
			fits = model_has_room(used, UNITS, FIRST, length, align);
			address = take(test, size, align * unit);
			done = address >= 0;
			at = done ? address / unit - FIRST : at;
			KUNIT_ASSERT_TRUE(test, !done || (IS_ALIGNED(address, align * unit) &&
							  model_is_clear(used, UNITS, at, length)));
		}
		KUNIT_ASSERT_EQ_MSG(test, done, fits, "unit %zu, step %u", unit, step);
		lengths[at] = done ? length : old;
		bitmap_set(used, at, lengths[at]);
	}

	KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).used, bitmap_weight(used, UNITS) * unit);
	for (unsigned int at = 0; at < UNITS; at++) {
		unsigned long address = (FIRST + at) * unit;

		KUNIT_EXPECT_EQ(test, tagheap_addr_size(heap, address), lengths[at] * unit);
		if (lengths[at] && unit > 1)
			KUNIT_EXPECT_EQ(test, tagheap_addr_size(heap, address + 1), 0);
		if (lengths[at])
			give(test, address);
	}
}

static void units_behave_as_a_bitmap(struct kunit *test)
{
	play_model(test, 1);
	play_model(test, 32);
	play_model(test, SZ_64K);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(numbers_start_at_zero),
	KUNIT_CASE(alignment_is_of_the_real_address),
	KUNIT_CASE(bad_ranges_are_refused),
	KUNIT_CASE(ranges_are_never_touched),
	KUNIT_CASE(no_block_spans_two_ranges),
	KUNIT_CASE(without_a_unit_whole_kib_are_used),
	KUNIT_CASE(a_fixed_address_is_taken_from_a_magazine),
	KUNIT_CASE(an_sram_is_usable_to_the_last_byte),
	KUNIT_CASE(units_behave_as_a_bitmap),
	{}
};

static struct kunit_suite suite = {
	.name = "tagheap_kernel_ranges",
	.exit = kernel_bed_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
