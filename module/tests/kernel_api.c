// SPDX-License-Identifier: GPL-2.0
/* The kernel API on heaps that have memory of their own. */
#include <linux/device.h>
#include <linux/dma-direct.h>
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/platform_device.h>
#include <linux/sched/mm.h>

#include "kernel/kernel.h"
#include "kernel_bed.h"

/* One of each path: size classes, blocks, and more than a first range. */
static const size_t sizes[] = { 1, 16, 17, 200, 1008, 1009, 1500, 2048, 4096, 5000, 100000 };

static size_t size_of(struct tagheap *heap, const void *block)
{
	return tagheap_addr_size(heap, (unsigned long)block);
}

static void bad_settings_are_refused(struct kunit *test)
{
	static const struct tagheap_config bad[] = {
		{ .source = TAGHEAP_FROM_RANGES + 1 },
		{ .source = TAGHEAP_FROM_COHERENT },
		{ .source = TAGHEAP_FROM_COHERENT, .unit = 16 },
		{ .source = TAGHEAP_FROM_RANGES, .limit = SZ_1M },
		{ .unit = 16 },
		{ .minimum = SZ_2M, .limit = SZ_1M },
		{ .limit = SIZE_MAX },
		{ .source = TAGHEAP_FROM_RANGES, .unit = 24 },
		{ .source = TAGHEAP_FROM_RANGES, .unit = 2UL * TAGHEAP_MAX_UNIT },
		{ .source = TAGHEAP_FROM_RANGES, .minimum = SZ_1M },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_EQ_MSG(test, PTR_ERR(tagheap_create(&bad[i])), -EINVAL, "row %zu", i);
	KUNIT_EXPECT_EQ(test, tagheap_destroy(NULL), 0);
	KUNIT_EXPECT_EQ(test, tagheap_add_range(kernel_bed(test), 0, 0, SZ_1M), -EINVAL);
}

static void blocks_are_aligned_and_apart(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test);
	u8 *blocks[ARRAY_SIZE(sizes)];

	for (size_t align = 0; align <= SZ_256K; align = align ? align * 4 : 16) {
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			u8 *block = kernel_bed_alloc(test, sizes[i], align);
			u8 *last = block + sizes[i] - 1;

			KUNIT_EXPECT_TRUE(test, IS_ALIGNED(virt_to_phys(block), align ?: 16));
			KUNIT_EXPECT_EQ(test, tagheap_to_dma(heap, last), virt_to_phys(last));
			KUNIT_EXPECT_GE(test, size_of(heap, block), sizes[i]);
			blocks[i] = memset(block, i, size_of(heap, block));
		}
		KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).blocks, ARRAY_SIZE(sizes));
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			KUNIT_EXPECT_NULL(test, memchr_inv(blocks[i], i, sizes[i]));
			KUNIT_EXPECT_EQ(test, tagheap_free(heap, blocks[i]), 0);
		}
	}
	KUNIT_EXPECT_EQ(test, tagheap_to_dma(heap, test), DMA_MAPPING_ERROR);
}

static void impossible_requests_change_nothing(struct kunit *test)
{
	static const size_t huge[] = { U32_MAX, SIZE_MAX / 2 + 1, SIZE_MAX - 4095, SIZE_MAX };
	struct tagheap *heap = kernel_bed(test);
	u8 *block = memset(kernel_bed_alloc(test, 2000, 0), 7, 2000);
	unsigned long address;

	KUNIT_EXPECT_EQ(test, tagheap_alloc_addr(heap, 0, 0, GFP_KERNEL, &address), -EINVAL);
	KUNIT_EXPECT_EQ(test, tagheap_alloc_addr(heap, 8, 3, GFP_KERNEL, &address), -EINVAL);
	KUNIT_EXPECT_NULL(test, tagheap_alloc(heap, 0, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tagheap_alloc_aligned(heap, 8, SIZE_MAX / 2 + 1, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, tagheap_realloc(heap, block, 0, GFP_KERNEL));
	for (size_t i = 0; i < ARRAY_SIZE(huge); i++) {
		KUNIT_EXPECT_NULL(test, tagheap_alloc(heap, huge[i], GFP_KERNEL));
		KUNIT_EXPECT_NULL(test, tagheap_realloc(heap, block, huge[i], GFP_KERNEL));
		KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).last_cause, TAGHEAP_CAUSE_LIMIT);
	}
	KUNIT_EXPECT_EQ(test, size_of(heap, block), 2000);
	KUNIT_EXPECT_NULL(test, memchr_inv(block, 7, 2000));
	tagheap_free(heap, block);
}

