/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_SEARCH_H
#define _TAGHEAP_SEARCH_H

#include "lists.h"

u32 th_search(struct th_blocks *blocks, u32 length, unsigned int order, enum th_effort effort);
u32 th_search_resume(struct th_blocks *blocks, struct th_sweep *sweep, u32 visits);
u32 th_search_at(struct th_blocks *blocks, u32 payload, u32 length);
u32 th_search_largest(const struct th_blocks *blocks);

/*
 * The common case of th_search(): an unaligned request that the first hole of a
 * list fits. TH_NIL only means that it takes more thought.
 */
static __always_inline u32 th_search_glance(struct th_blocks *blocks, u32 length)
{
	unsigned int own = th_size_list(length), list = th_list_next(blocks, own);
	u32 slot, size;

	/* With a linear policy, only list 0 is in use. */
	if (unlikely(list == TH_LISTS || !list))
		return TH_NIL;

	slot = blocks->heads[list];
	size = th_tag(blocks, slot)->size;
	if (size < length) {
		/* Before it cuts into the top hole, the request's own list gets a closer look. */
		list = th_list_next(blocks, own + 1);
		if (list >= TH_TOP_LIST)
			return TH_NIL;
		slot = blocks->heads[list];
	}

	blocks->searches++;
	blocks->visits++;
	return slot;
}

#endif /* _TAGHEAP_SEARCH_H */
