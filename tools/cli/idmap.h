/* SPDX-License-Identifier: GPL-2.0 */
/* A hash table from any 64-bit key to a 32-bit id. It starts zeroed. */
#ifndef _TAGHEAP_IDMAP_H
#define _TAGHEAP_IDMAP_H

#include <stddef.h>
#include <stdint.h>

#define NO_ID UINT32_MAX

struct idmap {
	struct idmap_entry *entries;	/* 2^@order of them, at most half in use */
	unsigned int order;
	size_t used;
};

/* These return the id that @key had, or NO_ID. */
uint32_t idmap_get(const struct idmap *map, uint64_t key);
uint32_t idmap_remove(struct idmap *map, uint64_t key);

/* Returns 0, or -1 if out of memory. */
int idmap_set(struct idmap *map, uint64_t key, uint32_t id);

void idmap_for_each(const struct idmap *map, void (*visit)(void *arg, uint32_t id), void *arg);
void idmap_clear(struct idmap *map);

#endif /* _TAGHEAP_IDMAP_H */
