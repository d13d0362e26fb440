// SPDX-License-Identifier: GPL-2.0
/* Giving out records, and the leaves that hold them. */
#include "records.h"

#define LEAF_ROOM	(TH_LEAF_SIZE - sizeof(struct th_leaf))
#define LEAF_GROUPS	(TH_PLACES / TH_GROUP)

static_assert(sizeof(struct th_record) == 16, "a record has no padding");
static_assert(LEAF_ROOM / sizeof(struct th_record) < TH_PLACES, "a leaf's counts fit a byte");
static_assert(TH_GROUPS_PER_LEAF % LEAF_GROUPS == 0, "a leaf's groups are side by side");
static_assert(!(TAGHEAP_MAX_TYPES >> 12), "a type's id fits a record");

void th_records_init(struct th_records *records)
{
	*records = (struct th_records){ .vacant = 1 };
	INIT_LIST_HEAD(&records->spare);
	for (unsigned int shape = 0; shape < TH_SHAPES; shape++)
		INIT_LIST_HEAD(&records->partial[shape]);
}

void th_records_destroy(struct th_records *records)
{
	th_table_destroy(&records->leaves);
	th_table_destroy(&records->groups);
}

u64 th_records_bytes(const struct th_records *records)
{
	return th_table_bytes(&records->leaves) + th_table_bytes(&records->groups);
}

/* A leaf that has run out of generations is never used again, so no handle is. */
static bool worn(const struct th_records *records, u32 number)
{
	u32 first = number << TH_PLACE_SHIFT;

	if (first >= records->end)
		return false;
	for (unsigned int i = 0; i < LEAF_GROUPS; i++)
		if (th_group(records, first)[i].generation == U32_MAX)
			return true;
	return false;
}

static bool vacant(const struct th_records *records, u32 number)
{
	return !th_table_find(&records->leaves, number) && !worn(records, number);
}

/* Find room for up to @most leaves, side by side. Returns how many; 0 at the limit. */
u32 th_records_plan(struct th_records *records, u32 most)
{
	u32 leaves = 0;

	while (records->vacant < TH_MAX_LEAVES && !vacant(records, records->vacant))
		records->vacant++;
	most = min(most, TH_MAX_LEAVES - records->vacant);
	while (leaves < most && vacant(records, records->vacant + leaves))
		leaves++;
	return leaves;
}

/* Allocate the leaves of that plan, or some of them. */
int th_records_fill(struct th_records *records, u32 leaves, gfp_t gfp)
{
	u32 first = records->vacant, last = first + leaves - 1;

	return th_table_fill(&records->groups, first * LEAF_GROUPS / TH_GROUPS_PER_LEAF,
			     last * LEAF_GROUPS / TH_GROUPS_PER_LEAF, gfp) ?:
	       th_table_fill(&records->leaves, first, last, gfp);
}

/* Put those that were allocated to use, the lowest first. */
void th_records_open(struct th_records *records, u32 leaves)
{
	for (u32 number = records->vacant + leaves; number-- > records->vacant;) {
		struct th_leaf *leaf = th_table_find(&records->leaves, number);

		if (!leaf)
			continue;
		leaf->number = number;
		leaf->shape = TH_SHAPES;
		list_add(&leaf->link, &records->spare);
		records->end = max(records->end, (number + 1) << TH_PLACE_SHIFT);
	}
}

/* Free a spare leaf. Returns whether there was one. */
bool th_records_shrink(struct th_records *records)
{
	struct th_leaf *leaf;

	if (list_empty(&records->spare))
		return false;
	leaf = list_first_entry(&records->spare, struct th_leaf, link);
	list_del(&leaf->link);
	records->vacant = min(records->vacant, leaf->number);
	th_table_drop(&records->leaves, leaf->number);
	return true;
}

/* Give a spare leaf to @shape. Returns whether there was one. */
bool th_records_reshape(struct th_records *records, unsigned int shape)
{
	unsigned int slots = shape / 2, words = (slots == TH_WIDE ? 1 : slots) + shape % 2;
	struct th_leaf *leaf;

	if (list_empty(&records->spare))
		return false;
	leaf = list_first_entry(&records->spare, struct th_leaf, link);
	if (leaf->stride && !leaf->capacity)
		return false;

	if (leaf->shape != shape) {
		leaf->shape = shape;
		leaf->slots = slots;
		leaf->stride = sizeof(struct th_record) + words * sizeof(u32);
		leaf->capacity = LEAF_ROOM / leaf->stride;
	}
	list_move(&leaf->link, &records->partial[shape]);
	return true;
}
