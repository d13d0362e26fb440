// SPDX-License-Identifier: GPL-2.0
/* Root stacks and pins. Whatever gives up a reference leaves th_reap() to its caller. */
#include "roots.h"

/* A count is at most the sum of these, and there is room left for the pins. */
static_assert((u64)TAGHEAP_MAX_PLACES + TAGHEAP_MAX_WIDE_SLOTS + TAGHEAP_MAX_RECORDS < U32_MAX,
	      "a count cannot overflow");

/* Returns a stack for kvfree(), or NULL. @depth is at most TAGHEAP_MAX_DEPTH. */
struct th_stack *th_stack_alloc(u32 depth, gfp_t gfp)
{
	struct th_stack *stack = kvzalloc(sizeof(*stack) + depth * sizeof(u32), gfp);

	if (stack)
		stack->depth = depth;
	return stack;
}

/* It goes behind the collector's cursor: all that it will hold passes the barrier. */
int th_stack_add(struct th_objects *objects, struct th_stack *stack)
{
	if (stack->depth > TAGHEAP_MAX_PLACES - objects->places)
		return -EOVERFLOW;
	objects->places += stack->depth;
	list_add(&stack->link, &objects->stacks);
	return 0;
}

static void drop_place(struct th_objects *objects, u32 place, int *budget)
{
	if (!(place & TH_FRAME_LINK))
		th_drop(objects, place);
	*budget -= place ? TH_COST_OBJECT : TH_COST_SLOT;
}

/* Drop what a stack holds. Returns true once it is empty, and no longer the heap's. */
bool th_stack_remove(struct th_objects *objects, struct th_stack *stack, int *budget)
{
	struct th_collector *collector = &objects->collector;

	while (stack->top) {
		drop_place(objects, th_stack_pop(stack), budget);
		if (*budget <= 0)
			return false;
	}

	if (collector->phase == TH_GC_STACKS && collector->stack == &stack->link) {
		collector->stack = stack->link.next;
		collector->at = 0;
	}
	list_del(&stack->link);
	objects->places -= stack->depth;
	return true;
}

int th_stack_enter(struct th_stack *stack, u32 locals)
{
	if ((u64)locals + TAGHEAP_FRAME_PLACES > stack->depth - stack->top)
		return -EOVERFLOW;
	stack->places[stack->top++] = TH_FRAME_LINK | stack->base;
	stack->places[stack->top++] = TH_FRAME_LINK | stack->floor;
	stack->base = stack->top;
	stack->top += locals;
	stack->floor = stack->top;
	return 0;
}

/**
 * th_stack_leave() - pop a frame
 * @objects: the heap's objects
 * @stack: a stack
 * @keep: the top operand goes to the frame below
 * @budget: what may be spent
 *
 * Return: 0, -ERANGE, or -EAGAIN if the budget ran out with the frame only shorter.
 */
int th_stack_leave(struct th_objects *objects, struct th_stack *stack, bool keep, int *budget)
{
	u32 kept = 0;
	int err = 0;

	if (!stack->base || stack->top - stack->floor < keep)
		return -ERANGE;
	if (keep)
		kept = th_stack_pop(stack);

	while (stack->top > stack->base && !err) {
		drop_place(objects, th_stack_pop(stack), budget);
		if (*budget <= 0)
			err = -EAGAIN;
	}
	if (err) {
		stack->floor = min(stack->floor, stack->top);
	} else {
		stack->floor = th_stack_pop(stack) & ~TH_FRAME_LINK;
		stack->base = th_stack_pop(stack) & ~TH_FRAME_LINK;
	}

	if (keep)
		th_stack_push(objects, stack, kept);
	return err;
}

/* Push what a handle that cannot be trusted names, or null. */
int th_stack_hold(struct th_objects *objects, struct th_stack *stack, u64 handle)
{
	struct th_object object;

	if (unlikely(stack->top == stack->depth))
		return -EOVERFLOW;
	if (handle) {
		if (unlikely(th_object_find(objects, handle, &object)))
			return -ESTALE;
		object.record->count++;
	}
	th_stack_push(objects, stack, handle);
	return 0;
}

/* Use a short stack with no frames as a set: take out one of its references to @index. */
void th_stack_forget(struct th_objects *objects, struct th_stack *stack, u32 index)
{
	u32 at = 0, last = th_stack_pop(stack);

	while (at < stack->top && stack->places[at] != index)
		at++;
	if (at < stack->top)
		th_store(objects, &stack->places[at], last);
	th_drop(objects, index);
}

/* Get the count for @index. Only other calls of this need be excluded. */
int th_pins_fill(struct th_pins *pins, u32 index, gfp_t gfp)
{
	return th_table_fill(&pins->counts, index / TH_PINS_PER_LEAF, index / TH_PINS_PER_LEAF,
			     gfp);
}

/**
 * th_pins_add() - pin an object once more
 * @objects: the heap's objects
 * @pins: the holder's
 * @object: the object
 * @room: most bytes that may be added to th_pins.bytes
 * @budget: what may be spent
 *
 * Return: 0, -EDQUOT, -ENOMEM if th_pins_fill() is due, or as th_object_pin().
 */
int th_pins_add(struct th_objects *objects, struct th_pins *pins, struct th_object object,
		u64 room, int *budget)
{
	u16 *count = th_pins_count(pins, object.index);
	u64 bytes = th_object_bytes(objects, object);

	if (unlikely(!count))
		return -ENOMEM;
	if (unlikely(*count == TAGHEAP_MAX_PINS))
		return -EOVERFLOW;
	if (!*count) {
		int err = bytes > room ? -EDQUOT : th_object_pin(objects, object, budget);

		if (unlikely(err))
			return err;
		pins->objects++;
		pins->bytes += bytes;
	}
	++*count;
	return 0;
}

static void let_go(struct th_objects *objects, struct th_pins *pins, struct th_object object)
{
	pins->objects--;
	pins->bytes -= th_object_bytes(objects, object);
	th_object_unpin(objects, object);
}

/* Take back one pin: 0, -ENOENT if the holder has none, or as th_object_find(). */
int th_pins_remove(struct th_objects *objects, struct th_pins *pins, u64 handle)
{
	struct th_object object;
	int err = th_object_find(objects, handle, &object);
	u16 *count;

	if (unlikely(err))
		return err;
	count = th_pins_count(pins, object.index);
	if (unlikely(!count || !*count))
		return -ENOENT;
	if (!--*count)
		let_go(objects, pins, object);
	return 0;
}

/* Take back all pins of a holder that adds no more. Returns true once that is done. */
bool th_pins_drain(struct th_objects *objects, struct th_pins *pins, int *budget)
{
	while (pins->objects) {
		u32 index = pins->lowest++;
		u16 *count = th_pins_count(pins, index);

		if (!count) {
			pins->lowest = round_up(pins->lowest, TH_PINS_PER_LEAF);
		} else if (*count) {
			*count = 0;
			let_go(objects, pins, th_object(&objects->records, index));
			*budget -= TH_COST_OBJECT;
		}
		*budget -= 2 * TH_COST_WORD;
		if (*budget <= 0)
			break;
	}
	return !pins->objects;
}
