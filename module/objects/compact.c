// SPDX-License-Identifier: GPL-2.0
/*
 * Compaction, in two walks. The first, by index, leaves each size class with one
 * partly used slab, beside those with pins. The second, by address, slides every
 * slab and block that it may over the hole before it. That hole thus travels up,
 * and takes in the others, until it meets something that cannot move.
 */
#include "payload.h"

static void enter(struct th_compactor *compactor, enum th_compact_phase phase)
{
	compactor->phase = phase;
	compactor->at = 0;
}

static int pack_step(struct th_objects *objects)
{
	struct th_compactor *compactor = &objects->compactor;
	struct th_object object;
	u64 used, bytes = 0;

	if (compactor->at == objects->records.end) {
		th_slabs_drain(&objects->owner->pool->slabs);
		enter(compactor, TH_COMPACT_SLIDE);
		return TH_ACTIVE * TH_COST_OBJECT;
	}

	used = th_group(&objects->records, compactor->at)->used >> compactor->at % TH_GROUP;
	if (!used) {
		compactor->at = round_up(compactor->at + 1, TH_GROUP);
		return 2 * TH_COST_SLOT;
	}

	compactor->at += __ffs64(used);
	if (th_object_at(objects, compactor->at++, &object) &&
	    object.record->home == TH_IN_SLAB && !object.record->pins)
		bytes = th_payload_pack(objects, object.record);
	return bytes ? 2 * TH_COST_OBJECT + bytes * TH_COST_BYTE : 4 * TH_COST_SLOT;
}

static int slide_step(struct th_objects *objects)
{
	struct th_compactor *compactor = &objects->compactor;
	const struct th_pool *pool = objects->owner->pool;
	u32 from = compactor->at, value;
	struct th_block block;
	int cost;

	if (from >= th_blocks_end(&pool->blocks)) {
		enter(compactor, TH_COMPACT_IDLE);
		compactor->passes++;
		return TH_COST_WORD;
	}
	if (!th_blocks_next(&pool->blocks, &compactor->at, &block))
		return TH_LEAF_SLOTS * TH_COST_WORD;

	cost = 2 * TH_COST_SLOT + (th_slot(block.start) - from) * TH_COST_WORD;
	if (!th_blocks_free_before(&pool->blocks, block.start))
		return cost;

	value = th_word_value(block.tag->header);
	if (block.kind == TH_MOVABLE) {
		struct th_object object = th_object(&objects->records, value);

		if (!object.record->pins)
			th_payload_slide(objects, object);
	} else if (block.kind == TH_LABEL) {
		const struct th_slab *slab = th_slab(&pool->slabs, value);

		if (slab->bin->owner == objects->owner && !slab->pins)
			cost += th_payload_slide_slab(objects, value) * TH_COST_BYTE;
	}
	return cost + 2 * TH_COST_OBJECT;
}

/* The goal for a whole pass that starts after this call. */
u64 th_compact_goal(const struct th_objects *objects)
{
	return objects->compactor.passes + 1 + (objects->compactor.phase != TH_COMPACT_IDLE);
}

/* As th_collect(), for passes of compaction. */
bool th_compact(struct th_objects *objects, u64 goal, int *budget)
{
	struct th_compactor *compactor = &objects->compactor;

	while (compactor->passes < goal) {
		if (compactor->moving)
			th_payload_copy(objects, budget);
		else if (compactor->phase == TH_COMPACT_IDLE)
			enter(compactor, TH_COMPACT_PACK);
		else if (compactor->phase == TH_COMPACT_PACK)
			*budget -= pack_step(objects);
		else
			*budget -= slide_step(objects);
		if (*budget <= 0)
			break;
	}
	return compactor->passes >= goal;
}
