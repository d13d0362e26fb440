// SPDX-License-Identifier: GPL-2.0
/*
 * The checker of the objects layer, for a pool that has passed its own. Counts
 * are verified with no memory: each reference adds a hash of its index to a
 * balance, and each object takes that away as often as it counts.
 */
#include "audit.h"
#include "payload.h"

static u64 weight(u32 index)
{
	u64 x = index * 0x9e3779b97f4a7c15ULL;

	return (x ^ x >> 29) | 1;
}

static const char *audit_reference(struct th_audit *audit, const struct th_objects *objects,
				   u32 index)
{
	if (!index)
		return NULL;
	audit->balance += weight(index);
	return th_index_used(&objects->records, index) ? NULL : "a reference leads to no object";
}

static const char *audit_payload(const struct th_objects *objects, struct th_object object)
{
	const struct th_record *record = object.record;
	const struct th_pool *pool = objects->owner->pool;
	u64 bytes = th_object_bytes(objects, object);
	struct th_ref ref;

	if (!bytes || record->home == TH_NOWHERE)
		return bytes || record->home != TH_NOWHERE ? "a payload is missing" : NULL;
	if (!th_find(pool, th_payload_offset(objects, record), &ref))
		return "a payload is not allocated";
	if (ref.slab ? ref.slab->bin->owner != objects->owner :
		       ref.tag->header != th_word(TH_MOVABLE, object.index))
		return "a payload is not its object's";
	if (th_bytes(th_ref_length(&ref)) < bytes ||
	    ref.granule & (BIT_ULL(th_object_type(objects, object)->order) - 1))
		return "a payload does not suit its type";
	if (ref.slab &&
	    (ref.slab->pins < !!record->pins || ref.slab->pins > th_slab_live(ref.slab)))
		return "a slab and a record disagree on a pin";
	return NULL;
}

static const char *audit_record(struct th_audit *audit, const struct th_objects *objects,
				struct th_object object)
{
	const struct th_record *record = object.record;

	audit->balance += weight(object.index) * ((u64)record->pins - record->count);
	if (record->life == TH_HUSK && objects->collector.phase != TH_GC_SWEEP)
		return "a sweep has left garbage behind";
	if (record->life != TH_ALIVE)
		return record->pins ? "a pinned object was freed" : NULL;
	if (!record->count)
		return "an object with no reference was not freed";
	if (record->generation - 1 >= th_group(&objects->records, object.index)->generation)
		return "a generation was never given out";

	audit->live.objects++;
	audit->live.bytes += th_object_bytes(objects, object);
	audit->slots += th_object_slots(objects, object);
	audit->pinned += !!record->pins;
	audit->payloads += record->home != TH_NOWHERE;
	return audit_payload(objects, object);
}

static const char *audit_leaf(const struct th_records *records, u32 first)
{
	const struct th_leaf *leaf = th_table_find(&records->leaves, first >> TH_PLACE_SHIFT);
	unsigned int live = 0;

	for (u32 index = first; index < first + TH_PLACES; index += TH_GROUP)
		live += hweight64(th_group(records, index)->used);
	return live == (leaf ? leaf->live : 0) ? NULL : "a leaf's count of records is wrong";
}

static const char *step_objects(struct th_audit *audit, const struct th_objects *objects,
				int *budget)
{
	const char *fault = NULL;
	struct th_object object = {};
	u32 slots = 0;

	*budget -= 2 * TH_COST_SLOT;
	if (audit->index % TH_PLACES == 0)
		fault = audit_leaf(&objects->records, audit->index);
	if (!fault && th_index_used(&objects->records, audit->index)) {
		object = th_object(&objects->records, audit->index);
		if (object.record->type - 1U >= objects->type_count)
			return "an object has no type";
		slots = th_object_slots(objects, object);
		if (!audit->at)
			fault = audit_record(audit, objects, object);
		*budget -= TH_COST_OBJECT;
	}

	for (u32 end = min(slots, audit->at + TH_STEP_SLOTS); !fault && audit->at < end;) {
		fault = audit_reference(audit, objects,
					*th_object_slot(objects, object, audit->at++));
		*budget -= 2 * TH_COST_SLOT;
	}
	if (audit->at >= slots) {
		audit->index++;
		audit->at = 0;
	}
	return fault;
}

static const char *step_stacks(struct th_audit *audit, const struct th_objects *objects)
{
	const struct th_stack *stack = list_entry(audit->stack, struct th_stack, link);
	u32 place;

	if (stack->top > stack->depth)
		return "a stack has overflowed";
	if (audit->at == stack->top) {
		audit->stack = audit->stack->next;
		audit->at = 0;
		return NULL;
	}
	place = stack->places[audit->at++];
	return place & TH_FRAME_LINK ? NULL : audit_reference(audit, objects, place);
}

static const char *audit_totals(const struct th_audit *audit, const struct th_objects *objects)
{
	if (audit->balance)
		return "the counts do not match the references";
	if (audit->live.objects != objects->live.objects ||
	    audit->live.bytes != objects->live.bytes || audit->slots != objects->slots ||
	    audit->pinned != objects->pinned)
		return "the totals of the objects are wrong";
	if (audit->payloads != th_owner_usage(objects->owner).count)
		return "a payload has no object";
	return NULL;
}

/**
 * th_audit_step() - go on with a check of the objects
 * @audit: the check
 * @objects: the objects, which must not change during the call
 * @budget: what may be spent
 * @disturbed: they may have changed since the previous call. From then on the
 *	check leaves out what needs a still heap: the stacks, and the totals.
 *
 * Return: TH_CHECK_MORE until there is a verdict.
 */
enum th_check_state th_audit_step(struct th_audit *audit, const struct th_objects *objects,
				  int *budget, bool disturbed)
{
	if (!audit->stack)
		audit->stack = objects->stacks.next;
	else
		audit->disturbed |= disturbed;

	do {
		if (audit->index < objects->records.end) {
			audit->fault = step_objects(audit, objects, budget);
		} else if (audit->disturbed) {
			return TH_CHECK_SOUND;
		} else if (audit->stack != &objects->stacks) {
			audit->fault = step_stacks(audit, objects);
			*budget -= 2 * TH_COST_SLOT;
		} else {
			audit->fault = audit_totals(audit, objects);
			return audit->fault ? TH_CHECK_BROKEN : TH_CHECK_SOUND;
		}
	} while (!audit->fault && *budget > 0);
	return audit->fault ? TH_CHECK_BROKEN : TH_CHECK_MORE;
}
