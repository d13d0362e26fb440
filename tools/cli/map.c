// SPDX-License-Identifier: GPL-2.0
/* tagheap map, and its picture in the terminal. */
#include "dump/describe.h"
#include "dump/load.h"
#include "figures.h"
#include "layout.h"
#include "progress.h"

#define TEXT_COLUMNS	64
#define SVG_COLUMNS	256
#define MOST_ROWS	1024
#define BAR_COLUMNS	32

static char cell_letter(const struct layout *layout, const struct cell *cell)
{
	u64 taken;
	char letter = layout->keys[cell_key(cell, &taken)].letter;

	if (!taken)
		return cell->free ? '.' : ' ';
	return cell->free * 7 > taken ? letter - 'A' + 'a' : letter;
}

/* The colours of a terminal that are nearest to those of the SVG. */
static void set_key_colour(const struct layout *layout, char letter)
{
	static const int codes[LAYOUT_KEYS] = { 94, 33, 32, 35, 36, 31, 39 };
	int code = 0;

	for (unsigned int i = 0; i < LAYOUT_KEYS; i++)
		if (layout->keys[i].letter == (letter & ~('a' - 'A')) && layout->keys[i].bytes)
			code = codes[i];
	if (use_colour())
		printf("\033[%dm", code);
}

static void add_rows(struct json_object *rows, const struct layout *layout)
{
	for (unsigned int i = 0; i < layout->rows; i++) {
		char letters[SVG_COLUMNS + 1] = "";
		struct json_object *row;
		unsigned int length;

		if (!row_is_backed(layout, i))
			continue;
		for (length = 0; length < layout->columns; length++)
			letters[length] = cell_letter(layout,
						      &layout->cells[i * layout->columns + length]);
		while (letters[length - 1] == ' ')
			letters[--length] = '\0';
		row = add_row(rows);
		set_number(row, "offset", i * layout->columns * layout->cell_bytes);
		set_text(row, "cells", letters);
	}
}

static void add_keys(struct json_object *rows, const struct layout *layout)
{
	for (const struct key *key = layout->keys; key < layout->keys + LAYOUT_KEYS; key++) {
		struct json_object *row;

		if (!key->bytes)
			continue;
		row = add_row(rows);
		set_text(row, "letter", (char[]){ key->letter, '\0' });
		set_text(row, "name", key->name.text);
		set_number(row, "count", key->count);
		set_number(row, "bytes", key->bytes);
		set_real(row, "share", (double)key->bytes / layout->capacity);
	}
}

static void add_hole_sizes(struct json_object *rows, const struct layout *layout)
{
	for (unsigned int order = 0; order < HOLE_ORDERS; order++) {
		struct json_object *row;

		if (!layout->hole_sizes[order].bytes)
			continue;
		row = add_row(rows);
		set_number(row, "at_least", BIT_ULL(order));
		set_number(row, "count", layout->hole_sizes[order].count);
		set_number(row, "bytes", layout->hole_sizes[order].bytes);
	}
}

static void add_layout(struct json_object *report, const struct layout *layout)
{
	set_number(report, "capacity", layout->capacity);
	set_number(report, "free", layout->free);
	set_number(report, "holes", layout->holes);
	set_number(report, "largest_free", layout->largest_free);
	set_real(report, "fragmentation", fragmentation(layout->free, layout->largest_free));
	set_number(report, "cell_bytes", layout->cell_bytes);
	add_rows(add_array(report, "rows"), layout);
	add_keys(add_array(report, "legend"), layout);
	add_hole_sizes(add_array(report, "hole_sizes"), layout);
}

static void print_rows(struct json_object *rows, const struct layout *layout)
{
	struct json_object *row;

	for_each_row(row, rows) {
		const char *cells = get_text(row, "cells");

		printf("%9s  ", format_bytes(get_number(row, "offset")).text);
		for (const char *c = cells; *c; c++) {
			if (c == cells || *c != c[-1])
				set_key_colour(layout, *c);
			putchar(*c);
		}
		printf("%s\n", colour(COLOUR_RESET));
	}
}

