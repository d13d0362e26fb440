/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The objects layer: types, handles, references and counts, on one pool. It never
 * reads a payload, and leaves locking to its caller.
 *
 * Every reference is counted, roots included, and the counts are exact at all
 * times. So a record is released only when nothing refers to it: the collector
 * never frees one, but empties the slots of garbage until the counts do.
 *
 * Long work is done in steps, against a budget in rough instructions. A call
 * always takes one step, and stops once the budget is spent.
 */
#ifndef _TAGHEAP_OBJECTS_H
#define _TAGHEAP_OBJECTS_H

#include "records.h"
#include "vectors.h"

/**
 * enum th_cost - what is taken from a budget
 * @TH_COST_BYTE: to move a byte of payload
 * @TH_COST_WORD: to look at a word of a table
 * @TH_COST_SLOT: to follow a reference
 * @TH_COST_OBJECT: to make, move or free an object, or a leaf
 * @TH_SLICE: a budget for one hold of a lock
 */
enum th_cost {
	TH_COST_BYTE	= 2,
	TH_COST_WORD	= 12,
	TH_COST_SLOT	= 40,
	TH_COST_OBJECT	= 500,
	TH_SLICE	= 200000,
};

/* Most slots or places in one step. */
#define TH_STEP_SLOTS 64U

/**
 * struct th_type - a registered type
 * @bytes: size of the payload, or of an array's element
 * @slots: likewise, reference slots
 * @id: from 1 up
 * @order: the payload starts at a multiple of 2^@order granules
 * @flags: enum tagheap_type_flags
 * @objects: how many objects have it
 * @total: the size of their payloads
 * @name: padded with zeros
 */
struct th_type {
	u64 bytes;
	u32 slots;
	u16 id;
	u8 order;
	u8 flags;
	u64 objects;
	u64 total;
	char name[TAGHEAP_NAME_SIZE];
};

/**
 * enum th_gc_phase - what the collector does next
 * @TH_GC_IDLE: nothing
 * @TH_GC_CLEAR: clears the marks of the last cycle
 * @TH_GC_PINS: marks pinned objects
 * @TH_GC_STACKS: marks what is on the stacks
 * @TH_GC_MARK: marks what marked objects refer to
 * @TH_GC_SWEEP: dooms the rest
 */
enum th_gc_phase {
	TH_GC_IDLE,
	TH_GC_CLEAR,
	TH_GC_PINS,
	TH_GC_STACKS,
	TH_GC_MARK,
	TH_GC_SWEEP,
};

/**
 * struct th_collector - the state of mark and sweep
 * @phase: where the cycle is
 * @barrier: it is marking, so every reference that is stored must be shaded
 * @suspect: since it began, an object has lost a reference and lived on. Without
 *	that, another cycle would find nothing.
 * @at: an index, a place on @stack or a slot of @wide
 * @wide: the wide object that is being scanned, or 0
 * @next_door: a group that goes before the queue, or 0
 * @first: the queue of groups that may have grey objects, or 0
 * @last: where the next such group is linked
 * @stack: the link of the stack that is being scanned
 * @cycles: how many have finished
 */
struct th_collector {
	enum th_gc_phase phase;
	bool barrier;
	bool suspect;
	u32 at;
	u32 wide;
	u32 next_door;
	u32 first;
	u32 *last;
	struct list_head *stack;
	u64 cycles;
};

/**
 * enum th_compact_phase - what the compactor does next
 * @TH_COMPACT_IDLE: nothing
 * @TH_COMPACT_PACK: moves small payloads out of partly used slabs
 * @TH_COMPACT_SLIDE: slides slabs and blocks down, in address order
 */
enum th_compact_phase {
	TH_COMPACT_IDLE,
	TH_COMPACT_PACK,
	TH_COMPACT_SLIDE,
};

/**
 * struct th_compactor - the state of compaction
 * @phase: where the pass is
 * @at: an index, or a slot of the side table
 * @moving: the object whose payload is partly copied, or 0
 * @from: where the rest of that payload is
 * @copied: how much of it has arrived
 * @passes: how many have finished
 * @moved: bytes that they copied
 */
