// SPDX-License-Identifier: GPL-2.0
#include <kernel_shim.h>

#include "refusal.h"

static const struct cause causes[] = {
	[TAGHEAP_CAUSE_NONE] = {
		"unknown", "the module gave a cause that this tool does not know",
		"Use the tool that came with the module.",
	},
	[TAGHEAP_CAUSE_LIMIT] = {
		"limit", "the heap is too full for it, and may not grow enough",
		"If one holder keeps growing in 'tagheap top', it leaks. Else raise the limit.",
	},
	[TAGHEAP_CAUSE_FRAGMENTATION] = {
		"fragmentation", "there is enough free space, but not in one hole",
		"'tagheap map --by owner' shows what parts the holes. 'compact' moves objects.",
	},
	[TAGHEAP_CAUSE_QUOTA] = {
		"quota", "the client has used up its quota",
		"If it keeps growing in 'tagheap top', it leaks. Else raise its quota.",
	},
	[TAGHEAP_CAUSE_CGROUP] = {
		"cgroup", "the cgroup of the heap's creator is at its memory limit",
		"Raise its memory.max, or 'tagheap trim' the other heaps that it made.",
	},
	[TAGHEAP_CAUSE_CONTIGUITY] = {
		"contiguity", "no physically contiguous range of that size was to be had",
		"Create the heap early, with a minimum size. Above 4 MiB that needs root.",
	},
	[TAGHEAP_CAUSE_MEMORY] = {
		"memory", "the system is out of memory",
		"'tagheap trim' gives back what heaps have free.",
	},
	[TAGHEAP_CAUSE_ATOMIC] = {
		"atomic", "the heap had to grow, and the driver's call could not sleep",
		"The driver should give its heap a larger minimum size.",
	},
};

const struct cause *describe_cause(enum tagheap_cause cause)
{
	return &causes[cause < ARRAY_SIZE(causes) ? cause : TAGHEAP_CAUSE_NONE];
}

const struct cause *cause_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (!strcmp(causes[i].name, name))
			return &causes[i];
	return &causes[TAGHEAP_CAUSE_NONE];
}
