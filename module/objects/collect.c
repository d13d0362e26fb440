// SPDX-License-Identifier: GPL-2.0
/*
 * Incremental mark and sweep.
 *
 * An object is white if it is not marked, grey if its slots are yet to be scanned,
 * and otherwise black. The barrier shades every reference that is stored, and new
 * objects are black, so no root and no black object ever leads to a white one.
 * A cycle therefore ends, however busy the programs are.
 *
 * There is no mark stack. Grey is a bit, and groups with such bits wait in a queue
 * that is linked through them. While one waits, more of its objects turn grey, and
 * they are then scanned in address order.
 */
#include "roots.h"

#define FAR_BATCH 48

static __always_inline void shade(struct th_objects *objects, u32 index)
{
	struct th_group *group = th_group(&objects->records, index);
	u64 white = th_index_bit(index) & ~group->marked, grey = group->grey;

	/* Whether it was white cannot be predicted, so nothing branches on that alone. */
	group->marked |= white;
	group->grey = grey | white;
	if (unlikely((grey ? 0 : white) != 0)) {
		*objects->collector.last = round_down(index, TH_GROUP);
		objects->collector.last = &group->next;
		group->next = 0;
	}
}

/* Turn an object grey if it is white. @index may be null. */
void th_shade(struct th_objects *objects, u32 index)
{
	if (index)
		shade(objects, index);
}

static void dequeue(struct th_collector *collector, const struct th_group *group)
{
	collector->first = group->next;
	if (!collector->first)
		collector->last = &collector->first;
}

/*
 * Scan the grey objects of the group at @base, and those in it that they lead to.
 * No branch depends on a reference: one into the group sets a bit, and the others
 * are put by, to be shaded together.
 */
static __always_inline int scan_group(struct th_objects *objects, struct th_group *group,
				      struct th_object base, u64 grey, u32 slots)
{
	const void *words = base.record->words;
	size_t stride = base.leaf->stride;
	u64 marked = group->marked, near = 0;
	u32 far[FAR_BATCH + TH_INLINE_SLOTS];
	size_t fars = 0;
	int scanned = hweight64(grey) - hweight64(marked);

	do {
		do {
			const u32 *slot = words + __ffs64(grey) * stride;

			for (u32 i = 0; i < slots; i++) {
				u32 index = slot[i];
				u64 inside = (index ^ base.index) < TH_GROUP;

				near |= inside << index % TH_GROUP;
				far[fars] = index;
				fars += (index != 0) - inside;
			}
			if (unlikely(fars >= FAR_BATCH))
				while (fars)
					shade(objects, far[--fars]);
			grey &= grey - 1;
		} while (grey);

		grey = near & ~marked;
		marked |= grey;
	} while (grey);

	group->marked = marked;
	while (fars)
		shade(objects, far[--fars]);
	return (scanned + hweight64(marked)) * (TH_COST_WORD + slots * TH_COST_SLOT);
}

static int scan_wide(struct th_objects *objects)
{
	struct th_collector *collector = &objects->collector;
	struct th_object object = {};
	u32 slots = 0, end;

	/* It may have been freed meanwhile. To scan its successor does no harm. */
	if (th_object_at(objects, collector->wide, &object))
		slots = th_object_slots(objects, object);
	end = min(slots, collector->at + TH_STEP_SLOTS);
	while (collector->at < end)
		th_shade(objects, *th_object_slot(objects, object, collector->at++));
	if (end == slots)
		collector->wide = 0;
	return TH_STEP_SLOTS * 2 * TH_COST_SLOT;
}

static int mark_step(struct th_objects *objects)
{
	struct th_collector *collector = &objects->collector;
	struct th_group *group = th_group(&objects->records, collector->first);
	u64 grey = group->grey & group->used;
	struct th_object base = {};

	if (grey)
		base = th_object(&objects->records, collector->first);

	/* Wide objects go one at a time, and their group stays first meanwhile. */
	group->grey = grey && th_object_wide(base) ? grey & (grey - 1) : 0;
	if (!group->grey)
		dequeue(collector, group);
	if (!grey)
		return TH_COST_SLOT;
	if (th_object_wide(base)) {
		collector->wide = base.index + __ffs64(grey);
		collector->at = 0;
		return TH_COST_SLOT;
	}
	return 2 * TH_COST_SLOT + scan_group(objects, group, base, grey, base.leaf->slots);
}

static void enter(struct th_collector *collector, enum th_gc_phase phase)
{
	collector->phase = phase;
	collector->barrier = phase > TH_GC_CLEAR && phase < TH_GC_SWEEP;
	collector->at = 0;
}

