// SPDX-License-Identifier: GPL-2.0
/*
 * Random operations, good and bad, between single steps of the collector and the
 * compactor. The model keeps its own graph and searches it afresh after each one.
 */
#include "objects_model.h"

#define HEAP_BYTES	(96 << 10)
#define NODES		96
#define MAX_SLOTS	140
#define CLIENTS		2
#define DEPTH		24
#define GLOBALS		4
#define PLAIN_BLOCKS	3
#define PLAIN_BYTES	1500
#define PIN_LIMIT	40000

static const struct tagheap_type types[] = {
	{ .name = "leaf", .bytes = 200 },
	{ .name = "link", .bytes = 24, .slots = 1 },
	{ .name = "pair", .bytes = 200, .slots = 2 },
	{ .name = "bare", .slots = 3 },
	{ .name = "wide", .bytes = 900, .align = 64, .slots = 17 },
	{ .name = "large", .bytes = 3000, .slots = 2 },
	{ .name = "page", .bytes = 100, .align = 4096, .slots = 1 },
	{ .name = "bytes", .bytes = 300, .slots = 1, .flags = TAGHEAP_ARRAY_OF_BYTES },
	{ .name = "list", .bytes = 8, .slots = 1, .flags = TAGHEAP_ARRAY_OF_SLOTS },
};

/* A reference is a pointer to a node. One with no handle is not in use. */
struct node {
	u64 handle;
	u32 type, bytes, slots;
	u32 pins[CLIENTS];
	u64 pinned_at;
	bool reachable, referred;
	struct node *slot[MAX_SLOTS];
};

struct frame {
	u32 base, floor;
};

struct client {
	struct th_stack *stack;
	struct th_pins pins;
	struct node *place[DEPTH];
	struct frame frames[DEPTH], *frame;
	u32 top;
};

struct model {
	struct th_trial *trial;
	const char *fault;
	struct th_bed bed;
	struct th_owner plain_owner;
	u64 plain[PLAIN_BLOCKS];
	struct th_stack *globals;
	struct node *global[GLOBALS];
	struct client clients[CLIENTS];
	struct node nodes[NODES];
	struct node *queue[NODES];
	u64 stale;
	u8 memory[HEAP_BYTES];
};

static void fail(struct model *model, const char *fault)
{
	model->fault = model->fault ?: fault;
}

static bool check(struct model *model, bool holds, const char *fault)
{
	if (!holds)
		fail(model, fault);
	return holds;
}

static u32 choose(struct model *model, u32 bound)
{
	struct th_trial *trial = model->trial;

	if (trial->script_bytes) {
		trial->script_bytes--;
		return *trial->script++ % bound;
	}
	trial->seed = trial->seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (u32)(trial->seed >> 33) % bound;
}

/* Mostly below @bound, and now and then just past it. */
static u32 choose_near(struct model *model, u32 bound)
{
	return bound && choose(model, 16) ? choose(model, bound) : bound;
}

static u64 handle_of(const struct node *node)
{
	return node ? node->handle : 0;
}

/* Fill or verify some bytes, spread so that a copy that is short or askew shows. */
static bool pattern(struct model *model, u64 offset, u32 bytes, u64 tag, bool fill)
{
	for (u32 at = bytes; at; at -= 1 + at / 3) {
		u8 *byte = &model->memory[offset + at - 1], value = (tag >> 32) * 29 + tag + at;

		if (fill)
			*byte = value;
		if (*byte != value)
			return false;
	}
	return true;
}

static u32 pin_total(const struct node *node)
{
	return node->pins[0] + node->pins[1];
}

static void reach(struct model *model, struct node *node, u32 *count)
{
	if (node && !node->reachable) {
		node->reachable = true;
		model->queue[(*count)++] = node;
	}
}

