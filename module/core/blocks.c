// SPDX-License-Identifier: GPL-2.0
/*
 * Splitting and coalescing. Whatever becomes free is first widened over the holes
 * beside it, so two holes are never neighbours.
 */
#include "search.h"

/* A stretch of an extent, and the tags at its two ends. */
struct span {
	struct th_tag *tag, *after;
	u32 start, end;
};

static __always_inline struct span span_of(const struct th_blocks *blocks, struct th_tag *tag,
					   u32 slot)
{
	u32 start = th_tag_start(tag, slot), end = start + tag->size;

	return (struct span){ tag, th_tag(blocks, th_slot(end)), start, end };
}

static __always_inline struct span span_at(const struct th_blocks *blocks, u32 slot)
{
	return span_of(blocks, th_tag(blocks, slot), slot);
}

/* Make a hole the first of the list where it now belongs. */
static void relist(struct th_blocks *blocks, u32 slot)
{
	struct span hole = span_at(blocks, slot);

	th_list_replace(blocks, hole.tag, hole.tag, hole.after, hole.start, hole.end);
}

/* Take a hole up to @at, or all of it if no boundary may go there. */
static __always_inline void take(struct th_blocks *blocks, struct span *span, u32 at)
{
	if (th_slot(at) == th_slot(span->end)) {
		th_list_del(blocks, span->tag);
	} else {
		struct th_tag *rest = th_tag(blocks, th_slot(at));

		th_list_replace(blocks, span->tag, rest, span->after, at, span->end);
		span->after = rest;
		span->end = at;
	}
	blocks->free -= span->end - span->start;
}

/* A tag that coalescing absorbs is erased, so that a stale offset finds nothing. */
static __always_inline void erase(struct th_tag *tag)
{
	*tag = (struct th_tag){};
}

/* Widen @span over the hole after it. Returns the tag that it passed, still listed. */
static __always_inline struct th_tag *reach_next(const struct th_blocks *blocks, struct span *span)
{
	struct th_tag *hole = span->after;

	span->end += hole->size;
	span->after = th_tag(blocks, th_slot(span->end));
	return hole;
}

/* Widen @span over the hole before it, whose tag is still listed and now the span's. */
static __always_inline void reach_prev(const struct th_blocks *blocks, struct span *span)
{
	struct th_tag *hole = th_tag(blocks, th_word_value(span->tag->footer));

	erase(span->tag);
	span->start -= hole->size;
	span->tag = hole;
}

static void unlist(struct th_blocks *blocks, const struct th_tag *hole)
{
	blocks->free -= hole->size;
	th_list_del(blocks, hole);
}

static __always_inline void absorb_next(struct th_blocks *blocks, struct span *span)
{
	if (span->after->header & TH_FREE) {
		unlist(blocks, span->after);
		erase(reach_next(blocks, span));
	}
}

static __always_inline void absorb_prev(struct th_blocks *blocks, struct span *span)
{
	if (span->tag->footer & TH_FREE) {
		reach_prev(blocks, span);
		unlist(blocks, span->tag);
	}
}

/* Make @span a hole, together with those beside it. */
static __always_inline void coalesce(struct th_blocks *blocks, struct span *span)
{
	struct th_tag *next = span->after->header & TH_FREE ? span->after : NULL;

	blocks->free += span->end - span->start;
	if (next)
		reach_next(blocks, span);

	if (span->tag->footer & TH_FREE) {
		if (next)
			th_list_del(blocks, next);
		reach_prev(blocks, span);
		th_list_replace(blocks, span->tag, span->tag, span->after, span->start, span->end);
	} else if (next) {
		th_list_replace(blocks, next, span->tag, span->after, span->start, span->end);
	} else {
		th_list_add(blocks, span->tag, span->after, span->start, span->end);
	}

	if (next)
		erase(next);
}

static void give(struct th_blocks *blocks, struct th_tag *hole, struct th_tag *after, u32 start,
		 u32 end)
{
	blocks->free += end - start;
	th_list_add(blocks, hole, after, start, end);
}

