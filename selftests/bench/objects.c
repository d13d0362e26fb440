// SPDX-License-Identifier: GPL-2.0
/*
 * pause/: the longest that the heap's lock is held, against its ceiling.
 * build/: making and dropping binary trees through the library, beside bdwgc.
 */
#define GC_THREADS
#include <gc.h>

#include "bench/lib/bench.h"
#include "lib/objects.h"

#define PAUSE_LIMIT	500000
#define NODE_BYTES	32
#define BUILT_NODES	(1 << 17)
#define PROGRAM_OPS	1024

static void close_ring(struct tagheap *heap, size_t count)
{
	__u64 tail;

	require(make_chain(heap, node_type(heap), count, &tail) == count);
	require(!run_ops(heap, OP(PUSH, .handle = tail), OP(SWAP), OP(PUT)));
}

/* A list of objects, of sizes that need both slabs and blocks. The thread holds it. */
static void fill_list(struct tagheap *heap, size_t count, bool pin)
{
	int type = bytes_type(heap);
	struct rng rng = rng_seed(count);

	got(tagheap_object_new(heap, list_type(heap), count, 0));
	for (size_t i = 0; i < count; i++) {
		__u32 bytes = i % 100000 == 1 ? MiB(8) : rng_size(&rng, i % 100 ? 128 : KiB(16));

		require(!run_ops(heap, OP(NEW, .type = type, .number = bytes),
				 pin ? OP(PIN) : OP(INFO), OP(PUT, .number = i)));
	}
}

/* Marks a ring and a list, and then sweeps them. */
static void collection(struct tagheap *heap, size_t count)
{
	close_ring(heap, count / 2);
	fill_list(heap, count / 2, false);
	require(tagheap_collect(heap) == 0);
	require(!run_ops(heap, OP(PUT, .number = 1), OP(POP)));
	require(tagheap_collect(heap) == count + 1);
}

static void compaction(struct tagheap *heap, size_t count)
{
	fill_list(heap, count, false);
	for (size_t i = 0; i < count; i += 2)
		require(!run_ops(heap, OP(PUSH), OP(PUT, .number = i)));
	require(tagheap_compact(heap) > 0);
}

static void cascade(struct tagheap *heap, size_t count)
{
	__u64 tail;

	make_chain(heap, node_type(heap), count / 2, &tail);
	fill_list(heap, count / 2, false);
	require(!run_ops(heap, OP(PUT, .number = 1), OP(POP)));
	require(object_figures(heap).objects == 0);
}

static void teardown(struct tagheap *heap, size_t count)
{
	struct tagheap *client = attach_to(heap, 0);
	__u64 tail;

	make_chain(client, node_type(client), count / 2, &tail);
	fill_list(client, count / 2, true);
	tagheap_close(client);
	require(object_figures(heap).objects == 0);
}

static void pauses(void)
{
	static const struct {
		const char *name;
		void (*run)(struct tagheap *heap, size_t count);
	} works[] = {
		{ "collect", collection }, { "compact", compaction }, { "cascade", cascade },
		{ "teardown", teardown },
	};

	for (size_t i = 0; i < ARRAY_SIZE(works); i++) {
		for (size_t count = 10000; count <= 1000000; count *= 100) {
			const char *name = bench_name("pause/%s/%zu", works[i].name, count);
			struct tagheap *heap;

			if (!bench_picked(name))
				continue;
			heap = got(tagheap_open(NULL, 0, 0));
			works[i].run(heap, count);
			bench_report(name, "limit", object_figures(heap).longest_pause,
				     PAUSE_LIMIT);
			tagheap_close(heap);
		}
	}
}

struct forest {
	struct tagheap *heap;
	int type;
	unsigned int depth;
	size_t count;
	struct tagheap_object_op ops[PROGRAM_OPS];
};

static size_t trees(const struct forest *forest)
{
	return BUILT_NODES >> forest->depth;
}

static void flush(struct forest *forest)
{
	require(tagheap_run(forest->heap, forest->ops, forest->count) == forest->count);
	forest->count = 0;
}

static void emit(struct forest *forest, struct tagheap_object_op op)
{
	forest->ops[forest->count++] = op;
	if (forest->count == PROGRAM_OPS)
		flush(forest);
}

static void emit_tree(struct forest *forest, unsigned int depth)
{
	emit(forest, OP(NEW, .type = forest->type));
	for (int side = 0; depth > 1 && side < 2; side++) {
		emit_tree(forest, depth - 1);
		emit(forest, OP(PUT, .number = side));
	}
}

static void build_ours(void *arg)
{
	struct forest *forest = arg;

	for (size_t i = 0; i < trees(forest); i++) {
		emit_tree(forest, forest->depth);
		emit(forest, OP(POP));
	}
	flush(forest);
}

static void **their_tree(unsigned int depth)
{
	void **node = got(GC_MALLOC(NODE_BYTES));

	for (int side = 0; depth > 1 && side < 2; side++)
		node[side] = their_tree(depth - 1);
	return node;
}

static void build_theirs(void *arg)
{
	for (size_t i = 0; i < trees(arg); i++)
		their_tree(((struct forest *)arg)->depth);
}

/* The cost is for each node. bdwgc collects when it sees fit, and that is counted. */
static void builds(void)
{
	static struct forest forest;

	GC_set_all_interior_pointers(0);
	GC_set_markers_count(1);
	GC_INIT();
	forest.heap = got(tagheap_open(NULL, 0, 0));
	forest.type = node_type(forest.heap);

	for (forest.depth = 4; forest.depth <= 16; forest.depth += 6) {
		struct bench_job jobs[] = { { build_ours, &forest }, { build_theirs, &forest } };
		size_t nodes = (1 << forest.depth) - 1;
		const char *name = bench_name("build/%zu", nodes);

		if (!bench_picked(name))
			continue;
		bench_race(jobs, ARRAY_SIZE(jobs), nodes * trees(&forest));
		require(object_figures(forest.heap).objects == 0);
		bench_report(name, "bdwgc", jobs[0].cost, jobs[1].cost);
	}
	tagheap_close(forest.heap);
}

BENCH_MAIN({ .prefix = "pause/", .units = BENCH_INSN, .run = pauses },
	   { .prefix = "build/", .units = BENCH_INSN | BENCH_EMULATED_NS, .run = builds })
