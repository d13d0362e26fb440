// SPDX-License-Identifier: GPL-2.0
/* Naming blocks in a heap's directory. */
#include "internal.h"

static void *named_block(struct tagheap *heap, const struct tagheap_entry *entry)
{
	if (entry->kind == TAGHEAP_ENTRY_BLOCK)
		return heap->base + entry->value;
	thl_fail(EINVAL, "'%s' names an object, not a block", entry->name);
	return NULL;
}

void *tagheap_publish(struct tagheap *heap, const char *name, void *block)
{
	struct tagheap_entry entry = {
		.size = sizeof(entry),
		.kind = TAGHEAP_ENTRY_BLOCK,
		.value = tagheap_offset(heap, block),
	};
	int err = EFAULT;

	if (thl_copy_name(entry.name, name))
		return NULL;
	if (entry.value != TAGHEAP_NO_OFFSET)
		err = thl_ioctl(heap, TAGHEAP_ENTRY_SET, &entry);
	if (!err || err == EEXIST)
		return named_block(heap, &entry);

	if (err == EINVAL || err == EACCES)
		thl_fail(err, "cannot publish %p: it is not a TAGHEAP_SHARED block", block);
	else
		thl_fail_block(heap, err, "publish", block);
	return NULL;
}

void *tagheap_lookup(struct tagheap *heap, const char *name)
{
	struct tagheap_entry entry = { .size = sizeof(entry) };
	int err;

	if (thl_copy_name(entry.name, name))
		return NULL;
	err = thl_ioctl(heap, TAGHEAP_ENTRY_GET, &entry);
	if (!err)
		return named_block(heap, &entry);
	thl_fail_ioctl(heap, err, "look up '%s'", name);
	return NULL;
}

int tagheap_unpublish(struct tagheap *heap, const char *name)
{
	struct tagheap_entry entry = { .size = sizeof(entry) };
	int err;

	if (thl_copy_name(entry.name, name))
		return -1;
	err = thl_ioctl(heap, TAGHEAP_ENTRY_REMOVE, &entry);
	return err ? thl_fail_ioctl(heap, err, "unpublish '%s'", name) : 0;
}