/* List what lies before @at, if a boundary may go there. */
static __always_inline void split_front(struct th_blocks *blocks, struct span *span, u32 at)
{
	struct th_tag *tag;

	if (th_slot(at) == th_slot(span->start))
		return;
	tag = th_tag(blocks, th_slot(at));
	give(blocks, span->tag, tag, span->start, at);
	span->tag = tag;
	span->start = at;
}

/* List what lies from @at on, if a boundary may go there. */
static __always_inline void split_back(struct th_blocks *blocks, struct span *span, u32 at)
{
	struct th_tag *tag;

	if (th_slot(at) == th_slot(span->end))
		return;
	tag = th_tag(blocks, th_slot(at));
	give(blocks, tag, span->after, at, span->end);
	span->after = tag;
	span->end = at;
}

/* The soonest that a block may end: it has to reach into another slot. */
static __always_inline u32 end_for(u32 payload, u32 length)
{
	return max(payload + length, round_down(payload, TH_SLOT) + TH_SLOT);
}

/* Make all of @span an allocated block. */
static __always_inline void mark(struct th_blocks *blocks, const struct span *span, u32 payload,
				 u32 length, unsigned int order, u32 header)
{
	u32 end = payload + length;

	span->tag->header = header;
	span->tag->size = span->end - span->start;
	span->tag->detail = th_word_low(span->start) | th_word_low(payload) << TH_PAYLOAD_SHIFT |
			    order << TH_ORDER_SHIFT | (span->end - end) << TH_SLACK_SHIFT;
	span->after->footer = th_word(TH_USED, th_slot(span->start));
	blocks->high = max(blocks->high, end);
}

/* Make @span, less what can be split off its end, an allocated block. */
static __always_inline void place(struct th_blocks *blocks, struct span *span, u32 payload,
				  u32 length, unsigned int order, u32 header)
{
	split_back(blocks, span, end_for(payload, length));
	mark(blocks, span, payload, length, order, header);
}

/* Make an allocated block in the hole @span, which then is that block. */
static __always_inline void carve(struct th_blocks *blocks, struct span *span, u32 payload,
				  u32 length, unsigned int order, u32 header)
{
	take(blocks, span, end_for(payload, length));
	split_front(blocks, span, payload);
	mark(blocks, span, payload, length, order, header);
}

static u32 aligned(u32 granule, unsigned int order)
{
	return round_up((u64)granule, BIT_ULL(order));
}

static noinline s64 search_and_carve(struct th_blocks *blocks, u32 length, unsigned int order,
				     u32 header, enum th_effort effort)
{
	u32 slot = th_search(blocks, length, order, effort), payload;
	struct span span;

	if (slot == TH_NIL)
		return -ENOSPC;
	span = span_at(blocks, slot);
	payload = aligned(span.start, order);
	carve(blocks, &span, payload, length, order, header);
	return payload;
}

/**
 * th_block_alloc() - allocate a block
 * @blocks: the blocks
 * @length: of its payload, at least 1
 * @order: the payload starts at a multiple of 2^@order, below 2^32
 * @header: a TH_USED, TH_BUSY or TH_MOVABLE word
 * @effort: how far to search
 *
 * Return: its payload, or -ENOSPC.
 */
s64 th_block_alloc(struct th_blocks *blocks, u32 length, unsigned int order, u32 header,
		   enum th_effort effort)
{
	struct th_tag *hole;
	struct span span;
	u32 slot;

	if (unlikely(order || !th_search_glance(blocks, length, &hole, &slot)))
		return search_and_carve(blocks, length, order, header, effort);
	span = span_of(blocks, hole, slot);
	carve(blocks, &span, span.start, length, 0, header);
	return span.start;
}

/* As th_block_alloc(), but with the payload at @payload. */
s64 th_block_alloc_at(struct th_blocks *blocks, u32 payload, u32 length, u32 header)
{
	u32 slot = th_search_at(blocks, payload, length);
	struct span span;

	if (slot == TH_NIL)
		return -ENOSPC;
	span = span_at(blocks, slot);
	carve(blocks, &span, payload, length, 0, header);
	return payload;
}

