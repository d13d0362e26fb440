// SPDX-License-Identifier: GPL-2.0
/* Where a kernel heap's memory comes from, and translation between its three addresses. */
#include <linux/dma-mapping.h>
#include <linux/export.h>
#include <linux/mm.h>

#include "heap/frames.h"
#include "region.h"

static struct th_region *by_offset(const struct rb_node *node)
{
	return rb_entry(node, struct th_region, by_offset);
}

static bool offset_less(struct rb_node *a, const struct rb_node *b)
{
	return by_offset(a)->offset < by_offset(b)->offset;
}

static int offset_compare(const void *key, const struct rb_node *node)
{
	const u64 *offset = key;

	return *offset < by_offset(node)->offset ? -1 : *offset >= by_offset(node)->end;
}

/* The slow part of th_address_of(). */
struct th_region *th_region_at(struct tagheap *heap, u64 offset)
{
	struct th_region *region = by_offset(rb_find(&offset, &heap->by_offset, offset_compare));

	th_heap_assert_locked(&heap->core);

	heap->offset_signs[th_sign(offset)] = region;
	return region;
}

static struct th_region *by_address(const struct rb_node *node)
{
	return rb_entry(node, struct th_region, by_address);
}

static bool address_less(struct rb_node *a, const struct rb_node *b)
{
	return by_address(a)->address < by_address(b)->address;
}

static int address_compare(const void *key, const struct rb_node *node)
{
	const struct th_region *wanted = key, *region = by_address(node);

	return wanted->last < region->address ? -1 : wanted->address > region->last;
}

/* A region with any of the bytes from @first to @last, or NULL. Needs either lock. */
static struct th_region *region_between(struct tagheap *heap, unsigned long first,
					unsigned long last)
{
	struct th_region key = { .address = first, .last = last };
	struct rb_node *node = rb_find(&key, &heap->by_address, address_compare);

	return node ? by_address(node) : NULL;
}

/* The slow part of th_region_find(). */
struct th_region *th_region_search(struct tagheap *heap, unsigned long address)
{
	struct th_region *region = region_between(heap, address, address);

	th_heap_assert_locked(&heap->core);

	if (region)
		rcu_assign_pointer(heap->address_signs[th_sign(address)], region);
	return region;
}

/* The slow part of th_dma_of(). */
dma_addr_t th_dma_search(struct tagheap *heap, unsigned long address)
{
	dma_addr_t dma;

	th_heap_lock_to_look(&heap->core);
	dma = th_region_dma(th_region_search(heap, address), address);
	th_heap_unlock(&heap->core);
	return dma;
}

/* Let @region be found. It takes its signs from whichever regions had them. */
static void post(struct tagheap *heap, struct th_region *region)
{
	unsigned long first = region->address >> TH_SIGN_SHIFT;
	unsigned long signs = (region->last >> TH_SIGN_SHIFT) - first + 1;

	th_heap_lock(&heap->core);
	rb_add(&region->by_offset, &heap->by_offset, offset_less);
	rb_add(&region->by_address, &heap->by_address, address_less);
	for (unsigned long i = 0; i < signs && i < TH_SIGNS; i++)
		rcu_assign_pointer(heap->address_signs[(first + i) % TH_SIGNS], region);
	th_heap_unlock(&heap->core);
}

static void unpost(struct tagheap *heap, struct th_region *region)
{
	th_heap_lock(&heap->core);
	rb_erase(&region->by_address, &heap->by_address);
	rb_erase(&region->by_offset, &heap->by_offset);
	for (unsigned int i = 0; i < TH_SIGNS; i++) {
		if (rcu_access_pointer(heap->address_signs[i]) == region)
			RCU_INIT_POINTER(heap->address_signs[i], NULL);
		if (heap->offset_signs[i] == region)
			heap->offset_signs[i] = NULL;
	}
	th_heap_unlock(&heap->core);
}

/**
 * tagheap_addr_to_dma() - translate an address for the device
 * @heap: the heap
 * @address: anywhere in one of its blocks
 *
 * Context: As tagheap_free(). It seldom takes a lock.
 * Return: the device address, which is the physical one in a heap of pages; or
 * DMA_MAPPING_ERROR if the heap has no such address.
 */
