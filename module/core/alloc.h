/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Allocate, free and resize, in bytes, from slabs or blocks as the size decides.
 * An alignment is given as an order of granules.
 *
 * A request can fail with:
 *  -ENOSPC   no hole was found. Grow the heap, or else drain and try TH_THOROUGH.
 *  -ENOBUFS  call th_slabs_stock(), or else try TH_THOROUGH.
 *  -EDQUOT   the owner's quota is used up. Draining may still help.
 *  -EINVAL   the size is 0.
 * And one that names an offset, with nothing changed:
 *  -ENOENT   no live block or object starts there.
 *  -EACCES   it is another owner's.
 *  -EBUSY    it is TH_BUSY.
 */
#ifndef _TAGHEAP_ALLOC_H
#define _TAGHEAP_ALLOC_H

#include "owner.h"

/**
 * struct th_ref - a live block, or a live object of a slab
 * @granule: where it starts
 * @slab: the object's slab, or NULL for a block
 * @index: which of its objects
 * @tag: the block's tag
 */
struct th_ref {
	u32 granule;
	struct th_slab *slab;
	unsigned int index;
	struct th_tag *tag;
};

/**
 * struct th_move - a resize that is under way
 * @from: where the contents are
 * @to: where they must go; the two may overlap, with @to the lower
 * @old_bytes: how many there are
 * @new_bytes: how many there will be; the lesser number must be copied
 * @slid: the block at @to still covers @from
 */
struct th_move {
	u64 from;
	u64 to;
	u64 old_bytes;
	u64 new_bytes;
	bool slid;
};

/* The order for an alignment in bytes, which is a power of two or 0. */
static inline unsigned int th_align_order(u64 align)
{
	return align > TH_GRANULE ? __ffs64(align) - TH_GRANULE_SHIFT : 0;
}

/* Whether a request is served by a size class, not by a block of its own. */
static __always_inline bool th_is_small(u64 bytes, unsigned int order)
{
	return order < TH_SLOT_SHIFT && bytes <= TH_PITCH - (TH_GRANULE << order);
}

/* How many bytes a request gets. */
static __always_inline u64 th_usable(u64 bytes, unsigned int order)
{
	return round_up(bytes, (u64)TH_GRANULE << (th_is_small(bytes, order) ? order : 0));
}

/* The size class that serves a request, or NULL if a block does. */
static __always_inline struct th_bin *th_owner_bin(struct th_owner *owner, u64 bytes,
						   unsigned int order)
{
	if (!th_is_small(bytes, order))
		return NULL;
	return owner->bins + 2 * (TH_SLOT - (TH_SLOT >> order)) +
	       ((bytes + (TH_GRANULE << order) - 1) >> (TH_GRANULE_SHIFT + order));
}

/* The start of a sweep for a request that has failed. */
static inline struct th_sweep th_sweep_for(u64 bytes, unsigned int order)
{
	return (struct th_sweep){ .length = th_granules(th_usable(bytes, order)), .order = order };
}

static_assert(TH_PITCH - TH_GRANULE == TAGHEAP_SMALL_MAX, "slabs serve all below one slot");

s64 th_alloc_block(struct th_owner *owner, u64 bytes, unsigned int order, enum th_effort effort);
s64 th_alloc_at(struct th_owner *owner, u64 offset, u64 bytes);
s64 th_alloc_refill(struct th_bin *bin, enum th_effort effort);
s64 th_alloc_many(struct th_bin *bin, enum th_effort effort, u64 *mask);
int th_free_many(struct th_owner *owner, u64 offset, u64 mask);
int th_resize(struct th_owner *owner, u64 offset, u64 bytes, enum th_effort effort,
	      struct th_move *move);
void th_resize_finish(struct th_owner *owner, const struct th_move *move);
void th_set_busy(struct th_pool *pool, u64 offset, bool busy);
void th_transfer(struct th_owner *from, struct th_owner *to, u64 offset);

/* Whether to ask for a block, which needs no record, after th_bin_refill() gave @err. */
static inline bool th_block_will_do(const struct th_bin *bin, int err, enum th_effort effort)
{
	return err == -ENOBUFS && effort != TH_QUICK && !bin->named;
}

