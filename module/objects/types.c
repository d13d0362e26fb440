// SPDX-License-Identifier: GPL-2.0
/* The type table. A name that is passed in has its NUL within TAGHEAP_NAME_SIZE. */
#include "objects.h"

/* Check a user's type and set up @type, which is zeroed. */
int th_type_init(struct th_type *type, const struct tagheap_type *from)
{
	if (from->flags & ~(TAGHEAP_ARRAY_OF_BYTES | TAGHEAP_ARRAY_OF_SLOTS))
		return -EOPNOTSUPP;
	if (from->id || max(from->bytes, from->align) > TAGHEAP_MAX_LIMIT ||
	    from->align & (from->align - 1))
		return -EINVAL;
	if ((from->flags & TAGHEAP_ARRAY_OF_BYTES && !from->bytes) ||
	    (from->flags & TAGHEAP_ARRAY_OF_SLOTS && !from->slots))
		return -EINVAL;
	if (from->slots > TAGHEAP_MAX_SLOTS)
		return -EOVERFLOW;

	type->bytes = from->bytes;
	type->slots = from->slots;
	type->order = th_align_order(from->align);
	type->flags = from->flags;
	memcpy(type->name, from->name, strlen(from->name));
	return 0;
}

/* By @id, or if that is 0 by @name. Returns NULL if there is none. */
const struct th_type *th_type_find(const struct th_objects *objects, u32 id, const char *name)
{
	size_t size;

	if (id)
		return id <= objects->type_count ? objects->types[id] : NULL;

	size = strlen(name) + 1;
	for (id = 1; id <= objects->type_count; id++)
		if (!memcmp(objects->types[id]->name, name, size))
			return objects->types[id];
	return NULL;
}

/**
 * th_type_register() - add a type, unless an equal one has its name
 * @objects: the heap's objects
 * @type: from kzalloc() and th_type_init(). If it gets an id, the table has taken it.
 *
 * Return: the id of the one or the other, -EEXIST or -EOVERFLOW.
 */
int th_type_register(struct th_objects *objects, struct th_type *type)
{
	const struct th_type *old = th_type_find(objects, 0, type->name);

	if (old)
		return old->bytes == type->bytes && old->slots == type->slots &&
		       old->order == type->order && old->flags == type->flags ? old->id : -EEXIST;
	if (objects->type_count == TAGHEAP_MAX_TYPES)
		return -EOVERFLOW;

	type->id = ++objects->type_count;
	objects->types[type->id] = type;
	return type->id;
}

void th_type_describe(const struct th_type *type, struct tagheap_type *to)
{
	to->id = type->id;
	to->bytes = type->bytes;
	to->align = (u64)TH_GRANULE << type->order;
	to->slots = type->slots;
	to->flags = type->flags;
	memcpy(to->name, type->name, sizeof(to->name));
	to->out_objects = type->objects;
	to->out_bytes = type->total;
}
