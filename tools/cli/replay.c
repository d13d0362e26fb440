// SPDX-License-Identifier: GPL-2.0
/*
 * tagheap replay. A trace runs once with everything verified, which gives its
 * footprint, and then on the emptied heap with nothing but the clock.
 */
#include <kernel_shim.h>
#include <unistd.h>

#include "command.h"
#include "debugfs.h"
#include "plot.h"
#include "progress.h"
#include "report.h"
#include "verify.h"

#define ALL_POLICIES	PLOT_POLICIES
#define TIMED_ROUNDS	15		/* the best counts */
#define TIMED_NS	100000000	/* no round starts after this long */
#define STRIDE		16384		/* operations between looks at the clock */

static const char *const policies[] = {
	[TAGHEAP_SEGREGATED]	= "segregated",
	[TAGHEAP_EXPLICIT]	= "explicit",
	[TAGHEAP_IMPLICIT]	= "implicit",
	[ALL_POLICIES]		= "all",
	NULL,
};

struct settings {
	bool native;
	bool json;
	bool show;
	int policy;
	uint64_t limit;
	const char *svg;
};

/* One trace under one policy. */
struct replay {
	const struct settings *settings;
	const struct trace *trace;
	const char *name;
	struct allocator *allocator;
	struct curve *curve;
};

static void show_heap(const struct replay *replay)
{
	static const char *const files[] = { "stats", "clients", "slabs", "freelists", "map" };

	progress_end();
	printf("The heap at its fullest, after %s of %s operations:\n\n",
	       format_count(replay->trace->peak_op).text, format_count(replay->trace->count).text);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		debugfs_print(replay->allocator->id, files[i]);
}

static bool run_ops(const struct replay *replay, struct verifier *verifier, size_t from, size_t to,
		    uint64_t *most_live)
{
	const struct trace *trace = replay->trace;

	for (size_t i = from; i < to; i++) {
		if (!verifier_step(verifier, &trace->ops[i])) {
			if (i < trace->count)
				complain("%s:%u: %s", replay->name, trace->lines[i],
					 verifier->error.text);
			else
				complain("%s: at the end: %s", replay->name, verifier->error.text);
			return false;
		}
		*most_live = max(*most_live, verifier->live);
		if (replay->settings->show && i + 1 == trace->peak_op)
			show_heap(replay);
		if (!(i % STRIDE))
			progress(replay->name, i, 2 * trace->total);
	}
	return true;
}

static bool is_sound(const struct replay *replay)
{
	const char *fault = replay->allocator->check(replay->allocator);

	if (fault)
		complain("%s: the heap is broken: %s", replay->name, fault);
	return !fault;
}

static bool run_verified(const struct replay *replay)
{
	struct allocator *allocator = replay->allocator;
	const struct trace *trace = replay->trace;
	struct curve *curve = replay->curve;
	struct verifier verifier;
	bool ok = true;

	verifier_init(&verifier, allocator, trace->ids);
	curve->points = clamp_t(size_t, trace->count, 1, replay->settings->svg ? PLOT_POINTS : 1);
	for (uint64_t i = 0; ok && i < curve->points; i++) {
		ok = run_ops(replay, &verifier, trace->count * i / curve->points,
			     trace->count * (i + 1) / curve->points, &curve->live[i]);
		curve->footprint[i] = allocator->stats(allocator).peak_footprint;
	}
	ok = ok && is_sound(replay) &&
	     run_ops(replay, &verifier, trace->count, trace->total, &(uint64_t){ 0 });
	verifier_destroy(&verifier);
	return ok;
}

