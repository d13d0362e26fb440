// SPDX-License-Identifier: GPL-2.0
/* The tables of a heap that has objects: types, objects, slots and roots. */
#include "managed/managed.h"
#include "objects/payload.h"
#include "tables.h"

#define PLACES_PER_STEP	16	/* empty ones, of a stack or of the pin counts */

static int write_types(struct th_dump *dump, const struct th_objects *objects)
{
	int err = 0;

	th_dump_table(dump, TAGHEAP_DUMP_TYPES, TAGHEAP_DUMP_TYPE_COLUMNS, 1);
	for (u32 id = 1; id <= objects->type_count && !err; id++) {
		const struct th_type *type = objects->types[id];
		const u64 row[] = {
			[TAGHEAP_DUMP_TYPE_ID]		= id,
			[TAGHEAP_DUMP_TYPE_BYTES]	= type->bytes,
			[TAGHEAP_DUMP_TYPE_ALIGN]	= (u64)TH_GRANULE << type->order,
			[TAGHEAP_DUMP_TYPE_SLOTS]	= type->slots,
			[TAGHEAP_DUMP_TYPE_FLAGS]	= type->flags,
		};

		err = th_dump_row(dump, row, ARRAY_SIZE(row), type->name);
	}
	return err;
}

/* The object in the row before. */
struct previous {
	u32 index;
	u64 offset;
};

static __always_inline int write_object(struct th_dump *dump, const struct th_objects *objects,
					struct th_object object, struct previous *previous)
{
	u64 offset = th_payload_offset(objects, object.record);
	const u64 row[] = {
		[TAGHEAP_DUMP_OBJECT_STEP]	 = object.index - previous->index,
		[TAGHEAP_DUMP_OBJECT_GENERATION] = object.record->generation,
		[TAGHEAP_DUMP_OBJECT_TYPE]	 = object.record->type,
		[TAGHEAP_DUMP_OBJECT_BYTES]	 = th_object_bytes(objects, object),
		[TAGHEAP_DUMP_OBJECT_SLOTS]	 = th_object_slots(objects, object),
		[TAGHEAP_DUMP_OBJECT_MOVE]	 = th_dump_signed(offset - previous->offset),
	};

	*previous = (struct previous){ object.index, offset };
	return th_dump_row(dump, row, ARRAY_SIZE(row), NULL);
}

static __always_inline int write_slots(struct th_dump *dump, const struct th_objects *objects,
				       struct th_object object)
{
	u32 slots = th_object_slots(objects, object);
	int err = th_dump_step(dump, 1);

	for (u32 slot = 0; slot < slots && !err; slot++) {
		s64 target = *th_object_slot(objects, object, slot);
		u64 number = target ? 1 + th_dump_signed(target - object.index) : 0;

		err = th_dump_row(dump, &number, 1, NULL);
	}
	return err;
}

/* Write the objects table or the slots table, as @kind says. */
static __always_inline int walk_objects(struct th_dump *dump, const struct th_objects *objects,
					enum tagheap_dump_table_kind kind, u16 columns)
{
	const struct th_records *records = &objects->records;
	struct previous previous = {};
	int err = 0;

	th_dump_table(dump, kind, columns, 0);
	for (u32 first = 0; first < records->end && !err; first += TH_GROUP) {
		err = th_dump_step(dump, 1);
		for (u64 used = th_group(records, first)->used; used && !err; used &= used - 1) {
			struct th_object object = th_object(records, first + __ffs64(used));

			if (object.record->life != TH_ALIVE)
				err = th_dump_step(dump, 1);
			else if (kind == TAGHEAP_DUMP_OBJECTS)
				err = write_object(dump, objects, object, &previous);
			else
				err = write_slots(dump, objects, object);
		}
	}
	return err;
}

