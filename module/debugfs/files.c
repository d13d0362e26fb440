// SPDX-License-Identifier: GPL-2.0
/*
 * The debugfs tree. A heap's files hold no reference to it: debugfs waits for
 * their readers when the heap's release removes them.
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/string_helpers.h>

#include "debugfs.h"
#include "heap/registry.h"

/* A file is one call of @show, or else the records of @ops. */
static const struct heap_file {
	const char *name;
	int (*show)(struct seq_file *seq, void *unused);
	const struct seq_operations *ops;
} heap_files[] = {
	{ "stats", th_stats_show },
	{ "freelists", th_freelists_show },
	{ "slabs", .ops = &th_slabs_ops },
	{ "map", th_map_show },
	{ "clients", .ops = &th_clients_ops },
	{ "failures", th_failures_show },
	{ "types", th_types_show },
	{ "collector", th_collector_show },
};

/* Room for any file that is one call, so that no walk of a heap is repeated. */
#define SHOW_BYTES (64 << 10)

static struct dentry *root;

/* End a row with a user's text. */
void th_show_name(struct seq_file *seq, const char *name)
{
	seq_putc(seq, '"');
	seq_escape_str(seq, name, ESCAPE_HEX | ESCAPE_NAP | ESCAPE_APPEND, "\\\"");
	seq_puts(seq, "\"\n");
}

const char *th_heap_kind(u32 flags)
{
	if (flags & TAGHEAP_KERNEL)
		return "kernel";
	return flags & TAGHEAP_CONTIGUOUS ? "contiguous" : "default";
}

/* The position is an id, and each record holds its heap. Position 0 is the header. */
static void *heaps_start(struct seq_file *seq, loff_t *position)
{
	struct th_heap *heap;

	if (!*position)
		return SEQ_START_TOKEN;
	heap = th_registry_next(*position - 1, INVALID_UID);
	if (heap)
		*position = heap->id;
	return heap;
}

static void heaps_stop(struct seq_file *seq, void *record)
{
	if (record && record != SEQ_START_TOKEN)
		th_heap_put(record);
}

static void *heaps_next(struct seq_file *seq, void *record, loff_t *position)
{
	heaps_stop(seq, record);
	++*position;
	return heaps_start(seq, position);
}

static int heaps_show(struct seq_file *seq, void *record)
{
	struct tagheap_list entry;

	if (record == SEQ_START_TOKEN) {
		seq_puts(seq, "    id kind          uid clients     capacity        limit name\n");
		return 0;
	}
	th_registry_describe(record, &entry);
	seq_printf(seq, "%6u %-10s %6u %7u %12llu %12llu ", entry.out_id,
		   th_heap_kind(entry.out_flags), entry.out_uid, entry.out_clients,
		   entry.out_capacity, entry.out_limit);
	th_show_name(seq, entry.out_name);
	return 0;
}

static const struct seq_operations heaps_sops = {
	.start = heaps_start,
	.next = heaps_next,
	.stop = heaps_stop,
	.show = heaps_show,
};

DEFINE_SEQ_ATTRIBUTE(heaps);

/* The inode has the heap, and the name says which of its files this is. */
static const struct heap_file *kind_of(const struct file *file)
{
	const struct heap_file *kind = heap_files;

	while (strcmp(kind->name, file->f_path.dentry->d_name.name))
		kind++;
	return kind;
}

static int heap_file_open(struct inode *inode, struct file *file)
{
	const struct heap_file *kind = kind_of(file);
	int err;

	if (kind->show)
		return single_open_size(file, kind->show, inode->i_private, SHOW_BYTES);
	err = seq_open(file, kind->ops);
	if (!err)
		((struct seq_file *)file->private_data)->private = inode->i_private;
	return err;
}

static int heap_file_release(struct inode *inode, struct file *file)
{
	return kind_of(file)->show ? single_release(inode, file) : seq_release(inode, file);
}

static const struct file_operations heap_file_fops = {
	.owner = THIS_MODULE,
	.open = heap_file_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = heap_file_release,
};

static int heap_changed(struct notifier_block *block, unsigned long event, void *data)
{
	struct th_heap *heap = data;
	char name[sizeof("4294967295")];

	if (event == TH_HEAP_REMOVED) {
		debugfs_remove(heap->debugfs);
		return NOTIFY_OK;
	}

	snprintf(name, sizeof(name), "%u", heap->id);
	heap->debugfs = debugfs_create_dir(name, root);
	for (size_t i = 0; i < ARRAY_SIZE(heap_files); i++)
		debugfs_create_file(heap_files[i].name, 0444, heap->debugfs, heap, &heap_file_fops);
	return NOTIFY_OK;
}

static struct notifier_block watcher = { .notifier_call = heap_changed };

void __init th_debugfs_init(void)
{
	root = debugfs_create_dir("tagheap", NULL);
	debugfs_create_file("heaps", 0444, root, NULL, &heaps_fops);
	blocking_notifier_chain_register(&th_registry_watchers, &watcher);
}

void th_debugfs_exit(void)
{
	blocking_notifier_chain_unregister(&th_registry_watchers, &watcher);
	debugfs_remove(root);
}
