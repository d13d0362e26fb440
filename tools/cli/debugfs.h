/* SPDX-License-Identifier: GPL-2.0 */
/* The module's files in debugfs. docs/debugfs.md has their formats. */
#ifndef _TAGHEAP_DEBUGFS_H
#define _TAGHEAP_DEBUGFS_H

#include "report.h"

/* NULL if they can be read; otherwise why not, and what to do. */
const char *debugfs_obstacle(void);

/*
 * A table as an array of rows, with its header's keys, and a file of pairs added
 * to @object. Names are as the user gave them. A heap that has gone yields nothing.
 */
struct json_object *debugfs_table(uint32_t heap, const char *file);
void debugfs_pairs(uint32_t heap, const char *file, struct json_object *object);

/* A table that may be long. @take returns true if it keeps @row; if not, that is used again. */
void debugfs_rows(uint32_t heap, const char *file,
		  bool (*take)(struct json_object *row, void *arg), void *arg);

/* Copy one of a heap's files to standard output. */
void debugfs_print(uint32_t heap, const char *file);

#endif /* _TAGHEAP_DEBUGFS_H */
