// SPDX-License-Identifier: GPL-2.0
/* Time and memory of the commands that read dumps, from the file to the last line printed. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/bench.h"
#include "cli/command.h"
#include "lib/data.h"
#include "lib/dump_builder.h"

#define SMALL		1000000
#define LARGE		10000000
#define TIME_LIMIT	10e9
#define MEMORY_LIMIT	GiB(1)
#define NODE_BYTES	32
#define GENERATION	BIT_ULL(32)

enum shape { CHAIN, SHUFFLED_CHAIN, TREE, GRAPH, NR_SHAPES };

static const char *const shape_names[NR_SHAPES] = { "chain", "shuffled-chain", "tree", "graph" };

/* Entry n is the index that follows n, on one chain from index 1 through all the others. */
static u32 *shuffled_chain(u32 count, struct rng *rng)
{
	u32 *next = calloc(count + 1, sizeof(*next));

	if (!next)
		err(1, "chain");
	for (u32 index = 2; index <= count; index++) {
		u32 before = 1 + rng_below(rng, index - 1);

		next[index] = next[before];
		next[before] = index;
	}
	return next;
}

/* Nodes have two slots each, and index 1 is the root. */
static void write_dump(const char *path, enum shape shape, u32 count)
{
	struct rng rng = rng_seed(shape);
	u32 *next = shuffled_chain(count, &rng);
	struct builder builder = {};
	struct image image;
	FILE *file = fopen(path, "w");

	builder_row(&builder, TAGHEAP_DUMP_HEAP, "bench", 1);
	builder_row(&builder, TAGHEAP_DUMP_TYPES, "node", 1, NODE_BYTES, 16, 2);
	builder_row(&builder, TAGHEAP_DUMP_ENTRIES, "root", TAGHEAP_ENTRY_OBJECT, 1);
	for (u32 index = 1; index <= count; index++) {
		u32 targets[2] = { next[index] };

		if (shape == CHAIN)
			targets[0] = index < count ? index + 1 : 0;
		for (u32 i = 0; shape == TREE && i < 2; i++)
			targets[i] = 2 * index + i <= count ? 2 * index + i : 0;
		if (shape == GRAPH) {
			u32 side = rng_below(&rng, 2);

			targets[side] = next[index];
			targets[!side] = 1 + rng_below(&rng, count);
		}
		builder_object(&builder, GENERATION | index, 1, NODE_BYTES, index * NODE_BYTES,
			       targets, 2);
	}
	image = builder_finish(&builder);
	if (!file || !fwrite(image.data, image.bytes, 1, file) || fclose(file))
		err(1, "%s", path);
}

/* The most memory that @child had. */
static double finish(pid_t child)
{
	struct rusage usage;
	int status;

	if (wait4(child, &status, 0, &usage) < 0 || status)
		errx(1, "a child failed");
	return KiB(usage.ru_maxrss);
}

/* In a child, so that this process stays small and adds nothing to a command's memory. */
static const char *make_dump(enum shape shape, u32 count)
{
	const char *path = image_file((struct image){});
	pid_t child = fork();

	if (!child) {
		write_dump(path, shape, count);
		_exit(0);
	}
	finish(child);
	return path;
}

struct cost {
	double ns, bytes;
};

static struct cost measure(const char *command, const char *path, u32 count)
{
	const char *argv[5] = { "tagheap", command, path };
	u64 start = bench_now();
	pid_t child;
	double bytes;

	if (!strcmp(command, "path"))
		argv[3] = bench_name("%llu", GENERATION | count);
	if (!strcmp(command, "diff"))
		argv[3] = argv[2];
	child = fork();
	if (!child) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		exit(run_command(argv[3] ? 4 : 3, (char **)argv));
	}
	bytes = finish(child);
	return (struct cost){ bench_now() - start, bytes };
}

static void analyse_shape(enum shape shape, const char *prefix)
{
	static const char *const commands[] = { "histogram", "retained", "path", "diff" };
	const char *small_dump = make_dump(shape, SMALL), *large_dump = make_dump(shape, LARGE);

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const char *name = bench_name("%s%s", prefix, commands[i]);
		struct cost small, large;

		if (!bench_picked(name))
			continue;
		small = measure(commands[i], small_dump, SMALL);
		large = measure(commands[i], large_dump, LARGE);
		bench_report(name, "limit", large.ns, TIME_LIMIT);
		bench_report(name, "10x-1e6-objects", large.ns, small.ns * LARGE / SMALL);
		/* The results have no unit for memory. */
		warnx("%s: %.0f MiB", name, large.bytes / MiB(1));
		if (large.bytes > MEMORY_LIMIT)
			errx(1, "%s: that is past the limit of 1 GiB", name);
	}
	if (truncate(small_dump, 0) || truncate(large_dump, 0))
		err(1, "truncate");
}

static void analyse_all(void)
{
	for (enum shape shape = 0; shape < NR_SHAPES; shape++) {
		const char *prefix = bench_name("analyse/%s/", shape_names[shape]);

		if (bench_picked(prefix))
			analyse_shape(shape, prefix);
	}
}

BENCH_MAIN({ .prefix = "analyse/", .units = BENCH_NS, .run = analyse_all })
