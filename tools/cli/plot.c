// SPDX-License-Identifier: GPL-2.0
#include <kernel_shim.h>

#include "output.h"
#include "plot.h"
#include "svg.h"

#define PANEL_HEIGHT	320
#define AXIS_LEFT	(SVG_MARGIN + 72)
#define AXIS_WIDTH	(SVG_WIDTH - SVG_MARGIN - AXIS_LEFT)
#define AXIS_HEIGHT	200
#define LIVE_COLOUR	0xb6c2cf

struct axes {
	FILE *svg;
	double bottom;
	uint64_t most;		/* bytes at the top */
};

static double height_of(const struct axes *axes, uint64_t bytes)
{
	return axes->bottom - (double)AXIS_HEIGHT * bytes / axes->most;
}

static void draw_axes(struct axes *axes, const struct plot *plot)
{
	uint64_t peak = 0, step = 1;

	for (const struct curve *c = plot->curves; c < plot->curves + plot->nr_curves; c++)
		peak = max(peak, c->footprint[c->points - 1]);
	while (step * 8 < peak)
		step *= 2;
	axes->most = round_up(peak, step);
	for (uint64_t bytes = 0; bytes <= axes->most; bytes += step) {
		svg_box(axes->svg, AXIS_LEFT, height_of(axes, bytes), AXIS_WIDTH, 1, SVG_RULE);
		svg_text(axes->svg, AXIS_LEFT - 8, height_of(axes, bytes) + 4, SVG_END, SVG_FAINT,
			 format_bytes(bytes).text);
	}

	for (step = 1; step * 8 < plot->ops;)
		step *= step * 16 >= plot->ops ? 2 : step * 40 >= plot->ops ? 5 : 10;
	for (size_t op = 0; op <= plot->ops; op += step) {
		double x = AXIS_LEFT + (double)AXIS_WIDTH * op / plot->ops;

		svg_box(axes->svg, x, axes->bottom, 1, 5, SVG_FAINT);
		svg_text(axes->svg, x, axes->bottom + SVG_LINE,
			 x > SVG_WIDTH - 2 * SVG_MARGIN ? SVG_END : SVG_MIDDLE, SVG_FAINT,
			 format_count(op).text);
	}
	svg_text(axes->svg, AXIS_LEFT + AXIS_WIDTH / 2, axes->bottom + 2 * SVG_LINE, SVG_MIDDLE,
		 SVG_FAINT, "operations");
}

/* A path from the origin, in steps, since each value stands for a span of time. */
static void begin_steps(const struct axes *axes, const uint64_t *values, unsigned int points)
{
	fprintf(axes->svg, "<path d='M%d %.1f", AXIS_LEFT, axes->bottom);
	for (unsigned int i = 0; i < points; i++)
		fprintf(axes->svg, "V%.1fH%.1f", height_of(axes, values[i]),
			AXIS_LEFT + (double)AXIS_WIDTH * (i + 1) / points);
}

static void draw_panel(FILE *svg, double top, const struct plot *plot)
{
	struct axes axes = { .svg = svg, .bottom = top + 56 + AXIS_HEIGHT };
	double key_line = top + 16 + SVG_LINE;

	svg_heading(svg, SVG_MARGIN, top + 16, plot->trace);
	draw_axes(&axes, plot);

	begin_steps(&axes, plot->curves->live, plot->curves->points);
	fprintf(svg, "V%.1fZ' fill='#%06x' fill-opacity='0.7'/>\n", axes.bottom, LIVE_COLOUR);
	svg_key(svg, AXIS_LEFT, key_line, LIVE_COLOUR, "live bytes");

	/* Each line is thinner than the last, so that those that coincide still show. */
	for (unsigned int i = 0; i < plot->nr_curves; i++) {
		const struct curve *curve = &plot->curves[i];

		begin_steps(&axes, curve->footprint, curve->points);
		fprintf(svg, "' fill='none' stroke='#%06x' stroke-width='%.1f'/>\n", svg_hue(i),
			1.5 * (plot->nr_curves - i));
		svg_key(svg, AXIS_LEFT + 110 + 220 * i, key_line, svg_hue(i),
			format_label("%s: %.1f%% utilized", curve->policy,
				     100 * curve->utilization).text);
	}
}

void write_plots(const char *path, const struct plot *plots, size_t count)
{
	int top = SVG_TOP, height = SVG_TOP;
	FILE *svg;

	for (size_t i = 0; i < count; i++)
		height += plots[i].nr_curves ? PANEL_HEIGHT : 0;
	if (height == SVG_TOP)
		return;

	svg = svg_open(path, height, "Live bytes against footprint",
		       "Each line is a footprint: the highest offset used so far, plus bookkeeping.");
	for (size_t i = 0; i < count; i++) {
		if (plots[i].nr_curves) {
			draw_panel(svg, top, &plots[i]);
			top += PANEL_HEIGHT;
		}
	}
	svg_commit(svg);
}
