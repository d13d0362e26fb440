// SPDX-License-Identifier: GPL-2.0
/* Making slabs and giving them back. The paths that use them are in slabs.h. */
#include "owner.h"

/* Sizes are in granules. */
#define SLAB_MIN	TH_SLOT
#define SLAB_MAX	(32768 / TH_GRANULE)
#define CACHE_SLAB_MAX	(65536 / TH_GRANULE)
#define BIN_SHARE	24	/* a new slab adds one part in this many to its bin */
#define REAP_VISITS	3	/* active slabs that are looked at for each new one */
#define MAX_LEAVES	(TH_NIL >> TH_PLACE_BITS)

static_assert(sizeof(struct th_slab) << TH_PLACE_BITS >= TH_LEAF_SIZE, "a place fits its number");
static_assert(CACHE_SLAB_MAX / TH_SLOT + 2 < TH_LABEL_REACH, "every object has a label");

static void set_record_size(struct th_slabs *slabs, u32 size)
{
	slabs->record_size = size;
	slabs->per_leaf = TH_LEAF_SIZE / size;
}

void th_slabs_init(struct th_slabs *slabs)
{
	*slabs = (struct th_slabs){ .spare = TH_NIL };
	set_record_size(slabs, sizeof(struct th_slab));
}

/* Make th_slab_mark() work, before the first th_slabs_stock(). */
void th_slabs_use_marks(struct th_slabs *slabs)
{
	set_record_size(slabs, sizeof(struct th_marked_slab));
}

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
	u32 leaves = slabs->stocked + DIV_ROUND_UP(records, slabs->per_leaf);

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
	slab->next = slabs->spare;
	slabs->spare = number;
}

static bool have_record(struct th_slabs *slabs)
{
	u32 first = slabs->opened << TH_PLACE_BITS;

	if (likely(slabs->spare != TH_NIL))
		return true;
	/* Pairs with th_slabs_stock(). */
	if (slabs->opened == smp_load_acquire(&slabs->stocked))
		return false;

	for (u32 number = first + slabs->per_leaf; number-- > first;)
		spare_record(slabs, th_slab(slabs, number), number);
	slabs->opened++;
	return true;
}

/* Newton's method: each round doubles the bits that are right, from three. */
static u32 inverse_of(u32 odd)
{
	u32 inverse = odd;

	for (unsigned int bits = 3; bits < 32; bits *= 2)
		inverse *= 2 - odd * inverse;
	return inverse;
}

void th_bin_init(struct th_bin *bin, struct th_owner *owner, u32 size, unsigned int order)
{
	unsigned int shift = size ? __ffs64(size) : 0;

	*bin = (struct th_bin){
		.active = &owner->pool->slabs.none,
		.owner = owner,
		.partial = TH_NIL,
		.size = size,
		.inverse = inverse_of(size >> shift),
		.shift = shift,
		.order = order,
	};
}

static __always_inline void enlist(struct th_slab *slab, unsigned int live)
{
	struct th_bin *bin = slab->bin;
	struct th_pool *pool = bin->owner->pool;
	u32 number = th_slab_number(pool, slab);

	if (bin->partial != TH_NIL)
		th_slab(&pool->slabs, bin->partial)->prev = number;
	slab->next = bin->partial;
	slab->prev = TH_NIL;
	slab->countdown = live - 1;
	slab->state = TH_SLAB_PARTIAL;
	bin->partial = number;
}

static __always_inline void delist(struct th_slabs *slabs, struct th_bin *bin, struct th_slab *slab)
{
	if (slab->next != TH_NIL)
		th_slab(slabs, slab->next)->prev = slab->prev;
	if (slab->prev != TH_NIL)
		th_slab(slabs, slab->prev)->next = slab->next;
	else
		bin->partial = slab->next;
}

static void set_full(struct th_slab *slab)
{
	slab->countdown = 0;
	slab->state = TH_SLAB_FULL;
}

static void deactivate(struct th_slabs *slabs, unsigned int entry)
{
	slabs->active[entry]->active = &slabs->none;
	slabs->active[entry] = slabs->active[--slabs->actives];
}

static void give_back(struct th_slab *slab)
{
	struct th_bin *bin = slab->bin;
	struct th_owner *owner = bin->owner;
	struct th_pool *pool = owner->pool;

	if (slab->state == TH_SLAB_PARTIAL)
		delist(&pool->slabs, bin, slab);
	bin->capacity -= slab->count;
	owner->slabs--;
	owner->slab_granules -= slab->count * bin->size;
	th_owner_lose(owner, slab->count * bin->size);
	spare_record(&pool->slabs, slab, th_slab_number(pool, slab));
	th_block_free_labelled(&pool->blocks, slab->start);
}

/* Allocate all the free objects of a slab. Returns a bit for each. */
u64 th_slab_take(struct th_slab *slab)
{
	struct th_bin *bin = slab->bin;
	u64 free = slab->free;

	if (slab->state == TH_SLAB_PARTIAL) {
		delist(&bin->owner->pool->slabs, bin, slab);
		set_full(slab);
	}
	slab->free = 0;
	th_bin_count(bin, hweight64(free));
	return free;
}

/* Give back a slab, with whatever objects it has. */
void th_slab_discard(struct th_slab *slab)
{
	struct th_bin *bin = slab->bin;
	struct th_slabs *slabs = &bin->owner->pool->slabs;

	if (slab->state == TH_SLAB_ACTIVE) {
		unsigned int entry = 0;

		while (slabs->active[entry] != bin)
			entry++;
		deactivate(slabs, entry);
	}
	th_bin_count(bin, -th_slab_live(slab));
	give_back(slab);
}

