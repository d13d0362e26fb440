/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The slots of wide objects. A second pool hands out vectors, in a space that
 * the leaves of a table back. So a vector of any length is made and freed in
 * bounded time, and none is ever cleared at once: a slot that is not in use is 0.
 */
#ifndef _TAGHEAP_VECTORS_H
#define _TAGHEAP_VECTORS_H

#include "core/alloc.h"

#define TH_GRANULE_SLOTS	(TH_GRANULE / sizeof(u32))
#define TH_SLOTS_PER_LEAF	(TH_LEAF_SIZE / sizeof(u32))

/**
 * struct th_vectors - the vectors of a heap; each is named by its granule
 * @store: the slots
 * @end: the leaves of @store that @pool has
 * @backed: no leaf from here on is present
 * @owner: of every vector
 * @pool: where they come from
 */
struct th_vectors {
	struct th_table store;
	u32 end;
	u32 backed;
	struct th_owner owner;
	struct th_pool pool;
};

static inline u32 *th_vector_slot(const struct th_vectors *vectors, u32 vector, u32 slot)
{
	u32 at = vector * TH_GRANULE_SLOTS + slot;
	u32 *leaf = th_table_leaf(&vectors->store, at / TH_SLOTS_PER_LEAF);

	return &leaf[at % TH_SLOTS_PER_LEAF];
}

void th_vectors_init(struct th_vectors *vectors);
void th_vectors_destroy(struct th_vectors *vectors);
u64 th_vectors_bytes(const struct th_vectors *vectors);
u32 th_vectors_plan(const struct th_vectors *vectors, u32 slots, u32 spare_leaves);
int th_vectors_fill(struct th_vectors *vectors, u32 from, u32 until, gfp_t gfp);
void th_vectors_open(struct th_vectors *vectors, u32 leaves);
bool th_vectors_shrink(struct th_vectors *vectors);

#endif /* _TAGHEAP_VECTORS_H */