static void zeroing_reaches_a_reused_block(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		void *block = kernel_bed_alloc(test, sizes[i], 0);

		tagheap_free(heap, memset(block, 0xff, sizes[i]));
		block = tagheap_alloc(heap, sizes[i], GFP_KERNEL | __GFP_ZERO);
		KUNIT_ASSERT_NOT_NULL(test, block);
		KUNIT_EXPECT_NULL(test, memchr_inv(block, 0, sizes[i]));
		tagheap_free(heap, block);
	}
}

/* With @drain, the state of each block is in the pool; without, in a magazine if it can be. */
static void free_badly(struct kunit *test, size_t size, bool drain)
{
	struct tagheap *heap = test->priv;
	u8 *a = kernel_bed_alloc(test, size, 0), *b = kernel_bed_alloc(test, size, 0);
	u8 *keeper = kernel_bed_alloc(test, size, 0);
	const void *bad[] = { a, b, a, keeper + 1, keeper + (size > 16 ? 16 : 8), test };

	KUNIT_EXPECT_EQ(test, tagheap_free(heap, a), 0);
	KUNIT_EXPECT_EQ(test, tagheap_free(heap, b), 0);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		if (drain)
			tagheap_trim(heap);
		KUNIT_EXPECT_EQ_MSG(test, tagheap_free(heap, bad[i]), -ENOENT, "%zu bytes", size);
		KUNIT_EXPECT_EQ(test, size_of(heap, bad[i]), 0);
		KUNIT_EXPECT_NULL(test, tagheap_realloc(heap, (void *)bad[i], 8, GFP_KERNEL));
	}
	KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).blocks, 1);

	/* Had a second free counted, one block would now be handed out twice. */
	a = kernel_bed_alloc(test, size, 0);
	b = kernel_bed_alloc(test, size, 0);
	KUNIT_EXPECT_TRUE(test, a != b && a != keeper && b != keeper);
	KUNIT_EXPECT_EQ(test, tagheap_free_bulk(heap, 4, (void *[]){ a, NULL, b, keeper }), 0);
}

static void a_bad_free_changes_nothing(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, tagheap_free(kernel_bed(test), NULL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		free_badly(test, sizes[i], false);
		free_badly(test, sizes[i], true);
	}
}

/* Ask for a size until it has a cache. Returns whether it got one. */
static bool make_common(struct kunit *test, size_t size, size_t align)
{
	struct tagheap *heap = test->priv;

	tagheap_trim(heap);
	for (unsigned int i = 0; i < 1200; i++) {
		void *block = kernel_bed_alloc(test, size, align);

		KUNIT_ASSERT_TRUE(test, IS_ALIGNED((unsigned long)block, align ?: 16));
		KUNIT_ASSERT_EQ(test, size_of(heap, block), ALIGN(size, 16));
		tagheap_free(heap, block);
	}
	return kernel_bed_stats(heap).slabs;
}

static void a_common_size_gets_magazines(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test, .minimum = SZ_256K);
	u8 *block;

	KUNIT_EXPECT_FALSE(test, make_common(test, SZ_16K + 1, 0));
	KUNIT_EXPECT_FALSE(test, make_common(test, 1500, 64));
	KUNIT_EXPECT_TRUE(test, make_common(test, 1500, 0));
	free_badly(test, 1500, false);
	block = memset(kernel_bed_alloc(test, 1500, 0), 3, 1500);
	block = tagheap_realloc(heap, block, 3000, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, block);
	KUNIT_EXPECT_NULL(test, memchr_inv(block, 3, 1500));

	/* The block above keeps the unaligned ones off any large alignment. */
	KUNIT_EXPECT_TRUE(test, make_common(test, SZ_4K, 0));
	KUNIT_EXPECT_TRUE(test, make_common(test, SZ_4K, SZ_4K));
	tagheap_free(heap, block);

	/* These two have one hash, so the second has to take over the first's cache. */
	KUNIT_EXPECT_TRUE(test, make_common(test, 64 * 16, 0));
	KUNIT_EXPECT_TRUE(test, make_common(test, (64 + 89) * 16, 0));
}

