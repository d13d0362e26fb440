/* SPDX-License-Identifier: GPL-2.0 */
/* Where payloads are in the pool, and how they get somewhere else. */
#ifndef _TAGHEAP_PAYLOAD_H
#define _TAGHEAP_PAYLOAD_H

#include "objects.h"

/* The slab of a TH_IN_SLAB payload. Its pins count the payloads that are pinned. */
static inline struct th_slab *th_payload_slab(const struct th_objects *objects,
					      const struct th_record *record)
{
	return th_slab(&objects->owner->pool->slabs, record->payload / TH_SLAB_OBJECTS);
}

static inline unsigned int th_payload_index(const struct th_record *record)
{
	return record->payload % TH_SLAB_OBJECTS;
}

/* Where the payload of an object that is alive starts; 0 if it is empty. */
static inline u64 th_payload_offset(const struct th_objects *objects,
				    const struct th_record *record)
{
	if (record->home == TH_IN_SLAB)
		return th_bytes(th_slab_object(th_payload_slab(objects, record),
					       th_payload_index(record)));
	return th_bytes(record->payload);
}

int th_payload_alloc_slow(struct th_objects *objects, struct th_record *record, u32 index,
			  u64 bytes, unsigned int order, enum th_effort effort);
void th_payload_free_block(struct th_objects *objects, struct th_object object);
u64 th_payload_pack(struct th_objects *objects, struct th_record *record);
u64 th_payload_slide_slab(struct th_objects *objects, u32 number);
void th_payload_slide(struct th_objects *objects, struct th_object object);
void th_payload_copy(struct th_objects *objects, int *budget);

/* Give @record a payload from a bin whose active slab has a free object. */
static __always_inline void th_payload_take(struct th_objects *objects, struct th_record *record,
					    struct th_bin *bin)
{
	record->home = TH_IN_SLAB;
	record->payload = th_slab_number(objects->owner->pool, bin->active) * TH_SLAB_OBJECTS +
			  __ffs64(bin->active->free);
	th_bin_take(bin);
}

/* Sets the home and the payload of @record. Returns 0, or an error as th_alloc() does. */
static __always_inline int th_payload_alloc(struct th_objects *objects, struct th_record *record,
					    u32 index, u64 bytes, unsigned int order,
					    enum th_effort effort)
{
	struct th_bin *bin = th_owner_bin(objects->owner, bytes, order);

	if (unlikely(!bin || !bin->active->free))
		return th_payload_alloc_slow(objects, record, index, bytes, order, effort);
	th_payload_take(objects, record, bin);
	return 0;
}

static __always_inline void th_payload_free(struct th_objects *objects, struct th_object object)
{
	const struct th_record *record = object.record;

	if (record->home == TH_IN_SLAB)
		th_slab_put(th_payload_slab(objects, record), BIT_ULL(th_payload_index(record)), 1);
	else if (record->home == TH_IN_BLOCK)
		th_payload_free_block(objects, object);
}

#endif /* _TAGHEAP_PAYLOAD_H */
