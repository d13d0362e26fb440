/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_DEBUGFS_H
#define SELFTESTS_DEBUGFS_H

#include <linux/types.h>

#define DEBUGFS_ROOT "/sys/kernel/debug/tagheap"

/* The text of one of a heap's files, to be freed; NULL if it cannot be read. */
char *debugfs_read(__u32 heap, const char *file);

/* The number after @name at the start of a line of that file; -ENOENT if there is none. */
__s64 debugfs_figure(__u32 heap, const char *file, const char *name);

#endif
