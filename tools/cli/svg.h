/* SPDX-License-Identifier: GPL-2.0 */
/* The few shapes that the pictures are made of, in pixels. */
#ifndef _TAGHEAP_SVG_H
#define _TAGHEAP_SVG_H

#include <stdint.h>
#include <stdio.h>

#define SVG_WIDTH	880
#define SVG_MARGIN	24
#define SVG_LINE	20	/* from one line of text to the next */

#define SVG_INK		0x1f2328
#define SVG_FAINT	0x59636e
#define SVG_RULE	0xd1d9e0

enum svg_anchor {
	SVG_START,
	SVG_MIDDLE,
	SVG_END,
};

/* The title, and the line below it, take the picture down to SVG_TOP. */
#define SVG_TOP		76
FILE *svg_open(const char *path, int height, const char *title, const char *subtitle);
void svg_commit(FILE *svg);

/* Colours are 0xRRGGBB. Text may be any bytes, and @y is its baseline. */
void svg_box(FILE *svg, double x, double y, double width, double height, uint32_t rgb);
void svg_text(FILE *svg, double x, double y, enum svg_anchor anchor, uint32_t rgb,
	      const char *text);
void svg_heading(FILE *svg, double x, double y, const char *text);
/* An entry of a legend. */
void svg_key(FILE *svg, double x, double y, uint32_t rgb, const char *text);

/* The @n-th of SVG_HUES colours that can be told apart with any colour vision. */
#define SVG_HUES	7
uint32_t svg_hue(unsigned int n);

#endif /* _TAGHEAP_SVG_H */
