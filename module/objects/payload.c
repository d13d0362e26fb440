// SPDX-License-Identifier: GPL-2.0
/* All that the objects layer does to the heap's pool: allocate, free and move. */
#include "payload.h"

/* A long payload is copied in pieces, between which the heap may be used. */
#define PIECE_BYTES (32 << 10)

static_assert(TH_MAX_LEAVES * TH_PLACES - 1 <= TH_NIL, "an index fits a block's header");

static struct th_blocks *blocks_of(const struct th_objects *objects)
{
	return &objects->owner->pool->blocks;
}

static u32 block_length(const struct th_objects *objects, u32 payload)
{
	return th_tag_length(th_tag(blocks_of(objects), th_slot(payload)));
}

/* th_payload_alloc(), where no slab has an object at hand. */
int th_payload_alloc_slow(struct th_objects *objects, struct th_record *record, u32 index,
			  u64 bytes, unsigned int order, enum th_effort effort)
{
	struct th_bin *bin = th_owner_bin(objects->owner, bytes, order);
	s64 offset;

	if (!bytes)
		return 0;
	if (bin) {
		int err = th_bin_refill(bin, effort);

		if (!err)
			th_payload_take(objects, record, bin);
		if (!th_block_will_do(bin, err, effort))
			return err;
		bytes = th_bytes(bin->size);
	}

	offset = th_alloc_block(objects->owner, bytes, order, effort);
	if (offset < 0)
		return offset;
	record->home = TH_IN_BLOCK;
	record->payload = th_granules(offset);
	th_tag(blocks_of(objects), th_slot(record->payload))->header = th_word(TH_MOVABLE, index);
	return 0;
}

void th_payload_free_block(struct th_objects *objects, struct th_object object)
{
	if (objects->compactor.moving == object.index)
		objects->compactor.moving = 0;
	th_owner_lose(objects->owner, block_length(objects, object.record->payload));
	th_block_free(blocks_of(objects), object.record->payload);
}

static u64 move(struct th_objects *objects, u64 to, u64 from, u64 bytes)
{
	objects->move(objects, to, from, bytes);
	objects->compactor.moved += bytes;
	return bytes;
}

/*
 * Move a TH_IN_SLAB payload from a partly used slab to the one that its bin fills
 * first. Returns the bytes copied.
 */
u64 th_payload_pack(struct th_objects *objects, struct th_record *record)
{
	struct th_slab *slab = th_payload_slab(objects, record);
	u64 from = th_payload_offset(objects, record), bytes = th_bytes(slab->bin->size);
	unsigned int index = th_payload_index(record);

	if (!slab->free || slab == th_bin_slab(slab->bin))
		return 0;
	/* The bin has a partial slab, so this makes none and cannot fail. */
	if (!slab->bin->active->free)
		th_bin_refill(slab->bin, TH_QUICK);
	th_payload_take(objects, record, slab->bin);
	move(objects, th_payload_offset(objects, record), from, bytes);
	th_slab_put(slab, BIT_ULL(index), 1);
	return bytes;
}

/* Slide a slab over the hole before it, if there is one. Returns the bytes copied. */
u64 th_payload_slide_slab(struct th_objects *objects, u32 number)
{
	struct th_slab *slab = th_slab(&objects->owner->pool->slabs, number);
	struct th_blocks *blocks = blocks_of(objects);
	u32 length = block_length(objects, slab->start);
	u64 bytes = 0;
	s64 to;

	th_block_unlabel(blocks, slab->start);
	to = th_block_slide(blocks, slab->start, length);
	if (to >= 0) {
		bytes = move(objects, th_bytes(to), th_bytes(slab->start), th_bytes(length));
		th_block_resize(blocks, to, length);
		slab->start = to;
	}
	th_block_label(blocks, slab->start, number);
	return bytes;
}

/*
 * Begin the same for a TH_IN_BLOCK payload. Its block covers both places until
 * th_payload_copy() is through.
 */
void th_payload_slide(struct th_objects *objects, struct th_object object)
{
	u32 from = object.record->payload, length = block_length(objects, from);
	s64 to = th_block_slide(blocks_of(objects), from, length);

	if (to < 0)
		return;
	objects->owner->held += block_length(objects, to) - length;
	object.record->payload = to;
	objects->compactor.moving = object.index;
	objects->compactor.from = th_bytes(from);
	objects->compactor.copied = 0;
}

/* Copy the next piece of the payload that is moving. */
void th_payload_copy(struct th_objects *objects, int *budget)
{
	struct th_compactor *compactor = &objects->compactor;
	struct th_object object = th_object(&objects->records, compactor->moving);
	u64 bytes = th_object_bytes(objects, object);
	u64 piece = min_t(u64, bytes - compactor->copied, PIECE_BYTES);
	u32 payload = object.record->payload;

	move(objects, th_bytes(payload) + compactor->copied, compactor->from, piece);
	*budget -= TH_COST_OBJECT + piece * TH_COST_BYTE;
	compactor->from += piece;
	compactor->copied += piece;
	if (compactor->copied < bytes)
		return;

	objects->owner->held -= block_length(objects, payload) - th_granules(bytes);
	th_block_resize(blocks_of(objects), payload, th_granules(bytes));
	compactor->moving = 0;
}
