// SPDX-License-Identifier: GPL-2.0
/* tagheap status */
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "debugfs.h"
#include "figures.h"
#include "holders.h"
#include "refusal.h"

#define REFUSALS_SHOWN 5	/* kinds of them */

static struct label format_age(uint64_t ms)
{
	if (ms < 100 * 1000)
		return format_label("%.1f s", ms / 1e3);
	return ms < 100 * 60000 ? format_label("%.0f min", ms / 6e4) :
				  format_label("%.0f h", ms / 3.6e6);
}

static struct label bytes_at(const struct json_object *object, const char *key)
{
	return format_bytes(get_number(object, key));
}

static struct label counted_at(const struct json_object *object, const char *key, const char *noun)
{
	return format_counted(get_number(object, key), noun);
}

static double share_of(const struct json_object *report, uint64_t bytes)
{
	return (double)bytes / (get_number(report, "capacity") ?: 1);
}

static void add_from_debugfs(struct json_object *report, uint32_t heap)
{
	struct json_object *refusals = debugfs_table(heap, "failures"), *holders, *caches, *row;
	struct json_object *named = add_array(report, "caches");

	for_each_row(row, refusals)
		set_text(row, "meaning", cause_named(get_text(row, "cause"))->meaning);
	set_value(report, "recent_refusals", refusals);

	holders = read_holders(heap);
	set_value(report, "holders", holders);
	caches = read_caches(heap, holders);
	for_each_row(row, caches)
		if (get_number(row, "named"))
			share_row(named, row);
	sort_rows(named, "bytes");
	json_object_put(caches);
}

/* NULL if the heap has gone. */
static struct json_object *gather(const struct tagheap_list *listed)
{
	struct tagheap *heap = try_join_heap(listed, TAGHEAP_READ_ONLY);
	struct json_object *report, *row;

	if (!heap)
		return NULL;
	report = new_object();
	set_identity(report, listed);
	set_figures(report, heap);
	if (debugfs_obstacle())
		set_value(report, "holders", read_holders_from_dump(listed));
	/* Or the tool would find itself among the clients. */
	tagheap_close(heap);
	if (!get_value(report, "holders"))
		add_from_debugfs(report, listed->out_id);

	sort_rows(get_value(report, "holders"), "held");
	for_each_row(row, get_value(report, "holders"))
		set_real(row, "share", share_of(report, get_number(row, "held")));
	return report;
}

static void print_line(const char *title, uint64_t bytes, const char *share, struct label remark)
{
	printf("  %-12s %9s %7s  %s\n", title, format_bytes(bytes).text, share, remark.text);
}

static void print_part(const struct json_object *report, const char *key, struct label where)
{
	uint64_t bytes = get_number(report, key);

	print_line(key, bytes, format_label("%.1f%%", 100 * share_of(report, bytes)).text,
		   format_label("in %s", where.text));
}

static void print_figures(const struct json_object *report, const struct tagheap_list *heap)
{
	printf("%s%s%s: %s heap of %s, %s\n", colour(COLOUR_BOLD), heap_title(heap).text,
	       colour(COLOUR_RESET), get_text(report, "kind"),
	       escaped(get_text(report, "user")).text,
	       format_counted(heap->out_clients, "client").text);
	print_part(report, "used", counted_at(report, "blocks", "block"));
	print_part(report, "free", counted_at(report, "holes", "hole"));
	print_part(report, "overhead", format_label("slabs and padding"));
	print_line("capacity", get_number(report, "capacity"), "",
		   format_label("of a limit of %s", bytes_at(report, "limit").text));
	print_line("largest hole", get_number(report, "largest_free"), "",
		   format_label("fragmentation %.1f%%", 100 * get_real(report, "fragmentation")));
	if (get_number(report, "objects"))
		print_line("objects", get_number(report, "object_bytes"), "",
			   format_label("in %s, %s pinned; tables %s",
					counted_at(report, "objects", "object").text,
					format_count(get_number(report, "pinned_objects")).text,
					bytes_at(report, "object_tables").text));
}

static bool same_refusal(const struct json_object *a, const struct json_object *b)
{
	return get_number(a, "pid") == get_number(b, "pid") &&
	       get_number(a, "bytes") == get_number(b, "bytes") &&
	       !strcmp(get_text(a, "cause"), get_text(b, "cause"));
}

/* Newest first, with a run of the same request as one row. */
static void print_refusals(struct json_object *refusals)
{
	static const struct column columns[] = {
		{ "REFUSED", "owner", CELL_TEXT },
		{ "AGO", "age", CELL_TEXT },
		{ "TIMES", "times", CELL_COUNT },
		{ "REQUEST", "bytes", CELL_BYTES },
		{ "FREE", "free", CELL_BYTES },
		{ "LARGEST", "largest_free", CELL_BYTES },
		{ "CAUSE", "cause", CELL_TEXT },
		{},
	};
	struct json_object *rows = new_array(), *run = NULL;

	for (size_t i = json_object_array_length(refusals); i--;) {
		struct json_object *row = json_object_array_get_idx(refusals, i);

		if (!run || !same_refusal(run, row)) {
			if (json_object_array_length(rows) == REFUSALS_SHOWN)
				break;
			run = share_row(rows, row);
			set_text(run, "owner", process_label(run).text);
			set_text(run, "age", format_age(get_number(run, "age_ms")).text);
		}
		set_number(run, "times", get_number(run, "times") + 1);
	}
	print_top(rows, columns, REFUSALS_SHOWN, 0);
	json_object_put(rows);
}

