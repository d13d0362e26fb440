// SPDX-License-Identifier: GPL-2.0
/* The tables that any heap has: owners, caches and blocks. */
#include <linux/pid.h>

#include "heap/holder.h"
#include "tables.h"

#define SLOTS_PER_STEP 32	/* empty ones, that a search for the next block passes */

static const enum tagheap_dump_owner_kind owner_kinds[] = {
	[TH_HOLDER_WRITER]	= TAGHEAP_DUMP_CLIENT,
	[TH_HOLDER_READER]	= TAGHEAP_DUMP_CLIENT,
	[TH_HOLDER_SHARED]	= TAGHEAP_DUMP_SHARED,
	[TH_HOLDER_OBJECTS]	= TAGHEAP_DUMP_MANAGED,
	[TH_HOLDER_DRIVER]	= TAGHEAP_DUMP_DRIVER,
};

/*
 * Whether the last row let go of a kernel heap, so that what it was about may be gone.
 * A walk of a list then starts again, and passes over the ids that it has been at.
 */
static bool adrift(const struct th_dump *dump)
{
	return th_heap_is_kernel(dump->heap) && dump->steps == TH_DUMP_STEPS;
}

static int write_owner(struct th_dump *dump, const struct th_holder *holder)
{
	const u64 row[] = {
		[TAGHEAP_DUMP_OWNER_ID]		= th_owner_id(&holder->owner),
		[TAGHEAP_DUMP_OWNER_KIND]	= owner_kinds[holder->kind],
		[TAGHEAP_DUMP_OWNER_PID]	= pid_vnr(holder->pid),
	};

	return th_dump_row(dump, row, ARRAY_SIZE(row), holder->command);
}

/* Sets @managed to the id of the objects' owner, if there is one. */
static int write_owners(struct th_dump *dump, u32 *managed)
{
	const struct th_holder *holder;
	u32 highest = 0, from = 0;
	int err;

	th_dump_table(dump, TAGHEAP_DUMP_OWNERS, TAGHEAP_DUMP_OWNER_COLUMNS, 1);
again:
	list_for_each_entry(holder, &dump->heap->pool.owners, owner.link) {
		u32 id = th_owner_id(&holder->owner);

		if (id < from)
			continue;
		if (holder->kind == TH_HOLDER_OBJECTS)
			*managed = id;
		highest = max(highest, id);
		err = write_owner(dump, holder);
		if (err)
			return err;
		if (adrift(dump)) {
			from = highest + 1;
			goto again;
		}
	}
	return 0;
}

static int write_cache(struct th_dump *dump, const struct th_cache *cache)
{
	const u64 row[] = {
		[TAGHEAP_DUMP_CACHE_OWNER]	= th_owner_id(cache->bin.owner),
		[TAGHEAP_DUMP_CACHE_ID]		= cache->id,
		[TAGHEAP_DUMP_CACHE_BYTES]	= th_bytes(cache->bin.size),
		[TAGHEAP_DUMP_CACHE_ALIGN]	= th_bytes(BIT(cache->bin.order)),
	};

	return th_dump_row(dump, row, ARRAY_SIZE(row), cache->name);
}

static int write_caches(struct th_dump *dump)
{
	const struct th_owner *owner;
	const struct th_cache *cache;
	u64 highest = 0, from = 0;
	int err;

	th_dump_table(dump, TAGHEAP_DUMP_CACHES, TAGHEAP_DUMP_CACHE_COLUMNS, 1);
again:
	list_for_each_entry(owner, &dump->heap->pool.owners, link) {
		list_for_each_entry(cache, &owner->caches, link) {
			u64 id = (u64)th_owner_id(owner) << 32 | cache->id;

			if (id < from)
				continue;
			highest = max(highest, id);
			err = write_cache(dump, cache);
			if (err)
				return err;
			if (adrift(dump)) {
				from = highest + 1;
				goto again;
			}
		}
	}
	return 0;
}

