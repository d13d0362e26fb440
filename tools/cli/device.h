/* SPDX-License-Identifier: GPL-2.0 */
/* Finding heaps. These exit with a message that says what to do, rather than fail. */
#ifndef _TAGHEAP_DEVICE_H
#define _TAGHEAP_DEVICE_H

#include <tagheap.h>

#include "output.h"

bool module_is_loaded(void);

/* Exit with the reason why a call of the library has just failed. */
_Noreturn void die_of_library(void);

/* Step @heap, zeroed at first, to the next that the user may see. False after the last. */
bool next_heap(struct tagheap_list *heap);

/* The heap that the user means by a name or an id. */
struct tagheap_list find_heap(const char *operand);

/* A client of @heap. @flags is 0, or TAGHEAP_READ_ONLY, which a kernel heap needs. */
struct tagheap *join_heap(const struct tagheap_list *heap, uint32_t flags);
/* The same, but NULL if the heap has gone since it was listed. */
struct tagheap *try_join_heap(const struct tagheap_list *heap, uint32_t flags);

struct tagheap_stats heap_stats(struct tagheap *heap);

/* "heap 3 (frames)", escaped. */
struct label heap_title(const struct tagheap_list *heap);

#endif /* _TAGHEAP_DEVICE_H */