/* The plain search that the collector is held against. Returns how many it found. */
static u32 search(struct model *model)
{
	u32 count = 0;

	for (struct node *node = model->nodes; node < model->nodes + NODES; node++) {
		node->reachable = false;
		node->referred = false;
		if (pin_total(node))
			reach(model, node, &count);
	}
	for (int i = 0; i < GLOBALS; i++)
		reach(model, model->global[i], &count);
	for (int i = 0; i < CLIENTS; i++)
		for (u32 at = 0; at < model->clients[i].top; at++)
			reach(model, model->clients[i].place[at], &count);
	for (u32 i = 0; i < count; i++)
		for (u32 slot = 0; slot < model->queue[i]->slots; slot++)
			reach(model, model->queue[i]->slot[slot], &count);
	return count;
}

static void compare_node(struct model *model, struct node *node, struct th_object object)
{
	struct th_objects *objects = &model->bed.objects;
	u64 offset = th_payload_offset(objects, object.record);

	for (u32 slot = 0; slot < node->slots; slot++) {
		check(model, *th_object_slot(objects, object, slot) ==
			     (u32)handle_of(node->slot[slot]), "a slot was changed");
		if (node->slot[slot])
			node->slot[slot]->referred = true;
	}
	check(model, !pin_total(node) || offset == node->pinned_at, "a pinned object moved");
	if (objects->compactor.moving != object.index)
		check(model, pattern(model, offset, node->bytes, node->handle, false),
		      "a payload was changed");
}

/* Garbage may last, but then whole, since a handle can bring it back. */
static u32 compare(struct model *model)
{
	struct th_objects *objects = &model->bed.objects;
	u32 reachable = search(model);
	struct th_object object;

	for (struct node *node = model->nodes; node < model->nodes + NODES; node++) {
		if (node->handle && th_object_find(objects, node->handle, &object)) {
			check(model, !node->reachable, TH_FAULT_LOST);
			model->stale = node->handle;
			node->handle = 0;
		}
	}
	for (struct node *node = model->nodes; node < model->nodes + NODES; node++)
		if (!model->fault && !th_object_find(objects, node->handle, &object))
			compare_node(model, node, object);

	if (objects->collector.phase == TH_GC_SWEEP)
		return reachable;
	for (struct node *node = model->nodes; node < model->nodes + NODES; node++)
		check(model, !node->handle || node->reachable || node->referred,
		      "an object with no reference was kept");
	return reachable;
}

static void background_step(struct model *model)
{
	struct th_objects *objects = &model->bed.objects;
	int budget = 1;

	if (choose(model, 3))
		th_collect(objects, objects->collector.cycles + 1, &budget);
	else
		th_compact(objects, objects->compactor.passes + 1, &budget);
}

static void transfer(struct model *model, struct th_program *program)
{
	const struct th_transfer *work = &program->transfer;
	const struct tagheap_object_op *op = program->op;

	background_step(model);
	check(model, work->offset == op->offset +
		     th_payload_offset(program->objects, work->object.record) &&
		     (op->code == TAGHEAP_OBJ_NEW || work->bytes == op->bytes),
	      "other bytes were copied than asked for");
	th_program_transferred(program, true);
}

/* Run one operation, with the least budget, so that other work comes between its steps. */
static int run(struct model *model, struct client *client, struct tagheap_object_op *op)
{
	struct th_collector *collector = &model->bed.objects.collector;
	struct th_program program = {
		.objects = &model->bed.objects, .stack = client->stack, .pins = &client->pins,
		.pin_limit = PIN_LIMIT, .op = op, .end = op + 1,
	};

	for (;;) {
		bool barrier = collector->barrier;
		int budget = 1, err;

		collector->barrier &= !model->trial->no_barrier;
		err = th_bed_supply(&model->bed, &program, th_program_run(&program, &budget));
		collector->barrier = barrier;
		if (err == -EINPROGRESS)
			transfer(model, &program);
		else if (err != -EAGAIN)
			return err;
		else if (!choose(model, 4))
			background_step(model);
	}
}

