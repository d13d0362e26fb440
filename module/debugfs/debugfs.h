/* SPDX-License-Identifier: GPL-2.0 */
/* docs/debugfs.md has the formats. Each show function finds its heap in seq_file.private. */
#ifndef _TAGHEAP_DEBUGFS_H
#define _TAGHEAP_DEBUGFS_H

#include <linux/seq_file.h>

#include "heap/heap.h"

void th_debugfs_init(void);
void th_debugfs_exit(void);

void th_show_name(struct seq_file *seq, const char *name);
const char *th_heap_kind(u32 flags);

int th_stats_show(struct seq_file *seq, void *unused);
int th_failures_show(struct seq_file *seq, void *unused);
int th_freelists_show(struct seq_file *seq, void *unused);
int th_map_show(struct seq_file *seq, void *unused);
int th_types_show(struct seq_file *seq, void *unused);
int th_collector_show(struct seq_file *seq, void *unused);

extern const struct seq_operations th_clients_ops;
extern const struct seq_operations th_slabs_ops;

#endif /* _TAGHEAP_DEBUGFS_H */
