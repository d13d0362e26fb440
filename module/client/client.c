// SPDX-License-Identifier: GPL-2.0
/* The life of a client. */
#include "client.h"
#include "hold.h"
#include "managed/managed.h"

struct th_client *th_client_create(void)
{
	struct th_client *client = kzalloc(sizeof(*client), TH_GFP_USER);

	if (client) {
		mutex_init(&client->join_lock);
		xa_init_flags(&client->caches, XA_FLAGS_ACCOUNT);
		xa_init_flags(&client->stacks, XA_FLAGS_ACCOUNT | XA_FLAGS_ALLOC1);
	}
	return client;
}

/* Join @heap, with th_client.join_lock held. On success the client has a reference of its own. */
int th_client_join(struct th_client *client, struct th_heap *heap, enum th_access access)
{
	int err;

	lockdep_assert_held(&client->join_lock);

	err = th_holder_join(&client->holder, heap,
			     access == TH_WRITE ? TH_HOLDER_WRITER : TH_HOLDER_READER, TH_GFP_USER);
	if (err)
		return err;
	th_heap_get(heap);
	client->heap = heap;
	/* Pairs with th_client_access(). */
	smp_store_release(&client->access, access);
	return 0;
}

/* Give back all that it held. This may run in any task, long after its process has died. */
void th_client_destroy(struct th_client *client)
{
	struct th_cache *cache;
	unsigned long id;

	if (client->access >= TH_READ)
		th_roots_release(client);
	if (client->access == TH_WRITE)
		th_holds_abandon(th_client_user(client), &client->holder.owner);
	if (client->heap) {
		th_holder_leave(&client->holder, client->heap);
		th_heap_put(client->heap);
	}
	xa_for_each(&client->caches, id, cache)
		kfree(cache);
	xa_destroy(&client->caches);
	xa_destroy(&client->stacks);
	th_table_destroy(&client->pins.counts);
	kfree(client);
}