static void mark(struct th_objects *objects, int *budget)
{
	struct th_collector *collector = &objects->collector;
	int left = *budget;

	do {
		if (collector->wide) {
			left -= scan_wide(objects);
		} else if (collector->first) {
			left -= mark_step(objects);
		} else {
			enter(collector, TH_GC_SWEEP);
			break;
		}
	} while (left > 0);
	*budget = left;
}

static int clear_step(struct th_objects *objects)
{
	struct th_collector *collector = &objects->collector;
	struct th_group *group;

	if (collector->at == objects->records.end) {
		enter(collector, TH_GC_PINS);
		return TH_COST_WORD;
	}
	group = th_group(&objects->records, collector->at);
	for (unsigned int i = 0; i < TH_PLACES / TH_GROUP; i++)
		group[i].marked = 0;
	collector->at += TH_PLACES;
	return 2 * TH_COST_SLOT;
}

static int pins_step(struct th_objects *objects)
{
	struct th_collector *collector = &objects->collector;
	u32 first = collector->at;
	const struct th_leaf *leaf;
	struct th_object object;

	if (!objects->pinned || first == objects->records.end) {
		enter(collector, TH_GC_STACKS);
		collector->stack = objects->stacks.next;
		return TH_COST_WORD;
	}

	collector->at += TH_PLACES;
	leaf = th_table_find(&objects->records.leaves, first >> TH_PLACE_SHIFT);
	if (!leaf || !leaf->pinned)
		return 2 * TH_COST_SLOT;
	for (u32 index = first; index < collector->at; index++)
		if (th_object_at(objects, index, &object) && object.record->pins)
			th_shade(objects, index);
	return TH_PLACES * 2 * TH_COST_SLOT;
}

static int stacks_step(struct th_objects *objects)
{
	struct th_collector *collector = &objects->collector;
	const struct th_stack *stack;
	u32 end;

	if (collector->stack == &objects->stacks) {
		enter(collector, TH_GC_MARK);
		return TH_COST_WORD;
	}

	stack = list_entry(collector->stack, struct th_stack, link);
	end = min(stack->top, collector->at + TH_STEP_SLOTS);
	for (; collector->at < end; collector->at++)
		if (!(stack->places[collector->at] & TH_FRAME_LINK))
			th_shade(objects, stack->places[collector->at]);
	if (end == stack->top) {
		collector->stack = stack->link.next;
		collector->at = 0;
	}
	return TH_STEP_SLOTS * TH_COST_SLOT;
}

/*
 * Doom the next white object. Only white objects refer to it, and they are all
 * emptied before the cycle ends, so by then its count has released it.
 */
static int sweep_step(struct th_objects *objects)
{
	struct th_collector *collector = &objects->collector;
	const struct th_group *group;
	struct th_object object;
	u64 white;

	if (collector->at == objects->records.end) {
		enter(collector, TH_GC_IDLE);
		collector->cycles++;
		return TH_COST_WORD;
	}

	group = th_group(&objects->records, collector->at);
	white = (group->used & ~group->marked) >> collector->at % TH_GROUP;
	if (!white) {
		collector->at = round_up(collector->at + 1, TH_GROUP);
		return 2 * TH_COST_SLOT;
	}

	collector->at += __ffs64(white);
	if (th_object_at(objects, collector->at++, &object))
		th_doom(objects, object);
	return TH_COST_OBJECT;
}

static void collect_step(struct th_objects *objects, int *budget)
{
	struct th_collector *collector = &objects->collector;

	switch (collector->phase) {
	case TH_GC_IDLE:
		collector->suspect = false;
		enter(collector, TH_GC_CLEAR);
		break;
	case TH_GC_CLEAR:
		*budget -= clear_step(objects);
		break;
	case TH_GC_PINS:
		*budget -= pins_step(objects);
		break;
	case TH_GC_STACKS:
		*budget -= stacks_step(objects);
		break;
	case TH_GC_MARK:
		mark(objects, budget);
		break;
	case TH_GC_SWEEP:
		if (objects->doomed)
			th_reap(objects, 0, budget);
		else
			*budget -= sweep_step(objects);
		break;
	}
}

/* The goal for a whole cycle that starts after this call. */
u64 th_collect_goal(const struct th_objects *objects)
{
	return objects->collector.cycles + 1 + (objects->collector.phase != TH_GC_IDLE);
}

/**
 * th_collect() - work towards a number of finished cycles
 * @objects: the heap's objects
 * @goal: from th_collect_goal(); any number of callers may have their own
 * @budget: what may be spent
 *
 * Return: true once it is reached. All that was unreachable when the goal was set
 * has then been freed.
 */
bool th_collect(struct th_objects *objects, u64 goal, int *budget)
{
	while (objects->collector.cycles < goal) {
		collect_step(objects, budget);
		if (*budget <= 0)
			break;
	}
	return objects->collector.cycles >= goal;
}
