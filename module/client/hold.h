/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who may change a block, and what keeps one in place. All of this is under the
 * heap's lock.
 *
 * A hold is on a block that is named or exported. Only the heap's own blocks can
 * be named, and an exported one is TH_BUSY. So a client that frees an ordinary
 * block of its own never has to look here.
 */
#ifndef _TAGHEAP_HOLD_H
#define _TAGHEAP_HOLD_H

#include "client.h"

/**
 * struct th_hold - why a block has to stay
 * @node: in th_user.holds
 * @offset: the block
 * @owner: whose it is
 * @names: entries of the directory that name it
 * @exports: dma-bufs that show it
 * @orphan: it has been freed, and only waits for those to go. It is the heap's meanwhile.
 */
struct th_hold {
	struct rb_node node;
	u64 offset;
	struct th_owner *owner;
	u32 names;
	u32 exports;
	bool orphan;
};

/**
 * struct th_claim - a live block that a client may change
 * @ref: the block
 * @owner: the client or the heap
 * @hold: what is on it, or NULL
 */
struct th_claim {
	struct th_ref ref;
	struct th_owner *owner;
	struct th_hold *hold;
};

int th_claim(struct th_client *client, u64 offset, struct th_claim *claim);
struct th_hold *th_hold_find(const struct th_user *user, u64 offset);
struct th_hold *th_hold_get(struct th_user *user, const struct th_claim *claim,
			    struct th_hold **spare);
void th_hold_settle(struct th_user *user, struct th_hold *hold);
int th_hold_free(struct th_user *user, struct th_hold *hold);
void th_holds_abandon(struct th_user *user, struct th_owner *owner);

static inline bool th_is_shared(const struct th_user *user, const struct th_owner *owner)
{
	return user->shared && owner == &user->shared->owner;
}

#endif /* _TAGHEAP_HOLD_H */
