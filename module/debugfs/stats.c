// SPDX-License-Identifier: GPL-2.0
/* The files "stats" and "failures". */
#include <linux/ktime.h>
#include <linux/math64.h>

#include "debugfs.h"
#include "heap/registry.h"

#define FIGURE(member) { #member, offsetof(struct tagheap_stats, member) }

static const struct {
	const char *name;
	size_t offset;
} figures[] = {
	FIGURE(limit), FIGURE(minimum), FIGURE(capacity), FIGURE(used), FIGURE(free),
	FIGURE(overhead), FIGURE(largest_free), FIGURE(blocks), FIGURE(holes), FIGURE(slabs),
	FIGURE(ranges), FIGURE(bookkeeping), FIGURE(peak_footprint), FIGURE(searches),
	FIGURE(visits), FIGURE(refusals),
};

static const char *const policies[] = {
	[TAGHEAP_SEGREGATED]	= "segregated",
	[TAGHEAP_EXPLICIT]	= "explicit",
	[TAGHEAP_IMPLICIT]	= "implicit",
};

static const char *const causes[] = {
	[TAGHEAP_CAUSE_NONE]		= "none",
	[TAGHEAP_CAUSE_LIMIT]		= "limit",
	[TAGHEAP_CAUSE_FRAGMENTATION]	= "fragmentation",
	[TAGHEAP_CAUSE_QUOTA]		= "quota",
	[TAGHEAP_CAUSE_CGROUP]		= "cgroup",
	[TAGHEAP_CAUSE_CONTIGUITY]	= "contiguity",
	[TAGHEAP_CAUSE_MEMORY]		= "memory",
	[TAGHEAP_CAUSE_ATOMIC]		= "atomic",
};

int th_stats_show(struct seq_file *seq, void *unused)
{
	struct th_heap *heap = seq->private;
	struct tagheap_stats stats = {};
	struct tagheap_list entry;
	u32 permille = 0;

	th_registry_describe(heap, &entry);
	th_heap_lock_to_look(heap);
	th_heap_stats(heap, &stats);
	th_heap_unlock(heap);

	seq_printf(seq, "%-15s", "name");
	th_show_name(seq, entry.out_name);
	seq_printf(seq, "%-15s%s\n", "kind", th_heap_kind(heap->flags));
	seq_printf(seq, "%-15s%s\n", "policy", policies[stats.policy]);
	seq_printf(seq, "%-15s%u\n", "clients", stats.clients);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		seq_printf(seq, "%-15s%llu\n", figures[i].name,
			   *(u64 *)((void *)&stats + figures[i].offset));
	if (stats.free)
		permille = DIV64_U64_ROUND_CLOSEST((stats.free - stats.largest_free) * 1000,
						   stats.free);
	seq_printf(seq, "%-15s%u.%03u\n", "fragmentation", permille / 1000, permille % 1000);
	return 0;
}

int th_failures_show(struct seq_file *seq, void *unused)
{
	struct th_heap *heap = seq->private;
	u64 now;

	seq_printf(seq, "%9s %7s %12s %8s %12s %12s %-13s %s\n", "age_ms", "pid", "bytes", "align",
		   "largest_free", "free", "cause", "command");
	th_heap_lock_to_look(heap);
	now = ktime_get_ns();
	for (u64 n = heap->refusals - min_t(u64, heap->refusals, TH_REFUSALS); n < heap->refusals;
	     n++) {
		const struct th_refusal *refusal = &heap->refused[n % TH_REFUSALS];

		seq_printf(seq, "%9llu %7d %12llu %8llu %12llu %12llu %-13s ",
			   div_u64(now - refusal->time, NSEC_PER_MSEC), refusal->pid,
			   refusal->bytes, refusal->align, refusal->largest_free, refusal->free,
			   causes[refusal->cause]);
		th_show_name(seq, refusal->command);
	}
	th_heap_unlock(heap);
	return 0;
}