struct th_compactor {
	enum th_compact_phase phase;
	u32 at;
	u32 moving;
	u64 from;
	u64 copied;
	u64 passes;
	u64 moved;
};

/**
 * struct th_tally - some objects
 * @objects: how many
 * @bytes: the size of their payloads
 */
struct th_tally {
	u64 objects;
	u64 bytes;
};

/**
 * struct th_objects - the objects of one heap
 * @records: the handle table
 * @collector: mark and sweep
 * @doomed: the first doomed object, or 0
 * @type_count: how many types there are
 * @live: the objects that are alive
 * @slots: their slots
 * @pinned: those of them that have pins
 * @by_count: objects freed because nothing referred to them
 * @by_tracing: objects freed by a sweep
 * @compactor: compaction
 * @move: copies payload to a lower offset, or to one that does not overlap
 * @stacks: every struct th_stack, the newest first
 * @places: their depths together, which keeps a count from overflowing
 * @owner: of the payloads
 * @vectors: the slots of wide objects
 * @types: by id
 */
struct th_objects {
	struct th_records records;
	struct th_collector collector;
	u32 doomed;
	u32 type_count;
	struct th_tally live;
	u64 slots;
	u64 pinned;
	struct th_tally by_count;
	struct th_tally by_tracing;
	struct th_compactor compactor;
	void (*move)(struct th_objects *objects, u64 to, u64 from, u64 bytes);
	struct list_head stacks;
	u32 places;
	struct th_owner *owner;
	struct th_vectors vectors;
	struct th_type *types[TAGHEAP_MAX_TYPES + 1];
};

/**
 * enum th_lack_kind - what an operation lacks
 * @TH_LACK_PAYLOAD: room in the heap, as the error from the pool says
 * @TH_LACK_RECORD: a leaf of records
 * @TH_LACK_VECTOR: room for a vector
 * @TH_LACK_VECTOR_SLAB: the record of a slab of vectors
 * @TH_LACK_PIN: a leaf of the caller's pins
 */
enum th_lack_kind {
	TH_LACK_PAYLOAD,
	TH_LACK_RECORD,
	TH_LACK_VECTOR,
	TH_LACK_VECTOR_SLAB,
	TH_LACK_PIN,
};

/**
 * struct th_lack - what must be supplied before an operation is tried again
 * @kind: what
 * @order: a payload's alignment
 * @size: a payload's bytes, a vector's slots, or the index that has no count of pins
 * @leaves: how many th_tables_plan() decided on
 * @filled: how many of them have been allocated
 */
struct th_lack {
	enum th_lack_kind kind;
	unsigned int order;
	u64 size;
	u32 leaves;
	u32 filled;
};

static inline struct th_type *th_object_type(const struct th_objects *objects,
					     struct th_object object)
{
	return objects->types[object.record->type];
}

static inline u64 th_object_bytes(const struct th_objects *objects, struct th_object object)
{
	const struct th_type *type = th_object_type(objects, object);

	return type->bytes * (type->flags & TAGHEAP_ARRAY_OF_BYTES ? *th_object_length(object) : 1);
}

static inline u32 th_object_slots(const struct th_objects *objects, struct th_object object)
{
	const struct th_type *type;

	if (likely(!th_object_wide(object)))
		return object.leaf->slots;
	type = th_object_type(objects, object);
	return type->slots * (type->flags & TAGHEAP_ARRAY_OF_SLOTS ? *th_object_length(object) : 1);
}

/* One of its slots, which holds an index. */
static inline u32 *th_object_slot(const struct th_objects *objects, struct th_object object,
				  u32 slot)
{
	if (likely(!th_object_wide(object)))
		return &object.record->words[slot];
	return th_vector_slot(&objects->vectors, object.record->words[0], slot);
}

/* Whether the sweep that is under way will take the object at @index, or already has. */
static inline bool th_condemned(const struct th_objects *objects, u32 index)
{
	return unlikely(objects->collector.phase == TH_GC_SWEEP) &&
	       !(th_group(&objects->records, index)->marked & th_index_bit(index));
}

