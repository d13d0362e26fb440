// SPDX-License-Identifier: GPL-2.0
#include "core_bed.h"

static void set_up(struct core_bed *bed, enum tagheap_policy policy)
{
	th_pool_init(&bed->pool, policy);
	th_owner_init(&bed->owner, &bed->pool, 1);
	th_owner_init(&bed->other, &bed->pool, 2);
}

int core_bed_init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct core_bed), GFP_KERNEL);
	if (!test->priv)
		return -ENOMEM;
	set_up(test->priv, TAGHEAP_SEGREGATED);
	return 0;
}

/* Every test must leave the pool sound. */
void core_bed_exit(struct kunit *test)
{
	struct core_bed *bed = test->priv;

	if (!bed)
		return;
	EXPECT_SOUND(test);
	th_pool_destroy(&bed->pool);
}

struct core_bed *core_bed_reset(struct kunit *test, enum tagheap_policy policy, u32 size)
{
	struct core_bed *bed = test->priv;

	th_pool_destroy(&bed->pool);
	set_up(bed, policy);
	if (size)
		core_bed_add(test, 0, size);
	return bed;
}

/* Add space, and records for a few hundred slabs. */
void core_bed_add(struct kunit *test, u32 start, u32 end)
{
	struct th_pool *pool = &((struct core_bed *)test->priv)->pool;

	KUNIT_ASSERT_EQ(test, th_blocks_prepare(&pool->blocks, start, end, GFP_KERNEL), 0);
	KUNIT_ASSERT_EQ(test, th_slabs_stock(&pool->slabs, 2 * TH_ACTIVE, GFP_KERNEL), 0);
	th_blocks_add(&pool->blocks, start, end);
}

/* Allocate a block, never a slab's object, for the first owner. */
u32 core_bed_take(struct kunit *test, u32 length, unsigned int order)
{
	struct core_bed *bed = test->priv;
	s64 offset = th_alloc_block(&bed->owner, th_bytes(length), order, TH_QUICK);

	KUNIT_ASSERT_GE(test, offset, 0);
	return th_granules(offset);
}

void core_bed_give(struct kunit *test, u32 payload)
{
	struct core_bed *bed = test->priv;

	KUNIT_ASSERT_EQ(test, th_free(&bed->owner, th_bytes(payload)), 0);
}

static int describe(char *text, size_t room, const struct th_block *block)
{
	u32 lead = block->payload - block->start, length, slack;
	int at = 0;

	if (block->kind == TH_FREE)
		return scnprintf(text, room, "-%u", block->tag->size);

	length = th_tag_length(block->tag);
	slack = block->tag->size - lead - length;
	if (lead)
		at += scnprintf(text, room, "(%u)", lead);
	at += scnprintf(text + at, room - at, "%s%u", block->kind == TH_LABEL ? "s" : "", length);
	if (slack)
		at += scnprintf(text + at, room - at, "(%u)", slack);
	return at;
}

/* The layout, or else what the checker has against it. */
const char *core_bed_layout(struct kunit *test)
{
	struct core_bed *bed = test->priv;
	char *text = bed->layout, *end = text + sizeof(bed->layout);
	const char *fault = th_check_pool(&bed->pool);
	struct th_block block;

	if (fault)
		return fault;
	*text = 0;
	for (u32 slot = 0; slot < th_blocks_end(&bed->pool.blocks);) {
		if (!th_blocks_next(&bed->pool.blocks, &slot, &block))
			continue;
		if (text > bed->layout)
			text += scnprintf(text, end - text,
					  block.tag->footer == TH_EDGE ? " | " : " ");
		text += describe(text, end - text, &block);
	}
	return bed->layout;
}
