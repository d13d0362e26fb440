/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The handle table. Each object has a record, with its reference slots right
 * behind it. A leaf holds records of one shape, and an index is a leaf's number
 * and a place in it. Leaf 0 is never used, so index 0 is the null reference.
 *
 *   handle  | generation: 32 | 0: 6 | leaf: 18 | group: 2 | bit: 6 |
 *
 * The collector's bits are kept apart, in a small table of groups, so that it
 * marks and sweeps without touching a record. A group outlives its leaf, and
 * counts the generations that were given out there.
 */
#ifndef _TAGHEAP_RECORDS_H
#define _TAGHEAP_RECORDS_H

#include "core/table.h"

#ifdef __KERNEL__
#include <linux/bitmap.h>
#include <linux/overflow.h>
#include <linux/prefetch.h>
#include <uapi/linux/tagheap_objects.h>
#else
#include <linux/tagheap_objects.h>
#endif

#define TH_GROUP_SHIFT		6
#define TH_GROUP		((u32)BIT(TH_GROUP_SHIFT))
#define TH_PLACE_SHIFT		8
#define TH_PLACES		((u32)BIT(TH_PLACE_SHIFT))
#define TH_MAX_LEAVES		(TAGHEAP_MAX_RECORDS / TH_LEAF_SIZE)

/* An object with more slots than this is wide: they are in a vector. */
#define TH_INLINE_SLOTS		16
#define TH_WIDE			(TH_INLINE_SLOTS + 1)
#define TH_SHAPES		(2 * (TH_WIDE + 1))

/**
 * enum th_life - how far an object is on its way out
 * @TH_ALIVE: it has its payload and its handle
 * @TH_DOOMED: it has lost both, and waits for its slots to be emptied
 * @TH_HUSK: that is done, but other garbage still refers to it
 */
enum th_life {
	TH_ALIVE,
	TH_DOOMED,
	TH_HUSK,
};

/**
 * enum th_home - where a payload is, and so what th_record.payload means
 * @TH_NOWHERE: it is empty
 * @TH_IN_SLAB: a slab's number and an index there, which stay true if the slab moves
 * @TH_IN_BLOCK: the granule of a TH_MOVABLE block, whose value is the object's index
 */
enum th_home {
	TH_NOWHERE,
	TH_IN_SLAB,
	TH_IN_BLOCK,
};

/**
 * struct th_record - an object
 * @generation: the high half of its handle
 * @next: once it is doomed, the next doomed object
 * @count: references to it: slots, places on stacks, and @pins
 * @payload: see enum th_home
 * @emptied: once it is doomed, how many of its slots have been emptied
 * @type: its type's id
 * @home: enum th_home
 * @life: enum th_life
 * @pins: how many clients and copies keep it in place
 * @words: its slots, or if it is wide its vector; then an array's length
 */
struct th_record {
	union {
		u32 generation;
		u32 next;
	};
	u32 count;
	union {
		u32 payload;
		u32 emptied;
	};
	u16 type:12;
	u16 home:2;
	u16 life:2;
	u16 pins;
	u32 words[];
};

/**
 * struct th_leaf - up to TH_PLACES records of one shape
 * @link: in its shape's list while it has room, or in the spare list while empty
 * @number: of the leaf
 * @live: records in use
 * @capacity: records that fit; 0 once it has run out of generations
 * @pinned: records with pins
 * @stride: bytes from one record to the next
 * @slots: in each record, or TH_WIDE
 * @shape: th_shape() of its records
 * @records: the records
 */
struct th_leaf {
	struct list_head link;
	u32 number;
	u8 live;
	u8 capacity;
	u8 pinned;
	u8 stride;
	u8 slots;
	u8 shape;
	u8 records[] __aligned(16);
};

/**
 * struct th_group - what is known of TH_GROUP neighbouring indices
 * @marked: the objects that this cycle has reached
 * @grey: those of them whose slots it has yet to scan
 * @used: the indices that have a record
 * @next: the next group in the collector's queue, by its first index; 0 if not queued
 * @generation: the latest that was given out here
 */
struct th_group {
	u64 marked;
	u64 grey;
	u64 used;
	u32 next;
	u32 generation;
};

#define TH_GROUPS_PER_LEAF	(TH_LEAF_SIZE / sizeof(struct th_group))

