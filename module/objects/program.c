// SPDX-License-Identifier: GPL-2.0
/* The operations of a program. One that fails has changed nothing. */
#include "payload.h"
#include "program.h"

#define WRITERS (BIT(TAGHEAP_OBJ_NEW) | BIT(TAGHEAP_OBJ_PUT) | BIT(TAGHEAP_OBJ_CAS) | \
		 BIT(TAGHEAP_OBJ_WRITE))

/* The operand that has @above others above it. */
static __always_inline u32 *operand(struct th_stack *stack, u32 above)
{
	return &stack->places[stack->top - 1 - above];
}

static __always_inline int need_room(const struct th_stack *stack)
{
	return unlikely(stack->top == stack->depth) ? -EOVERFLOW : 0;
}

static __always_inline int need_operands(const struct th_stack *stack, u32 count)
{
	return unlikely(stack->top - stack->floor < count) ? -ERANGE : 0;
}

/* Look up the operand that has @above others above it, which must not be null. */
static __always_inline int need_object(const struct th_objects *objects, struct th_stack *stack,
				       u32 above, struct th_object *object)
{
	if (need_operands(stack, above + 1))
		return -ERANGE;
	if (unlikely(!*operand(stack, above)))
		return -ENODATA;
	*object = th_object(&objects->records, *operand(stack, above));
	return 0;
}

static u32 *local(struct th_stack *stack, u32 number)
{
	return number < stack->floor - stack->base ? &stack->places[stack->base + number] : NULL;
}

static __always_inline u32 *field(const struct th_objects *objects, struct th_object object,
				  u32 number)
{
	return number < th_object_slots(objects, object) ? th_object_slot(objects, object, number) :
							   NULL;
}

static int begin_transfer(struct th_program *program, struct th_object object, u64 offset,
			  u64 bytes, int *budget)
{
	int err;

	if (!bytes)
		return 0;
	err = th_object_pin(program->objects, object, budget);
	if (unlikely(err))
		return err;
	offset += th_payload_offset(program->objects, object.record);
	program->transfer = (struct th_transfer){ object, offset, bytes };
	return -EINPROGRESS;
}

/* End a transfer. If it was not @done, its operation counts as the one that failed. */
void th_program_transferred(struct th_program *program, bool done)
{
	/* The object is still on the stack, so this dooms nothing. */
	th_object_unpin(program->objects, program->transfer.object);
	program->op += done;
}

static int op_new(struct th_program *program, struct tagheap_object_op *op, int *budget)
{
	struct th_objects *objects = program->objects;
	struct th_object object;
	int err;

	err = th_object_new(objects, op->type, op->number, program->effort, &program->lack,
			    &object);
	program->effort = TH_QUICK;
	if (unlikely(err))
		return err;
	th_stack_push(objects, program->stack, object.index);
	op->handle = th_object_handle(object);
	if (op->flags & TAGHEAP_OBJ_ZERO)
		return begin_transfer(program, object, 0, th_object_bytes(objects, object), budget);
	return 0;
}

static int op_pop(struct th_objects *objects, struct th_stack *stack)
{
	th_drop(objects, th_stack_pop(stack));
	return 0;
}

static int op_dup(struct th_objects *objects, struct th_stack *stack, u32 above)
{
	if (above >= stack->top - stack->floor)
		return -ERANGE;
	th_store_new(objects, &stack->places[stack->top], *operand(stack, above));
	stack->top++;
	return 0;
}

static int op_swap(struct th_objects *objects, struct th_stack *stack)
{
	u32 upper = *operand(stack, 0);

	th_store(objects, operand(stack, 0), *operand(stack, 1));
	th_store(objects, operand(stack, 1), upper);
	return 0;
}

static int op_load(struct th_objects *objects, struct th_stack *stack, struct tagheap_object_op *op)
{
	const u32 *from = local(stack, op->number);

	if (!from)
		return -ERANGE;
	op->handle = th_store_new(objects, &stack->places[stack->top++], *from);
	return 0;
}

/* Move the top operand to a local or a slot, if there is one. */
static __always_inline int pop_to(struct th_objects *objects, struct th_stack *stack, u32 *to)
{
	u32 old;

	if (!to)
		return -ERANGE;
	old = *to;
	th_store(objects, to, th_stack_pop(stack));
	th_drop(objects, old);
	return 0;
}

static int op_get(struct th_objects *objects, struct th_stack *stack, struct th_object object,
		  struct tagheap_object_op *op)
{
	const u32 *from = field(objects, object, op->number);
	bool keep = op->flags & TAGHEAP_OBJ_KEEP;

	if (!from)
		return -ERANGE;
	if (keep && need_room(stack))
		return -EOVERFLOW;
	stack->top += keep;
	op->handle = th_store_new(objects, operand(stack, 0), *from);
	if (!keep)
		th_object_drop(objects, object);
	return 0;
}

static int op_cas(struct th_objects *objects, struct th_stack *stack, struct th_object object,
		  struct tagheap_object_op *op)
{
	u32 *slot = field(objects, object, op->number);

	if (slot && th_handle(objects, *slot) != op->handle) {
		op->handle = th_handle(objects, *slot);
		return -ECANCELED;
	}
	return pop_to(objects, stack, slot);
}

