// SPDX-License-Identifier: GPL-2.0
/* What blocks and slabs promise whatever the state and the request. */
#include <linux/prandom.h>
#include <linux/sizes.h>

#include "core_bed.h"
#include "core_model.h"

static void random_operations_match_the_model(struct kunit *test)
{
	for (u64 seed = 0; seed < (th_test_soak ? 40 : 4); seed++) {
		struct core_run run = { .seed = seed, .ops = 2000, .check_every = 20 };
		const char *fault = core_model_run(&run);

		KUNIT_ASSERT_TRUE_MSG(test, !fault, "seed %llu, operation %u, line %u: %s", seed,
				      run.ops, run.line, fault);
		KUNIT_EXPECT_GT(test, run.granted, run.ops / 4);
		cond_resched();
	}
}

static void the_largest_free_size_can_be_allocated(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 4096);
	struct th_owner *owner = &bed->owner;
	struct rnd_state random;
	s64 live[64];

	memset(live, -1, sizeof(live));
	prandom_seed_state(&random, 1);
	for (u32 state = 0; state < 10000; state++) {
		u32 draw = prandom_u32_state(&random);
		s64 *block = &live[draw % ARRAY_SIZE(live)], offset;
		u64 largest;

		if (*block >= 0)
			core_bed_give(test, th_granules(*block));
		*block = th_alloc(owner, 1 + (draw >> 8) % 3000, draw >> 30, TH_QUICK);

		th_slabs_drain(&bed->pool.slabs);
		largest = th_bytes(th_search_largest(&bed->pool.blocks));
		if (largest >= TAGHEAP_SMALL_MAX)
			KUNIT_ASSERT_EQ(test, th_alloc(owner, largest + 1, 0, TH_THOROUGH),
					-ENOSPC);
		if (!largest)
			continue;
		offset = th_alloc(owner, largest, 0, TH_THOROUGH);
		KUNIT_ASSERT_GE(test, offset, 0);
		if (state % 100 == 0)
			EXPECT_SOUND(test);
		core_bed_give(test, th_granules(offset));
	}
}

static void an_aligned_request_takes_no_more_than_its_size(struct kunit *test)
{
	const u32 length = SZ_2M / TH_GRANULE;

	core_bed(test, 3 * length);
	for (u32 i = 0; i < 3; i++)
		core_bed_take(test, length, 0);
	core_bed_give(test, length);
	KUNIT_EXPECT_EQ(test, core_bed_take(test, length, th_align_order(SZ_2M)), length);
	EXPECT_LAYOUT(test, "131072 131072 131072");
}

static void alignment_is_not_measured_from_the_extent(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 0);
	unsigned int order = th_align_order(SZ_1M);

	core_bed_add(test, th_granules(SZ_1M + SZ_4K), th_granules(SZ_2M + SZ_64K));
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, SZ_64K, order, TH_QUICK), SZ_2M);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, SZ_64K, order, TH_THOROUGH), -ENOSPC);
	EXPECT_LAYOUT(test, "-65280 4096");
}

static void expect_too_large(struct kunit *test, u64 bytes)
{
	struct th_owner *owner = &((struct core_bed *)test->priv)->owner;
	struct th_move move;

	if (th_alloc(owner, bytes, 0, TH_THOROUGH) != -ENOSPC ||
	    th_alloc(owner, bytes, 3, TH_QUICK) != -ENOSPC ||
	    th_alloc_at(owner, th_bytes(512), bytes) != -ENOSPC ||
	    th_resize(owner, 0, bytes, TH_THOROUGH, &move) != -ENOSPC ||
	    th_resize(owner, th_bytes(64), bytes, TH_THOROUGH, &move) != -ENOSPC)
		KUNIT_FAIL(test, "%llu bytes were not refused", bytes);
}

