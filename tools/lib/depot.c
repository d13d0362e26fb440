// SPDX-License-Identifier: GPL-2.0
/* Each class's depot: it trades with the threads' bins, and with the kernel in batches. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define SLAB_BLOCKS	64		/* most that one TAGHEAP_OP_ALLOC_MANY brings */
#define REFILL_OPS	64
#define REFILL_BYTES	(64 << 10)
#define REFILL_SHARE	4		/* a refill is this part of what came before it */
#define TRADE_SHARE	16		/* one trade with the kernel is this part of the limit */

/* Give spare blocks back to the kernel. */
static void release(struct tagheap *heap, const u32 *granules, size_t count)
{
	struct tagheap_op ops[THL_BATCH];

	thl_store(heap->returns, heap->returns + 1);
	while (count) {
		size_t batch = min(count, THL_BATCH), done;

		for (size_t i = 0; i < batch; i++) {
			thl_store(heap->states[granules[i]], THL_DIRECT);
			ops[i] = (struct tagheap_op){
				.code = TAGHEAP_OP_FREE,
				.offset = (u64)granules[i] << THL_GRANULE_SHIFT,
			};
		}
		/* Only a block that was freed behind the library's back can fail. Skip it. */
		if (thl_batch(heap, ops, batch, &done) && done < batch)
			done++;
		granules += done;
		count -= done;
	}
}

static bool make_room(struct tagheap *heap, struct thl_class *class, size_t more)
{
	u64 room = 2 * ((u64)class->count + more);
	u32 *granules;

	if (more <= class->room - class->count)
		return true;
	if (room > UINT32_MAX)
		return false;
	granules = reallocarray(class->depot, room, sizeof(*granules));
	if (!granules)
		return false;
	class->depot = granules;
	class->room = room;
	heap->depots = max(heap->depots, class - heap->classes + 1);
	return true;
}

/* Returns where the @count blocks that were on top of the depot are. */
static const u32 *pop(struct tagheap *heap, struct thl_class *class, size_t count)
{
	heap->depot_bytes -= count * class->weight;
	class->count -= count;
	return class->depot + class->count;
}

/* Add what an operation has allocated, highest first, so that it is used in address order. */
static void stock(struct tagheap *heap, struct thl_class *class, const struct tagheap_op *op)
{
	u32 *top = class->depot + class->count + __builtin_popcountll(op->mask);
	u32 granule = op->offset >> THL_GRANULE_SHIFT, step = op->bytes >> THL_GRANULE_SHIFT;
	u8 *states = heap->states;

	class->count = top - class->depot;
	for (u64 mask = op->mask; mask; mask >>= 1, granule += step) {
		if (likely(mask & 1)) {
			thl_store(states[granule], THL_SPARE);
			*--top = granule;
		}
	}
	if (granule - step >= heap->states_used)
		heap->states_used = granule - step + 1;
}

/* Fill an empty depot. A rare class gets little, and a common one makes few calls. */
static void refill(struct tagheap *heap, struct thl_class *class)
{
	size_t most = min(REFILL_BYTES, heap->spare_limit / TRADE_SHARE);
	size_t blocks = min(most, class->fetched / REFILL_SHARE) / class->weight;
	size_t count = clamp_t(size_t, blocks / (class->yield ?: 1), 1, REFILL_OPS), done;
	bool slabs = class->weight <= most / SLAB_BLOCKS;
	struct tagheap_op ops[REFILL_OPS];

	if (!make_room(heap, class, slabs ? count * SLAB_BLOCKS : count))
		return;
	for (size_t i = 0; i < count; i++) {
		ops[i] = (struct tagheap_op){
			.code = slabs ? TAGHEAP_OP_ALLOC_MANY : TAGHEAP_OP_ALLOC,
			.cache = class->cache,
			.bytes = class->cache ? 0 : class->bytes,
			.align_order = class->align_order,
		};
	}
	thl_batch(heap, ops, count, &done);
	for (size_t i = done; i--;) {
		if (!slabs)
			ops[i].mask = 1;
		stock(heap, class, &ops[i]);
	}

	heap->depot_bytes += class->count * class->weight;
	class->yield = class->count / (done ?: 1);
	class->fetched = min(class->fetched + class->count * class->weight,
			     REFILL_BYTES * REFILL_SHARE);
	/* The heap is nearly full. */
	if (done < count)
		class->fetched = 0;
}

/* Take up to @most spare blocks. Returns how many, which is 0 only if the kernel gave none. */
size_t thl_depot_take_locked(struct tagheap *heap, unsigned int number, u32 *to, size_t most)
{
	struct thl_class *class = &heap->classes[number];
	size_t count;

	if (!class->count)
		refill(heap, class);
	count = min(most, class->count);
	if (count)
		memcpy(to, pop(heap, class, count), count * sizeof(*to));
	return count;
}

void thl_depot_give_locked(struct tagheap *heap, unsigned int number, const u32 *from,
			   size_t count)
{
	struct thl_class *class = &heap->classes[number];

	if (!make_room(heap, class, count)) {
		release(heap, from, count);
		return;
	}
	memcpy(class->depot + class->count, from, count * sizeof(*from));
	class->count += count;
	heap->depot_bytes += count * class->weight;
}

static struct thl_class *fullest(struct tagheap *heap)
{
	struct thl_class *best = heap->classes;
	size_t most = 0;

	for (struct thl_class *class = best; class < heap->classes + heap->depots; class++) {
		size_t bytes = (size_t)class->count * class->weight;

		if (bytes > most) {
			most = bytes;
			best = class;
		}
	}
	return best;
}

/* Restore the limit on spare blocks, at the cost of the classes that hold the most. */
void thl_depot_bound_locked(struct tagheap *heap)
{
	while (heap->depot_bytes + heap->bin_bytes > heap->spare_limit) {
		struct thl_class *class = fullest(heap);
		size_t count = heap->spare_limit / TRADE_SHARE / class->weight + 1;

		count = min(count, class->count);
		release(heap, pop(heap, class, count), count);
	}
}

static void discard(struct thl_class *class)
{
	free(class->depot);
	class->depot = NULL;
	class->count = 0;
	class->room = 0;
	class->fetched = 0;
}

/* Give a depot's blocks back to the kernel. */
void thl_depot_flush_locked(struct tagheap *heap, unsigned int number)
{
	struct thl_class *class = &heap->classes[number];
	size_t count = class->count;

	if (count)
		release(heap, pop(heap, class, count), count);
	if (class->room)
		discard(class);
}

/* Forget all depots, whose client is gone. */
void thl_depots_discard(struct tagheap *heap)
{
	for (struct thl_class *class = heap->classes; class < heap->classes + heap->depots; class++)
		if (class->room)
			discard(class);
	heap->depot_bytes = 0;
}
