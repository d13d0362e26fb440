// SPDX-License-Identifier: GPL-2.0
/* The input makes the choices of the objects layer's model. */
#include <err.h>
#include <stdint.h>

#include "tests/objects_model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct th_trial trial = { .script = data, .script_bytes = size, .actions = size / 3 };
	const char *fault = th_trial_run(&trial);

	if (fault) {
		warnx("%s", fault);
		abort();
	}
	return 0;
}
