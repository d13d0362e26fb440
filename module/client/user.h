/* SPDX-License-Identifier: GPL-2.0 */
/* A user heap: one that serves the device, and whose pages processes map. */
#ifndef _TAGHEAP_USER_H
#define _TAGHEAP_USER_H

#include <linux/rbtree_types.h>

#include "heap/holder.h"
#include "heap/need.h"

/**
 * struct th_user - a user heap; all but @inode is under the heap's lock
 * @inode: its page cache has the heap's pages, at their offsets
 * @shared: owns the TAGHEAP_SHARED blocks; NULL until one is needed
 * @holds: struct th_hold, by offset
 * @exports: how many dma-bufs there are
 * @directory: struct th_entry, by name
 * @entries: how many those are
 * @managed: its objects; see th_managed()
 * @heap: the heap
 */
struct th_user {
	struct inode *inode;
	struct th_holder *shared;
	struct rb_root holds;
	u32 exports;
	struct rb_root directory;
	u32 entries;
	struct th_managed *managed;
	struct th_heap heap;
};

/* @heap is not a kernel heap. */
static inline struct th_user *th_user(struct th_heap *heap)
{
	return container_of(heap, struct th_user, heap);
}

struct th_heap *th_user_create(const struct tagheap_open *settings);
int th_user_prepare_shared(struct th_user *user);
s64 th_user_trim(struct th_user *user);
int th_user_relieve(struct th_user *user, struct th_need *need, int err);

#endif /* _TAGHEAP_USER_H */
