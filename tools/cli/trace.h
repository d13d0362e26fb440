/* SPDX-License-Identifier: GPL-2.0 */
/* The reader of allocation traces. docs/command.md has the format. */
#ifndef _TAGHEAP_TRACE_H
#define _TAGHEAP_TRACE_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define TRACE_MAX_OPS	(1U << 30)
#define TRACE_MAX_LINE	200		/* bytes, without comments and repeated blanks */

enum __attribute__((packed)) trace_kind {
	TRACE_ALLOC,
	TRACE_RESIZE,
	TRACE_FREE,
};

/**
 * struct trace_op - an operation that is known to be valid
 * @size: bytes, at least 1; 0 in a free
 * @id: the block, below trace.ids. It is live unless this allocates it.
 * @kind: what to do
 * @align_order: base-2 logarithm of the alignment, if an allocation has one
 */
struct trace_op {
	uint64_t size;
	uint32_t id;
	enum trace_kind kind;
	uint8_t align_order;
};

/**
 * struct trace - a trace in memory
 * @ops: the file's operations, then a free of each block that they leave live
 * @lines: for each of the file's, its line
 * @count: how many are the file's
 * @total: how many there are; after them all, the allocator is empty again
 * @null_frees: frees of NULL, which are not in @ops
 * @ids: most blocks live at once. Ids are renumbered and reused, to index an array.
 * @peak_live: most requested bytes live at once
 * @peak_op: how many operations it takes to get there
 * @error: why reading failed, with the file and line
 */
struct trace {
	struct trace_op *ops;
	uint32_t *lines;
	size_t count;
	size_t total;
	size_t null_frees;
	uint32_t ids;
	uint64_t peak_live;
	size_t peak_op;
	char error[1024];
};

/* These return 0, or -1 with only @trace->error set. The path "-" is standard input. */
int trace_load(struct trace *trace, const char *path);
int trace_read(struct trace *trace, FILE *file, const char *name);
void trace_free(struct trace *trace);

#endif /* _TAGHEAP_TRACE_H */