/* Set the headers of the slots inside @span, as far as a label reaches. */
static __always_inline void fill_inside(struct th_blocks *blocks, const struct span *span,
					u32 header)
{
	u32 slot = th_slot(span->start), end = min(th_slot(span->end), slot + TH_LABEL_REACH);
	struct th_tag *tag = span->tag;

	while (++slot < end) {
		tag = likely(slot % TH_LEAF_SLOTS) ? tag + 1 : th_tag(blocks, slot);
		tag->header = header;
	}
}

static __always_inline void label_span(struct th_blocks *blocks, const struct span *span,
				       u32 label)
{
	span->tag->header = th_word(TH_LABEL, label);
	span->after->footer = th_word(TH_LABEL, label);
	fill_inside(blocks, span, th_word(TH_INSIDE, label));
}

/* A hole below one slot is worth taking if whole units leave at most 2 granules of it. */
static u32 snug_size(const struct th_blocks *blocks, u32 unit)
{
	u64 sizes = blocks->list_map[0];	/* each of these lists has one size */

	for (u32 size = unit; size < TH_SLOT && sizes >> size; size += unit)
		if (sizes >> size & 7)
			return size;
	return max(unit, TH_SLOT);
}

/**
 * th_block_alloc_labelled() - allocate a TH_LABEL block, cut to suit its hole
 * @blocks: the blocks
 * @unit: its length is a multiple of this, and if need be a hole for one unit will do
 * @most: the most units that it may have
 * @count: how many are wanted; set to how many there are
 * @order: as for th_block_alloc()
 * @label: the value of its tags
 * @effort: how far to search
 *
 * So slabs take the small holes, which other blocks have little use for.
 *
 * Return: its payload, or -ENOSPC.
 */
s64 th_block_alloc_labelled(struct th_blocks *blocks, u32 unit, u32 most, u32 *count,
			    unsigned int order, u32 label, enum th_effort effort)
{
	u32 slot, payload, end;
	struct th_tag *hole;
	struct span span;

	if (unlikely(order || !th_search_glance(blocks, snug_size(blocks, unit), &hole, &slot))) {
		slot = th_search(blocks, unit, order, effort);
		if (slot == TH_NIL)
			return -ENOSPC;
		hole = th_tag(blocks, slot);
	}

	span = span_of(blocks, hole, slot);
	payload = aligned(span.start, order);
	end = min_t(u64, (u64)payload + *count * unit, span.end);
	/* What could not be split off holds more units instead. */
	if (th_slot(end) == th_slot(payload))
		end = round_down(payload, TH_SLOT) + TH_SLOT + unit - 1;
	if (th_slot(end) >= th_slot(span.end))
		end = span.end;
	*count = min((end - payload) / unit, most);
	carve(blocks, &span, payload, *count * unit, order, TH_USED);
	label_span(blocks, &span, label);
	return payload;
}

/* Free an allocated block that has no label, given its tag as well. */
void th_block_free_tag(struct th_blocks *blocks, struct th_tag *tag, u32 payload)
{
	struct span span = span_of(blocks, tag, th_slot(payload));

	coalesce(blocks, &span);
}

void th_block_free_labelled(struct th_blocks *blocks, u32 payload)
{
	struct span span = span_at(blocks, th_slot(payload));

	fill_inside(blocks, &span, TH_NONE);
	th_block_free_tag(blocks, span.tag, payload);
}

/* Turn an allocated block into a TH_LABEL one. */
void th_block_label(struct th_blocks *blocks, u32 payload, u32 label)
{
	struct span span = span_at(blocks, th_slot(payload));

	label_span(blocks, &span, label);
}

/* Turn a TH_LABEL block into a TH_BUSY one with the same value, which can be moved. */
void th_block_unlabel(struct th_blocks *blocks, u32 payload)
{
	struct span span = span_at(blocks, th_slot(payload));

	fill_inside(blocks, &span, TH_NONE);
	span.tag->header = th_word(TH_BUSY, th_word_value(span.tag->header));
	span.after->footer = th_word(TH_USED, th_slot(payload));
}

static u32 hole_size(const struct th_tag *tag)
{
	return tag->header & TH_FREE ? tag->size : 0;
}