static double run_timed(const struct replay *replay)
{
	const struct trace *trace = replay->trace;
	uint64_t *offsets = must(calloc(trace->ids ?: 1, sizeof(*offsets)));
	uint64_t best = U64_MAX, deadline = now_ns() + TIMED_NS;
	unsigned int round = 0;

	do {
		uint64_t spent = 0;

		for (size_t i = 0; i < trace->total; i += STRIDE) {
			size_t count = min_t(size_t, trace->total - i, STRIDE);
			uint64_t start = now_ns();

			replay->allocator->run(replay->allocator, trace->ops + i, count, offsets);
			spent += now_ns() - start;
			progress(replay->name, trace->total + i, 2 * trace->total);
		}
		best = min(best, spent);
	} while (++round < TIMED_ROUNDS && now_ns() < deadline);
	free(offsets);
	return (double)best / (trace->total ?: 1);
}

static void measure(const struct replay *replay, struct json_object *row)
{
	struct tagheap_stats stats = replay->allocator->stats(replay->allocator);
	const struct trace *trace = replay->trace;

	replay->curve->utilization = (double)trace->peak_live / stats.peak_footprint;
	set_text(row, "trace", replay->name);
	set_number(row, "ops", trace->count + trace->null_frees);
	set_number(row, "peak_live", trace->peak_live);
	set_number(row, "peak_footprint", stats.peak_footprint);
	set_real(row, "utilization", replay->curve->utilization);
	set_real(row, "ns_per_op", run_timed(replay));
	set_text(row, "policy", replay->curve->policy);
	set_real(row, "visits_per_search", (double)stats.visits / (stats.searches ?: 1));
	progress_end();
	if (replay->settings->json) {
		print_json(row);
		fflush(stdout);
	}
}

static bool replay_policy(struct replay *replay, enum tagheap_policy policy,
			  struct json_object *rows)
{
	const struct settings *settings = replay->settings;
	bool ok;

	*replay->curve = (struct curve){ .policy = policies[policy] };
	replay->allocator = settings->native ? open_native_allocator(policy, settings->limit) :
					       open_device_allocator(policy, settings->limit);
	ok = run_verified(replay);
	if (ok)
		measure(replay, add_row(rows));
	replay->allocator->close(replay->allocator);
	return ok;
}

static bool replay_file(const struct settings *settings, const char *path, struct plot *plot,
			struct json_object *rows)
{
	struct trace trace;
	struct replay replay = {
		.settings = settings,
		.trace = &trace,
		.name = strcmp(path, "-") ? path : "standard input",
	};
	bool ok = true;

	if (trace_load(&trace, path)) {
		complain("%s", trace.error);
		return false;
	}
	*plot = (struct plot){ .trace = replay.name, .ops = trace.count ?: 1 };
	for (int policy = 0; policy < ALL_POLICIES; policy++) {
		if (settings->policy != policy && settings->policy != ALL_POLICIES)
			continue;
		replay.curve = &plot->curves[plot->nr_curves];
		if (replay_policy(&replay, policy, rows))
			plot->nr_curves++;
		else
			ok = false;
	}
	trace_free(&trace);
	return ok;
}

static void add_mean(struct json_object *rows, const char *policy)
{
	double utilization = 0, ns = 0, visits = 0;
	struct json_object *row;
	unsigned int count = 0;

	for_each_row(row, rows) {
		if (strcmp(get_text(row, "policy"), policy))
			continue;
		utilization += get_real(row, "utilization");
		ns += get_real(row, "ns_per_op");
		visits += get_real(row, "visits_per_search");
		count++;
	}
	if (count < 2)
		return;
	row = add_row(rows);
	set_text(row, "trace", "mean");
	set_text(row, "policy", policy);
	set_real(row, "utilization", utilization / count);
	set_real(row, "ns_per_op", ns / count);
	set_real(row, "visits_per_search", visits / count);
}

