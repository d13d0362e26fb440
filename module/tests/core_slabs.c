// SPDX-License-Identifier: GPL-2.0
/* Size classes, named caches, and the life of slabs and owners. */
#include <linux/sizes.h>

#include "core_bed.h"

static u64 alloc(struct kunit *test, struct th_owner *owner, u64 bytes)
{
	s64 offset = th_alloc(owner, bytes, 0, TH_QUICK);

	KUNIT_ASSERT_GE(test, offset, 0);
	return offset;
}

static void a_small_request_makes_a_slab(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 1024);

	KUNIT_EXPECT_EQ(test, alloc(test, &bed->owner, 33), 0);
	KUNIT_EXPECT_EQ(test, alloc(test, &bed->owner, 48), 48);
	EXPECT_LAYOUT(test, "s66 -958");
	KUNIT_EXPECT_EQ(test, alloc(test, &bed->other, 48), th_bytes(66));
	EXPECT_LAYOUT(test, "s66 s66 -892");
	alloc(test, &bed->owner, TAGHEAP_SMALL_MAX);
	alloc(test, &bed->owner, TAGHEAP_SMALL_MAX + 1);
	EXPECT_LAYOUT(test, "s66 s66 s126 64 -702");
}

static void a_slab_takes_a_small_hole_that_it_can_fill(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 1024);

	core_bed_take(test, 120, 0);
	core_bed_take(test, 32, 0);
	core_bed_take(test, 100, 0);
	core_bed_take(test, 64, 0);
	core_bed_give(test, 120);
	alloc(test, &bed->owner, th_bytes(20));
	EXPECT_LAYOUT(test, "120 -32 100 64 s80 -628");
	alloc(test, &bed->owner, th_bytes(5));
	EXPECT_LAYOUT(test, "120 s30(2) 100 64 s80 -628");
	core_bed_give(test, 152);
	alloc(test, &bed->owner, th_bytes(4));
	EXPECT_LAYOUT(test, "120 s30(2) s100 64 s80 -628");
}

static void only_the_start_of_a_live_object_is_found(struct kunit *test)
{
	for (u32 size = 1; size < TH_SLOT; size++) {
		struct core_bed *bed = core_bed(test, 256);
		struct th_ref ref;

		core_bed_take(test, 70, 0);
		alloc(test, &bed->owner, th_bytes(size));
		alloc(test, &bed->owner, th_bytes(size));
		for (u32 at = 8; at < th_bytes(256); at += 8)
			if (th_find(&bed->pool, at, &ref) !=
			    (at == th_bytes(70) || at == th_bytes(70 + size)))
				KUNIT_FAIL(test, "size %u, offset %u", size, at);
	}
}

static void each_alignment_has_its_classes(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 32768);

	core_bed_take(test, 65, 0);
	for (unsigned int order = 0; order <= TH_SLOT_SHIFT; order++) {
		for (u32 length = 1; length <= TH_SLOT; length++) {
			s64 offset = th_alloc(&bed->owner, th_bytes(length), order, TH_QUICK);
			u32 rounded = round_up(length, 1U << order);
			struct th_ref ref;

			KUNIT_ASSERT_TRUE(test, th_find(&bed->pool, offset, &ref));
			KUNIT_EXPECT_EQ(test, ref.granule % BIT(order), 0);
			KUNIT_EXPECT_EQ(test, th_ref_order(&ref), order);
			KUNIT_EXPECT_EQ(test, !!ref.slab, rounded < TH_SLOT);
			KUNIT_EXPECT_EQ(test, th_ref_length(&ref), ref.slab ? rounded : length);
			th_ref_free(&bed->owner, &ref);
		}
	}
}

static void only_the_active_slab_stays_when_empty(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 1024);

	for (u32 i = 0; i < 6; i++)
		alloc(test, &bed->owner, th_bytes(32));
	EXPECT_LAYOUT(test, "s64 s64 s64 -832");

	/* A partial slab is used before a new one is made. */
	core_bed_give(test, 32);
	KUNIT_EXPECT_EQ(test, alloc(test, &bed->owner, th_bytes(32)), th_bytes(32));
	for (u32 i = 0; i < 6; i++)
		core_bed_give(test, i * 32);
	EXPECT_LAYOUT(test, "s64 -960");

	KUNIT_EXPECT_TRUE(test, th_slabs_drain(&bed->pool.slabs));
	EXPECT_LAYOUT(test, "-1024");
	KUNIT_EXPECT_FALSE(test, th_slabs_drain(&bed->pool.slabs));
}

