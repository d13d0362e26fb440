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
 * they are then scanned in address order. Where the graph is local, the marker
 * skips the queue and streams through neighbouring groups.
 */
#include "roots.h"

#define QUEUE_END	1			/* is no group's first index */
#define EVERY_OTHER	0x5555555555555555ULL	/* record, which touches most cache lines */

static __always_inline void shade(struct th_objects *objects, u32 index)
{
	struct th_group *group = th_group(&objects->records, index);
	u64 white = th_index_bit(index) & ~group->marked;

	/* Whether it was white cannot be predicted, so nothing branches on that alone. */
	group->marked |= white;
	group->grey |= white;
	if (unlikely(!group->next) && white) {
		*objects->collector.last = round_down(index, TH_GROUP);
		objects->collector.last = &group->next;
		group->next = QUEUE_END;
	}
}

/* Turn an object grey if it is white. @index may be null. */
void th_shade(struct th_objects *objects, u32 index)
{
	if (index)
		shade(objects, index);
}

static u32 dequeue(struct th_objects *objects)
{
	struct th_collector *collector = &objects->collector;
	u32 first = collector->first;
	struct th_group *group = th_group(&objects->records, first);

	collector->first = group->next & ~QUEUE_END;
	if (!collector->first)
		collector->last = &collector->first;
	group->next = 0;
	return first;
}

/*
 * Scan the slots of the object at @index. Returns the objects of its own group that
 * they lead to, and shades the others. A null counts as a reference to itself, so
 * if all stay in the group, there is no store and no branch that depends on them.
 */
static __always_inline u64 scan_object(struct th_objects *objects, u32 index, const u32 *slot,
				       u32 slots)
{
	u32 differences = 0;
	u64 near = 0;

	for (u32 i = 0; i < slots; i++) {
		u32 target = slot[i] ?: index;

		OPTIMIZER_HIDE_VAR(target);
		differences |= target ^ index;
		near |= th_index_bit(target);
	}
	if (differences < TH_GROUP)
		return near;

	near = 0;
	for (u32 i = 0; i < slots; i++) {
		if ((slot[i] ^ index) < TH_GROUP)
			near |= th_index_bit(slot[i]);
		else if (slot[i])
			shade(objects, slot[i]);
	}
	return near;
}

/* Scan a group's grey objects, and those in it that they lead to. Returns how many. */
static __always_inline int scan_group(struct th_objects *objects, struct th_group *group,
				      struct th_object base, u64 grey, u32 slots)
{
	const void *words = base.record->words;
	size_t stride = base.leaf->stride;
	int scanned = 0;

	do {
		u64 near = 0;

		do {
			size_t place = __ffs64(grey);

			near |= scan_object(objects, base.index + place, words + place * stride,
					    slots);
			scanned++;
			grey &= grey - 1;
		} while (grey);

		grey = near & ~group->marked;
		group->marked |= grey;
	} while (grey);
	return scanned;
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

/* The nearest group with records, @step indices at a time from @first; or 0. */
static u32 neighbour(const struct th_records *records, u32 first, int step)
{
	for (unsigned int i = 0; i < TH_PLACES / TH_GROUP; i++) {
		first += step;
		if (first >= records->end)
			break;
		if (th_group(records, first)->used)
			return first;
	}
	return 0;
}

/* Have some records of a group fetched, guessing their @stride so as not to wait for it. */
static void fetch(const struct th_records *records, u32 first, size_t stride, u64 which)
{
	const struct th_leaf *leaf = th_table_leaf(&records->leaves, first >> TH_PLACE_SHIFT);

	for (; which; which &= which - 1)
		prefetch(leaf->records + (first % TH_PLACES + __ffs64(which)) * stride +
			 sizeof(struct th_record));
}

/* If a neighbour in that direction has grey objects, go there next. */
static bool go_next_door(struct th_objects *objects, u32 first, int step, size_t stride)
{
	const struct th_records *records = &objects->records;
	u32 next = neighbour(records, first, step);

	if (!next || !th_group(records, next)->grey)
		return false;
	objects->collector.next_door = next;
	next = neighbour(records, next, step);
	if (next)
		fetch(records, next, stride, th_group(records, next)->used & EVERY_OTHER);
	return true;
}

static int mark_step(struct th_objects *objects)
{
	struct th_collector *collector = &objects->collector;
	const struct th_records *records = &objects->records;
	bool queued = !collector->next_door;
	u32 first = queued ? dequeue(objects) : collector->next_door, slots, scanned;
	struct th_group *group = th_group(records, first);
	u64 grey = group->grey & group->used;
	struct th_object base;

	collector->next_door = 0;
	group->grey = 0;
	if (!grey)
		return 2 * TH_COST_SLOT;

	base = th_object(records, first);
	slots = base.leaf->slots;
	if (slots == TH_WIDE) {
		group->grey = grey & (grey - 1);
		collector->next_door = first;
		collector->wide = first + __ffs64(grey);
		collector->at = 0;
		return 2 * TH_COST_SLOT;
	}

	if (queued && collector->first) {
		const struct th_group *next = th_group(records, collector->first);

		fetch(records, collector->first, base.leaf->stride, next->grey & next->used);
	}
	scanned = slots == 2 ? scan_group(objects, group, base, grey, 2) :
			       scan_group(objects, group, base, grey, slots);

	/* Objects that refer to each other were made together, so the graph likely goes on. */
	if (scanned > hweight64(grey) && !go_next_door(objects, first, TH_GROUP, base.leaf->stride))
		go_next_door(objects, first, -TH_GROUP, base.leaf->stride);
	return 16 * TH_COST_SLOT + scanned * (TH_COST_SLOT + slots * TH_COST_SLOT);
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
		} else if (collector->next_door || collector->first) {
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
