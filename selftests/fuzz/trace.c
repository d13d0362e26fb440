// SPDX-License-Identifier: GPL-2.0
/* Any bytes are either refused with a message, or a trace that replays soundly. */
#include <kernel_shim.h>

#include "verify.h"

#define LIMIT (1 << 20)

static void replay(const struct trace *trace, enum tagheap_policy policy)
{
	struct allocator *allocator = open_native_allocator(policy, LIMIT);
	struct verifier verifier;
	uint64_t peak = 0;
	size_t done = 0;

	verifier_init(&verifier, allocator, trace->ids);
	for (; done < trace->total && verifier_step(&verifier, &trace->ops[done]); done++)
		peak = max(peak, verifier.live);

	/* A size of 0 is replayed as 1. */
	if (done == trace->total)
		assert(!verifier.live && peak >= trace->peak_live &&
		       peak <= trace->peak_live + trace->ids);
	else
		assert(done < trace->count && allocator->stats(allocator).last_cause);
	assert(!allocator->check(allocator));
	verifier_destroy(&verifier);
	allocator->close(allocator);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *file = must(fmemopen((void *)data, size, "r"));
	struct trace trace;

	if (trace_read(&trace, file, "input")) {
		assert(!strncmp(trace.error, "input:", strlen("input:")));
	} else {
		replay(&trace, size % (TAGHEAP_IMPLICIT + 1));
		trace_free(&trace);
	}
	fclose(file);
	return 0;
}