static void an_active_slab_outlasts_its_countdown(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 1024);
	int err = 0;

	for (u32 i = 0; i < 1000; i++)
		err |= th_free(&bed->owner, th_alloc(&bed->owner, 16, 0, TH_QUICK));
	KUNIT_EXPECT_EQ(test, err, 0);
	KUNIT_EXPECT_EQ(test, bed->pool.blocks.searches, 1);
	EXPECT_LAYOUT(test, "s64 -960");
}

static void a_new_slab_replaces_an_idle_one(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 1024);

	alloc(test, &bed->other, 16);
	core_bed_give(test, th_granules(alloc(test, &bed->owner, 16)));
	alloc(test, &bed->owner, 48);
	EXPECT_LAYOUT(test, "s64 s66 -894");
}

static void more_bins_than_may_be_active(struct kunit *test)
{
	const u32 count = TH_ACTIVE + 8;
	struct th_cache *caches = kunit_kcalloc(test, count, sizeof(*caches), GFP_KERNEL);
	struct core_bed *bed = core_bed(test, count * TH_SLOT);

	KUNIT_ASSERT_NOT_NULL(test, caches);
	for (u32 i = 0; i < count; i++)
		KUNIT_ASSERT_EQ(test, th_cache_init(&caches[i], &bed->owner, 512, 0, 0), 0);
	for (u32 i = 0; i < 2 * count; i++)
		KUNIT_EXPECT_EQ(test, th_alloc_from(&caches[i % count].bin, TH_QUICK),
				i % count * 1024 + i / count * 512);
	KUNIT_EXPECT_EQ(test, bed->pool.slabs.actives, TH_ACTIVE);
}

static void slabs_grow_with_their_bin(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 65536);
	const struct th_bin *bin = th_owner_bin(&bed->owner, 256, 0);

	alloc(test, &bed->owner, 256);
	KUNIT_EXPECT_EQ(test, bin->active->count, 4);
	for (u32 i = 0; i < 2000; i++)
		alloc(test, &bed->owner, 256);
	KUNIT_EXPECT_EQ(test, bin->active->count, TH_SLAB_OBJECTS);
}

static void without_records_a_size_class_gives_a_block(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 0);

	KUNIT_ASSERT_EQ(test, th_blocks_prepare(&bed->pool.blocks, 0, 256, GFP_KERNEL), 0);
	th_blocks_add(&bed->pool.blocks, 0, 256);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, 40, 0, TH_QUICK), -ENOBUFS);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, 40, 0, TH_THOROUGH), 0);
	EXPECT_LAYOUT(test, "3(61) -192");
}

static void a_quota_counts_whole_slabs(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 1024);

	bed->owner.quota = 110;
	core_bed_take(test, 100, 0);
	alloc(test, &bed->owner, 64);
	alloc(test, &bed->owner, 64);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, 64, 0, TH_THOROUGH), -EDQUOT);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, 2048, 0, TH_THOROUGH), -EDQUOT);
	EXPECT_LAYOUT(test, "100 s8(20) -896");
}

static void many_objects_at_once(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 1024);
	struct th_owner *owner = &bed->owner;
	u64 mask;

	alloc(test, owner, 128);
	KUNIT_EXPECT_EQ(test, th_alloc_many(th_owner_bin(owner, 128, 0), TH_QUICK, &mask), 128);
	KUNIT_EXPECT_EQ(test, mask, 0x7f);

	KUNIT_EXPECT_EQ(test, th_free_many(owner, 128, 0x06), -EINVAL);
	KUNIT_EXPECT_EQ(test, th_free_many(owner, 128, 0xff), -ENOENT);
	KUNIT_EXPECT_EQ(test, th_free_many(&bed->other, 128, 0x05), -EACCES);
	KUNIT_EXPECT_EQ(test, th_free_many(owner, 128, 0x05), 0);
	KUNIT_EXPECT_EQ(test, th_free_many(owner, 256, 0x03), -ENOENT);
	KUNIT_EXPECT_EQ(test, th_owner_usage(owner).count, 6);
	KUNIT_EXPECT_EQ(test, th_owner_usage(owner).bytes, 6 * 128);
}

