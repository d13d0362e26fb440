// SPDX-License-Identifier: GPL-2.0
#include "breakdown.h"

struct breakdown add_breakdown(struct json_object *report)
{
	struct breakdown breakdown = { .index = new_object() };

	breakdown.blocks = add_object(report, "blocks");
	breakdown.objects = add_object(report, "objects");
	breakdown.types = add_array(report, "types");
	breakdown.caches = add_array(report, "caches");
	breakdown.owners = add_array(report, "owners");
	return breakdown;
}

/* The row of @rows for @identity, which is made if it is missing. */
static struct json_object *find_row(struct breakdown *breakdown, struct json_object *rows,
				    struct label identity)
{
	if (!get_value(breakdown->index, identity.text))
		set_value(breakdown->index, identity.text, json_object_get(add_row(rows)));
	return get_value(breakdown->index, identity.text);
}

/* What tells a holder from the others in any dump. No user's text is in it. */
static struct label holder_identity(const struct dump *dump, u32 holder)
{
	const struct dump_owner *owner;

	if (holder < DUMP_OWNERS)
		return format_label("holder %u", holder);
	owner = &dump->owners[holder - DUMP_OWNERS];
	return format_label("owner %u %u %u", owner->kind, owner->id, owner->pid);
}

void add_census(struct breakdown *breakdown, const char *prefix, const struct dump *dump,
		const u32 *holders, const struct dump *except)
{
	struct dump_census *census = must(dump_census(dump, holders, except));
	struct json_object *row;

	add_tally(breakdown->blocks, prefix, &census->blocks);
	add_tally(breakdown->objects, prefix, &census->objects);

	for (u32 i = 0; i < dump->nr_types; i++) {
		const char *name = dump->types[i].name;

		if (!census->types[i].count)
			continue;
		row = find_row(breakdown, breakdown->types, format_label("type %s", name));
		set_text(row, "type", name);
		add_tally(row, prefix, &census->types[i]);
	}
	for (u32 i = 0; i < dump->nr_caches; i++) {
		const char *name = dump->caches[i].name;
		u32 holder = DUMP_OWNERS + dump->caches[i].owner;

		if (!census->caches[i].count)
			continue;
		row = find_row(breakdown, breakdown->caches,
			       format_label("%s: %s", holder_identity(dump, holder).text, name));
		set_text(row, "cache", name);
		add_tally(describe_holder(row, dump, holder), prefix, &census->caches[i]);
	}
	for (u32 holder = 0; holder < DUMP_OWNERS + dump->nr_owners; holder++) {
		if (!census->holders[holder].count)
			continue;
		row = find_row(breakdown, breakdown->owners, holder_identity(dump, holder));
		add_tally(describe_holder(row, dump, holder), prefix, &census->holders[holder]);
	}
	free(census);
}