static void another_heap_refuses_a_block(struct kunit *test)
{
	struct tagheap *other = tagheap_create(&(struct tagheap_config){});
	struct tagheap *heap = kernel_bed(test);
	void *block = kernel_bed_alloc(test, 64, 0);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, other);
	tagheap_free(other, tagheap_alloc(other, 64, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, tagheap_free(other, block), -ENOENT);
	KUNIT_EXPECT_EQ(test, tagheap_free(heap, block), 0);
	KUNIT_EXPECT_EQ(test, tagheap_destroy(other), 0);
}

static void contents_are_never_trusted(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test, .minimum = SZ_256K, .limit = SZ_256K);
	void *whole = kernel_bed_alloc(test, SZ_256K, 0), *blocks[ARRAY_SIZE(sizes)];

	tagheap_free(heap, whole);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		blocks[i] = kernel_bed_alloc(test, sizes[i], 0);
		tagheap_free(heap, kernel_bed_alloc(test, sizes[i], 0));
		memset(whole, 0xff, SZ_256K);
	}
	KUNIT_EXPECT_EQ(test, tagheap_free_bulk(heap, ARRAY_SIZE(blocks), blocks), 0);
	KUNIT_EXPECT_NULL(test, memchr_inv(whole, 0xff, SZ_256K));
}

static void realloc_keeps_contents_and_alignment(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test);

	for (size_t align = 16; align <= SZ_4K; align *= 16) {
		for (size_t i = 0; i < ARRAY_SIZE(sizes) * ARRAY_SIZE(sizes); i++) {
			size_t from = sizes[i / ARRAY_SIZE(sizes)];
			size_t to = sizes[i % ARRAY_SIZE(sizes)];
			u8 *block = memset(kernel_bed_alloc(test, from, align), i, from);
			u8 *neighbour = memset(kernel_bed_alloc(test, from, 0), 0xee, from);

			block = tagheap_realloc(heap, block, to, GFP_KERNEL);
			KUNIT_ASSERT_NOT_NULL(test, block);
			KUNIT_EXPECT_TRUE(test, IS_ALIGNED((unsigned long)block, align));
			KUNIT_EXPECT_NULL(test, memchr_inv(block, i, min(from, to)));
			KUNIT_EXPECT_GE(test, size_of(heap, block), to);
			memset(block, 0, to);
			KUNIT_EXPECT_NULL(test, memchr_inv(neighbour, 0xee, from));
			tagheap_free_bulk(heap, 2, (void *[]){ block, neighbour });
		}
	}
	KUNIT_EXPECT_EQ(test, tagheap_free(heap, tagheap_realloc(heap, NULL, 8, GFP_KERNEL)), 0);
}

static void a_full_heap_still_resizes_in_place(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test, .minimum = SZ_64K, .limit = SZ_64K);
	void *block = kernel_bed_alloc(test, SZ_64K, 0);

	KUNIT_EXPECT_PTR_EQ(test, tagheap_realloc(heap, block, SZ_32K, GFP_ATOMIC), block);
	/* This leaves an empty slab behind the block, in a magazine. */
	tagheap_free(heap, kernel_bed_alloc(test, 64, 0));
	KUNIT_EXPECT_PTR_EQ(test, tagheap_realloc(heap, block, SZ_64K, GFP_ATOMIC), block);
	KUNIT_EXPECT_NULL(test, tagheap_realloc(heap, block, SZ_64K + 1, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, tagheap_free(heap, block), 0);
}

