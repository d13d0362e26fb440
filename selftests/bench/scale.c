// SPDX-License-Identifier: GPL-2.0
/*
 * scale/<live>: what a free and an allocation cost in a fragmented pool with that
 * many live blocks, when the same thousand of them are replaced again and again.
 *
 * scale/any/<live>: the same when any block may be next. The instructions stay flat;
 * the time shows the processor's caches running out.
 */
#include "lib/bench.h"
#include "lib/pool.h"

#define FEWEST	1000
#define MOST	10000000
#define PAIRS	200000

/**
 * struct churn - a pool in a steady state
 * @heap: the pool
 * @live: the offsets of its blocks
 * @active: how many of them get replaced
 * @random: the state of random_below()
 */
struct churn {
	struct bench_pool heap;
	u64 *live;
	u32 active;
	u64 random;
};

static u32 random_below(struct churn *churn, u32 bound)
{
	churn->random = churn->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return (churn->random >> 32) * bound >> 32;
}

/* One in eight is too large for a slab. */
static u64 allocate(struct churn *churn)
{
	u32 bytes = random_below(churn, 8) ? 1 + random_below(churn, 256) :
					     1024 + random_below(churn, 3072);

	return bench_pool_alloc(&churn->heap, bytes, 0);
}

static void replace(void *arg)
{
	struct churn *churn = arg;

	for (u32 i = 0; i < PAIRS; i++) {
		u64 *block = &churn->live[random_below(churn, churn->active)];

		bench_pool_free(&churn->heap, *block);
		*block = allocate(churn);
	}
}

/* Allocate a quarter too many and free those at random, so holes grow with the pool. */
static void churn_init(struct churn *churn, u32 live)
{
	u32 count = live + live / 4;

	*churn = (struct churn){ .live = calloc(count, sizeof(u64)), .random = 1 };
	if (!churn->live)
		err(1, "%u blocks", live);
	bench_pool_init(&churn->heap, count * 512ULL + (4 << 20));
	for (u32 i = 0; i < count; i++)
		churn->live[i] = allocate(churn);
	while (count > live) {
		u64 *block = &churn->live[random_below(churn, count)];

		bench_pool_free(&churn->heap, *block);
		*block = churn->live[--count];
	}
}

static void churn_destroy(struct churn *churn)
{
	bench_pool_destroy(&churn->heap);
	free(churn->live);
}

static void compare_sizes(void)
{
	static struct churn few, many;
	struct bench_job jobs[] = {
		{ .run = replace, .arg = &many }, { .run = replace, .arg = &few },
	};

	churn_init(&few, FEWEST);
	few.active = FEWEST;
	for (u32 live = 10 * FEWEST; live <= MOST; live *= 10) {
		churn_init(&many, live);

		many.active = FEWEST;
		bench_race(jobs, ARRAY_SIZE(jobs), 2 * PAIRS);
		bench_report(bench_name("scale/%u", live), "1000-live", jobs[0].cost, jobs[1].cost);

		many.active = live;
		bench_race(jobs, ARRAY_SIZE(jobs), 2 * PAIRS);
		bench_report(bench_name("scale/any/%u", live),
			     bench_unit() == BENCH_NS ? "1000-cached" : "1000-live",
			     jobs[0].cost, jobs[1].cost);
		churn_destroy(&many);
	}
	churn_destroy(&few);
}

BENCH_MAIN({ .prefix = "scale/", .units = BENCH_NS | BENCH_INSN, .run = compare_sizes })
