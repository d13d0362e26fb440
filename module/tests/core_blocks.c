// SPDX-License-Identifier: GPL-2.0
/* The exact layout after each way to split, coalesce, resize, grow and trim, and the searches. */
#include "core_bed.h"

#define ROW_BLOCKS 5
#define ROW_ORDERS (5 * 4 * 3 * 2)

/* Fill a new pool with blocks of these lengths, which end with 0, then free the negative ones. */
static struct core_bed *lay_out_for(struct kunit *test, enum tagheap_policy policy, u32 size,
				    const int *lengths)
{
	struct core_bed *bed = core_bed_reset(test, policy, size);
	u32 at = 0;

	for (const int *length = lengths; *length; length++)
		core_bed_take(test, abs(*length), 0);
	for (const int *length = lengths; *length; at += abs(*length++))
		if (*length < 0)
			core_bed_give(test, at);
	return bed;
}

#define lay_out_row(test, size, lengths) lay_out_for(test, TAGHEAP_SEGREGATED, size, lengths)
#define lay_out(test, size, ...) lay_out_row(test, size, ((const int[]){ __VA_ARGS__, 0 }))

static void an_extent_lies_between_prologue_and_epilogue(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 1024);
	const struct th_tag *first = th_tag(&bed->pool.blocks, 0);
	const struct th_tag *last = th_tag(&bed->pool.blocks, 16);

	EXPECT_LAYOUT(test, "-1024");
	KUNIT_EXPECT_EQ(test, first->footer, TH_EDGE);
	KUNIT_EXPECT_EQ(test, last->footer, th_word(TH_FREE, 0));
	KUNIT_EXPECT_EQ(test, last->header, TH_EDGE);
	KUNIT_EXPECT_EQ(test, last->size, 0);
}

static void splitting(struct kunit *test)
{
	static const struct {
		u32 length;
		unsigned int order;
		const char *layout;
	} cases[] = {
		{ 100, 0, "70 100 -170 684" },
		{ 270, 0, "70 270 684" },
		/* The rest is split off only if it reaches into another slot. */
		{ 249, 0, "70 249 -21 684" },
		{ 250, 0, "70 250(20) 684" },
		/* So does every block. */
		{ 58,  0, "70 58 -212 684" },
		{ 1,   0, "70 1(57) -212 684" },
		{ 100, 1, "70 100 -170 684" },
		{ 100, 4, "70 (10)100 -160 684" },
		{ 100, 6, "70 -58 100 -112 684" },
		{ 212, 7, "70 -58 212 684" },
		{ 70,  8, "70 -186 70(14) 684" },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		u32 payload;

		lay_out(test, 1024, 70, -270, 684);
		payload = core_bed_take(test, cases[i].length, cases[i].order);
		EXPECT_LAYOUT(test, cases[i].layout);
		core_bed_give(test, payload);
		EXPECT_LAYOUT(test, "70 -270 684");
	}
}

static void coalescing(struct kunit *test)
{
	static const struct {
		int lengths[ROW_BLOCKS + 1];
		u32 payload;
		const char *layout;
	} cases[] = {
		{ { 100,  110, 120,  130, 180 }, 210, "100 110 -120 130 180" },
		{ { 100, -110, 120,  130, 180 }, 210, "100 -230 130 180" },
		{ { 100,  110, 120, -130, 180 }, 210, "100 110 -250 180" },
		{ { 100, -110, 120, -130, 180 }, 210, "100 -360 180" },
		{ { 100,  110, 120,  130, 180 },   0, "-100 110 120 130 180" },
		{ { 100, -110, 120,  130, 180 },   0, "-210 120 130 180" },
		{ { 100,  110, 120,  130, 180 }, 460, "100 110 120 130 -180" },
		{ { 100,  110, 120, -130, 180 }, 460, "100 110 120 -310" },
		{ { -100, 360, -180 },		 100, "-640" },
		{ { 640 },			   0, "-640" },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct core_bed *bed = lay_out_row(test, 640, cases[i].lengths);

		core_bed_give(test, cases[i].payload);
		KUNIT_EXPECT_EQ(test, th_free(&bed->owner, th_bytes(cases[i].payload)), -ENOENT);
		EXPECT_LAYOUT(test, cases[i].layout);
	}
}

