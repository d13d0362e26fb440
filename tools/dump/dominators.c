// SPDX-License-Identifier: GPL-2.0
/*
 * Lengauer and Tarjan's algorithm, with path compression and without recursion.
 *
 * Vertices are numbered in depth-first order. Vertex 0 leads to every root, and each
 * root to its object. The semidominator of a vertex is the lowest that reaches it
 * through higher vertices only.
 */
#include "dominators.h"
#include "work.h"

/**
 * struct vertex - a vertex while the tree is worked out; 0 ends each list
 * @ancestor: its parent in the search, until compression moves this further up
 * @semi: the lowest semidominator from here to below @ancestor
 * @label: the vertex that has that semidominator
 * @edges: the list of edges to it from higher vertices
 * @bucket: the list of vertices whose semidominator it is
 * @next: in such a list
 */
struct vertex {
	u32 ancestor;
	u32 semi;
	u32 label;
	u32 edges;
	u32 bucket;
	u32 next;
};

struct edge {
	u32 from;
	u32 next;
};

/* An object on the search's path, and the slots of it that are left. */
struct frame {
	u32 vertex;
	u32 slot;
	u32 end;
};

/**
 * struct graph - the work in hand
 * @dump: the input
 * @numbers: each object's vertex, or 0
 * @whats: each vertex's object or root, as in struct dump_dominator
 * @vertices: by number
 * @edges: from 1 on
 * @stack: the search's path
 * @nr_vertices: so far
 * @nr_edges: so far
 */
struct graph {
	const struct dump *dump;
	u32 *numbers;
	u32 *whats;
	struct vertex *vertices;
	struct edge *edges;
	struct frame *stack;
	u32 nr_vertices;
	u32 nr_edges;
};

static u32 add_vertex(struct graph *graph, u32 parent, u32 what)
{
	u32 number = graph->nr_vertices++;

	dump_tick("following references", number, graph->dump->nr_objects);
	graph->vertices[number] = (struct vertex){ parent, parent, number };
	graph->whats[number] = what;
	return number;
}

static void add_edge(struct graph *graph, u32 from, u32 to)
{
	struct vertex *target = &graph->vertices[to];

	/* From a lower vertex it offers that vertex, and from a higher one it has to wait. */
	if (from < to) {
		target->semi = min(target->semi, from);
	} else if (from > to) {
		graph->edges[++graph->nr_edges] = (struct edge){ from, target->edges };
		target->edges = graph->nr_edges;
	}
}

static void search(struct graph *graph, u32 from, u32 object)
{
	const struct dump *dump = graph->dump;
	struct frame *top = graph->stack;

	for (;;) {
		if (object != DUMP_NONE && graph->numbers[object]) {
			add_edge(graph, from, graph->numbers[object]);
		} else if (object != DUMP_NONE) {
			const struct dump_object *found = &dump->objects[object];

			graph->numbers[object] = add_vertex(graph, from, object);
			if (found[0].slots < found[1].slots)
				*++top = (struct frame){
					graph->numbers[object], found[0].slots, found[1].slots
				};
		}
		if (top == graph->stack)
			return;

		from = top->vertex;
		object = dump->slots[top->slot++];
		/* A frame goes before its last slot is followed, so a chain needs no stack. */
		if (top->slot == top->end)
			top--;
	}
}

/* Make @vertex sum up its whole path, as far as that lies above @floor. */
static const struct vertex *evaluate(struct vertex *vertices, u32 vertex, u32 floor)
{
	u32 below = 0;

	/* The links are reversed on the way up, to find the way down. */
	while (vertices[vertex].ancestor > floor) {
		u32 above = vertices[vertex].ancestor;

		vertices[vertex].ancestor = below;
		below = vertex;
		vertex = above;
	}
	while (below) {
		const struct vertex *above = &vertices[vertex];
		struct vertex *here = &vertices[below];

		vertex = below;
		below = here->ancestor;
		here->ancestor = above->ancestor;
		if (above->semi < here->semi) {
			here->semi = above->semi;
			here->label = above->label;
		}
	}
	return &vertices[vertex];
}

/*
 * Leaves in each vertex's @next its immediate dominator, with @edges 0; or else
 * @edges is a lower vertex that has the same one.
 */
static void find_dominators(struct graph *graph)
{
	struct vertex *vertices = graph->vertices;

	for (u32 number = graph->nr_vertices; number--;) {
		struct vertex *here = &vertices[number];

		dump_tick("finding dominators", graph->nr_vertices - number, graph->nr_vertices);
		for (u32 member = here->bucket, next; member; member = next) {
			const struct vertex *path = evaluate(vertices, member, number);

			next = path->next;
			vertices[member].next = number;
			vertices[member].edges = path->semi < number ? path->label : 0;
		}
		for (u32 edge = here->edges; edge; edge = graph->edges[edge].next)
			here->semi = min(here->semi,
					 evaluate(vertices, graph->edges[edge].from, number)->semi);

		here->edges = 0;
		here->next = here->ancestor;
		if (here->semi != here->ancestor) {
			here->next = vertices[here->semi].bucket;
			vertices[here->semi].bucket = number;
		}
	}
}

static_assert(sizeof(struct dump_dominator) == sizeof(struct vertex), "one takes the other's place");

/* The tree is made in the vertices' memory. */
static struct dump_tree make_tree(const struct graph *graph)
{
	const struct dump *dump = graph->dump;
	struct dump_dominator *nodes = (void *)graph->vertices;

	for (u32 number = 0; number < graph->nr_vertices; number++) {
		struct dump_dominator node = { .what = graph->whats[number] };
		struct vertex vertex;

		memcpy(&vertex, &nodes[number], sizeof(vertex));
		node.parent = vertex.edges ? nodes[vertex.edges].parent : vertex.next;
		if (number && node.what < dump->nr_objects) {
			node.bytes = dump->objects[node.what].bytes;
			node.objects = 1;
		}
		memcpy(&nodes[number], &node, sizeof(node));
	}
	for (u32 number = graph->nr_vertices - 1; number; number--) {
		nodes[nodes[number].parent].bytes += nodes[number].bytes;
		nodes[nodes[number].parent].objects += nodes[number].objects;
	}
	return (struct dump_tree){ nodes, graph->nr_vertices };
}

struct dump_tree dump_dominators(const struct dump *dump)
{
	size_t most = 1 + (size_t)dump->nr_roots + dump->nr_objects;
	struct dump_tree tree = {};
	struct graph graph = {
		.dump = dump,
		.numbers = dump_array(dump->nr_objects, sizeof(*graph.numbers)),
		.whats = dump_array(most, sizeof(*graph.whats)),
		.vertices = dump_array(most, sizeof(*graph.vertices)),
		.edges = dump_array(1 + (size_t)dump->nr_slots + dump->nr_roots,
				    sizeof(*graph.edges)),
		.stack = dump_array(1 + (size_t)dump->nr_objects, sizeof(*graph.stack)),
		.nr_vertices = 1,
	};

	if (graph.numbers && graph.whats && graph.vertices && graph.edges && graph.stack) {
		for (u32 root = 0; root < dump->nr_roots; root++)
			search(&graph, add_vertex(&graph, 0, dump->nr_objects + root),
			       dump->roots[root].object);
		find_dominators(&graph);
		tree = make_tree(&graph);
	} else {
		free(graph.vertices);
	}
	free(graph.numbers);
	free(graph.whats);
	free(graph.edges);
	free(graph.stack);
	return tree;
}
