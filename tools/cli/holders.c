// SPDX-License-Identifier: GPL-2.0
#include "debugfs.h"
#include "dump/describe.h"
#include "dump/load.h"
#include "holders.h"

struct label process_label(const struct json_object *row)
{
	return format_process(get_text(row, "command"), get_number(row, "pid"));
}

struct json_object *read_holders(uint32_t heap)
{
	struct json_object *all = debugfs_table(heap, "clients"), *rows = new_array(), *row;

	for_each_row(row, all) {
		const char *kind = get_text(row, "kind");

		if (!strcmp(kind, "writer") || !strcmp(kind, "reader"))
			set_text(row, "owner", process_label(row).text);
		else if (get_number(row, "held"))
			set_text(row, "owner",
				 format_label("(%s)", strcmp(kind, "shared") ? kind : "heap").text);
		else
			continue;
		share_row(rows, row);
	}
	json_object_put(all);
	return rows;
}

struct json_object *read_holders_from_dump(const struct tagheap_list *heap)
{
	struct json_object *rows = new_array();
	struct { u64 held, used, blocks; } *totals;
	struct dump dump;

	take_dump(&dump, heap);
	totals = must(calloc(dump.nr_owners + 1, sizeof(*totals)));
	for (const struct dump_block *b = dump.blocks; b < dump.blocks + dump.nr_blocks; b++) {
		if (b->kind == TAGHEAP_DUMP_HOLE)
			continue;
		totals[b->owner].held += b->each * b->count;
		totals[b->owner].used += dump_block_used(b);
		totals[b->owner].blocks += hweight64(b->live);
	}
	for (u32 i = 0; i < dump.nr_owners; i++) {
		struct json_object *row;

		if (!totals[i].held)
			continue;
		row = add_row(rows);
		set_number(row, "id", dump.owners[i].id);
		set_number(row, "pid", dump.owners[i].pid);
		set_number(row, "held", totals[i].held);
		set_number(row, "used", totals[i].used);
		set_number(row, "blocks", totals[i].blocks);
		set_text(row, "command", *dump.owners[i].command ? dump.owners[i].command : NULL);
		set_text(row, "owner", owner_label(&dump, i).text);
	}
	free(totals);
	dump_free(&dump);
	return rows;
}

struct caches {
	struct json_object *rows;
	struct json_object *classes[TAGHEAP_SMALL_MAX / TAGHEAP_MIN_ALIGN + 1];
};

/* Every client has size classes of its own. Those of one size become one row. */
static bool take_cache(struct json_object *row, void *arg)
{
	static const char *const sums[] = { "live", "capacity", "bytes" };
	uint64_t index = get_number(row, "size") / TAGHEAP_MIN_ALIGN;
	struct caches *caches = arg;
	struct json_object *class;

	if (get_value(row, "name") || index >= ARRAY_SIZE(caches->classes))
		return share_row(caches->rows, row);
	class = caches->classes[index];
	if (!class) {
		caches->classes[index] = row;
		return share_row(caches->rows, row);
	}

	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		set_number(class, sums[i], get_number(class, sums[i]) + get_number(row, sums[i]));
	if (get_number(class, "client") != get_number(row, "client"))
		set_value(class, "client", NULL);
	return false;
}

struct json_object *read_caches(uint32_t heap, struct json_object *holders)
{
	struct json_object *owners = new_object(), *row;
	struct caches caches = { new_array() };

	debugfs_rows(heap, "slabs", take_cache, &caches);
	set_text(owners, "", "(several)");
	for_each_row(row, holders)
		set_text(owners, get_text(row, "id"), get_text(row, "owner"));
	for_each_row(row, caches.rows) {
		uint64_t live = get_number(row, "live");

		set_text(row, "owner", get_text(owners, get_text(row, "client")));
		set_number(row, "used", live * get_number(row, "size"));
		set_number(row, "blocks", live);
		set_real(row, "fill", (double)live / (get_number(row, "capacity") ?: 1));
		set_flag(row, "named", get_value(row, "name"));
		if (!get_value(row, "name"))
			set_text(row, "name", format_label("size-%s", get_text(row, "size")).text);
	}
	json_object_put(owners);
	return caches.rows;
}
