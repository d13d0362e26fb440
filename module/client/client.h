/* SPDX-License-Identifier: GPL-2.0 */
/* A client is an open of the device. It joins one heap, and owns what it allocates there. */
#ifndef _TAGHEAP_CLIENT_H
#define _TAGHEAP_CLIENT_H

#include "objects/roots.h"
#include "user.h"

/**
 * enum th_access - what a client may do; each includes those before it
 * @TH_UNJOINED: find and join heaps
 * @TH_LOOK: see a heap's figures and layout, but none of its contents
 * @TH_READ: read a user heap
 * @TH_WRITE: change it
 */
enum th_access {
	TH_UNJOINED,
	TH_LOOK,
	TH_READ,
	TH_WRITE,
};

/**
 * struct th_client - an open of the device
 * @access: set once, with release order, when the rest is ready
 * @heap: what it has joined
 * @join_lock: makes one join win
 * @caches: its struct th_cache by id; looked up and erased under the heap's lock
 * @cache_count: how many; under the heap's lock
 * @stacks: its struct th_stack by id; stored, looked up and erased under the heap's lock
 * @pins: its pins on objects; under the heap's lock, like the next two
 * @last_stack: the one that was looked up last, or NULL
 * @last_stack_id: its id
 * @holder: what it has in @heap
 */
struct th_client {
	enum th_access access;
	struct th_heap *heap;
	struct mutex join_lock;		/* taken before any of a heap's */
	struct xarray caches;
	u32 cache_count;
	struct xarray stacks;
	struct th_pins pins;
	struct th_stack *last_stack;
	u32 last_stack_id;
	struct th_holder holder;
};

struct th_client *th_client_create(void);
int th_client_join(struct th_client *client, struct th_heap *heap, enum th_access access);
void th_client_destroy(struct th_client *client);

static inline enum th_access th_client_access(const struct th_client *client)
{
	/* Pairs with th_client_join(). */
	return smp_load_acquire(&client->access);
}

/* The heap of a client that has at least TH_READ. */
static inline struct th_user *th_client_user(const struct th_client *client)
{
	return th_user(client->heap);
}

#endif /* _TAGHEAP_CLIENT_H */