/**
 * struct th_records - the handle table of a heap
 * @leaves: every struct th_leaf
 * @groups: every struct th_group, up to @end
 * @end: no index from here on has ever been used
 * @vacant: no leaf below this number could be added
 * @spare: leaves with no record; worn ones come last
 * @partial: for each shape, leaves with room; allocation takes from the first
 */
struct th_records {
	struct th_table leaves;
	struct th_table groups;
	u32 end;
	u32 vacant;
	struct list_head spare;
	struct list_head partial[TH_SHAPES];
};

/**
 * struct th_object - an object, looked up
 * @record: its record
 * @leaf: where that is
 * @index: its index
 */
struct th_object {
	struct th_record *record;
	struct th_leaf *leaf;
	u32 index;
};

static inline unsigned int th_shape(u32 slots, bool array)
{
	return 2 * min_t(u32, slots, TH_WIDE) + array;
}

static inline u64 th_index_bit(u32 index)
{
	return BIT_ULL(index % TH_GROUP);
}

/* The group of an index below th_records.end. */
static inline struct th_group *th_group(const struct th_records *records, u32 index)
{
	u32 number = index >> TH_GROUP_SHIFT;
	struct th_group *groups = th_table_leaf(&records->groups, number / TH_GROUPS_PER_LEAF);

	return &groups[number % TH_GROUPS_PER_LEAF];
}

/* Whether any number is the index of a record. */
static inline bool th_index_used(const struct th_records *records, u32 index)
{
	return index < records->end && th_group(records, index)->used & th_index_bit(index);
}

/* The object at an index that has a record. */
static __always_inline struct th_object th_object(const struct th_records *records, u32 index)
{
	struct th_leaf *leaf = th_table_leaf(&records->leaves, index >> TH_PLACE_SHIFT);
	void *record = leaf->records + index % TH_PLACES * leaf->stride;

	return (struct th_object){ record, leaf, index };
}

static inline u64 th_object_handle(struct th_object object)
{
	return (u64)object.record->generation << 32 | object.index;
}

static inline bool th_object_wide(struct th_object object)
{
	return object.leaf->slots == TH_WIDE;
}

/* Where an array's length is. */
static inline u32 *th_object_length(struct th_object object)
{
	return (void *)object.record + object.leaf->stride - sizeof(u32);
}

void th_records_init(struct th_records *records);
void th_records_destroy(struct th_records *records);
u64 th_records_bytes(const struct th_records *records);
u32 th_records_plan(struct th_records *records, u32 most);
int th_records_fill(struct th_records *records, u32 leaves, gfp_t gfp);
void th_records_open(struct th_records *records, u32 leaves);
bool th_records_shrink(struct th_records *records);
bool th_records_reshape(struct th_records *records, unsigned int shape);

/* The index that the next record of @shape gets, or 0 if that takes another leaf. */
static __always_inline u32 th_record_peek(struct th_records *records, unsigned int shape)
{
	const struct th_group *group;
	u32 index;

	if (list_empty(&records->partial[shape]) && !th_records_reshape(records, shape))
		return 0;

	index = list_first_entry(&records->partial[shape], struct th_leaf, link)->number;
	index <<= TH_PLACE_SHIFT;
	for (group = th_group(records, index); group->used == U64_MAX; group++)
		index += TH_GROUP;
	return index + __ffs64(~group->used);
}

/* Take the index from th_record_peek(). Only the record's generation is set. */
static __always_inline struct th_object th_record_take(struct th_records *records, u32 index)
{
	struct th_object object = th_object(records, index);
	struct th_group *group = th_group(records, index);
	struct th_leaf *leaf = object.leaf;

	group->used |= th_index_bit(index);
	object.record->generation = ++group->generation;
	if (unlikely(group->generation == U32_MAX))
		leaf->capacity = 0;
	if (++leaf->live >= leaf->capacity)
		list_del(&leaf->link);
	return object;
}

static __always_inline void th_record_release(struct th_records *records, struct th_object object)
{
	struct th_leaf *leaf = object.leaf;

	th_group(records, object.index)->used &= ~th_index_bit(object.index);
	if (leaf->live-- == leaf->capacity)
		list_add_tail(&leaf->link, &records->partial[leaf->shape]);
	if (leaf->live)
		return;
	if (leaf->capacity)
		list_move(&leaf->link, &records->spare);
	else
		list_add_tail(&leaf->link, &records->spare);
}

#endif /* _TAGHEAP_RECORDS_H */
