// SPDX-License-Identifier: GPL-2.0
/* The kernel API against the kernel's own allocators. The work is in driver/. */
#include <math.h>

#include "lib/bench.h"
#include "lib/jobs.h"

#define BOTH		(BENCH_INSN | BENCH_EMULATED_NS)
#define CACHE_OBJECTS	100000
#define BURST		1000
#define REPLACEMENTS	200000

/* The best of some runs; a count of instructions needs only one. */
static double best(struct job job, enum job_peer peer, unsigned int runs)
{
	double cost = INFINITY;

	job.peer = peer;
	for (runs = bench_unit() == BENCH_INSN ? 1 : runs; runs; runs--)
		cost = fmin(cost, job_run(&job));
	return cost;
}

static void traces(void)
{
	static const struct { const char *name; enum job_peer id; unsigned int runs; } peers[] = {
		{ "kvmalloc", JOB_KVMALLOC, 3 },
		{ "drm_mm", JOB_DRM_MM, 1 },
		{ "gen_pool", JOB_GEN_POOL, 1 },
	};

	for (const struct bench_trace *trace = bench_traces(); trace->name; trace++) {
		const char *name = bench_name("kernel/trace/%s", trace->name);
		double loop, ours;
		struct job job;

		if (!bench_picked(name) && !bench_picked("kernel/trace/geomean"))
			continue;
		job = job_for_trace(JOB_TRACE, trace->path, NULL);
		loop = best(job, JOB_LOOP, 3);
		ours = best(job, JOB_TAGHEAP, 3) - loop;
		for (size_t i = 0; i < sizeof(peers) / sizeof(*peers); i++)
			bench_report(name, peers[i].name, ours,
				     best(job, peers[i].id, peers[i].runs) - loop);
	}
	bench_report_means("kernel/trace/");
}

static void race_caches(unsigned int size, unsigned int burst)
{
	const char *name = bench_name("kernel/cache/%u%s", size, burst > 1 ? "-burst" : "");
	struct job job = {
		.kind = JOB_CACHE, .size = size, .live = burst, .count = CACHE_OBJECTS / burst
	};
	double loop = best(job, JOB_LOOP, 3);

	bench_report(name, "kmem_cache", best(job, JOB_TAGHEAP, 3) - loop,
		     best(job, JOB_KMEM_CACHE, 3) - loop);
	bench_report(name, "dma_pool", best(job, JOB_COHERENT, 3) - loop,
		     best(job, JOB_DMA_POOL, 3) - loop);
}

static void caches(void)
{
	for (unsigned int size = 32; size <= 2048; size *= 8) {
		race_caches(size, 1);
		race_caches(size, BURST);
	}
}

static void calls(void)
{
	static const struct {
		const char *name, *peer;
		enum job_call call;
		__u32 size;
	} cases[] = {
		{ "aligned", "kmalloc", JOB_ALIGNED },
		{ "zeroed", "kzalloc", JOB_ZEROED },
		{ "bulk", "kmem_cache", JOB_BULK },
		{ "realloc", "krealloc", JOB_RESIZED },
		{ "addr", "gen_pool", JOB_NUMBERS },
		{ "at", "gen_pool", JOB_FIXED },
		{ "size", "ksize", JOB_SIZES },
		{ "to-dma", "gen_pool", JOB_TRANSLATIONS },
		{ "stats", "gen_pool", JOB_FIGURES },
		{ "grow-trim", "alloc_pages", JOB_GROWTH },
		{ "create/64KiB", "gen_pool", JOB_CREATION, 64 << 10 },
		{ "create/1GiB", "gen_pool", JOB_CREATION, 1 << 30 },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		const char *name = bench_name("kernel/call/%s", cases[i].name);
		struct job job = {
			.kind = JOB_CALL, .live = cases[i].call, .size = cases[i].size, .count = 4
		};

		if (bench_picked(name))
			bench_report(name, cases[i].peer, best(job, JOB_TAGHEAP, 1),
				     best(job, JOB_NEAREST, 1));
	}
}

static void longest_calls(void)
{
	struct job job = { .kind = JOB_WORST, .live = 1000, .count = REPLACEMENTS };
	double few = job_run(&job);

	while ((job.live *= 10) <= 1000000)
		bench_report(bench_name("kernel/worst/%u", job.live), "1000-live", job_run(&job),
			     few);
}

static void smp_with(const char *name, unsigned int live)
{
	struct job job = { .kind = JOB_SMP, .live = live, .count = 2 * REPLACEMENTS };
	double cost[] = { INFINITY, INFINITY };

	for (unsigned int run = 0; run < 16; run++) {
		job.size = 1 + run % 2;
		cost[run % 2] = fmin(cost[run % 2], job_run(&job));
	}
	bench_report(name, "one-cpu", cost[1], cost[0]);
}

/* The first working set fits in a CPU's magazines, and the second is far too large. */
static void two_cpus(void)
{
	smp_with("kernel/smp", 128);
	smp_with("kernel/smp-wide", 65536);
}

BENCH_MAIN({ .prefix = "kernel/trace/", .units = BOTH, .run = traces },
	   { .prefix = "kernel/cache/", .units = BOTH, .run = caches },
	   { .prefix = "kernel/call/", .units = BENCH_INSN, .run = calls },
	   { .prefix = "kernel/worst", .units = BENCH_INSN, .run = longest_calls },
	   { .prefix = "kernel/smp", .units = BENCH_EMULATED_NS, .run = two_cpus })