static void huge_requests_do_not_wrap(struct kunit *test)
{
	static const u64 sizes[] = {
		U32_MAX, BIT_ULL(32) + 16, TAGHEAP_MAX_LIMIT, TAGHEAP_MAX_LIMIT + 1,
		BIT_ULL(36) - 1, BIT_ULL(36), BIT_ULL(36) + 16, BIT_ULL(36) + 2048, BIT_ULL(63),
	};
	struct th_owner *owner = &core_bed(test, 1024)->owner;
	struct th_move move;

	KUNIT_ASSERT_EQ(test, th_alloc(owner, 16, 0, TH_QUICK), 0);
	core_bed_take(test, 100, 0);
	for (unsigned int i = 0; i < ARRAY_SIZE(sizes); i++)
		expect_too_large(test, sizes[i]);
	for (u64 below = 0; below < 4096; below++)
		expect_too_large(test, U64_MAX - below);

	for (unsigned int shift = 14; shift < 64; shift++)
		KUNIT_EXPECT_EQ(test, th_alloc(owner, 16, th_align_order(BIT_ULL(shift)), TH_QUICK),
				-ENOSPC);
	KUNIT_EXPECT_EQ(test, th_alloc(owner, 0, 0, TH_QUICK), -EINVAL);
	KUNIT_EXPECT_EQ(test, th_alloc(owner, 0, 2, TH_QUICK), -EINVAL);
	KUNIT_EXPECT_EQ(test, th_alloc(owner, 0, 8, TH_QUICK), -EINVAL);
	KUNIT_EXPECT_EQ(test, th_resize(owner, 0, 0, TH_QUICK, &move), -EINVAL);
	KUNIT_EXPECT_EQ(test, th_resize(owner, th_bytes(64), 0, TH_QUICK, &move), -EINVAL);
	EXPECT_LAYOUT(test, "s64 100 -860");
	KUNIT_EXPECT_EQ(test, th_owner_usage(owner).count, 2);
}

#define ARENA		SZ_32K
#define NEIGHBOUR	2000
#define NEIGHBOUR_MARK	0x5a

enum surroundings {
	FREE_BEFORE	= BIT(0),
	FREE_AFTER	= BIT(1),
	FULL		= BIT(2),
	SURROUNDINGS	= BIT(3),
};

static void fill_up(struct kunit *test, struct th_owner *owner)
{
	u32 largest;

	while ((largest = th_search_largest(&owner->pool->blocks)))
		KUNIT_ASSERT_GE(test, th_alloc_block(owner, th_bytes(largest), 0, TH_THOROUGH), 0);
}

/* A neighbour is either freed or filled with its mark. */
static void settle(struct kunit *test, u8 *arena, struct th_owner *owner, s64 offset, bool free)
{
	KUNIT_ASSERT_GE(test, offset, 0);
	memset(arena + offset, NEIGHBOUR_MARK, NEIGHBOUR);
	if (free)
		KUNIT_ASSERT_EQ(test, th_free(owner, offset), 0);
}

static bool is_intact(const u8 *arena, struct th_owner *owner, s64 offset)
{
	return !memchr_inv(arena + offset, NEIGHBOUR_MARK, NEIGHBOUR) && !th_free(owner, offset);
}

static void resize_among(struct kunit *test, u8 *arena, enum surroundings around, u64 from, u64 to,
			 unsigned int order)
{
	struct core_bed *bed = core_bed(test, ARENA / TH_GRANULE);
	struct th_owner *owner = &bed->owner, *other = &bed->other;
	s64 before = th_alloc(other, NEIGHBOUR, 0, TH_QUICK);
	s64 offset = th_alloc(owner, from, order, TH_QUICK);
	s64 after = th_alloc(other, NEIGHBOUR, 0, TH_QUICK);
	struct th_move move;
	struct th_ref ref;
	int err;

	KUNIT_ASSERT_GE(test, offset, 0);
	KUNIT_ASSERT_GE(test, th_alloc(other, NEIGHBOUR, 0, TH_QUICK), 0);
	if (around & FULL)
		fill_up(test, other);
	settle(test, arena, other, before, around & FREE_BEFORE);
	settle(test, arena, other, after, around & FREE_AFTER);
	for (u64 i = 0; i < from; i += sizeof(u64))
		*(u64 *)&arena[offset + i] = ~i;

	err = th_resize(owner, offset, to, TH_THOROUGH, &move);
	if (err) {
		KUNIT_EXPECT_EQ(test, err, -ENOSPC);
		KUNIT_EXPECT_TRUE(test, around & FULL && to > from);
		to = from;
	} else if (move.to != move.from) {
		memmove(arena + move.to, arena + move.from, min(move.old_bytes, move.new_bytes));
		th_resize_finish(owner, &move);
		offset = move.to;
	}

	KUNIT_ASSERT_EQ(test, th_find_own(owner, offset, &ref), 0);
	KUNIT_EXPECT_GE(test, th_bytes(th_ref_length(&ref)), to);
	KUNIT_EXPECT_EQ(test, ref.granule % BIT(order), 0);
	KUNIT_EXPECT_EQ(test, th_ref_order(&ref), order);
	for (u64 i = 0; i < min(from, to); i += sizeof(u64))
		if (*(u64 *)&arena[offset + i] != ~i)
			KUNIT_FAIL(test, "%llu to %llu bytes lost byte %llu", from, to, i);
	memset(arena + offset, 0, to);
	KUNIT_EXPECT_TRUE(test, around & FREE_BEFORE || is_intact(arena, other, before));
	KUNIT_EXPECT_TRUE(test, around & FREE_AFTER || is_intact(arena, other, after));
	EXPECT_SOUND(test);
}

