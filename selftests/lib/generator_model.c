// SPDX-License-Identifier: GPL-2.0
/* A worker's own client: valid calls, each checked against what the worker knows. */
#include <linux/tagheap_objects.h>
#include <stdint.h>
#include <sys/param.h>

#include "generator.h"
#include "system.h"

#define STAMP	256	/* bytes of pattern at each end of a block */
#define BURST	1024	/* most operations in one call */

/* Whether a request was granted. Lack of room is the one good reason why not. */
static bool granted(struct worker *worker, __s64 result)
{
	return counted(worker, result) != -ENOSPC && must(result) >= 0;
}

static char *address(const struct worker *worker, __u64 offset)
{
	return worker->round->heap.base + offset;
}

static bool head_holds(const struct worker *worker, const struct model_block *block, __u64 offset,
		       __u64 bytes)
{
	return worker->round->reckless ||
	       pattern_holds(address(worker, offset), MIN(bytes, STAMP), block->tag);
}

static void verify_block(const struct worker *worker, const struct model_block *block)
{
	verify(head_holds(worker, block, block->offset, block->bytes));
	verify(block->bytes < 2 * STAMP ||
	       head_holds(worker, block, block->offset + block->bytes - STAMP, STAMP));
}

/* Take note of a block, in which the bytes from @zero_from on must be zero. */
static void adopt(struct worker *worker, struct model_block *block, __u64 offset, __u64 bytes,
		  __u64 zero_from)
{
	char *start = address(worker, offset);

	verify(offset % MAX(block->align, TAGHEAP_MIN_ALIGN) == 0);
	verify(offset + bytes <= worker->round->heap.span);
	if (zero_from < bytes)
		verify(all_bytes_are(start + zero_from, MIN(bytes - zero_from, STAMP), 0) &&
		       !start[bytes - 1]);

	block->offset = offset;
	block->bytes = bytes;
	block->tag = rng_next(&worker->rng);
	pattern_fill(start, MIN(bytes, STAMP), block->tag);
	if (bytes >= 2 * STAMP)
		pattern_fill(start + bytes - STAMP, STAMP, block->tag);
	any_of(worker, worker->round->offsets) = offset;
}

static __u64 some_size(struct worker *worker)
{
	return rng_size(&worker->rng, one_in(worker, 8) ? worker->round->limit / 4 : KiB(8));
}

static __u64 some_alignment(struct worker *worker)
{
	return one_in(worker, 4) ? 1 << draw(worker, 17) : 0;
}

static void allocate(struct worker *worker, struct model_block *block)
{
	struct tagheap_alloc arg = {
		.flags = one_in(worker, 4) ? TAGHEAP_ZERO : 0,
		.bytes = some_size(worker),
		.align = some_alignment(worker),
	};

	if (!granted(worker, dev_ioctl(worker->model.fd, TAGHEAP_ALLOC, &arg)))
		return;
	verify(arg.out_bytes >= arg.bytes);
	*block = (struct model_block){ .align = arg.align };
	adopt(worker, block, arg.out_offset, arg.out_bytes, arg.flags ? 0 : ~0ULL);
}

static void allocate_from_cache(struct worker *worker, struct model_block *block)
{
	int fd = worker->model.fd, *cache = &any_of(worker, worker->model.caches);
	__s64 offset;

	if (!*cache)
		*cache = must(counted(worker, dev_cache_create(fd, "model",
							       rng_size(&worker->rng, KiB(8)),
							       some_alignment(worker))));
	offset = dev_cache_alloc(fd, *cache, TAGHEAP_ZERO);
	if (!granted(worker, offset))
		return;
	*block = (struct model_block){ .cache = *cache };
	adopt(worker, block, offset, must(counted(worker, dev_block_size(fd, offset))), 0);
}

static void resize(struct worker *worker, struct model_block *block)
{
	struct tagheap_resize arg = {
		.flags = one_in(worker, 4) ? TAGHEAP_ZERO : 0,
		.offset = block->offset,
		.bytes = some_size(worker),
	};

	if (!granted(worker, dev_ioctl(worker->model.fd, TAGHEAP_RESIZE, &arg))) {
		verify(arg.bytes > block->bytes);
		return;
	}
	verify(arg.out_bytes >= arg.bytes);
	verify(head_holds(worker, block, arg.out_offset, MIN(block->bytes, arg.bytes)));
	adopt(worker, block, arg.out_offset, arg.out_bytes, arg.flags ? block->bytes : ~0ULL);
}

static void release(struct worker *worker, struct model_block *block)
{
	verify_block(worker, block);
	must(counted(worker, dev_free(worker->model.fd, block->offset)));
	*block = (struct model_block){};
}

static void change_block(struct worker *worker)
{
	struct model_block *block = &any_of(worker, worker->model.blocks);

	if (!block->bytes)
		(one_in(worker, 5) ? allocate_from_cache : allocate)(worker, block);
	else
		(block->cache || one_in(worker, 2) ? release : resize)(worker, block);
}

