// SPDX-License-Identifier: GPL-2.0
/* The module's blocks and slabs over anonymous memory, grown as a user heap is. */
#include <sys/mman.h>
#include <unistd.h>

#include "allocator.h"
#include "core/alloc.h"
#include "core/check.h"
#include "heap/step.h"
#include "output.h"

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

/* Where @op would go if the heap had no end: in the top hole, or where it is if that follows. */
static u64 find_site(struct native *native, const struct trace_op *op, u64 offset)
{
	const struct th_blocks *blocks = &native->pool.blocks;
	u32 top = blocks->capacity ? blocks->top - th_blocks_free_before(blocks, blocks->top) : 0;
	struct th_ref ref;

	if (op->kind != TRACE_RESIZE || !th_find(&native->pool, offset, &ref))
		return round_up(th_bytes(top), BIT_ULL(op->align_order));
	if (!ref.slab && th_tag_start(ref.tag, th_slot(ref.granule)) + ref.tag->size == top)
		return offset;
	return round_up(th_bytes(top), th_bytes(1) << th_ref_order(&ref));
}

/* Returns false if growth cannot help. */
static bool grow(struct native *native, const struct trace_op *op, u64 offset)
{
	struct th_blocks *blocks = &native->pool.blocks;
	u64 start = native->allocator.end, site = find_site(native, op, offset), end;

	if (site > native->limit || op->size > native->limit)
		return false;
	end = round_up(site + max_t(u64, op->size, TH_PITCH), getpagesize());
	if (end <= start || end > native->limit)
		return false;

	end = min(round_up(end, th_growth_step(start)), native->limit);
	if (th_blocks_prepare(blocks, th_granules(start), th_granules(end), GFP_KERNEL))
		die("out of memory");
	th_blocks_add(blocks, th_granules(start), th_granules(end));
	native->allocator.end = end;
	return true;
}

static noinline int retry(struct native *native, const struct trace_op *op, uint64_t *offset,
			  int err)
{
	struct th_pool *pool = &native->pool;
	enum th_effort effort = TH_QUICK;
	u64 room;

	/* The module tries again on leaving its fast path, and each attempt reaps empty slabs. */
	if (op->kind == TRACE_ALLOC && !op->align_order)
		err = attempt(native, op, offset, effort);
	for (; err == -ENOBUFS || err == -ENOSPC; err = attempt(native, op, offset, effort)) {
		if (err == -ENOBUFS && th_slabs_stock(&pool->slabs, 1, GFP_KERNEL))
			die("out of memory");
		if (err == -ENOBUFS || grow(native, op, *offset))
			continue;
		if (effort == TH_THOROUGH)
			break;
		th_slabs_drain(&pool->slabs);
		effort = TH_THOROUGH;
	}

	room = th_bytes(pool->blocks.free) + native->limit - native->allocator.end;
	if (err == -ENOSPC && room >= op->size && BIT_ULL(op->align_order) <= native->limit)
		native->cause = TAGHEAP_CAUSE_FRAGMENTATION;
	else if (err == -ENOSPC)
		native->cause = TAGHEAP_CAUSE_LIMIT;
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
	/* A huge block is touched only here and there, and must not become resident. */
	madvise(native->allocator.base, native->limit, MADV_NOHUGEPAGE);
	th_pool_init(&native->pool, policy);
	th_owner_init(&native->owner, &native->pool, 1);
	return &native->allocator;
}