/* Whether any number is the index of an object that is alive; if so, sets @object. */
static __always_inline bool th_object_at(const struct th_objects *objects, u32 index,
					 struct th_object *object)
{
	if (!th_index_used(&objects->records, index))
		return false;
	*object = th_object(&objects->records, index);
	return object->record->life == TH_ALIVE;
}

/* Look up a handle that cannot be trusted: 0, -ENODATA if it is null, or -ESTALE. */
static __always_inline int th_object_find(const struct th_objects *objects, u64 handle,
					  struct th_object *object)
{
	if (likely(th_object_at(objects, handle, object) && th_object_handle(*object) == handle &&
		   !th_condemned(objects, handle)))
		return 0;
	return handle ? -ESTALE : -ENODATA;
}

/* The handle for what a slot or a place holds. */
static inline u64 th_handle(const struct th_objects *objects, u32 index)
{
	return index ? th_object_handle(th_object(&objects->records, index)) : 0;
}

void th_shade(struct th_objects *objects, u32 index);

/*
 * The write barrier: every reference goes into a slot or a place through this.
 * The collector may have been there already, so it must be told.
 */
static __always_inline void th_store(struct th_objects *objects, u32 *where, u32 index)
{
	*where = index;
	if (unlikely(objects->collector.barrier))
		th_shade(objects, index);
}

/* Make a new reference, or null, in a place that held none. Returns its handle. */
static __always_inline u64 th_store_new(struct th_objects *objects, u32 *where, u32 index)
{
	struct th_object object;

	th_store(objects, where, index);
	if (!index)
		return 0;
	object = th_object(&objects->records, index);
	object.record->count++;
	return th_object_handle(object);
}

void th_unreferenced(struct th_objects *objects, struct th_object object);

/* Give up a reference. That may doom the object, which th_reap() finishes. */
static __always_inline void th_object_drop(struct th_objects *objects, struct th_object object)
{
	if (--object.record->count)
		objects->collector.suspect = true;
	else
		th_unreferenced(objects, object);
}

/* The same for what a slot or a place held. */
static __always_inline void th_drop(struct th_objects *objects, u32 index)
{
	if (index)
		th_object_drop(objects, th_object(&objects->records, index));
}

/* objects.c */
void th_objects_init(struct th_objects *objects, struct th_owner *owner,
		     void (*move)(struct th_objects *objects, u64 to, u64 from, u64 bytes));
void th_objects_destroy(struct th_objects *objects);
void th_objects_stats(const struct th_objects *objects, struct tagheap_object_stats *stats);
int th_object_new(struct th_objects *objects, u32 type_id, u32 length, enum th_effort effort,
		  struct th_lack *lack, struct th_object *object);
int th_object_pin(struct th_objects *objects, struct th_object object, int *budget);
void th_object_unpin(struct th_objects *objects, struct th_object object);
void th_doom(struct th_objects *objects, struct th_object object);
bool th_reap(struct th_objects *objects, u32 until, int *budget);

/* types.c */
int th_type_init(struct th_type *type, const struct tagheap_type *from);
int th_type_register(struct th_objects *objects, struct th_type *type);
const struct th_type *th_type_find(const struct th_objects *objects, u32 id, const char *name);
void th_type_describe(const struct th_type *type, struct tagheap_type *to);

/* tables.c */
u64 th_tables_bytes(const struct th_objects *objects);
s64 th_tables_plan(struct th_objects *objects, struct th_lack *lack, u64 room);
int th_tables_fill(struct th_objects *objects, struct th_lack *lack, gfp_t gfp);
void th_tables_open(struct th_objects *objects, const struct th_lack *lack);
bool th_tables_shrink(struct th_objects *objects, int *budget);

/* collect.c */
u64 th_collect_goal(const struct th_objects *objects);
bool th_collect(struct th_objects *objects, u64 goal, int *budget);

/* compact.c */
u64 th_compact_goal(const struct th_objects *objects);
bool th_compact(struct th_objects *objects, u64 goal, int *budget);

#endif /* _TAGHEAP_OBJECTS_H */
