/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ranges: the units in which a heap gains and loses memory. All these functions
 * need th_heap.grow_lock, and take the heap's lock themselves unless they say so.
 */
#ifndef _TAGHEAP_RANGE_H
#define _TAGHEAP_RANGE_H

#include "heap.h"

/**
 * struct th_range - offsets that are backed by memory
 * @link: in th_heap.ranges
 * @offset: where it starts; a multiple of TH_PITCH
 * @bytes: likewise. In a heap that is not contiguous, at most TAGHEAP_MAX_RANGE.
 * @pieces: physically contiguous runs that it was made of
 * @reserved: it is never trimmed
 * @data: for the heap's struct th_heap_ops
 */
struct th_range {
	struct list_head link;
	u64 offset;
	u64 bytes;
	u32 pieces;
	bool reserved;
	void *data;
};

static inline u64 th_range_end(const struct th_range *range)
{
	return range->offset + range->bytes;
}

u64 th_ranges_gap(const struct th_heap *heap, u64 *start);
s64 th_range_place(const struct th_heap *heap, u64 address, u64 bytes, u64 align);
int th_ranges_publish(struct th_heap *heap, struct list_head *ranges, gfp_t gfp);
void th_range_withdraw(struct th_heap *heap, struct th_range *range, u64 hole);
void th_ranges_free(struct th_heap *heap, struct list_head *ranges);
u64 th_ranges_peak(const struct th_heap *heap);

#endif /* _TAGHEAP_RANGE_H */
