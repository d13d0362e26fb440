/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_TABLE_H
#define _TAGHEAP_TABLE_H

#include "env.h"

#define TH_LEAF_SIZE 4096

/**
 * struct th_table - a sparse array of zeroed leaves, which never move
 * @leaves: the directory; an absent leaf is NULL
 * @width: entries in the directory
 * @filled: leaves present
 *
 * This is what an xarray would give, but a lookup is two loads, and the
 * allocator makes several in each call.
 *
 * The caller serializes writers. Readers need not be excluded from
 * th_table_fill(), so it can sleep without holding up the heap.
 */
struct th_table {
	void **leaves;
	u32 width;
	u32 filled;
};

int th_table_fill(struct th_table *table, u32 first, u32 last, gfp_t gfp);
void th_table_drop(struct th_table *table, u32 leaf);
void th_table_destroy(struct th_table *table);
u64 th_table_bytes(const struct th_table *table);
u64 th_table_bytes_for(u32 leaves);

/* A leaf that is known to be present. */
static inline void *th_table_leaf(const struct th_table *table, u32 leaf)
{
	return READ_ONCE(READ_ONCE(table->leaves)[leaf]);
}

/* Any leaf, or NULL. */
static inline void *th_table_find(const struct th_table *table, u64 leaf)
{
	/* Pairs with widen(): the directory is at least as new as its width. */
	if (unlikely(leaf >= smp_load_acquire(&table->width)))
		return NULL;
	return th_table_leaf(table, leaf);
}

#endif /* _TAGHEAP_TABLE_H */