/**
 * th_block_resize() - resize a block without moving its payload
 * @blocks: the blocks
 * @payload: a block that has no label
 * @length: the payload's new length, at least 1
 *
 * Return: false, with nothing changed, if the hole after it is too small.
 */
bool th_block_resize(struct th_blocks *blocks, u32 payload, u32 length)
{
	struct span span = span_at(blocks, th_slot(payload));

	if (span.end + hole_size(span.after) - payload < length)
		return false;
	absorb_next(blocks, &span);
	place(blocks, &span, payload, length, th_tag_order(span.tag), span.tag->header);
	return true;
}

/**
 * th_block_slide() - stretch a block down over the hole before it
 * @blocks: the blocks
 * @payload: a block that has no label
 * @length: what the payload must have room for, no less than it has
 *
 * The block still covers its old payload. The caller moves the contents down and
 * then cuts it to @length with th_block_resize(), which cannot fail.
 *
 * Return: the new payload, or -ENOSPC if that would not be lower or long enough.
 */
s64 th_block_slide(struct th_blocks *blocks, u32 payload, u32 length)
{
	struct span span = span_at(blocks, th_slot(payload));
	u32 header = span.tag->header, old_end = payload + th_tag_length(span.tag);
	unsigned int order = th_tag_order(span.tag);
	u32 to = aligned(span.start - th_blocks_free_before(blocks, span.start), order);

	if (to >= payload || span.end + hole_size(span.after) - to < length)
		return -ENOSPC;
	absorb_next(blocks, &span);
	absorb_prev(blocks, &span);
	split_front(blocks, &span, to);
	place(blocks, &span, to, max(length, old_end - to), order, header);
	return to;
}

/**
 * th_blocks_sweep() - do a thorough search a little at a time
 * @blocks: the blocks, which may change between calls
 * @sweep: the request; the rest starts as zero
 * @visits: most holes to look at in this call
 *
 * Return: true when it is over. Until @blocks changes, TH_SWEPT then finds a hole
 * for that request if there is one that was there all along.
 */
bool th_blocks_sweep(struct th_blocks *blocks, struct th_sweep *sweep, u32 visits)
{
	u32 slot = th_search_resume(blocks, sweep, visits);

	if (slot == TH_NIL)
		return sweep->list == TH_LISTS;
	relist(blocks, slot);
	return true;
}

/* The size of the hole that ends at @boundary, or 0. */
u32 th_blocks_free_before(const struct th_blocks *blocks, u32 boundary)
{
	u32 footer = th_tag(blocks, th_slot(boundary))->footer;

	return footer & TH_FREE ? th_tag(blocks, th_word_value(footer))->size : 0;
}

/* The size of the hole that starts at @boundary, or 0. */
u32 th_blocks_free_after(const struct th_blocks *blocks, u32 boundary)
{
	return hole_size(th_tag(blocks, th_slot(boundary)));
}

/**
 * th_blocks_hole_up_to() - find the hole that could be cut at a granule
 * @blocks: the blocks
 * @end: a multiple of TH_SLOT in an extent, or its end
 * @reach: only a boundary can tell, so this looks for the next, in so many slots
 *
 * Return: where the free space before that boundary starts, or -ENOENT.
 */
s64 th_blocks_hole_up_to(const struct th_blocks *blocks, u32 end, u32 reach)
{
	for (u32 slot = th_slot(end); slot <= th_slot(end) + reach; slot++) {
		const struct th_tag *tag = th_tag(blocks, slot);
		u32 boundary = th_tag_start(tag, slot);

		if (tag->footer == TH_NONE)
			continue;
		/* @end has to become a boundary, and a slot has only one. */
		if (slot == th_slot(end) && boundary != end)
			break;
		return boundary - th_blocks_free_before(blocks, boundary);
	}
	return -ENOENT;
}

/**
 * th_blocks_next() - one step of a walk in address order
 * @blocks: the blocks, which may change between steps
 * @slot: where to go on; start at 0 and stop at th_blocks_end()
 * @block: set to the first block or hole that starts at or after @slot
 *
 * Return: false if there is none in that leaf; the walk goes on in the next.
 */
