/* SPDX-License-Identifier: GPL-2.0 */
/* A holder is an owner in a heap's pool, with a name to show and a quota in bytes. */
#ifndef _TAGHEAP_HOLDER_H
#define _TAGHEAP_HOLDER_H

#include "heap.h"

#define TH_NO_QUOTA U64_MAX

/**
 * enum th_holder_kind - on whose behalf memory is held
 * @TH_HOLDER_WRITER: a client
 * @TH_HOLDER_READER: a client that cannot allocate
 * @TH_HOLDER_SHARED: the heap itself
 * @TH_HOLDER_OBJECTS: the heap's objects
 * @TH_HOLDER_DRIVER: the driver of a kernel heap
 */
enum th_holder_kind {
	TH_HOLDER_WRITER,
	TH_HOLDER_READER,
	TH_HOLDER_SHARED,
	TH_HOLDER_OBJECTS,
	TH_HOLDER_DRIVER,
};

/**
 * struct th_holder - who holds memory in a heap; under the heap's lock
 * @kind: constant, like the next two
 * @pid: the process that joined, if it is a client
 * @command: that process's name
 * @quota: most bytes that it may hold and pin, or TH_NO_QUOTA
 * @pinned: bytes of others' memory that it keeps in place
 * @owner: its blocks, slabs and caches. Every owner in a heap is one of these.
 */
struct th_holder {
	enum th_holder_kind kind;
	struct pid *pid;
	char command[TASK_COMM_LEN];
	u64 quota;
	u64 pinned;
	struct th_owner owner;
};

int th_holder_join(struct th_holder *holder, struct th_heap *heap, enum th_holder_kind kind,
		   gfp_t gfp);
void th_holder_leave(struct th_holder *holder, struct th_heap *heap);
void th_holder_set_quota(struct th_holder *holder, u64 bytes);
void th_holder_set_pinned(struct th_holder *holder, u64 bytes);

static inline bool th_holder_is_client(const struct th_holder *holder)
{
	return holder->kind == TH_HOLDER_WRITER || holder->kind == TH_HOLDER_READER;
}

static inline u64 th_holder_held(const struct th_holder *holder)
{
	return th_bytes(holder->owner.held);
}

#endif /* _TAGHEAP_HOLDER_H */