static void a_cache_checks_its_settings(struct kunit *test)
{
	static const u64 bad[][3] = {
		{ 0, 0, 0 }, { TAGHEAP_MAX_CACHE_BYTES + 1, 0, 0 }, { 64, 48, 0 },
		{ 64, 2 * TAGHEAP_MAX_CACHE_BYTES, 0 }, { 64, 0, 96 }, { 65, 0, 64 },
	};
	struct core_bed *bed = core_bed(test, 0);
	struct th_cache cache;

	for (unsigned int i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_EQ(test, th_cache_init(&cache, &bed->owner, bad[i][0], bad[i][1],
						    bad[i][2]), -EINVAL);
}

static void a_cache_keeps_alignment_and_boundary(struct kunit *test)
{
	static const u32 settings[][3] = {
		{ 96, 32, 4096 }, { 96, 16, 128 }, { 3000, 16, 4096 }, { 5000, 64, SZ_64K },
		{ 40, 4096, SZ_1M }, { 1100, 16, 2048 }, { SZ_1M, SZ_1M, SZ_1M },
	};
	struct th_cache *cache = kunit_kzalloc(test, sizeof(*cache), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, cache);
	for (unsigned int i = 0; i < ARRAY_SIZE(settings); i++) {
		u32 bytes = settings[i][0], align = settings[i][1], boundary = settings[i][2];
		struct core_bed *bed = core_bed(test, SZ_4M / TH_GRANULE);
		s64 offsets[100];
		u32 count = min_t(u32, ARRAY_SIZE(offsets), 3 * SZ_1M / bytes);

		core_bed_take(test, 65, 0);
		KUNIT_ASSERT_EQ(test, th_cache_init(cache, &bed->owner, bytes, align, boundary), 0);
		for (u32 n = 0; n < count; n++) {
			offsets[n] = th_alloc_from(&cache->bin, TH_QUICK);
			KUNIT_ASSERT_GE(test, offsets[n], 0);
			KUNIT_EXPECT_EQ(test, offsets[n] & (align - 1), 0);
			KUNIT_EXPECT_LE(test, (offsets[n] & (boundary - 1)) + bytes, boundary);
		}
		EXPECT_SOUND(test);
		while (count--) {
			KUNIT_ASSERT_EQ(test, th_cache_destroy(cache), -EBUSY);
			core_bed_give(test, th_granules(offsets[count]));
		}
		KUNIT_EXPECT_EQ(test, th_cache_destroy(cache), 0);
		EXPECT_LAYOUT(test, "65 -262079");
	}
}

static void short_of_space_a_bounded_cache_takes_one_object(struct kunit *test)
{
	struct th_cache *cache = kunit_kzalloc(test, sizeof(*cache), GFP_KERNEL);
	struct core_bed *bed = core_bed(test, 1024);

	KUNIT_ASSERT_NOT_NULL(test, cache);
	KUNIT_ASSERT_EQ(test, th_cache_init(cache, &bed->owner, 96, 0, 4096), 0);
	core_bed_take(test, 200, 0);
	KUNIT_EXPECT_EQ(test, th_alloc_from(&cache->bin, TH_THOROUGH), th_bytes(200));
	EXPECT_LAYOUT(test, "200 s6(50) -768");
}

static void a_short_block_cannot_outgrow_the_quota(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 1024);
	struct th_move move;

	bed->owner.quota = 10;
	core_bed_take(test, 5, 0);
	KUNIT_EXPECT_EQ(test, th_resize(&bed->owner, 0, th_bytes(11), TH_QUICK, &move), -EDQUOT);
	KUNIT_EXPECT_EQ(test, th_resize(&bed->owner, 0, th_bytes(10), TH_QUICK, &move), 0);
	EXPECT_LAYOUT(test, "10(54) -960");
}

