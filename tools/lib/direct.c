// SPDX-License-Identifier: GPL-2.0
/* Requests that go straight to the kernel. */
#include <sys/ioctl.h>

#include "internal.h"

int thl_ioctl(struct tagheap *heap, unsigned long command, void *argument)
{
	int saved = errno, err = ioctl(heap->client, command, argument) ? errno : 0;

	errno = saved;
	return err;
}

int thl_batch(struct tagheap *heap, struct tagheap_op *ops, size_t count, size_t *done)
{
	struct tagheap_batch batch = {
		.size = sizeof(batch),
		.count = count,
		.ops = (uintptr_t)ops,
	};
	int err = thl_ioctl(heap, TAGHEAP_BATCH, &batch);

	*done = batch.out_done;
	return err;
}

/* Flush, and tell whether any block has gone back since tagheap.returns was @returns. */
static bool made_room_locked(struct tagheap *heap, size_t returns)
{
	thl_flush_locked(heap, THL_FIRST_FINE, THL_LAST_CUSTOM);
	return heap->returns != returns;
}

bool thl_make_room(struct tagheap *heap, int err)
{
	size_t returns = thl_load(heap->returns);
	bool made;

	if (!thl_is_refusal(err))
		return false;
	pthread_mutex_lock(&heap->lock);
	made = made_room_locked(heap, returns);
	pthread_mutex_unlock(&heap->lock);
	return made;
}

int thl_request(struct tagheap *heap, unsigned long command, void *argument)
{
	size_t returns = thl_load(heap->returns);
	int err = thl_ioctl(heap, command, argument);

	if (likely(!err) || !thl_is_refusal(err))
		return err;
	/* The lock keeps other threads from turning the room into spares again. */
	pthread_mutex_lock(&heap->lock);
	if (made_room_locked(heap, returns))
		err = thl_ioctl(heap, command, argument);
	pthread_mutex_unlock(&heap->lock);
	return err;
}

void *thl_direct_alloc(struct tagheap *heap, size_t bytes, size_t align, unsigned int flags)
{
	struct tagheap_alloc alloc = {
		.size = sizeof(alloc),
		.flags = flags,
		.bytes = bytes,
		.align = align,
	};
	int err = thl_request(heap, TAGHEAP_ALLOC, &alloc);

	if (likely(!err))
		return heap->base + alloc.out_offset;
	if (align & (align - 1))
		thl_fail(err, "cannot align a block to %zu bytes: not a power of two", align);
	else
		thl_fail_ioctl(heap, err, "allocate %zu bytes", bytes);
	return NULL;
}

void *thl_direct_resize(struct tagheap *heap, void *block, size_t bytes)
{
	struct tagheap_resize resize = { .size = sizeof(resize), .bytes = bytes ?: 1 };
	int err;

	pthread_mutex_lock(&heap->lock);
	err = thl_disown_locked(heap, block, &resize.offset) ?:
	      thl_ioctl(heap, TAGHEAP_RESIZE, &resize);
	if (err && thl_is_refusal(err) && made_room_locked(heap, heap->returns))
		err = thl_ioctl(heap, TAGHEAP_RESIZE, &resize);
	pthread_mutex_unlock(&heap->lock);

	if (likely(!err))
		return heap->base + resize.out_offset;
	if (thl_is_refusal(err))
		thl_fail_ioctl(heap, err, "resize a block to %zu bytes", bytes);
	else
		thl_fail_block(heap, err, "resize", block);
	return NULL;
}

int thl_direct_free(struct tagheap *heap, void *block)
{
	struct tagheap_free request = { .size = sizeof(request) };
	int err;

	pthread_mutex_lock(&heap->lock);
	err = thl_disown_locked(heap, block, &request.offset) ?:
	      thl_ioctl(heap, TAGHEAP_FREE, &request);
	pthread_mutex_unlock(&heap->lock);
	return err ? thl_fail_block(heap, err, "free", block) : 0;
}

int tagheap_export(struct tagheap *heap, void *block, unsigned int flags)
{
	struct tagheap_export export = { .size = sizeof(export), .flags = flags };
	int err;

	/* Once freed it must wait for the dma-buf, not go into a bin. */
	pthread_mutex_lock(&heap->lock);
	err = thl_disown_locked(heap, block, &export.offset) ?:
	      thl_ioctl(heap, TAGHEAP_EXPORT, &export);
	pthread_mutex_unlock(&heap->lock);

	if (err == EINVAL)
		return thl_fail(err, "cannot export %p: it must be page-aligned, %s", block,
				"at least a page long, and not a named cache's");
	return err ? thl_fail_block(heap, err, "export", block) : export.out_fd;
}
