// SPDX-License-Identifier: GPL-2.0
/* tagheap top */
#include <curses.h>
#include <kernel_shim.h>
#include <unistd.h>

#include "command.h"
#include "debugfs.h"
#include "device.h"
#include "progress.h"
#include "sample.h"

#define LEAST_DELAY	0.1
#define MOST_DELAY	3600
#define NS_PER_MS	1000000

/* Each order is chosen by its first letter. */
static const char *const orders[] = { "used", "growth", "blocks", "fragmentation", "name", NULL };

static const struct pane {
	const char *table;
	struct column columns[MAX_COLUMNS];
} panes[] = {
	{ "heaps", {
		{ "HEAP", "heap", CELL_ID },
		{ "USED", "used", CELL_BYTES },
		{ "GROWTH/S", "growth", CELL_BYTES_CHANGE },
		{ "FREE", "free", CELL_BYTES },
		{ "FRAG", "fragmentation", CELL_PERCENT },
		{ "LIMIT", "limit", CELL_BYTES },
		{ "FAILS/S", "refusal_rate", CELL_COUNT },
		{ "NAME", "name", CELL_TEXT },
	} },
	{ "clients", {
		{ "HEAP", "heap", CELL_ID },
		{ "USED", "used", CELL_BYTES },
		{ "GROWTH/S", "growth", CELL_BYTES_CHANGE },
		{ "BLOCKS", "blocks", CELL_COUNT },
		{ "BLOCKS/S", "block_rate", CELL_COUNT_CHANGE },
		{ "PINNED", "pinned", CELL_BYTES },
		{ "CLIENT", "name", CELL_TEXT },
	} },
	{ "caches", {
		{ "HEAP", "heap", CELL_ID },
		{ "USED", "used", CELL_BYTES },
		{ "GROWTH/S", "growth", CELL_BYTES_CHANGE },
		{ "BLOCKS", "blocks", CELL_COUNT },
		{ "FILL", "fill", CELL_PERCENT },
		{ "CLIENT", "owner", CELL_TEXT },
		{ "CACHE", "name", CELL_TEXT },
	} },
};

#define ALL_PANES ARRAY_SIZE(panes)

struct view {
	struct sample sample;
	uint32_t heap;		/* or 0 for all */
	uint64_t delay_ns;
	uint64_t count;		/* of updates, or 0 for no end */
	int order;
	unsigned int pane;	/* the one that has the screen, or ALL_PANES */
};

static struct json_object *rows_of(const struct view *view, const struct pane *pane)
{
	return get_value(view->sample.tables, pane->table);
}

static void sort_panes(const struct view *view)
{
	for (const struct pane *pane = panes; pane < panes + ALL_PANES; pane++)
		sort_rows_by(rows_of(view, pane), orders[view->order], "used");
}

static void draw_pane(const struct view *view, const struct pane *pane, int top, int count)
{
	struct json_object *rows = new_array();
	char *text, *rest;
	size_t size;
	FILE *table = must(open_memstream(&text, &size));

	for (int i = 0; i < count; i++)
		share_row(rows, json_object_array_get_idx(rows_of(view, pane), i));
	write_table(table, rows, pane->columns, COLS);
	fclose(table);
	rest = text;
	for (int line = top; line <= top + count; line++)
		mvinsstr(line, 0, strsep(&rest, "\n"));
	mvchgat(top, 0, -1, A_REVERSE, 0, NULL);
	json_object_put(rows);
	free(text);
}

/* Lines are dealt out in turn, so a short pane leaves its share to the others. */
static void share_lines(const struct view *view, int counts[ALL_PANES])
{
	int left = LINES - 2 - 2 * (view->pane == ALL_PANES ? ALL_PANES : 1);

	for (int round = 0; round < LINES; round++) {
		for (unsigned int i = 0; i < ALL_PANES && left > 0; i++) {
			if ((view->pane == ALL_PANES || view->pane == i) &&
			    counts[i] < json_object_array_length(rows_of(view, &panes[i]))) {
				counts[i]++;
				left--;
			}
		}
	}
}

