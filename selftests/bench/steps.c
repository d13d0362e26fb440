// SPDX-License-Identifier: GPL-2.0
/*
 * pause/core/<call>: the most instructions that a call of the blocks and slabs layers
 * takes, which is how long it holds a heap's lock, in a pool that is made to be hard.
 */
#include <math.h>

#include "core/search.h"
#include "lib/bench.h"
#include "lib/pool.h"

#define LIMIT	500000
#define HOLES	200000

static struct bench_pool heap;
static double longest;
static u64 started;

static void begin(void)
{
	started = bench_now();
}

static void end(void)
{
	longest = fmax(longest, bench_now() - started);
}

static void report(const char *call)
{
	bench_report(bench_name("pause/core/%s", call), "limit", longest, LIMIT);
	longest = 0;
}

static void release(struct th_owner *owner)
{
	bool done;

	do {
		begin();
		done = th_owner_release(owner, TH_STEPS);
		end();
	} while (!done);
}

/* Every hole is on the list of a request that none of them fits. */
static void many_holes(void)
{
	static struct th_owner clients[TAGHEAP_MAX_CLIENTS];
	struct th_sweep sweep = th_sweep_for(th_bytes(129), 0);
	struct tagheap_stats stats = {};
	bool done;

	bench_pool_init(&heap, HOLES * th_bytes(192));
	for (u32 i = 0; i < ARRAY_SIZE(clients); i++)
		th_owner_init(&clients[i], &heap.pool, 1 + i);
	for (u32 i = 0; i < HOLES; i++) {
		bench_pool_alloc(&heap, th_bytes(128), 0);
		bench_pool_alloc(&heap, th_bytes(64), 0);
	}
	for (u32 i = 0; i < HOLES; i++)
		bench_pool_free(&heap, i * th_bytes(192));

	begin();
	th_pool_stats(&heap.pool, 0, &stats);
	end();
	report("stats");

	do {
		begin();
		done = th_blocks_sweep(&heap.pool.blocks, &sweep, TH_STEPS);
		if (done && th_alloc(&heap.owner, th_bytes(129), 0, TH_SWEPT) != -ENOSPC)
			errx(1, "a request that nothing fits was not refused");
		end();
	} while (!done);
	report("refusal");

	release(&heap.owner);
	bench_pool_destroy(&heap);
}

/* As many slabs are active as may be, and all are empty and as long as may be. */
static void long_slabs(void)
{
	static struct th_cache caches[TH_ACTIVE];
	u64 offsets[TH_ACTIVE];

	bench_pool_init(&heap, TH_ACTIVE * TAGHEAP_MAX_CACHE_BYTES);
	for (u32 i = 0; i < TH_ACTIVE; i++) {
		th_cache_init(&caches[i], &heap.owner, TAGHEAP_MAX_CACHE_BYTES, 0, 0);
		offsets[i] = th_alloc_from(&caches[i].bin, TH_QUICK);
	}
	for (u32 i = 0; i < TH_ACTIVE; i++)
		bench_pool_free(&heap, offsets[i]);

	begin();
	th_slabs_drain(&heap.pool.slabs);
	end();
	bench_pool_destroy(&heap);
}

/* Partial slabs, each between two holes. */
static void many_slabs(void)
{
	static u64 offsets[HOLES];

	bench_pool_init(&heap, HOLES * 64);
	for (u32 i = 0; i < HOLES; i++)
		offsets[i] = bench_pool_alloc(&heap, i % 32 ? 16 : TH_PITCH, 0);
	for (u32 i = 0; i < HOLES; i += 2)
		bench_pool_free(&heap, offsets[i]);
	release(&heap.owner);
	bench_pool_destroy(&heap);
}

static void pauses(void)
{
	many_holes();
	many_slabs();
	report("release");
	long_slabs();
	report("drain");
}

BENCH_MAIN({ .prefix = "pause/core/", .units = BENCH_INSN, .run = pauses })
