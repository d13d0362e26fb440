// SPDX-License-Identifier: GPL-2.0
/*
 * Supplying the tables, which operations never do themselves. It takes three
 * calls: plan, fill and open. The caller keeps them, and shrinking, from
 * overlapping each other. Only opening and shrinking must also exclude every
 * other use of the objects, so the heap is not held up by an allocation.
 */
#include "objects.h"

#define MAX_BATCH 64U	/* leaves that are added ahead of need, or in one call */

u64 th_tables_bytes(const struct th_objects *objects)
{
	return th_records_bytes(&objects->records) + th_vectors_bytes(&objects->vectors);
}

/* A small part of what a table has, so that it grows in few steps but wastes little. */
static u32 batch(const struct th_table *table, u64 room)
{
	return clamp_t(u64, min_t(u64, table->filled / 64, room / TH_LEAF_SIZE / 4), 1, MAX_BATCH);
}

/**
 * th_tables_plan() - decide how to meet a need for a record or a vector
 * @objects: the heap's objects
 * @need: from the operation that failed
 * @room: bytes that the tables may still grow by; little of it is planned ahead
 *
 * Return: the bytes of the leaves that are planned, or -EOVERFLOW.
 */
s64 th_tables_plan(struct th_objects *objects, struct th_need *need, u64 room)
{
	struct th_records *records = &objects->records;
	struct th_vectors *vectors = &objects->vectors;

	if (need->kind == TH_NEED_RECORD)
		need->leaves = th_records_plan(records, batch(&records->leaves, room));
	else if (need->kind == TH_NEED_VECTOR)
		need->leaves = th_vectors_plan(vectors, need->size, batch(&vectors->store, room));
	else
		need->leaves = 1;
	return need->leaves ? (s64)need->leaves * TH_LEAF_SIZE : -EOVERFLOW;
}

/* Returns 0, -EAGAIN for another call, or -ENOMEM. Whichever, th_tables_open() must follow. */
int th_tables_fill(struct th_objects *objects, struct th_need *need, gfp_t gfp)
{
	u32 until = min(need->leaves, need->filled + MAX_BATCH);
	int err;

	if (need->kind == TH_NEED_RECORD)
		err = th_records_fill(&objects->records, until, gfp);
	else if (need->kind == TH_NEED_VECTOR)
		err = th_vectors_fill(&objects->vectors, need->filled, until, gfp);
	else
		err = th_slabs_stock(&objects->vectors.pool.slabs, 1, gfp);
	if (err)
		return err;
	need->filled = until;
	return until < need->leaves ? -EAGAIN : 0;
}

void th_tables_open(struct th_objects *objects, const struct th_need *need)
{
	if (need->kind == TH_NEED_RECORD)
		th_records_open(&objects->records, need->leaves);
	else if (need->kind == TH_NEED_VECTOR && need->filled == need->leaves)
		th_vectors_open(&objects->vectors, need->leaves);
}

/* Free the leaves that are not in use. Returns true once that is done. */
bool th_tables_shrink(struct th_objects *objects, int *budget)
{
	do {
		if (!th_records_shrink(&objects->records) && !th_vectors_shrink(&objects->vectors))
			return true;
		*budget -= 4 * TH_COST_OBJECT;
	} while (*budget > 0);
	return false;
}