static void describe_slab(struct th_heap *heap, u64 *row, struct th_slab *slab)
{
	const struct th_bin *bin = slab->bin;

	row[TAGHEAP_DUMP_BLOCK_KIND] = TAGHEAP_DUMP_SLAB;
	row[TAGHEAP_DUMP_BLOCK_OWNER] = th_owner_id(bin->owner);
	row[TAGHEAP_DUMP_BLOCK_EACH] = th_bytes(bin->size);
	row[TAGHEAP_DUMP_BLOCK_COUNT] = slab->count;
	row[TAGHEAP_DUMP_BLOCK_FREE] = slab->free;
	if (heap->ops->cached_in)
		row[TAGHEAP_DUMP_BLOCK_FREE] |= heap->ops->cached_in(heap, slab);
	if (bin->named)
		row[TAGHEAP_DUMP_BLOCK_CACHE] = container_of(bin, struct th_cache, bin)->id;
}

static void describe_block(const struct th_heap *heap, u64 *row, const struct th_block *block,
			   u32 managed)
{
	row[TAGHEAP_DUMP_BLOCK_KIND] = TAGHEAP_DUMP_USED;
	row[TAGHEAP_DUMP_BLOCK_OWNER] = th_word_value(block->tag->header);
	row[TAGHEAP_DUMP_BLOCK_EACH] = th_heap_scale(heap, th_bytes(th_tag_length(block->tag)));
	row[TAGHEAP_DUMP_BLOCK_COUNT] = 1;
	if (block->kind == TH_BUSY) {
		row[TAGHEAP_DUMP_BLOCK_KIND] = TAGHEAP_DUMP_BUSY;
	} else if (block->kind == TH_MOVABLE) {
		row[TAGHEAP_DUMP_BLOCK_KIND] = TAGHEAP_DUMP_MOVABLE;
		row[TAGHEAP_DUMP_BLOCK_OWNER] = managed;
	}
}

/* The row before it ended at the granule @end. */
static int write_block(struct th_dump *dump, const struct th_block *block, u32 end, u32 managed)
{
	struct th_heap *heap = dump->heap;
	const struct th_slabs *slabs = &heap->pool.slabs;
	u64 row[TAGHEAP_DUMP_BLOCK_COLUMNS] = {
		[TAGHEAP_DUMP_BLOCK_GAP]	= th_heap_scale(heap, th_bytes(block->start - end)),
		[TAGHEAP_DUMP_BLOCK_BYTES]	= th_heap_scale(heap, th_bytes(block->tag->size)),
		[TAGHEAP_DUMP_BLOCK_LEAD]	= th_bytes(block->payload - block->start),
	};

	if (block->kind == TH_LABEL)
		describe_slab(heap, row, th_slab(slabs, th_word_value(block->tag->header)));
	else if (block->kind != TH_FREE)
		describe_block(heap, row, block, managed);
	return th_dump_row(dump, row, ARRAY_SIZE(row), NULL);
}

static int write_blocks(struct th_dump *dump, u32 managed)
{
	const struct th_blocks *blocks = &dump->heap->pool.blocks;
	u32 slot = 0, end = 0;
	int err = 0;

	th_dump_table(dump, TAGHEAP_DUMP_BLOCKS, TAGHEAP_DUMP_BLOCK_COLUMNS, 0);
	while (!err && slot < th_blocks_end(blocks)) {
		u32 from = slot, before = end;
		struct th_block block;

		/* In a kernel heap, a new block may start within the last one written. */
		if (!th_blocks_next(blocks, &slot, &block) || block.start < end) {
			err = th_dump_step(dump, TH_LEAF_SLOTS / SLOTS_PER_STEP);
			continue;
		}
		end = block.start + block.tag->size;
		dump->steps -= (th_slot(block.start) - from) / SLOTS_PER_STEP;
		err = write_block(dump, &block, before, managed);
	}
	return err;
}

int th_dump_pool(struct th_dump *dump)
{
	u32 managed = 0;

	return write_owners(dump, &managed) ?: write_caches(dump) ?: write_blocks(dump, managed);
}
