/* SPDX-License-Identifier: GPL-2.0 */
/* What keeps objects alive: root stacks, and the pins of one holder. */
#ifndef _TAGHEAP_ROOTS_H
#define _TAGHEAP_ROOTS_H

#include "objects.h"

/* A place with this bit is not a reference, but part of the link to the frame below. */
#define TH_FRAME_LINK ((u32)BIT(31))

/**
 * struct th_stack - a root stack
 * @link: in th_objects.stacks
 * @depth: how many places it has
 * @base: where the top frame's locals start; 0 in the bottom frame
 * @floor: where its operands start
 * @top: where they end; every place from here on is 0
 * @claimed: for the layer above
 * @places: each frame but the bottom one opens with the @base and the @floor of the
 *	frame below. The other places hold indices.
 */
struct th_stack {
	struct list_head link;
	u32 depth;
	u32 base;
	u32 floor;
	u32 top;
	bool claimed;
	u32 places[];
};

#define TH_PINS_PER_LEAF (TH_LEAF_SIZE / sizeof(u16))

/**
 * struct th_pins - the pins of one holder; zeroed, there are none
 * @counts: for each index, a u16: how often the holder has pinned that object
 * @objects: how many of them are not 0
 * @lowest: none of those is below this index, once the holder is draining
 * @bytes: the payloads of those objects
 */
struct th_pins {
	struct th_table counts;
	u32 objects;
	u32 lowest;
	u64 bytes;
};

/* The count for any index, or NULL if that takes th_pins_fill(). */
static inline u16 *th_pins_count(const struct th_pins *pins, u32 index)
{
	u16 *leaf = th_table_find(&pins->counts, index / TH_PINS_PER_LEAF);

	return leaf ? &leaf[index % TH_PINS_PER_LEAF] : NULL;
}

/* Push a reference that the caller has counted, onto a stack with room. */
static __always_inline void th_stack_push(struct th_objects *objects, struct th_stack *stack,
					  u32 index)
{
	th_store(objects, &stack->places[stack->top++], index);
}

/* Pop a place. If it was a reference, that is now the caller's. */
static __always_inline u32 th_stack_pop(struct th_stack *stack)
{
	u32 place = stack->places[--stack->top];

	stack->places[stack->top] = 0;
	return place;
}

struct th_stack *th_stack_alloc(u32 depth, gfp_t gfp);
int th_stack_add(struct th_objects *objects, struct th_stack *stack);
bool th_stack_remove(struct th_objects *objects, struct th_stack *stack, int *budget);
int th_stack_enter(struct th_stack *stack, u32 locals);
int th_stack_leave(struct th_objects *objects, struct th_stack *stack, bool keep, int *budget);
int th_stack_hold(struct th_objects *objects, struct th_stack *stack, u64 handle);
void th_stack_forget(struct th_objects *objects, struct th_stack *stack, u32 index);

int th_pins_fill(struct th_pins *pins, u32 index, gfp_t gfp);
int th_pins_add(struct th_objects *objects, struct th_pins *pins, struct th_object object,
		u64 room, int *budget);
int th_pins_remove(struct th_objects *objects, struct th_pins *pins, u64 handle);
bool th_pins_drain(struct th_objects *objects, struct th_pins *pins, int *budget);

#endif /* _TAGHEAP_ROOTS_H */