/* One batch frees the live blocks of a stretch of the model, and allocates the others. */
static void run_batch(struct worker *worker)
{
	__u32 first = draw(worker, MODEL_BLOCKS), count = MODEL_BLOCKS - first, done;
	struct model_block *blocks = worker->model.blocks + first;
	struct tagheap_op ops[MODEL_BLOCKS];

	for (__u32 i = 0; i < count; i++) {
		ops[i] = (struct tagheap_op){
			.code = TAGHEAP_OP_ALLOC, .bytes = rng_size(&worker->rng, KiB(4))
		};
		if (!blocks[i].bytes)
			continue;
		verify_block(worker, &blocks[i]);
		ops[i] = (struct tagheap_op){ .code = TAGHEAP_OP_FREE, .offset = blocks[i].offset };
	}

	if (granted(worker, dev_batch(worker->model.fd, ops, count, &done)))
		verify(done == count);
	else
		verify(ops[done].code == TAGHEAP_OP_ALLOC);
	count_reached(worker, done, count);

	for (__u32 i = 0; i < done; i++) {
		blocks[i] = (struct model_block){};
		if (ops[i].code == TAGHEAP_OP_ALLOC)
			adopt(worker, &blocks[i], ops[i].offset, ops[i].bytes, ~0ULL);
	}
}

/* Two long batches: many short blocks, and then their frees in another order. */
static void burst_of_blocks(struct worker *worker)
{
	__u32 count = 1 + draw(worker, BURST), done;
	__u64 most = rng_size(&worker->rng, KiB(2));
	struct tagheap_op ops[BURST];

	for (__u32 i = 0; i < count; i++)
		ops[i] = (struct tagheap_op){ TAGHEAP_OP_ALLOC, .bytes = 1 + draw(worker, most) };
	granted(worker, dev_batch(worker->model.fd, ops, count, &done));
	count_reached(worker, done, count);

	count = done;
	for (__u32 i = 0; i < count; i++) {
		__u32 other = draw(worker, i + 1);
		__u64 offset = ops[i].offset;

		ops[i] = ops[other];
		ops[other] = (struct tagheap_op){ TAGHEAP_OP_FREE, .offset = offset };
	}
	must(counted(worker, dev_batch(worker->model.fd, ops, count, &done)));
	count_reached(worker, done, count);
}

static void destroy_cache(struct worker *worker)
{
	int *cache = &any_of(worker, worker->model.caches), expected = *cache ? 0 : -ENOENT;

	for (int i = 0; *cache && i < MODEL_BLOCKS; i++)
		if (worker->model.blocks[i].cache == *cache)
			expected = -EBUSY;
	verify(counted(worker, dev_cache_destroy(worker->model.fd, *cache)) == expected);
	if (!expected)
		*cache = 0;
}

#define PAYLOAD 48

enum { NODE, ARRAY };

static int run(struct worker *worker, struct tagheap_object_op *ops, __u32 count)
{
	struct tagheap_run arg = {
		.ops = (uintptr_t)ops, .count = count, .stack = worker->model.stack
	};
	int err = dev_ioctl(worker->model.fd, TAGHEAP_RUN, &arg);

	count_reached(worker, arg.out_done, count);
	return err;
}

#define OP(name, ...)		{ .code = TAGHEAP_OBJ_##name, __VA_ARGS__ }
#define COPY(name, data)	OP(name, .address = (uintptr_t)data, .bytes = PAYLOAD)
#define RUN(worker, ...) ({					\
	struct tagheap_object_op ops_[] = { __VA_ARGS__ };	\
								\
	run(worker, ops_, ARRAY_SIZE(ops_));			\
})

/* Whether the client has its types, and a stack with a local for each root. */
static bool have_stack(struct worker *worker)
{
	struct tagheap_type types[] = {
		[NODE] = { .name = "model node", .bytes = PAYLOAD, .slots = 1 },
		[ARRAY] = { .name = "model array", .bytes = PAYLOAD, .slots = 1,
			    .flags = TAGHEAP_ARRAY_OF_BYTES | TAGHEAP_ARRAY_OF_SLOTS },
	};
	struct tagheap_stack_create stack = { .depth = MODEL_ROOTS + 16 };
	struct model *model = &worker->model;

	if (model->stack)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (!granted(worker, dev_ioctl(model->fd, TAGHEAP_TYPE_REGISTER, &types[i])))
			return false;
		model->types[i] = types[i].id;
	}
	if (!granted(worker, dev_ioctl(model->fd, TAGHEAP_STACK_CREATE, &stack)))
		return false;
	model->stack = stack.out_stack;
	return granted(worker, RUN(worker, OP(ENTER, .number = MODEL_ROOTS)));
}

