// SPDX-License-Identifier: GPL-2.0
/* The less common paths of alloc.h. */
#include "alloc.h"

/* Whether @owner may have @bytes, in place of the @held granules that it gives up. */
static __always_inline int admit(const struct th_owner *owner, u64 bytes, u32 held)
{
	if (unlikely(bytes - 1 >= TAGHEAP_MAX_LIMIT))
		return bytes ? -ENOSPC : -EINVAL;
	if (unlikely((u64)owner->held + th_granules(bytes) > (u64)owner->quota + held) &&
	    th_granules(bytes) > held)
		return owner->quota == U32_MAX ? -ENOSPC : -EDQUOT;
	return 0;
}

static __always_inline s64 adopt(struct th_owner *owner, s64 payload, u32 length)
{
	if (unlikely(payload < 0))
		return payload;
	th_owner_gain(owner, payload, length);
	return th_bytes(payload);
}

/* Allocate a block of its own, however small the request. */
s64 th_alloc_block(struct th_owner *owner, u64 bytes, unsigned int order, enum th_effort effort)
{
	u32 length = th_granules(bytes);
	int err = admit(owner, bytes, 0);

	if (unlikely(err))
		return err;
	/* From this order on, only offset 0 is aligned. */
	if (unlikely(order > 32))
		return -ENOSPC;
	return adopt(owner, th_block_alloc(&owner->pool->blocks, length, order, owner->stamp,
					   effort), length);
}

/* Allocate a block at @offset, a multiple of TH_GRANULE below TAGHEAP_MAX_LIMIT. */
s64 th_alloc_at(struct th_owner *owner, u64 offset, u64 bytes)
{
	u32 length = th_granules(bytes);

	return admit(owner, bytes, 0) ?:
	       adopt(owner, th_block_alloc_at(&owner->pool->blocks, th_granules(offset), length,
					      owner->stamp), length);
}

/* Allocate from a bin that has no partial slab. */
s64 th_alloc_refill(struct th_bin *bin, enum th_effort effort)
{
	int err;

	if (unlikely(!bin->size))
		return -EINVAL;

	err = th_bin_refill(bin, effort);
	if (likely(!err))
		return th_bytes(th_bin_take(bin));
	if (th_block_will_do(bin, err, effort))
		return th_alloc_block(bin->owner, th_bytes(bin->size), bin->order, effort);
	return err;
}

/* As th_alloc_from(), with the rest of that slab. Bit 0 of @mask is the object returned. */
s64 th_alloc_many(struct th_bin *bin, enum th_effort effort, u64 *mask)
{
	s64 offset = th_alloc_from(bin, effort);
	struct th_ref ref;

	*mask = 1;
	if (offset >= 0 && th_find(bin->owner->pool, offset, &ref) && ref.slab && ref.slab->free) {
		/* Allocation takes the lowest free object, so no bit is shifted out. */
		*mask |= ref.slab->free >> ref.index;
		th_bin_count(bin, hweight64(ref.slab->free));
		ref.slab->free = 0;
	}
	return offset;
}

/* Free all the objects of such a mask, or none. */
int th_free_many(struct th_owner *owner, u64 offset, u64 mask)
{
	struct th_ref ref;
	int err;

	if (!(mask & 1))
		return -EINVAL;
	if (mask == 1)
		return th_free(owner, offset);

	err = th_find_own(owner, offset, &ref);
	if (err)
		return err;
	if (!ref.slab || ref.index + fls64(mask) > ref.slab->count ||
	    ref.slab->free & mask << ref.index)
		return -ENOENT;
	th_slab_put(ref.slab, mask << ref.index, hweight64(mask));
	return 0;
}

static bool resize_in_place(struct th_owner *owner, const struct th_ref *ref, u32 length)
{
	u32 old = th_tag_length(ref->tag);

	if (!th_block_resize(&owner->pool->blocks, ref->granule, length))
		return false;
	owner->held += length - old;
	return true;
}

