// SPDX-License-Identifier: GPL-2.0
#include <linux/tagheap_objects.h>
#include <pwd.h>
#include <sys/ioctl.h>

#include "figures.h"
#include "refusal.h"

static const char *kind_of(const struct tagheap_list *heap)
{
	if (heap->out_flags & TAGHEAP_KERNEL)
		return "kernel";
	return heap->out_flags & TAGHEAP_CONTIGUOUS ? "contiguous" : "user";
}

void set_identity(struct json_object *object, const struct tagheap_list *heap)
{
	const struct passwd *user = getpwuid(heap->out_uid);

	set_number(object, "id", heap->out_id);
	set_text(object, "name", *heap->out_name ? heap->out_name : NULL);
	set_text(object, "kind", kind_of(heap));
	set_number(object, "uid", heap->out_uid);
	set_text(object, "user", user ? user->pw_name : format_label("%u", heap->out_uid).text);
	set_number(object, "clients", heap->out_clients);
	set_number(object, "limit", heap->out_limit);
}

void set_figures(struct json_object *object, struct tagheap *heap)
{
	struct tagheap_object_stats objects = { .size = sizeof(objects) };
	struct tagheap_stats stats = heap_stats(heap);

	set_number(object, "capacity", stats.capacity);
	set_number(object, "minimum", stats.minimum);
	set_number(object, "used", stats.used);
	set_number(object, "free", stats.free);
	set_number(object, "overhead", stats.overhead);
	set_number(object, "bookkeeping", stats.bookkeeping);
	set_number(object, "blocks", stats.blocks);
	set_number(object, "holes", stats.holes);
	set_number(object, "slabs", stats.slabs);
	set_number(object, "largest_free", stats.largest_free);
	set_real(object, "fragmentation", fragmentation(stats.free, stats.largest_free));
	set_number(object, "refusals", stats.refusals);
	set_text(object, "last_cause",
		 stats.last_cause ? describe_cause(stats.last_cause)->name : NULL);

	/* A driver's heap has no objects. */
	if (ioctl(tagheap_client(heap), TAGHEAP_OBJECT_STATS, &objects))
		return;
	set_number(object, "objects", objects.objects);
	set_number(object, "object_bytes", objects.bytes);
	set_number(object, "object_tables", objects.tables);
	set_number(object, "pinned_objects", objects.pinned);
}
