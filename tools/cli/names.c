// SPDX-License-Identifier: GPL-2.0
/* tagheap create, list and unlink. */
#include <stdlib.h>

#include "command.h"
#include "figures.h"

static int run_create(int argc, char **argv)
{
	uint64_t limit = 0, minimum = 0;
	bool contiguous = false, json = false;
	const struct option_spec options[] = {
		OPT_SIZE('l', "limit", &limit, "the most that it may grow to (default 1 GiB)"),
		OPT_SIZE('m', "minimum", &minimum, "what it starts with and always keeps"),
		OPT_FLAG('c', "contiguous", &contiguous, "make every block physically contiguous"),
		OPT_JSON(&json),
		{},
	};
	const char *name = *parse_options(argc, argv, options);
	struct tagheap_open settings = {
		.flags = TAGHEAP_CREATE | TAGHEAP_EXCLUSIVE | (contiguous ? TAGHEAP_CONTIGUOUS : 0),
		.minimum = minimum,
		.limit = limit,
	};
	struct tagheap_list made;
	struct tagheap *heap;

	if (limit > TAGHEAP_MAX_LIMIT)
		usage_error("--limit may be at most %llu bytes, just under 64 GiB",
			    TAGHEAP_MAX_LIMIT);
	if (minimum > (limit ?: TAGHEAP_DEFAULT_LIMIT))
		usage_error("--minimum is above the limit of %s",
			    format_bytes(limit ?: TAGHEAP_DEFAULT_LIMIT).text);
	heap = tagheap_open_with(name, &settings);
	if (!heap)
		die_of_library();
	tagheap_close(heap);

	made = find_heap(name);
	if (json) {
		struct json_object *report = new_object();

		set_identity(report, &made);
		set_number(report, "capacity", made.out_capacity);
		print_json(report);
		json_object_put(report);
	} else {
		printf("Created %s, which has %s and may grow to %s.\n", heap_title(&made).text,
		       format_bytes(made.out_capacity).text, format_bytes(made.out_limit).text);
	}
	return EXIT_SUCCESS;
}

static const struct command create_command = {
	.name = "create",
	.group = GROUP_MANAGE,
	.operands = "NAME",
	.least = 1,
	.most = 1,
	.summary = "make a named heap, which lasts until it is unlinked",
	.details = "The name is private to your user, and the memory is charged to your cgroup.\n",
	.examples =
		"  tagheap create frames --limit 64M\n"
		"  tagheap create dma --contiguous --minimum 4M --limit 4M\n",
	.run = run_create,
};

REGISTER_COMMAND(create_command);

static int run_list(int argc, char **argv)
{
	static const struct column columns[] = {
		{ "ID", "id", CELL_ID },
		{ "KIND", "kind", CELL_TEXT },
		{ "USER", "user", CELL_TEXT },
		{ "CLIENTS", "clients", CELL_COUNT },
		{ "CAPACITY", "capacity", CELL_BYTES },
		{ "LIMIT", "limit", CELL_BYTES },
		{ "NAME", "name", CELL_TEXT },
		{},
	};
	bool json = false;
	const struct option_spec options[] = { OPT_JSON(&json), {} };
	struct tagheap_list heap = {};
	struct json_object *rows;

	parse_options(argc, argv, options);
	rows = new_array();
	while (next_heap(&heap)) {
		struct json_object *row = add_row(rows);

		set_identity(row, &heap);
		set_number(row, "capacity", heap.out_capacity);
		if (json)
			print_json(row);
	}
	if (!json)
		print_table(rows, columns);
	json_object_put(rows);
	return EXIT_SUCCESS;
}

static const struct command list_command = {
	.name = "list",
	.group = GROUP_LOOK,
	.summary = "list your heaps, or for root all heaps",
	.details = "With --json, each heap has a line of its own.\n",
	.examples =
		"  tagheap list\n"
		"  tagheap list --json | jq -r .name\n",
	.run = run_list,
};

REGISTER_COMMAND(list_command);

static int run_unlink(int argc, char **argv)
{
	const struct option_spec options[] = { {} };
	struct tagheap_list heap = find_heap(*parse_options(argc, argv, options));

	if (heap.out_flags & TAGHEAP_KERNEL)
		die("%s is a driver's, and goes with that driver", heap_title(&heap).text);
	if (!*heap.out_name)
		die("%s has no name, and goes with its last user", heap_title(&heap).text);
	if (tagheap_unlink_id(heap.out_id))
		die_of_library();
	printf("Unlinked %s.%s\n", heap_title(&heap).text,
	       heap.out_clients ? " Its memory stays until its last client has gone." : "");
	return EXIT_SUCCESS;
}

static const struct command unlink_command = {
	.name = "unlink",
	.group = GROUP_MANAGE,
	.operands = "HEAP",
	.least = 1,
	.most = 1,
	.summary = "take away a heap's name, so that it goes with its last user",
	.examples = "  tagheap unlink frames\n",
	.run = run_unlink,
};

REGISTER_COMMAND(unlink_command);
