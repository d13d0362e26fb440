// SPDX-License-Identifier: GPL-2.0
/* Placement: which hole a request gets. Each search returns a slot, or TH_NIL. */
#include "search.h"

/* A quick search looks at this many holes that might fit, and then one that must. */
#define QUICK_VISITS 8

/* A search at a fixed place looks back this far for the start of what is there. */
#define NEAR_SLOTS 32U

/* So many holes of a list are compared to find its largest. */
#define LARGEST_VISITS 4096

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

static unsigned int first_list(const struct th_blocks *blocks, u32 length)
{
	return th_list_next(blocks, min(th_size_list(length), blocks->last_list));
}

static u32 search_heads(struct th_blocks *blocks, u32 length, unsigned int order)
{
	unsigned int list = first_list(blocks, length);

	for (; list < TH_LISTS; list = th_list_next(blocks, list + 1)) {
		u32 slot = blocks->heads[list];

		blocks->visits++;
		if (fits(th_tag(blocks, slot), slot, length, order))
			return slot;
	}
	return TH_NIL;
}

static bool is_on_list(const struct th_blocks *blocks, u32 slot, unsigned int list)
{
	const struct th_tag *hole = th_tag_find(blocks, th_word(0, slot));

	return hole && hole->header & TH_FREE &&
	       th_hole_list(blocks, th_tag_start(hole, slot), hole->size) == list;
}

/* Go on to the next fit, through at most @visits holes. At the end, the list is TH_LISTS. */
u32 th_search_resume(struct th_blocks *blocks, struct th_sweep *sweep, u32 visits)
{
	u32 slot = sweep->slot;

	/* List 0 means the start. Only a linear policy uses it, and goes through in one call. */
	if (!sweep->list || !is_on_list(blocks, slot, sweep->list)) {
		sweep->list = max(first_list(blocks, sweep->length),
				  th_list_next(blocks, sweep->list));
		slot = TH_NIL;
	}

	for (; sweep->list < TH_LISTS; sweep->list = th_list_next(blocks, sweep->list + 1)) {
		if (slot == TH_NIL)
			slot = blocks->heads[sweep->list];
		do {
			const struct th_tag *hole = th_tag(blocks, slot);

			sweep->slot = slot;
			if (sweep->list && !visits--)
				return TH_NIL;
			blocks->visits++;
			if (fits(hole, slot, sweep->length, sweep->order))
				return slot;
			slot = th_hole_next(hole);
		} while (slot != TH_NIL);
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
		return th_search_resume(blocks, &(struct th_sweep){ length, order }, U32_MAX);
	if (effort == TH_SWEPT)
		return search_heads(blocks, length, order);
	return search_quick(blocks, length, order);
}

/* The hole that has @length granules at @payload. It starts near by, or else it is a long one. */
u32 th_search_at(struct th_blocks *blocks, u32 payload, u32 length)
{
	const struct th_tag *hole;
	unsigned int list;

	for (u32 back = 0; back <= min(th_slot(payload), NEAR_SLOTS); back++) {
		u32 slot = th_slot(payload) - back;

		hole = th_tag_find(blocks, th_word(0, slot));
		if (!hole || !hole->size || th_tag_start(hole, slot) > payload)
			continue;
		return hole->header & TH_FREE &&
		       holds(hole, th_tag_start(hole, slot), payload, length) ? slot : TH_NIL;
	}

	list = first_list(blocks, max(length, NEAR_SLOTS * TH_SLOT));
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
	u32 slot = blocks->heads[list], largest = 0;

	for (u32 visits = list ? LARGEST_VISITS : U32_MAX; visits && slot != TH_NIL; visits--) {
		const struct th_tag *hole = th_tag(blocks, slot);

		largest = max(largest, hole->size);
		slot = th_hole_next(hole);
	}
	return largest;
}

/*
 * The size of the largest hole, not its slot. Where more than LARGEST_VISITS holes
 * are within a 32nd of that size, it may be the size of another of them.
 */
u32 th_search_largest(const struct th_blocks *blocks)
{
	unsigned int list = 0;

	for (unsigned int next = 0; next < TH_TOP_LIST; next = th_list_next(blocks, next + 1))
		list = next;
	return max(largest_in_list(blocks, list), largest_in_list(blocks, TH_TOP_LIST));
}
