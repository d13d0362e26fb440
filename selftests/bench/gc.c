// SPDX-License-Identifier: GPL-2.0
/*
 * gc/: one full collection, in which every node is live, beside bdwgc with one
 * marker. The cost is for each node. A node has 32 bytes and two references.
 */
#define GC_THREADS
#include <gc.h>

#include "tests/objects_bed.h"
#include "bench/lib/bench.h"
#include "lib/data.h"

#define NODE_BYTES	32
#define NONE		U32_MAX

struct node {
	struct node *next[2];
	char rest[NODE_BYTES - 2 * sizeof(struct node *)];
};

/* Nodes are numbered in the order that they are allocated. */
struct graph {
	u32 nodes;
	u32 (*next)[2];
};

static struct node *volatile their_root;

static void *allocate(size_t count, size_t size)
{
	return calloc(count, size) ?: (err(1, "calloc"), NULL);
}

/* A balanced tree, as a recursive program makes it: each node before its children. */
static void plant(struct graph *graph, u32 node, u32 nodes)
{
	u32 left = nodes / 2, right = nodes - 1 - left;

	graph->next[node][0] = left ? node + 1 : NONE;
	graph->next[node][1] = right ? node + 1 + left : NONE;
	if (left)
		plant(graph, node + 1, left);
	if (right)
		plant(graph, node + 1 + left, right);
}

static void tree(struct graph *graph)
{
	plant(graph, 0, graph->nodes);
}

/* One reference leads round all nodes in a random order, and the other anywhere. */
static void random_graph(struct graph *graph)
{
	struct rng rng = rng_seed(graph->nodes);

	graph->next[0][0] = 0;
	for (u32 node = 1; node < graph->nodes; node++) {
		u32 before = rng_below(&rng, node);

		graph->next[node][0] = graph->next[before][0];
		graph->next[before][0] = node;
	}
	for (u32 node = 0; node < graph->nodes; node++)
		graph->next[node][1] = rng_below(&rng, graph->nodes);
}

static void run(struct th_bed *bed, struct th_stack *stack, struct tagheap_object_op *ops,
		size_t count)
{
	if (th_bed_run(bed, stack, ops, count))
		errx(1, "a program failed");
}

/* Returns the stack that holds the root. */
static struct th_stack *build_ours(struct th_bed *bed, const struct graph *graph)
{
	struct tagheap_type types[] = {
		{ .name = "node", .bytes = NODE_BYTES, .slots = 2 },
		{ .name = "scaffold", .slots = graph->nodes },
	};
	u64 *handles = allocate(graph->nodes, sizeof(*handles));
	struct th_stack *stack;

	if (th_bed_init(bed, GiB(1), NULL) || th_bed_type(bed, &types[0]) != 1 ||
	    th_bed_type(bed, &types[1]) != 2)
		errx(1, "no memory for a heap");
	stack = th_bed_stack(bed, 4);
	run(bed, stack, &(struct tagheap_object_op){ TAGHEAP_OBJ_NEW, .type = 2 }, 1);

	for (u32 node = 0; node < graph->nodes; node++) {
		struct tagheap_object_op ops[] = {
			{ TAGHEAP_OBJ_NEW, .type = 1 }, { TAGHEAP_OBJ_PUT, .number = node },
		};

		run(bed, stack, ops, ARRAY_SIZE(ops));
		handles[node] = ops[0].handle;
	}
	for (u32 node = 0; node < graph->nodes; node++) {
		const u32 *next = graph->next[node];
		struct tagheap_object_op ops[] = {
			{ TAGHEAP_OBJ_PUSH, .handle = handles[node] },
			{ TAGHEAP_OBJ_PUSH, .handle = next[0] == NONE ? 0 : handles[next[0]] },
			{ TAGHEAP_OBJ_PUT, .number = 0 },
			{ TAGHEAP_OBJ_PUSH, .handle = next[1] == NONE ? 0 : handles[next[1]] },
			{ TAGHEAP_OBJ_PUT, .number = 1 },
			{ TAGHEAP_OBJ_POP },
		};

		run(bed, stack, ops, ARRAY_SIZE(ops));
	}
	run(bed, stack, &(struct tagheap_object_op){ TAGHEAP_OBJ_GET, .number = 0 }, 1);
	free(handles);
	return stack;
}

static void build_theirs(const struct graph *graph)
{
	struct node **nodes = allocate(graph->nodes, sizeof(*nodes));

	GC_disable();
	for (u32 node = 0; node < graph->nodes; node++)
		nodes[node] = GC_MALLOC(sizeof(struct node)) ?: (errx(1, "bdwgc is full"), NULL);
	for (u32 node = 0; node < graph->nodes; node++)
		for (int i = 0; i < 2; i++)
			if (graph->next[node][i] != NONE)
				nodes[node]->next[i] = nodes[graph->next[node][i]];
	their_root = nodes[0];
	GC_enable();
	free(nodes);
}

static void collect_ours(void *bed)
{
	th_bed_collect(bed);
}

static void collect_theirs(void *unused)
{
	GC_gcollect();
}

static void race(const char *shape, void (*draw)(struct graph *graph), u32 nodes)
{
	const char *name = bench_name("gc/%s/%u", shape, nodes);
	struct bench_job jobs[] = { { .run = collect_ours }, { .run = collect_theirs } };
	struct graph graph = { .nodes = nodes };
	struct th_stack *stack;
	struct th_bed *bed;

	if (!bench_picked(name))
		return;
	graph.next = allocate(nodes, sizeof(*graph.next));
	draw(&graph);
	bed = allocate(1, sizeof(*bed));
	stack = build_ours(bed, &graph);
	build_theirs(&graph);

	jobs[0].arg = bed;
	bench_rounds(jobs, ARRAY_SIZE(jobs), nodes, nodes > 1000000 ? 5 : 15);
	if (bed->objects.live.objects != nodes || th_bed_check(bed) ||
	    GC_get_memory_use() < (size_t)nodes * NODE_BYTES)
		errx(1, "%s: a collector lost nodes", name);
	bench_report(name, "bdwgc", jobs[0].cost, jobs[1].cost);

	their_root = NULL;
	GC_gcollect_and_unmap();
	th_bed_destroy(bed);
	free(stack);
	free(bed);
	free(graph.next);
}

static void collections(void)
{
	/* Without interior pointers, it does not pad a node to 48 bytes. */
	GC_set_all_interior_pointers(0);
	GC_set_markers_count(1);
	GC_INIT();

	for (u32 nodes = 1000000; nodes <= 10000000; nodes *= 10) {
		race("tree", tree, nodes);
		race("graph", random_graph, nodes);
	}
}

BENCH_MAIN({ .prefix = "gc/", .units = BENCH_NS, .run = collections })