bool th_blocks_next(const struct th_blocks *blocks, u32 *slot, struct th_block *block)
{
	struct th_tag *leaf = th_table_find(&blocks->tags, *slot >> TH_LEAF_SHIFT);
	u32 end = round_down(*slot, TH_LEAF_SLOTS) + TH_LEAF_SLOTS;

	for (u32 at = *slot; leaf && at < end; at++) {
		struct th_tag *tag = &leaf[at % TH_LEAF_SLOTS];
		bool free = tag->header & TH_FREE;

		if (!tag->size)
			continue;
		block->tag = tag;
		block->kind = free ? TH_FREE : th_word_kind(tag->header);
		block->start = th_tag_start(tag, at);
		block->payload = free ? block->start : th_tag_payload(tag, at);
		*slot = max(th_slot(block->start + tag->size), at + 1);
		return true;
	}
	*slot = end;
	return false;
}

static u32 leaf_of(u32 granule)
{
	return th_slot(granule) >> TH_LEAF_SHIFT;
}

/* Get the tags for th_blocks_add(). Only other writers of the table are excluded. */
int th_blocks_prepare(struct th_blocks *blocks, u32 start, u32 end, gfp_t gfp)
{
	return th_table_fill(&blocks->tags, leaf_of(start), leaf_of(end), gfp);
}

static void move_top(struct th_blocks *blocks, u32 top)
{
	u32 slot = blocks->heads[TH_TOP_LIST];

	blocks->top = top;
	if (slot != TH_NIL)
		relist(blocks, slot);
}

/**
 * th_blocks_add() - add free space, which joins the extents that it touches
 * @blocks: the blocks, prepared for it
 * @start: a multiple of TH_SLOT
 * @end: likewise; no extent has any of the granules from @start up to here
 */
void th_blocks_add(struct th_blocks *blocks, u32 start, u32 end)
{
	struct span span = {
		th_tag(blocks, th_slot(start)), th_tag(blocks, th_slot(end)), start, end
	};

	if (end > blocks->top)
		move_top(blocks, end);
	if (span.tag->header != TH_EDGE)
		span.tag->footer = TH_EDGE;
	if (span.after->footer != TH_EDGE)
		span.after->header = TH_EDGE;
	blocks->capacity += end - start;
	coalesce(blocks, &span);
}

/**
 * th_blocks_remove() - take free space out, which may cut an extent in two
 * @blocks: the blocks
 * @hole: where a hole starts
 * @start: a multiple of TH_SLOT in that hole
 * @end: likewise. Each is the hole's own boundary or in another slot than it.
 */
void th_blocks_remove(struct th_blocks *blocks, u32 hole, u32 start, u32 end)
{
	struct span span = span_at(blocks, th_slot(hole));

	unlist(blocks, span.tag);
	if (end == blocks->top)
		blocks->top = start == hole ? 0 : start;
	split_front(blocks, &span, start);
	split_back(blocks, &span, end);

	if (span.tag->footer == TH_EDGE)
		erase(span.tag);
	else
		*span.tag = (struct th_tag){ .footer = span.tag->footer, .header = TH_EDGE };
	if (span.after->header == TH_EDGE)
		erase(span.after);
	else
		span.after->footer = TH_EDGE;
	blocks->capacity -= end - start;
}

/* Free the leaves that only serve (@start, @end), where there is no extent. */
void th_blocks_shed(struct th_blocks *blocks, u32 start, u32 end)
{
	for (u32 leaf = leaf_of(start) + 1; leaf < min(leaf_of(end), blocks->tags.width); leaf++)
		th_table_drop(&blocks->tags, leaf);
}

void th_blocks_init(struct th_blocks *blocks, enum tagheap_policy policy)
{
	memset(blocks, 0, sizeof(*blocks));
	blocks->policy = policy;
	blocks->last_list = policy == TAGHEAP_SEGREGATED ? TH_TOP_LIST : 0;
	for (unsigned int list = 0; list < TH_LISTS; list++)
		blocks->heads[list] = TH_NIL;
}

void th_blocks_destroy(struct th_blocks *blocks)
{
	th_table_destroy(&blocks->tags);
}