static int write_stack(struct th_dump *dump, const struct th_stack *stack, u32 owner, u32 id)
{
	u32 links = 0, base = 0;
	int err = 0;

	for (u32 at = 0; at < stack->top && !err; at++) {
		u32 place = stack->places[at];

		if (place & TH_FRAME_LINK) {
			links++;
			base = at + 1;
		} else if (place) {
			const u64 row[] = {
				[TAGHEAP_DUMP_ROOT_KIND]	= TAGHEAP_DUMP_STACK,
				[TAGHEAP_DUMP_ROOT_OBJECT]	= place,
				[TAGHEAP_DUMP_ROOT_OWNER]	= owner,
				[TAGHEAP_DUMP_ROOT_STACK]	= id,
				[TAGHEAP_DUMP_ROOT_FRAME]	= links / TAGHEAP_FRAME_PLACES,
				[TAGHEAP_DUMP_ROOT_PLACE]	= at - base,
			};

			err = th_dump_row(dump, row, ARRAY_SIZE(row), NULL);
		}
		if (at % PLACES_PER_STEP == 0)
			err = err ?: th_dump_step(dump, 1);
	}
	return err;
}

static int write_pins(struct th_dump *dump, const struct th_objects *objects,
		      const struct th_pins *pins, enum tagheap_dump_root_kind kind, u32 owner)
{
	u32 index = 0, left = pins->objects;
	int err = 0;

	while (left && index < objects->records.end && !err) {
		const u16 *count = th_pins_count(pins, index);

		if (count && *count) {
			const u64 row[TAGHEAP_DUMP_ROOT_COLUMNS] = {
				[TAGHEAP_DUMP_ROOT_KIND]	= kind,
				[TAGHEAP_DUMP_ROOT_OBJECT]	= index,
				[TAGHEAP_DUMP_ROOT_OWNER]	= owner,
			};

			err = th_dump_row(dump, row, ARRAY_SIZE(row), NULL);
			left--;
		}
		index += count ? 1 : TH_PINS_PER_LEAF;
		if (index % PLACES_PER_STEP == 0)
			err = err ?: th_dump_step(dump, 1);
	}
	return err;
}

static int write_client_roots(struct th_dump *dump, const struct th_objects *objects,
			      struct th_client *client)
{
	u32 owner = th_owner_id(&client->holder.owner);
	const struct th_stack *stack;
	unsigned long id;
	int err;

	xa_for_each(&client->stacks, id, stack) {
		err = th_dump_step(dump, 1) ?: write_stack(dump, stack, owner, id);
		if (err)
			return err;
	}
	return th_dump_step(dump, 1) ?:
	       write_pins(dump, objects, &client->pins, TAGHEAP_DUMP_PIN, owner);
}

static int write_roots(struct th_dump *dump, const struct th_managed *managed)
{
	struct th_holder *holder;
	int err;

	th_dump_table(dump, TAGHEAP_DUMP_ROOTS, TAGHEAP_DUMP_ROOT_COLUMNS, 0);
	list_for_each_entry(holder, &dump->heap->pool.owners, owner.link) {
		if (!th_holder_is_client(holder))
			continue;
		err = write_client_roots(dump, &managed->objects,
					 container_of(holder, struct th_client, holder));
		if (err)
			return err;
	}
	return write_pins(dump, &managed->objects, &managed->exports, TAGHEAP_DUMP_EXPORT,
			  th_owner_id(&managed->holder.owner));
}

int th_dump_objects(struct th_dump *dump)
{
	const struct th_managed *managed = th_managed(dump->heap);
	const struct th_objects *objects;

	if (!managed)
		return 0;
	objects = &managed->objects;
	return write_types(dump, objects) ?:
	       walk_objects(dump, objects, TAGHEAP_DUMP_OBJECTS, TAGHEAP_DUMP_OBJECT_COLUMNS) ?:
	       walk_objects(dump, objects, TAGHEAP_DUMP_SLOTS, TAGHEAP_DUMP_SLOT_COLUMNS) ?:
	       write_roots(dump, managed);
}
