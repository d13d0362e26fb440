// SPDX-License-Identifier: GPL-2.0
/*
 * Random operations on a pool, against a model that is a plain array of what is
 * live. The pool is small, so it is often full, and its ranges come and go.
 */
#include "core/alloc.h"
#include "core/check.h"
#include "core/search.h"
#include "core_model.h"

#define OWNERS		3
#define CACHES		2		/* of each owner */
#define MOST_LIVE	400
#define RANGES		12
#define RANGE		(32 * TH_SLOT)
/* The ranges lie across the end of a leaf of tags. */
#define BASE		(TH_LEAF_SLOTS * TH_SLOT - 5 * RANGE)

struct cache {
	struct th_cache cache;
	u64 bytes;
	u64 align;
	u64 boundary;
};

struct owner {
	struct th_owner owner;
	struct cache caches[CACHES];
};

struct item {
	u64 offset;
	u64 bytes;
	unsigned int order;
	struct owner *owner;
	struct cache *cache;
	bool busy;
};

struct model {
	struct core_run *run;
	const char *fault;
	u64 random;
	size_t read;
	u64 favourite;
	unsigned int count;
	bool backed[RANGES];
	struct item items[MOST_LIVE];
	struct owner owners[OWNERS];
	struct th_check slow_check;
	struct th_pool pool;
};

static bool note(struct model *model, const char *fault, unsigned int line)
{
	if (fault && !model->fault) {
		model->fault = fault;
		model->run->line = line;
	}
	return !fault;
}

#define expect(model, condition) note(model, (condition) ? NULL : #condition, __LINE__)

static u32 below(struct model *model, u32 bound)
{
	const struct core_run *run = model->run;
	u32 choice = 0;

	if (!run->script) {
		model->random = model->random * 6364136223846793005ULL + 1442695040888963407ULL;
		return (model->random >> 32) * bound >> 32;
	}
	for (u32 rest = bound - 1; rest && model->read < run->script_bytes; rest >>= 8)
		choice = choice << 8 | run->script[model->read++];
	return choice % bound;
}

/* One size is common for a while, so that its bin gets several slabs. */
static u64 some_size(struct model *model)
{
	u64 bytes;

	if (model->favourite && below(model, 2))
		return model->favourite;
	bytes = 1 + below(model, 16 << below(model, 13));
	if (!below(model, 64))
		model->favourite = bytes;
	return bytes;
}

static unsigned int some_order(struct model *model)
{
	return below(model, 4) ? 0 : below(model, 12);
}

static struct owner *some_owner(struct model *model)
{
	return &model->owners[below(model, OWNERS)];
}

static struct item *some_item(struct model *model)
{
	return &model->items[below(model, model->count)];
}

static struct item *item_at(struct model *model, u64 offset)
{
	for (unsigned int i = 0; i < model->count; i++)
		if (model->items[i].offset == offset)
			return &model->items[i];
	return NULL;
}

static bool is_vacant(const struct model *model, u64 offset, u64 bytes, const struct item *but)
{
	u64 first = (offset / TH_GRANULE - BASE) / RANGE;
	u64 last = ((offset + bytes - 1) / TH_GRANULE - BASE) / RANGE;

	if (first > last || last >= RANGES)
		return false;
	while (first <= last)
		if (!model->backed[first++])
			return false;
	for (const struct item *item = model->items; item < model->items + model->count; item++)
		if (item != but && offset < item->offset + item->bytes &&
		    item->offset < offset + bytes)
			return false;
	return true;
}

static void add(struct model *model, struct item item)
{
	u64 boundary = item.cache ? item.cache->boundary : 0;
	struct th_ref ref;

	expect(model, !(item.offset & (th_bytes(BIT(item.order)) - 1)));
	expect(model, is_vacant(model, item.offset, item.bytes, NULL));
	if (boundary)
		expect(model, (item.offset ^ (item.offset + item.cache->bytes - 1)) < boundary);
	if (expect(model, !th_find_own(&item.owner->owner, item.offset, &ref)))
		expect(model, th_bytes(th_ref_length(&ref)) == item.bytes);
	model->items[model->count++] = item;
	model->run->granted++;
}