static bool push_new(struct worker *worker, int type, __u32 length, const char *data)
{
	return granted(worker, RUN(worker,
				   OP(NEW, .type = worker->model.types[type], .number = length),
				   COPY(WRITE, data)));
}

/* A root is a node, which alone leads to an array. That may lead back, as a cycle. */
static void replace_root(struct worker *worker)
{
	__u32 root = draw(worker, MODEL_ROOTS), length = rng_size(&worker->rng, 200);
	__u64 tag = rng_next(&worker->rng) | 1;
	struct model *model = &worker->model;
	char data[2 * PAYLOAD];

	pattern_fill(data, sizeof(data), tag);
	if (!have_stack(worker) || !push_new(worker, NODE, 0, data))
		return;
	if (!push_new(worker, ARRAY, length, data + PAYLOAD)) {
		must(counted(worker, RUN(worker, OP(POP))));
		return;
	}
	if (one_in(worker, 2))
		must(counted(worker, RUN(worker, OP(DUP, .number = 1),
					 OP(PUT, .number = length - 1))));
	must(counted(worker, RUN(worker, OP(PUT), OP(STORE, .number = root))));
	model->roots[root] = tag;
}

/* One long program builds a list or a ring, which then is garbage. */
static void burst_of_objects(struct worker *worker)
{
	struct tagheap_object_op ops[BURST], *op = ops;
	__u32 nodes = draw(worker, BURST / 3 - 2);

	if (!have_stack(worker))
		return;
	/* The first node stays at the bottom, and the newest is above it. */
	*op++ = (typeof(*op))OP(NEW, .type = worker->model.types[NODE]);
	*op++ = (typeof(*op))OP(DUP);
	while (nodes--) {
		*op++ = ops[0];
		*op++ = (typeof(*op))OP(SWAP);
		*op++ = (typeof(*op))OP(PUT);
	}
	if (one_in(worker, 2))
		*op++ = (typeof(*op))OP(PUT);

	must(counted(worker, RUN(worker, OP(ENTER))));
	granted(worker, run(worker, ops, op - ops));
	must(counted(worker, RUN(worker, OP(LEAVE))));
}

static void verify_root(struct worker *worker, __u32 root)
{
	char data[2 * PAYLOAD];

	if (!worker->model.roots[root])
		return;
	must(counted(worker, RUN(worker, OP(LOAD, .number = root), COPY(READ, data), OP(GET),
				 COPY(READ, data + PAYLOAD), OP(POP))));
	verify(worker->round->reckless ||
	       pattern_holds(data, sizeof(data), worker->model.roots[root]));
}

static void read_root(struct worker *worker)
{
	verify_root(worker, draw(worker, MODEL_ROOTS));
}

/* A pinned payload stays where it is, whatever goes on meanwhile. */
static void pin_root(struct worker *worker)
{
	__u32 root = draw(worker, MODEL_ROOTS);
	struct tagheap_object_op ops[] = { OP(LOAD, .number = root), OP(PIN), OP(POP) };
	__u64 tag = worker->model.roots[root];

	if (!tag)
		return;
	must(counted(worker, run(worker, ops, ARRAY_SIZE(ops))));
	for (int i = 0; i < 4; i++) {
		stray_step(worker);
		verify(worker->round->reckless ||
		       pattern_holds(address(worker, ops[1].offset), PAYLOAD, tag));
	}
	must(counted(worker, RUN(worker, OP(UNPIN, .handle = ops[1].handle))));
}

static void verify_all(struct worker *worker)
{
	for (int i = 0; i < MODEL_BLOCKS; i++)
		verify_block(worker, &worker->model.blocks[i]);
	for (int i = 0; i < MODEL_ROOTS; i++)
		verify_root(worker, i);
}

/* Close the client with everything in it, and start again. */
static void reopen(struct worker *worker)
{
	verify_all(worker);
	counted(worker, close(worker->model.fd));
	worker->model = (struct model){ .fd = round_join(worker->round, 0) };
}

void model_step(struct worker *worker)
{
	static const struct step steps[] = {
		{ change_block, 400 },
		{ run_batch, 20 },
		{ burst_of_blocks, 20 },
		{ destroy_cache, 10 },
		{ replace_root, 60 },
		{ burst_of_objects, 15 },
		{ read_root, 40 },
		{ pin_root, 10 },
		{ reopen, 1 },
		{}
	};

	take_step(worker, steps);
}

/* With everything given back, nothing may count against the client. */
void model_end(struct worker *worker)
{
	struct model *model = &worker->model;

	verify_all(worker);
	for (int i = 0; i < MODEL_BLOCKS; i++)
		if (model->blocks[i].bytes)
			release(worker, &model->blocks[i]);
	must(dev_trim(model->fd));
	verify(dev_stats(model->fd).held == 0);
	close(model->fd);
}