/* Allocate from a size class or a named cache. Returns an offset or an error. */
static __always_inline s64 th_alloc_from(struct th_bin *bin, enum th_effort effort)
{
	if (unlikely(!bin->active->free))
		return th_alloc_refill(bin, effort);
	return th_bytes(th_bin_take(bin));
}

/* Allocate any size, at any alignment. Returns an offset or an error. */
static __always_inline s64 th_alloc(struct th_owner *owner, u64 bytes, unsigned int order,
				    enum th_effort effort)
{
	struct th_bin *bin = th_owner_bin(owner, bytes, order);

	if (!bin)
		return th_alloc_block(owner, bytes, order, effort);
	th_assume(bin->owner == owner);
	return th_alloc_from(bin, effort);
}

/**
 * th_find() - look up an offset that cannot be trusted
 * @pool: the pool
 * @offset: any number
 * @ref: set to the live block or object that starts there, whoever owns it
 *
 * Return: whether there is one.
 */
static __always_inline bool th_find(const struct th_pool *pool, u64 offset, struct th_ref *ref)
{
	/* The rotation sends a misaligned offset out of range. */
	u64 granule = ror64(offset, TH_GRANULE_SHIFT);
	struct th_tag *tag = th_tag_find(&pool->blocks, granule);
	u32 word;

	if (unlikely(!tag))
		return false;

	word = th_tag_side(tag, granule);
	*ref = (struct th_ref){ .granule = granule, .tag = tag };
	if (word & TH_LABEL) {
		ref->slab = th_slab(&pool->slabs, th_word_value(word));
		th_assume(ref->slab);
		return th_slab_index(ref->slab, granule, &ref->index) &&
		       !(ref->slab->free & BIT_ULL(ref->index));
	}
	return !(tag->header & (TH_FREE | TH_LABEL)) && tag->size &&
	       th_tag_payload(tag, 0) == th_word_low(granule);
}

/* Whether @owner may free or resize @ref: 0, -EACCES or -EBUSY. */
static __always_inline int th_ref_access(const struct th_ref *ref, const struct th_owner *owner)
{
	if (ref->slab)
		return likely(ref->slab->bin->owner == owner) ? 0 : -EACCES;
	if (likely(ref->tag->header == owner->stamp))
		return 0;
	return ref->tag->header == th_word(TH_BUSY, th_owner_id(owner)) ? -EBUSY : -EACCES;
}

/* th_find() and th_ref_access() in one: 0, -ENOENT, -EACCES or -EBUSY. */
static __always_inline int th_find_own(const struct th_owner *owner, u64 offset,
				       struct th_ref *ref)
{
	return likely(th_find(owner->pool, offset, ref)) ? th_ref_access(ref, owner) : -ENOENT;
}

static __always_inline u32 th_ref_length(const struct th_ref *ref)
{
	return ref->slab ? ref->slab->bin->size : th_tag_length(ref->tag);
}

/* Where a block ends, its padding included. */
static inline u64 th_ref_end(const struct th_ref *ref)
{
	return th_bytes(th_tag_start(ref->tag, th_slot(ref->granule)) + ref->tag->size);
}

static __always_inline unsigned int th_ref_order(const struct th_ref *ref)
{
	return ref->slab ? ref->slab->bin->order : th_tag_order(ref->tag);
}

/* Free what is known to be @owner's. */
static __always_inline void th_ref_free(struct th_owner *owner, const struct th_ref *ref)
{
	if (ref->slab) {
		th_slab_put(ref->slab, BIT_ULL(ref->index), 1);
	} else {
		th_owner_lose(owner, th_tag_length(ref->tag));
		th_block_free_tag(&owner->pool->blocks, ref->tag, ref->granule);
	}
}

static __always_inline int th_free(struct th_owner *owner, u64 offset)
{
	struct th_ref ref;
	int err = th_find_own(owner, offset, &ref);

	if (likely(!err))
		th_ref_free(owner, &ref);
	return err;
}

#endif /* _TAGHEAP_ALLOC_H */
