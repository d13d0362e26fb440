/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The objects of a user heap: the objects layer, with a lock, memory and clients.
 *
 * Lock order:
 *   th_managed.tables_lock
 *     the heap's locks
 *
 * A function that is called with the heap locked returns so, but may have let go
 * of the lock meanwhile.
 */
#ifndef _TAGHEAP_MANAGED_H
#define _TAGHEAP_MANAGED_H

#include <linux/sched/clock.h>

#include "client/call.h"
#include "objects/roots.h"

/* Bucket n counts the pauses of under 2^n microseconds; the last, all the rest. */
#define TH_PAUSE_BUCKETS 16

/**
 * struct th_managed - a heap's objects; under the heap's lock
 * @user: the heap; constant
 * @tables_lock: serializes the filling and shrinking of the tables, and of all pins
 * @charged: bytes of the tables that count against the heap's limit; under @tables_lock
 * @collect_at: once the objects take this many bytes, growth waits for a collection
 * @globals: the objects that the directory names
 * @exports: the pins of dma-bufs
 * @longest_pause: in nanoseconds
 * @pauses: a histogram
 * @holder: owns the payloads
 * @objects: the objects
 */
struct th_managed {
	struct th_user *user;
	struct mutex tables_lock;	/* taken before any of the heap's */
	u64 charged;
	u64 collect_at;
	struct th_stack *globals;
	struct th_pins exports;
	u64 longest_pause;
	u64 pauses[TH_PAUSE_BUCKETS];
	struct th_holder holder;
	struct th_objects objects;
};

/**
 * struct th_slice - one hold of the heap's lock, in work that takes many
 * @start: when it began, by local_clock()
 * @budget: what is left of it
 */
struct th_slice {
	u64 start;
	int budget;
};

static inline struct th_slice th_slice_begin(void)
{
	return (struct th_slice){ local_clock(), TH_SLICE };
}

/* The objects of any heap, or NULL if it has never had a type or a stack. */
static inline struct th_managed *th_managed(struct th_heap *heap)
{
	/* Pairs with th_managed_prepare(). */
	return th_heap_is_kernel(heap) ? NULL : smp_load_acquire(&th_user(heap)->managed);
}

static inline struct th_heap *th_managed_heap(const struct th_managed *managed)
{
	return &managed->user->heap;
}

/* Undo th_stack_claim(). This needs no lock. */
static inline void th_stack_unclaim(struct th_stack *stack)
{
	/* Pairs with th_stack_claim(). */
	smp_store_release(&stack->claimed, false);
}

/* managed.c */
struct th_managed *th_managed_prepare(struct th_user *user);
void th_managed_destroy(struct th_managed *managed);
void th_managed_stats(struct th_heap *heap, struct tagheap_object_stats *stats);
int th_managed_check(struct th_heap *heap, struct tagheap_check *result);
int th_slice_yield(struct th_managed *managed, struct th_slice *slice);

/* reclaim.c */
void th_managed_reap(struct th_managed *managed);
int th_managed_collect(struct th_managed *managed);
int th_managed_compact(struct th_managed *managed);
int th_managed_pace(struct th_managed *managed);
int th_managed_reclaim(struct th_managed *managed, struct th_need *need, int err);

/* supply.c */
int th_managed_supply(struct th_managed *managed, struct th_lack *lack, struct th_need *need);
int th_managed_supply_pin(struct th_managed *managed, struct th_pins *pins, u32 index);
int th_managed_shrink(struct th_managed *managed);

/* holds.c */
int th_stack_create(struct th_call *call, void *argument);
int th_stack_destroy(struct th_call *call, void *argument);
struct th_stack *th_stack_claim(struct th_client *client, u32 id);
void th_roots_release(struct th_client *client);
int th_global_add(struct th_user *user, u64 handle);
void th_global_remove(struct th_user *user, u64 handle);
int th_export_object(struct th_call *call, void *argument);

/* run.c */
int th_run(struct th_call *call, void *argument);

/* commands.c */
extern const struct th_command th_object_commands[TH_GROUP_SIZE];

#endif /* _TAGHEAP_MANAGED_H */
