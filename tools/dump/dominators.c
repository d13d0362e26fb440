// SPDX-License-Identifier: GPL-2.0
/*
 * Lengauer and Tarjan's algorithm, in its balanced form and without recursion.
 *
 * Vertices are numbered in depth-first order. Vertex 0 leads to every root, and each
 * root to its object. The semidominator of a vertex is the lowest that reaches it
 * through higher vertices only. From the highest down, each vertex gets its
 * semidominator and is linked to its parent in a forest, which can tell the least
 * semidominator on the way from a vertex to the top of its tree.
 *
 * The time goes on cache misses, one after the other. On a large random graph, path
 * compression without balancing makes several times as many.
 */
#include "dominators.h"
#include "work.h"

/**
 * struct vertex - a vertex while the tree is worked out; 0 stands for no vertex or edge
 * @ancestor: in the forest
 * @semi: the least semidominator from here to below @ancestor
 * @label: the vertex that has it
 * @child: a tree is kept as a chain of parts, and this is the top of the next
 * @size: vertices in this part and those after it
 * @bucket: the list of vertices whose semidominator this is
 * @parent: in the search, until it has been linked
 * @next: then, in a bucket
 * @dominator: at last, its immediate dominator, unless it has a @twin
 * @edges: the list of the other edges to it, until it has been linked
 * @twin: then, a lower vertex that has the same immediate dominator
 */
struct vertex {
	u32 ancestor;
	u32 semi;
	u32 label;
	u32 child;
	u32 size;
	u32 bucket;
	union {
		u32 parent, next, dominator;
	};
	union {
		u32 edges, twin;
	};
};

