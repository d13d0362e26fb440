// SPDX-License-Identifier: GPL-2.0
/* The files "types" and "collector". */
#include "debugfs.h"
#include "managed/managed.h"

int th_types_show(struct seq_file *seq, void *unused)
{
	struct th_heap *heap = seq->private;
	const struct th_managed *managed = th_managed(heap);

	seq_printf(seq, "%4s %10s %7s %9s %-5s %10s %12s %s\n", "id", "size", "align", "slots",
		   "array", "objects", "bytes", "name");
	for (u32 id = 1; managed; id++) {
		static const char *const arrays[] = { "no", "bytes", "slots", "both" };
		const struct th_type *found;
		struct tagheap_type type;

		if (th_heap_lock_killable(heap))
			return -EINTR;
		found = th_type_find(&managed->objects, id, NULL);
		if (found)
			th_type_describe(found, &type);
		th_heap_unlock(heap);
		if (!found)
			break;

		seq_printf(seq, "%4u %10llu %7llu %9u %-5s %10llu %12llu ", id, type.bytes,
			   type.align, type.slots, arrays[type.flags], type.out_objects,
			   type.out_bytes);
		th_show_name(seq, type.name);
	}
	return 0;
}

#define SHOW(seq, stats, member) seq_printf(seq, "%-22s%llu\n", #member, (u64)(stats).member)

int th_collector_show(struct seq_file *seq, void *unused)
{
	struct th_heap *heap = seq->private;
	const struct th_managed *managed = th_managed(heap);
	struct tagheap_object_stats stats = {};
	u64 pauses[TH_PAUSE_BUCKETS] = {};

	if (th_heap_lock_killable(heap))
		return -EINTR;
	th_managed_stats(heap, &stats);
	if (managed)
		memcpy(pauses, managed->pauses, sizeof(pauses));
	th_heap_unlock(heap);

	SHOW(seq, stats, objects);
	SHOW(seq, stats, bytes);
	SHOW(seq, stats, slots);
	SHOW(seq, stats, pinned);
	SHOW(seq, stats, tables);
	SHOW(seq, stats, collections);
	SHOW(seq, stats, compactions);
	SHOW(seq, stats, freed_by_count);
	SHOW(seq, stats, freed_by_tracing);
	SHOW(seq, stats, moved);
	SHOW(seq, stats, longest_pause);
	for (unsigned int i = 0; i < TH_PAUSE_BUCKETS; i++) {
		char key[22];

		snprintf(key, sizeof(key), "pauses_from_%luus", BIT(i) / 2);
		seq_printf(seq, "%-22s%llu\n", key, pauses[i]);
	}
	return 0;
}