/* Run an operation that must end in @expected. Returns whether it succeeded. */
static bool expect(struct model *model, struct client *client, struct tagheap_object_op *op,
		   int expected)
{
	int err = run(model, client, op);

	return check(model, err == expected, "an operation had another result") && !err;
}

static struct node **operand(struct client *client, u32 above)
{
	return &client->place[client->top - 1 - above];
}

static int no_operands(const struct client *client, u32 count)
{
	return client->top - client->frame->floor < count ? -ERANGE : 0;
}

static int no_object(struct client *client, u32 count)
{
	return no_operands(client, count) ?: *operand(client, count - 1) ? 0 : -ENODATA;
}

static int no_room(const struct client *client, u32 places)
{
	return client->top + places > DEPTH ? -EOVERFLOW : 0;
}

static void act_new(struct model *model, struct client *client, struct tagheap_object_op *op)
{
	const struct tagheap_type *type = &types[choose(model, ARRAY_SIZE(types))];
	struct node *node = model->nodes;
	struct th_object object;
	int err;

	while (node->handle)
		if (++node == model->nodes + NODES)
			return;
	op->type = type - types + 1;
	op->flags = choose(model, 2) ? TAGHEAP_OBJ_ZERO : 0;
	op->number = type->flags ? choose(model, choose(model, 2) ? 6 : MAX_SLOTS) : 0;
	err = run(model, client, op);
	model->trial->refusals += err == -ENOSPC;
	if (err == -ENOSPC || !check(model, err == no_room(client, 1), "no object was made") || err)
		return;

	memset(node, 0, sizeof(*node));
	node->handle = op->handle;
	node->type = op->type;
	node->bytes = type->bytes * (type->flags & TAGHEAP_ARRAY_OF_BYTES ? op->number : 1);
	node->slots = type->slots * (type->flags & TAGHEAP_ARRAY_OF_SLOTS ? op->number : 1);
	client->place[client->top++] = node;
	if (!check(model, !th_object_find(&model->bed.objects, op->handle, &object), TH_FAULT_LOST))
		return;
	for (int budget = 0; model->bed.objects.compactor.moving == object.index;)
		th_payload_copy(&model->bed.objects, &budget);
	pattern(model, th_payload_offset(&model->bed.objects, object.record), node->bytes,
		node->handle, true);
}

/* This also brings garbage back, which the last comparison found to be there. */
static void act_push(struct model *model, struct client *client, struct tagheap_object_op *op)
{
	struct node *node = &model->nodes[choose(model, NODES)];

	op->handle = node->handle ?: choose(model, 2) ? model->stale : 0;
	if (expect(model, client, op,
		   no_room(client, 1) ?: op->handle != node->handle ? -ESTALE : 0))
		client->place[client->top++] = node->handle ? node : NULL;
}

static void act_shuffle(struct model *model, struct client *client, struct tagheap_object_op *op)
{
	struct node *upper;

	op->number = choose(model, 4);
	if (op->code == TAGHEAP_OBJ_POP) {
		client->top -= expect(model, client, op, no_operands(client, 1));
	} else if (op->code == TAGHEAP_OBJ_DUP) {
		if (!expect(model, client, op,
			    no_room(client, 1) ?: no_operands(client, op->number + 1)))
			return;
		upper = *operand(client, op->number);
		client->place[client->top++] = upper;
	} else if (expect(model, client, op, no_operands(client, 2))) {
		upper = *operand(client, 0);
		*operand(client, 0) = *operand(client, 1);
		*operand(client, 1) = upper;
	}
}

static void act_local(struct model *model, struct client *client, struct tagheap_object_op *op)
{
	u32 locals = client->frame->floor - client->frame->base;
	struct node **local;
	int err;

	op->number = choose_near(model, locals);
	local = &client->place[client->frame->base + op->number];
	err = op->number == locals ? -ERANGE : 0;
	if (op->code == TAGHEAP_OBJ_STORE) {
		if (expect(model, client, op, no_operands(client, 1) ?: err))
			*local = client->place[--client->top];
	} else if (expect(model, client, op, no_room(client, 1) ?: err)) {
		check(model, op->handle == handle_of(*local), "a local held another value");
		client->place[client->top++] = *local;
	}
}