/* One that the search did not take. @to is an object, then its vertex, then gives way to @next. */
struct edge {
	u32 from;
	union {
		u32 to, next;
	};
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
 * @seen: a bit for each object that has a vertex; small enough to stay in the cache
 * @numbers: each such object's vertex
 * @whats: each vertex's object or root, as in struct dump_dominator
 * @vertices: by number
 * @edges: from 1 on
 * @stack: the search's path
 * @nr_vertices: so far
 * @nr_edges: so far
 */
struct graph {
	const struct dump *dump;
	u64 *seen;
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
	graph->vertices[number] = (struct vertex){
		.semi = number, .label = number, .size = 1, .parent = parent
	};
	graph->whats[number] = what;
	return number;
}

static void search(struct graph *graph, u32 from, u32 object)
{
	const struct dump *dump = graph->dump;
	struct frame *top = graph->stack;

	for (;;) {
		if (object != DUMP_NONE && graph->seen[object / 64] & BIT_ULL(object % 64)) {
			graph->edges[++graph->nr_edges] = (struct edge){ from, { object } };
		} else if (object != DUMP_NONE) {
			const struct dump_object *found = &dump->objects[object];

			dump_prefetch(dump, object);
			graph->seen[object / 64] |= BIT_ULL(object % 64);
			from = add_vertex(graph, from, object);
			if (found[0].slots < found[1].slots)
				*++top = (struct frame){ from, found[0].slots, found[1].slots };
		}
		if (top == graph->stack)
			return;

		from = top->vertex;
		object = dump->slots[top->slot++];
		/* A frame goes before its last slot is followed, so a chain needs no stack. */
		if (top->slot == top->end && --top - graph->stack > DUMP_LOOKAHEAD)
			__builtin_prefetch(&dump->slots[top[-DUMP_LOOKAHEAD].slot]);
	}
}

/* Apart from the search, these misses do not wait for each other. */
static void list_edges(struct graph *graph)
{
	struct edge *edges = graph->edges;

	for (u32 number = 1; number < graph->nr_vertices; number++)
		if (graph->whats[number] < graph->dump->nr_objects)
			graph->numbers[graph->whats[number]] = number;
	for (u32 edge = graph->nr_edges; edge; edge--)
		edges[edge].to = graph->numbers[edges[edge].to];
	for (u32 edge = graph->nr_edges; edge; edge--) {
		struct vertex *target = &graph->vertices[edges[edge].to];

		edges[edge].next = target->edges;
		target->edges = edge;
	}
}

/* The vertex whose @semi and @label tell of the whole way from @vertex to the top. */
static const struct vertex *evaluate(struct vertex *vertices, u32 vertex)
{
	const struct vertex *found, *top;
	u32 below = 0;

	if (!vertices[vertex].ancestor)
		return &vertices[vertex];
	/* The links are reversed on the way up, to find the way down. */
	while (vertices[vertices[vertex].ancestor].ancestor) {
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
	found = &vertices[vertex];
	top = &vertices[found->ancestor];
	return top->semi < found->semi ? top : found;
}

/* Put the tree of @number, whose semidominator is @semi, under @parent. Vertex 0 has size 0. */
static void link_tree(struct vertex *vertices, u32 parent, u32 number, u32 semi)
{
	u32 top = number, size = vertices[number].size;

	/* Merge the first parts, in which the new semidominator is now the least. */
	while (semi < vertices[vertices[top].child].semi) {
		struct vertex *first = &vertices[top], *second = &vertices[first->child];

		if ((u64)first->size + vertices[second->child].size >= 2ULL * second->size) {
			second->ancestor = top;
			first->child = second->child;
		} else {
			second->size = first->size;
			first->ancestor = first->child;
			top = first->child;
		}
	}
	vertices[top].semi = semi;
	vertices[top].label = number;

	/* Nothing lies above a root, so its tree is complete. */
	if (!parent)
		return;

	/* The longer of the two chains stays one, and the other goes right under @parent. */
	vertices[parent].size += size;
	if (vertices[parent].size < 2ULL * size) {
		u32 shorter = vertices[parent].child;

		vertices[parent].child = top;
		top = shorter;
	}
	for (; top; top = vertices[top].child)
		vertices[top].ancestor = parent;
}

static void empty_bucket(struct vertex *vertices, u32 number)
{
	for (u32 member = vertices[number].bucket, next; member; member = next) {
		const struct vertex *least = evaluate(vertices, member);

		next = vertices[member].next;
		vertices[member].dominator = number;
		vertices[member].twin = least->semi < number ? least->label : 0;
	}
}

/* Each turn fetches one more link of what a later turn will follow. */
static void look_ahead(const struct graph *graph, u32 number)
{
	const struct vertex *vertices = graph->vertices;
	const struct vertex *far, *near;

	if (number < 2 * DUMP_LOOKAHEAD)
		return;
	far = &vertices[number - 2 * DUMP_LOOKAHEAD];
	near = &vertices[number - DUMP_LOOKAHEAD];
	__builtin_prefetch(&graph->edges[far->edges]);
	__builtin_prefetch(&vertices[far->bucket]);
	__builtin_prefetch(&graph->edges[graph->edges[near->edges].next]);
	__builtin_prefetch(&vertices[graph->edges[near->edges].from]);
}

static void find_dominators(struct graph *graph)
{
	struct vertex *vertices = graph->vertices;

	for (u32 number = graph->nr_vertices - 1; number; number--) {
		struct vertex *here = &vertices[number];
		u32 parent = here->parent, semi = parent;

		dump_tick("finding dominators", graph->nr_vertices - number, graph->nr_vertices);
		look_ahead(graph, number);
		empty_bucket(vertices, number);
		for (u32 edge = here->edges; edge; edge = graph->edges[edge].next)
			semi = min(semi, evaluate(vertices, graph->edges[edge].from)->semi);

		/* A semidominator that is its parent, or vertex 0, is also its dominator. */
		here->twin = 0;
		here->dominator = semi;
		if (semi && semi != parent) {
			here->next = vertices[semi].bucket;
			vertices[semi].bucket = number;
		}
		link_tree(vertices, parent, number, semi);
	}
}

static_assert(sizeof(struct dump_dominator) <= sizeof(struct vertex), "it takes a vertex's place");

/* The tree is made in the vertices' memory. */
static struct dump_tree make_tree(const struct graph *graph)
{
	const struct dump *dump = graph->dump;
	struct dump_dominator *nodes = (void *)graph->vertices;

	for (u32 number = 0; number < graph->nr_vertices; number++) {
		struct dump_dominator node = { .what = graph->whats[number] };
		struct vertex vertex;

		memcpy(&vertex, &graph->vertices[number], sizeof(vertex));
		node.parent = vertex.twin ? nodes[vertex.twin].parent : vertex.dominator;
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
		.seen = dump_array(DIV_ROUND_UP(dump->nr_objects, 64), sizeof(*graph.seen)),
		.numbers = dump_array(dump->nr_objects, sizeof(*graph.numbers)),
		.whats = dump_array(most, sizeof(*graph.whats)),
		.vertices = dump_array(most, sizeof(*graph.vertices)),
		.edges = dump_array(1 + (size_t)dump->nr_slots + dump->nr_roots,
				    sizeof(*graph.edges)),
		.stack = dump_array(1 + (size_t)dump->nr_objects, sizeof(*graph.stack)),
		.nr_vertices = 1,
	};

	if (graph.seen && graph.numbers && graph.whats && graph.vertices && graph.edges &&
	    graph.stack) {
		for (u32 root = 0; root < dump->nr_roots; root++)
			search(&graph, add_vertex(&graph, 0, dump->nr_objects + root),
			       dump->roots[root].object);
		list_edges(&graph);
		find_dominators(&graph);
		tree = make_tree(&graph);
	} else {
		free(graph.vertices);
	}
	free(graph.seen);
	free(graph.numbers);
	free(graph.whats);
	free(graph.edges);
	free(graph.stack);
	return tree;
}
