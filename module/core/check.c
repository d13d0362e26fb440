// SPDX-License-Identifier: GPL-2.0
/*
 * The checker. It trusts the tables' directories and the lists of owners and
 * caches, and nothing else: every number is tested before it is used as an index,
 * and no pointer in a slab or bin is followed.
 *
 * Such pointers are checked by bookkeeping instead. Each side of a relation adds
 * a hash of it to a balance, or takes that away, and all balances must end at zero.
 */
#include "check.h"
#include "lists.h"

static const char *const total_faults[] = {
	[TH_TOTAL_CAPACITY]	= "the blocks do not add up to the capacity",
	[TH_TOTAL_FREE]		= "the holes do not add up to the free total",
	[TH_TOTAL_HOLES]	= "the count of holes is wrong",
	[TH_TOTAL_LISTED]	= "a hole is on no list",
	[TH_TOTAL_SPARE]	= "the list of spare records is broken",
	[TH_TOTAL_ACTIVE]	= "a bin and the pool disagree on its active slab",
	[TH_TOTAL_OBJECTS]	= "a bin and its slabs disagree on their objects",
	[TH_TOTAL_LIVE]		= "a bin's count of live objects is wrong",
	[TH_TOTAL_PARTIAL]	= "a partial slab is on no list",
	[TH_TOTAL_SLABS]	= "an owner's count of slabs is wrong",
	[TH_TOTAL_USAGE]	= "an owner and its bins disagree on their totals",
	[TH_TOTAL_BLOCKS]	= "an owner's count of blocks is wrong",
	[TH_TOTAL_HELD]		= "an owner's total is wrong",
	[TH_TOTAL_OWNERSHIP]	= "a block has the wrong owner",
};

static_assert(ARRAY_SIZE(total_faults) == TH_TOTALS, "every total has a fault");

static u64 mix(u64 a, u64 b)
{
	u64 x = (a ^ ror64(a, 29)) * 0x9e3779b97f4a7c15ULL + b;

	x = (x ^ x >> 32) * 0xd6e8feb86659fd93ULL;
	return (x ^ x >> 32) | 1;
}

static u64 mix_pointer(const void *pointer, u64 with)
{
	return mix((unsigned long)pointer, with);
}

static const struct th_tag *tag_at(const struct th_blocks *blocks, u32 slot)
{
	return th_tag_find(blocks, th_word(0, slot));
}

static const struct th_tag *hole_at(const struct th_blocks *blocks, u32 slot)
{
	const struct th_tag *tag = tag_at(blocks, slot);

	return tag && tag->header & TH_FREE ? tag : NULL;
}

static u32 records_end(const struct th_slabs *slabs)
{
	return min(slabs->opened, slabs->records.width) << TH_PLACE_BITS;
}

static const struct th_slab *record_at(const struct th_slabs *slabs, u32 number)
{
	if (number >= records_end(slabs) || number % BIT(TH_PLACE_BITS) >= slabs->per_leaf)
		return NULL;
	return th_slab_find(slabs, number);
}

static unsigned int list_of(const struct th_blocks *blocks, const struct th_tag *hole, u32 slot)
{
	return th_hole_list(blocks, th_tag_start(hole, slot), hole->size);
}

static const char *check_hole(struct th_check *check, const struct th_blocks *blocks,
			      const struct th_tag *hole, u32 slot)
{
	u32 before = th_word_value(hole->header), after = th_hole_next(hole);
	const struct th_tag *prev = hole_at(blocks, before), *next = hole_at(blocks, after);
	unsigned int list = list_of(blocks, hole, slot);

	if (hole->footer & TH_FREE)
		return "two holes are neighbours";
	if (th_word_kind(hole->header) == TH_FIRST) {
		if (before != list || blocks->heads[list] != slot)
			return "a first hole does not head its list";
	} else if (!prev || th_hole_next(prev) != slot) {
		return "a hole's link to the one before is broken";
	} else if (list_of(blocks, prev, before) != list) {
		return "a hole is on the wrong list";
	}
	if (after != TH_NIL && (!next || next->header != th_word(TH_FREE, slot)))
		return "a hole's link to the next is broken";

	check->balance[TH_TOTAL_FREE] += hole->size;
	check->balance[TH_TOTAL_HOLES]++;
	check->balance[TH_TOTAL_LISTED]++;
	return NULL;
}