dma_addr_t tagheap_addr_to_dma(struct tagheap *heap, unsigned long address)
{
	return th_dma_of(heap, address);
}
EXPORT_SYMBOL_GPL(tagheap_addr_to_dma);

/* A caller that cannot sleep cannot get slab records, so each slot has one waiting. */
static int stock_records(struct tagheap *heap, u64 bytes, gfp_t gfp)
{
	struct th_slabs *slabs = &heap->core.pool.slabs;
	u32 wanted = (th_heap_capacity(&heap->core) + bytes) / TH_PITCH;
	u32 stocked = slabs->stocked * slabs->per_leaf;

	if (!heap->racks || wanted <= stocked)
		return 0;
	return th_slabs_stock(slabs, wanted - stocked, gfp);
}

/* Give the memory in @range's data an offset, and let it be found. */
static int enter(struct tagheap *heap, struct th_range *range, u64 align, gfp_t gfp)
{
	struct th_region *region = range->data;
	struct th_heap *core = &heap->core;
	u64 dma = core->unit ? ((u64)region->dma >> __ffs(core->unit)) * TH_PITCH : region->dma;
	s64 offset = th_range_place(core, dma, range->bytes, align);

	if (offset < 0)
		return offset;
	if (stock_records(heap, range->bytes, gfp))
		return -ENOMEM;

	range->offset = offset;
	region->offset = offset;
	region->end = th_range_end(range);
	region->last = region->address + th_heap_scale(core, range->bytes) - 1;
	post(heap, region);
	return 0;
}

static struct th_region *new_region(struct th_range *range, gfp_t gfp)
{
	struct th_region *region = kzalloc(sizeof(*region), gfp);

	range->data = region;
	return region;
}

static void get_coherent(struct tagheap *heap, struct th_region *region, size_t bytes, size_t align,
			 gfp_t gfp)
{
	void *memory = dma_alloc_coherent(heap->dev, bytes, &region->dma, gfp);

	if (!memory)
		return;
	region->obtained = bytes;
	region->lead = -region->dma & (align - 1);
	region->address = (unsigned long)memory + region->lead;
	region->dma += region->lead;
}

static void put_coherent(struct tagheap *heap, struct th_region *region)
{
	dma_free_coherent(heap->dev, region->obtained, (void *)(region->address - region->lead),
			  region->dma - region->lead);
	region->obtained = 0;
}

static bool obtain(struct tagheap *heap, struct th_region *region, size_t bytes, size_t align,
		   gfp_t gfp)
{
	unsigned long pfn;

	if (heap->source == TAGHEAP_FROM_COHERENT) {
		/* It is aligned to its size, unless it is from CMA or the bus has an offset. */
		get_coherent(heap, region, max(bytes, align), align, gfp);
		if (region->lead) {
			put_coherent(heap, region);
			get_coherent(heap, region, bytes + align, align, gfp);
		}
	} else if (th_frames_get(PFN_DOWN(bytes), PFN_UP(align),
				 gfp | (heap->source == TAGHEAP_FROM_DMA32_PAGES ? GFP_DMA32 : 0),
				 &pfn)) {
		region->address = (unsigned long)page_address(pfn_to_page(pfn));
		region->dma = PFN_PHYS(pfn);
		region->obtained = bytes;
	}
	return region->obtained;
}

/* th_heap_ops.provide. Whatever it has got when it fails, th_region_unback() gives back. */
int th_region_provide(struct th_heap *core, struct th_range *range, u64 align, gfp_t gfp)
{
	struct tagheap *heap = th_kernel_heap(core);
	struct th_region *region = new_region(range, gfp);

	if (!region || !obtain(heap, region, range->bytes, align, gfp))
		return -ENOMEM;
	return enter(heap, range, align, gfp);
}

