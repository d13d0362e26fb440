// SPDX-License-Identifier: GPL-2.0
/* The checker names each kind of damage. */
#include "core_bed.h"

/* Where things are in the pool that furnish() makes. The two holes share a list. */
enum place {
	BLOCK		= 0,
	LAST_HOLE	= 200,
	ALIGNED		= 400,
	FIRST_HOLE	= 600,
	OTHERS		= 800,
	FULL_SLAB	= 1000,
	PARTIAL_SLAB	= 1126,
	ACTIVE_SLAB	= 1252,
	CACHE_SLAB	= 1378,
	TOP_HOLE	= 1678,
	END		= 2048,
};

static struct core_bed *furnish(struct kunit *test)
{
	struct th_cache *cache = kunit_kzalloc(test, sizeof(*cache), GFP_KERNEL);
	struct core_bed *bed = core_bed(test, END);

	KUNIT_ASSERT_NOT_NULL(test, cache);
	for (u32 at = BLOCK; at < OTHERS; at += 200)
		core_bed_take(test, 200, at == ALIGNED ? 4 : 0);
	KUNIT_ASSERT_EQ(test, th_alloc(&bed->other, th_bytes(200), 0, TH_QUICK), th_bytes(OTHERS));
	for (u32 at = FULL_SLAB; at <= ACTIVE_SLAB; at += 63)
		KUNIT_ASSERT_EQ(test, th_alloc(&bed->owner, 63 * 16, 0, TH_QUICK), th_bytes(at));
	KUNIT_ASSERT_EQ(test, th_cache_init(cache, &bed->owner, th_bytes(300), 0, 0), 0);
	KUNIT_ASSERT_EQ(test, th_alloc_from(&cache->bin, TH_QUICK), th_bytes(CACHE_SLAB));
	core_bed_give(test, PARTIAL_SLAB);
	core_bed_give(test, LAST_HOLE);
	core_bed_give(test, FIRST_HOLE);
	EXPECT_LAYOUT(test, "200 -200 200 -200 200 s126 s126 s126 s300 -370");
	return bed;
}

static struct th_tag *tag(struct kunit *test, u32 granule)
{
	return th_tag(&((struct core_bed *)test->priv)->pool.blocks, th_slot(granule));
}

static struct th_slab *slab(struct kunit *test, enum place place)
{
	return th_slab(&((struct core_bed *)test->priv)->pool.slabs,
		       th_word_value(tag(test, place)->header));
}

/* Set @field to @value, ask the checker, and put it back. */
#define EXPECT_FAULT(field, value, fault) do {				\
	typeof(field) *field_ = &(field), saved_ = *field_;		\
									\
	*field_ = (value);						\
	KUNIT_EXPECT_STREQ(test, core_bed_fault(test), fault);		\
	*field_ = saved_;						\
} while (0)

#define EXPECT_FLIP(field, bits, fault) EXPECT_FAULT(field, saved_ ^ (bits), fault)

static void damaged_tags(struct kunit *test)
{
	struct th_blocks *blocks = &furnish(test)->pool.blocks;

	EXPECT_FAULT(tag(test, BLOCK)->footer, TH_USED, "an extent has no prologue");
	EXPECT_FLIP(tag(test, BLOCK)->detail, 1, "a prologue is not at the start of its slot");
	EXPECT_FAULT(tag(test, END)->size, 1, "an epilogue is damaged");
	EXPECT_FAULT(tag(test, END)->detail, TH_SLOT, "an epilogue is damaged");
	EXPECT_FAULT(tag(test, BLOCK)->header, 7, "a header is of no known kind");
	EXPECT_FAULT(tag(test, BLOCK)->size, 201, "a block does not end at a boundary");
	EXPECT_FAULT(tag(test, BLOCK)->size, 1, "a block does not end at a boundary");
	EXPECT_FAULT(tag(test, BLOCK)->size, U32_MAX, "a block does not end at a boundary");
	EXPECT_FAULT(tag(test, BLOCK)->size, 400, "a footer does not match its header");
	EXPECT_FLIP(tag(test, ALIGNED)->footer, TH_SLOT, "a footer does not match its header");
	EXPECT_FAULT(tag(test, BLOCK + 64)->footer, TH_USED, "a tag inside a block was not erased");
	EXPECT_FAULT(tag(test, BLOCK + 64)->size, 1, "a header has no footer beside it");
	EXPECT_FAULT(tag(test, BLOCK + 64)->detail, 1, "a header has no footer beside it");
	EXPECT_FAULT(tag(test, BLOCK + 64)->header, TH_INSIDE, "a label was not erased");
	EXPECT_FAULT(tag(test, CACHE_SLAB + 128)->header, TH_NONE,
		     "a slot inside a slab lacks its label");
	EXPECT_FLIP(tag(test, BLOCK)->detail, 255 << TH_SLACK_SHIFT,
		    "a payload lies outside its block");
	EXPECT_FLIP(tag(test, BLOCK)->detail, 200 << TH_SLACK_SHIFT,
		    "a payload lies outside its block");
	EXPECT_FLIP(tag(test, OTHERS)->detail, OTHERS % TH_SLOT << TH_PAYLOAD_SHIFT,
		    "a payload lies outside its block");
	EXPECT_FLIP(tag(test, ALIGNED)->detail, 1 << TH_ORDER_SHIFT, "a payload is misaligned");
	EXPECT_FAULT(blocks->high, TOP_HOLE - 1, "a block lies above the high-water mark");
	EXPECT_FLIP(blocks->capacity, 64, "the blocks do not add up to the capacity");
}

