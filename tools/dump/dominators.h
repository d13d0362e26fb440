/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Retained sizes. An object or a root retains the objects that no root would reach
 * without it; an object also retains itself. Those are its subtree of the dominator tree.
 */
#ifndef _TAGHEAP_DUMP_DOMINATORS_H
#define _TAGHEAP_DUMP_DOMINATORS_H

#include "reader.h"

/**
 * struct dump_dominator - an object or a root in the tree
 * @bytes: payload that it retains
 * @objects: how many objects that is
 * @parent: position of the nearest that retains it, or 0 if none does
 * @what: position in dump.objects; for a root, dump.nr_objects plus that in dump.roots
 */
struct dump_dominator {
	u64 bytes;
	u32 objects;
	u32 parent;
	u32 what;
};

/**
 * struct dump_tree - the dominator tree
 * @nodes: parents before children. The first stands for all roots together, and
 *	has no @what. Objects that no root reaches are not here.
 * @count: how many they are
 */
struct dump_tree {
	struct dump_dominator *nodes;
	u32 count;
};

/* Takes O(references * log objects) time. @nodes is to be freed, or NULL for lack of memory. */
struct dump_tree dump_dominators(const struct dump *dump);

#endif /* _TAGHEAP_DUMP_DOMINATORS_H */
