// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "outfile.h"
#include "output.h"
#include "svg.h"

#define HEADING_COLUMNS 80

static void put_text(FILE *svg, const char *text)
{
	struct label label = escaped(text);

	for (const char *c = label.text; *c; c++) {
		if (strchr("&<>\"'", *c))
			fprintf(svg, "&#%d;", *c);
		else
			fputc(*c, svg);
	}
}

FILE *svg_open(const char *path, int height, const char *title, const char *subtitle)
{
	FILE *svg = outfile_open(path);

	fprintf(svg, "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' ", SVG_WIDTH,
		height);
	fprintf(svg, "viewBox='0 0 %d %d' font-family='sans-serif' font-size='13'>\n<title>",
		SVG_WIDTH, height);
	put_text(svg, title);
	fputs("</title>\n", svg);
	svg_box(svg, 0, 0, SVG_WIDTH, height, 0xffffff);
	fputs("<g font-size='17'>\n", svg);
	svg_heading(svg, SVG_MARGIN, 34, title);
	fputs("</g>\n", svg);
	svg_text(svg, SVG_MARGIN, 56, SVG_START, SVG_FAINT, subtitle);
	return svg;
}

void svg_commit(FILE *svg)
{
	fputs("</svg>\n", svg);
	outfile_commit(svg);
}

void svg_box(FILE *svg, double x, double y, double width, double height, uint32_t rgb)
{
	fprintf(svg, "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='#%06x'/>\n", x, y,
		width, height, rgb);
}

void svg_text(FILE *svg, double x, double y, enum svg_anchor anchor, uint32_t rgb,
	      const char *text)
{
	static const char *const anchors[] = {
		[SVG_START] = "start", [SVG_MIDDLE] = "middle", [SVG_END] = "end",
	};

	fprintf(svg, "<text x='%.1f' y='%.1f' text-anchor='%s' fill='#%06x'>", x, y,
		anchors[anchor], rgb);
	put_text(svg, text);
	fputs("</text>\n", svg);
}

void svg_heading(FILE *svg, double x, double y, const char *text)
{
	fputs("<g font-weight='bold'>", svg);
	svg_text(svg, x, y, SVG_START, SVG_INK,
		 shortened(escaped(text).text, HEADING_COLUMNS).text);
	fputs("</g>\n", svg);
}

void svg_key(FILE *svg, double x, double y, uint32_t rgb, const char *text)
{
	svg_box(svg, x, y - 11, 12, 12, rgb);
	svg_text(svg, x + 18, y, SVG_START, SVG_INK, text);
}

/* The palette of Okabe and Ito. */
uint32_t svg_hue(unsigned int n)
{
	static const uint32_t hues[SVG_HUES] = {
		0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0xf0e442,
	};

	return hues[n];
}
