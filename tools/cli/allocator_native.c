// SPDX-License-Identifier: GPL-2.0
/* The module's blocks and slabs over anonymous memory, grown as a user heap is. */
#include <sys/mman.h>
#include <unistd.h>

#include "allocator.h"
#include "core/alloc.h"
#include "core/check.h"
#include "output.h"

#define LEAST_GROWTH	(64 << 10)
#define MOST_GROWTH	(4 << 20)

struct native {
	struct allocator allocator;
	struct th_owner owner;
	struct th_pool pool;
	u64 limit;
	enum tagheap_cause cause;
};

static struct native *to_native(struct allocator *allocator)
{
	return container_of(allocator, struct native, allocator);
}

static __always_inline int attempt(struct native *native, const struct trace_op *op,
				   uint64_t *offset, enum th_effort effort)
{
	unsigned int order = op->align_order ? th_align_order(BIT_ULL(op->align_order)) : 0;
	char *base = native->allocator.base;
	struct th_move move;
	s64 result;

	if (op->kind == TRACE_FREE)
		return th_free(&native->owner, *offset);

	if (op->kind == TRACE_ALLOC) {
		result = th_alloc(&native->owner, op->size, order, effort);
		if (unlikely(result < 0))
			return result;
		*offset = result;
		return 0;
	}

	result = th_resize(&native->owner, *offset, op->size, effort, &move);
	if (likely(!result) && move.to != move.from) {
		memmove(base + move.to, base + move.from, min(move.old_bytes, move.new_bytes));
		th_resize_finish(&native->owner, &move);
		*offset = move.to;
	}
	return result;
}

/* Towards a top hole of @bytes. Returns false at the limit. */
static bool grow(struct native *native, u64 bytes)
{
	struct th_blocks *blocks = &native->pool.blocks;
	u32 start = blocks->capacity, end;
	u64 capacity = th_bytes(start);
	u64 top = start ? th_bytes(th_blocks_free_before(blocks, start)) : 0;
	u64 step = clamp_t(u64, capacity / 8, LEAST_GROWTH, MOST_GROWTH);

	if (capacity == native->limit || bytes > native->limit)
		return false;
	step = round_up(max(step, bytes - min(bytes, top)), getpagesize());
	end = th_granules(min(capacity + step, native->limit));
	if (th_blocks_prepare(blocks, start, end, GFP_KERNEL))
		die("out of memory");
	th_blocks_add(blocks, start, end);
	return true;
}

static noinline int retry(struct native *native, const struct trace_op *op, uint64_t *offset,
			  int err)
{
	struct th_pool *pool = &native->pool;
	enum th_effort effort = TH_QUICK;

	for (;; err = attempt(native, op, offset, effort)) {
		if (err == -ENOBUFS) {
			if (th_slabs_stock(&pool->slabs, 1, GFP_KERNEL))
				die("out of memory");
		} else if (err != -ENOSPC || effort == TH_THOROUGH) {
			break;
		} else if (!grow(native, op->size)) {
			th_slabs_drain(&pool->slabs);
			effort = TH_THOROUGH;
		}
	}
	if (err == -ENOSPC)
		native->cause = th_bytes(pool->blocks.free) < op->size ?
				TAGHEAP_CAUSE_LIMIT : TAGHEAP_CAUSE_FRAGMENTATION;
	return -err;
}

static __always_inline int native_step(struct allocator *allocator, const struct trace_op *op,
				       uint64_t *offset)
{
	struct native *native = to_native(allocator);
	int err = attempt(native, op, offset, TH_QUICK);

	return unlikely(err) ? retry(native, op, offset, err) : 0;
}

static void native_run(struct allocator *allocator, const struct trace_op *ops, size_t count,
		       uint64_t *offsets)
{
	for (const struct trace_op *op = ops; op < ops + count; op++)
		native_step(allocator, op, &offsets[op->id]);
}

static struct tagheap_stats native_stats(struct allocator *allocator)
{
	struct native *native = to_native(allocator);
	struct tagheap_stats stats = { .limit = native->limit, .last_cause = native->cause };

	th_pool_stats(&native->pool, th_bytes(native->pool.blocks.high), &stats);
	return stats;
}

static const char *native_check(struct allocator *allocator)
{
	return th_check_pool(&to_native(allocator)->pool);
}

static void native_close(struct allocator *allocator)
{
	struct native *native = to_native(allocator);

	th_pool_destroy(&native->pool);
	munmap(allocator->base, native->limit);
	free(native);
}

struct allocator *open_native_allocator(enum tagheap_policy policy, uint64_t limit)
{
	struct native *native = must(calloc(1, sizeof(*native)));

	native->limit = round_up(limit, getpagesize());
	native->allocator = (struct allocator){
		.base = mmap(NULL, native->limit, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
		.step = native_step,
		.run = native_run,
		.stats = native_stats,
		.check = native_check,
		.close = native_close,
	};
	if (native->allocator.base == MAP_FAILED)
		die("cannot reserve %s of addresses: %m. Give a smaller --limit",
		    format_bytes(limit).text);
	th_pool_init(&native->pool, policy);
	th_owner_init(&native->owner, &native->pool, 1);
	return &native->allocator;
}
