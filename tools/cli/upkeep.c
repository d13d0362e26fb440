// SPDX-License-Identifier: GPL-2.0
/* tagheap check, trim, collect and compact: do it, and show the heap before and after. */
#include <linux/tagheap_objects.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "command.h"
#include "figures.h"
#include "progress.h"

/* Does the work and adds its results to @report. Returns them as a sentence. */
typedef struct label (*work_t)(struct tagheap *heap, struct json_object *report);

static void print_change(struct json_object *report)
{
	static const struct column columns[] = {
		{ "", "when", CELL_TEXT },
		{ "CAPACITY", "capacity", CELL_BYTES },
		{ "USED", "used", CELL_BYTES },
		{ "FREE", "free", CELL_BYTES },
		{ "HOLES", "holes", CELL_COUNT },
		{ "LARGEST", "largest_free", CELL_BYTES },
		{ "FRAG", "fragmentation", CELL_PERCENT },
		{ "OBJECTS", "objects", CELL_COUNT },
		{},
	};
	struct json_object *rows = new_array();

	for (const char *const *when = (const char *[]){ "before", "after", NULL }; *when; when++) {
		set_text(get_value(report, *when), "when", *when);
		share_row(rows, get_value(report, *when));
	}
	print_table(rows, columns);
	json_object_put(rows);
}

static int run_upkeep(int argc, char **argv, uint32_t flags, work_t work)
{
	bool json = false;
	const struct option_spec options[] = { OPT_JSON(&json), {} };
	struct tagheap_list found = find_heap(*parse_options(argc, argv, options));
	struct tagheap *heap = join_heap(&found, flags);
	struct json_object *report = new_object();
	struct label outcome;

	set_identity(report, &found);
	set_figures(add_object(report, "before"), heap);
	progress_begin(*argv);
	outcome = work(heap, report);
	progress_end();
	set_figures(add_object(report, "after"), heap);
	tagheap_close(heap);

	if (json) {
		print_json(report);
	} else {
		printf("%s: %s\n", heap_title(&found).text, outcome.text);
		print_change(report);
	}
	json_object_put(report);
	return EXIT_SUCCESS;
}

static struct label do_check(struct tagheap *heap, struct json_object *report)
{
	if (tagheap_check(heap))
		die_of_library();
	set_flag(report, "sound", true);
	return format_label("every invariant holds");
}

static struct label do_trim(struct tagheap *heap, struct json_object *report)
{
	int64_t trimmed = tagheap_trim(heap);

	if (trimmed < 0)
		die_of_library();
	set_number(report, "trimmed", trimmed);
	return format_label("gave %s back to the system", format_bytes(trimmed).text);
}

static struct label do_collect(struct tagheap *heap, struct json_object *report)
{
	struct tagheap_collect call = { .size = sizeof(call) };

	if (ioctl(tagheap_client(heap), TAGHEAP_COLLECT, &call))
		die("cannot collect: %m");
	set_number(report, "freed_objects", call.out_objects);
	set_number(report, "freed_bytes", call.out_bytes);
	return format_label("freed %s, with %s", format_counted(call.out_objects, "object").text,
			    format_bytes(call.out_bytes).text);
}

static struct label do_compact(struct tagheap *heap, struct json_object *report)
{
	struct tagheap_compact call = { .size = sizeof(call) };

	if (ioctl(tagheap_client(heap), TAGHEAP_COMPACT, &call))
		die("cannot compact: %m");
	set_number(report, "moved", call.out_moved);
	set_number(report, "trimmed", call.out_trimmed);
	return format_label("moved %s, and gave %s back to the system",
			    format_bytes(call.out_moved).text, format_bytes(call.out_trimmed).text);
}

#define UPKEEP_COMMAND(work, flags, what, more)					\
	static int run_##work(int argc, char **argv)				\
	{									\
		return run_upkeep(argc, argv, flags, do_##work);		\
	}									\
	static const struct command work##_command = {				\
		.name = #work,							\
		.group = GROUP_MANAGE,						\
		.operands = "HEAP",						\
		.least = 1,							\
		.most = 1,							\
		.summary = what,						\
		.details = more "The heap's figures are shown before and after.\n", \
		.examples = "  tagheap " #work " frames\n",			\
		.run = run_##work,						\
	};									\
	REGISTER_COMMAND(work##_command)

UPKEEP_COMMAND(check, TAGHEAP_READ_ONLY, "verify a heap's tags, lists and totals",
	       "A fault is reported with its offset, and the exit status is 1.\n");
UPKEEP_COMMAND(trim, 0, "give a heap's free ranges back to the system",
	       "Only whole ranges go back, and the heap keeps its minimum size.\n");
UPKEEP_COMMAND(collect, 0, "free the objects that no root leads to",
	       "Clients go on working meanwhile. Plain blocks are never collected.\n");
UPKEEP_COMMAND(compact, 0, "collect, slide the objects together, and trim",
	       "Plain blocks, and objects that are pinned or exported, stay where they are.\n");