/* 0 if it is not known. */
static uint64_t latest_request(const struct json_object *report)
{
	struct json_object *refusals = get_value(report, "recent_refusals");
	size_t count = refusals ? json_object_array_length(refusals) : 0;

	return count ? get_number(json_object_array_get_idx(refusals, count - 1), "bytes") : 0;
}

static void print_verdict(const struct json_object *report)
{
	struct json_object *largest = json_object_array_get_idx(get_value(report, "holders"), 0);
	const struct cause *cause = cause_named(get_text(report, "last_cause"));
	uint64_t overhead = get_number(report, "overhead");

	if (!get_number(report, "refusals")) {
		printf("\n%sNo request has been refused.%s\n", colour(COLOUR_GREEN),
		       colour(COLOUR_RESET));
		return;
	}
	printf("\n%s%s refused. The cause of the latest was %s:\n%s.%s\n", colour(COLOUR_RED),
	       counted_at(report, "refusals", "request").text, cause->name,
	       cause->meaning, colour(COLOUR_RESET));
	if (latest_request(report) > get_number(report, "limit")) {
		puts("That request alone is larger than the limit.");
		return;
	}
	if (largest && get_number(largest, "held"))
		printf("%s holds the most: %.1f%% of the heap, in %s.\n",
		       escaped(get_text(largest, "owner")).text, 100 * get_real(largest, "share"),
		       counted_at(largest, "blocks", "block").text);
	if (overhead > get_number(report, "used") && overhead > get_number(report, "free"))
		printf("Few small blocks keep many slabs, and %s in those serves no other size.\n",
		       format_bytes(overhead).text);
	printf("%s\n", cause->remedy);
}

static void print_status(const struct json_object *report, const struct tagheap_list *heap,
			 uint64_t top)
{
	static const struct column holders[] = {
		{ "HOLDER", "owner", CELL_TEXT },
		{ "HELD", "held", CELL_BYTES },
		{ "SHARE", "share", CELL_PERCENT },
		{ "BLOCKS", "blocks", CELL_COUNT },
		{ "PINNED", "pinned", CELL_BYTES },
		{ "QUOTA", "quota", CELL_BYTES },
		{},
	}, caches[] = {
		{ "CACHE", "name", CELL_TEXT },
		{ "HOLDER", "owner", CELL_TEXT },
		{ "HELD", "bytes", CELL_BYTES },
		{ "BLOCKS", "blocks", CELL_COUNT },
		{ "SIZE", "size", CELL_BYTES },
		{ "FILL", "fill", CELL_PERCENT },
		{},
	};

	print_figures(report, heap);
	print_top(get_value(report, "holders"), holders, top, 0);
	if (get_value(report, "recent_refusals")) {
		print_top(get_value(report, "caches"), caches, top, 0);
		print_refusals(get_value(report, "recent_refusals"));
	}
	print_verdict(report);
}

/* Returns whether the heap was still there. */
static bool show(const struct tagheap_list *heap, bool json, uint64_t top, bool first)
{
	struct json_object *report = gather(heap);

	if (!report)
		return false;
	if (json) {
		print_json(report);
	} else {
		printf("%s", first ? "" : "\n\n");
		print_status(report, heap, top);
	}
	json_object_put(report);
	return true;
}

static int run_status(int argc, char **argv)
{
	bool json = false, any = false;
	uint64_t top = DEFAULT_ROWS;
	const struct option_spec options[] = {
		OPT_TOP(&top, "holders and caches"),
		OPT_JSON(&json),
		{},
	};
	const char *operand = *parse_options(argc, argv, options);
	struct tagheap_list heap = {};

	if (operand) {
		heap = find_heap(operand);
		any = show(&heap, json, top, true);
		if (!any)
			die("%s has just gone", heap_title(&heap).text);
	} else {
		while (next_heap(&heap))
			any |= show(&heap, json, top, !any);
	}

	if (!any && !json)
		puts("There are no heaps.");
	if (any && debugfs_obstacle())
		complain("caches and the list of refusals are left out: %s", debugfs_obstacle());
	return EXIT_SUCCESS;
}

static const struct command status_command = {
	.name = "status",
	.group = GROUP_LOOK,
	.operands = "[HEAP]",
	.most = 1,
	.summary = "show how full a heap is, who holds it and why requests failed",
	.details =
		"With no HEAP, it shows every heap. Caches, pins, quotas and the list of recent\n"
		"refusals come from debugfs, and so need root.\n",
	.examples =
		"  tagheap status\n"
		"  tagheap status frames --json | jq '.holders[0].owner'\n",
	.run = run_status,
};

REGISTER_COMMAND(status_command);
