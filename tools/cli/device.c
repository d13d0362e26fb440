// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "device.h"

bool module_is_loaded(void)
{
	return !access("/sys/module/tagheap", F_OK);
}

void die_of_library(void)
{
	if (errno == ENODEV && module_is_loaded())
		die("the module is loaded, but %s is missing. In a container, pass the device in",
		    TAGHEAP_DEVICE);
	die("%s", tagheap_error());
}

bool next_heap(struct tagheap_list *heap)
{
	int found = tagheap_list(heap);

	if (found < 0)
		die_of_library();
	return found;
}

/* The user's own names come first, then ids, so no other user can shadow either. */
struct tagheap_list find_heap(const char *operand)
{
	struct tagheap_list heap = {}, by_id = {}, by_name = {};
	unsigned int namesakes = 0;
	uint64_t id;

	if (!parse_number(operand, &id))
		id = 0;
	while (next_heap(&heap)) {
		if (heap.out_id == id)
			by_id = heap;
		if (!*operand || strcmp(heap.out_name, operand))
			continue;
		if (heap.out_uid == geteuid() && !(heap.out_flags & TAGHEAP_KERNEL))
			return heap;
		by_name = heap;
		namesakes++;
	}

	if (by_id.out_id)
		return by_id;
	if (namesakes > 1)
		die("%u heaps are named '%s'. Give an id from 'tagheap list'", namesakes, operand);
	if (!namesakes)
		die("no heap '%s'. 'tagheap list' shows %s", operand,
		    geteuid() ? "yours; only root sees the others" : "what there is");
	return by_name;
}

struct tagheap *try_join_heap(const struct tagheap_list *heap, uint32_t flags)
{
	struct tagheap_open settings = { .flags = flags, .id = heap->out_id };
	struct tagheap *joined;

	if (heap->out_flags & TAGHEAP_KERNEL && !(flags & TAGHEAP_READ_ONLY))
		die("%s is a driver's, and can only be looked at", heap_title(heap).text);
	joined = tagheap_open_with(NULL, &settings);
	if (!joined && errno != ENOENT)
		die_of_library();
	if (joined && tagheap_flags(joined) & ~flags & TAGHEAP_READ_ONLY)
		die("%s has no name, so only its own clients and root may change it",
		    heap_title(heap).text);
	return joined;
}

struct tagheap *join_heap(const struct tagheap_list *heap, uint32_t flags)
{
	struct tagheap *joined = try_join_heap(heap, flags);

	if (!joined)
		die("%s has just gone", heap_title(heap).text);
	return joined;
}

struct tagheap_stats heap_stats(struct tagheap *heap)
{
	struct tagheap_stats stats;

	if (tagheap_stats(heap, &stats))
		die_of_library();
	return stats;
}

struct label heap_title(const struct tagheap_list *heap)
{
	return format_heap(heap->out_id, heap->out_name);
}
