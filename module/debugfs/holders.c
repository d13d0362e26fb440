// SPDX-License-Identifier: GPL-2.0
/*
 * The files "clients" and "slabs". A record is the id of a holder, which may have
 * left by the time it is shown. Position 0 is the header.
 */
#include <linux/pid.h>

#include "debugfs.h"
#include "heap/holder.h"

#define ROWS_AT_ONCE 32

static const char *const kinds[] = {
	[TH_HOLDER_WRITER]	= "writer",
	[TH_HOLDER_READER]	= "reader",
	[TH_HOLDER_SHARED]	= "shared",
	[TH_HOLDER_OBJECTS]	= "objects",
	[TH_HOLDER_DRIVER]	= "driver",
};

static void *holders_start(struct seq_file *seq, loff_t *position)
{
	struct th_heap *heap = seq->private;
	unsigned long id = *position;

	if (id && !xa_find(&heap->holders, &id, ULONG_MAX, XA_PRESENT))
		return NULL;
	*position = id;
	return position;
}

static void *holders_next(struct seq_file *seq, void *record, loff_t *position)
{
	++*position;
	cond_resched();
	return holders_start(seq, position);
}

static void holders_stop(struct seq_file *seq, void *record)
{
}

static void show_holder(struct seq_file *seq, const struct th_holder *holder)
{
	struct th_heap *heap = seq->private;
	struct th_usage usage = th_owner_usage(&holder->owner), cached = th_heap_cached(heap, NULL);

	seq_printf(seq, "%6u %-7s %7d %12llu %10llu %12llu %9llu ", th_owner_id(&holder->owner),
		   kinds[holder->kind], pid_vnr(holder->pid),
		   th_heap_scale(heap, th_holder_held(holder)), holder->pinned,
		   th_heap_scale(heap, usage.bytes - cached.bytes), usage.count - cached.count);
	if (holder->quota == TH_NO_QUOTA)
		seq_printf(seq, "%10s ", "none");
	else
		seq_printf(seq, "%10llu ", holder->quota);
	th_show_name(seq, holder->command);
}

static int clients_show(struct seq_file *seq, void *record)
{
	struct th_heap *heap = seq->private;
	const struct th_holder *holder;
	u32 id = *(loff_t *)record;

	if (!id) {
		seq_printf(seq, "%6s %-7s %7s %12s %10s %12s %9s %10s %s\n", "id", "kind", "pid",
			   "held", "pinned", "used", "blocks", "quota", "command");
		return 0;
	}

	if (th_heap_lock_killable(heap))
		return -EINTR;
	holder = xa_load(&heap->holders, id);
	if (holder)
		show_holder(seq, holder);
	th_heap_unlock(heap);
	return 0;
}

static void show_bin(struct seq_file *seq, u32 id, struct th_bin *bin)
{
	u32 live = bin->live - th_heap_cached(seq->private, bin).count;

	seq_printf(seq, "%6u %7llu %7llu %9u %9u %12llu ", id, th_bytes(bin->size),
		   th_bytes(BIT(bin->order)), live, bin->capacity,
		   th_bytes(bin->size) * bin->capacity);
	th_show_name(seq, bin->named ? container_of(bin, struct th_cache, bin)->name : "");
}

/* Show some of a holder's bins, from number @first on. Returns whether there are more. */
static bool show_bins(struct seq_file *seq, const struct th_holder *holder, unsigned int first)
{
	unsigned int number = 0;
	struct th_bin *bin;

	th_for_each_bin(bin, &holder->owner) {
		if (number == first + ROWS_AT_ONCE)
			return true;
		if (number++ >= first)
			show_bin(seq, th_owner_id(&holder->owner), bin);
	}
	return false;
}

static int slabs_show(struct seq_file *seq, void *record)
{
	struct th_heap *heap = seq->private;
	u32 id = *(loff_t *)record;
	bool more = id;

	if (!id)
		seq_printf(seq, "%6s %7s %7s %9s %9s %12s %s\n", "client", "size", "align", "live",
			   "capacity", "bytes", "name");

	for (unsigned int first = 0; more; first += ROWS_AT_ONCE) {
		const struct th_holder *holder;

		if (th_heap_lock_killable(heap))
			return -EINTR;
		holder = xa_load(&heap->holders, id);
		more = holder && show_bins(seq, holder, first);
		th_heap_unlock(heap);
	}
	return 0;
}

const struct seq_operations th_clients_ops = {
	.start = holders_start,
	.next = holders_next,
	.stop = holders_stop,
	.show = clients_show,
};

const struct seq_operations th_slabs_ops = {
	.start = holders_start,
	.next = holders_next,
	.stop = holders_stop,
	.show = slabs_show,
};