static void bulk_allocation_is_all_or_nothing(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test, .minimum = SZ_64K, .limit = SZ_64K);
	void **blocks = kunit_kcalloc(test, 1025, sizeof(*blocks), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, blocks);
	KUNIT_EXPECT_EQ(test, tagheap_alloc_bulk(heap, 64, GFP_KERNEL, 1025, blocks), -ENOMEM);
	KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).used, 0);
	KUNIT_ASSERT_EQ(test, tagheap_alloc_bulk(heap, 64, GFP_ATOMIC, 1024, blocks), 0);
	KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).used, SZ_64K);

	blocks[1024] = blocks[0];
	KUNIT_EXPECT_EQ(test, tagheap_free_bulk(heap, 1025, blocks), -ENOENT);
}

static void a_cache_keeps_alignment_and_boundary(struct kunit *test)
{
	static const struct { size_t size, align, boundary; } kinds[] = {
		{ 96, 32, 4096 }, { 24, 0, 64 }, { 1500, 64, 4096 }, { 5000, 8, 8192 },
		{ 100, 4096, 0 }, { 100000, 0, SZ_128K },
	};
	struct tagheap *heap = kernel_bed(test);
	void *objects[100];

	for (size_t k = 0; k < ARRAY_SIZE(kinds); k++) {
		size_t size = kinds[k].size, boundary = kinds[k].boundary ?: SZ_1G;
		struct tagheap_cache *cache;

		cache = tagheap_cache_create(heap, "kind", size, kinds[k].align, kinds[k].boundary);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, cache);
		for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
			dma_addr_t dma;

			objects[i] = tagheap_cache_alloc_dma(cache, GFP_KERNEL, &dma);
			KUNIT_ASSERT_NOT_NULL(test, objects[i]);
			KUNIT_EXPECT_EQ(test, dma, virt_to_phys(objects[i]));
			KUNIT_EXPECT_TRUE(test, IS_ALIGNED(dma, kinds[k].align ?: 16));
			KUNIT_EXPECT_LT(test, dma ^ (dma + size - 1), boundary);
		}
		for (size_t i = 0; i < ARRAY_SIZE(objects); i++)
			KUNIT_EXPECT_EQ(test, tagheap_cache_free(cache, objects[i]), 0);
		KUNIT_EXPECT_EQ(test, tagheap_cache_destroy(cache), 0);
	}
}

static void a_cache_refuses_misuse(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test);
	struct tagheap_cache *cache = tagheap_cache_create(heap, "one", 64, 0, 0);
	struct tagheap_cache *other = tagheap_cache_create(heap, "other", 64, 0, 0);
	void *object, *plain = kernel_bed_alloc(test, 64, 0);

	KUNIT_ASSERT_FALSE(test, IS_ERR(cache) || IS_ERR(other));
	KUNIT_EXPECT_EQ(test, PTR_ERR(tagheap_cache_create(heap, "bad", 0, 0, 0)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(tagheap_cache_create(heap, "bad", 64, 3, 0)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(tagheap_cache_create(heap, "bad", 64, 0, 32)), -EINVAL);

	object = tagheap_cache_alloc(cache, GFP_KERNEL);
	KUNIT_EXPECT_EQ(test, tagheap_cache_free(other, object), -EINVAL);
	KUNIT_EXPECT_EQ(test, tagheap_cache_free(cache, plain), -EINVAL);
	KUNIT_EXPECT_NULL(test, tagheap_realloc(heap, object, 32, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, tagheap_cache_destroy(cache), -EBUSY);
	KUNIT_EXPECT_EQ(test, tagheap_cache_free(other, object), -EINVAL);
	KUNIT_EXPECT_EQ(test, tagheap_cache_free(cache, object), 0);
	KUNIT_EXPECT_EQ(test, tagheap_cache_free(cache, object), -ENOENT);
	KUNIT_EXPECT_EQ(test, tagheap_cache_free(cache, NULL), 0);

	KUNIT_EXPECT_EQ(test, tagheap_free(heap, tagheap_cache_alloc(other, GFP_KERNEL)), 0);
	KUNIT_EXPECT_EQ(test, tagheap_free(heap, plain), 0);
}

static void only_a_sleeper_grows_the_heap(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test, .minimum = SZ_64K);
	void *first = tagheap_alloc(heap, SZ_64K, GFP_ATOMIC), *second;

	KUNIT_ASSERT_NOT_NULL(test, first);
	KUNIT_EXPECT_NULL(test, tagheap_alloc(heap, 64, GFP_ATOMIC));
	KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).last_cause, TAGHEAP_CAUSE_ATOMIC);
	KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).capacity, SZ_64K);

	second = tagheap_alloc(heap, 64, GFP_NOIO);
	KUNIT_EXPECT_NOT_NULL(test, second);
	tagheap_free_bulk(heap, 2, (void *[]){ first, second });

	/* The minimum stays in its one piece. */
	KUNIT_EXPECT_EQ(test, tagheap_trim(heap), SZ_64K);
	KUNIT_EXPECT_PTR_EQ(test, tagheap_alloc(heap, SZ_64K, GFP_ATOMIC), first);
	tagheap_free(heap, first);
}

