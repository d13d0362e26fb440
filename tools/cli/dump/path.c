// SPDX-License-Identifier: GPL-2.0
/* tagheap path */
#include "cli/progress.h"
#include "describe.h"
#include "dump/paths.h"
#include "load.h"

#define DEFAULT_STEPS 12

/* A root that reaches the target, and the number of objects on its path. */
struct start {
	u32 objects;
	u32 root;
};

static int compare_starts(const void *left, const void *right)
{
	const struct start *a = left, *b = right;

	if (a->objects != b->objects)
		return a->objects < b->objects ? -1 : 1;
	return (a->root > b->root) - (a->root < b->root);
}

static u32 find_object(const struct dump *dump, u64 handle)
{
	u32 object = dump_search(dump, handle, 0, dump->nr_objects);

	if (object == DUMP_NONE)
		die("the dump has no object 0x%llx. 'tagheap retained' shows some handles", handle);
	if (dump->objects[object].handle != handle)
		die("the dump has no object 0x%llx, but 0x%llx in its place", handle,
		    dump->objects[object].handle);
	return object;
}

/* A path of more than @most objects is given by its first ones and its tail. */
static void add_steps(struct json_object *rows, const struct dump *dump,
		      const struct dump_step *steps, u32 object, u32 most)
{
	u32 tail = steps[object].tail;
	u32 head = most - steps[tail].objects;

	for (u32 shown = 1;; shown++) {
		struct json_object *row = describe_object(add_row(rows), dump, object);
		const struct dump_step *step = &steps[object];

		if (step->objects == 1)
			return;
		set_number(row, "slot", step->slot - dump->objects[object].slots);
		object = dump->slots[step->slot];
		if (shown == head && steps[object].objects > steps[tail].objects) {
			set_number(row, "skipped", steps[object].objects - steps[tail].objects);
			object = tail;
		}
	}
}

static void add_paths(struct json_object *report, const struct dump *dump, u32 target, u64 top,
		      u32 most)
{
	struct dump_step *steps = must(dump_paths(dump, target, most / 2));
	struct start *starts = must(calloc(dump->nr_roots + 1, sizeof(*starts)));
	struct json_object *paths;
	u64 rows = 0;
	u32 count = 0;

	for (u32 root = 0; root < dump->nr_roots; root++) {
		u32 objects = steps[dump->roots[root].object].objects;

		if (objects)
			starts[count++] = (struct start){ objects, root };
	}
	qsort(starts, count, sizeof(*starts), compare_starts);
	set_number(report, "total_roots", count);

	paths = add_array(report, "paths");
	for (u32 i = 0; i < count && i < top; i++) {
		struct json_object *path = describe_root(add_row(paths), dump, starts[i].root);

		rows += min(starts[i].objects, most);
		if (rows > MAX_ROWS)
			die("the paths have more than %u steps. Lower --top or --steps", MAX_ROWS);
		set_number(path, "length", starts[i].objects);
		add_steps(add_array(path, "steps"), dump, steps, dump->roots[starts[i].root].object,
			  most);
	}
	free(starts);
	free(steps);
}

static struct label format_object(const struct json_object *row)
{
	return format_label("%s %s (%s)", escaped(get_text(row, "type")).text,
			    get_text(row, "object"), format_bytes(get_number(row, "bytes")).text);
}

static void print_path(const struct json_object *path)
{
	struct json_object *step;

	printf("\n%s", colour(COLOUR_BOLD));
	put_escaped(get_text(path, "root"), stdout);
	printf("%s\n", colour(COLOUR_RESET));
	for_each_row(step, get_value(path, "steps")) {
		printf("  -> %s", format_object(step).text);
		if (get_value(step, "slot"))
			printf(", slot %s", get_text(step, "slot"));
		if (get_value(step, "skipped"))
			printf("\n     ... through %s more; see --steps",
			       format_count(get_number(step, "skipped")).text);
		putchar('\n');
	}
}

static void print_paths(const struct json_object *report, u64 top)
{
	u64 count = get_number(report, "total_roots");
	struct json_object *path;

	printf("%s is ", format_object(get_value(report, "target")).text);
	if (count)
		printf("kept alive by %s.\n", format_counted(count, "root").text);
	else
		puts("garbage: no root reaches it, and a collection will free it.");
	for_each_row(path, get_value(report, "paths"))
		print_path(path);
	if (count > top)
		printf("\n... and %s more; see --top\n", format_count(count - top).text);
}

static int run(int argc, char **argv)
{
	uint64_t top = DEFAULT_ROWS, most = DEFAULT_STEPS, handle;
	bool json = false;
	char **operands = parse_options(argc, argv, (struct option_spec[]){
		OPT_TOP(&top, "roots, the nearest first"),
		OPT_NUMBER(0, "steps", &most, "show at most N objects of a path (default 12)"),
		OPT_JSON(&json), {} });
	struct json_object *report;
	struct dump dump;
	u32 target;

	if (!parse_number(operands[1], &handle))
		usage_error("'%s' is not a handle, such as 0x100000007", operands[1]);
	if (most < 2 || most > MAX_ROWS)
		usage_error("--steps: from 2 to %u", MAX_ROWS);
	load_dump(&dump, operands[0]);
	target = find_object(&dump, handle);

	report = new_object();
	describe_dump(add_object(report, "heap"), &dump);
	describe_object(add_object(report, "target"), &dump, target);
	add_paths(report, &dump, target, top, most);

	progress_end();
	if (json) {
		print_json(report);
	} else {
		print_dump_title(&dump);
		print_paths(report, top);
	}
	json_object_put(report);
	dump_free(&dump);
	return EXIT_SUCCESS;
}

static const struct command path_command = {
	.name = "path",
	.group = GROUP_DUMP,
	.operands = "FILE OBJECT",
	.least = 2,
	.most = 2,
	.summary = "show the shortest path to an object from each root",
	.details = "OBJECT is a handle, as histogram, retained and diff show them. Each step\n"
		   "names an object, and the slot of it that leads to the next.\n",
	.examples = "  tagheap path after.dump 0x100000007\n",
	.run = run,
};

REGISTER_COMMAND(path_command);
