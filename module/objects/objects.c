// SPDX-License-Identifier: GPL-2.0
/* The life of an object: made, pinned, doomed, emptied and released. */
#include "payload.h"

/* @objects is zeroed, and @owner is used for nothing else. */
void th_objects_init(struct th_objects *objects, struct th_owner *owner,
		     void (*move)(struct th_objects *objects, u64 to, u64 from, u64 bytes))
{
	th_records_init(&objects->records);
	th_vectors_init(&objects->vectors);
	objects->owner = owner;
	INIT_LIST_HEAD(&objects->stacks);
	objects->collector.last = &objects->collector.first;
	objects->move = move;
}

/* The pool is going too, and takes the payloads with it. */
void th_objects_destroy(struct th_objects *objects)
{
	for (u32 id = 1; id <= objects->type_count; id++)
		kfree(objects->types[id]);
	th_vectors_destroy(&objects->vectors);
	th_records_destroy(&objects->records);
}

/* Fill in the figures that this layer knows. */
void th_objects_stats(const struct th_objects *objects, struct tagheap_object_stats *stats)
{
	stats->types = objects->type_count;
	stats->objects = objects->live.objects;
	stats->bytes = objects->live.bytes;
	stats->slots = objects->slots;
	stats->pinned = objects->pinned;
	stats->tables = th_tables_bytes(objects);
	stats->collections = objects->collector.cycles;
	stats->compactions = objects->compactor.passes;
	stats->freed_by_count = objects->by_count.objects;
	stats->freed_by_tracing = objects->by_tracing.objects;
	stats->moved = objects->compactor.moved;
}

static int lacking(struct th_lack *lack, enum th_lack_kind kind, u64 size)
{
	*lack = (struct th_lack){ .kind = kind, .size = size };
	return -ENOMEM;
}

/**
 * th_object_new() - make an object with null slots
 * @objects: the heap's objects
 * @type_id: any number
 * @length: of an array; otherwise 0
 * @effort: how far to search for a hole
 * @lack: set to what is lacking, with -ENOSPC, -ENOBUFS or -ENOMEM
 * @object: set to the object. The caller has its one reference, and must store it.
 *
 * Return: 0, or one of those, -ENOENT, -EINVAL or -EOVERFLOW with nothing changed.
 */
int th_object_new(struct th_objects *objects, u32 type_id, u32 length, enum th_effort effort,
		  struct th_lack *lack, struct th_object *object)
{
	struct th_record record = { .count = 1, .type = type_id };
	struct th_type *type;
	u64 bytes, slots;
	s64 vector = 0;
	u32 index;
	int err;

	if (unlikely(type_id - 1 >= objects->type_count))
		return -ENOENT;
	type = objects->types[type_id];
	if (unlikely(length && !type->flags))
		return -EINVAL;
	slots = (u64)type->slots * (type->flags & TAGHEAP_ARRAY_OF_SLOTS ? length : 1);
	if (unlikely(slots > TAGHEAP_MAX_SLOTS))
		return -EOVERFLOW;
	bytes = type->bytes;
	if (type->flags & TAGHEAP_ARRAY_OF_BYTES && check_mul_overflow(bytes, (u64)length, &bytes))
		bytes = U64_MAX;

	index = th_record_peek(&objects->records, th_shape(slots, type->flags));
	if (unlikely(!index))
		return lacking(lack, TH_LACK_RECORD, 0);
	if (slots > TH_INLINE_SLOTS) {
		vector = th_alloc(&objects->vectors.owner, slots * sizeof(u32), 0, TH_QUICK);
		if (vector == -ENOBUFS)
			return lacking(lack, TH_LACK_VECTOR_SLAB, 0);
		if (vector < 0)
			return lacking(lack, TH_LACK_VECTOR, slots);
	}
	err = th_payload_alloc(objects, &record, index, bytes, type->order, effort);
	if (unlikely(err)) {
		if (slots > TH_INLINE_SLOTS)
			th_free(&objects->vectors.owner, vector);
		*lack = (struct th_lack){ TH_LACK_PAYLOAD, type->order, bytes };
		return err;
	}

	*object = th_record_take(&objects->records, index);
	record.generation = object->record->generation;
	*object->record = record;
	if (slots > TH_INLINE_SLOTS)
		object->record->words[0] = th_granules(vector);
	else
		for (u32 slot = 0; slot < slots; slot++)
			WRITE_ONCE(object->record->words[slot], 0);
	if (type->flags)
		*th_object_length(*object) = length;

	/* It has nothing to scan, and this cycle must not take it. */
	if (unlikely(objects->collector.phase > TH_GC_CLEAR))
		th_group(&objects->records, index)->marked |= th_index_bit(index);

