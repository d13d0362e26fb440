/* SPDX-License-Identifier: GPL-2.0 */
/* A plain model of the objects layer, which KUnit, a native test and a fuzzer all run. */
#ifndef _TAGHEAP_TESTS_OBJECTS_MODEL_H
#define _TAGHEAP_TESTS_OBJECTS_MODEL_H

#include "objects_bed.h"

#define TH_FAULT_LOST "a reachable object was freed"

/**
 * struct th_trial - one run against the model
 * @seed: decides the choices that @script does not
 * @script: bytes that decide the first choices
 * @script_bytes: how many there are
 * @actions: how many to take
 * @no_barrier: hide the programs' stores from the collector, which must be noticed
 * @stats: set to the figures at the end
 * @refusals: set to how often the heap was full
 */
struct th_trial {
	u64 seed;
	const u8 *script;
	size_t script_bytes;
	unsigned int actions;
	bool no_barrier;
	struct tagheap_object_stats stats;
	unsigned int refusals;
};

/* Returns the first difference from the model, or NULL. */
const char *th_trial_run(struct th_trial *trial);

#endif /* _TAGHEAP_TESTS_OBJECTS_MODEL_H */
