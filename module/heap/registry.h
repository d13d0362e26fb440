/* SPDX-License-Identifier: GPL-2.0 */
/* Every heap, by id and by name. A function that returns a heap gives a reference to it. */
#ifndef _TAGHEAP_REGISTRY_H
#define _TAGHEAP_REGISTRY_H

#include <linux/notifier.h>

#include "heap.h"

enum th_registry_event {
	TH_HEAP_PUBLISHED,
	TH_HEAP_REMOVED,
};

/* Called with an enum th_registry_event and the heap. */
extern struct blocking_notifier_head th_registry_watchers;

int th_registry_reserve(struct th_heap *heap);
struct th_heap *th_registry_publish(struct th_heap *heap);
void th_registry_remove(struct th_heap *heap);
int th_registry_unlink(struct th_heap *heap);
struct th_heap *th_registry_find(kuid_t uid, const char *name);
struct th_heap *th_registry_get(u32 id);
struct th_heap *th_registry_next(u32 after, kuid_t uid);
bool th_registry_is_linked(const struct th_heap *heap);
void th_registry_describe(struct th_heap *heap, struct tagheap_list *entry);

#endif /* _TAGHEAP_REGISTRY_H */