static void a_resize_keeps_contents_and_alignment(struct kunit *test)
{
	static const u64 sizes[] = { 40, TAGHEAP_SMALL_MAX, 1024, 2504, 6000 };
	static const unsigned int orders[] = { 0, 2, 7 };
	u8 *arena = kunit_kzalloc(test, ARENA, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, arena);
	for (enum surroundings around = 0; around < SURROUNDINGS; around++)
		for (const u64 *from = sizes; from < sizes + ARRAY_SIZE(sizes); from++)
			for (const u64 *to = sizes; to < sizes + ARRAY_SIZE(sizes); to++)
				for (unsigned int i = 0; i < ARRAY_SIZE(orders); i++)
					resize_among(test, arena, around, *from, *to, orders[i]);
}

static void offsets_beyond_4_gib_are_exact(struct kunit *test)
{
	const u64 capacity = 5ULL * SZ_1G, each = 3 * SZ_1M + 16, giant = SZ_4G + SZ_4K;
	struct core_bed *bed = core_bed(test, th_granules(capacity));
	struct tagheap_stats stats = {};

	for (u64 i = 0; i < 1600; i++)
		KUNIT_ASSERT_EQ(test, th_alloc(&bed->owner, each - 8, 0, TH_QUICK), i * each);
	th_pool_stats(&bed->pool, 0, &stats);
	KUNIT_EXPECT_EQ(test, stats.capacity, capacity);
	KUNIT_EXPECT_EQ(test, stats.used, 1600 * each);
	KUNIT_EXPECT_EQ(test, stats.free, capacity - 1600 * each);
	KUNIT_EXPECT_EQ(test, th_free(&bed->owner, SZ_4G), -ENOENT);
	KUNIT_EXPECT_EQ(test, th_free(&bed->owner, BIT_ULL(36)), -ENOENT);

	for (u64 i = 0; i < 1600; i++)
		KUNIT_ASSERT_EQ(test, th_free(&bed->owner, i * each), 0);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, giant, 0, TH_QUICK), 0);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, 16, 0, TH_QUICK), giant);
	KUNIT_EXPECT_EQ(test, th_owner_usage(&bed->owner).bytes, giant + 16);
	KUNIT_EXPECT_EQ(test, th_bytes(th_search_largest(&bed->pool.blocks)),
			capacity - giant - 1024);

	/* The checker takes its time over so many tags. */
	if (!th_test_soak)
		core_bed(test, 0);
}

static void the_last_offsets_of_the_largest_heap_work(struct kunit *test)
{
	const u32 end = th_granules(TAGHEAP_MAX_LIMIT);
	struct core_bed *bed = core_bed(test, 0);

	core_bed_add(test, end - 256, end);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, 16, 31, TH_THOROUGH), -ENOSPC);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, 16, 32, TH_THOROUGH), -ENOSPC);
	KUNIT_EXPECT_EQ(test, core_bed_take(test, 128, 0), end - 256);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, 1000, 0, TH_QUICK), th_bytes(end - 128));
	EXPECT_LAYOUT(test, "128 s126 -2");
}

static struct kunit_case cases[] = {
	KUNIT_CASE(random_operations_match_the_model),
	KUNIT_CASE(the_largest_free_size_can_be_allocated),
	KUNIT_CASE(an_aligned_request_takes_no_more_than_its_size),
	KUNIT_CASE(alignment_is_not_measured_from_the_extent),
	KUNIT_CASE(huge_requests_do_not_wrap),
	KUNIT_CASE(a_resize_keeps_contents_and_alignment),
	KUNIT_CASE(offsets_beyond_4_gib_are_exact),
	KUNIT_CASE(the_last_offsets_of_the_largest_heap_work),
	{}
};

static struct kunit_suite suite = {
	.name = "tagheap_core_promises",
	.init = core_bed_init,
	.exit = core_bed_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
