// SPDX-License-Identifier: GPL-2.0
#include "dump/describe.h"
#include "figures.h"
#include "layout.h"

#define OTHERS (LAYOUT_KEYS - 1)

/* A state's key is its enum tagheap_dump_block_kind, less one. */
static const struct key states[] = {
	[TAGHEAP_DUMP_USED - 1]		= { 'B', { "blocks" } },
	[TAGHEAP_DUMP_SLAB - 1]		= { 'S', { "slabs" } },
	[TAGHEAP_DUMP_BUSY - 1]		= { 'E', { "exported blocks" } },
	[TAGHEAP_DUMP_MOVABLE - 1]	= { 'O', { "objects" } },
};

/* Give the largest owners a key each. Returns every owner's, to be freed. */
static u8 *rank_owners(struct layout *layout, const struct dump *dump)
{
	u64 *bytes = must(calloc(dump->nr_owners + 1, sizeof(*bytes)));
	u8 *keys = memset(must(malloc(dump->nr_owners + 1)), OTHERS, dump->nr_owners);

	for (const struct dump_block *b = dump->blocks; b < dump->blocks + dump->nr_blocks; b++)
		if (b->kind != TAGHEAP_DUMP_HOLE)
			bytes[b->owner] += b->bytes;

	for (unsigned int key = 0; key < OTHERS; key++) {
		u32 largest = 0;

		for (u32 i = 1; i < dump->nr_owners; i++)
			if (bytes[i] > bytes[largest])
				largest = i;
		if (!bytes[largest])
			break;
		layout->keys[key] = (struct key){ 'A' + key, owner_label(dump, largest) };
		keys[largest] = key;
		bytes[largest] = 0;
	}
	layout->keys[OTHERS] = (struct key){ 'Z', { "(all others)" } };
	free(bytes);
	return keys;
}

static void count_hole(struct layout *layout, u64 bytes)
{
	layout->free += bytes;
	layout->holes++;
	layout->largest_free = max(layout->largest_free, bytes);
	layout->hole_sizes[__fls(bytes | 1)].count++;
	layout->hole_sizes[__fls(bytes | 1)].bytes += bytes;
}

static void paint(struct layout *layout, const struct dump_block *block, unsigned int key)
{
	u64 end = block->offset + block->bytes, next;

	for (u64 at = block->offset; at < end; at = next) {
		struct cell *cell = &layout->cells[at / layout->cell_bytes];

		next = min(end, round_up(at + 1, layout->cell_bytes));
		if (block->kind == TAGHEAP_DUMP_HOLE)
			cell->free += next - at;
		else
			cell->taken[key] += next - at;
	}
}

void layout_init(struct layout *layout, const struct dump *dump, enum layout_by by,
		 unsigned int columns, unsigned int rows)
{
	const struct dump_block *last = dump->nr_blocks ? &dump->blocks[dump->nr_blocks - 1] : NULL;
	u64 end = last ? last->offset + last->bytes : 0;
	u8 *owner_keys = NULL;

	*layout = (struct layout){
		.title = format_heap(dump->id, dump->name),
		.columns = columns,
		.cell_bytes = TAGHEAP_MIN_ALIGN,
	};
	while (layout->cell_bytes * columns * rows < end)
		layout->cell_bytes *= 2;
	layout->rows = DIV_ROUND_UP(end, layout->cell_bytes * columns);
	layout->cells = must(calloc(layout->rows * columns + 1, sizeof(*layout->cells)));
	if (by == BY_OWNER)
		owner_keys = rank_owners(layout, dump);
	else
		memcpy(layout->keys, states, sizeof(states));

	for (u32 i = 0; i < dump->nr_blocks; i++) {
		const struct dump_block *block = &dump->blocks[i];
		unsigned int key = 0;

		if (block->kind == TAGHEAP_DUMP_HOLE) {
			count_hole(layout, block->bytes);
		} else {
			key = owner_keys ? owner_keys[block->owner] : block->kind - 1;
			layout->keys[key].count++;
			layout->keys[key].bytes += block->bytes;
		}
		layout->capacity += block->bytes;
		paint(layout, block, key);
	}
	free(owner_keys);
}

unsigned int cell_key(const struct cell *cell, u64 *taken)
{
	unsigned int largest = 0;

	*taken = 0;
	for (unsigned int key = 0; key < LAYOUT_KEYS; key++) {
		*taken += cell->taken[key];
		if (cell->taken[key] > cell->taken[largest])
			largest = key;
	}
	return largest;
}

bool row_is_backed(const struct layout *layout, unsigned int row)
{
	const struct cell *cells = &layout->cells[row * layout->columns];

	for (unsigned int i = 0; i < layout->columns; i++)
		if (memcmp(&cells[i], &(struct cell){}, sizeof(*cells)))
			return true;
	return false;
}

struct label layout_summary(const struct layout *layout)
{
	return format_label("%s of %s free in %s; largest %s; fragmentation %.1f%%",
			    format_bytes(layout->free).text, format_bytes(layout->capacity).text,
			    format_counted(layout->holes, "hole").text,
			    format_bytes(layout->largest_free).text,
			    100 * fragmentation(layout->free, layout->largest_free));
}
