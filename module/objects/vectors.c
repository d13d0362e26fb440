// SPDX-License-Identifier: GPL-2.0
/* Growing and shrinking the space that vectors come from. */
#include "records.h"
#include "vectors.h"

#define LEAF_GRANULES	(TH_LEAF_SIZE / TH_GRANULE)
#define MAX_LEAVES	((u32)(TAGHEAP_MAX_WIDE_SLOTS / TH_SLOTS_PER_LEAF))

void th_vectors_init(struct th_vectors *vectors)
{
	th_pool_init(&vectors->pool, TAGHEAP_SEGREGATED);
	th_owner_init(&vectors->owner, &vectors->pool, 0);
}

void th_vectors_destroy(struct th_vectors *vectors)
{
	th_pool_destroy(&vectors->pool);
	th_table_destroy(&vectors->store);
}

u64 th_vectors_bytes(const struct th_vectors *vectors)
{
	const struct th_table *tables[] = {
		&vectors->store, &vectors->pool.blocks.tags, &vectors->pool.slabs.records
	};
	u64 bytes = 0;

	for (unsigned int i = 0; i < ARRAY_SIZE(tables); i++)
		bytes += th_table_bytes(tables[i]);
	return bytes;
}

/* How many leaves make room for a vector, with some to spare; 0 at the limit. */
u32 th_vectors_plan(const struct th_vectors *vectors, u32 slots, u32 spare_leaves)
{
	u32 leaves = DIV_ROUND_UP(slots, TH_SLOTS_PER_LEAF), room = MAX_LEAVES - vectors->end;

	return leaves > room ? 0 : min(max(leaves, spare_leaves), room);
}

/* Allocate some leaves of that plan. If it is given up, shrinking frees them. */
int th_vectors_fill(struct th_vectors *vectors, u32 from, u32 until, gfp_t gfp)
{
	u32 first = vectors->end + from, end = vectors->end + until;

	vectors->backed = max(vectors->backed, end);
	return th_table_fill(&vectors->store, first, end - 1, gfp) ?:
	       th_blocks_prepare(&vectors->pool.blocks, first * LEAF_GRANULES, end * LEAF_GRANULES,
				 gfp);
}

void th_vectors_open(struct th_vectors *vectors, u32 leaves)
{
	th_blocks_add(&vectors->pool.blocks, vectors->end * LEAF_GRANULES,
		      (vectors->end + leaves) * LEAF_GRANULES);
	vectors->end += leaves;
}

/* Take the free leaves at the end out of the pool. */
static void cut(struct th_vectors *vectors)
{
	struct th_blocks *blocks = &vectors->pool.blocks;
	u32 end = vectors->end * LEAF_GRANULES, hole;

	if (!end)
		return;
	th_slabs_drain(&vectors->pool.slabs);
	hole = end - th_blocks_free_before(blocks, end);
	vectors->end = DIV_ROUND_UP(hole, LEAF_GRANULES);
	if (vectors->end * LEAF_GRANULES < end)
		th_blocks_remove(blocks, hole, vectors->end * LEAF_GRANULES, end);
}

/* Free the last leaf, if it has no vector. Returns whether it did. */
bool th_vectors_shrink(struct th_vectors *vectors)
{
	u32 start;

	if (vectors->backed == vectors->end)
		cut(vectors);
	if (vectors->backed == vectors->end)
		return false;

	th_table_drop(&vectors->store, --vectors->backed);
	start = vectors->backed * LEAF_GRANULES;
	th_blocks_shed(&vectors->pool.blocks, start, start + 2 * TH_LEAF_SLOTS * TH_SLOT);
	return true;
}
