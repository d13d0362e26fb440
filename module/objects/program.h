/* SPDX-License-Identifier: GPL-2.0 */
/* Programs: operations run in order on a root stack, with no jumps. */
#ifndef _TAGHEAP_PROGRAM_H
#define _TAGHEAP_PROGRAM_H

#include "roots.h"

/**
 * struct th_transfer - work on a payload, which the caller does with the heap unlocked
 * @object: whose it is; pinned meanwhile
 * @offset: where it starts in the heap
 * @bytes: how many to read, write or, for TAGHEAP_OBJ_NEW, zero
 */
struct th_transfer {
	struct th_object object;
	u64 offset;
	u64 bytes;
};

/**
 * struct th_program - a program that is under way
 * @objects: the heap's objects
 * @stack: its stack, which nothing else uses meanwhile
 * @pins: its client's
 * @pin_limit: most that th_pins.bytes may come to
 * @op: the next operation
 * @end: past the last one
 * @effort: how far the next TAGHEAP_OBJ_NEW searches for a hole
 * @read_only: it may not change objects
 * @reaping: it has doomed more than one budget could finish
 * @transfer: what is left of @op after -EINPROGRESS
 * @lack: what @op lacks after -ENOSPC, -ENOBUFS, -EDQUOT or -ENOMEM
 */
struct th_program {
	struct th_objects *objects;
	struct th_stack *stack;
	struct th_pins *pins;
	u64 pin_limit;
	struct tagheap_object_op *op;
	struct tagheap_object_op *end;
	enum th_effort effort;
	bool read_only;
	bool reaping;
	struct th_transfer transfer;
	struct th_lack lack;
};

int th_program_run(struct th_program *program, int *budget);
void th_program_transferred(struct th_program *program, bool done);

#endif /* _TAGHEAP_PROGRAM_H */
