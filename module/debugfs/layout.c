// SPDX-License-Identifier: GPL-2.0
/* The files "freelists" and "map", which each take a walk through the heap. */
#include <linux/slab.h>

#include "core/lists.h"
#include "debugfs.h"
#include "heap/range.h"

#define MAP_COLUMNS	64
#define MAP_CELLS	(32 * MAP_COLUMNS)

struct size_class {
	u64 holes;
	u64 bytes;
};

/* How many bytes of each enum th_stretch_kind are in each cell of 2^@shift bytes. */
struct map {
	unsigned int shift;
	u32 cells[MAP_CELLS][TH_STRETCH_KINDS];
};

static void count_hole(const struct th_stretch *stretch, void *data)
{
	struct size_class *class = data;

	if (stretch->kind != TH_STRETCH_HOLE)
		return;
	class += th_size_list(th_granules(stretch->bytes));
	class->holes++;
	class->bytes += stretch->bytes;
}

int th_freelists_show(struct seq_file *seq, void *unused)
{
	struct size_class *classes = kvcalloc(TH_LISTS, sizeof(*classes), GFP_KERNEL);
	struct th_heap *heap = seq->private;
	int err = classes ? th_heap_walk(heap, count_hole, classes) : -ENOMEM;

	seq_printf(seq, "%12s %12s %9s %12s\n", "from", "to", "holes", "bytes");
	for (unsigned int list = 0; !err && list < TH_LISTS; list++)
		if (classes[list].holes)
			seq_printf(seq, "%12llu %12llu %9llu %12llu\n",
				   th_heap_scale(heap, th_bytes(th_list_floor(list))),
				   th_heap_scale(heap, th_bytes(th_list_floor(list + 1) - 1)),
				   classes[list].holes, th_heap_scale(heap, classes[list].bytes));
	kvfree(classes);
	return err;
}

static void paint(const struct th_stretch *stretch, void *data)
{
	u64 at = stretch->offset, end = at + stretch->bytes;
	struct map *map = data;

	/* The heap may have grown past the picture. */
	for (u64 cell = at >> map->shift; at < end && cell < MAP_CELLS; cell++) {
		u64 stop = min(end, (cell + 1) << map->shift);

		map->cells[cell][stretch->kind] += stop - at;
		at = stop;
	}
}

static char symbol(const u32 *cell)
{
	u32 taken = cell[TH_STRETCH_BLOCK] + cell[TH_STRETCH_SLAB], free = cell[TH_STRETCH_HOLE];

	if (!taken)
		return free ? '.' : ' ';
	if (free)
		return free > taken ? '-' : '+';
	return cell[TH_STRETCH_SLAB] > cell[TH_STRETCH_BLOCK] ? 's' : '#';
}

static u64 heap_end(struct th_heap *heap)
{
	const struct th_range *last;
	u64 end = 0;

	th_heap_lock_to_look(heap);
	if (!list_empty(&heap->ranges)) {
		last = list_last_entry(&heap->ranges, struct th_range, link);
		end = th_range_end(last);
	}
	th_heap_unlock(heap);
	return end;
}

int th_map_show(struct seq_file *seq, void *unused)
{
	struct map *map = kvzalloc(sizeof(*map), GFP_KERNEL);
	struct th_heap *heap = seq->private;
	u64 end = heap_end(heap);
	int err;

	if (!map)
		return -ENOMEM;
	map->shift = ilog2(TH_PITCH);
	while (end > (u64)MAP_CELLS << map->shift)
		map->shift++;
	err = th_heap_walk(heap, paint, map);

	seq_printf(seq, "%llu bytes per cell\n", th_heap_scale(heap, BIT_ULL(map->shift)));
	seq_puts(seq, "# blocks   s slabs   + mostly taken   - mostly free   . free\n");
	for (u64 row = 0; row << map->shift < end; row += MAP_COLUMNS) {
		seq_printf(seq, "%09llx |", th_heap_scale(heap, row << map->shift));
		for (unsigned int column = 0; column < MAP_COLUMNS; column++)
			seq_putc(seq, symbol(map->cells[row + column]));
		seq_puts(seq, "|\n");
	}
	kvfree(map);
	return err;
}
