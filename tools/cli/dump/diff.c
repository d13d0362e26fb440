// SPDX-License-Identifier: GPL-2.0
/* tagheap diff */
#include "breakdown.h"
#include "cli/progress.h"
#include "load.h"

static const struct column type_columns[] = {
	{ "TYPE", "type", CELL_TEXT },
	{ "APPEARED", "appeared_count", CELL_COUNT },
	{ "VANISHED", "vanished_count", CELL_COUNT },
	{ "COUNT", "new_count", CELL_COUNT },
	{ "BYTES", "new_bytes", CELL_BYTES },
	{ "CHANGE", "change_bytes", CELL_BYTES_CHANGE },
	{ "EXAMPLE", "appeared_example", CELL_TEXT },
	{}
};

static const struct column cache_columns[] = {
	{ "CACHE", "cache", CELL_TEXT },
	{ "OWNER", "owner", CELL_TEXT },
	{ "APPEARED", "appeared_count", CELL_COUNT },
	{ "VANISHED", "vanished_count", CELL_COUNT },
	{ "COUNT", "new_count", CELL_COUNT },
	{ "BYTES", "new_bytes", CELL_BYTES },
	{ "CHANGE", "change_bytes", CELL_BYTES_CHANGE },
	{}
};

static const struct column owner_columns[] = {
	{ "OWNER", "owner", CELL_TEXT },
	{ "CLIENT", "client", CELL_ID },
	{ "APPEARED", "appeared_count", CELL_COUNT },
	{ "VANISHED", "vanished_count", CELL_COUNT },
	{ "COUNT", "new_count", CELL_COUNT },
	{ "BYTES", "new_bytes", CELL_BYTES },
	{ "CHANGE", "change_bytes", CELL_BYTES_CHANGE },
	{}
};

/* Count all of @dump under @all, and what @other lacks under @only. */
static void add_side(struct breakdown *breakdown, const struct dump *dump, const char *all,
		     const struct dump *other, const char *only)
{
	u32 *holders = must(dump_holders(dump));

	add_census(breakdown, all, dump, holders, NULL);
	add_census(breakdown, only, dump, holders, other);
	free(holders);
}

/* Give @row every figure, and tell whether anything happened to it. */
static bool complete(struct json_object *row)
{
	static const char *const keys[] = {
		"old_count", "old_bytes", "new_count", "new_bytes",
		"appeared_count", "appeared_bytes", "vanished_count", "vanished_bytes",
	};
	s64 count = get_number(row, "new_count") - get_number(row, "old_count");
	s64 bytes = get_number(row, "new_bytes") - get_number(row, "old_bytes");

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		set_number(row, keys[i], get_number(row, keys[i]));
	set_signed(row, "change_count", count);
	set_signed(row, "change_bytes", bytes);
	return count || bytes || get_number(row, "appeared_count");
}

/* Leave in one of @report's arrays the rows that changed, with the most growth first. */
static struct json_object *rank(struct json_object *report, const char *key)
{
	struct json_object *changed = new_array(), *row;

	for_each_row(row, get_value(report, key))
		if (complete(row))
			share_row(changed, row);
	sort_rows(changed, "change_bytes");
	set_value(report, key, changed);
	return changed;
}

static void print_amounts(const char *title, const struct breakdown *all, const char *count,
			  const char *bytes)
{
	printf("%s: %s and %s.\n", title,
	       format_amount(get_number(all->blocks, count), "block",
			     get_number(all->blocks, bytes)).text,
	       format_amount(get_number(all->objects, count), "object",
			     get_number(all->objects, bytes)).text);
}

static int run(int argc, char **argv)
{
	uint64_t top = DEFAULT_ROWS;
	bool json = false;
	char **operands = parse_options(argc, argv, (struct option_spec[]){
		OPT_TOP(&top, "rows in a table"), OPT_JSON(&json), {} });
	struct json_object *report = new_object();
	struct breakdown all;
	struct dump old, new;
	bool related;

	load_dump(&old, operands[0]);
	load_dump(&new, operands[1]);
	related = old.id == new.id && old.created == new.created;
	if (!related)
		complain("these are dumps of two heaps, so nothing in them matches");
	else if (old.taken > new.taken)
		complain("%s is the later dump, so growth shows as loss", operands[0]);

	describe_dump(add_object(report, "old"), &old);
	describe_dump(add_object(report, "new"), &new);
	set_flag(report, "same_heap", related);
	all = add_breakdown(report);
	add_side(&all, &old, "old_", related ? &new : NULL, "vanished_");
	add_side(&all, &new, "new_", related ? &old : NULL, "appeared_");
	complete(all.blocks);
	complete(all.objects);
	all.types = rank(report, "types");
	all.caches = rank(report, "caches");
	all.owners = rank(report, "owners");

	progress_end();
	if (json) {
		print_json(report);
	} else {
		print_dump_title(&old);
		print_dump_title(&new);
		print_amounts("Appeared", &all, "appeared_count", "appeared_bytes");
		print_amounts("Vanished", &all, "vanished_count", "vanished_bytes");
		print_top(all.types, type_columns, top, 0);
		print_top(all.caches, cache_columns, top, 0);
		print_top(all.owners, owner_columns, top, 0);
	}
	json_object_put(all.index);
	json_object_put(report);
	dump_free(&old);
	dump_free(&new);
	return EXIT_SUCCESS;
}

static const struct command diff_command = {
	.name = "diff",
	.group = GROUP_DUMP,
	.operands = "OLD NEW",
	.least = 2,
	.most = 2,
	.summary = "show what appeared, vanished and grew between two dumps",
	.details = "Objects are matched by handle, so compaction changes nothing. Blocks are\n"
		   "matched by offset, size and owner, so a resized one vanishes and appears.\n"
		   "COUNT and BYTES are those of NEW. EXAMPLE is an object that appeared, to give\n"
		   "to 'tagheap path'. JSON has every row that changed.\n",
	.examples = "  tagheap diff before.dump after.dump\n",
	.run = run,
};

REGISTER_COMMAND(diff_command);