static void act_slot(struct model *model, struct client *client, struct tagheap_object_op *op)
{
	u32 operands = op->code == TAGHEAP_OBJ_GET ? 1 : 2;
	int err = no_object(client, operands);
	struct node *node, **slot;

	if (err) {
		expect(model, client, op, err);
		return;
	}
	node = *operand(client, operands - 1);
	op->number = choose_near(model, node->slots);
	if (op->number == node->slots) {
		expect(model, client, op, -ERANGE);
		return;
	}

	slot = &node->slot[op->number];
	op->handle = choose(model, 4) ? handle_of(*slot) : model->stale;
	if (op->code == TAGHEAP_OBJ_CAS && op->handle != handle_of(*slot))
		err = -ECANCELED;
	if (op->code == TAGHEAP_OBJ_GET && choose(model, 2)) {
		op->flags = TAGHEAP_OBJ_KEEP;
		if (!expect(model, client, op, no_room(client, 1)))
			return;
		client->top++;
	} else {
		expect(model, client, op, err);
	}
	check(model, op->code == TAGHEAP_OBJ_PUT || op->handle == handle_of(*slot),
	      "a slot held another value");
	if (op->code == TAGHEAP_OBJ_GET)
		*operand(client, 0) = *slot;
	else if (!err)
		*slot = client->place[--client->top];
}

static void act_enter(struct model *model, struct client *client, struct tagheap_object_op *op)
{
	op->number = choose(model, 4);
	if (!expect(model, client, op, no_room(client, op->number + TAGHEAP_FRAME_PLACES)))
		return;
	for (u32 i = 0; i < op->number + TAGHEAP_FRAME_PLACES; i++)
		client->place[client->top++] = NULL;
	*++client->frame = (struct frame){ client->top - op->number, client->top };
}

static void act_leave(struct model *model, struct client *client, struct tagheap_object_op *op)
{
	bool keep = choose(model, 2);
	struct node *kept;

	op->flags = keep ? TAGHEAP_OBJ_KEEP : 0;
	if (!expect(model, client, op, client->frame->base ? no_operands(client, keep) : -ERANGE))
		return;
	kept = *operand(client, 0);
	client->top = client->frame--->base - TAGHEAP_FRAME_PLACES;
	if (keep)
		client->place[client->top++] = kept;
}

static void act_pin(struct model *model, struct client *client, struct tagheap_object_op *op)
{
	int err = no_object(client, 1), who = client - model->clients;
	struct node *node = err ? NULL : *operand(client, 0);
	u64 bytes = 0;

	for (struct node *other = model->nodes; other < model->nodes + NODES; other++)
		bytes += other->pins[who] || other == node ? other->bytes : 0;
	if (!expect(model, client, op, err ?: bytes > PIN_LIMIT ? -EDQUOT : 0))
		return;

	if (!pin_total(node))
		node->pinned_at = op->offset;
	node->pins[who]++;
	check(model, op->handle == node->handle && op->offset == node->pinned_at &&
	      op->bytes == node->bytes, "a pin described another payload");
}

static void act_unpin(struct model *model, struct client *client, struct tagheap_object_op *op)
{
	struct node *node = &model->nodes[choose(model, NODES)];
	int who = client - model->clients;

	while (node > model->nodes && !pin_total(node))
		node--;
	op->handle = node->handle;
	node->pins[who] -= expect(model, client, op,
				  !node->handle ? -ENODATA : node->pins[who] ? 0 : -ENOENT);
}

