// SPDX-License-Identifier: GPL-2.0
/*
 * Generated calls from several threads. TAGHEAP_OPERATIONS in the environment sets how many.
 *
 * Needs: CONFIG_DEBUG_FS CONFIG_DMA_SHARED_BUFFER CONFIG_FUTEX
 */
#include "lib/generator.h"
#include "lib/harness.h"

TEST(generated_calls)
{
	__u64 operations = env_number("TAGHEAP_OPERATIONS", soak_size(150000, 10000000));
	struct tally tally = generate(operations, false);

	/* A run in which nearly everything fails, or nothing does, shows little. */
	EXPECT_LT(tally.calls / 10, tally.failures);
	EXPECT_GT(tally.calls * 2 / 3, tally.failures);
}

TEST_HARNESS_MAIN
