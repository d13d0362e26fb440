/* SPDX-License-Identifier: GPL-2.0 */
/* The objects layer on a pool of its own, for tests in the kernel and in user space. */
#ifndef _TAGHEAP_TESTS_OBJECTS_BED_H
#define _TAGHEAP_TESTS_OBJECTS_BED_H

#include "objects/audit.h"
#include "objects/payload.h"
#include "objects/program.h"

/**
 * struct th_bed - a heap of a fixed size
 * @pool: its pool
 * @owner: of the payloads
 * @objects: its objects
 * @memory: what payloads lie in, or NULL if nothing reads them
 */
struct th_bed {
	struct th_pool pool;
	struct th_owner owner;
	struct th_objects objects;
	u8 *memory;
};

static inline void th_bed_move(struct th_objects *objects, u64 to, u64 from, u64 bytes)
{
	u8 *memory = container_of(objects, struct th_bed, objects)->memory;

	if (memory)
		memmove(memory + to, memory + from, bytes);
}

/* @bed is zeroed. Whatever the result, th_bed_destroy() must follow. */
static inline int th_bed_init(struct th_bed *bed, u64 bytes, u8 *memory)
{
	int err;

	bed->memory = memory;
	th_pool_init(&bed->pool, TAGHEAP_SEGREGATED);
	th_owner_init(&bed->owner, &bed->pool, 0);
	th_objects_init(&bed->objects, &bed->owner, th_bed_move);
	err = th_blocks_prepare(&bed->pool.blocks, 0, th_granules(bytes), GFP_KERNEL);
	if (!err)
		th_blocks_add(&bed->pool.blocks, 0, th_granules(bytes));
	return err;
}

static inline void th_bed_destroy(struct th_bed *bed)
{
	th_objects_destroy(&bed->objects);
	th_pool_destroy(&bed->pool);
}

/* Returns the type's id, or an error. */
static inline int th_bed_type(struct th_bed *bed, const struct tagheap_type *from)
{
	struct th_type *type = kzalloc(sizeof(*type), GFP_KERNEL);
	int id;

	if (!type)
		return -ENOMEM;
	id = th_type_init(type, from) ?: th_type_register(&bed->objects, type);
	if (!type->id)
		kfree(type);
	return id;
}

/* Returns a stack for kvfree(), or NULL. */
static inline struct th_stack *th_bed_stack(struct th_bed *bed, u32 depth)
{
	struct th_stack *stack = th_stack_alloc(depth, GFP_KERNEL);

	if (stack)
		th_stack_add(&bed->objects, stack);
	return stack;
}

/* Supply what a program lacks after @err: -EAGAIN if it can go on, or else the error. */
static inline int th_bed_supply(struct th_bed *bed, struct th_program *program, int err)
{
	struct th_lack *lack = &program->lack;

	if (err == -ENOBUFS)
		return th_slabs_stock(&bed->pool.slabs, 1, GFP_KERNEL) ?: -EAGAIN;
	if (err != -ENOMEM)
		return err;
	if (lack->kind == TH_LACK_PIN)
		return th_pins_fill(program->pins, lack->size, GFP_KERNEL) ?: -EAGAIN;
	if (th_tables_plan(&bed->objects, lack, U64_MAX) < 0)
		return -EOVERFLOW;
	do {
		err = th_tables_fill(&bed->objects, lack, GFP_KERNEL);
	} while (err == -EAGAIN);
	th_tables_open(&bed->objects, lack);
	return err ?: -EAGAIN;
}

/* Run a program that has no pins and copies no payload. Returns 0 or its error. */
static inline int th_bed_run(struct th_bed *bed, struct th_stack *stack,
			     struct tagheap_object_op *ops, size_t count)
{
	struct th_program program = {
		.objects = &bed->objects, .stack = stack, .op = ops, .end = ops + count,
	};
	int err;

	do {
		int budget = TH_SLICE;

		err = th_bed_supply(bed, &program, th_program_run(&program, &budget));
	} while (err == -EAGAIN);
	return err;
}

/* Take all the steps of a call that has a budget, which this names. */
#define th_bed_finish(call) do {	\
	int budget;			\
	do {				\
		budget = TH_SLICE;	\
	} while (!(call));		\
} while (0)

static inline void th_bed_collect(struct th_bed *bed)
{
	u64 goal = th_collect_goal(&bed->objects);

	th_bed_finish(th_collect(&bed->objects, goal, &budget));
}

static inline void th_bed_compact(struct th_bed *bed)
{
	u64 goal = th_compact_goal(&bed->objects);

	th_bed_finish(th_compact(&bed->objects, goal, &budget));
}

/* Run both checkers. Returns the fault, or NULL. */
static inline const char *th_bed_check(struct th_bed *bed)
{
	struct th_audit audit = {};

	th_bed_finish(th_audit_step(&audit, &bed->objects, &budget, false) != TH_CHECK_MORE);
	return th_check_pool(&bed->pool) ?: audit.fault;
}

#endif /* _TAGHEAP_TESTS_OBJECTS_BED_H */
