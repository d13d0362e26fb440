// SPDX-License-Identifier: GPL-2.0
/* The block operations in full. */
#include <linux/sched/signal.h>

#include "hold.h"
#include "ops.h"
#include "store.h"

#define LOCKED_BYTES	SZ_2K	/* most that is zeroed or copied with the heap locked */

static_assert(LOCKED_BYTES > TAGHEAP_SMALL_MAX, "a slab's object cannot be made TH_BUSY");

/* With the heap unlocked. Returns 0 or -EINTR. */
static int zero_unlocked(struct th_user *user, u64 offset, u64 bytes)
{
	for (u64 done = 0; done < bytes; done += TH_CHUNK_BYTES) {
		if (fatal_signal_pending(current))
			return -EINTR;
		th_store_zero(user->inode, offset + done, min_t(u64, bytes - done, TH_CHUNK_BYTES));
		cond_resched();
	}
	return 0;
}

/*
 * Zero the blocks of @mask. One that is freed meanwhile comes to no more harm
 * than its owner could do through the mapping.
 */
static int zero(struct th_user *user, u64 offset, u64 bytes, u64 mask)
{
	int err = 0;

	if (mask == 1 && bytes <= LOCKED_BYTES) {
		th_store_zero(user->inode, offset, bytes);
		return 0;
	}

	th_heap_unlock(&user->heap);
	for (; mask && !err; mask &= mask - 1)
		err = zero_unlocked(user, offset + __ffs64(mask) * bytes, bytes);
	th_heap_lock(&user->heap);
	return err;
}

/* One attempt. It completes @need, and on success sets the results in @op. */
static int try_alloc(struct th_client *client, struct th_owner *owner, struct tagheap_op *op,
		     struct th_need *need)
{
	struct th_bin *bin;
	u64 mask = 1;
	s64 offset;

	if (op->cache) {
		struct th_cache *cache = xa_load(&client->caches, op->cache);

		if (!cache)
			return -ENOENT;
		bin = &cache->bin;
		need->bytes = th_bytes(bin->size);
		need->order = bin->order;
	} else {
		bin = th_owner_bin(owner, op->bytes, need->order);
		/* Offset 0 has every alignment, but a mapping's address does not. */
		if (op->bytes && th_need_align(need) > client->heap->span)
			return -ENOSPC;
	}

	if (!bin)
		offset = th_alloc_block(owner, op->bytes, need->order, need->effort);
	else if (op->code == TAGHEAP_OP_ALLOC_MANY)
		offset = th_alloc_many(bin, need->effort, &mask);
	else
		offset = th_alloc_from(bin, need->effort);
	if (offset < 0)
		return offset;

	op->offset = offset;
	op->bytes = th_bytes(bin ? bin->size : th_granules(op->bytes));
	if (op->code == TAGHEAP_OP_ALLOC_MANY)
		op->mask = mask;
	return 0;
}

/* TAGHEAP_OP_ALLOC and TAGHEAP_OP_ALLOC_MANY. */
int th_op_alloc_slow(struct th_client *client, struct tagheap_op *op)
{
	struct th_user *user = th_client_user(client);
	struct th_owner *owner = &client->holder.owner;
	struct th_need need = { .bytes = op->bytes, .gfp = TH_GFP_USER };
	u64 mask;
	int err;

	if (op->flags & ~(op->cache ? TAGHEAP_ZERO : TAGHEAP_ZERO | TAGHEAP_SHARED))
		return -EOPNOTSUPP;
	if (op->align_order >= BITS_PER_TYPE(u64))
		return -EINVAL;
	need.order = th_align_order(BIT_ULL(op->align_order));

	if (op->flags & TAGHEAP_SHARED) {
		if (!user->shared) {
			th_heap_unlock(&user->heap);
			err = th_user_prepare_shared(user);
			th_heap_lock(&user->heap);
			if (err)
				return err;
		}
		owner = &user->shared->owner;
	}

	while (th_is_shortage(err = try_alloc(client, owner, op, &need))) {
		err = th_user_relieve(user, &need, err);
		if (err)
			return err;
	}
	if (err || !(op->flags & TAGHEAP_ZERO))
		return err;

	mask = op->code == TAGHEAP_OP_ALLOC_MANY ? op->mask : 1;
	err = zero(user, op->offset, op->bytes, mask);
	if (err)
		th_op_free_slow(client, op->offset, mask);
	return err;
}

