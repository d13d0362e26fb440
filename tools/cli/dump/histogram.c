// SPDX-License-Identifier: GPL-2.0
/* tagheap histogram */
#include "breakdown.h"
#include "cli/progress.h"
#include "load.h"

static const struct column type_columns[] = {
	{ "TYPE", "type", CELL_TEXT },
	{ "COUNT", "count", CELL_COUNT },
	{ "BYTES", "bytes", CELL_BYTES },
	{ "SHARE", "share", CELL_PERCENT },
	{ "EXAMPLE", "example", CELL_TEXT },
	{}
};

static const struct column cache_columns[] = {
	{ "CACHE", "cache", CELL_TEXT },
	{ "OWNER", "owner", CELL_TEXT },
	{ "COUNT", "count", CELL_COUNT },
	{ "BYTES", "bytes", CELL_BYTES },
	{ "SHARE", "share", CELL_PERCENT },
	{}
};

static const struct column owner_columns[] = {
	{ "OWNER", "owner", CELL_TEXT },
	{ "CLIENT", "client", CELL_ID },
	{ "COUNT", "count", CELL_COUNT },
	{ "BYTES", "bytes", CELL_BYTES },
	{ "SHARE", "share", CELL_PERCENT },
	{}
};

static void count_holes(struct json_object *row, const struct dump *dump)
{
	u64 count = 0, bytes = 0, largest = 0;

	for (u32 i = 0; i < dump->nr_blocks; i++) {
		if (dump->blocks[i].kind != TAGHEAP_DUMP_HOLE)
			continue;
		count++;
		bytes += dump->blocks[i].bytes;
		largest = max(largest, dump->blocks[i].bytes);
	}
	set_number(row, "count", count);
	set_number(row, "bytes", bytes);
	set_number(row, "largest", largest);
}

static void rank(struct json_object *rows, const struct breakdown *all)
{
	u64 total = get_number(all->blocks, "bytes") + get_number(all->objects, "bytes");
	struct json_object *row;

	for_each_row(row, rows)
		set_real(row, "share", total ? get_real(row, "bytes") / total : 0);
	sort_rows(rows, "bytes");
}

static struct label format_total(const struct json_object *row, const char *noun)
{
	return format_amount(get_number(row, "count"), noun, get_number(row, "bytes"));
}

static int run(int argc, char **argv)
{
	uint64_t top = DEFAULT_ROWS;
	bool json = false;
	char **operands = parse_options(argc, argv, (struct option_spec[]){
		OPT_TOP(&top, "rows in a table"), OPT_JSON(&json), {} });
	struct json_object *report = new_object(), *holes;
	struct breakdown all;
	struct dump dump;
	u32 *holders;

	load_dump(&dump, operands[0]);
	holders = must(dump_holders(&dump));
	describe_dump(add_object(report, "heap"), &dump);
	holes = add_object(report, "holes");
	count_holes(holes, &dump);
	all = add_breakdown(report);
	add_census(&all, "", &dump, holders, NULL);
	rank(all.types, &all);
	rank(all.caches, &all);
	rank(all.owners, &all);

	progress_end();
	if (json) {
		print_json(report);
	} else {
		print_dump_title(&dump);
		printf("Live: %s and %s.\n", format_total(all.blocks, "block").text,
		       format_total(all.objects, "object").text);
		printf("Free: %s, the largest %s.\n", format_total(holes, "hole").text,
		       format_bytes(get_number(holes, "largest")).text);
		print_top(all.types, type_columns, top, 0);
		print_top(all.caches, cache_columns, top, 0);
		print_top(all.owners, owner_columns, top, 0);
	}
	json_object_put(all.index);
	json_object_put(report);
	free(holders);
	dump_free(&dump);
	return EXIT_SUCCESS;
}

static const struct command histogram_command = {
	.name = "histogram",
	.group = GROUP_DUMP,
	.operands = "FILE",
	.least = 1,
	.most = 1,
	.summary = "count what a dump holds, by type, cache and owner",
	.details = "An object counts for the one client whose roots reach it. If there is none,\n"
		   "its owner is (directory), (dma-buf), (several) or (garbage).\n"
		   "EXAMPLE is an object to give to 'tagheap path'. JSON has every row.\n",
	.examples = "  tagheap histogram before.dump\n"
		    "  tagheap histogram --json before.dump | jq '.owners[0]'\n",
	.run = run,
};

REGISTER_COMMAND(histogram_command);