static void forget(struct model *model, struct item *item)
{
	*item = model->items[--model->count];
}

/* Whether any hole has room at a multiple of 2^@order, or else at @at, without the lists. */
static bool some_hole_fits(struct model *model, u64 bytes, unsigned int order, const u32 *at)
{
	const struct th_blocks *blocks = &model->pool.blocks;
	struct th_block block;

	for (u32 slot = 0; slot < th_blocks_end(blocks);) {
		u32 payload, end;

		if (!th_blocks_next(blocks, &slot, &block) || block.kind != TH_FREE)
			continue;
		payload = at ? *at : round_up(block.start, 1U << order);
		end = block.start + block.tag->size;
		if (payload >= block.start && payload + th_granules(bytes) <= end &&
		    th_slot(payload) < th_slot(end))
			return true;
	}
	return false;
}

/* What a heap does after a failure. Returns whether to try again. */
static bool relieve(struct model *model, s64 err, enum th_effort *effort, u64 bytes,
		    unsigned int order)
{
	struct th_sweep sweep = th_sweep_for(bytes, order);

	if (err >= 0 || *effort != TH_QUICK)
		return false;
	if (err == -ENOBUFS && below(model, 2))
		return expect(model, !th_slabs_stock(&model->pool.slabs, 1, GFP_KERNEL));

	th_slabs_drain(&model->pool.slabs);
	*effort = below(model, 2) ? TH_THOROUGH : TH_SWEPT;
	while (*effort == TH_SWEPT && !th_blocks_sweep(&model->pool.blocks, &sweep, 2))
		;
	return true;
}

static void expect_refusal(struct model *model, const struct item *wanted, s64 err)
{
	if (err == -EDQUOT) {
		expect(model, th_granules(wanted->bytes) > th_owner_room(&wanted->owner->owner));
	} else if (err == -ENOBUFS) {
		expect(model, wanted->cache && model->pool.slabs.spare == TH_NIL);
	} else if (expect(model, err == -ENOSPC)) {
		expect(model, !some_hole_fits(model, wanted->bytes, wanted->order, NULL));
		model->run->refused++;
	}
}

static void allocate(struct model *model, struct owner *owner, u64 bytes, unsigned int order)
{
	struct item item = { 0, th_usable(bytes, order), order, owner };
	enum th_effort effort = TH_QUICK;
	s64 offset;

	expect(model, item.bytes >= bytes && item.bytes < bytes + th_bytes(BIT(order)));
	do
		offset = th_alloc(&owner->owner, bytes, order, effort);
	while (relieve(model, offset, &effort, item.bytes, order));

	item.offset = offset;
	if (offset >= 0)
		add(model, item);
	else
		expect_refusal(model, &item, offset);
}

static void op_alloc(struct model *model)
{
	struct owner *owner = some_owner(model);
	u64 bytes = some_size(model);

	allocate(model, owner, bytes, some_order(model));
}

static void op_alloc_largest(struct model *model)
{
	u64 bytes = th_bytes(th_search_largest(&model->pool.blocks));
	u64 refused = model->run->refused;

	expect(model, !some_hole_fits(model, bytes + 1, 0, NULL));
	if (!bytes)
		return;
	allocate(model, some_owner(model), bytes, 0);
	expect(model, model->run->refused == refused);
}

static void op_alloc_at(struct model *model)
{
	struct owner *owner = some_owner(model);
	u32 at = BASE + below(model, RANGES * RANGE);
	struct item item = { th_bytes(at), th_bytes(th_granules(some_size(model))), 0, owner };
	bool fits = some_hole_fits(model, item.bytes, 0, &at);
	s64 offset = th_alloc_at(&owner->owner, item.offset, item.bytes);

	if (offset == -EDQUOT)
		expect_refusal(model, &item, offset);
	else if (expect(model, offset == (fits ? (s64)item.offset : -ENOSPC)) && fits)
		add(model, item);
}