static bool any_held(const struct th_user *user, u64 offset, u64 bytes, u64 mask)
{
	for (; mask && !RB_EMPTY_ROOT(&user->holds); mask &= mask - 1)
		if (th_hold_find(user, offset + __ffs64(mask) * bytes))
			return true;
	return false;
}

/* TAGHEAP_OP_FREE_MANY, and TAGHEAP_OP_FREE with a @mask of 1. */
int th_op_free_slow(struct th_client *client, u64 offset, u64 mask)
{
	struct th_user *user = th_client_user(client);
	struct th_claim claim;
	int err;

	err = mask & 1 ? th_claim(client, offset, &claim) : -EINVAL;
	if (err)
		return err;
	if (claim.hold && mask == 1)
		return th_hold_free(user, claim.hold);
	if (claim.ref.slab && th_is_shared(user, claim.owner) &&
	    any_held(user, offset, th_bytes(th_ref_length(&claim.ref)), mask))
		return -EBUSY;
	return th_free_many(claim.owner, offset, mask);
}

static void set_move_busy(struct th_pool *pool, const struct th_move *move, bool busy)
{
	th_set_busy(pool, move->to, busy);
	if (!move->slid)
		th_set_busy(pool, move->from, busy);
}

/* Copy the contents and finish the move; or, if the caller is killed, take it back. */
static int carry_out(struct th_user *user, struct th_owner *owner, const struct th_move *move)
{
	u64 bytes = min(move->old_bytes, move->new_bytes), done = 0;

	if (bytes <= LOCKED_BYTES) {
		th_store_move(user->inode, move->to, move->from, bytes);
		th_resize_finish(owner, move);
		return 0;
	}

	set_move_busy(owner->pool, move, true);
	th_heap_unlock(&user->heap);
	/* A slide overwrites what it came from, so it has to go on. */
	while (done < bytes && (move->slid || !fatal_signal_pending(current))) {
		th_store_move(user->inode, move->to + done, move->from + done,
			      min_t(u64, bytes - done, TH_CHUNK_BYTES));
		done += TH_CHUNK_BYTES;
		cond_resched();
	}
	th_heap_lock(&user->heap);
	set_move_busy(owner->pool, move, false);

	if (done < bytes) {
		th_free(owner, move->to);
		return -EINTR;
	}
	th_resize_finish(owner, move);
	return 0;
}

int th_op_resize(struct th_client *client, struct tagheap_op *op)
{
	struct th_need need = { .bytes = op->bytes, .gfp = TH_GFP_USER, .block = op->offset };
	struct th_user *user = th_client_user(client);
	struct th_claim claim;
	struct th_move move;
	int err;

	if (op->flags & ~TAGHEAP_ZERO)
		return -EOPNOTSUPP;

	for (;;) {
		err = th_claim(client, op->offset, &claim);
		if (err || claim.hold)
			return err ?: -EBUSY;
		err = th_resize(claim.owner, op->offset, op->bytes, need.effort, &move);
		if (likely(!th_is_shortage(err)))
			break;

		need.order = th_ref_order(&claim.ref);
		need.resizing = op->bytes > TAGHEAP_SMALL_MAX;
		err = th_user_relieve(user, &need, err);
		if (err)
			return err;
	}
	if (!err && move.to != move.from)
		err = carry_out(user, claim.owner, &move);
	if (err)
		return err;

	op->offset = move.to;
	op->bytes = move.new_bytes;
	if (op->flags & TAGHEAP_ZERO && move.new_bytes > move.old_bytes)
		return zero(user, move.to + move.old_bytes, move.new_bytes - move.old_bytes, 1);
	return 0;
}

int th_op_info(struct th_client *client, struct tagheap_op *op)
{
	struct th_claim claim;
	int err = th_claim(client, op->offset, &claim);

	if (err == -ENOENT)
		return err;

	op->bytes = th_bytes(th_ref_length(&claim.ref));
	op->align_order = th_ref_order(&claim.ref) + TH_GRANULE_SHIFT;
	op->flags = claim.ref.slab ? TAGHEAP_SMALL : 0;
	if (err == -EACCES)
		op->flags |= TAGHEAP_FOREIGN;
	else if (th_is_shared(th_client_user(client), claim.owner))
		op->flags |= TAGHEAP_SHARED;
	return 0;
}
