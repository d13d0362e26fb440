// SPDX-License-Identifier: GPL-2.0
/* tagheap retained */
#include "cli/progress.h"
#include "describe.h"
#include "dump/dominators.h"
#include "load.h"

static const struct column root_columns[] = {
	{ "RETAINED", "retained_bytes", CELL_BYTES },
	{ "OBJECTS", "retained_objects", CELL_COUNT },
	{ "OBJECT", "object", CELL_TEXT },
	{ "TYPE", "type", CELL_TEXT },
	{ "ROOT", "root", CELL_TEXT },
	{}
};

static const struct column object_columns[] = {
	{ "RETAINED", "retained_bytes", CELL_BYTES },
	{ "OBJECTS", "retained_objects", CELL_COUNT },
	{ "OBJECT", "object", CELL_TEXT },
	{ "TYPE", "type", CELL_TEXT },
	{ "BYTES", "bytes", CELL_BYTES },
	{ "KEPT BY", "kept_by", CELL_TEXT },
	{}
};

/**
 * struct ranking - the largest of the nodes offered, in bounded memory
 * @nodes: room for twice @most, and one more
 * @count: how many are there
 * @most: how many are wanted
 * @offered: how many there were
 * @cut: the best that was dropped, once there is one
 */
struct ranking {
	const struct dump_dominator **nodes;
	u64 count, most, offered;
	const struct dump_dominator *cut;
};

/* Of two equals the first found is first, which puts a dominator before what it retains. */
static int compare_nodes(const void *left, const void *right)
{
	const struct dump_dominator *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->bytes != b->bytes)
		return a->bytes > b->bytes ? -1 : 1;
	if (a->objects != b->objects)
		return a->objects > b->objects ? -1 : 1;
	return (a > b) - (a < b);
}

static struct ranking new_ranking(u64 most)
{
	return (struct ranking){ must(calloc(2 * most + 1, sizeof(void *))), .most = most };
}

static void settle(struct ranking *ranking)
{
	qsort(ranking->nodes, ranking->count, sizeof(*ranking->nodes), compare_nodes);
	if (ranking->count > ranking->most) {
		ranking->cut = ranking->nodes[ranking->most];
		ranking->count = ranking->most;
	}
}

static void offer(struct ranking *ranking, const struct dump_dominator *node)
{
	ranking->offered++;
	if (ranking->cut && compare_nodes(&node, &ranking->cut) > 0)
		return;
	ranking->nodes[ranking->count++] = node;
	if (ranking->count > 2 * ranking->most)
		settle(ranking);
}

static void describe_keeper(struct json_object *row, const struct dump *dump,
			    const struct dump_tree *tree, u32 parent)
{
	u32 what = tree->nodes[parent].what;

	if (!parent) {
		set_text(row, "kept_by", "several roots");
	} else if (what < dump->nr_objects) {
		set_handle(row, "kept_by", dump->objects[what].handle);
	} else {
		struct json_object *root = new_object();

		describe_root(root, dump, what - dump->nr_objects);
		set_text(row, "kept_by", get_text(root, "root"));
		json_object_put(root);
	}
}

static void describe_node(struct json_object *row, const struct dump *dump,
			  const struct dump_tree *tree, const struct dump_dominator *node)
{
	set_number(row, "retained_bytes", node->bytes);
	set_number(row, "retained_objects", node->objects);
	if (node->what < dump->nr_objects) {
		describe_object(row, dump, node->what);
		describe_keeper(row, dump, tree, node->parent);
	} else {
		describe_root(row, dump, node->what - dump->nr_objects);
		describe_object(row, dump, dump->roots[node->what - dump->nr_objects].object);
	}
}

static bool has_type(const struct dump *dump, const char *name)
{
	for (u32 i = 0; i < dump->nr_types; i++)
		if (!strcmp(dump->types[i].name, name))
			return true;
	return false;
}

static void add_ranking(struct json_object *rows, const struct dump *dump,
			const struct dump_tree *tree, struct ranking *ranking)
{
	settle(ranking);
	for (u64 i = 0; i < ranking->count; i++)
		describe_node(add_row(rows), dump, tree, ranking->nodes[i]);
	free(ranking->nodes);
}

/* Objects of any type, if @type is NULL. */
static void add_largest(struct json_object *report, const struct dump *dump,
			const struct dump_tree *tree, const char *type, u64 top)
{
	struct ranking roots = new_ranking(top), objects = new_ranking(top);

	for (u32 i = 1; i < tree->count; i++) {
		u32 what = tree->nodes[i].what;

		if (what >= dump->nr_objects)
			offer(&roots, &tree->nodes[i]);
		else if (!type || !strcmp(type, dump->types[dump->objects[what].type].name))
			offer(&objects, &tree->nodes[i]);
	}
	set_number(report, "total_roots", roots.offered);
	set_number(report, "total_objects", objects.offered);
	add_ranking(add_array(report, "roots"), dump, tree, &roots);
	add_ranking(add_array(report, "objects"), dump, tree, &objects);
}

static int run(int argc, char **argv)
{
	uint64_t top = DEFAULT_ROWS;
	const char *type = NULL;
	bool json = false;
	char **operands = parse_options(argc, argv, (struct option_spec[]){
		OPT_TOP(&top, "roots and N objects"),
		OPT_TEXT('t', "type", "NAME", &type, "show only objects of this type"),
		OPT_JSON(&json), {} });
	struct dump_tally reachable, garbage;
	struct json_object *report;
	struct dump_tree tree;
	struct dump dump;

	if (top > MAX_ROWS)
		usage_error("--top: at most %u", MAX_ROWS);
	load_dump(&dump, operands[0]);
	if (type && !has_type(&dump, type))
		die("the dump has no type '%s'. 'tagheap histogram' shows what there is", type);
	tree = dump_dominators(&dump);
	must(tree.nodes);
	reachable = (struct dump_tally){ tree.nodes->objects, tree.nodes->bytes };
	garbage = (struct dump_tally){ dump.nr_objects - reachable.count,
				       dump.payload - reachable.bytes };

	report = new_object();
	describe_dump(add_object(report, "heap"), &dump);
	add_tally(add_object(report, "reachable"), "", &reachable);
	add_tally(add_object(report, "garbage"), "", &garbage);
	add_largest(report, &dump, &tree, type, top);

	progress_end();
	if (json) {
		print_json(report);
	} else {
		print_dump_title(&dump);
		printf("Roots reach %s. Garbage: %s.\n",
		       format_amount(reachable.count, "object", reachable.bytes).text,
		       format_amount(garbage.count, "object", garbage.bytes).text);
		print_top(get_value(report, "roots"), root_columns, top,
			  get_number(report, "total_roots"));
		print_top(get_value(report, "objects"), object_columns, top,
			  get_number(report, "total_objects"));
	}
	json_object_put(report);
	free(tree.nodes);
	dump_free(&dump);
	return EXIT_SUCCESS;
}

static const struct command retained_command = {
	.name = "retained",
	.group = GROUP_DUMP,
	.operands = "FILE",
	.least = 1,
	.most = 1,
	.summary = "rank roots and objects by the memory that they keep alive",
	.details = "RETAINED is the payload that would be freed if that root or object went, and\n"
		   "OBJECTS is how many objects that is. KEPT BY is the nearest object or root\n"
		   "that lies on every path to the object.\n",
	.examples = "  tagheap retained after.dump\n"
		    "  tagheap retained --type session --top 5 after.dump\n",
	.run = run,
};

REGISTER_COMMAND(retained_command);
