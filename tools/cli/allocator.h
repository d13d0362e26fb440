/* SPDX-License-Identifier: GPL-2.0 */
/* What a trace is replayed against: the module, or its allocator built into this program. */
#ifndef _TAGHEAP_ALLOCATOR_H
#define _TAGHEAP_ALLOCATOR_H

#include <linux/tagheap.h>
#include <stdbool.h>

#include "trace.h"

/**
 * struct allocator - an open heap
 * @base: where offset 0 is mapped
 * @end: no block may reach past this offset
 * @id: the heap's id in the module, or 0
 * @step: perform one operation on the block whose offset is, or will be, at
 *	@offset. Returns 0, or an errno with nothing changed.
 * @run: perform @count operations as fast as can be, with each block's offset
 *	in @offsets, and ignore the results
 * @stats: get the heap's figures
 * @check: run the checker. Returns NULL, or what is broken.
 * @close: free the heap and this
 */
struct allocator {
	char *base;
	uint64_t end;
	uint32_t id;
	int (*step)(struct allocator *allocator, const struct trace_op *op, uint64_t *offset);
	void (*run)(struct allocator *allocator, const struct trace_op *ops, size_t count,
		    uint64_t *offsets);
	struct tagheap_stats (*stats)(struct allocator *allocator);
	const char *(*check)(struct allocator *allocator);
	void (*close)(struct allocator *allocator);
};

/* These exit on failure. */
struct allocator *open_native_allocator(enum tagheap_policy policy, uint64_t limit);
struct allocator *open_device_allocator(enum tagheap_policy policy, uint64_t limit);

#endif /* _TAGHEAP_ALLOCATOR_H */
