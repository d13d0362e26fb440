/* SPDX-License-Identifier: GPL-2.0 */
/* A heap's identity and figures, under the keys that every command's --json uses. */
#ifndef _TAGHEAP_FIGURES_H
#define _TAGHEAP_FIGURES_H

#include "device.h"
#include "report.h"

void set_identity(struct json_object *object, const struct tagheap_list *heap);
void set_figures(struct json_object *object, struct tagheap *heap);

/* The part of the free bytes that lies outside the largest hole. */
static inline double fragmentation(uint64_t free, uint64_t largest_free)
{
	return free ? 1 - (double)largest_free / free : 0;
}

#endif /* _TAGHEAP_FIGURES_H */