static void act_inspect(struct model *model, struct client *client, struct tagheap_object_op *op)
{
	int err = no_object(client, 1);
	struct node *node = err ? NULL : *operand(client, 0);

	if (node && op->code != TAGHEAP_OBJ_INFO) {
		op->offset = choose_near(model, node->bytes);
		op->bytes = choose_near(model, node->bytes - op->offset + 1);
		err = op->offset + op->bytes > node->bytes ? -ERANGE : 0;
	}
	if (expect(model, client, op, err) && op->code == TAGHEAP_OBJ_INFO)
		check(model, op->handle == node->handle && op->type == node->type &&
		      op->number == node->slots && op->bytes == node->bytes,
		      "an object was described wrongly");
}

static const struct action {
	u8 code, weight;
	void (*act)(struct model *model, struct client *client, struct tagheap_object_op *op);
} actions[] = {
	{ TAGHEAP_OBJ_NEW, 40, act_new },	{ TAGHEAP_OBJ_PUSH, 28, act_push },
	{ TAGHEAP_OBJ_POP, 26, act_shuffle },	{ TAGHEAP_OBJ_DUP, 12, act_shuffle },
	{ TAGHEAP_OBJ_SWAP, 12, act_shuffle },	{ TAGHEAP_OBJ_LOAD, 6, act_local },
	{ TAGHEAP_OBJ_STORE, 8, act_local },	{ TAGHEAP_OBJ_GET, 12, act_slot },
	{ TAGHEAP_OBJ_PUT, 64, act_slot },	{ TAGHEAP_OBJ_CAS, 16, act_slot },
	{ TAGHEAP_OBJ_ENTER, 4, act_enter },	{ TAGHEAP_OBJ_LEAVE, 6, act_leave },
	{ TAGHEAP_OBJ_PIN, 4, act_pin },	{ TAGHEAP_OBJ_UNPIN, 10, act_unpin },
	{ TAGHEAP_OBJ_READ, 3, act_inspect },	{ TAGHEAP_OBJ_WRITE, 3, act_inspect },
	{ TAGHEAP_OBJ_INFO, 2, act_inspect },
};

/* The weights add up to 256. */
static void operate(struct model *model)
{
	const struct action *action = actions;
	struct tagheap_object_op op = {};

	for (u32 pick = choose(model, 256); pick >= action->weight; action++)
		pick -= action->weight;
	op.code = action->code;
	action->act(model, &model->clients[choose(model, CLIENTS)], &op);
}

static void reap_all(struct model *model)
{
	th_bed_finish(th_reap(&model->bed.objects, 0, &budget));
}

static void change_global(struct model *model, int which, struct node *node)
{
	struct th_objects *objects = &model->bed.objects;

	if (model->global[which])
		th_stack_forget(objects, model->globals, model->global[which]->handle);
	model->global[which] = NULL;
	reap_all(model);
	if (handle_of(node) && !th_stack_hold(objects, model->globals, node->handle))
		model->global[which] = node;
}

static void change_plain_block(struct model *model, int which)
{
	u64 *block = &model->plain[which];
	s64 offset;

	if (*block != U64_MAX) {
		check(model, pattern(model, *block, PLAIN_BYTES, which, false) &&
		      !th_free(&model->plain_owner, *block), "a plain block was changed");
		*block = U64_MAX;
		return;
	}
	offset = th_alloc(&model->plain_owner, PLAIN_BYTES, 0, TH_QUICK);
	if (offset >= 0) {
		*block = offset;
		pattern(model, offset, PLAIN_BYTES, which, true);
	}
}

/* The client dies, a step at a time, and another takes its place. */
static void restart(struct model *model, struct client *client)
{
	struct th_objects *objects = &model->bed.objects;

	for (int budget = 1; !th_pins_drain(objects, &client->pins, &budget); budget = 5000)
		background_step(model);
	for (int budget = 1; !th_stack_remove(objects, client->stack, &budget); budget = 1)
		background_step(model);
	reap_all(model);
	th_table_destroy(&client->pins.counts);

	client->pins = (struct th_pins){};
	client->stack->base = 0;
	client->stack->floor = 0;
	th_stack_add(objects, client->stack);
	client->frame = client->frames;
	client->top = 0;
	for (int i = 0; i < NODES; i++)
		model->nodes[i].pins[client - model->clients] = 0;
}