/* The layout of a row of blocks, of which those in @freed are free. */
static void predict(char *text, size_t room, const int *lengths, unsigned long freed)
{
	int at = 0, hole = 0;

	for (unsigned int i = 0; i < ROW_BLOCKS; i++) {
		hole -= freed & BIT(i) ? lengths[i] : 0;
		if (freed & BIT(i) && freed & BIT(i + 1))
			continue;
		at += scnprintf(text + at, room - at, "%s%d", at ? " " : "", hole ?: lengths[i]);
		hole = 0;
	}
}

static void every_order_of_frees(struct kunit *test)
{
	/* Equal sizes share a list, so holes leave it from its start, middle and end. */
	static const int rows[][ROW_BLOCKS + 1] = {
		{ 64, 64, 64, 64, 64 }, { 127, 1, 127, 1, 64 }, { 70, 59, 63, 64, 64 },
	};

	for (unsigned int n = 0; n < ARRAY_SIZE(rows) * ROW_ORDERS; n++) {
		const int *lengths = rows[n / ROW_ORDERS];
		unsigned int left[] = { 0, 1, 2, 3, 4 }, digits = n % ROW_ORDERS;
		unsigned long freed = 0;
		char layout[64];

		lay_out_row(test, 320, lengths);
		for (unsigned int count = ROW_BLOCKS; count; digits /= count--) {
			unsigned int victim = left[digits % count];
			u32 payload = 0;

			left[digits % count] = left[count - 1];
			for (unsigned int i = 0; i < victim; i++)
				payload += lengths[i];
			core_bed_give(test, payload);
			freed |= BIT(victim);
			predict(layout, sizeof(layout), lengths, freed);
			KUNIT_ASSERT_STREQ(test, core_bed_layout(test), layout);
		}
		KUNIT_ASSERT_STREQ(test, layout, "-320");
	}
}

static void resizing(struct kunit *test)
{
	static const struct {
		int before, after;
		u32 length;
		u32 to;
		const char *layout;
	} cases[] = {
		{  200,  200, 100, 200, "200 100 -100 200 -1448" },
		{  200,  200, 190, 200, "200 190(10) 200 -1448" },
		{  200, -200, 190, 200, "200 190 -210 64 -1384" },
		{  200, -200, 300, 200, "200 300 -100 64 -1384" },
		{  200, -200, 390, 200, "200 390(10) 64 -1384" },
		{ -200, -200, 400, 200, "-200 400 64 -1384" },
		{ -200,  200, 201,   0, "201 -199 200 -1448" },
		{ -200,  200, 400,   0, "400 200 -1448" },
		{ -200, -200, 401,   0, "401 -199 64 -1384" },
		{ -200, -200, 600,   0, "600 64 -1384" },
		{  200,  200, 201, 600, "200 -200 200 201 -1247" },
		{ -200, -200, 601, 664, "-600 64 601 -783" },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		/* A last block keeps a hole after it apart from the top one. */
		int after = cases[i].after;
		int last = after < 0 ? 64 : 0;
		u64 offset = th_bytes(200), bytes = th_bytes(cases[i].length);
		struct core_bed *bed;
		struct th_move move;

		bed = lay_out(test, 2048, cases[i].before, 200, after, last);
		KUNIT_ASSERT_EQ(test, th_resize(&bed->owner, offset, bytes, TH_QUICK, &move), 0);
		KUNIT_EXPECT_EQ(test, move.to, th_bytes(cases[i].to));
		if (move.to != move.from)
			th_resize_finish(&bed->owner, &move);
		EXPECT_LAYOUT(test, cases[i].layout);
	}
}

static void added_space_joins_what_it_touches(struct kunit *test)
{
	core_bed(test, 128);
	core_bed_take(test, 128, 0);
	core_bed_add(test, 512, 640);
	EXPECT_LAYOUT(test, "128 | -128");
	core_bed_add(test, 128, 256);
	EXPECT_LAYOUT(test, "128 -128 | -128");
	core_bed_add(test, 448, 512);
	EXPECT_LAYOUT(test, "128 -128 | -192");
	core_bed_add(test, 256, 448);
	EXPECT_LAYOUT(test, "128 -512");
}

