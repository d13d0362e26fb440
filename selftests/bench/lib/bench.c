// SPDX-License-Identifier: GPL-2.0
/* Picking, timing and reporting cases. Results go to standard output as rows of bench.tsv. */
#include <glob.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "bench.h"

#define GUEST_MIB	2048
#define MAX_ROWS	1024

static const struct {
	const char *name;
	unsigned int rounds;
} units[] = {
	[BENCH_NS]		= { "ns", 25 },
	/* Counts repeat, so one round warms up and the next is the result. */
	[BENCH_INSN]		= { "insn", 2 },
	[BENCH_EMULATED_NS]	= { "emulated-ns", 3 },
};

static struct row {
	const char *name, *peer;
	double ours, theirs;
} rows[MAX_ROWS];

static size_t row_count;
static enum bench_unit unit;

static const char *setting(const char *variable, const char *otherwise)
{
	const char *value = getenv(variable);

	return value && *value ? value : otherwise;
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

enum bench_unit bench_unit(void)
{
	return unit;
}

/* The clock, in the running unit. */
__u64 bench_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Whether CASE picks a result that is called @name, or whose name starts so. */
bool bench_picked(const char *name)
{
	const char *pick = setting("CASE", "");

	return starts_with(name, pick) || starts_with(pick, name);
}

/* The traces in the folder that TRACES names, or else the project's own. */
const struct bench_trace *bench_traces(void)
{
	const char *folder = setting("TRACES", unit == BENCH_NS ? "build/traces" : "/traces");
	struct bench_trace *traces;
	glob_t found;

	if (glob(bench_name("%s/*.rep", folder), 0, NULL, &found))
		errx(1, "no .rep file in %s", folder);
	traces = calloc(found.gl_pathc + 1, sizeof(*traces));
	if (!traces)
		err(1, "traces");

	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *file = basename(found.gl_pathv[i]);

		traces[i].name = bench_name("%.*s", (int)(strlen(file) - strlen(".rep")), file);
		traces[i].path = found.gl_pathv[i];
	}
	return traces;
}

/**
 * bench_rounds() - time jobs in turn, so that a slow spell of the machine hits them all
 * @jobs: each gets the cost of its best round
 * @count: how many they are
 * @ops: the operations in one run of a job
 * @rounds: how often each runs
 */
void bench_rounds(struct bench_job *jobs, size_t count, __u64 ops, unsigned int rounds)
{
	for (unsigned int round = 0; round < rounds; round++) {
		for (struct bench_job *job = jobs; job < jobs + count; job++) {
			__u64 start;
			double cost;

			if (job->before)
				job->before(job->arg);
			start = bench_now();
			job->run(job->arg);
			cost = (double)(bench_now() - start) / ops;
			if (job->after)
				job->after(job->arg);
			job->cost = round ? fmin(job->cost, cost) : cost;
		}
	}
}

/* bench_rounds(), with as many rounds as the unit needs for runs of some milliseconds. */
void bench_race(struct bench_job *jobs, size_t count, __u64 ops)
{
	bench_rounds(jobs, count, ops, units[unit].rounds);
}

/* Take from each job the cost of @loop, a job that has their loop and calls nothing. */
void bench_subtract(struct bench_job *jobs, size_t count, const struct bench_job *loop)
{
	double cost = loop->cost;

	for (size_t i = 0; i < count; i++)
		jobs[i].cost -= cost;
}

/* Report two costs, of which the lower is the better, unless CASE leaves @name out. */
void bench_report(const char *name, const char *peer, double ours, double theirs)
{
	if (!starts_with(name, setting("CASE", "")))
		return;
	if (!(ours > 0 && theirs > 0))
		errx(1, "%s against %s: costs of %g and %g", name, peer, ours, theirs);
	if (row_count == MAX_ROWS)
		errx(1, "more than %d results", MAX_ROWS);

	rows[row_count++] = (struct row){
		bench_name("%s", name), bench_name("%s", peer), ours, theirs
	};
	printf("%s\t%s\t%s\t%.2f\t%.2f\t%.3f\n", name, peer, units[unit].name, ours, theirs,
	       theirs / ours);
	fflush(stdout);
}

/* Report "<prefix>geomean" for each peer of the results so far that start with @prefix. */
void bench_report_means(const char *prefix)
{
	bool counted[MAX_ROWS] = {};
	size_t end = row_count;

	for (size_t first = 0; first < end; first++) {
		double ours = 0, theirs = 0;
		size_t count = 0;

		for (size_t i = first; i < end; i++) {
			if (counted[i] || !starts_with(rows[i].name, prefix) ||
			    strcmp(rows[i].peer, rows[first].peer))
				continue;
			counted[i] = true;
			ours += log(rows[i].ours);
			theirs += log(rows[i].theirs);
			count++;
		}
		if (count)
			bench_report(bench_name("%sgeomean", prefix), rows[first].peer,
				     exp(ours / count), exp(theirs / count));
	}
}

/* With "list", print the unit and guest memory of each run that CASE asks for. */
int bench_main(int argc, char **argv, const struct bench_case *cases, size_t count)
{
	bool list = argc == 2 && !strcmp(argv[1], "list"), known = list;

	for (unit = BENCH_NS; argc == 2 && unit <= BENCH_EMULATED_NS; unit <<= 1) {
		if (!list && strcmp(argv[1], units[unit].name))
			continue;
		known = true;
		for (const struct bench_case *c = cases; c < cases + count; c++) {
			if (!(c->units & unit) || !bench_picked(c->prefix))
				continue;
			if (list)
				printf("%s %u\n", units[unit].name, c->guest_mib ?: GUEST_MIB);
			else
				c->run();
		}
	}
	if (!known)
		errx(2, "usage: [CASE=PREFIX] [TRACES=FOLDER] %s list|ns|insn|emulated-ns", *argv);
	return 0;
}