static const char *check_allocated(struct th_check *check, const struct th_pool *pool,
				   const struct th_tag *tag, u32 slot)
{
	u32 payload = th_tag_payload(tag, slot), length = th_tag_length(tag);
	const struct th_slab *slab;

	if (payload < th_tag_start(tag, slot) || !length || length > tag->size)
		return "a payload lies outside its block";
	if (payload & (BIT_ULL(th_tag_order(tag)) - 1))
		return "a payload is misaligned";
	if (payload + length > pool->blocks.high)
		return "a block lies above the high-water mark";

	if (th_word_kind(tag->header) == TH_LABEL) {
		slab = record_at(&pool->slabs, th_word_value(tag->header));
		return slab && slab->bin && slab->start == payload ? NULL : "a slab has no record";
	}

	check->movable |= th_word_kind(tag->header) == TH_MOVABLE;
	check->balance[TH_TOTAL_BLOCKS]++;
	check->balance[TH_TOTAL_HELD] += length;
	check->balance[TH_TOTAL_OWNERSHIP] += mix(th_word_value(tag->header), 0) *
					      (BIT_ULL(32) + length);
	return NULL;
}

static const char *check_block(struct th_check *check, const struct th_pool *pool,
			       const struct th_tag *tag, u32 slot)
{
	u64 end = (u64)th_tag_start(tag, slot) + tag->size;
	const struct th_tag *after = th_tag_find(&pool->blocks, end);
	u32 footer;

	check->filler = TH_NONE;
	switch (th_word_kind(tag->header)) {
	case TH_USED:
	case TH_BUSY:
	case TH_MOVABLE:
		footer = th_word(TH_USED, slot);
		break;
	case TH_FREE:
	case TH_FIRST:
		footer = th_word(TH_FREE, slot);
		break;
	case TH_LABEL:
		footer = tag->header;
		check->filler = th_word(TH_INSIDE, th_word_value(tag->header));
		check->reach = slot + TH_LABEL_REACH;
		break;
	default:
		return "a header is of no known kind";
	}

	if (!after || after == tag || !after->footer ||
	    th_word_low(after->detail) != th_word_low(end))
		return "a block does not end at a boundary";
	if (after->footer != footer)
		return "a footer does not match its header";

	check->boundary = th_slot(end);
	check->balance[TH_TOTAL_CAPACITY] += tag->size;
	if (tag->header & TH_FREE)
		return check_hole(check, &pool->blocks, tag, slot);
	return check_allocated(check, pool, tag, slot);
}

static const char *check_boundary(struct th_check *check, const struct th_pool *pool,
				  const struct th_tag *tag, u32 slot)
{
	if (!check->adrift && check->boundary == TH_NIL && tag->footer != TH_EDGE)
		return "an extent has no prologue";
	if (!check->adrift && check->boundary != TH_NIL && check->boundary != slot)
		return "a tag inside a block was not erased";
	if (tag->footer == TH_EDGE && th_word_low(tag->detail))
		return "a prologue is not at the start of its slot";
	check->adrift = false;

	if (tag->header != TH_EDGE)
		return check_block(check, pool, tag, slot);
	if (tag->size || tag->detail || tag->footer == TH_EDGE)
		return "an epilogue is damaged";
	check->boundary = TH_NIL;
	check->filler = TH_NONE;
	return NULL;
}

static const char *step_tags(struct th_check *check, const struct th_pool *pool)
{
	u32 slot = check->at++;
	const struct th_tag *tag;

	if (slot >= th_blocks_end(&pool->blocks)) {
		check->phase++;
		check->at = 0;
		return NULL;
	}

	tag = tag_at(&pool->blocks, slot);
	check->offset = th_bytes(tag ? th_tag_start(tag, slot) : th_word(0, slot));
	if (!tag) {
		check->at = round_up(check->at, TH_LEAF_SLOTS);
		return check->adrift || check->boundary == TH_NIL ? NULL : "a block has no tags";
	}
	if (tag->footer)
		return check_boundary(check, pool, tag, slot);
	if (tag->size || tag->detail)
		return "a header has no footer beside it";
	if (slot == check->reach)
		check->filler = TH_NONE;
	if (!check->adrift && tag->header != check->filler)
		return check->filler ? "a slot inside a slab lacks its label" :
				       "a label was not erased";
	return NULL;
}

static bool suits_state(const struct th_slab *slab)
{
	switch (slab->state) {
	case TH_SLAB_FULL:
		return !slab->free && !slab->countdown;
	case TH_SLAB_PARTIAL:
		return slab->free && slab->countdown >= 0 &&
		       slab->countdown + 1 == th_slab_live(slab);
	case TH_SLAB_ACTIVE:
		return slab->countdown >= 0;
	}
	return false;
}