static void print_results(struct json_object *rows, bool compared)
{
	static const struct column alone[] = {
		{ "TRACE", "trace", CELL_TEXT },
		{ "OPS", "ops", CELL_COUNT },
		{ "PEAK LIVE", "peak_live", CELL_BYTES },
		{ "FOOTPRINT", "peak_footprint", CELL_BYTES },
		{ "UTILIZATION", "utilization", CELL_PERCENT },
		{ "NS/OP", "ns_per_op", CELL_REAL },
		{},
	}, side_by_side[] = {
		{ "TRACE", "trace", CELL_TEXT },
		{ "POLICY", "policy", CELL_TEXT },
		{ "FOOTPRINT", "peak_footprint", CELL_BYTES },
		{ "UTILIZATION", "utilization", CELL_PERCENT },
		{ "NS/OP", "ns_per_op", CELL_REAL },
		{ "VISITS/SEARCH", "visits_per_search", CELL_REAL },
		{},
	};

	for (int policy = 0; policy < ALL_POLICIES; policy++)
		add_mean(rows, policies[policy]);
	print_table(rows, compared ? side_by_side : alone);
}

static bool plots_to_stdout(const struct settings *settings)
{
	return settings->svg && !strcmp(settings->svg, "-");
}

static void check_settings(const struct settings *settings)
{
	if (!settings->limit || settings->limit > TAGHEAP_MAX_LIMIT)
		usage_error("--limit must be from 1 to %llu bytes", TAGHEAP_MAX_LIMIT);
	if (settings->show && (settings->native || settings->json))
		usage_error("--show prints the module's debugfs files: leave out --%s",
			    settings->native ? "native" : "json");
	if (plots_to_stdout(settings) && (settings->show || settings->json))
		usage_error("--svg - takes standard output: leave out --%s, or name a file",
			    settings->show ? "show" : "json");
	if (settings->show && debugfs_obstacle())
		die("--show: %s", debugfs_obstacle());
}

static int run_replay(int argc, char **argv)
{
	struct settings settings = { .limit = TAGHEAP_MAX_LIMIT };
	const struct option_spec options[] = {
		OPT_FLAG('n', "native", &settings.native, "run in this process, with no module"),
		OPT_CHOICE('p', "policy", "P", &settings.policy, policies,
			   "segregated (the default), explicit, implicit or all"),
		OPT_SIZE('l', "limit", &settings.limit, "let the heap grow no larger"),
		OPT_FLAG(0, "show", &settings.show, "print the debugfs view of the fullest heap"),
		OPT_TEXT(0, "svg", "FILE", &settings.svg, "plot live bytes against footprint"),
		OPT_JSON(&settings.json),
		{},
	};
	char **paths = parse_options(argc, argv, options), *standard_input[] = { "-", NULL };
	struct json_object *rows;
	struct plot *plots;
	size_t count = 0;
	bool ok = true;

	check_settings(&settings);
	if (!*paths && isatty(STDIN_FILENO))
		usage_error("replay needs a TRACE, or one on standard input");
	if (!*paths)
		paths = standard_input;

	rows = new_array();
	plots = must(calloc(argc, sizeof(*plots)));
	for (; paths[count]; count++)
		ok &= replay_file(&settings, paths[count], &plots[count], rows);
	if (settings.svg)
		write_plots(settings.svg, plots, count);
	if (!settings.json && json_object_array_length(rows) && !plots_to_stdout(&settings))
		print_results(rows, settings.policy == ALL_POLICIES);
	json_object_put(rows);
	free(plots);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct command replay_command = {
	.name = "replay",
	.group = GROUP_TRACE,
	.operands = "[TRACE]...",
	.most = INT_MAX,
	.summary = "run traces through the allocator, verify and time them",
	.details =
		"A trace has one operation a line: 'a ID SIZE', 'r ID SIZE' or 'f ID'. With no\n"
		"TRACE, or with '-', it is read from standard input. Each block's bounds and\n"
		"contents are checked, and a refused request is a failure. The time is that of\n"
		"a further run, with no checks. Utilization is peak live bytes over the highest\n"
		"offset used plus bookkeeping.\n",
	.examples =
		"  tagheap replay cc1.rep\n"
		"  xz -dc cc1.rep.xz | tagheap replay --native --json\n"
		"  tagheap replay --native --policy all --svg cc1.svg cc1.rep\n",
	.run = run_replay,
};

REGISTER_COMMAND(replay_command);