static bool slide(struct th_owner *owner, const struct th_ref *ref, struct th_move *move)
{
	struct th_blocks *blocks = &owner->pool->blocks;
	s64 to = th_block_slide(blocks, ref->granule, th_granules(move->new_bytes));

	if (to < 0)
		return false;
	owner->held += th_tag_length(th_tag(blocks, th_slot(to))) - th_granules(move->old_bytes);
	owner->lowest = min_t(u32, owner->lowest, to);
	move->to = th_bytes(to);
	move->slid = true;
	return true;
}

static __always_inline int relocate(struct th_owner *owner, unsigned int order,
				    enum th_effort effort, struct th_move *move)
{
	s64 to = th_alloc(owner, move->new_bytes, order, effort);

	if (unlikely(to < 0))
		return to;
	move->to = to;
	return 0;
}

static noinline int resize_block(struct th_owner *owner, struct th_tag *tag, enum th_effort effort,
				 struct th_move *move)
{
	const struct th_ref ref = { .granule = th_granules(move->from), .tag = tag };
	int over = admit(owner, move->new_bytes, th_granules(move->old_bytes)), err;
	unsigned int order = th_tag_order(tag);
	u32 length = th_granules(move->new_bytes);

	if (!th_is_small(move->new_bytes, order)) {
		if (over || resize_in_place(owner, &ref, length) || slide(owner, &ref, move))
			return over;
		return relocate(owner, order, effort, move);
	}

	/* It goes to a slab if it can. But shrinking cannot fail. */
	err = relocate(owner, order, effort, move);
	return err && !over && resize_in_place(owner, &ref, length) ? 0 : err;
}

/**
 * th_resize() - begin to resize a block or a size class's object
 * @owner: whose it is
 * @offset: where it starts
 * @bytes: the new size
 * @effort: how far to search
 * @move: set to what is left to do. If its two offsets differ, the caller copies
 *	the contents and calls th_resize_finish().
 *
 * Return: 0, or an error with nothing changed; -EINVAL for a cache's object.
 */
int th_resize(struct th_owner *owner, u64 offset, u64 bytes, enum th_effort effort,
	      struct th_move *move)
{
	unsigned int order;
	struct th_ref ref;
	int err;

	err = th_find_own(owner, offset, &ref);
	if (unlikely(err))
		return err;
	if (unlikely(!bytes || (ref.slab && ref.slab->bin->named)))
		return -EINVAL;
	if (unlikely(bytes > TAGHEAP_MAX_LIMIT))
		return -ENOSPC;

	order = th_ref_order(&ref);
	*move = (struct th_move){
		.from = offset,
		.to = offset,
		.old_bytes = th_bytes(th_ref_length(&ref)),
		.new_bytes = th_usable(bytes, order),
	};
	if (move->new_bytes == move->old_bytes)
		return 0;
	if (!ref.slab)
		return resize_block(owner, ref.tag, effort, move);

	err = relocate(owner, order, effort, move);
	/* With nowhere to go, an object that has the room stays. */
	if (unlikely(err) && move->new_bytes < move->old_bytes) {
		move->new_bytes = move->old_bytes;
		return 0;
	}
	return err;
}

void th_resize_finish(struct th_owner *owner, const struct th_move *move)
{
	struct th_ref ref;

	if (!move->slid)
		th_free(owner, move->from);
	else if (th_find(owner->pool, move->to, &ref))
		resize_in_place(owner, &ref, th_granules(move->new_bytes));
}

/* Keep a block, not a slab's object, from being freed or resized, or allow that again. */
void th_set_busy(struct th_pool *pool, u64 offset, bool busy)
{
	struct th_tag *tag = th_tag(&pool->blocks, th_slot(th_granules(offset)));

	tag->header = th_word(busy ? TH_BUSY : TH_USED, th_word_value(tag->header));
}

/* Give a block, not a slab's object, to another owner, whatever its quota. */
void th_transfer(struct th_owner *from, struct th_owner *to, u64 offset)
{
	struct th_tag *tag = th_tag(&from->pool->blocks, th_slot(th_granules(offset)));

	tag->header = th_word(th_word_kind(tag->header), th_owner_id(to));
	th_owner_lose(from, th_tag_length(tag));
	th_owner_gain(to, th_granules(offset), th_tag_length(tag));
}