static int op_pin(struct th_program *program, struct th_object object, struct tagheap_object_op *op,
		  int *budget)
{
	struct th_objects *objects = program->objects;
	struct th_pins *pins = program->pins;
	u64 room = program->pin_limit - min(pins->bytes, program->pin_limit);
	int err = th_pins_add(objects, pins, object, room, budget);

	if (unlikely(err)) {
		program->lack = (struct th_lack){
			.kind = TH_LACK_PIN,
			.size = err == -EDQUOT ? th_object_bytes(objects, object) : object.index,
		};
		return err;
	}
	op->handle = th_object_handle(object);
	op->offset = th_payload_offset(objects, object.record);
	op->bytes = th_object_bytes(objects, object);
	return 0;
}

static int op_copy(struct th_program *program, struct th_object object,
		   const struct tagheap_object_op *op, int *budget)
{
	u64 bytes = th_object_bytes(program->objects, object);

	if (op->offset > bytes || op->bytes > bytes - op->offset)
		return -ERANGE;
	return begin_transfer(program, object, op->offset, op->bytes, budget);
}

static int op_info(const struct th_objects *objects, struct th_object object,
		   struct tagheap_object_op *op)
{
	op->handle = th_object_handle(object);
	op->type = object.record->type;
	op->number = th_object_slots(objects, object);
	op->bytes = th_object_bytes(objects, object);
	return 0;
}

static int admit(const struct th_program *program, const struct tagheap_object_op *op)
{
	unsigned int flags = 0;

	if (op->code == TAGHEAP_OBJ_NEW)
		flags = TAGHEAP_OBJ_ZERO;
	else if (op->code == TAGHEAP_OBJ_GET || op->code == TAGHEAP_OBJ_LEAVE)
		flags = TAGHEAP_OBJ_KEEP;
	if (op->flags & ~flags || op->code > TAGHEAP_OBJ_INFO)
		return -EOPNOTSUPP;
	return program->read_only && WRITERS & BIT(op->code) ? -EROFS : 0;
}

static __always_inline int execute(struct th_program *program, struct tagheap_object_op *op,
				   int *budget)
{
	struct th_objects *objects = program->objects;
	struct th_stack *stack = program->stack;
	struct th_object object;

	switch ((enum tagheap_object_code)op->code) {
	case TAGHEAP_OBJ_NEW:
		return need_room(stack) ?: op_new(program, op, budget);
	case TAGHEAP_OBJ_PUSH:
		return th_stack_hold(objects, stack, op->handle);
	case TAGHEAP_OBJ_POP:
		return need_operands(stack, 1) ?: op_pop(objects, stack);
	case TAGHEAP_OBJ_DUP:
		return need_room(stack) ?: op_dup(objects, stack, op->number);
	case TAGHEAP_OBJ_SWAP:
		return need_operands(stack, 2) ?: op_swap(objects, stack);
	case TAGHEAP_OBJ_LOAD:
		return need_room(stack) ?: op_load(objects, stack, op);
	case TAGHEAP_OBJ_STORE:
		return need_operands(stack, 1) ?: pop_to(objects, stack, local(stack, op->number));
	case TAGHEAP_OBJ_GET:
		return need_object(objects, stack, 0, &object) ?:
		       op_get(objects, stack, object, op);
	case TAGHEAP_OBJ_PUT:
		return need_object(objects, stack, 1, &object) ?:
		       pop_to(objects, stack, field(objects, object, op->number));
	case TAGHEAP_OBJ_CAS:
		return need_object(objects, stack, 1, &object) ?:
		       op_cas(objects, stack, object, op);
	case TAGHEAP_OBJ_ENTER:
		return th_stack_enter(stack, op->number);
	case TAGHEAP_OBJ_LEAVE:
		return th_stack_leave(objects, stack, op->flags, budget);
	case TAGHEAP_OBJ_PIN:
		return need_object(objects, stack, 0, &object) ?:
		       op_pin(program, object, op, budget);
	case TAGHEAP_OBJ_UNPIN:
		return th_pins_remove(objects, program->pins, op->handle);
	case TAGHEAP_OBJ_READ:
	case TAGHEAP_OBJ_WRITE:
		return need_object(objects, stack, 0, &object) ?:
		       op_copy(program, object, op, budget);
	case TAGHEAP_OBJ_INFO:
		return need_object(objects, stack, 0, &object) ?:
		       op_info(objects, object, op);
	}
	return -EOPNOTSUPP;
}

/**
 * th_program_run() - go on with a program
 * @program: the program
 * @budget: what may be spent
 *
 * Return: 0 at its end, with everything freed that it let go of. Otherwise the
 * error of th_program.op, unless it is one of these, after which it can go on:
 *  * -EAGAIN: the budget ran out
 *  * -EINPROGRESS: do th_program.transfer, and call th_program_transferred()
 *  * -ENOSPC, -ENOBUFS, -ENOMEM: supply th_program.lack
 */
int th_program_run(struct th_program *program, int *budget)
{
	struct th_objects *objects = program->objects;

	if (unlikely(program->reaping)) {
		if (!th_reap(objects, 0, budget))
			return -EAGAIN;
		program->reaping = false;
	}

	while (program->op < program->end) {
		struct tagheap_object_op *op = program->op;
		u32 doomed = objects->doomed;
		int err = unlikely(op->flags || program->read_only) ? admit(program, op) : 0;

		err = err ?: execute(program, op, budget);
		*budget -= TH_COST_OBJECT;
		if (objects->doomed != doomed && !th_reap(objects, doomed, budget))
			program->reaping = true;
		if (unlikely(err))
			return err;
		program->op++;
		if (unlikely(*budget <= 0))
			return -EAGAIN;
	}
	return 0;
}
