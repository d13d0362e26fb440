// SPDX-License-Identifier: GPL-2.0
/* The list of a heap's ranges, kept in step with the extents of its pool. */
#include "range.h"
#include "trace.h"

#define LEAF_BYTES ((u64)TH_LEAF_SLOTS * TH_PITCH)

/* Move @start up to the first offset that no range backs, and return where that gap ends. */
u64 th_ranges_gap(const struct th_heap *heap, u64 *start)
{
	const struct th_range *range;

	lockdep_assert_held(&heap->grow_lock);

	list_for_each_entry(range, &heap->ranges, link) {
		if (range->offset > *start)
			return range->offset;
		*start = max(*start, th_range_end(range));
	}
	return heap->span;
}

/**
 * th_range_place() - find an offset for a range of a contiguous heap
 * @heap: the heap
 * @address: where the memory really is
 * @bytes: how much there is
 * @align: the largest alignment that it must be able to serve
 *
 * The pool aligns offsets, so the range is put where no offset in it is more
 * aligned than the address behind it, and up to its own size just as aligned.
 * It touches no other range, so no block spans two.
 *
 * Return: the offset, or -ENOSPC.
 */
s64 th_range_place(const struct th_heap *heap, u64 address, u64 bytes, u64 align)
{
	u64 period = BIT_ULL(fls64(max(bytes, align) - 1));
	u64 phase = address & (period - 1), offset;
	const struct th_range *range;

	lockdep_assert_held(&heap->grow_lock);

	if (!phase && address)
		phase = period;
	offset = phase;
	list_for_each_entry(range, &heap->ranges, link) {
		if (offset + bytes < range->offset)
			break;
		if (offset <= th_range_end(range))
			offset = phase + round_up(th_range_end(range) + 1 - phase, 2 * period);
	}
	return offset + bytes <= heap->span ? offset : -ENOSPC;
}

/* Free the tags that only served @range, which is not on the heap's list. */
static void shed_tags(struct th_heap *heap, const struct th_range *range)
{
	u64 start = range->offset - min(range->offset, LEAF_BYTES);
	u64 end = th_range_end(range) + LEAF_BYTES;
	const struct th_range *other;

	/* Magazines read a kernel heap's tags without its lock. */
	if (th_heap_is_kernel(heap))
		return;

	list_for_each_entry_reverse(other, &heap->ranges, link) {
		if (other->offset < range->offset) {
			start = max(start, th_range_end(other));
			break;
		}
		end = min(end, other->offset);
	}
	th_heap_lock(heap);
	th_blocks_shed(&heap->pool.blocks, th_granules(start), th_granules(end));
	th_heap_unlock(heap);
}

/* Give back the memory of ranges that are not, or no longer, in use by the pool. */
void th_ranges_free(struct th_heap *heap, struct list_head *ranges)
{
	struct th_range *range, *next;

	lockdep_assert_held(&heap->grow_lock);

	list_for_each_entry_safe(range, next, ranges, link) {
		list_del(&range->link);
		heap->ops->unback(heap, range);
		if (ranges != &heap->ranges)
			shed_tags(heap, range);
		kfree(range);
		cond_resched();
	}
}

/**
 * th_ranges_publish() - make backed ranges free space
 * @heap: the heap
 * @ranges: at least one, in order of offset
 * @gfp: how to allocate their tags
 *
 * Return: 0 with the heap locked, so that the caller is the first to use the
 * space; or -ENOMEM with the heap unlocked and @ranges as they were.
 */
int th_ranges_publish(struct th_heap *heap, struct list_head *ranges, gfp_t gfp)
{
	struct th_blocks *blocks = &heap->pool.blocks;
	struct list_head *before = heap->ranges.next;
	struct th_range *range, *next;

	lockdep_assert_held(&heap->grow_lock);

	list_for_each_entry(range, ranges, link)
		if (th_blocks_prepare(blocks, th_granules(range->offset),
				      th_granules(th_range_end(range)), gfp))
			return -ENOMEM;

	list_for_each_entry_safe(range, next, ranges, link) {
		while (before != &heap->ranges &&
		       list_entry(before, struct th_range, link)->offset < range->offset)
			before = before->next;

		th_heap_lock(heap);
		list_move_tail(&range->link, before);
		th_blocks_add(blocks, th_granules(range->offset), th_granules(th_range_end(range)));
		heap->pieces += range->pieces;
		heap->growths++;
		trace_tagheap_grow(heap, range);
		if (!list_empty(ranges))
			th_heap_unlock(heap);
	}
	return 0;
}

/* Take @range, which lies in the hole at @hole, out of the locked heap and off its list. */
void th_range_withdraw(struct th_heap *heap, struct th_range *range, u64 hole)
{
	lockdep_assert_held(&heap->grow_lock);
	th_heap_assert_locked(heap);

	th_blocks_remove(&heap->pool.blocks, th_granules(hole), th_granules(range->offset),
			 th_granules(th_range_end(range)));
	heap->pieces -= range->pieces;
	trace_tagheap_trim(heap, range);
	list_del(&range->link);
}

/* How much memory has been below the highest offset ever used. Needs only the heap's lock. */
u64 th_ranges_peak(const struct th_heap *heap)
{
	u64 high = th_bytes(heap->pool.blocks.high), below = 0;
	const struct th_range *range;

	if (!(heap->flags & TAGHEAP_CONTIGUOUS))
		return high;
	list_for_each_entry(range, &heap->ranges, link)
		below += clamp(high, range->offset, th_range_end(range)) - range->offset;
	return max(below, heap->peak);
}
