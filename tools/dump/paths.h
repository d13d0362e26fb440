/* SPDX-License-Identifier: GPL-2.0 */
/* The shortest paths from all objects to one. */
#ifndef _TAGHEAP_DUMP_PATHS_H
#define _TAGHEAP_DUMP_PATHS_H

#include "reader.h"

/**
 * struct dump_step - how an object leads to the target
 * @objects: on its path, with itself and the target; 0 if it has no path
 * @slot: position in dump.slots of the reference to follow
 * @tail: the object on that path at which its tail begins, so that a long path can
 *	be shown by its two ends without a walk through the middle
 * @referrers: private
 */
struct dump_step {
	u32 objects;
	u32 slot;
	u32 tail;
	u32 referrers;
};

/*
 * A step for each object, to be freed; or NULL for lack of memory. @target is a
 * position in dump.objects, and a path's tail is its last @tail objects.
 */
struct dump_step *dump_paths(const struct dump *dump, u32 target, u32 tail);

#endif /* _TAGHEAP_DUMP_PATHS_H */
