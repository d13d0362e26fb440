/* SPDX-License-Identifier: GPL-2.0 */
/* Getting a dump for a command, from a file or from a heap. */
#ifndef _TAGHEAP_LOAD_H
#define _TAGHEAP_LOAD_H

#include <linux/tagheap.h>

#include "dump/reader.h"

/* These exit on failure. From then on, long work on dumps shows its progress. */
void load_dump(struct dump *dump, const char *path);
void take_dump(struct dump *dump, const struct tagheap_list *heap);
FILE *take_snapshot(const struct tagheap_list *heap);	/* the same, still unread */

#endif /* _TAGHEAP_LOAD_H */
