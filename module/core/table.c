// SPDX-License-Identifier: GPL-2.0
/* The two-level tables that hold all bookkeeping, away from the managed pages. */
#include "table.h"

#define MIN_WIDTH 8

/*
 * A reader may still be in a directory that was replaced, so each is kept until
 * the table goes. Widths double: the old ones together are smaller than the last.
 */
struct directory {
	struct directory *older;
	void *leaves[];
};

static struct directory *directory_of(const struct th_table *table)
{
	return table->leaves ? container_of(table->leaves, struct directory, leaves[0]) : NULL;
}

static u32 width_for(u32 last)
{
	return max_t(u32, BIT(fls64(last)), MIN_WIDTH);
}

static int widen(struct th_table *table, u32 last, gfp_t gfp)
{
	u32 width = width_for(last);
	struct directory *directory;

	directory = kvzalloc(sizeof(*directory) + width * sizeof(void *), gfp);
	if (!directory)
		return -ENOMEM;

	directory->older = directory_of(table);
	if (directory->older)
		memcpy(directory->leaves, table->leaves, table->width * sizeof(void *));
	/* Readers see the contents before the directory, ... */
	smp_store_release(&table->leaves, &directory->leaves[0]);
	/* ... and the directory before its width. */
	smp_store_release(&table->width, width);
	return 0;
}

/**
 * th_table_fill() - make leaves present
 * @table: the table
 * @first: the first leaf
 * @last: the last leaf
 * @gfp: how to allocate
 *
 * Return: 0, or -ENOMEM with some of the leaves added.
 */
int th_table_fill(struct th_table *table, u32 first, u32 last, gfp_t gfp)
{
	if (last >= table->width && widen(table, last, gfp))
		return -ENOMEM;

	for (u32 i = first; i <= last; i++) {
		void *leaf;

		if (table->leaves[i])
			continue;
		leaf = kzalloc(TH_LEAF_SIZE, gfp);
		if (!leaf)
			return -ENOMEM;
		/* Readers see it zeroed. */
		smp_store_release(&table->leaves[i], leaf);
		WRITE_ONCE(table->filled, table->filled + 1);
	}
	return 0;
}

/* Free a leaf, if it is present. Readers must be excluded. */
void th_table_drop(struct th_table *table, u32 leaf)
{
	if (!th_table_find(table, leaf))
		return;
	kfree(table->leaves[leaf]);
	table->leaves[leaf] = NULL;
	table->filled--;
}

void th_table_destroy(struct th_table *table)
{
	struct directory *directory = directory_of(table);

	for (u32 i = 0; i < table->width; i++) {
		kfree(table->leaves[i]);
		cond_resched();
	}
	while (directory) {
		struct directory *older = directory->older;

		kvfree(directory);
		directory = older;
	}
	*table = (struct th_table){};
}

static u64 bytes_of(u32 leaves, u32 width)
{
	return (u64)leaves * TH_LEAF_SIZE + 2 * width * sizeof(void *);
}

/* The memory that @table takes, old directories included. */
u64 th_table_bytes(const struct th_table *table)
{
	return bytes_of(READ_ONCE(table->filled), READ_ONCE(table->width));
}

/* The same for a table that has its first @leaves and no others. */
u64 th_table_bytes_for(u32 leaves)
{
	return leaves ? bytes_of(leaves, width_for(leaves - 1)) : 0;
}