	type->objects++;
	type->total += bytes;
	objects->live.objects++;
	objects->live.bytes += bytes;
	objects->slots += slots;
	return 0;
}

/**
 * th_object_pin() - keep an object alive and in place
 * @objects: the heap's objects
 * @object: one of them
 * @budget: if it is moving, this goes into finishing the move
 *
 * Return: 0, -EOVERFLOW, or -EAGAIN if the budget ran out.
 */
int th_object_pin(struct th_objects *objects, struct th_object object, int *budget)
{
	struct th_record *record = object.record;

	if (unlikely(record->pins == TAGHEAP_MAX_PINS))
		return -EOVERFLOW;
	while (unlikely(objects->compactor.moving == object.index)) {
		th_payload_copy(objects, budget);
		if (*budget <= 0)
			return -EAGAIN;
	}

	if (!record->pins++) {
		object.leaf->pinned++;
		objects->pinned++;
		if (record->home == TH_IN_SLAB)
			th_payload_slab(objects, record)->pins++;
	}
	record->count++;
	if (unlikely(objects->collector.barrier))
		th_shade(objects, object.index);
	return 0;
}

void th_object_unpin(struct th_objects *objects, struct th_object object)
{
	struct th_record *record = object.record;

	if (!--record->pins) {
		object.leaf->pinned--;
		objects->pinned--;
		if (record->home == TH_IN_SLAB)
			th_payload_slab(objects, record)->pins--;
	}
	th_object_drop(objects, object);
}

static __always_inline void release(struct th_objects *objects, struct th_object object)
{
	if (th_object_wide(object))
		th_free(&objects->vectors.owner, th_bytes(object.record->words[0]));
	th_record_release(&objects->records, object);
}

/* Whether all its slots are null, as far as a glance can tell. */
static __always_inline bool is_bare(struct th_object object)
{
	u32 any = th_object_wide(object);

	for (u32 slot = 0; !any && slot < object.leaf->slots; slot++)
		any = object.record->words[slot];
	return !any;
}

/* Take away the payload and the handle of an object that no root leads to. */
void th_doom(struct th_objects *objects, struct th_object object)
{
	struct th_tally *freed = th_condemned(objects, object.index) ? &objects->by_tracing :
								       &objects->by_count;
	struct th_type *type = th_object_type(objects, object);
	u64 bytes = th_object_bytes(objects, object);

	freed->objects++;
	freed->bytes += bytes;
	type->objects--;
	type->total -= bytes;
	objects->live.objects--;
	objects->live.bytes -= bytes;
	objects->slots -= th_object_slots(objects, object);

	th_payload_free(objects, object);
	if (!object.record->count && is_bare(object)) {
		release(objects, object);
		return;
	}

	/* The doomed objects are a stack, linked through their records, so nothing recurses. */
	object.record->life = TH_DOOMED;
	object.record->emptied = 0;
	object.record->next = objects->doomed;
	objects->doomed = object.index;
}

/* Its count has come to 0. */
void th_unreferenced(struct th_objects *objects, struct th_object object)
{
	if (object.record->life == TH_ALIVE)
		th_doom(objects, object);
	else if (object.record->life == TH_HUSK)
		release(objects, object);
}

/* Empty some slots of the first doomed object. Returns the cost. */
static int reap_step(struct th_objects *objects)
{
	struct th_object object = th_object(&objects->records, objects->doomed);
	struct th_record *record = object.record;
	u32 slots = th_object_slots(objects, object);
	u32 end = min(slots, record->emptied + TH_STEP_SLOTS);
	int cost = TH_COST_OBJECT;

	if (end == slots)
		objects->doomed = record->next;
	while (record->emptied < end) {
		u32 *slot = th_object_slot(objects, object, record->emptied++);
		u32 index = *slot;

		*slot = 0;
		th_drop(objects, index);
		cost += index ? TH_COST_OBJECT : TH_COST_SLOT;
	}

	if (end < slots)
		return cost;
	if (record->count)
		record->life = TH_HUSK;
	else
		release(objects, object);
	return cost;
}

/**
 * th_reap() - finish off doomed objects, and those that this dooms in turn
 * @objects: the heap's objects
 * @until: 0 for all of them. Or what th_objects.doomed was earlier, with no other
 *	caller since, to leave the older ones to whoever doomed them.
 * @budget: what may be spent
 *
 * Return: true once that is done.
 */
bool th_reap(struct th_objects *objects, u32 until, int *budget)
{
	while (objects->doomed != until) {
		*budget -= reap_step(objects);
		if (*budget <= 0)
			break;
	}
	return objects->doomed == until;
}
