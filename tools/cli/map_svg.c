// SPDX-License-Identifier: GPL-2.0
/* A heap's map as SVG: its rows, a legend, and a histogram of hole sizes. */
#include "layout.h"

#define MAP_WIDTH	768
#define MAP_LEFT	(SVG_WIDTH - SVG_MARGIN - MAP_WIDTH)
#define ROW_HEIGHT	16
#define ROW_PITCH	20
#define FREE_COLOUR	0xdfe4ea
#define LEGEND_COLUMNS	26	/* of a name */
#define LEGEND_WIDTH	300
#define CHART_LEFT	(SVG_WIDTH / 2 + 88)
#define BAR_WIDTH	130

/* Neighbouring cells that look alike are one shape. */
struct look {
	bool backed;
	unsigned int key;
	unsigned int height;	/* of what is taken */
};

static struct look look_of(const struct cell *cell)
{
	u64 taken;
	struct look look = { .key = cell_key(cell, &taken) };

	look.backed = taken || cell->free;
	/* The least block in a hole shows, and so does the least hole. */
	if (taken && cell->free)
		look.height = clamp_t(u64, ROW_HEIGHT * taken / (taken + cell->free), 2,
				      ROW_HEIGHT - 1);
	else
		look.height = taken ? ROW_HEIGHT : 0;
	return look;
}

static bool alike(struct look a, struct look b)
{
	return a.backed == b.backed && a.key == b.key && a.height == b.height;
}

static void draw_row(FILE *svg, const struct layout *layout, unsigned int row, double y)
{
	const struct cell *cells = &layout->cells[row * layout->columns];
	double step = (double)MAP_WIDTH / layout->columns;

	svg_text(svg, MAP_LEFT - 8, y + ROW_HEIGHT - 3, SVG_END, SVG_FAINT,
		 format_bytes(row * layout->columns * layout->cell_bytes).text);
	for (unsigned int from = 0, to = 0; from < layout->columns; from = to) {
		struct look look = look_of(&cells[from]);
		double x = MAP_LEFT + from * step;

		while (to < layout->columns && alike(look, look_of(&cells[to])))
			to++;
		if (look.backed && look.height < ROW_HEIGHT)
			svg_box(svg, x, y, (to - from) * step, ROW_HEIGHT, FREE_COLOUR);
		if (look.height)
			svg_box(svg, x, y + ROW_HEIGHT - look.height, (to - from) * step,
				look.height, svg_hue(look.key));
	}
}

static void draw_key(FILE *svg, double y, u32 rgb, const char *name, u64 bytes)
{
	svg_key(svg, MAP_LEFT, y, rgb, shortened(escaped(name).text, LEGEND_COLUMNS).text);
	svg_text(svg, MAP_LEFT + LEGEND_WIDTH, y, SVG_END, SVG_FAINT, format_bytes(bytes).text);
}

static void draw_legend(FILE *svg, const struct layout *layout, double y)
{
	svg_heading(svg, MAP_LEFT, y,
		    format_label("Each column is %s", format_bytes(layout->cell_bytes).text).text);
	for (unsigned int i = 0; i < LAYOUT_KEYS; i++)
		if (layout->keys[i].bytes)
			draw_key(svg, y += SVG_LINE, svg_hue(i), layout->keys[i].name.text,
				 layout->keys[i].bytes);
	draw_key(svg, y + SVG_LINE, FREE_COLOUR, "free", layout->free);
}

static void draw_histogram(FILE *svg, const struct layout *layout, double y)
{
	u64 most = 0;

	svg_heading(svg, CHART_LEFT - 88, y,
		    layout->holes ? "Free bytes by size of hole" : "No holes");
	for (unsigned int order = 0; order < HOLE_ORDERS; order++)
		most = max(most, layout->hole_sizes[order].bytes);
	for (unsigned int order = 0; order < HOLE_ORDERS; order++) {
		u64 count = layout->hole_sizes[order].count;
		u64 bytes = layout->hole_sizes[order].bytes;
		double width;

		if (!bytes)
			continue;
		width = max(1.0, (double)BAR_WIDTH * bytes / most);
		y += SVG_LINE;
		svg_text(svg, CHART_LEFT - 8, y, SVG_END, SVG_INK,
			 format_label("\u2265 %s", format_bytes(BIT_ULL(order)).text).text);
		svg_box(svg, CHART_LEFT, y - 11, width, 12, SVG_FAINT);
		svg_text(svg, CHART_LEFT + width + 8, y, SVG_START, SVG_FAINT,
			 format_label("%s in %s", format_bytes(bytes).text,
				      format_counted(count, "hole").text).text);
	}
}

void write_map_svg(const char *path, const struct layout *layout)
{
	unsigned int rows = 0, keys = 1, sizes = 0;
	int y = SVG_TOP, below;
	FILE *svg;

	for (unsigned int i = 0; i < layout->rows; i++)
		rows += row_is_backed(layout, i);
	for (unsigned int i = 0; i < LAYOUT_KEYS; i++)
		keys += !!layout->keys[i].bytes;
	for (unsigned int i = 0; i < HOLE_ORDERS; i++)
		sizes += !!layout->hole_sizes[i].bytes;
	below = SVG_TOP + rows * ROW_PITCH + SVG_MARGIN;

	svg = svg_open(path, below + max(keys, sizes) * SVG_LINE + SVG_MARGIN, layout->title.text,
		       layout_summary(layout).text);
	fputs("<g shape-rendering='crispEdges'>\n", svg);
	for (unsigned int i = 0; i < layout->rows; i++) {
		if (row_is_backed(layout, i)) {
			draw_row(svg, layout, i, y);
			y += ROW_PITCH;
		}
	}
	fputs("</g>\n", svg);
	draw_legend(svg, layout, below);
	draw_histogram(svg, layout, below);
	svg_commit(svg);
}
