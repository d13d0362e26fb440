/* SPDX-License-Identifier: GPL-2.0 */
/* For tests of managed objects. */
#ifndef SELFTESTS_OBJECTS_H
#define SELFTESTS_OBJECTS_H

#include <tagheap_objects.h>

#include "library.h"

#define OP TAGHEAP_OBJ

/* Run operations on the thread's stack: 0, or the errno of the one that failed. */
#define run_ops(heap, ...) ({							\
	struct tagheap_object_op ops_[] = { __VA_ARGS__ };			\
	size_t count_ = sizeof(ops_) / sizeof(*ops_);				\
										\
	tagheap_run(heap, ops_, count_) == count_ ? 0 : errno;			\
})

static inline struct tagheap_object_stats object_figures(struct tagheap *heap)
{
	struct tagheap_object_stats stats;

	require(!tagheap_object_stats(heap, &stats));
	return stats;
}

/* A type of 32 bytes and two slots. */
int node_type(struct tagheap *heap);
/* An array of bytes, with one slot. */
int bytes_type(struct tagheap *heap);
/* An array of slots. */
int list_type(struct tagheap *heap);

/* A new array of bytes that holds the pattern of its handle; the thread holds it. */
__u64 patterned_object(struct tagheap *heap, size_t bytes);
bool object_is_intact(struct tagheap *heap, __u64 object);

/* Whether the handle still names an object. */
bool object_exists(struct tagheap *heap, __u64 object);

/*
 * Link up to @count objects through slot 0, until one is refused. The thread holds the
 * head, which is the newest. Returns how many there are, and sets @tail to the oldest.
 */
size_t make_chain(struct tagheap *heap, int type, size_t count, __u64 *tail);

#endif
