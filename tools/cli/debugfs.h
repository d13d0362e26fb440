/* SPDX-License-Identifier: GPL-2.0 */
/* The module's files in debugfs. docs/debugfs.md has their formats. */
#ifndef _TAGHEAP_DEBUGFS_H
#define _TAGHEAP_DEBUGFS_H

#include "report.h"

/* NULL if they can be read; otherwise why not, and what to do. */
const char *debugfs_obstacle(void);

/* Copy one of a heap's files to standard output. */
void debugfs_print(uint32_t heap, const char *file);

#endif /* _TAGHEAP_DEBUGFS_H */
