// SPDX-License-Identifier: GPL-2.0
/* Placement: which hole a request gets. Each search returns a slot, or TH_NIL. */
#include "search.h"

/* A quick search looks at this many holes that might fit, and then one that must. */
#define QUICK_VISITS 8

static bool holds(const struct th_tag *hole, u32 start, u64 payload, u32 length)
{
	u32 end = start + hole->size;

	/* Two boundaries cannot share a slot, however short the payload is. */
	return payload >= start && payload + length <= end && th_slot(payload) != th_slot(end);
}

static bool fits(const struct th_tag *hole, u32 slot, u32 length, unsigned int order)
{
	u32 start = th_tag_start(hole, slot);

	return holds(hole, start, round_up((u64)start, BIT_ULL(order)), length);
}

static u32 first_in_heap(struct th_blocks *blocks, u32 length, unsigned int order)
{
	struct th_block block;

	for (u32 slot = 0; slot < th_blocks_end(blocks);) {
		if (!th_blocks_next(blocks, &slot, &block))
			continue;
		blocks->visits++;
		if (block.kind == TH_FREE && fits(block.tag, th_slot(block.start), length, order))
			return th_slot(block.start);
	}
	return TH_NIL;
}

static u32 first_in_list(struct th_blocks *blocks, unsigned int list, u32 length,
			 unsigned int order)
{
	const struct th_tag *hole;

	for (u32 slot = blocks->heads[list]; slot != TH_NIL; slot = th_hole_next(hole)) {
		hole = th_tag(blocks, slot);
		blocks->visits++;
		if (fits(hole, slot, length, order))
			return slot;
	}
	return TH_NIL;
}

/* The tightest fit among the first holes of @list; each one uses up a visit. */
static u32 best_in_list(struct th_blocks *blocks, unsigned int list, u32 length,
			unsigned int order, int *visits)
{
	u32 slot = blocks->heads[list], best = TH_NIL, best_size = U32_MAX;

	do {
		const struct th_tag *hole = th_tag(blocks, slot);

		blocks->visits++;
		if (hole->size < best_size && fits(hole, slot, length, order)) {
			best = slot;
			best_size = hole->size;
		}
		slot = th_hole_next(hole);
	} while (--*visits > 0 && slot != TH_NIL && best_size != length);
	return best;
}

static u32 search_quick(struct th_blocks *blocks, u32 length, unsigned int order)
{
	unsigned int list = th_list_next(blocks, th_size_list(length));
	int visits = QUICK_VISITS;

	for (; list < TH_LISTS; list = th_list_next(blocks, list + 1)) {
		u32 slot = best_in_list(blocks, list, length, order, &visits);
		u64 ample = max(length, TH_SLOT) + BIT_ULL(order) - 1;

		if (slot != TH_NIL)
			return slot;
		/* Out of visits: skip to holes that fit wherever they start. */
		if (visits <= 0)
			list = max(list, th_size_list(min_t(u64, ample, U32_MAX)));
	}
	return TH_NIL;
}

static u32 search_thorough(struct th_blocks *blocks, u32 length, unsigned int order)
{
	unsigned int list = th_list_next(blocks, min(th_size_list(length), blocks->last_list));

	for (; list < TH_LISTS; list = th_list_next(blocks, list + 1)) {
		u32 slot = first_in_list(blocks, list, length, order);

		if (slot != TH_NIL)
			return slot;
	}
	return TH_NIL;
}

/* A hole for @length granules at a multiple of 2^@order. */
u32 th_search(struct th_blocks *blocks, u32 length, unsigned int order, enum th_effort effort)
{
	blocks->searches++;
	if (blocks->policy == TAGHEAP_IMPLICIT)
		return first_in_heap(blocks, length, order);
	if (blocks->policy == TAGHEAP_EXPLICIT || effort == TH_THOROUGH)
		return search_thorough(blocks, length, order);
	return search_quick(blocks, length, order);
}

/* The hole that has @length granules at @payload. This looks at every hole as large. */
u32 th_search_at(struct th_blocks *blocks, u32 payload, u32 length)
{
	unsigned int list = th_list_next(blocks, min(th_size_list(length), blocks->last_list));
	const struct th_tag *hole;

	for (; list < TH_LISTS; list = th_list_next(blocks, list + 1)) {
		for (u32 slot = blocks->heads[list]; slot != TH_NIL; slot = th_hole_next(hole)) {
			hole = th_tag(blocks, slot);
			if (holds(hole, th_tag_start(hole, slot), payload, length))
				return slot;
		}
	}
	return TH_NIL;
}

static u32 largest_in_list(const struct th_blocks *blocks, unsigned int list)
{
	const struct th_tag *hole;
	u32 largest = 0;

	for (u32 slot = blocks->heads[list]; slot != TH_NIL; slot = th_hole_next(hole)) {
		hole = th_tag(blocks, slot);
		largest = max(largest, hole->size);
	}
	return largest;
}

/* The size of the largest hole, not its slot. */
u32 th_search_largest(const struct th_blocks *blocks)
{
	unsigned int list = TH_TOP_LIST - 1;

	while (list && blocks->heads[list] == TH_NIL)
		list--;
	return max(largest_in_list(blocks, list), largest_in_list(blocks, TH_TOP_LIST));
}