static void release_finds_a_block_that_slid_down(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 256);
	struct th_move move;

	alloc(test, &bed->other, th_bytes(128));
	core_bed_take(test, 128, 0);
	KUNIT_ASSERT_EQ(test, th_free(&bed->other, 0), 0);
	KUNIT_ASSERT_EQ(test, th_resize(&bed->owner, 2048, 3000, TH_QUICK, &move), 0);
	th_resize_finish(&bed->owner, &move);
	KUNIT_EXPECT_TRUE(test, th_owner_release(&bed->owner, TH_STEPS));
	EXPECT_LAYOUT(test, "-256");
}

static void release_frees_one_owner_in_steps(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 1024);
	unsigned int calls = 1;

	alloc(test, &bed->other, th_bytes(100));
	alloc(test, &bed->owner, th_bytes(110));
	alloc(test, &bed->owner, 16);
	alloc(test, &bed->other, 16);
	alloc(test, &bed->owner, th_bytes(120));
	alloc(test, &bed->other, th_bytes(130));
	while (!th_owner_release(&bed->owner, 1))
		calls++;
	KUNIT_EXPECT_EQ(test, calls, 4);
	EXPECT_LAYOUT(test, "100 -174 s64 -120 130 -436");
}

static void statistics_add_up(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 1024);
	struct tagheap_stats stats = {};

	core_bed_take(test, 100, 0);
	alloc(test, &bed->other, 20);
	alloc(test, &bed->other, 32);
	core_bed_take(test, 200, 0);
	core_bed_give(test, 0);
	EXPECT_LAYOUT(test, "-100 s64 200 -660");

	th_pool_stats(&bed->pool, th_bytes(bed->pool.blocks.high), &stats);
	KUNIT_EXPECT_EQ(test, stats.capacity, th_bytes(1024));
	KUNIT_EXPECT_EQ(test, stats.used, th_bytes(204));
	KUNIT_EXPECT_EQ(test, stats.free, th_bytes(760));
	KUNIT_EXPECT_EQ(test, stats.overhead, th_bytes(60));
	KUNIT_EXPECT_EQ(test, stats.largest_free, th_bytes(660));
	KUNIT_EXPECT_EQ(test, stats.blocks, 3);
	KUNIT_EXPECT_EQ(test, stats.holes, 2);
	KUNIT_EXPECT_EQ(test, stats.slabs, 1);
	/* One leaf of tags and one of records, each with a directory. */
	KUNIT_EXPECT_EQ(test, stats.peak_footprint,
			th_bytes(364) + sizeof(bed->pool) + 2 * sizeof(bed->owner) +
			2 * (TH_LEAF_SIZE + 16 * sizeof(void *)));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_small_request_makes_a_slab),
	KUNIT_CASE(a_slab_takes_a_small_hole_that_it_can_fill),
	KUNIT_CASE(only_the_start_of_a_live_object_is_found),
	KUNIT_CASE(each_alignment_has_its_classes),
	KUNIT_CASE(only_the_active_slab_stays_when_empty),
	KUNIT_CASE(an_active_slab_outlasts_its_countdown),
	KUNIT_CASE(a_new_slab_replaces_an_idle_one),
	KUNIT_CASE(more_bins_than_may_be_active),
	KUNIT_CASE(slabs_grow_with_their_bin),
	KUNIT_CASE(without_records_a_size_class_gives_a_block),
	KUNIT_CASE(a_quota_counts_whole_slabs),
	KUNIT_CASE(many_objects_at_once),
	KUNIT_CASE(a_cache_checks_its_settings),
	KUNIT_CASE(a_cache_keeps_alignment_and_boundary),
	KUNIT_CASE(short_of_space_a_bounded_cache_takes_one_object),
	KUNIT_CASE(a_short_block_cannot_outgrow_the_quota),
	KUNIT_CASE(release_finds_a_block_that_slid_down),
	KUNIT_CASE(release_frees_one_owner_in_steps),
	KUNIT_CASE(statistics_add_up),
	{}
};

static struct kunit_suite suite = {
	.name = "tagheap_core_slabs",
	.init = core_bed_init,
	.exit = core_bed_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
