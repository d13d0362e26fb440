/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_TRIM_H
#define _TAGHEAP_TRIM_H

#include "heap.h"

int th_trim_start(void);
void th_trim_stop(void);
void th_trim_init(struct th_heap *heap);
void th_trim_schedule(struct th_heap *heap);
s64 th_heap_trim(struct th_heap *heap);
u64 th_heap_trim_locked(struct th_heap *heap, u64 most);

#endif /* _TAGHEAP_TRIM_H */
