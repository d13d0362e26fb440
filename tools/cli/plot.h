/* SPDX-License-Identifier: GPL-2.0 */
/* The chart of a replay: live bytes against footprint, over time. */
#ifndef _TAGHEAP_PLOT_H
#define _TAGHEAP_PLOT_H

#include <stddef.h>
#include <stdint.h>

#define PLOT_POINTS	400
#define PLOT_POLICIES	3

/* The most that each figure was, in each of @points equal parts of a trace. */
struct curve {
	const char *policy;
	double utilization;
	unsigned int points;
	uint64_t live[PLOT_POINTS];
	uint64_t footprint[PLOT_POINTS];
};

/* One trace, under each policy that served it. */
struct plot {
	const char *trace;
	size_t ops;
	unsigned int nr_curves;
	struct curve curves[PLOT_POLICIES];
};

/* Those with no curve are left out. */
void write_plots(const char *path, const struct plot *plots, size_t count);

#endif /* _TAGHEAP_PLOT_H */
