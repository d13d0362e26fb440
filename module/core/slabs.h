/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The slabs layer. A slab is a labelled block, cut into up to 64 equal objects.
 * The label is the number of its record, so any offset leads to it in two steps.
 */
#ifndef _TAGHEAP_SLABS_H
#define _TAGHEAP_SLABS_H

#include "blocks.h"

#define TH_SLAB_OBJECTS		64
#define TH_RESERVE		32	/* empty slabs that a heap keeps, at most */

struct th_owner;

/**
 * struct th_bin - the slabs of one owner for one size class or named cache
 * @partial: those with a free object; allocation takes from the first
 * @owner: whose they are
 * @size: of an object, in granules; a multiple of its alignment
 * @reciprocal: 2^31 / @size, rounded up
 * @live: objects allocated
 * @capacity: objects in all its slabs
 * @order: objects start at a multiple of 2^@order granules
 * @span_order: if not 0, no slab crosses a multiple of 2^@span_order granules
 * @named: it is a named cache
 */
struct th_bin {
	struct list_head partial;
	struct th_owner *owner;
	u32 size;
	u32 reciprocal;
	u32 live;
	u32 capacity;
	u8 order;
	u8 span_order;
	bool named;
};

/**
 * struct th_slab - the record of a slab
 * @free: a bit for each free object
 * @marks: a bit for each object, for the layers above; clear in a new slab
 * @link: in the bin's partial list while @free is not 0
 * @bin: its bin, or NULL if the record is spare
 * @start: its payload; in a spare record, the number of the next spare one
 * @count: objects
 * @live: objects allocated
 * @reserved: it is in th_slabs.reserve
 */
struct th_slab {
	u64 free;
	DECLARE_BITMAP(marks, TH_SLAB_OBJECTS);
	struct list_head link;
	struct th_bin *bin;
	u32 start;
	u8 count;
	u8 live;
	bool reserved;
};

/* A record's number is its leaf and its place there, so lookups do not divide. */
#define TH_LEAF_SLABS		(TH_LEAF_SIZE / sizeof(struct th_slab))
#define TH_SLAB_LEAF_SHIFT	7

/**
 * struct th_slabs - the slabs of one offset space
 * @records: every struct th_slab
 * @stocked: leaves of @records that may be used
 * @opened: leaves whose records have been in the spare list
 * @spare: the first spare record, or TH_NIL
 * @oldest: the entry of @reserve to replace next
 * @reserve: slabs that were kept when they became empty, so that a bin whose use
 *	hovers at a slab's edge does not split and coalesce each time. They may
 *	have been used since. Every empty slab is here.
 */
struct th_slabs {
	struct th_table records;
	u32 stocked;
	u32 opened;
	u32 spare;
	u32 oldest;
	struct th_slab *reserve[TH_RESERVE];
};

static inline struct th_slab *th_slab(const struct th_slabs *slabs, u32 number)
{
	struct th_slab *leaf = th_table_leaf(&slabs->records, number >> TH_SLAB_LEAF_SHIFT);

	return &leaf[number % BIT(TH_SLAB_LEAF_SHIFT)];
}

static inline u32 th_slab_object(const struct th_slab *slab, unsigned int index)
{
	return slab->start + index * slab->bin->size;
}

/* Whether an object of @slab starts at @granule; if so, sets @index to which. */
static __always_inline bool th_slab_index(const struct th_slab *slab, u32 granule,
					  unsigned int *index)
{
	u32 distance = granule - slab->start;

	*index = (u64)distance * slab->bin->reciprocal >> 31;
	return *index < slab->count && *index * slab->bin->size == distance;
}

/* The slab to allocate from; the partial list must not be empty. */
static inline struct th_slab *th_bin_slab(const struct th_bin *bin)
{
	return list_first_entry(&bin->partial, struct th_slab, link);
}

/* Allocate @count free objects, those in @mask, from @slab in @bin. */
static __always_inline void th_slab_take(struct th_bin *bin, struct th_slab *slab, u64 mask,
					 unsigned int count)
{
	slab->free ^= mask;
	slab->live += count;
	bin->live += count;
	if (unlikely(!slab->free))
		list_del(&slab->link);
}

/* Allocate one object from a bin that has a partial slab. */
static __always_inline u32 th_bin_take(struct th_bin *bin)
{
	struct th_slab *slab = th_bin_slab(bin);
	u32 object = slab->start + __ffs64(slab->free) * bin->size;

	th_slab_take(bin, slab, slab->free & -slab->free, 1);
	return object;
}

void th_slab_emptied(struct th_slab *slab);

/* Free @count live objects, those in @mask. The slab may be gone afterwards. */
static __always_inline void th_slab_put(struct th_slab *slab, u64 mask, unsigned int count)
{
	struct th_bin *bin = slab->bin;

	if (unlikely(!slab->free))
		list_add_tail(&slab->link, &bin->partial);
	slab->free |= mask;
	bin->live -= count;
	slab->live -= count;
	if (unlikely(!slab->live))
		th_slab_emptied(slab);
}

void th_bin_init(struct th_bin *bin, struct th_owner *owner, u32 size, unsigned int order);
int th_bin_grow(struct th_bin *bin, enum th_effort effort);
void th_slab_discard(struct th_slab *slab);
bool th_slabs_drain(struct th_slabs *slabs);
int th_slabs_stock(struct th_slabs *slabs, u32 records, gfp_t gfp);

#endif /* _TAGHEAP_SLABS_H */
