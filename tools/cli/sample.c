// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "debugfs.h"
#include "figures.h"
#include "holders.h"
#include "progress.h"
#include "sample.h"

struct interval {
	const struct sample *before;
	struct sample *now;
	uint32_t heap;
};

static void set_rate(const struct interval *interval, struct json_object *row,
		     const struct json_object *was, const char *rate, const char *figure)
{
	double change = get_real(row, figure) - get_real(was, figure);
	double seconds = (interval->now->ns - interval->before->ns) / 1e9;

	if (interval->before->tables)
		set_signed(row, rate, llround(change / seconds));
}

/* Returns the row as it was before, or NULL if it is new, and so has grown from nothing. */
static struct json_object *add(const struct interval *interval, const char *table,
			       struct json_object *row, const char *identity)
{
	struct label stem = format_label("%s %u %s", table, interval->heap, identity), key = stem;
	struct json_object *was;

	/* A client may have several caches that are alike. They are listed in a fixed order. */
	for (unsigned int twin = 1; get_value(interval->now->by_key, key.text); twin++)
		key = format_label("%u %s", twin, stem.text);
	set_value(interval->now->by_key, key.text, json_object_get(row));
	share_row(get_value(interval->now->tables, table), row);

	was = get_value(interval->before->by_key, key.text);
	set_number(row, "heap", interval->heap);
	set_rate(interval, row, was, "growth", "used");
	set_rate(interval, row, was, "block_rate", "blocks");
	return was;
}

static void add_heap(const struct interval *interval, const struct tagheap_list *heap)
{
	struct json_object *holders = read_holders(heap->out_id);
	struct json_object *caches = read_caches(heap->out_id, holders);
	struct json_object *stats = new_object(), *row;

	debugfs_pairs(heap->out_id, "stats", stats);
	set_identity(stats, heap);
	set_real(stats, "fragmentation",
		 fragmentation(get_number(stats, "free"), get_number(stats, "largest_free")));
	if (get_value(stats, "used"))
		set_rate(interval, stats, add(interval, "heaps", stats, ""), "refusal_rate",
			 "refusals");

	for_each_row(row, holders) {
		set_text(row, "name", get_text(row, "owner"));
		add(interval, "clients", row,
		    format_label("%s %s", get_text(row, "id"), get_text(row, "owner")).text);
	}
	for_each_row(row, caches) {
		/* A size class stays the same row as its clients come and go. */
		const char *client = get_number(row, "named") ? get_text(row, "client") : "";

		add(interval, "caches", row, format_label("%s %s %s", client, get_text(row, "size"),
							  get_text(row, "name")).text);
	}
	json_object_put(stats);
	json_object_put(caches);
	json_object_put(holders);
}

void sample_update(struct sample *sample, uint32_t only)
{
	struct sample before = *sample;
	struct tagheap_list heap = {};

	*sample = (struct sample){ new_object(), new_object(), now_ns() };
	add_array(sample->tables, "heaps");
	add_array(sample->tables, "clients");
	add_array(sample->tables, "caches");
	while (next_heap(&heap))
		if (!only || heap.out_id == only)
			add_heap(&(struct interval){ &before, sample, heap.out_id }, &heap);
	sample_free(&before);
}

void sample_free(struct sample *sample)
{
	json_object_put(sample->tables);
	json_object_put(sample->by_key);
}
