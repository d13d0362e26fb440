// SPDX-License-Identifier: GPL-2.0
/* Claims and holds on blocks. */
#include <linux/rbtree.h>

#include "hold.h"

#define hold_of(rb) rb_entry_safe(rb, struct th_hold, node)

static int compare(const void *key, const struct rb_node *node)
{
	u64 wanted = *(const u64 *)key, offset = rb_entry(node, struct th_hold, node)->offset;

	return wanted < offset ? -1 : wanted > offset;
}

static bool less(struct rb_node *node, const struct rb_node *other)
{
	return compare(&rb_entry(node, struct th_hold, node)->offset, other) < 0;
}

struct th_hold *th_hold_find(const struct th_user *user, u64 offset)
{
	return hold_of(rb_find(&offset, &user->holds, compare));
}

/**
 * th_claim() - find a block that is a client's or its heap's
 * @client: the client
 * @offset: any number
 * @claim: set to the block. Unless the error is -ENOENT, its @ref is valid.
 *
 * Return: 0, -ENOENT, -EACCES, or -EBUSY while a resize is moving it.
 */
int th_claim(struct th_client *client, u64 offset, struct th_claim *claim)
{
	struct th_user *user = th_client_user(client);
	int err;

	th_heap_assert_locked(&user->heap);

	if (!th_find(&user->heap.pool, offset, &claim->ref))
		return -ENOENT;
	claim->owner = &client->holder.owner;
	claim->hold = NULL;
	err = th_ref_access(&claim->ref, claim->owner);
	if (likely(!err))
		return 0;

	if (err == -EACCES && user->shared) {
		claim->owner = &user->shared->owner;
		err = th_ref_access(&claim->ref, claim->owner);
	}
	if (err == -EACCES)
		return err;
	claim->hold = th_hold_find(user, offset);
	if (claim->hold)
		return claim->hold->orphan ? -ENOENT : 0;
	return err;
}

/* The hold on a claimed block. If it has none, @spare, which is zeroed, is used up. */
struct th_hold *th_hold_get(struct th_user *user, const struct th_claim *claim,
			    struct th_hold **spare)
{
	struct th_hold *hold = claim->hold;

	if (!hold) {
		swap(hold, *spare);
		hold->offset = th_bytes(claim->ref.granule);
		hold->owner = claim->owner;
		rb_add(&hold->node, &user->holds, less);
	}
	return hold;
}

/* After a name or an export has gone: drop @hold if that was the last. */
void th_hold_settle(struct th_user *user, struct th_hold *hold)
{
	if (hold->names || hold->exports)
		return;
	if (hold->orphan)
		th_free(hold->owner, hold->offset);
	rb_erase(&hold->node, &user->holds);
	kfree(hold);
}

/* Free a block that has a hold. Returns 0, or -EBUSY if it is named. */
int th_hold_free(struct th_user *user, struct th_hold *hold)
{
	if (hold->names)
		return -EBUSY;
	th_transfer(hold->owner, &user->shared->owner, hold->offset);
	hold->owner = &user->shared->owner;
	hold->orphan = true;
	return 0;
}

/* Free the exported blocks of a client that is going. This takes the lock itself. */
void th_holds_abandon(struct th_user *user, struct th_owner *owner)
{
	th_heap_lock(&user->heap);
	for (struct rb_node *node = rb_first(&user->holds); node; node = rb_next(node))
		if (hold_of(node)->owner == owner)
			th_hold_free(user, hold_of(node));
	th_heap_unlock(&user->heap);
}
