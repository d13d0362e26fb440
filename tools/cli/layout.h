/* SPDX-License-Identifier: GPL-2.0 */
/* A heap cut into equal cells, with what fills each: what both kinds of map draw. */
#ifndef _TAGHEAP_LAYOUT_H
#define _TAGHEAP_LAYOUT_H

#include "dump/reader.h"
#include "output.h"
#include "svg.h"

#define LAYOUT_KEYS	SVG_HUES
#define HOLE_ORDERS	37	/* of sizes up to DUMP_MAX_BYTES */

enum layout_by {
	BY_STATE,
	BY_OWNER,
};

/* An entry of the legend: a state, an owner, or all the smaller owners. */
struct key {
	char letter;
	struct label name;
	u64 count;		/* of blocks and slabs */
	u64 bytes;
};

/* Bytes. What is neither has no memory. */
struct cell {
	u64 taken[LAYOUT_KEYS];
	u64 free;
};

/**
 * struct layout - a heap's picture
 * @title: which heap
 * @columns: cells in a row; a power of two
 * @rows: rows in @cells
 * @cell_bytes: the size of a cell; a power of two
 * @cells: from offset 0 on
 * @keys: the legend; those with no bytes are not in use
 * @capacity: bytes that have memory
 * @free: those in holes
 * @holes: their number
 * @largest_free: the largest of them
 * @hole_sizes: for each n, the holes of 2^n bytes up to twice that
 */
struct layout {
	struct label title;
	unsigned int columns;
	unsigned int rows;
	u64 cell_bytes;
	struct cell *cells;
	struct key keys[LAYOUT_KEYS];
	u64 capacity;
	u64 free;
	u64 holes;
	u64 largest_free;
	struct {
		u64 count;
		u64 bytes;
	} hole_sizes[HOLE_ORDERS];
};

/* It gets at most @rows rows. The caller frees @layout->cells. */
void layout_init(struct layout *layout, const struct dump *dump, enum layout_by by,
		 unsigned int columns, unsigned int rows);

/* The key that has most of @cell, with *@taken set to the bytes of all keys. */
unsigned int cell_key(const struct cell *cell, u64 *taken);

/* Whether any of a row has memory. */
bool row_is_backed(const struct layout *layout, unsigned int row);

/* One line of totals. */
struct label layout_summary(const struct layout *layout);

void write_map_svg(const char *path, const struct layout *layout);

#endif /* _TAGHEAP_LAYOUT_H */
