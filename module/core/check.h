/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_CHECK_H
#define _TAGHEAP_CHECK_H

#include "owner.h"

enum th_check_state {
	TH_CHECK_MORE,
	TH_CHECK_SOUND,
	TH_CHECK_BROKEN,
};

enum th_check_phase {
	TH_CHECK_TAGS,
	TH_CHECK_RECORDS,
	TH_CHECK_HEADS,
	TH_CHECK_LISTS,
	TH_CHECK_OWNERS,
	TH_CHECK_TOTALS,
	TH_CHECK_DONE,
};

/* What is counted from two sides, and must come out the same. */
enum th_total {
	TH_TOTAL_CAPACITY,
	TH_TOTAL_FREE,
	TH_TOTAL_HOLES,
	TH_TOTAL_LISTED,
	TH_TOTAL_SPARE,
	TH_TOTAL_ACTIVE,
	TH_TOTAL_OBJECTS,
	TH_TOTAL_LIVE,
	TH_TOTAL_PARTIAL,
	TH_TOTAL_SLABS,
	TH_TOTAL_USAGE,
	TH_TOTAL_BLOCKS,
	TH_TOTAL_HELD,
	TH_TOTAL_OWNERSHIP,
	TH_TOTALS,
};

/**
 * struct th_check - a check that is under way
 * @fault: what is broken, in under TAGHEAP_NAME_SIZE bytes, or NULL
 * @offset: where, in bytes; 0 for a fault that has no one place
 */
struct th_check {
	const char *fault;
	u64 offset;
	/* private: the cursor */
	enum th_check_phase phase;
	bool disturbed;		/* the totals mean nothing */
	bool adrift;		/* nor do @boundary and @filler, until the next boundary */
	bool movable;		/* some blocks do not name their owner */
	u32 at;			/* a slot, record or list */
	u32 boundary;		/* the slot where this block ends; TH_NIL between extents */
	u32 filler;		/* the header of the slots inside it, ... */
	u32 reach;		/* ... up to this one */
	u32 next;		/* in a list of holes or of partial slabs */
	u32 prev;
	const struct th_bin *bin;
	const struct th_owner *owner;
	const struct th_cache *cache;
	u64 balance[TH_TOTALS];
};

void th_check_begin(struct th_check *check);
enum th_check_state th_check_step(struct th_check *check, const struct th_pool *pool,
				  unsigned int steps, bool disturbed);

/* A whole check in one call. Returns the fault, or NULL if the pool is sound. */
static inline const char *th_check_pool(const struct th_pool *pool)
{
	struct th_check check;

	th_check_begin(&check);
	th_check_step(&check, pool, U32_MAX, false);
	return check.fault;
}

#endif /* _TAGHEAP_CHECK_H */
