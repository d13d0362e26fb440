// SPDX-License-Identifier: GPL-2.0
/* The size of a live block: looking at it and changing it. */
#include <linux/export.h>

#include "heap/trace.h"
#include "magazine.h"
#include "region.h"

/* What a resize has to know of a block to move it. */
struct shape {
	size_t size;
	size_t align;
	bool in_slab;
};

static bool find_live(struct tagheap *heap, unsigned long address, struct th_ref *ref)
{
	return th_find_address(heap, address, ref) &&
	       !(ref->slab && th_magazines_hold(&heap->core, ref->slab) & BIT_ULL(ref->index));
}

static size_t size_of(const struct tagheap *heap, const struct th_ref *ref)
{
	return th_heap_scale(&heap->core, th_bytes(th_ref_length(ref)));
}

/**
 * tagheap_addr_size() - how much of a block may be used
 * @heap: the heap
 * @address: where the block starts
 *
 * Context: As tagheap_free().
 * Return: its bytes, or 0 if no live block starts there.
 */
size_t tagheap_addr_size(struct tagheap *heap, unsigned long address)
{
	struct th_ref ref;
	size_t size;

	th_heap_lock_to_look(&heap->core);
	size = find_live(heap, address, &ref) ? size_of(heap, &ref) : 0;
	th_heap_unlock(&heap->core);
	return size;
}
EXPORT_SYMBOL_GPL(tagheap_addr_size);

static int resize_locked(struct tagheap *heap, unsigned long address, size_t size,
			 struct shape *old)
{
	struct th_owner *owner = &heap->holder.owner;
	u64 bytes = th_kernel_bytes(heap, size);
	struct th_ref ref;
	u32 length;

	if (!find_live(heap, address, &ref))
		return -ENOENT;
	if (ref.slab && th_kernel_cache(heap, ref.slab->bin))
		return -EINVAL;

	length = th_ref_length(&ref);
	old->size = size_of(heap, &ref);
	old->align = th_heap_scale(&heap->core, (u64)TH_GRANULE << th_ref_order(&ref));
	old->in_slab = ref.slab;
	if (bytes > TAGHEAP_MAX_LIMIT)
		return -ENOMEM;
	if (ref.slab)
		return size <= old->size ? 0 : -ENOMEM;
	if (!th_block_resize(&owner->pool->blocks, ref.granule, th_granules(bytes)))
		return -ENOMEM;
	owner->held += th_granules(bytes) - length;
	return 0;
}

/* Resize a block where it is. Unless the block is bad, @old is set to what it was. */
static int resize(struct tagheap *heap, unsigned long address, size_t size, struct shape *old,
		  unsigned long caller)
{
	int err;

	if (!size)
		return -EINVAL;
	th_heap_lock(&heap->core);
	err = resize_locked(heap, address, size, old);
	th_heap_unlock(&heap->core);

	if (!err) {
		trace_tagheap_free(&heap->core, caller, address, 0);
		trace_tagheap_alloc(&heap->core, caller, address, size, old->align, 0);
	} else if (err != -ENOMEM) {
		th_report_bad(heap, "resize", address, err, caller);
	}
	return err;
}

/* As resize(), but an empty slab does not stand in the way. */
static int resize_firmly(struct tagheap *heap, unsigned long address, size_t size,
			 unsigned long caller)
{
	struct th_heap *core = &heap->core;
	struct shape old;

	th_magazines_drain(core);
	th_heap_lock(core);
	th_slabs_drain(&core->pool.slabs);
	th_heap_unlock(core);
	return resize(heap, address, size, &old, caller);
}

/**
 * tagheap_resize_addr() - grow or shrink a block where it is
 * @heap: any heap
 * @address: where the block starts. It is not a cache's object.
 * @size: its new bytes, at least 1. Shrinking cannot fail.
 *
 * Context: As tagheap_free().
 * Return: 0; or, with the block as it was, -ENOMEM if there is no room behind it,
 * -ENOENT if no live block starts there, or -EINVAL.
 */
int tagheap_resize_addr(struct tagheap *heap, unsigned long address, size_t size)
{
	struct shape old;
	int err = resize(heap, address, size, &old, _RET_IP_);

	return err == -ENOMEM ? resize_firmly(heap, address, size, _RET_IP_) : err;
}
EXPORT_SYMBOL_GPL(tagheap_resize_addr);

/* Returns the new address, or an errno with nothing changed. */
static unsigned long move(struct tagheap *heap, unsigned long from, size_t size,
			  const struct shape *old, gfp_t gfp, unsigned long caller)
{
	unsigned long to = th_kernel_alloc(heap, size, old->align, gfp, caller);

	if (!IS_ERR_VALUE(to)) {
		memcpy((void *)to, (void *)from, min(size, old->size));
		th_kernel_free(heap, from, caller);
	}
	return to;
}

/**
 * tagheap_realloc() - grow or shrink a block, and move it if need be
 * @heap: the heap. A driver's ranges are never touched, so there it does not move.
 * @block: as for tagheap_resize_addr(), or NULL to allocate
 * @size: its new bytes, at least 1. Shrinking cannot fail.
 * @gfp: as for tagheap_alloc(), without __GFP_ZERO
 *
 * Return: the block, with its contents and alignment; or NULL, with @block as it was.
 */
void *tagheap_realloc(struct tagheap *heap, void *block, size_t size, gfp_t gfp)
{
	unsigned long from = (unsigned long)block, to = -ENOMEM, caller = _RET_IP_;
	bool movable = heap->source != TAGHEAP_FROM_RANGES;
	struct shape old = {};
	int err;

	if (gfp & __GFP_ZERO) {
		th_report(heap, caller, "cannot zero what a block gains");
		return NULL;
	}
	if (!block) {
		to = th_kernel_alloc(heap, size, 0, gfp, caller);
		return IS_ERR_VALUE(to) ? NULL : (void *)to;
	}

	err = resize(heap, from, size, &old, caller);
	if (err && err != -ENOMEM)
		return NULL;
	/* An object cannot give back what it no longer needs, nor a block its last KiB. */
	if (movable && (err || (size <= old.size / 2 && (old.in_slab || size < TH_PITCH))))
		to = move(heap, from, size, &old, gfp, caller);
	if (!IS_ERR_VALUE(to))
		return (void *)to;
	return err && resize_firmly(heap, from, size, caller) ? NULL : block;
}
EXPORT_SYMBOL_GPL(tagheap_realloc);