static void op_alloc_cached(struct model *model)
{
	struct owner *owner = some_owner(model);
	struct cache *cache = &owner->caches[below(model, CACHES)];
	struct th_bin *bin = &cache->cache.bin;
	struct item item = { 0, th_bytes(bin->size), th_align_order(cache->align), owner, cache };
	/* When space is short, this is how an object is kept off a boundary. */
	unsigned int order = bin->span_order ? order_base_2(bin->size) : bin->order;
	enum th_effort effort = TH_QUICK;
	s64 offset;

	expect(model, item.bytes >= cache->bytes);
	do
		offset = th_alloc_from(bin, effort);
	while (relieve(model, offset, &effort, item.bytes, order));

	item.offset = offset;
	if (offset >= 0) {
		add(model, item);
	} else {
		item.order = order;
		expect_refusal(model, &item, offset);
	}
}

static void op_alloc_many(struct model *model)
{
	struct owner *owner = some_owner(model);
	u64 bytes = min_t(u64, some_size(model), TAGHEAP_SMALL_MAX), mask;
	struct th_bin *bin = th_owner_bin(&owner->owner, bytes, 0);
	s64 offset = th_alloc_many(bin, TH_QUICK, &mask);

	bytes = round_up(bytes, TH_GRANULE);
	for (; offset >= 0 && mask; mask &= mask - 1)
		add(model, (struct item){ offset + __ffs64(mask) * bytes, bytes, 0, owner });
}

static void op_free(struct model *model)
{
	struct item *item = some_item(model);

	if (item->busy)
		return;
	expect(model, !th_free(&item->owner->owner, item->offset));
	expect(model, th_free(&item->owner->owner, item->offset) == -ENOENT);
	forget(model, item);
}

/* Any offset near a block, from any owner. */
static void op_free_stray(struct model *model)
{
	u64 offset = some_item(model)->offset;
	struct owner *owner = some_owner(model);
	u64 step = BIT_ULL(below(model, 4) ? TH_GRANULE_SHIFT : below(model, 64));
	struct item *item;
	int err;

	if (below(model, 4))
		offset += step * below(model, 129) - step * 64;
	item = item_at(model, offset);
	err = !item ? -ENOENT : item->owner != owner ? -EACCES : item->busy ? -EBUSY : 0;
	if (expect(model, th_free(&owner->owner, offset) == err) && !err)
		forget(model, item);
}

static void op_free_many(struct model *model)
{
	const struct item first = *some_item(model);
	u64 mask = 1 | (u64)below(model, 8) << below(model, 4) << (below(model, 8) ? 0 : 58);
	struct th_ref ref, other;
	bool valid = true;
	int err;

	if (first.busy || !expect(model, th_find(&model->pool, first.offset, &ref)))
		return;
	for (u64 rest = mask - 1; rest; rest &= rest - 1) {
		u64 offset = first.offset + __ffs64(rest) * first.bytes;

		valid &= ref.slab && item_at(model, offset) &&
			 th_find(&model->pool, offset, &other) && other.slab == ref.slab;
	}
	err = th_free_many(&first.owner->owner, first.offset, mask);
	expect(model, err == (valid ? 0 : -ENOENT));
	for (; valid && mask; mask &= mask - 1)
		forget(model, item_at(model, first.offset + __ffs64(mask) * first.bytes));
}

static void op_resize(struct model *model)
{
	struct item *item = some_item(model), after = *item;
	u64 bytes = below(model, 2) ? some_size(model) :
				      item->bytes / 2 + below(model, item->bytes);
	struct th_owner *owner = &item->owner->owner;
	enum th_effort effort = TH_QUICK;
	struct th_move move;
	int err;

	after.bytes = th_usable(bytes, item->order);
	do
		err = th_resize(owner, item->offset, bytes, effort, &move);
	while (relieve(model, err, &effort, after.bytes, after.order));

	if (item->busy || item->cache) {
		expect(model, err == (item->busy ? -EBUSY : -EINVAL));
		return;
	}
	if (err) {
		expect(model, bytes > item->bytes);
		expect_refusal(model, &after, err);
		return;
	}

	expect(model, move.from == item->offset && move.old_bytes == item->bytes);
	expect(model, move.new_bytes >= bytes && move.new_bytes <= max(after.bytes, item->bytes));
	if (move.to != move.from) {
		/* Until it is finished, both places are the owner's and the pool is sound. */
		expect(model, is_vacant(model, move.to, move.new_bytes, move.slid ? item : NULL));
		expect(model, !move.slid || move.to < move.from);
		if (model->run->check_every == 1)
			note(model, th_check_pool(&model->pool), __LINE__);
		th_resize_finish(owner, &move);
	}
	after.offset = move.to;
	after.bytes = move.new_bytes;
	forget(model, item);
	add(model, after);
}

