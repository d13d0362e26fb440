/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a dump holds, counted by type, cache and owner.
 *
 * An object has no owner of its own. It is counted for its holder: the one client
 * whose roots reach it, and with which it would go; or else one of enum dump_holder.
 */
#ifndef _TAGHEAP_DUMP_CENSUS_H
#define _TAGHEAP_DUMP_CENSUS_H

#include "reader.h"

/**
 * enum dump_holder - a holder is one of these, or DUMP_OWNERS plus a position in dump.owners
 * @DUMP_NOBODY: no root reaches the object, so the next collection frees it
 * @DUMP_SEVERAL: more than one of the others do
 * @DUMP_DIRECTORY: only global roots do
 * @DUMP_EXPORTS: only dma-bufs do
 * @DUMP_OWNERS: the first of the owners
 */
enum dump_holder {
	DUMP_NOBODY,
	DUMP_SEVERAL,
	DUMP_DIRECTORY,
	DUMP_EXPORTS,
	DUMP_OWNERS,
};

/* @example is the handle of one of the objects counted, or 0. */
struct dump_tally {
	u64 count;
	u64 bytes;
	u64 example;
};

/**
 * struct dump_census - the counts; blocks that only carry objects are not among them
 * @blocks: live blocks, those in slabs included
 * @objects: objects, by the size of their payload
 * @types: objects, for each of dump.types
 * @caches: blocks, for each of dump.caches
 * @holders: blocks and objects together, for each holder
 */
struct dump_census {
	struct dump_tally blocks;
	struct dump_tally objects;
	struct dump_tally *types;
	struct dump_tally *caches;
	struct dump_tally *holders;
};

static inline u32 dump_root_holder(const struct dump_root *root)
{
	if (root->kind == TAGHEAP_DUMP_GLOBAL)
		return DUMP_DIRECTORY;
	return root->kind == TAGHEAP_DUMP_EXPORT ? DUMP_EXPORTS : DUMP_OWNERS + root->owner;
}

/* The holder of each object, to be freed; or NULL for lack of memory. */
u32 *dump_holders(const struct dump *dump);

/*
 * Count what is in @dump and not in @except, which is another dump of that heap, or
 * NULL. Objects are matched by handle, wherever they lie, and blocks by offset, size,
 * owner and cache. The result is freed with free(), and is NULL for lack of memory.
 */
struct dump_census *dump_census(const struct dump *dump, const u32 *holders,
				const struct dump *except);

#endif /* _TAGHEAP_DUMP_CENSUS_H */