/* What may leave a hole below it: whatever cannot move, and whatever is aligned. */
static u32 obstacles(struct model *model)
{
	u32 count = model->plain_owner.blocks;

	for (struct node *node = model->nodes; node < model->nodes + NODES; node++)
		count += node->handle && (pin_total(node) || types[node->type - 1].align);
	return count;
}

/* Finish the cycle that is under way and one more, and then a compaction. */
static void settle(struct model *model)
{
	struct th_objects *objects = &model->bed.objects;

	th_bed_collect(&model->bed);
	check(model, compare(model) == objects->live.objects, "garbage outlived two cycles");
	th_bed_compact(&model->bed);
	check(model, model->bed.pool.blocks.holes <= obstacles(model) + 1,
	      "compaction left too many holes");
	th_bed_finish(th_tables_shrink(objects, &budget));
}

static void act(struct model *model)
{
	u32 pick = choose(model, 256);

	if (pick < 150)
		operate(model);
	else if (pick < 248)
		background_step(model);
	else if (pick < 251)
		change_global(model, choose(model, GLOBALS), &model->nodes[choose(model, NODES)]);
	else if (pick < 253)
		change_plain_block(model, choose(model, PLAIN_BLOCKS));
	else if (pick == 253)
		fail(model, th_bed_check(&model->bed));
	else if (pick == 254 && !choose(model, 4))
		restart(model, &model->clients[choose(model, CLIENTS)]);
	else if (pick == 255 && !choose(model, 2))
		settle(model);
	compare(model);
}

static void set_up(struct model *model)
{
	bool ready = !th_bed_init(&model->bed, HEAP_BYTES, model->memory);

	th_owner_init(&model->plain_owner, &model->bed.pool, 1);
	memset(model->plain, 0xff, sizeof(model->plain));
	for (unsigned int i = 0; i < ARRAY_SIZE(types); i++)
		ready &= th_bed_type(&model->bed, &types[i]) > 0;
	for (struct client *client = model->clients; client < model->clients + CLIENTS; client++) {
		client->frame = client->frames;
		client->stack = th_bed_stack(&model->bed, DEPTH);
		ready &= !!client->stack;
	}
	model->globals = th_bed_stack(&model->bed, GLOBALS);
	check(model, ready && model->globals, "no memory for the model");
}

/* With every root gone, nothing at all may be left. */
static void wind_down(struct model *model)
{
	struct th_objects *objects = &model->bed.objects;

	for (int i = 0; i < CLIENTS; i++)
		restart(model, &model->clients[i]);
	for (int i = 0; i < GLOBALS; i++)
		change_global(model, i, NULL);
	settle(model);
	check(model, !objects->live.objects && !objects->owner->held && !objects->pinned &&
	      !objects->vectors.store.filled, "the heap did not end empty");
	fail(model, th_bed_check(&model->bed));
}

const char *th_trial_run(struct th_trial *trial)
{
	struct model *model = kvzalloc(sizeof(*model), GFP_KERNEL);
	const char *fault;

	if (!model)
		return "no memory for the model";
	model->trial = trial;
	set_up(model);
	for (unsigned int i = 0; i < trial->actions && !model->fault; i++)
		act(model);
	if (!model->fault)
		wind_down(model);
	th_objects_stats(&model->bed.objects, &trial->stats);

	for (int i = 0; i < CLIENTS; i++) {
		th_table_destroy(&model->clients[i].pins.counts);
		kvfree(model->clients[i].stack);
	}
	kvfree(model->globals);
	th_bed_destroy(&model->bed);
	fault = model->fault;
	kvfree(model);
	return fault;
}