static const char *check_slab(struct th_check *check, const struct th_pool *pool,
			      const struct th_slab *slab, u32 number)
{
	const struct th_tag *tag = th_tag_find(&pool->blocks, slab->start);

	if (!tag || tag->header != th_word(TH_LABEL, number))
		return "a record has no slab";
	if (!slab->count || slab->count > TH_SLAB_OBJECTS || th_tag_length(tag) % slab->count)
		return "a slab's objects do not fill it";
	if (slab->free & ~th_slab_all(slab))
		return "a slab's bitmap has objects that it lacks";
	if (!suits_state(slab))
		return "a slab's objects do not suit its state";

	check->balance[TH_TOTAL_PARTIAL] += slab->state == TH_SLAB_PARTIAL;
	if (slab->state == TH_SLAB_ACTIVE)
		check->balance[TH_TOTAL_ACTIVE] += mix_pointer(slab, (unsigned long)slab->bin) +
						   mix_pointer(slab->bin, 0);
	check->balance[TH_TOTAL_OBJECTS] +=
		mix_pointer(slab->bin, th_tag_length(tag) / slab->count) * slab->count;
	check->balance[TH_TOTAL_LIVE] += mix_pointer(slab->bin, 0) * th_slab_live(slab);
	check->balance[TH_TOTAL_SLABS]++;
	return NULL;
}

static const char *step_records(struct th_check *check, const struct th_pool *pool)
{
	u32 number = check->at++;
	const struct th_slab *slab = record_at(&pool->slabs, number);

	if (number >= records_end(&pool->slabs)) {
		check->phase++;
		check->at = 0;
	}
	if (!slab)
		return NULL;

	check->offset = slab->bin ? th_bytes(slab->start) : 0;
	if (slab->bin)
		return check_slab(check, pool, slab, number);
	check->balance[TH_TOTAL_SPARE] += mix(number, 0) - mix(slab->next, 0);
	return slab->count || slab->next == number ? "a spare record is damaged" : NULL;
}

static const char *step_heads(struct th_check *check, const struct th_blocks *blocks)
{
	unsigned int list = check->at++, word = list / 64;
	u32 head = list < TH_LISTS ? blocks->heads[list] : TH_NIL;
	const struct th_tag *hole = hole_at(blocks, head);

	check->offset = 0;
	if (word == ARRAY_SIZE(blocks->list_map)) {
		check->phase++;
		check->at = 0;
		return blocks->row_map >> word ? "the bitmap of rows is wrong" : NULL;
	}
	if (!(blocks->row_map & BIT_ULL(word)) != !blocks->list_map[word])
		return "the bitmap of rows is wrong";
	if (blocks->list_map[word] & BIT_ULL(list % 64) ? head == TH_NIL : head != TH_NIL)
		return "the bitmap of lists is wrong";
	if (head != TH_NIL && (!hole || hole->header != th_word(TH_FIRST, list)))
		return "a list does not start with a first hole";
	return NULL;
}

/* Every link is known to be sound by now, so all that can hide is a ring of holes. */
static void step_lists(struct th_check *check, const struct th_blocks *blocks)
{
	if (check->next != TH_NIL) {
		check->balance[TH_TOTAL_LISTED]--;
		check->next = th_hole_next(th_tag(blocks, check->next));
	} else if (check->at < TH_LISTS) {
		check->next = blocks->heads[check->at++];
	} else {
		check->phase++;
		check->at = 0;
	}
}

/* @held is what the owner has in blocks that are not slabs. */
static void credit_owner(struct th_check *check, const struct th_owner *owner, u64 blocks, u64 held)
{
	check->balance[TH_TOTAL_BLOCKS] -= blocks;
	check->balance[TH_TOTAL_HELD] -= held;
	check->balance[TH_TOTAL_OWNERSHIP] -= mix(th_owner_id(owner), 0) * ((blocks << 32) + held);
}

static const char *check_bin(struct th_check *check, const struct th_pool *pool,
			     const struct th_bin *bin)
{
	u32 odd = bin->size >> bin->shift % 32;

	if (bin->owner != check->owner)
		return "a bin has the wrong owner";
	if (bin->size && (odd << bin->shift % 32 != bin->size || odd * bin->inverse != 1 ||
			  bin->order > bin->shift))
		return "a bin's size is damaged";

	check->bin = bin;
	check->next = bin->partial;
	check->prev = TH_NIL;

	if (bin->active != &pool->slabs.none)
		check->balance[TH_TOTAL_ACTIVE] -= mix_pointer(bin->active, (unsigned long)bin);
	check->balance[TH_TOTAL_USAGE] +=
		mix_pointer(bin->owner, 0) * bin->live * (BIT_ULL(32) | bin->size) +
		mix_pointer(bin->owner, 1) * bin->capacity * bin->size;
	check->balance[TH_TOTAL_OBJECTS] -= mix_pointer(bin, bin->size) * bin->capacity;
	check->balance[TH_TOTAL_LIVE] -= mix_pointer(bin, 0) * bin->live;
	credit_owner(check, check->owner, 0, -(u64)bin->capacity * bin->size);
	return NULL;
}

