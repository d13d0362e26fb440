// SPDX-License-Identifier: GPL-2.0
#include "census.h"
#include "work.h"

/* Tell an object that @holder reaches it. That is news at most twice. */
static bool reach(u32 *held_by, u32 holder)
{
	if (*held_by == holder || *held_by == DUMP_SEVERAL)
		return false;
	*held_by = *held_by == DUMP_NOBODY ? holder : DUMP_SEVERAL;
	return true;
}

u32 *dump_holders(const struct dump *dump)
{
	u32 *holders = dump_array(dump->nr_objects, sizeof(*holders));
	u32 *queue = dump_array(dump->nr_objects, 2 * sizeof(*queue));
	size_t queued = 0;

	if (!holders || !queue) {
		free(holders);
		free(queue);
		return NULL;
	}

	for (u32 i = 0; i < dump->nr_roots; i++)
		if (reach(&holders[dump->roots[i].object], dump_root_holder(&dump->roots[i])))
			queue[queued++] = dump->roots[i].object;
	for (size_t done = 0; done < queued; done++) {
		const struct dump_object *from = &dump->objects[queue[done]];
		u32 holder = holders[queue[done]];

		dump_tick("following references", done, max_t(u64, queued, dump->nr_objects));
		if (done + DUMP_LOOKAHEAD < queued)
			dump_prefetch(dump, queue[done + DUMP_LOOKAHEAD]);
		for (u32 slot = from[0].slots; slot < from[1].slots; slot++) {
			u32 target = dump->slots[slot];

			if (target == DUMP_NONE)
				continue;
			dump_prefetch(dump, target);
			if (reach(&holders[target], holder))
				queue[queued++] = target;
		}
	}
	free(queue);
	return holders;
}

static void tally(struct dump_tally *tally, u64 count, u64 each)
{
	tally->count += count;
	tally->bytes += count * each;
}

static void count_objects(struct dump_census *census, const struct dump *dump, const u32 *holders,
			  const struct dump *except)
{
	const struct dump_object *others = except->objects;

	for (u32 i = 0, j = 0; i < dump->nr_objects; i++) {
		const struct dump_object *object = &dump->objects[i];

		while (j < except->nr_objects && dump_index(&others[j]) < dump_index(object))
			j++;
		if (j < except->nr_objects && others[j].handle == object->handle)
			continue;
		tally(&census->objects, 1, object->bytes);
		tally(&census->types[object->type], 1, object->bytes);
		tally(&census->holders[holders[i]], 1, object->bytes);
		census->types[object->type].example = object->handle;
	}
}

static u32 cache_id(const struct dump *dump, const struct dump_block *block)
{
	return block->cache == DUMP_NONE ? 0 : dump->caches[block->cache].id;
}

/* Whether bit n of each one's @live stands for the same block. @a is not a hole. */
static bool same_blocks(const struct dump *a_dump, const struct dump_block *a,
			const struct dump *b_dump, const struct dump_block *b)
{
	return b->live && a->payload == b->payload && a->each == b->each &&
	       a_dump->owners[a->owner].id == b_dump->owners[b->owner].id &&
	       cache_id(a_dump, a) == cache_id(b_dump, b);
}

static void count_blocks(struct dump_census *census, const struct dump *dump,
			 const struct dump *except)
{
	const struct dump_block *others = except->blocks;

	for (u32 i = 0, j = 0; i < dump->nr_blocks; i++) {
		const struct dump_block *block = &dump->blocks[i];
		u64 live = block->live;

		if (!live || block->kind == TAGHEAP_DUMP_MOVABLE ||
		    dump->owners[block->owner].kind == TAGHEAP_DUMP_MANAGED)
			continue;
		while (j < except->nr_blocks && others[j].payload < block->payload)
			j++;
		if (j < except->nr_blocks && same_blocks(dump, block, except, &others[j]))
			live &= ~others[j].live;

		tally(&census->blocks, hweight64(live), block->each);
		tally(&census->holders[DUMP_OWNERS + block->owner], hweight64(live), block->each);
		if (block->cache != DUMP_NONE)
			tally(&census->caches[block->cache], hweight64(live), block->each);
	}
}

struct dump_census *dump_census(const struct dump *dump, const u32 *holders,
				const struct dump *except)
{
	static const struct dump nothing;
	size_t tallies = (size_t)dump->nr_types + dump->nr_caches + DUMP_OWNERS + dump->nr_owners;
	struct dump_census *census = calloc(1, sizeof(*census) + tallies * sizeof(*census->types));

	if (!census)
		return NULL;
	census->types = (struct dump_tally *)(census + 1);
	census->caches = census->types + dump->nr_types;
	census->holders = census->caches + dump->nr_caches;
	count_objects(census, dump, holders, except ?: &nothing);
	count_blocks(census, dump, except ?: &nothing);
	return census;
}