static void op_hand_over(struct model *model)
{
	struct item *item = some_item(model);
	struct owner *to = some_owner(model);
	struct th_ref ref;

	if (!expect(model, th_find(&model->pool, item->offset, &ref)) || ref.slab)
		return;
	item->busy = !below(model, 4);
	th_set_busy(&model->pool, item->offset, item->busy);
	th_transfer(&item->owner->owner, &to->owner, item->offset);
	item->owner = to;
}

static void create_cache(struct model *model, struct owner *owner, struct cache *cache)
{
	cache->bytes = 1 + below(model, 16 << below(model, 10));
	cache->align = th_bytes(BIT(some_order(model)));
	cache->boundary = 0;
	if (below(model, 2))
		cache->boundary = BIT(order_base_2(cache->bytes) + below(model, 8));
	expect(model, !th_cache_init(&cache->cache, &owner->owner, cache->bytes, cache->align,
				     cache->boundary));
}

static void op_replace_cache(struct model *model)
{
	struct owner *owner = some_owner(model);
	struct cache *cache = &owner->caches[below(model, CACHES)];
	bool used = false;

	for (unsigned int i = 0; i < model->count; i++)
		used |= model->items[i].cache == cache;
	if (expect(model, th_cache_destroy(&cache->cache) == (used ? -EBUSY : 0)) && !used)
		create_cache(model, owner, cache);
}

static void create_owner(struct model *model, struct owner *owner)
{
	th_owner_init(&owner->owner, &model->pool, owner - model->owners);
	if (!below(model, 4))
		owner->owner.quota = below(model, 4 * RANGE);
	for (unsigned int i = 0; i < CACHES; i++)
		create_cache(model, owner, &owner->caches[i]);
}

/* Between the steps, the other owners go on freeing. */
static void release(struct model *model, struct owner *owner)
{
	for (unsigned int i = model->count; i--;) {
		if (model->items[i].owner != owner)
			continue;
		if (model->items[i].busy)
			th_set_busy(&model->pool, model->items[i].offset, false);
		forget(model, &model->items[i]);
	}
	while (!th_owner_release(&owner->owner, 1 + below(model, 32)))
		if (model->count)
			op_free(model);
	expect(model, !owner->owner.held && !owner->owner.blocks && !owner->owner.objects);
}

static void op_replace_owner(struct model *model)
{
	struct owner *owner = some_owner(model);

	release(model, owner);
	create_owner(model, owner);
}

static void op_grow(struct model *model)
{
	struct th_blocks *blocks = &model->pool.blocks;
	unsigned int range = below(model, RANGES);
	u32 start = BASE + range * RANGE;

	if (model->backed[range] ||
	    !expect(model, !th_blocks_prepare(blocks, start, start + RANGE, GFP_KERNEL)))
		return;
	th_blocks_add(blocks, start, start + RANGE);
	model->backed[range] = true;
}

static void op_trim(struct model *model)
{
	struct th_blocks *blocks = &model->pool.blocks;
	unsigned int range = below(model, RANGES);
	u32 start = BASE + range * RANGE, end = start + RANGE;
	struct th_block hole;

	for (u32 slot = 0; slot <= th_slot(start);) {
		u32 hole_end;

		if (!th_blocks_next(blocks, &slot, &hole) || hole.kind != TH_FREE)
			continue;
		hole_end = hole.start + hole.tag->size;
		if (hole.start > start || (hole_end != end && hole_end < end + TH_SLOT))
			continue;
		expect(model, is_vacant(model, th_bytes(start), th_bytes(RANGE), NULL));
		th_blocks_remove(blocks, hole.start, start, end);
		model->backed[range] = false;
		return;
	}
}