static void removed_space_cuts_an_extent(struct kunit *test)
{
	static const struct {
		int lengths[4];
		u32 hole, start, end;
		const char *layout;
	} cases[] = {
		{ { 0 },		0,   0,   640, "" },
		{ { 0 },		0,   0,   128, "-512" },
		{ { 0 },		0,   512, 640, "-512" },
		{ { 0 },		0,   128, 256, "-128 | -384" },
		{ { 128, -256, 256 },	128, 128, 384, "128 | 256" },
		{ { 100, -400, 140 },	100, 128, 384, "100 -28 | -116 140" },
		{ { 128 },		128, 128, 640, "128" },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct core_bed *bed = lay_out_row(test, 640, cases[i].lengths);
		char *before = kunit_kzalloc(test, sizeof(bed->layout), GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, before);
		strscpy(before, core_bed_layout(test), sizeof(bed->layout));
		th_blocks_remove(&bed->pool.blocks, cases[i].hole, cases[i].start, cases[i].end);
		EXPECT_LAYOUT(test, cases[i].layout);
		core_bed_add(test, cases[i].start, cases[i].end);
		EXPECT_LAYOUT(test, before);
	}
}

static void shedding_frees_only_the_leaves_between_extents(struct kunit *test)
{
	const u32 leaf = TH_LEAF_SLOTS * TH_SLOT;
	struct th_blocks *blocks = &core_bed(test, 5 * leaf)->pool.blocks;

	KUNIT_EXPECT_EQ(test, blocks->tags.filled, 6);
	th_blocks_remove(blocks, 0, leaf, 4 * leaf);
	th_blocks_shed(blocks, leaf, 4 * leaf);
	KUNIT_EXPECT_EQ(test, blocks->tags.filled, 4);
	EXPECT_LAYOUT(test, "-16384 | -16384");
}

static void allocating_at_an_offset(struct kunit *test)
{
	struct th_owner *owner = &lay_out(test, 1024, 100, -400, 524)->owner;

	KUNIT_EXPECT_EQ(test, th_alloc_at(owner, th_bytes(99), th_bytes(100)), -ENOSPC);
	KUNIT_EXPECT_EQ(test, th_alloc_at(owner, th_bytes(401), th_bytes(100)), -ENOSPC);
	KUNIT_EXPECT_EQ(test, th_alloc_at(owner, th_bytes(200), th_bytes(100)), th_bytes(200));
	KUNIT_EXPECT_EQ(test, th_alloc_at(owner, th_bytes(400), th_bytes(100)), th_bytes(400));
	EXPECT_LAYOUT(test, "100 -100 100 -100 100 524");
}

static void each_policy_picks_its_own_hole(struct kunit *test)
{
	static const int lengths[] = { -300, 64, -100, 64, -200, 64, 0 };
	static const char *const layouts[] = {
		[TAGHEAP_SEGREGATED]	= "-300 64 70 -30 64 -200 64 -232",
		[TAGHEAP_EXPLICIT]	= "-300 64 -100 64 70 -130 64 -232",
		[TAGHEAP_IMPLICIT]	= "70 -230 64 -100 64 -200 64 -232",
	};

	for (unsigned int policy = 0; policy < ARRAY_SIZE(layouts); policy++) {
		lay_out_for(test, policy, 1024, lengths);
		core_bed_take(test, 70, 0);
		EXPECT_LAYOUT(test, layouts[policy]);
	}
}

static void the_top_hole_is_used_last(struct kunit *test)
{
	lay_out(test, 1024, -800, 124);
	core_bed_take(test, 100, 0);
	EXPECT_LAYOUT(test, "100 -700 124 -100");
}