static void magazines_are_bounded(struct kunit *test)
{
	const size_t count = 2048;
	struct tagheap *heap = kernel_bed(test);
	void **blocks = kunit_kcalloc(test, count, sizeof(*blocks), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, blocks);
	KUNIT_ASSERT_EQ(test, tagheap_alloc_bulk(heap, SZ_4K, GFP_KERNEL, count, blocks), 0);
	tagheap_free_bulk(heap, count, blocks);
	KUNIT_EXPECT_GT(test, kernel_bed_stats(heap).overhead, 0);
	/* The pool keeps one slab itself. */
	KUNIT_EXPECT_LE(test, kernel_bed_stats(heap).overhead,
			num_online_cpus() * TAGHEAP_MAGAZINE_BYTES + SZ_64K);
	tagheap_trim(heap);
	KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).capacity, 0);
}

static void a_large_block_is_contiguous_or_explained(struct kunit *test)
{
	static const size_t large[] = { SZ_4M, SZ_8M, SZ_64M, SZ_512M };
	struct tagheap *heap = kernel_bed(test);

	for (size_t i = 0; i < ARRAY_SIZE(large) - !th_test_soak; i++) {
		u8 *block = tagheap_alloc(heap, large[i], GFP_KERNEL);

		if (!block) {
			KUNIT_EXPECT_GT(test, large[i],
					IS_ENABLED(CONFIG_CONTIG_ALLOC) ? SZ_64M : SZ_4M);
			KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).last_cause,
					TAGHEAP_CAUSE_CONTIGUITY);
			continue;
		}
		/* Every frame of the run is the heap's. */
		for (size_t at = 0; at < large[i]; at += PAGE_SIZE)
			if (page_count(virt_to_page(block + at)) != 1)
				KUNIT_FAIL(test, "no page at %zu of %zu", at, large[i]);
		KUNIT_EXPECT_EQ(test, tagheap_to_dma(heap, block), virt_to_phys(block));
		tagheap_free(heap, block);
		KUNIT_EXPECT_GE(test, tagheap_trim(heap), large[i]);
	}
}

static void dma32_pages_are_low(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test, .source = TAGHEAP_FROM_DMA32_PAGES);
	void *block = kernel_bed_alloc(test, SZ_1M, 0);

	KUNIT_EXPECT_LE(test, tagheap_to_dma(heap, block + SZ_1M - 1), DMA_BIT_MASK(32));
	tagheap_free(heap, block);
}

static void live_blocks_keep_their_memory(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test, .minimum = PAGE_SIZE);
	void *block = kernel_bed_alloc(test, 64, 0);

	test->priv = NULL;
	KUNIT_EXPECT_EQ(test, tagheap_destroy(heap), -EBUSY);
	KUNIT_ASSERT_EQ(test, page_count(virt_to_page(block)), 1);
	put_page(virt_to_page(block));
}