/* th_heap_ops.unback */
void th_region_unback(struct th_heap *core, struct th_range *range)
{
	struct tagheap *heap = th_kernel_heap(core);
	struct th_region *region = range->data;

	if (!region)
		return;
	if (region->end)
		unpost(heap, region);

	if (region->obtained && heap->source == TAGHEAP_FROM_COHERENT)
		put_coherent(heap, region);
	else
		th_frames_put(PHYS_PFN(region->dma), PFN_DOWN(region->obtained));
	kfree_rcu(region, rcu);
}

/* The alignment, in the pool's bytes, of the best aligned among @slots from slot @first. */
static u64 best_alignment(u64 first, u64 slots)
{
	u64 best = first ? BIT_ULL(fls64((first - 1) ^ (first + slots - 1)) - 1) : 1;

	/* Each offset below a range costs a little, so it is not put higher than this. */
	return TH_PITCH * min_t(u64, best, TAGHEAP_MAX_RANGE / TH_PITCH);
}

static int add_slots(struct tagheap *heap, unsigned long address, dma_addr_t dma, u64 slots)
{
	struct th_range *range = kzalloc(sizeof(*range), GFP_KERNEL);
	struct th_heap *core = &heap->core;
	u64 first = (u64)dma >> __ffs(core->unit ?: TH_PITCH);
	struct th_region *region;
	LIST_HEAD(ranges);
	int err = -ENOMEM;

	if (!range)
		return err;
	range->bytes = slots * TH_PITCH;
	range->pieces = 1;
	range->reserved = true;
	list_add(&range->link, &ranges);

	region = new_region(range, GFP_KERNEL);
	if (region) {
		region->address = address;
		region->dma = dma;
		err = enter(heap, range, best_alignment(first, slots), GFP_KERNEL) ?:
		      th_ranges_publish(core, &ranges, GFP_KERNEL);
	}
	if (err) {
		th_ranges_free(core, &ranges);
		return err;
	}

	/* So the heap never grows by itself. */
	core->limit = th_heap_capacity(core);
	core->minimum = core->limit;
	th_heap_unlock(core);
	return 0;
}

/**
 * tagheap_add_range() - give a heap memory or numbers to hand out
 * @heap: a TAGHEAP_FROM_RANGES heap, which may be in use
 * @address: where the range starts for the CPU; may be 0
 * @dma: where it starts for the device, on which alignment is measured. Give
 *	@address again if there is no such thing.
 * @size: its bytes
 *
 * The heap uses the whole units in the range, or if it has no unit, the whole KiB.
 * No block spans two ranges, even if they touch. The range stays the caller's, and
 * must outlast the heap.
 *
 * Context: May sleep.
 * Return: 0; -EINVAL if the heap takes no ranges, if the range has nothing that it
 * can use, reaches the addresses that stand for errors, or has two addresses that
 * differ by no multiple of TAGHEAP_MIN_ALIGN in a heap with no unit; -EEXIST if it
 * overlaps another; -ENOSPC if the heap would be too large; or -ENOMEM.
 */
int tagheap_add_range(struct tagheap *heap, unsigned long address, dma_addr_t dma, size_t size)
{
	struct th_heap *core = &heap->core;
	u32 unit = core->unit ?: TH_PITCH;
	size_t lead = -dma & (unit - 1);
	unsigned long last;
	dma_addr_t dma_end;
	u64 slots;

	if (heap->source != TAGHEAP_FROM_RANGES || size < lead + unit ||
	    check_add_overflow(address, (unsigned long)size - 1, &last) || IS_ERR_VALUE(last) ||
	    check_add_overflow(dma, (dma_addr_t)size, &dma_end) ||
	    (!core->unit && !IS_ALIGNED(address ^ dma, TAGHEAP_MIN_ALIGN)))
		return -EINVAL;
	slots = (size - lead) >> __ffs(unit);
	if (slots > TAGHEAP_MAX_LIMIT / TH_PITCH)
		return -ENOSPC;

	guard(mutex)(&core->grow_lock);
	if (region_between(heap, address, last))
		return -EEXIST;
	return add_slots(heap, address + lead, dma + lead, slots);
}
EXPORT_SYMBOL_GPL(tagheap_add_range);
