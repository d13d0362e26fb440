/* SPDX-License-Identifier: GPL-2.0 */
/* Censuses as rows by type, cache and owner. Several can share the rows, under their own keys. */
#ifndef _TAGHEAP_BREAKDOWN_H
#define _TAGHEAP_BREAKDOWN_H

#include "describe.h"

/**
 * struct breakdown - the rows, which belong to a report
 * @blocks: all blocks together
 * @objects: all objects together
 * @types: an array
 * @caches: an array
 * @owners: an array
 * @index: finds a row by what it stands for
 */
struct breakdown {
	struct json_object *blocks, *objects, *types, *caches, *owners;
	struct json_object *index;
};

/* End it with json_object_put() of its @index. */
struct breakdown add_breakdown(struct json_object *report);

/* Add what dump_census() finds, with keys that start with @prefix. */
void add_census(struct breakdown *breakdown, const char *prefix, const struct dump *dump,
		const u32 *holders, const struct dump *except);

#endif /* _TAGHEAP_BREAKDOWN_H */