static void every_size_has_its_list(struct kunit *test)
{
	for (unsigned int list = 1; list < TH_TOP_LIST; list++) {
		KUNIT_ASSERT_EQ(test, th_size_list(th_list_floor(list)), list);
		KUNIT_ASSERT_EQ(test, th_size_list(th_list_floor(list) - 1), list - 1);
	}
	KUNIT_EXPECT_EQ(test, th_size_list(U32_MAX), TH_TOP_LIST - 1);
}

/* A full pool but for one hole of 129 at 0, which is on its list behind @decoys of 128. */
static struct core_bed *hide_a_fit(struct kunit *test, u32 decoys)
{
	struct core_bed *bed = core_bed(test, 256 + decoys * 192);

	core_bed_take(test, 129, 0);
	core_bed_take(test, 127, 0);
	for (u32 i = 0; i < decoys; i++) {
		core_bed_take(test, 128, 0);
		core_bed_take(test, 64, 0);
	}
	core_bed_give(test, 0);
	for (u32 i = 0; i < decoys; i++)
		core_bed_give(test, 256 + i * 192);
	bed->pool.blocks.visits = 0;
	return bed;
}

static void only_a_thorough_search_finishes_a_list(struct kunit *test)
{
	struct core_bed *bed = hide_a_fit(test, 100);

	KUNIT_EXPECT_EQ(test, th_search_largest(&bed->pool.blocks), 129);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, th_bytes(129), 0, TH_QUICK), -ENOSPC);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, th_bytes(129), 0, TH_SWEPT), -ENOSPC);
	KUNIT_EXPECT_LE(test, bed->pool.blocks.visits, 16);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, th_bytes(129), 0, TH_THOROUGH), 0);
}

static void a_sweep_does_that_in_pieces(struct kunit *test)
{
	struct core_bed *bed = hide_a_fit(test, 100);
	struct th_sweep sweep = { .length = 130 };
	unsigned int calls = 1;

	while (!th_blocks_sweep(&bed->pool.blocks, &sweep, 10))
		calls++;
	KUNIT_EXPECT_EQ(test, calls, 11);
	KUNIT_EXPECT_EQ(test, bed->pool.blocks.visits, 101);
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, th_bytes(130), 0, TH_SWEPT), -ENOSPC);

	/* The hole that it would look at next may be gone by then. */
	sweep = (struct th_sweep){ .length = 129 };
	KUNIT_ASSERT_FALSE(test, th_blocks_sweep(&bed->pool.blocks, &sweep, 10));
	KUNIT_ASSERT_GE(test, th_alloc_at(&bed->owner, sweep.slot * TH_PITCH, th_bytes(128)), 0);
	KUNIT_EXPECT_TRUE(test, th_blocks_sweep(&bed->pool.blocks, &sweep, 100));
	KUNIT_EXPECT_EQ(test, th_alloc(&bed->owner, th_bytes(129), 0, TH_SWEPT), 0);
}

static void the_search_for_the_largest_hole_is_bounded(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, th_search_largest(&hide_a_fit(test, 4095)->pool.blocks), 129);
	KUNIT_EXPECT_EQ(test, th_search_largest(&hide_a_fit(test, 4096)->pool.blocks), 128);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(an_extent_lies_between_prologue_and_epilogue),
	KUNIT_CASE(splitting),
	KUNIT_CASE(coalescing),
	KUNIT_CASE(every_order_of_frees),
	KUNIT_CASE(resizing),
	KUNIT_CASE(added_space_joins_what_it_touches),
	KUNIT_CASE(removed_space_cuts_an_extent),
	KUNIT_CASE(shedding_frees_only_the_leaves_between_extents),
	KUNIT_CASE(allocating_at_an_offset),
	KUNIT_CASE(each_policy_picks_its_own_hole),
	KUNIT_CASE(the_top_hole_is_used_last),
	KUNIT_CASE(every_size_has_its_list),
	KUNIT_CASE(only_a_thorough_search_finishes_a_list),
	KUNIT_CASE(a_sweep_does_that_in_pieces),
	KUNIT_CASE(the_search_for_the_largest_hole_is_bounded),
	{}
};

static struct kunit_suite suite = {
	.name = "tagheap_core_blocks",
	.init = core_bed_init,
	.exit = core_bed_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
