/* SPDX-License-Identifier: GPL-2.0 */
/* Replaying a trace with every block's bounds and contents checked. */
#ifndef _TAGHEAP_VERIFY_H
#define _TAGHEAP_VERIFY_H

#include "allocator.h"
#include "output.h"

/* This much of each block is filled and read back; of the rest, 4 KiB in each MiB. */
#define VERIFY_WHOLE	(64 << 20)

struct live_block;

/**
 * struct verifier - a replay that is under way
 * @allocator: what serves it
 * @live: requested bytes that are live
 * @error: why a step failed
 */
struct verifier {
	struct allocator *allocator;
	uint64_t live;
	struct label error;
	/* private: */
	struct live_block *blocks;	/* by id */
	uint64_t *taken;		/* a bit for each granule in a live block */
	size_t words;			/* in @taken */
	uint64_t filled;		/* bytes of live blocks that hold a pattern */
	uint64_t memory;		/* most that may */
	uint64_t serial;
};

void verifier_init(struct verifier *verifier, struct allocator *allocator, uint32_t ids);
void verifier_destroy(struct verifier *verifier);

/* Perform one operation. False if it is refused or goes wrong, which ends the replay. */
bool verifier_step(struct verifier *verifier, const struct trace_op *op);

#endif /* _TAGHEAP_VERIFY_H */
