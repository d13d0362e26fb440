/* SPDX-License-Identifier: GPL-2.0 */
/* The model test of a pool. KUnit, a native test and a fuzzer all run it. */
#ifndef _TAGHEAP_TESTS_CORE_MODEL_H
#define _TAGHEAP_TESTS_CORE_MODEL_H

#include "core/env.h"

/**
 * struct core_run - a run of the model test
 * @seed: decides the policy, and all that @script does not
 * @script: if set, makes the choices for as long as it lasts, and then the run ends
 * @script_bytes: its length
 * @ops: how many operations to do; set to how many were done
 * @check_every: the checker runs after this many
 * @granted: set to how many requests succeeded
 * @refused: set to how many failed for lack of space
 * @line: set to where in core_model.c it failed
 */
struct core_run {
	u64 seed;
	const u8 *script;
	size_t script_bytes;
	u32 ops;
	unsigned int check_every;
	u64 granted;
	u64 refused;
	unsigned int line;
};

/* Returns what went wrong, or NULL. */
const char *core_model_run(struct core_run *run);

#endif /* _TAGHEAP_TESTS_CORE_MODEL_H */