/* Deal with a slab whose countdown has run out. */
void th_slab_review(struct th_slab *slab)
{
	if (unlikely(slab->state == TH_SLAB_ACTIVE))
		slab->countdown = S8_MAX;
	else if (slab->free == th_slab_all(slab))
		give_back(slab);
	else	/* It was full, so its countdown tells how many have been freed. */
		enlist(slab, slab->count + slab->countdown);
}

/* Leave the bin in @entry without an active slab. Returns whether that was empty. */
static bool retire(struct th_slabs *slabs, unsigned int entry)
{
	struct th_slab *slab = slabs->active[entry]->active;

	deactivate(slabs, entry);
	if (slab->free == th_slab_all(slab)) {
		give_back(slab);
		return true;
	}
	if (slab->free)
		enlist(slab, th_slab_live(slab));
	else
		set_full(slab);
	return false;
}

static unsigned int next_entry(struct th_slabs *slabs)
{
	if (++slabs->hand >= slabs->actives)
		slabs->hand = 0;
	return slabs->hand;
}

/* An empty slab pins the holes around it apart, so each new slab pays to look for some. */
static void reap(struct th_slabs *slabs)
{
	for (unsigned int i = min_t(u32, REAP_VISITS, slabs->actives); i; i--) {
		const struct th_slab *slab = slabs->active[next_entry(slabs)]->active;

		if (slab->free == th_slab_all(slab))
			retire(slabs, slabs->hand);
	}
}

static __always_inline void activate(struct th_slabs *slabs, struct th_bin *bin,
				     struct th_slab *slab)
{
	if (likely(bin->active != &slabs->none)) {
		set_full(bin->active);
	} else {
		if (slabs->actives == TH_ACTIVE)
			retire(slabs, next_entry(slabs));
		slabs->active[slabs->actives++] = bin;
	}
	slab->countdown = S8_MAX;
	slab->state = TH_SLAB_ACTIVE;
	bin->active = slab;
}

/* A slab is a small part of its bin, so a rare size wastes little and a common one is quick. */
static u32 objects_wanted(const struct th_bin *bin)
{
	u32 count = bin->capacity / BIN_SHARE;
	u32 most = bin->named ? CACHE_SLAB_MAX : SLAB_MAX;

	/* Its slabs are aligned to this, so a shorter one would only leave a gap. */
	if (bin->span_order)
		return TH_SLAB_OBJECTS;
	count = min_t(u32, count, TH_SLAB_OBJECTS);
	if (count * bin->size < SLAB_MIN)
		count = DIV_ROUND_UP(SLAB_MIN, bin->size);
	return count * bin->size > most ? max(most / bin->size, 1U) : count;
}

static noinline int grow(struct th_bin *bin, enum th_effort effort)
{
	struct th_owner *owner = bin->owner;
	struct th_slabs *slabs = &owner->pool->slabs;
	u32 count, most = TH_SLAB_OBJECTS, room;
	unsigned int order = bin->span_order ?: bin->order;
	struct th_slab *slab;
	s64 start;

	reap(slabs);
	room = th_owner_room(owner);
	if (bin->span_order)
		room = min_t(u32, room, BIT(bin->span_order));
	if (unlikely(room < most * bin->size))
		most = room / bin->size;
	if (unlikely(!most))
		return -EDQUOT;
	if (!have_record(slabs))
		return -ENOBUFS;

	count = min(objects_wanted(bin), most);
	/* Short of space, one object will do if it is aligned so as to cross no boundary. */
	if (effort != TH_QUICK && bin->span_order) {
		count = 1;
		most = 1;
		order = order_base_2(bin->size);
	}
	start = th_block_alloc_labelled(&owner->pool->blocks, bin->size, most, &count, order,
					slabs->spare, effort);
	if (start < 0)
		return start;

	slab = th_slab(slabs, slabs->spare);
	slabs->spare = slab->next;
	*slab = (struct th_slab){ .bin = bin, .start = start, .count = count };
	slab->free = th_slab_all(slab);
	bin->capacity += count;
	owner->slabs++;
	owner->slab_granules += count * bin->size;
	th_owner_gain(owner, start, count * bin->size);
	activate(slabs, bin, slab);
	return 0;
}

/**
 * th_bin_refill() - give a bin an active slab with a free object
 * @bin: a bin whose active slab, if it has one, is full
 * @effort: how far to search, if that takes a new slab
 *
 * Return: 0, -ENOSPC, -EDQUOT, or -ENOBUFS if th_slabs_stock() is due.
 */
int th_bin_refill(struct th_bin *bin, enum th_effort effort)
{
	struct th_slabs *slabs = &bin->owner->pool->slabs;
	struct th_slab *slab;

	if (bin->partial == TH_NIL)
		return grow(bin, effort);
	slab = th_slab(slabs, bin->partial);
	delist(slabs, bin, slab);
	activate(slabs, bin, slab);
	return 0;
}

/* Retire every active slab, which gives back the empty ones. Returns whether there was one. */
bool th_slabs_drain(struct th_slabs *slabs)
{
	bool drained = false;

	while (slabs->actives)
		drained |= retire(slabs, 0);
	return drained;
}
