// SPDX-License-Identifier: GPL-2.0
/* Each class's depot: it trades with the threads' bins, and with the kernel in batches. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define SLAB_BLOCKS	64		/* most that one TAGHEAP_OP_ALLOC_MANY brings */
#define REFILL_OPS	64
#define REFILL_BYTES	(64 << 10)
#define TRADE_SHARE	16		/* one trade with the kernel is this part of the limit */

/* Give spare blocks back to the kernel. */
static void release(struct tagheap *heap, const uint32_t *granules, size_t count)
{
	struct tagheap_op ops[THL_BATCH];

	thl_store(heap->returns, heap->returns + 1);
	while (count) {
		size_t batch = min(count, THL_BATCH), done;

		for (size_t i = 0; i < batch; i++) {
			thl_store(heap->states[granules[i]], THL_DIRECT);
			ops[i] = (struct tagheap_op){
				.code = TAGHEAP_OP_FREE,
				.offset = (uint64_t)granules[i] << THL_GRANULE_SHIFT,
			};
		}
		/* Only a block that was freed behind the library's back can fail. Skip it. */
		if (thl_batch(heap, ops, batch, &done) && done < batch)
			done++;
		granules += done;
		count -= done;
	}
}

static bool make_room(struct thl_stack *depot, size_t more)
{
	uint64_t room = 2 * ((uint64_t)depot->count + more);
	uint32_t *granules;

	if (more <= depot->room - depot->count)
		return true;
	if (room > UINT32_MAX)
		return false;
	granules = reallocarray(depot->granules, room, sizeof(*granules));
	if (!granules)
		return false;
	depot->granules = granules;
	depot->room = room;
	return true;
}

/* Returns where the @count blocks that were on top of the depot are. */
static const uint32_t *pop(struct tagheap *heap, struct thl_class *class, size_t count)
{
	heap->depot_bytes -= count * class->bytes;
	class->depot.count -= count;
	return class->depot.granules + class->depot.count;
}

/* Add what an operation has allocated, highest first, so that it is used in address order. */
static void stock(struct tagheap *heap, struct thl_stack *depot, const struct tagheap_op *op)
{
	uint32_t *top = depot->granules + depot->count + __builtin_popcountll(op->mask);
	uint32_t granule = op->offset >> THL_GRANULE_SHIFT, step = op->bytes >> THL_GRANULE_SHIFT;
	uint8_t *states = heap->states;

	depot->count = top - depot->granules;
	for (uint64_t mask = op->mask; mask; mask >>= 1, granule += step) {
		if (likely(mask & 1)) {
			thl_store(states[granule], THL_SPARE);
			*--top = granule;
		}
	}
	if (granule - step >= heap->states_used)
		heap->states_used = granule - step + 1;
}

/* Fill an empty depot. Batches start with one operation and double while they are small. */
static void refill(struct tagheap *heap, struct thl_class *class)
{
	size_t wanted = min(REFILL_BYTES, heap->spare_limit / TRADE_SHARE);
	bool slabs = (size_t)class->bytes * SLAB_BLOCKS <= wanted;
	size_t count = class->refill ?: 1, done, bytes;
	struct tagheap_op ops[REFILL_OPS];

	if (!make_room(&class->depot, slabs ? count * SLAB_BLOCKS : count))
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
		stock(heap, &class->depot, &ops[i]);
	}

	bytes = (size_t)class->depot.count * class->bytes;
	heap->depot_bytes += bytes;
	if (done < count || bytes > wanted)
		class->refill = done / 2;
	else if (2 * bytes <= wanted)
		class->refill = min(2 * count, REFILL_OPS);
}

/* Take up to @most spare blocks. Returns how many, which is 0 only if the kernel gave none. */
size_t thl_depot_take_locked(struct tagheap *heap, unsigned int number, uint32_t *to, size_t most)
{
	struct thl_class *class = &heap->classes[number];
	size_t count;

	if (!class->depot.count)
		refill(heap, class);
	count = min(most, class->depot.count);
	if (count)
		memcpy(to, pop(heap, class, count), count * sizeof(*to));
	return count;
}

void thl_depot_give_locked(struct tagheap *heap, unsigned int number, const uint32_t *from,
			   size_t count)
{
	struct thl_class *class = &heap->classes[number];

	if (!make_room(&class->depot, count)) {
		release(heap, from, count);
		return;
	}
	memcpy(class->depot.granules + class->depot.count, from, count * sizeof(*from));
	class->depot.count += count;
	heap->depot_bytes += count * class->bytes;
}

static struct thl_class *fullest(struct tagheap *heap)
{
	struct thl_class *best = heap->classes;
	size_t most = 0;

	for (struct thl_class *class = best; class < heap->classes + THL_CLASSES; class++) {
		size_t bytes = (size_t)class->depot.count * class->bytes;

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
		size_t count = heap->spare_limit / TRADE_SHARE / class->bytes + 1;

		count = min(count, class->depot.count);
		release(heap, pop(heap, class, count), count);
	}
}

static void discard(struct thl_class *class)
{
	free(class->depot.granules);
	class->depot = (struct thl_stack){};
	class->refill = 0;
}

/* Give a depot's blocks back to the kernel. */
void thl_depot_flush_locked(struct tagheap *heap, unsigned int number)
{
	struct thl_class *class = &heap->classes[number];
	size_t count = class->depot.count;

	if (count)
		release(heap, pop(heap, class, count), count);
	if (class->depot.room)
		discard(class);
}

/* Forget all depots, whose client is gone. */
void thl_depots_discard(struct tagheap *heap)
{
	for (struct thl_class *class = heap->classes; class < heap->classes + THL_CLASSES; class++)
		if (class->depot.room)
			discard(class);
	heap->depot_bytes = 0;
}
