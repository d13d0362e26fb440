/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The frame of a benchmark program:
 *
 *	static void pairs(void)
 *	{
 *		struct bench_job jobs[] = { { .run = ours }, { .run = theirs } };
 *
 *		bench_race(jobs, ARRAY_SIZE(jobs), PAIRS);
 *		bench_report("pair/64", "glibc", jobs[0].cost, jobs[1].cost);
 *	}
 *
 *	BENCH_MAIN({ .prefix = "pair/", .units = BENCH_NS | BENCH_INSN, .run = pairs })
 *
 * selftests/bench/run starts it once for each unit, in the place that measures that
 * unit. To run one alone: CASE=pair/ build/bench/PROGRAM ns
 */
#ifndef _TAGHEAP_BENCH_H
#define _TAGHEAP_BENCH_H

#include <err.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * enum bench_unit - what the clock counts, and so where a case runs
 * @BENCH_NS: nanoseconds on the host, with no module
 * @BENCH_INSN: instructions in a guest with one processor
 * @BENCH_EMULATED_NS: nanoseconds in a guest with two
 */
enum bench_unit {
	BENCH_NS		= 1 << 0,
	BENCH_INSN		= 1 << 1,
	BENCH_EMULATED_NS	= 1 << 2,
};

/**
 * struct bench_case - a family of results
 * @prefix: what their names start with
 * @units: every enum bench_unit that it runs under
 * @run: measures, and calls bench_report()
 * @guest_mib: the guest memory that it needs, or 0 for the usual 2048
 */
struct bench_case {
	const char *prefix;
	unsigned int units;
	void (*run)(void);
	unsigned int guest_mib;
};

/**
 * struct bench_job - one side of a race
 * @run: the work that is timed
 * @arg: passed to all three functions
 * @before: if set, runs untimed before each @run
 * @after: if set, runs untimed after each @run
 * @cost: set to the clock's count for each operation, in the best round
 */
struct bench_job {
	void (*run)(void *arg);
	void *arg;
	void (*before)(void *arg);
	void (*after)(void *arg);
	double cost;
};

/**
 * struct bench_trace - a trace file
 * @name: its name without the directory and ".rep"; NULL ends a list
 * @path: where it is
 */
struct bench_trace {
	const char *name;
	const char *path;
};

int bench_main(int argc, char **argv, const struct bench_case *cases, size_t count);

#define BENCH_MAIN(...)								\
	static const struct bench_case bench_cases[] = { __VA_ARGS__ };		\
	int main(int argc, char **argv)						\
	{									\
		exit(bench_main(argc, argv, bench_cases,			\
				sizeof(bench_cases) / sizeof(*bench_cases)));	\
	}

/* Format a name, which lasts as long as the program. */
#define bench_name(...) ({				\
	char *name_;					\
							\
	if (asprintf(&name_, __VA_ARGS__) < 0)		\
		err(1, "name");				\
	name_;						\
})

enum bench_unit bench_unit(void);
__u64 bench_now(void);
bool bench_picked(const char *name);
const struct bench_trace *bench_traces(void);

void bench_rounds(struct bench_job *jobs, size_t count, __u64 ops, unsigned int rounds);
void bench_race(struct bench_job *jobs, size_t count, __u64 ops);
void bench_subtract(struct bench_job *jobs, size_t count, const struct bench_job *loop);

void bench_report(const char *name, const char *peer, double ours, double theirs);
void bench_report_means(const char *prefix);

#ifdef __cplusplus
}
#endif

#endif /* _TAGHEAP_BENCH_H */
