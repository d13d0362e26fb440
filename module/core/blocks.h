/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The blocks layer: split, coalesce and resize, in granules. It never touches
 * the memory that it manages, and leaves locking to its caller.
 *
 * An allocated block is named by the granule at which its payload starts.
 */
#ifndef _TAGHEAP_BLOCKS_H
#define _TAGHEAP_BLOCKS_H

#include "tags.h"

#define TH_STEPS	512	/* blocks that a walk looks at in one hold of a heap's lock */

/* Each power of two is a row of lists. The last list has only the top hole. */
#define TH_ROW_SHIFT	5
#define TH_ROW		((u32)BIT(TH_ROW_SHIFT))
#define TH_TOP_LIST	((32 - TH_ROW_SHIFT + 1) * TH_ROW)
#define TH_LISTS	(TH_TOP_LIST + 1)

/**
 * struct th_blocks - the blocks of one offset space
 * @tags: the side table
 * @free: granules in holes
 * @holes: their number
 * @top: where the extent that last grew ends. The hole that ends there is used
 *	last, which keeps the heap low and the rest of that hole in one piece.
 * @high: the highest granule that was ever allocated, plus one
 * @last_list: every hole that belongs further up goes here; 0 makes one list
 * @policy: how to search
 * @capacity: granules in extents
 * @searches: how many searches there were
 * @visits: how many blocks they looked at
 * @row_map: the words of @list_map that are not zero
 * @list_map: the lists that are not empty
 * @heads: each list's first slot, or TH_NIL
 */
struct th_blocks {
	struct th_table tags;
	u32 free;
	u32 holes;
	u32 top;
	u32 high;
	u32 last_list;
	enum tagheap_policy policy;
	u32 capacity;
	u64 searches;
	u64 visits;
	u64 row_map;
	u64 list_map[DIV_ROUND_UP(TH_LISTS + 1, 64)];
	u32 heads[TH_LISTS];
};

/**
 * enum th_effort - how far a search goes
 * @TH_QUICK: it looks at a bounded number of holes
 * @TH_THOROUGH: it fails only if no hole fits, and takes as long as that takes
 * @TH_SWEPT: as good as that after th_blocks_sweep(), and bounded
 */
enum th_effort {
	TH_QUICK,
	TH_THOROUGH,
	TH_SWEPT,
};

/**
 * struct th_sweep - a thorough search that is under way
 * @length: of the payload that it is for
 * @order: its alignment
 * @list: the list that it has come to
 * @slot: the hole to look at next; if that is no longer on @list, the first is
 */
struct th_sweep {
	u32 length;
	unsigned int order;
	unsigned int list;
	u32 slot;
};

/**
 * struct th_block - a block or hole, as a walk finds it
 * @tag: has its header
 * @kind: its header's, but TH_FREE for every hole
 * @start: where it starts
 * @payload: where its payload does; @start for a hole
 */
struct th_block {
	struct th_tag *tag;
	enum th_kind kind;
	u32 start;
	u32 payload;
};

void th_blocks_init(struct th_blocks *blocks, enum tagheap_policy policy);
void th_blocks_destroy(struct th_blocks *blocks);
int th_blocks_prepare(struct th_blocks *blocks, u32 start, u32 end, gfp_t gfp);
void th_blocks_add(struct th_blocks *blocks, u32 start, u32 end);
void th_blocks_remove(struct th_blocks *blocks, u32 hole, u32 start, u32 end);
void th_blocks_shed(struct th_blocks *blocks, u32 start, u32 end);
u32 th_blocks_free_before(const struct th_blocks *blocks, u32 boundary);
u32 th_blocks_free_after(const struct th_blocks *blocks, u32 boundary);
s64 th_blocks_hole_up_to(const struct th_blocks *blocks, u32 end, u32 reach);
bool th_blocks_sweep(struct th_blocks *blocks, struct th_sweep *sweep, u32 visits);
bool th_blocks_next(const struct th_blocks *blocks, u32 *slot, struct th_block *block);

s64 th_block_alloc(struct th_blocks *blocks, u32 length, unsigned int order, u32 header,
		   enum th_effort effort);
s64 th_block_alloc_at(struct th_blocks *blocks, u32 payload, u32 length, u32 header);
s64 th_block_alloc_labelled(struct th_blocks *blocks, u32 unit, u32 most, u32 *count,
			    unsigned int order, u32 label, enum th_effort effort);
void th_block_free_tag(struct th_blocks *blocks, struct th_tag *tag, u32 payload);
void th_block_free_labelled(struct th_blocks *blocks, u32 payload);
bool th_block_resize(struct th_blocks *blocks, u32 payload, u32 length);
s64 th_block_slide(struct th_blocks *blocks, u32 payload, u32 length);
void th_block_label(struct th_blocks *blocks, u32 payload, u32 label);
void th_block_unlabel(struct th_blocks *blocks, u32 payload);

/* The tag of a slot in an extent, or of the one just past it. */
static inline struct th_tag *th_tag(const struct th_blocks *blocks, u32 slot)
{
	struct th_tag *leaf = th_table_leaf(&blocks->tags, slot >> TH_LEAF_SHIFT);

	return &leaf[slot % TH_LEAF_SLOTS];
}

/* The tag of the slot that holds @granule, whatever that is, or NULL. */
static inline struct th_tag *th_tag_find(const struct th_blocks *blocks, u64 granule)
{
	struct th_tag *leaf;

	leaf = th_table_find(&blocks->tags, granule >> (TH_SLOT_SHIFT + TH_LEAF_SHIFT));
	return likely(leaf) ? &leaf[th_slot(granule) % TH_LEAF_SLOTS] : NULL;
}

/* Free an allocated block that has no label. */
static inline void th_block_free(struct th_blocks *blocks, u32 payload)
{
	th_block_free_tag(blocks, th_tag(blocks, th_slot(payload)), payload);
}

/* A walk with th_blocks_next() is over at this slot. */
static inline u32 th_blocks_end(const struct th_blocks *blocks)
{
	return READ_ONCE(blocks->tags.width) << TH_LEAF_SHIFT;
}

#endif /* _TAGHEAP_BLOCKS_H */