/* Each is picked in proportion to its weight. These add up to WEIGHTS. */
static const struct {
	void (*run)(struct model *model);
	unsigned int weight;
	unsigned int least_live;
	unsigned int most_added;
} ops[] = {
	{ op_alloc,		300, 0, 1 },
	{ op_alloc_largest,	2,   0, 1 },
	{ op_alloc_at,		20,  0, 1 },
	{ op_alloc_cached,	70,  0, 1 },
	{ op_alloc_many,	6,   0, TH_SLAB_OBJECTS },
	{ op_free,		340, 1, 0 },
	{ op_free_stray,	70,  1, 0 },
	{ op_free_many,		30,  1, 0 },
	{ op_resize,		110, 1, 0 },
	{ op_hand_over,		20,  1, 0 },
	{ op_replace_cache,	10,  0, 0 },
	{ op_replace_owner,	2,   0, 0 },
	{ op_grow,		10,  0, 0 },
	{ op_trim,		10,  0, 0 },
};

#define WEIGHTS 1000

static void step(struct model *model)
{
	unsigned int op = 0, choice = below(model, WEIGHTS);

	while (choice >= ops[op].weight)
		choice -= ops[op++].weight;
	if (model->count < ops[op].least_live)
		op_alloc(model);
	else if (model->count + ops[op].most_added > MOST_LIVE)
		op_free(model);
	else
		ops[op].run(model);

	/* A check that the operations keep disturbing must not cry wolf. */
	if (th_check_step(&model->slow_check, &model->pool, 8, true) != TH_CHECK_MORE) {
		note(model, model->slow_check.fault, __LINE__);
		th_check_begin(&model->slow_check);
	}
}

static void compare(struct model *model)
{
	struct tagheap_stats stats = {};
	u64 used = 0, capacity = 0;

	if (!note(model, th_check_pool(&model->pool), __LINE__))
		return;
	for (unsigned int i = 0; i < model->count; i++)
		used += model->items[i].bytes;
	for (unsigned int i = 0; i < RANGES; i++)
		capacity += model->backed[i] * th_bytes(RANGE);

	th_pool_stats(&model->pool, 0, &stats);
	expect(model, stats.blocks == model->count && stats.used == used);
	expect(model, stats.capacity == capacity && stats.used + stats.free <= capacity);
}

/* With every owner gone, each extent is one hole. */
static void finish(struct model *model)
{
	unsigned int extents = 0;

	for (unsigned int i = 0; i < OWNERS; i++)
		release(model, &model->owners[i]);
	compare(model);
	for (unsigned int i = 0; i < RANGES; i++)
		extents += model->backed[i] && (!i || !model->backed[i - 1]);
	expect(model, model->pool.blocks.holes == extents);
	expect(model, model->pool.blocks.free == model->pool.blocks.capacity);
}

const char *core_model_run(struct core_run *run)
{
	static const enum tagheap_policy policies[] = {
		TAGHEAP_SEGREGATED, TAGHEAP_EXPLICIT, TAGHEAP_SEGREGATED, TAGHEAP_IMPLICIT,
	};
	struct model *model = kvzalloc(sizeof(*model), GFP_KERNEL);
	const char *fault;
	u32 done = 0;

	if (!model)
		return "out of memory";
	model->run = run;
	model->random = run->seed;
	th_pool_init(&model->pool, policies[run->seed % ARRAY_SIZE(policies)]);
	if (below(model, 2))
		th_slabs_use_marks(&model->pool.slabs);
	th_check_begin(&model->slow_check);
	for (unsigned int i = 0; i < OWNERS; i++)
		create_owner(model, &model->owners[i]);
	for (unsigned int i = 0; i < RANGES; i++)
		op_grow(model);

	while (done < run->ops && !model->fault &&
	       !(run->script && model->read == run->script_bytes)) {
		step(model);
		if (!(++done % run->check_every))
			compare(model);
	}
	if (!model->fault)
		finish(model);

	run->ops = done;
	fault = model->fault;
	th_pool_destroy(&model->pool);
	kvfree(model);
	return fault;
}
