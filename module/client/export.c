// SPDX-License-Identifier: GPL-2.0
/* Exports: what a heap does to keep memory in place while a dma-buf shows it. */
#include <linux/mm.h>

#include "dmabuf.h"
#include "hold.h"

/* Count an export, with the heap locked. Returns 0, -EINVAL or -EOVERFLOW. */
int th_export_admit(const struct th_export *export)
{
	struct th_user *user = export->user;

	th_heap_assert_locked(&user->heap);

	if (offset_in_page(export->offset) || export->bytes < PAGE_SIZE)
		return -EINVAL;
	if (user->exports == TAGHEAP_MAX_EXPORTS)
		return -EOVERFLOW;
	user->exports++;
	th_heap_get(&user->heap);
	return 0;
}

/* End an export that was admitted. */
void th_export_end(const struct th_export *export)
{
	struct th_heap *heap = &export->user->heap;

	th_heap_lock(heap);
	export->user->exports--;
	export->release(export);
	th_heap_unlock(heap);
	th_heap_put(heap);
}

/* Give the caller a dma-buf for an admitted export, which ends if that fails. */
int th_export_publish(struct th_call *call, const struct th_export *export,
		      struct tagheap_export *arg)
{
	struct file *file = th_dmabuf_create(export, !(arg->flags & TAGHEAP_READ_ONLY));
	int err;

	if (IS_ERR(file))
		th_export_end(export);
	err = th_call_give(call, file, &arg->out_fd);
	if (!err)
		arg->out_bytes = round_down(export->bytes, PAGE_SIZE);
	return err;
}

static void release_block(const struct th_export *export)
{
	struct th_hold *hold = th_hold_find(export->user, export->offset);

	if (!--hold->exports)
		th_set_busy(&export->user->heap.pool, hold->offset, false);
	th_hold_settle(export->user, hold);
}

static int hold_block(struct th_client *client, struct th_export *export, struct th_hold **spare)
{
	struct th_claim claim;
	int err = th_claim(client, export->offset, &claim);

	if (err || claim.ref.slab)
		return err ?: -EINVAL;
	export->bytes = th_bytes(th_ref_length(&claim.ref));
	err = th_export_admit(export);
	if (err)
		return err;
	th_hold_get(export->user, &claim, spare)->exports++;
	th_set_busy(&client->heap->pool, export->offset, true);
	return 0;
}

int th_export_block(struct th_call *call, void *argument)
{
	struct th_user *user = th_client_user(call->client);
	struct tagheap_export *arg = argument;
	struct th_export export = { .user = user, .offset = arg->offset, .release = release_block };
	struct th_hold *spare;
	int err;

	if (arg->flags & ~TAGHEAP_READ_ONLY || arg->reserved)
		return -EOPNOTSUPP;
	/* The block passes to the heap if it is freed first, and a free cannot allocate. */
	err = th_user_prepare_shared(user);
	if (err)
		return err;

	spare = kzalloc(sizeof(*spare), TH_GFP_USER);
	err = spare ? th_heap_lock_killable(&user->heap) : -ENOMEM;
	if (!err) {
		err = hold_block(call->client, &export, &spare);
		th_heap_unlock(&user->heap);
	}
	kfree(spare);
	return err ?: th_export_publish(call, &export, arg);
}
