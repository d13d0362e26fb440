// SPDX-License-Identifier: GPL-2.0
/* The object calls that have an ioctl of their own: types, global roots and the collector. */
#include "objects_run.h"

int tagheap_type_register(struct tagheap *heap, const char *name, uint64_t bytes, uint64_t align,
			  uint32_t slots, unsigned int flags)
{
	struct tagheap_type type = {
		.size = sizeof(type), .bytes = bytes, .align = align, .slots = slots,
		.flags = flags,
	};
	int err;

	if (thl_copy_name(type.name, name))
		return -1;
	err = thl_ioctl(heap, TAGHEAP_TYPE_REGISTER, &type);
	if (err == EEXIST)
		return thl_fail(err, "cannot register type '%s': a different type has that name",
				name);
	return err ? thl_fail_ioctl(heap, err, "register type '%s'", name) : (int)type.id;
}

int tagheap_type_find(struct tagheap *heap, const char *name)
{
	struct tagheap_type type = { .size = sizeof(type) };
	int err;

	if (thl_copy_name(type.name, name))
		return -1;
	err = thl_ioctl(heap, TAGHEAP_TYPE_FIND, &type);
	return err ? thl_fail_ioctl(heap, err, "find type '%s'", name) : (int)type.id;
}

int tagheap_type_info(struct tagheap *heap, uint32_t id, struct tagheap_type *type)
{
	int err;

	*type = (struct tagheap_type){ .size = sizeof(*type), .id = id };
	err = thl_ioctl(heap, TAGHEAP_TYPE_FIND, type);
	return err ? thl_fail_ioctl(heap, err, "find type %u", id) : 0;
}

int tagheap_object_export(struct tagheap *heap, uint64_t object, unsigned int flags)
{
	struct tagheap_object_export request = { sizeof(request), flags, object };
	int err = thl_ioctl(heap, TAGHEAP_OBJECT_EXPORT, &request);

	if (err == EINVAL)
		return thl_fail(err, "cannot export an object that has no whole, aligned page");
	return err ? thl_fail_object(heap, err, "export", object) : request.out_fd;
}

/* Hold what the directory reported. ESTALE means that the name has changed since. */
static uint64_t hold_entry(struct tagheap *heap, const struct tagheap_entry *entry)
{
	if (entry->kind != TAGHEAP_ENTRY_OBJECT) {
		thl_fail(EINVAL, "'%s' names a block, not an object", entry->name);
		return 0;
	}
	return tagheap_object_hold(heap, entry->value) ? 0 : entry->value;
}

uint64_t tagheap_object_publish(struct tagheap *heap, const char *name, uint64_t object)
{
	struct tagheap_entry entry = { .size = sizeof(entry) };
	uint64_t named;

	if (thl_copy_name(entry.name, name))
		return 0;
	do {
		int err;

		entry.kind = TAGHEAP_ENTRY_OBJECT;
		entry.value = object;
		err = thl_ioctl(heap, TAGHEAP_ENTRY_SET, &entry);
		if (err && err != EEXIST) {
			thl_fail_object(heap, err, "publish", object);
			return 0;
		}
		if (entry.kind == TAGHEAP_ENTRY_OBJECT && entry.value == object)
			return object;
		named = hold_entry(heap, &entry);
	} while (!named && errno == ESTALE);
	return named;
}

uint64_t tagheap_object_lookup(struct tagheap *heap, const char *name)
{
	uint64_t named;

	do {
		struct tagheap_entry entry = { .size = sizeof(entry) };
		int err;

		if (thl_copy_name(entry.name, name))
			return 0;
		err = thl_ioctl(heap, TAGHEAP_ENTRY_GET, &entry);
		if (err) {
			thl_fail_ioctl(heap, err, "look up '%s'", name);
			return 0;
		}
		named = hold_entry(heap, &entry);
	} while (!named && errno == ESTALE);
	return named;
}

int64_t tagheap_collect(struct tagheap *heap)
{
	struct tagheap_collect request = { .size = sizeof(request) };
	int err = thl_ioctl(heap, TAGHEAP_COLLECT, &request);

	return err ? thl_fail_ioctl(heap, err, "collect") : (int64_t)request.out_objects;
}

int64_t tagheap_compact(struct tagheap *heap)
{
	struct tagheap_compact request = { .size = sizeof(request) };
	int err;

	tagheap_flush(heap);
	err = thl_ioctl(heap, TAGHEAP_COMPACT, &request);
	return err ? thl_fail_ioctl(heap, err, "compact") : (int64_t)request.out_moved;
}

int tagheap_object_stats(struct tagheap *heap, struct tagheap_object_stats *stats)
{
	int err;

	*stats = (struct tagheap_object_stats){ .size = sizeof(*stats) };
	err = thl_ioctl(heap, TAGHEAP_OBJECT_STATS, stats);
	return err ? thl_fail_ioctl(heap, err, "get the figures of the objects") : 0;
}
