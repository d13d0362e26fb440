/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_AUDIT_H
#define _TAGHEAP_AUDIT_H

#include "core/check.h"
#include "roots.h"

/**
 * struct th_audit - a check of the objects that is under way; it starts zeroed
 * @fault: what is broken, in under TAGHEAP_NAME_SIZE bytes, or NULL
 */
struct th_audit {
	const char *fault;
	/* private: the cursor, and what it has counted */
	bool disturbed;
	u32 index;
	u32 at;			/* a slot of that object, or a place on the stack */
	const struct list_head *stack;
	u64 balance;
	struct th_tally live;
	u64 slots;
	u64 pinned;
	u64 payloads;
};

enum th_check_state th_audit_step(struct th_audit *audit, const struct th_objects *objects,
				  int *budget, bool disturbed);

#endif /* _TAGHEAP_AUDIT_H */
