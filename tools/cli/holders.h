/* SPDX-License-Identifier: GPL-2.0 */
/* Who holds a heap's memory, and in which caches: rows for status and top. */
#ifndef _TAGHEAP_HOLDERS_H
#define _TAGHEAP_HOLDERS_H

#include "device.h"
#include "report.h"

/* The columns of "clients" in debugfs, and "owner": "worker[412]" or a word in brackets. */
struct json_object *read_holders(uint32_t heap);

/* The same from a dump, which needs no debugfs but tells of no pins or quotas. */
struct json_object *read_holders_from_dump(const struct tagheap_list *heap);

/*
 * The rows of "slabs" in debugfs, with "owner", "used", "blocks" and "fill". The size
 * classes of one size are one row, with "named" false and a name such as "size-64".
 */
struct json_object *read_caches(uint32_t heap, struct json_object *holders);

/* "worker[412]", from a row with a command and a pid. */
struct label process_label(const struct json_object *row);

#endif /* _TAGHEAP_HOLDERS_H */