static void a_missing_leaf(struct kunit *test)
{
	struct core_bed *bed = core_bed(test, 2 * TH_LEAF_SLOTS * TH_SLOT);

	EXPECT_FAULT(bed->pool.blocks.tags.leaves[1], NULL, "a block has no tags");
}

static void damaged_lists(struct kunit *test)
{
	struct th_blocks *blocks = &furnish(test)->pool.blocks;
	struct th_tag *first, *last = tag(test, LAST_HOLE);
	unsigned int list = th_size_list(200);

	EXPECT_FAULT(blocks->heads[list], th_slot(LAST_HOLE),
		     "a first hole does not head its list");
	EXPECT_FAULT(last->header, th_word(TH_FREE, 0),
		     "a hole's link to the one before is broken");
	EXPECT_FAULT(last->header, th_word(TH_FREE, th_slot(TOP_HOLE)),
		     "a hole's link to the one before is broken");
	EXPECT_FAULT(last->detail, th_word(th_word_low(LAST_HOLE), th_slot(TOP_HOLE)),
		     "a hole's link to the next is broken");
	EXPECT_FLIP(last->detail, TH_SLOT, "a hole's link to the next is broken");
	EXPECT_FAULT(blocks->top, FIRST_HOLE + 200, "a hole is on the wrong list");
	EXPECT_FLIP(blocks->row_map, 1, "the bitmap of rows is wrong");
	EXPECT_FLIP(blocks->row_map, BIT_ULL(63), "the bitmap of rows is wrong");
	EXPECT_FLIP(blocks->list_map[list / 64], BIT_ULL((list + 1) % 64),
		    "the bitmap of lists is wrong");
	EXPECT_FLIP(blocks->free, 1, "the holes do not add up to the free total");
	EXPECT_FLIP(blocks->holes, 1, "the count of holes is wrong");

	blocks->list_map[list / 64] |= BIT_ULL((list + 1) % 64);
	blocks->heads[list + 1] = th_slot(FIRST_HOLE);
	KUNIT_EXPECT_STREQ(test, core_bed_fault(test), "a list does not start with a first hole");
	blocks->heads[list + 1] = th_slot(BLOCK);
	KUNIT_EXPECT_STREQ(test, core_bed_fault(test), "a list does not start with a first hole");

	/* A ring of one hole, which agrees with itself. */
	furnish(test);
	first = tag(test, FIRST_HOLE);
	last = tag(test, LAST_HOLE);
	first->detail = th_word(th_word_low(FIRST_HOLE), TH_NIL);
	last->detail = th_word(th_word_low(LAST_HOLE), th_slot(LAST_HOLE));
	last->header = th_word(TH_FREE, th_slot(LAST_HOLE));
	KUNIT_EXPECT_STREQ(test, core_bed_fault(test), "a hole is on no list");

	furnish(test);
	th_list_add(blocks, tag(test, BLOCK), tag(test, LAST_HOLE), BLOCK, LAST_HOLE);
	KUNIT_EXPECT_STREQ(test, core_bed_fault(test), "two holes are neighbours");
	core_bed(test, 0);
}

static void damaged_slabs(struct kunit *test)
{
	struct th_slabs *slabs = &furnish(test)->pool.slabs;
	struct th_slab *full = slab(test, FULL_SLAB), *partial = slab(test, PARTIAL_SLAB);
	struct th_slab *active = slab(test, ACTIVE_SLAB), *spare = th_slab(slabs, slabs->spare);
	const char *state = "a slab's objects do not suit its state";
	const char *actives = "a bin and the pool disagree on its active slab";

	EXPECT_FLIP(full->start, 1, "a slab has no record");
	EXPECT_FAULT(full->bin, NULL, "a slab has no record");
	EXPECT_FAULT(spare->bin, full->bin, "a record has no slab");
	EXPECT_FAULT(spare->count, 1, "a spare record is damaged");
	EXPECT_FLIP(spare->next, 1, "a spare record is damaged");
	EXPECT_FAULT(slabs->spare, spare->next, "the list of spare records is broken");
	EXPECT_FAULT(full->count, 4, "a slab's objects do not fill it");
	EXPECT_FAULT(full->count, 0, "a slab's objects do not fill it");
	EXPECT_FAULT(full->count, 3, "a bin and its slabs disagree on their objects");
	EXPECT_FLIP(active->free, 4, "a slab's bitmap has objects that it lacks");
	EXPECT_FLIP(active->free, 1, "a bin's count of live objects is wrong");
	EXPECT_FAULT(full->free, 1, state);
	EXPECT_FAULT(full->countdown, 2, state);
	EXPECT_FAULT(partial->free, 3, state);
	EXPECT_FAULT(partial->free, 0, state);
	EXPECT_FAULT(partial->countdown, -1, state);
	EXPECT_FAULT(active->countdown, -1, state);
	EXPECT_FAULT(*(u8 *)&full->state, 3, state);
	EXPECT_FAULT(full->state, TH_SLAB_ACTIVE, actives);
	EXPECT_FAULT(full->bin->active, full, actives);
	EXPECT_FAULT(slabs->actives, 1, actives);
	EXPECT_FAULT(slabs->actives, U32_MAX, actives);
	EXPECT_FAULT(slabs->none.free, 1, actives);
	EXPECT_FAULT(partial->next, 0, "a list of partial slabs is broken");
	EXPECT_FAULT(partial->next, full->bin->partial, "a list of partial slabs is broken");
	EXPECT_FAULT(partial->next, TH_NIL - 1, "a list of partial slabs is broken");
	EXPECT_FAULT(partial->next, slabs->spare, "a list of partial slabs is broken");
	EXPECT_FAULT(partial->prev, 0, "a list of partial slabs is broken");
	EXPECT_FAULT(full->bin->partial, TH_NIL, "a partial slab is on no list");
}

