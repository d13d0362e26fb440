/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_GROW_H
#define _TAGHEAP_GROW_H

#include "need.h"

int th_heap_grow(struct th_heap *heap, struct th_need *need);
int th_heap_populate(struct th_heap *heap, gfp_t gfp);
int th_heap_charge(struct th_heap *heap, u64 bytes);
void th_heap_uncharge(struct th_heap *heap, u64 bytes);

/* Bookkeeping could not be allocated, or a page could not be charged. */
static inline int th_grow_starved(const struct th_heap *heap, struct th_need *need)
{
	return th_need_fail(need, heap->memcg ? TAGHEAP_CAUSE_CGROUP : TAGHEAP_CAUSE_MEMORY,
			    -ENOMEM);
}

#endif /* _TAGHEAP_GROW_H */
