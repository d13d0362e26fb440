// SPDX-License-Identifier: GPL-2.0
/* Linear probing. libc's hash table cannot remove a key, and its tree allocates for each. */
#include <stdbool.h>
#include <stdlib.h>

#include "idmap.h"

#define FIRST_ORDER	10
#define NEIGHBOURS	8

struct idmap_entry {
	uint64_t key;
	uint32_t id;
	bool used;
};

static size_t width(const struct idmap *map)
{
	return map->entries ? (size_t)1 << map->order : 0;
}

/* Consecutive keys, as most traces have, share cache lines. */
static size_t home(const struct idmap *map, uint64_t key)
{
	return (key / NEIGHBOURS * 0x9e3779b97f4a7c15ULL >> (64 - map->order)) ^ key % NEIGHBOURS;
}

/* Where @key is, or would go. */
static struct idmap_entry *find(const struct idmap *map, uint64_t key)
{
	size_t at = home(map, key);

	while (map->entries[at].used && map->entries[at].key != key)
		at = (at + 1) & (width(map) - 1);
	return &map->entries[at];
}

uint32_t idmap_get(const struct idmap *map, uint64_t key)
{
	const struct idmap_entry *entry = map->entries ? find(map, key) : NULL;

	return entry && entry->used ? entry->id : NO_ID;
}

uint32_t idmap_remove(struct idmap *map, uint64_t key)
{
	uint32_t id = idmap_get(map, key);
	size_t mask = width(map) - 1, gap;

	if (id == NO_ID)
		return id;

	/* Pull back each later entry whose probe passed through the gap. */
	gap = find(map, key) - map->entries;
	for (size_t at = (gap + 1) & mask; map->entries[at].used; at = (at + 1) & mask) {
		if (((at - home(map, map->entries[at].key)) & mask) >= ((at - gap) & mask)) {
			map->entries[gap] = map->entries[at];
			gap = at;
		}
	}
	map->entries[gap].used = false;
	map->used--;
	return id;
}

static int widen(struct idmap *map)
{
	struct idmap wider = { NULL, map->order ? map->order + 1 : FIRST_ORDER, map->used };

	wider.entries = calloc((size_t)1 << wider.order, sizeof(*wider.entries));
	if (!wider.entries)
		return -1;
	for (size_t i = 0; i < width(map); i++)
		if (map->entries[i].used)
			*find(&wider, map->entries[i].key) = map->entries[i];
	free(map->entries);
	*map = wider;
	return 0;
}

int idmap_set(struct idmap *map, uint64_t key, uint32_t id)
{
	struct idmap_entry *entry;

	if (map->used >= width(map) / 2 && widen(map))
		return -1;
	entry = find(map, key);
	map->used += !entry->used;
	*entry = (struct idmap_entry){ key, id, true };
	return 0;
}

void idmap_for_each(const struct idmap *map, void (*visit)(void *arg, uint32_t id), void *arg)
{
	for (size_t i = 0; i < width(map); i++)
		if (map->entries[i].used)
			visit(arg, map->entries[i].id);
}

void idmap_clear(struct idmap *map)
{
	free(map->entries);
	*map = (struct idmap){};
}
