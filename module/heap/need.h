/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What happens when the pool has no space. With the heap locked, a caller does:
 *
 *	while ((err = attempt(need.effort)) && th_is_shortage(err)) {
 *		err = th_heap_relieve(heap, &need, err);
 *		if (err)
 *			return th_heap_refuse(heap, &need, err);
 *	}
 *
 * The lock is dropped on the way, so each attempt looks everything up afresh.
 * Before it refuses, a caller that keeps memory of its own gives that back, calls
 * th_need_renew() and goes on.
 */
#ifndef _TAGHEAP_NEED_H
#define _TAGHEAP_NEED_H

#include "heap.h"

/**
 * enum th_remedy - what is tried next
 * @TH_GROW: growth, for as long as it works
 * @TH_REGROW: growth again, now that empty slabs are gone, after a trim if that helps
 * @TH_GIVE_UP: nothing
 */
enum th_remedy {
	TH_GROW,
	TH_REGROW,
	TH_GIVE_UP,
};

/**
 * struct th_need - a request that the pool could not serve
 * @bytes: its size
 * @order: its alignment, as an order of granules
 * @gfp: how to allocate on its behalf
 * @resizing: it would also do to have the space behind the block at @block
 * @block: an offset
 * @tables: it is for memory beside the pool, so no hole would do
 * @effort: for the next attempt. This and the rest start as zero.
 * @remedy: what is tried next
 * @cause: why the last remedy failed
 * @error: the errno for that
 * @cramped: there was a place to grow, but the limit left too little room
 * @collected: the heap's objects have been collected for it
 * @compacted: they have been compacted for it
 */
struct th_need {
	u64 bytes;
	unsigned int order;
	gfp_t gfp;
	bool resizing;
	u64 block;
	bool tables;

	enum th_effort effort;
	enum th_remedy remedy;
	enum tagheap_cause cause;
	int error;
	bool cramped;
	bool collected;
	bool compacted;
};

/* Whether an error of the pool is one for th_heap_relieve(). */
static inline bool th_is_shortage(int err)
{
	return err == -ENOSPC || err == -ENOBUFS || err == -EDQUOT;
}

static inline u64 th_need_align(const struct th_need *need)
{
	return (u64)TH_GRANULE << need->order;
}

/* Note why @need cannot be met, and return @error. */
static inline int th_need_fail(struct th_need *need, enum tagheap_cause cause, int error)
{
	need->cause = cause;
	need->error = error;
	return error;
}

/* Memory has been freed: the remedies are worth another try. */
static inline void th_need_renew(struct th_need *need)
{
	need->remedy = TH_GROW;
}

int th_heap_relieve(struct th_heap *heap, struct th_need *need, int err);
int th_heap_refuse(struct th_heap *heap, struct th_need *need, int err);

#endif /* _TAGHEAP_NEED_H */
