/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_SEARCH_H
#define _TAGHEAP_SEARCH_H

#include "lists.h"

u32 th_search(struct th_blocks *blocks, u32 length, unsigned int order, enum th_effort effort);
u32 th_search_resume(struct th_blocks *blocks, struct th_sweep *sweep, u32 visits);
u32 th_search_at(struct th_blocks *blocks, u32 payload, u32 length);
u32 th_search_largest(const struct th_blocks *blocks);

/*
 * The common case of th_search(): an unaligned request that the first hole of a list
 * fits. Sets @hole and @slot to that, or returns false if it takes more thought.
 */
static __always_inline bool th_search_glance(struct th_blocks *blocks, u32 length,
					     struct th_tag **hole, u32 *slot)
{
	unsigned int list = th_list_next(blocks, th_size_list(length));

	/* With a linear policy, only list 0 is in use, which no length leads to. */
	if (unlikely(list == TH_LISTS))
		return false;
	*slot = blocks->heads[list];
	*hole = th_tag(blocks, *slot);

	if ((*hole)->size < length) {
		list = th_list_next(blocks, list + 1);
		if (unlikely(list == TH_LISTS))
			return false;
		*slot = blocks->heads[list];
		*hole = th_tag(blocks, *slot);
		/* The list that was passed over is worth a closer look before the heap rises. */
		if (list == TH_TOP_LIST && ((*hole)->size < length ||
					    th_tag_start(*hole, *slot) + length > blocks->high))
			return false;
	}

	blocks->searches++;
	blocks->visits++;
	return true;
}

#endif /* _TAGHEAP_SEARCH_H */