static void a_managed_heap_goes_with_its_device(struct kunit *test)
{
	struct tagheap_config config = { .source = TAGHEAP_FROM_COHERENT };
	struct platform_device *device;
	struct tagheap *heap;
	void *block;

	device = platform_device_register_simple("tagheap-kunit", PLATFORM_DEVID_NONE, NULL, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, device);
	get_device(&device->dev);
	heap = devm_tagheap_create(&device->dev, &(struct tagheap_config){ .unit = 1 });
	KUNIT_EXPECT_EQ(test, PTR_ERR(heap), -EINVAL);
	heap = devm_tagheap_create(&device->dev, &config);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, heap);

	block = tagheap_alloc_aligned(heap, 100, SZ_256K, GFP_KERNEL | __GFP_ZERO);
	KUNIT_EXPECT_NOT_NULL(test, block);
	KUNIT_EXPECT_TRUE(test, IS_ALIGNED(tagheap_to_dma(heap, block), SZ_256K));
	KUNIT_EXPECT_EQ(test, tagheap_free(heap, block), 0);

	platform_device_unregister(device);
	KUNIT_EXPECT_EQ(test, kref_read(&device->dev.kobj.kref), 1);
	put_device(&device->dev);
}

static void coherent_memory_that_comes_askew_is_aligned(struct kunit *test)
{
	struct platform_device *device;
	struct bus_dma_region *map;
	struct tagheap *heap;
	void *block;

	device = platform_device_register_simple("tagheap-kunit", PLATFORM_DEVID_NONE, NULL, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, device);
	/* The device frees it. */
	map = kcalloc(2, sizeof(*map), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, map);
	map->dma_start = PAGE_SIZE;
	map->size = SZ_2G + SZ_1G;
	device->dev.dma_range_map = map;

	heap = kernel_bed(test, .source = TAGHEAP_FROM_COHERENT, .dev = &device->dev);
	block = kernel_bed_alloc(test, SZ_256K, SZ_256K);
	KUNIT_EXPECT_TRUE(test, IS_ALIGNED(tagheap_to_dma(heap, block), SZ_256K));
	KUNIT_EXPECT_EQ(test, tagheap_to_dma(heap, block),
			phys_to_dma(&device->dev, virt_to_phys(block)));
	KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).capacity, SZ_256K);
	memset(block, 1, SZ_256K);
	KUNIT_EXPECT_EQ(test, tagheap_free(heap, block), 0);

	kernel_bed_exit(test);
	platform_device_unregister(device);
}

/* Growth may be in reclaim, which calls shrinkers and waits for I/O. */
static void reclaim_never_waits_for_growth(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test);
	unsigned int flags;

	tagheap_free(heap, kernel_bed_alloc(test, SZ_64K, 0));
	mutex_lock(&heap->core.grow_lock);
	KUNIT_EXPECT_NULL(test, tagheap_alloc(heap, SZ_1M, GFP_NOIO));
	KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).last_cause, TAGHEAP_CAUSE_MEMORY);
	flags = memalloc_noreclaim_save();
	KUNIT_EXPECT_EQ(test, tagheap_trim(heap), 0);
	mutex_unlock(&heap->core.grow_lock);
	KUNIT_EXPECT_EQ(test, tagheap_trim(heap), SZ_64K);
	memalloc_noreclaim_restore(flags);
	KUNIT_EXPECT_EQ(test, tagheap_free(heap, tagheap_alloc(heap, SZ_1M, GFP_NOIO)), 0);
	KUNIT_EXPECT_EQ(test, kernel_bed_stats(heap).capacity, SZ_1M);
}

static void the_checker_reports_damage(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test, .minimum = SZ_64K);

	heap->core.pool.blocks.holes++;
	KUNIT_EXPECT_EQ(test, tagheap_check(heap), -EUCLEAN);
	heap->core.pool.blocks.holes--;
}

static void realloc_refuses_what_it_cannot_do(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test, .limit = SZ_64K);
	void *block = kernel_bed_alloc(test, 100, 0);

	KUNIT_EXPECT_NULL(test, tagheap_realloc(heap, block, 200, GFP_KERNEL | __GFP_ZERO));
	KUNIT_EXPECT_NULL(test, tagheap_realloc(heap, NULL, SZ_1M, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, size_of(heap, block), 112);
	KUNIT_EXPECT_EQ(test, tagheap_free(heap, block), 0);
}

