/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The slabs layer. A slab is a labelled block, cut into up to 64 equal objects.
 * The label is the number of its record, so any offset leads to it in two steps.
 */
#ifndef _TAGHEAP_SLABS_H
#define _TAGHEAP_SLABS_H

#include "blocks.h"

#define TH_SLAB_OBJECTS		64
#define TH_ACTIVE		128	/* active slabs in a heap, at most */

struct th_owner;

/**
 * struct th_bin - the slabs of one owner for one size class or named cache
 * @active: where it allocates; th_slabs.none if it has no active slab
 * @owner: whose they are
 * @partial: the number of the first of its partial slabs, or TH_NIL
 * @size: of an object, in granules; a multiple of its alignment
 * @inverse: of @size's odd part, modulo 2^32
 * @live: objects allocated
 * @capacity: objects in all its slabs
 * @shift: @size is its odd part times 2^@shift
 * @order: objects start at a multiple of 2^@order granules
 * @span_order: if not 0, no slab crosses a multiple of 2^@span_order granules
 * @named: it is a named cache
 */
struct th_bin {
	struct th_slab *active;
	struct th_owner *owner;
	u32 partial;
	u32 size;
	u32 inverse;
	u32 live;
	u32 capacity;
	u8 shift;
	u8 order;
	u8 span_order;
	bool named;
};

/**
 * enum th_slab_state - what a slab is to its bin
 * @TH_SLAB_FULL: on no list. Its countdown is 0.
 * @TH_SLAB_PARTIAL: on the bin's list. It counts down its live objects but
 *	one, and is given back when that goes too.
 * @TH_SLAB_ACTIVE: the one that the bin allocates from, which may be anything
 *	from empty to full. Its countdown means nothing.
 */
enum th_slab_state {
	TH_SLAB_FULL,
	TH_SLAB_PARTIAL,
	TH_SLAB_ACTIVE,
} __packed;

/**
 * struct th_slab - the record of a slab
 * @free: a bit for each free object
 * @bin: its bin, or NULL if the record is spare
 * @start: its payload
 * @next: the next record in its bin's list or the spare list, or TH_NIL
 * @prev: the one before in its bin's list, or TH_NIL
 * @countdown: frees that cannot change its state, so that a free makes one test
 * @count: objects
 * @state: what it is to its bin
 * @pins: for the layers above; 0 in a new slab
 *
 * There is a record for every KiB of the smallest objects, so its size shows in
 * the footprint. That is why it is linked by number, not with a list_head.
 */
struct th_slab {
	u64 free;
	struct th_bin *bin;
	u32 start;
	u32 next;
	u32 prev;
	s8 countdown;
	u8 count;
	enum th_slab_state state;
	u8 pins;
};

/* A record in a pool that has asked for them, with th_slabs_use_marks(). */
struct th_marked_slab {
	struct th_slab slab;
	unsigned long mark;
};

/* A record's number is its leaf and its place there, so lookups do not divide. */
#define TH_PLACE_BITS 7

/**
 * struct th_slabs - the slabs of one offset space
 * @records: every struct th_slab
 * @record_size: how far apart they are
 * @per_leaf: how many are in a leaf
 * @stocked: leaves of @records that may be used
 * @opened: leaves whose records have been in the spare list
 * @spare: the first spare record, or TH_NIL
 * @hand: goes round @active, to find a slab to retire
 * @actives: entries of @active in use
 * @none: a slab with no free object, which saves allocation a test for NULL
 * @active: the bins that have an active slab, and so every empty slab
 */
struct th_slabs {
	struct th_table records;
	u32 record_size;
	u32 per_leaf;
	u32 stocked;
	u32 opened;
	u32 spare;
	u32 hand;
	u32 actives;
	struct th_slab none;
	struct th_bin *active[TH_ACTIVE];
};

static inline struct th_slab *th_slab_in(const struct th_slabs *slabs, void *leaf, u32 number)
{
	u32 place = number % BIT(TH_PLACE_BITS);

	return leaf + place * slabs->record_size;
}

static inline struct th_slab *th_slab(const struct th_slabs *slabs, u32 number)
{
	return th_slab_in(slabs, th_table_leaf(&slabs->records, number >> TH_PLACE_BITS), number);
}

/* The same for a label that was read without the lock, or NULL. */
static inline struct th_slab *th_slab_find(const struct th_slabs *slabs, u32 number)
{
	void *leaf = th_table_find(&slabs->records, number >> TH_PLACE_BITS);

	return leaf ? th_slab_in(slabs, leaf, number) : NULL;
}

/* A word for the layers above. It starts as 0, and must be 0 when the slab is given back. */
static inline unsigned long *th_slab_mark(struct th_slab *slab)
{
	return &container_of(slab, struct th_marked_slab, slab)->mark;
}

/* A bit for each object of @slab. */
static inline u64 th_slab_all(const struct th_slab *slab)
{
	return U64_MAX >> (TH_SLAB_OBJECTS - slab->count);
}

static inline unsigned int th_slab_live(const struct th_slab *slab)
{
	return slab->count - hweight64(slab->free);
}

static inline u32 th_slab_object(const struct th_slab *slab, unsigned int index)
{
	return slab->start + index * slab->bin->size;
}

/* Whether an object of @slab starts at @granule; if so, sets @index to which. */
static __always_inline bool th_slab_index(const struct th_slab *slab, u32 granule,
					  unsigned int *index)
{
	/* This divides a multiple of the size exactly, and makes any other number huge. */
	*index = ror32((granule - slab->start) * slab->bin->inverse, slab->bin->shift);
	return *index < slab->count;
}

void th_bin_init(struct th_bin *bin, struct th_owner *owner, u32 size, unsigned int order);
int th_bin_refill(struct th_bin *bin, enum th_effort effort);
void th_slab_review(struct th_slab *slab);
u64 th_slab_take(struct th_slab *slab);
void th_slab_discard(struct th_slab *slab);
bool th_slabs_drain(struct th_slabs *slabs);
void th_slabs_init(struct th_slabs *slabs);
void th_slabs_use_marks(struct th_slabs *slabs);
int th_slabs_stock(struct th_slabs *slabs, u32 records, gfp_t gfp);

#endif /* _TAGHEAP_SLABS_H */
