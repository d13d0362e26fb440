// SPDX-License-Identifier: GPL-2.0
/* The model test of blocks and slabs, under ASan and UBSan, for longer than KUnit can afford. */
#include "lib/harness.h"
#include "tests/core_model.h"

static void run_many(struct __test_metadata *_metadata, u64 stream, u64 total, u32 each,
		     unsigned int check_every)
{
	struct rng rng = rng_seed(stream);
	u64 granted = 0, refused = 0;

	for (u64 done = 0; done < total; done += each) {
		struct core_run run = {
			.seed = rng_next(&rng), .ops = each, .check_every = check_every
		};
		const char *fault = core_model_run(&run);

		ASSERT_EQ(NULL, fault)
			TH_LOG("seed %llu, operation %u, line %u: %s", run.seed, run.ops, run.line,
			       fault);
		granted += run.granted;
		refused += run.refused;
	}
	/* The runs are worth little unless the pool is often full, and more often not. */
	EXPECT_GT(granted, total / 4);
	EXPECT_GT(refused, total / 200);
}

TEST(checked_at_every_step)
{
	run_many(_metadata, 0, soak_size(20000, 1000000), 2500, 1);
}

TEST(long_runs)
{
	run_many(_metadata, 1, soak_size(1000000, 100000000), 50000, 500);
}

TEST_HARNESS_MAIN