static void a_full_cache_and_bad_frees_give_errors(struct kunit *test)
{
	struct tagheap *heap = kernel_bed(test, .limit = SZ_64K);
	struct tagheap_cache *cache = tagheap_cache_create(heap, NULL, SZ_128K, 0, 0);
	void *block = kernel_bed_alloc(test, SZ_32K, 0);
	void *blocks[] = { block + 16, NULL, block };
	dma_addr_t dma = 1;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, cache);
	KUNIT_EXPECT_NULL(test, tagheap_cache_alloc_dma(cache, GFP_KERNEL, &dma));
	KUNIT_EXPECT_EQ(test, dma, 1);
	KUNIT_EXPECT_EQ(test, tagheap_cache_free(cache, block), -EINVAL);
	KUNIT_EXPECT_EQ(test, tagheap_free_bulk(heap, ARRAY_SIZE(blocks), blocks), -ENOENT);
}

static void memory_that_cannot_be_had_is_refused(struct kunit *test)
{
	struct tagheap_config config = { .source = TAGHEAP_FROM_COHERENT, .minimum = SZ_64K };
	struct platform_device *device;
	struct tagheap *heap = kernel_bed(test);

	/* Making room for it would take migration, and so I/O. */
	KUNIT_EXPECT_NULL(test, tagheap_alloc(heap, SZ_64M, GFP_NOIO));

	heap = kernel_bed(test, .source = TAGHEAP_FROM_RANGES);
	KUNIT_EXPECT_EQ(test, tagheap_add_range(heap, 0, 0, 2 * TAGHEAP_MAX_LIMIT), -ENOSPC);
	KUNIT_EXPECT_EQ(test, tagheap_add_range(heap, SZ_1G, SZ_1G, TAGHEAP_MAX_LIMIT), -ENOSPC);

	device = platform_device_register_simple("tagheap-kunit", PLATFORM_DEVID_NONE, NULL, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, device);
	device->dev.coherent_dma_mask = DMA_BIT_MASK(12);
	config.dev = &device->dev;
	KUNIT_EXPECT_EQ(test, PTR_ERR(devm_tagheap_create(&device->dev, &config)), -ENOMEM);
	platform_device_unregister(device);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(bad_settings_are_refused),
	KUNIT_CASE(blocks_are_aligned_and_apart),
	KUNIT_CASE(impossible_requests_change_nothing),
	KUNIT_CASE(zeroing_reaches_a_reused_block),
	KUNIT_CASE(a_bad_free_changes_nothing),
	KUNIT_CASE(a_common_size_gets_magazines),
	KUNIT_CASE(another_heap_refuses_a_block),
	KUNIT_CASE(contents_are_never_trusted),
	KUNIT_CASE(realloc_keeps_contents_and_alignment),
	KUNIT_CASE(a_full_heap_still_resizes_in_place),
	KUNIT_CASE(bulk_allocation_is_all_or_nothing),
	KUNIT_CASE(a_cache_keeps_alignment_and_boundary),
	KUNIT_CASE(a_cache_refuses_misuse),
	KUNIT_CASE(only_a_sleeper_grows_the_heap),
	KUNIT_CASE(magazines_are_bounded),
	KUNIT_CASE(a_large_block_is_contiguous_or_explained),
	KUNIT_CASE(dma32_pages_are_low),
	KUNIT_CASE(live_blocks_keep_their_memory),
	KUNIT_CASE(a_managed_heap_goes_with_its_device),
	KUNIT_CASE(coherent_memory_that_comes_askew_is_aligned),
	KUNIT_CASE(reclaim_never_waits_for_growth),
	KUNIT_CASE(the_checker_reports_damage),
	KUNIT_CASE(realloc_refuses_what_it_cannot_do),
	KUNIT_CASE(a_full_cache_and_bad_frees_give_errors),
	KUNIT_CASE(memory_that_cannot_be_had_is_refused),
	{}
};

static struct kunit_suite suite = {
	.name = "tagheap_kernel_api",
	.exit = kernel_bed_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
