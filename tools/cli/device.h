/* SPDX-License-Identifier: GPL-2.0 */
/* Finding heaps. These exit with a message that says what to do, rather than fail. */
#ifndef _TAGHEAP_DEVICE_H
#define _TAGHEAP_DEVICE_H

#include <linux/tagheap.h>

#include "output.h"

/* A new client, which has joined no heap. */
int open_device(void);

/* Step @heap, zeroed at first, to the next that the user may see. False after the last. */
bool next_heap(struct tagheap_list *heap);

/* The heap that the user means by a name or an id. */
struct tagheap_list find_heap(const char *operand);

/* A client of @heap. @flags is 0, or TAGHEAP_READ_ONLY, which a kernel heap needs. */
int join_heap(const struct tagheap_list *heap, uint32_t flags);

/* "heap 3 (frames)", escaped. */
struct label heap_title(const struct tagheap_list *heap);

#endif /* _TAGHEAP_DEVICE_H */
