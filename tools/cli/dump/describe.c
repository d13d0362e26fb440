// SPDX-License-Identifier: GPL-2.0
#include <time.h>

#include "describe.h"

#define NS_PER_SECOND 1000000000

static const char *const owner_kinds[] = {
	[TAGHEAP_DUMP_UNKNOWN]	= "unknown",
	[TAGHEAP_DUMP_CLIENT]	= "client",
	[TAGHEAP_DUMP_SHARED]	= "heap",
	[TAGHEAP_DUMP_DRIVER]	= "driver",
	[TAGHEAP_DUMP_MANAGED]	= "objects",
};

static const char *const holder_kinds[DUMP_OWNERS] = {
	[DUMP_NOBODY]		= "garbage",
	[DUMP_SEVERAL]		= "several",
	[DUMP_DIRECTORY]	= "directory",
	[DUMP_EXPORTS]		= "dma-buf",
};

static const char *const root_kinds[] = {
	[TAGHEAP_DUMP_GLOBAL]	= "global",
	[TAGHEAP_DUMP_STACK]	= "stack",
	[TAGHEAP_DUMP_PIN]	= "pin",
	[TAGHEAP_DUMP_EXPORT]	= "dma-buf",
};

struct label owner_label(const struct dump *dump, u32 position)
{
	const struct dump_owner *owner = &dump->owners[position];

	if (owner->kind != TAGHEAP_DUMP_CLIENT)
		return format_label("(%s)", owner_kinds[owner->kind]);
	return format_process(owner->command, owner->pid);
}

static struct label format_time(u64 ns)
{
	time_t seconds = ns / NS_PER_SECOND;
	struct label label = {};
	struct tm parts;

	if (gmtime_r(&seconds, &parts))
		strftime(label.text, sizeof(label.text), "%FT%TZ", &parts);
	return label;
}

struct json_object *describe_dump(struct json_object *row, const struct dump *dump)
{
	set_number(row, "id", dump->id);
	set_text(row, "name", dump->name[0] ? dump->name : NULL);
	set_flag(row, "kernel", dump->flags & TAGHEAP_KERNEL);
	set_number(row, "limit", dump->limit);
	set_text(row, "created", format_time(dump->created).text);
	set_text(row, "taken", format_time(dump->taken).text);
	return row;
}

void print_dump_title(const struct dump *dump)
{
	printf("%s%s at %s%s\n", colour(COLOUR_BOLD), format_heap(dump->id, dump->name).text,
	       format_time(dump->taken).text, colour(COLOUR_RESET));
}

struct json_object *describe_holder(struct json_object *row, const struct dump *dump, u32 holder)
{
	const struct dump_owner *owner;

	if (holder < DUMP_OWNERS) {
		set_text(row, "owner", format_label("(%s)", holder_kinds[holder]).text);
		set_text(row, "owner_kind", holder_kinds[holder]);
		return row;
	}

	owner = &dump->owners[holder - DUMP_OWNERS];
	set_text(row, "owner", owner_label(dump, holder - DUMP_OWNERS).text);
	set_text(row, "owner_kind", owner_kinds[owner->kind]);
	if (owner->kind == TAGHEAP_DUMP_CLIENT) {
		set_number(row, "client", owner->id);
		set_number(row, "pid", owner->pid);
		set_text(row, "command", owner->command);
	}
	return row;
}

void set_handle(struct json_object *row, const char *key, u64 handle)
{
	set_text(row, key, format_label("0x%llx", handle).text);
}

void add_tally(struct json_object *row, const char *prefix, const struct dump_tally *tally)
{
	struct label count = format_label("%scount", prefix);
	struct label bytes = format_label("%sbytes", prefix);

	set_number(row, count.text, get_number(row, count.text) + tally->count);
	set_number(row, bytes.text, get_number(row, bytes.text) + tally->bytes);
	if (tally->example)
		set_handle(row, format_label("%sexample", prefix).text, tally->example);
}

struct json_object *describe_object(struct json_object *row, const struct dump *dump, u32 position)
{
	const struct dump_object *object = &dump->objects[position];

	set_handle(row, "object", object->handle);
	set_text(row, "type", dump->types[object->type].name);
	set_number(row, "bytes", object->bytes);
	set_number(row, "offset", (u64)object->granule * TAGHEAP_MIN_ALIGN);
	return row;
}

struct json_object *describe_root(struct json_object *row, const struct dump *dump, u32 position)
{
	const struct dump_root *root = &dump->roots[position];
	struct label title = format_label("%s", root_kinds[root->kind]);

	set_text(row, "kind", root_kinds[root->kind]);
	describe_holder(row, dump, dump_root_holder(root));
	switch (root->kind) {
	case TAGHEAP_DUMP_GLOBAL:
		set_text(row, "name", dump->entries[root->place].name);
		title = format_label("global '%s'", get_text(row, "name"));
		break;
	case TAGHEAP_DUMP_STACK:
		set_number(row, "stack", root->stack);
		set_number(row, "frame", root->frame);
		set_number(row, "place", root->place);
		title = format_label("%s stack %u frame %u place %u", get_text(row, "owner"),
				     root->stack, root->frame, root->place);
		break;
	case TAGHEAP_DUMP_PIN:
		title = format_label("%s pin", get_text(row, "owner"));
		break;
	case TAGHEAP_DUMP_EXPORT:
		break;
	}
	set_text(row, "root", title.text);
	return row;
}

struct label format_amount(u64 count, const char *noun, u64 bytes)
{
	return format_label("%s (%s)", format_counted(count, noun).text, format_bytes(bytes).text);
}
