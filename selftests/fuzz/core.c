// SPDX-License-Identifier: GPL-2.0
/* The input makes the choices in the model test of blocks and slabs. */
#include <stdio.h>

#include "tests/core_model.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct core_run run = { .ops = U32_MAX, .check_every = 256 };
	const char *fault;

	if (!size)
		return 0;
	run.seed = data[0];
	run.script = data + 1;
	run.script_bytes = size - 1;
	fault = core_model_run(&run);
	if (fault) {
		fprintf(stderr, "operation %u, line %u: %s\n", run.ops, run.line, fault);
		abort();
	}
	return 0;
}
