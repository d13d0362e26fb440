/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Boundary tags.
 *
 * Offsets and sizes are counted in 16-byte granules. The side table has one
 * struct th_tag for each slot of 64 granules, and at most one boundary between
 * blocks falls in a slot. Its tag holds the footer of the block that ends there
 * and the header of the block that starts there:
 *
 *   heap   |  block A      |  hole     |  block B               |
 *   slots  |     0     |     1     |     2     |     3     |     4     |
 *   tags    prologue    A's footer  hole's                  B's footer
 *           A's header  hole's      footer      (empty)     epilogue
 *                       header      B's header
 *
 * A header or footer is a word: an enum th_kind and a 26-bit value.
 */
#ifndef _TAGHEAP_TAGS_H
#define _TAGHEAP_TAGS_H

#include "table.h"

#define TH_GRANULE_SHIFT	4
#define TH_GRANULE		((u32)BIT(TH_GRANULE_SHIFT))
#define TH_SLOT_SHIFT		6
#define TH_SLOT			((u32)BIT(TH_SLOT_SHIFT))	/* in granules */
#define TH_PITCH		(TH_SLOT * TH_GRANULE)		/* a slot in bytes */
#define TH_LEAF_SHIFT		8
#define TH_LEAF_SLOTS		((u32)BIT(TH_LEAF_SHIFT))
#define TH_LABEL_REACH		128				/* slots */
#define TH_NIL			(U32_MAX >> TH_SLOT_SHIFT)	/* past the last slot */

/**
 * enum th_kind - what a header or footer belongs to, and what its value means
 * @TH_NONE: no boundary is in this slot
 * @TH_EDGE: an extent's prologue, as a footer, or its epilogue, as a header
 * @TH_USED: an allocated block; the value is its owner
 * @TH_BUSY: the same, but for now not even its owner may free or resize it
 * @TH_MOVABLE: an allocated block that compaction may move; the value is its user's
 * @TH_FREE: a hole; the value is the slot of the one before it in its list
 * @TH_FIRST: the first hole in a list; the value is the list
 * @TH_LABEL: an allocated block that can be found from an offset in it, because
 *	its header, its footer and the slots between have the same value
 * @TH_INSIDE: one of those slots between, if it is among the first TH_LABEL_REACH
 *
 * Any other block's footer is TH_USED or TH_FREE, with the slot of its header.
 */
enum th_kind {
	TH_NONE,
	TH_EDGE,
	TH_USED,
	TH_BUSY,
	TH_MOVABLE,
	TH_FREE		= 1 << 3,
	TH_FIRST	= TH_FREE | 1,
	TH_LABEL	= 1 << 4,
	TH_INSIDE	= TH_LABEL | 1,
};

/**
 * struct th_tag - the boundary in one slot
 * @footer: of the block that ends here
 * @header: of the block that starts here
 * @size: of the block that starts here
 * @detail: in the low bits, where in the slot the boundary is; above them a
 *	hole has the slot of the next in its list, and any other block the fields
 *	of enum th_detail
 */
struct th_tag {
	u32 footer;
	u32 header;
	u32 size;
	u32 detail;
};

static_assert(sizeof(struct th_tag) * TH_LEAF_SLOTS == TH_LEAF_SIZE, "tags fill a leaf");

/**
 * enum th_detail - where the fields of an allocated block's detail are
 * @TH_PAYLOAD_SHIFT: 6 bits: where in the slot the payload starts. It is past
 *	the boundary if alignment left too little in front to split off.
 * @TH_ORDER_SHIFT: 6 bits: the alignment to keep, as an order of granules
 * @TH_SLACK_SHIFT: 8 bits: granules after the payload, too few to split off
 */
enum th_detail {
	TH_PAYLOAD_SHIFT	= 6,
	TH_ORDER_SHIFT		= 12,
	TH_SLACK_SHIFT		= 18,
};

static inline u32 th_slot(u32 granule)
{
	return granule >> TH_SLOT_SHIFT;
}

static inline u64 th_bytes(u32 granules)
{
	return (u64)granules << TH_GRANULE_SHIFT;
}

/* The caller has checked @bytes against TAGHEAP_MAX_LIMIT. */
static inline u32 th_granules(u64 bytes)
{
	return (bytes + TH_GRANULE - 1) >> TH_GRANULE_SHIFT;
}

static inline u32 th_word(u32 low, u32 value)
{
	return value << TH_SLOT_SHIFT | low;
}

static inline u32 th_word_low(u32 word)
{
	return word % TH_SLOT;
}

static inline enum th_kind th_word_kind(u32 word)
{
	return th_word_low(word);
}

static inline u32 th_word_value(u32 word)
{
	return word >> TH_SLOT_SHIFT;
}

/* Where the block whose header is in @tag, in @slot, starts. */
static inline u32 th_tag_start(const struct th_tag *tag, u32 slot)
{
	return th_word(th_word_low(tag->detail), slot);
}

/* Where the payload of that block starts, if it is allocated. */
static inline u32 th_tag_payload(const struct th_tag *tag, u32 slot)
{
	return th_word(th_word_low(tag->detail >> TH_PAYLOAD_SHIFT), slot);
}

/* How long that payload is. */
static inline u32 th_tag_length(const struct th_tag *tag)
{
	u32 lead = th_tag_payload(tag, 0) - th_tag_start(tag, 0);

	return tag->size - lead - (u8)(tag->detail >> TH_SLACK_SHIFT);
}

static inline unsigned int th_tag_order(const struct th_tag *tag)
{
	return th_word_low(tag->detail >> TH_ORDER_SHIFT);
}

/* The header or footer on the side of @tag's boundary where @granule lies. */
static inline u32 th_tag_side(const struct th_tag *tag, u32 granule)
{
	u32 footer = tag->footer, header = tag->header;

	/* Make it load both and pick one: a branch here could not be predicted. */
	OPTIMIZER_HIDE_VAR(footer);
	OPTIMIZER_HIDE_VAR(header);
	return th_word_low(granule) < th_word_low(tag->detail) ? footer : header;
}

#endif /* _TAGHEAP_TAGS_H */
