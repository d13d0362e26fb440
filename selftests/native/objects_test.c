// SPDX-License-Identifier: GPL-2.0
/* The objects layer against its model, under the sanitizers. */
#include "tests/objects_model.h"
#include "lib/harness.h"

#define ACTIONS 10000

TEST(random_programs_match_the_model)
{
	__u64 traced = 0, counted = 0, moved = 0, refusals = 0;

	for (__u64 stream = 0; stream < soak_size(20, 2000); stream++) {
		struct th_trial trial = { .seed = rng_seed(stream).state, .actions = ACTIONS };

		ASSERT_STREQ("", th_trial_run(&trial) ?: "") TH_LOG("in stream %llu", stream);
		traced += trial.stats.freed_by_tracing;
		counted += trial.stats.freed_by_count;
		moved += trial.stats.moved;
		refusals += trial.refusals;
	}
	EXPECT_GT(traced, 100);
	EXPECT_GT(counted, 1000);
	EXPECT_GT(moved, MiB(1));
	EXPECT_GT(refusals, 0);
}

TEST(the_model_misses_the_write_barrier)
{
	int noticed = 0;

	for (__u64 stream = 0; stream < 10; stream++) {
		struct th_trial trial = {
			.seed = rng_seed(stream).state, .actions = 5 * ACTIONS, .no_barrier = true,
		};

		noticed += !strcmp(TH_FAULT_LOST, th_trial_run(&trial) ?: "");
	}
	EXPECT_GE(noticed, 5);
}

TEST_HARNESS_MAIN