static void damaged_owners(struct kunit *test)
{
	struct core_bed *bed = furnish(test);
	struct th_bin *bin = slab(test, FULL_SLAB)->bin, *cache = slab(test, CACHE_SLAB)->bin;
	const char *totals = "an owner and its bins disagree on their totals";

	EXPECT_FAULT(bin->owner, &bed->other, "a bin has the wrong owner");
	EXPECT_FLIP(bin->size, 1, "a bin's size is damaged");
	EXPECT_FLIP(bin->shift, 1, "a bin's size is damaged");
	EXPECT_FLIP(bin->order, 1, "a bin's size is damaged");
	EXPECT_FLIP(cache->inverse, 2, "a bin's size is damaged");
	EXPECT_FLIP(bin->capacity, 1, "a bin and its slabs disagree on their objects");
	EXPECT_FLIP(cache->live, 1, "a bin's count of live objects is wrong");
	EXPECT_FAULT(bed->other.pool, NULL, "an owner is in the wrong pool");
	EXPECT_FLIP(bed->owner.slabs, 1, "an owner's count of slabs is wrong");
	EXPECT_FLIP(bed->owner.blocks, 1, "an owner's count of blocks is wrong");
	EXPECT_FLIP(bed->owner.held, 1, "an owner's total is wrong");
	EXPECT_FLIP(bed->owner.objects, 1, totals);
	EXPECT_FLIP(bed->owner.objects, BIT_ULL(32), totals);
	EXPECT_FLIP(bed->owner.slab_granules, 1, totals);
	EXPECT_FAULT(tag(test, OTHERS)->header, bed->owner.stamp, "a block has the wrong owner");
}

static void no_flipped_bit_of_a_link_size_or_kind_goes_unseen(struct kunit *test)
{
	furnish(test);
	for (u32 at = 0; at <= END; at += th_test_soak ? TH_SLOT : 3 * TH_SLOT) {
		struct th_tag *victim = tag(test, at);
		u32 *words[] = { &victim->footer, &victim->header, &victim->size };

		for (unsigned int n = 0; n < 32 * ARRAY_SIZE(words); n++) {
			u32 *word = words[n / 32], was = *word;

			*word ^= BIT(n % 32);
			/* A block may be busy. */
			if (!*core_bed_fault(test) && th_word_kind(*word) != TH_BUSY)
				KUNIT_FAIL(test, "bit %u of the tag at %u", n, at);
			*word = was;
		}
	}
}

static void a_check_in_steps_says_where(struct kunit *test)
{
	struct core_bed *bed = furnish(test);
	enum th_check_state state;
	struct th_check check;
	unsigned int calls = 0;

	tag(test, ALIGNED)->size++;
	th_check_begin(&check);
	do {
		state = th_check_step(&check, &bed->pool, 1, true);
		calls++;
	} while (state == TH_CHECK_MORE);
	tag(test, ALIGNED)->size--;

	KUNIT_EXPECT_EQ(test, state, TH_CHECK_BROKEN);
	KUNIT_EXPECT_EQ(test, calls, th_slot(ALIGNED) + 1);
	KUNIT_EXPECT_EQ(test, check.offset, th_bytes(ALIGNED));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(damaged_tags),
	KUNIT_CASE(a_missing_leaf),
	KUNIT_CASE(damaged_lists),
	KUNIT_CASE(damaged_slabs),
	KUNIT_CASE(damaged_owners),
	KUNIT_CASE(no_flipped_bit_of_a_link_size_or_kind_goes_unseen),
	KUNIT_CASE(a_check_in_steps_says_where),
	{}
};

static struct kunit_suite suite = {
	.name = "tagheap_core_checker",
	.init = core_bed_init,
	.exit = core_bed_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
