/* SPDX-License-Identifier: GPL-2.0 */
/* What "tagheap top" shows: all heaps, clients and caches, and how fast each changes. */
#ifndef _TAGHEAP_SAMPLE_H
#define _TAGHEAP_SAMPLE_H

#include "report.h"

/**
 * struct sample - the figures at one time
 * @tables: the arrays "heaps", "clients" and "caches". Every row has a "heap", a
 *	"name", "used" and "blocks"; and after the first sample, their net change
 *	per second as "growth" and "block_rate". Heaps also have a "refusal_rate".
 * @by_key: the same rows, by what tells each from the others
 * @ns: when it was taken
 */
struct sample {
	struct json_object *tables;
	struct json_object *by_key;
	uint64_t ns;
};

/* Replace @sample, which is zeroed at first. @only is a heap's id, or 0 for all. */
void sample_update(struct sample *sample, uint32_t only);
void sample_free(struct sample *sample);

#endif /* _TAGHEAP_SAMPLE_H */