static void print_map(struct json_object *report, const struct layout *layout, enum layout_by by)
{
	const struct column legend[] = {
		{ "KEY", "letter", CELL_TEXT },
		{ by == BY_OWNER ? "OWNER" : "STATE", "name", CELL_TEXT },
		{ "PIECES", "count", CELL_COUNT },
		{ "BYTES", "bytes", CELL_BYTES },
		{ "SHARE", "share", CELL_PERCENT },
		{},
	}, holes[] = {
		{ "HOLES FROM", "at_least", CELL_BYTES },
		{ "COUNT", "count", CELL_COUNT },
		{ "BYTES", "bytes", CELL_BYTES },
		{ "SHARE OF THE FREE BYTES", "bar", CELL_TEXT },
		{},
	};
	struct json_object *row;

	printf("%s%s%s\n%s\n", colour(COLOUR_BOLD), layout->title.text, colour(COLOUR_RESET),
	       layout_summary(layout).text);
	if (!layout->capacity)
		return;
	putchar('\n');
	print_rows(get_value(report, "rows"), layout);
	printf("\nA cell is %s: '.' is free, and a small letter is over one eighth free.\n",
	       format_bytes(layout->cell_bytes).text);

	for_each_row(row, get_value(report, "hole_sizes")) {
		char bar[BAR_COLUMNS + 1] = "";
		u64 bytes = get_number(row, "bytes");

		memset(bar, '#', DIV_ROUND_UP(BAR_COLUMNS * bytes, layout->free));
		set_text(row, "bar", bar);
	}
	print_top(get_value(report, "legend"), legend, LAYOUT_KEYS, 0);
	print_top(get_value(report, "hole_sizes"), holes, HOLE_ORDERS, 0);
}

static int run_map(int argc, char **argv)
{
	static const char *const choices[] = { [BY_STATE] = "state", [BY_OWNER] = "owner", NULL };
	bool json = false, from_file = false;
	const char *svg = NULL;
	uint64_t rows = 16;
	int by = BY_STATE;
	const struct option_spec options[] = {
		OPT_CHOICE('b', "by", "WHAT", &by, choices, "draw by state (the default) or owner"),
		OPT_NUMBER('r', "rows", &rows, "draw at most N rows (default 16)"),
		OPT_FLAG('d', "dump", &from_file, "HEAP is a file from 'tagheap dump'"),
		OPT_TEXT(0, "svg", "FILE", &svg, "write the picture there, as SVG"),
		OPT_JSON(&json),
		{},
	};
	const char *operand = *parse_options(argc, argv, options);
	struct json_object *report;
	struct layout layout;
	struct dump dump;

	if (!rows || rows > MOST_ROWS)
		usage_error("--rows must be from 1 to %d", MOST_ROWS);
	if (json && svg && !strcmp(svg, "-"))
		usage_error("--svg - takes standard output: leave out --json, or name a file");
	if (from_file) {
		load_dump(&dump, operand);
	} else {
		struct tagheap_list heap = find_heap(operand);

		take_dump(&dump, &heap);
	}
	progress_end();

	layout_init(&layout, &dump, by, svg ? SVG_COLUMNS : TEXT_COLUMNS, rows);
	report = describe_dump(new_object(), &dump);
	add_layout(report, &layout);
	if (svg)
		write_map_svg(svg, &layout);
	if (json)
		print_json(report);
	else if (!svg)
		print_map(report, &layout, by);
	json_object_put(report);
	free(layout.cells);
	dump_free(&dump);
	return EXIT_SUCCESS;
}

static const struct command map_command = {
	.name = "map",
	.group = GROUP_LOOK,
	.operands = "HEAP",
	.least = 1,
	.most = 1,
	.summary = "draw a heap by state or by owner, with the sizes of its holes",
	.details =
		"Each cell shows whatever has most of it. Memory that the heap does not have is\n"
		"blank, and rows with none are left out. The six largest owners get a key each.\n",
	.examples =
		"  tagheap map frames\n"
		"  tagheap map frames --by owner --svg frames.svg\n"
		"  tagheap map --dump frames.dump\n",
	.run = run_map,
};

REGISTER_COMMAND(map_command);