/* Each must point back to the one before, so the walk cannot go round in a ring. */
static const char *step_partial(struct th_check *check, const struct th_slabs *slabs)
{
	const struct th_slab *slab = record_at(slabs, check->next);

	if (!slab || slab->bin != check->bin || slab->state != TH_SLAB_PARTIAL ||
	    slab->prev != check->prev)
		return "a list of partial slabs is broken";
	check->balance[TH_TOTAL_PARTIAL]--;
	check->prev = check->next;
	check->next = slab->next;
	return NULL;
}

static const char *step_owners(struct th_check *check, const struct th_pool *pool)
{
	const struct th_owner *owner = check->owner;
	const struct list_head *next;

	if (check->next != TH_NIL)
		return step_partial(check, &pool->slabs);
	if (owner && check->at < TH_BINS)
		return check_bin(check, pool, &owner->bins[check->at++]);

	if (owner) {
		next = check->cache ? check->cache->link.next : owner->caches.next;
		if (next != &owner->caches) {
			check->cache = list_entry(next, struct th_cache, link);
			return check_bin(check, pool, &check->cache->bin);
		}
	}

	next = owner ? owner->link.next : pool->owners.next;
	if (next == &pool->owners) {
		check->phase++;
		return NULL;
	}
	owner = list_entry(next, struct th_owner, link);
	check->owner = owner;
	check->cache = NULL;
	check->at = 0;
	check->balance[TH_TOTAL_SLABS] -= owner->slabs;
	check->balance[TH_TOTAL_USAGE] -= mix_pointer(owner, 0) * owner->objects +
					  mix_pointer(owner, 1) * owner->slab_granules;
	credit_owner(check, owner, (u64)owner->blocks - owner->slabs, owner->held);
	return owner->pool == pool ? NULL : "an owner is in the wrong pool";
}

static const char *step_totals(struct th_check *check, const struct th_pool *pool)
{
	u64 *balance = check->balance;

	balance[TH_TOTAL_CAPACITY] -= pool->blocks.capacity;
	balance[TH_TOTAL_FREE] -= pool->blocks.free;
	balance[TH_TOTAL_HOLES] -= pool->blocks.holes;
	balance[TH_TOTAL_SPARE] += mix(TH_NIL, 0) - mix(pool->slabs.spare, 0);
	if (pool->slabs.actives > TH_ACTIVE || pool->slabs.none.free)
		return total_faults[TH_TOTAL_ACTIVE];
	for (unsigned int i = 0; i < pool->slabs.actives; i++)
		balance[TH_TOTAL_ACTIVE] -= mix_pointer(pool->slabs.active[i], 0);
	if (check->movable)
		balance[TH_TOTAL_OWNERSHIP] = 0;

	check->phase++;
	for (unsigned int total = 0; total < TH_TOTALS; total++)
		if (balance[total])
			return total_faults[total];
	return NULL;
}

static const char *step(struct th_check *check, const struct th_pool *pool)
{
	switch (check->phase) {
	case TH_CHECK_TAGS:
		return step_tags(check, pool);
	case TH_CHECK_RECORDS:
		return step_records(check, pool);
	case TH_CHECK_HEADS:
		return step_heads(check, &pool->blocks);
	case TH_CHECK_LISTS:
		step_lists(check, &pool->blocks);
		return NULL;
	case TH_CHECK_OWNERS:
		return step_owners(check, pool);
	default:
		return step_totals(check, pool);
	}
}

void th_check_begin(struct th_check *check)
{
	*check = (struct th_check){ .boundary = TH_NIL, .next = TH_NIL };
}

/**
 * th_check_step() - go on with a check
 * @check: from th_check_begin()
 * @pool: the pool, which must not change during the call
 * @steps: most tags, records, lists or bins to look at
 * @disturbed: the pool may have changed since the previous call. From then on the
 *	check leaves out what needs a still heap: the totals, and the owners.
 *
 * Return: TH_CHECK_MORE until there is a verdict.
 */
enum th_check_state th_check_step(struct th_check *check, const struct th_pool *pool,
				  unsigned int steps, bool disturbed)
{
	/* Before the first step there is nothing to disturb. */
	if (disturbed && (check->phase != TH_CHECK_TAGS || check->at)) {
		check->disturbed = true;
		check->adrift = true;
	}

	while (!check->fault) {
		if (check->phase == TH_CHECK_DONE ||
		    (check->disturbed && check->phase >= TH_CHECK_LISTS))
			return TH_CHECK_SOUND;
		if (!steps--)
			return TH_CHECK_MORE;
		check->fault = step(check, pool);
	}
	return TH_CHECK_BROKEN;
}
