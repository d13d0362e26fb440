/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The segregated free lists. They are doubly linked, by slot, through the tags.
 * These functions keep the count of holes, and their callers that of free granules.
 */
#ifndef _TAGHEAP_LISTS_H
#define _TAGHEAP_LISTS_H

#include "blocks.h"

/* Sizes below two rows have a list each. From there on, rows double in step. */
static inline unsigned int th_size_list(u32 size)
{
	unsigned int step = __fls(size | TH_ROW) - TH_ROW_SHIFT;

	return step * TH_ROW + (size >> step);
}

/* The smallest size that belongs on @list. */
static inline u32 th_list_floor(unsigned int list)
{
	unsigned int step = max(list / TH_ROW, 1U) - 1;

	return (list - step * TH_ROW) << step;
}

static inline unsigned int th_hole_list(const struct th_blocks *blocks, u32 start, u32 size)
{
	return min(start + size == blocks->top ? TH_TOP_LIST : th_size_list(size),
		   blocks->last_list);
}

static inline u32 th_hole_next(const struct th_tag *hole)
{
	return th_word_value(hole->detail);
}

/* The first list from @list on that is not empty, or TH_LISTS. */
static inline unsigned int th_list_next(const struct th_blocks *blocks, unsigned int list)
{
	unsigned int word = list / 64;
	u64 lists = blocks->list_map[word] >> list % 64;
	u64 words;

	if (lists)
		return list + __ffs64(lists);
	words = blocks->row_map & (~1ULL << word);
	if (!words)
		return TH_LISTS;
	word = __ffs64(words);
	return word * 64 + __ffs64(blocks->list_map[word]);
}

/* Make [@start, @end), between the tags @hole and @after, a hole at the head of @list. */
static __always_inline void th_list_link(struct th_blocks *blocks, unsigned int list, u32 next,
					 struct th_tag *hole, struct th_tag *after, u32 start,
					 u32 end)
{
	u32 self = th_word(TH_FREE, th_slot(start));

	hole->header = th_word(TH_FIRST, list);
	hole->size = end - start;
	hole->detail = th_word(th_word_low(start), next);
	after->footer = self;
	blocks->heads[list] = th_slot(start);
	if (next != TH_NIL)
		th_tag(blocks, next)->header = self;
}

/* Count one more hole on @list. Returns the one that it goes before. */
static __always_inline u32 th_list_open(struct th_blocks *blocks, unsigned int list)
{
	blocks->holes++;
	blocks->list_map[list / 64] |= BIT_ULL(list % 64);
	blocks->row_map |= BIT_ULL(list / 64);
	return blocks->heads[list];
}

static __always_inline void th_list_add(struct th_blocks *blocks, struct th_tag *hole,
					struct th_tag *after, u32 start, u32 end)
{
	unsigned int list = th_hole_list(blocks, start, end - start);

	th_list_link(blocks, list, th_list_open(blocks, list), hole, after, start, end);
}

static __always_inline void th_list_del(struct th_blocks *blocks, const struct th_tag *hole)
{
	u32 header = hole->header, next = th_hole_next(hole);
	u32 before = th_word_value(header);

	blocks->holes--;
	if (next != TH_NIL)
		th_tag(blocks, next)->header = header;

	if (th_word_kind(header) == TH_FREE) {
		struct th_tag *prev = th_tag(blocks, before);

		prev->detail = th_word(th_word_low(prev->detail), next);
		return;
	}

	blocks->heads[before] = next;
	if (next == TH_NIL) {
		u64 *lists = &blocks->list_map[before / 64];

		*lists &= ~BIT_ULL(before % 64);
		blocks->row_map &= ~((u64)!*lists << before / 64);
	}
}

/*
 * th_list_del() of @old and then th_list_add(). A hole that is being cut up or
 * built up mostly stays first on its list, and then that is little work.
 */
static __always_inline void th_list_replace(struct th_blocks *blocks, const struct th_tag *old,
					    struct th_tag *hole, struct th_tag *after, u32 start,
					    u32 end)
{
	unsigned int list = th_hole_list(blocks, start, end - start);
	u32 next = th_hole_next(old);

	if (old->header != th_word(TH_FIRST, list)) {
		th_list_del(blocks, old);
		next = th_list_open(blocks, list);
	}
	th_list_link(blocks, list, next, hole, after, start, end);
}

#endif /* _TAGHEAP_LISTS_H */