static void draw(const struct view *view)
{
	static const char *const nouns[ALL_PANES] = { "heap", "client", "cache" };
	int counts[ALL_PANES] = {}, line = 2;

	sort_panes(view);
	share_lines(view, counts);
	erase();
	for (unsigned int i = 0; i < ALL_PANES; i++)
		printw("%s, ", format_counted(json_object_array_length(rows_of(view, &panes[i])),
					      nouns[i]).text);
	printw("sorted by %s", orders[view->order]);

	for (unsigned int i = 0; i < ALL_PANES; i++) {
		if (view->pane == ALL_PANES || view->pane == i) {
			draw_pane(view, &panes[i], line, counts[i]);
			line += counts[i] + 2;
		}
	}
	move(LINES - 1, 0);
	clrtoeol();
	insstr("Sort: u used  g growth  b blocks  f fragmentation  n name    Tab pane  q quit");
	refresh();
}

/* Obey keys until the next sample is due. Returns false to quit. */
static bool interact(struct view *view)
{
	uint64_t due = now_ns() + view->delay_ns;

	for (uint64_t now; (now = now_ns()) < due;) {
		int key;

		draw(view);
		timeout(DIV_ROUND_UP(due - now, NS_PER_MS));
		key = getch();
		if (key == 'q' || key == 'Q' || !isatty(STDIN_FILENO))
			return false;
		if (key == '\t')
			view->pane = (view->pane + 1) % (ALL_PANES + 1);
		for (int i = 0; orders[i]; i++)
			if (key == orders[i][0])
				view->order = i;
	}
	return true;
}

static void leave_screen(void)
{
	if (!isendwin())
		endwin();
}

static void run_live(struct view *view)
{
	if (!newterm(NULL, stdout, stdin))
		die("the terminal type '%s' is unknown. Set TERM, or add --batch",
		    getenv("TERM") ?: "");
	before_complaint = leave_screen;
	cbreak();
	noecho();
	keypad(stdscr, true);
	curs_set(0);
	for (uint64_t done = 0; interact(view) && (!view->count || done++ < view->count);)
		sample_update(&view->sample, view->heap);
	leave_screen();
}

static void run_batch(struct view *view, bool json)
{
	for (uint64_t done = 0; !view->count || done < view->count; done++) {
		usleep(view->delay_ns / 1000);
		sample_update(&view->sample, view->heap);
		sort_panes(view);
		if (json)
			print_json(view->sample.tables);
		for (unsigned int i = 0; !json && i < ALL_PANES; i++) {
			printf("%s", done || i ? "\n" : "");
			print_table(rows_of(view, &panes[i]), panes[i].columns);
		}
		if (fflush(stdout))
			break;
	}
}

static uint64_t parse_delay(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if ((*end && strcmp(end, "s")) || !(seconds >= LEAST_DELAY && seconds <= MOST_DELAY))
		usage_error("--delay: '%s' is not from %g to %d seconds", text, LEAST_DELAY,
			    MOST_DELAY);
	return seconds * 1e9;
}

static int run_top(int argc, char **argv)
{
	struct view view = { .pane = ALL_PANES, .count = U64_MAX };
	bool batch = false, json = false;
	const char *delay = "1";
	const struct option_spec options[] = {
		OPT_CHOICE('s', "sort", "KEY", &view.order, orders,
			   "by used, growth, blocks, fragmentation or name"),
		OPT_TEXT('d', "delay", "SECONDS", &delay, "time between updates (default 1)"),
		OPT_NUMBER('n', "count", &view.count, "end after N updates; 0 for no end"),
		OPT_FLAG('b', "batch", &batch, "print plain tables, by default once"),
		OPT_JSON(&json),
		{},
	};
	const char *operand = *parse_options(argc, argv, options);

	view.delay_ns = parse_delay(delay);
	batch |= json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO);
	if (view.count == U64_MAX)
		view.count = batch;
	if (operand)
		view.heap = find_heap(operand).out_id;
	if (module_is_loaded() && debugfs_obstacle())
		die("%s", debugfs_obstacle());

	sample_update(&view.sample, view.heap);
	if (batch)
		run_batch(&view, json);
	else
		run_live(&view);
	sample_free(&view.sample);
	return EXIT_SUCCESS;
}

static const struct command top_command = {
	.name = "top",
	.group = GROUP_LOOK,
	.operands = "[HEAP]",
	.most = 1,
	.summary = "watch heaps, clients and caches, and how fast they grow",
	.details =
		"A key's first letter sorts by it, Tab gives one pane the screen, and q quits.\n"
		"Rates are net changes per second. With no terminal, --batch is implied. This\n"
		"reads debugfs, and so needs root.\n",
	.examples =
		"  tagheap top\n"
		"  tagheap top frames --batch --sort growth --delay 10\n",
	.run = run_top,
};

REGISTER_COMMAND(top_command);
