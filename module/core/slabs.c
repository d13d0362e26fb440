// SPDX-License-Identifier: GPL-2.0
/* Making slabs and giving them back. The paths that use them are in slabs.h. */
#include "owner.h"

#ifndef SLAB_MIN
#define SLAB_MIN	(1024 / TH_GRANULE)
#endif
#ifndef SLAB_MAX
#define SLAB_MAX	(8192 / TH_GRANULE)
#endif
#ifndef SLAB_DIV
#define SLAB_DIV	8
#endif
#ifndef SLAB_LEAST
#define SLAB_LEAST	64
#endif
#define CACHE_SLAB_MAX	(65536 / TH_GRANULE)
#define MAX_LEAVES	(TH_NIL >> TH_SLAB_LEAF_SHIFT)

static_assert(TH_LEAF_SLABS <= BIT(TH_SLAB_LEAF_SHIFT), "a record's place fits its number");

/**
 * th_slabs_stock() - get records for more slabs
 * @slabs: the slabs; only other writers of the table are excluded
 * @records: how many to add
 * @gfp: how to allocate
 *
 * Return: 0 or -ENOMEM.
 */
int th_slabs_stock(struct th_slabs *slabs, u32 records, gfp_t gfp)
{
	u32 leaves = slabs->stocked + DIV_ROUND_UP(records, TH_LEAF_SLABS);

	if (leaves == slabs->stocked)
		return 0;
	if (leaves > MAX_LEAVES || th_table_fill(&slabs->records, slabs->stocked, leaves - 1, gfp))
		return -ENOMEM;
	/* Pairs with have_record(). */
	smp_store_release(&slabs->stocked, leaves);
	return 0;
}

static void spare_record(struct th_slabs *slabs, struct th_slab *slab, u32 number)
{
	slab->count = 0;
	slab->bin = NULL;
	slab->start = slabs->spare;
	slabs->spare = number;
}

static bool have_record(struct th_slabs *slabs)
{
	u32 first = slabs->opened << TH_SLAB_LEAF_SHIFT;

	if (likely(slabs->spare != TH_NIL))
		return true;
	/* Pairs with th_slabs_stock(). */
	if (slabs->opened == smp_load_acquire(&slabs->stocked))
		return false;

	for (u32 number = first + TH_LEAF_SLABS; number-- > first;)
		spare_record(slabs, th_slab(slabs, number), number);
	slabs->opened++;
	return true;
}

void th_bin_init(struct th_bin *bin, struct th_owner *owner, u32 size, unsigned int order)
{
	*bin = (struct th_bin){
		.owner = owner,
		.size = size,
		.reciprocal = DIV_ROUND_UP(1U << 31, size),
		.order = order,
	};
	INIT_LIST_HEAD(&bin->partial);
}

/* How many objects fit in @granules; a multiplication does for these small numbers. */
static u32 objects_in(const struct th_bin *bin, u32 granules)
{
	return clamp_t(u32, (u64)granules * bin->reciprocal >> 31, 1, TH_SLAB_OBJECTS);
}

/* A slab is a small part of its bin, so a rare size wastes little and a common one is quick. */
static u32 objects_wanted(const struct th_bin *bin)
{
	u32 granules = (u64)bin->capacity * bin->size / SLAB_DIV;

	if (bin->span_order)
		return objects_in(bin, BIT(bin->span_order));
	return objects_in(bin, clamp_t(u32, granules, SLAB_MIN + bin->size - 1,
				       bin->named ? CACHE_SLAB_MAX : SLAB_MAX));
}

/**
 * th_bin_grow() - give a bin a new slab
 * @bin: the bin
 * @effort: with TH_THOROUGH, a hole for a single object will do
 *
 * Return: 0, -ENOSPC, -EDQUOT, or -ENOBUFS if th_slabs_stock() is due.
 */
int th_bin_grow(struct th_bin *bin, enum th_effort effort)
{
	struct th_owner *owner = bin->owner;
	struct th_slabs *slabs = &owner->pool->slabs;
	u32 count = objects_wanted(bin), least, room = th_owner_room(owner);
	unsigned int order = bin->span_order ?: bin->order;
	struct th_slab *slab;
	s64 start;

	if (unlikely(room < count * bin->size))
		count = room / bin->size;
	if (unlikely(!count))
		return -EDQUOT;
	if (!have_record(slabs))
		return -ENOBUFS;

	/* Slabs take the smallest holes, which blocks have little use for. */
	least = min(count, objects_in(bin, SLAB_LEAST + bin->size - 1));
	if (effort == TH_THOROUGH) {
		least = 1;
		if (bin->span_order) {
			count = 1;
			order = order_base_2(bin->size);
		}
	}
	start = th_block_alloc_labelled(&owner->pool->blocks, bin->size, least, &count, order,
					slabs->spare, effort);
	if (start < 0)
		return start;

	slab = th_slab(slabs, slabs->spare);
	slabs->spare = slab->start;
	owner->slabs++;
	*slab = (struct th_slab){
		.free = U64_MAX >> (TH_SLAB_OBJECTS - count),
		.bin = bin,
		.start = start,
		.count = count,
	};
	list_add(&slab->link, &bin->partial);
	bin->capacity += count;
	th_owner_gain(owner, start, count * bin->size);
	return 0;
}

/* Give back a slab that is not in the reserve, with whatever objects it has. */
void th_slab_discard(struct th_slab *slab)
{
	struct th_bin *bin = slab->bin;
	struct th_pool *pool = bin->owner->pool;
	u32 start = slab->start, header = th_tag(&pool->blocks, th_slot(start))->header;

	if (slab->free)
		list_del(&slab->link);
	bin->live -= slab->live;
	bin->capacity -= slab->count;
	th_owner_lose(bin->owner, slab->count * bin->size);
	bin->owner->slabs--;
	spare_record(&pool->slabs, slab, th_word_value(header));
	th_block_free_labelled(&pool->blocks, start);
}

static bool unreserve(struct th_slab **entry)
{
	struct th_slab *slab = *entry;

	if (!slab)
		return false;
	*entry = NULL;
	slab->reserved = false;
	if (slab->live)
		return false;
	th_slab_discard(slab);
	return true;
}

void th_slab_emptied(struct th_slab *slab)
{
	struct th_slabs *slabs = &slab->bin->owner->pool->slabs;
	struct th_slab **entry;

	if (slab->reserved)
		return;
	if (!list_is_singular(&slab->bin->partial)) {
		th_slab_discard(slab);
		return;
	}

	entry = &slabs->reserve[slabs->oldest++ % TH_RESERVE];
	unreserve(entry);
	*entry = slab;
	slab->reserved = true;
}

/* Give back every empty slab. Returns whether there was one. */
bool th_slabs_drain(struct th_slabs *slabs)
{
	bool drained = false;

	for (unsigned int i = 0; i < TH_RESERVE; i++)
		drained |= unreserve(&slabs->reserve[i]);
	return drained;
}
