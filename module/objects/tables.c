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
 * th_tables_plan() - decide how to supply a record or a vector
 * @objects: the heap's objects
 * @lack: from the operation that failed
 * @room: bytes that the tables may still grow by; little of it is planned ahead
 *
 * Return: the bytes of the leaves that are planned, or -EOVERFLOW.
 */
s64 th_tables_plan(struct th_objects *objects, struct th_lack *lack, u64 room)
{
	struct th_records *records = &objects->records;
	struct th_vectors *vectors = &objects->vectors;

	if (lack->kind == TH_LACK_RECORD)
		lack->leaves = th_records_plan(records, batch(&records->leaves, room));
	else if (lack->kind == TH_LACK_VECTOR)
		lack->leaves = th_vectors_plan(vectors, lack->size, batch(&vectors->store, room));
	else
		lack->leaves = 1;
	return lack->leaves ? (s64)lack->leaves * TH_LEAF_SIZE : -EOVERFLOW;
}

/* Returns 0, -EAGAIN for another call, or -ENOMEM. Whichever, th_tables_open() must follow. */
int th_tables_fill(struct th_objects *objects, struct th_lack *lack, gfp_t gfp)
{
	u32 until = min(lack->leaves, lack->filled + MAX_BATCH);
	int err;

	if (lack->kind == TH_LACK_RECORD)
		err = th_records_fill(&objects->records, until, gfp);
	else if (lack->kind == TH_LACK_VECTOR)
		err = th_vectors_fill(&objects->vectors, lack->filled, until, gfp);
	else
		err = th_slabs_stock(&objects->vectors.pool.slabs, 1, gfp);
	if (err)
		return err;
	lack->filled = until;
	return until < lack->leaves ? -EAGAIN : 0;
}

void th_tables_open(struct th_objects *objects, const struct th_lack *lack)
{
	if (lack->kind == TH_LACK_RECORD)
		th_records_open(&objects->records, lack->leaves);
	else if (lack->kind == TH_LACK_VECTOR && lack->filled == lack->leaves)
		th_vectors_open(&objects->vectors, lack->leaves);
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
