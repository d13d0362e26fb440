// SPDX-License-Identifier: GPL-2.0
/*
 * Growth. New ranges are backed with only grow_lock held, where nobody else can
 * see them, and then are all published or all given back.
 */
#include <linux/capability.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "frames.h"
#include "grow.h"
#include "range.h"
#include "step.h"
#include "trim.h"

/* A growth that is under way. */
struct growth {
	struct th_heap *heap;
	struct th_need *need;
	struct list_head ranges;
};

static gfp_t page_gfp(const struct growth *growth, bool optional)
{
	gfp_t gfp = growth->need->gfp & ~(__GFP_NOFAIL | __GFP_RETRY_MAYFAIL | __GFP_NORETRY);

	if (!th_heap_is_kernel(growth->heap))
		gfp |= GFP_HIGHUSER | __GFP_ZERO;
	return optional ? gfp & ~__GFP_RECLAIM : gfp | __GFP_RETRY_MAYFAIL;
}

static struct th_range *new_range(struct growth *growth, u64 offset, u64 bytes)
{
	struct th_range *range = kzalloc(sizeof(*range), growth->need->gfp & ~GFP_ZONEMASK);

	if (range) {
		range->offset = offset;
		range->bytes = bytes;
		range->reserved = th_heap_capacity(growth->heap) < growth->heap->minimum;
		list_add_tail(&range->link, &growth->ranges);
	}
	return range;
}

static int add_piece(struct growth *growth, struct th_range *range, u64 offset, unsigned long pfn,
		     unsigned long pages)
{
	struct th_heap *heap = growth->heap;

	range->pieces++;
	if (heap->ops->back(heap, range, offset, pfn, pages))
		return th_grow_starved(heap, growth->need);
	cond_resched();
	return fatal_signal_pending(current) ? -EINTR : 0;
}

/* Back up to TAGHEAP_MAX_RANGE bytes with the longest runs that are there for the taking. */
static int back_range(struct growth *growth, u64 offset, u64 bytes)
{
	struct th_range *range = new_range(growth, offset, bytes);
	unsigned long left = bytes >> PAGE_SHIFT, most = TH_RUN_PAGES, pfn;
	int err = range ? 0 : th_grow_starved(growth->heap, growth->need);

	while (!err && left) {
		/* A folio's offset is a multiple of its size. */
		unsigned long pages = min(BIT(__ffs(offset >> PAGE_SHIFT | most)),
					  rounddown_pow_of_two(left));

		if (th_frames_get_run(pages, page_gfp(growth, pages > 1), &pfn)) {
			err = add_piece(growth, range, offset, pfn, pages);
			offset += pages << PAGE_SHIFT;
			left -= pages;
		} else if (pages > 1) {
			most = pages / 2;
		} else {
			err = th_need_fail(growth->need, TAGHEAP_CAUSE_MEMORY, -ENOMEM);
		}
	}
	return err;
}

/* Back every gap from @start up to @end. */
static int back_gaps(struct growth *growth, u64 start, u64 end)
{
	int err = 0;

	while (!err && start < end) {
		u64 stop = min(th_ranges_gap(growth->heap, &start), end);

		while (!err && start < stop) {
			u64 next = min(stop, round_up(start + 1, TAGHEAP_MAX_RANGE));

			err = back_range(growth, start, next - start);
			start = next;
		}
	}
	return err;
}

static int no_run(struct th_need *need)
{
	return fatal_signal_pending(current) ? -EINTR :
	       th_need_fail(need, TAGHEAP_CAUSE_CONTIGUITY, -ENOMEM);
}

static int no_place(struct th_need *need)
{
	need->cramped = true;
	return th_need_fail(need, TAGHEAP_CAUSE_LIMIT, -ENOSPC);
}

static int back_provided(struct growth *growth, u64 bytes, u64 align)
{
	struct th_range *range = new_range(growth, 0, bytes);
	struct th_heap *heap = growth->heap;
	int err;

	if (!range)
		return th_grow_starved(heap, growth->need);
	range->pieces = 1;
	err = heap->ops->provide(heap, range, align, page_gfp(growth, false));
	if (!err)
		return 0;
	return err == -ENOSPC ? no_place(growth->need) : no_run(growth->need);
}

/* Back one range that is an extent by itself. */
static int back_contiguous(struct growth *growth, u64 bytes, u64 align)
{
	unsigned long pages = bytes >> PAGE_SHIFT, pfn;
	struct th_need *need = growth->need;
	struct th_range *range = NULL;
	s64 offset;

	if (growth->heap->ops->provide)
		return back_provided(growth, bytes, align);
	if (!th_frames_get(pages, DIV_ROUND_UP(align, PAGE_SIZE), page_gfp(growth, false), &pfn))
		return no_run(need);

	offset = th_range_place(growth->heap, PFN_PHYS(pfn), bytes, align);
	if (offset >= 0)
		range = new_range(growth, offset, bytes);
	if (range)
		return add_piece(growth, range, offset, pfn, pages);

	th_frames_put(pfn, pages);
	return offset >= 0 ? th_grow_starved(growth->heap, need) : no_place(need);
}

/* Publish what has been backed, or else give it back. Locks the heap on success. */
static int conclude(struct growth *growth, int err)
{
	struct th_heap *heap = growth->heap;

	if (!err && th_ranges_publish(heap, &growth->ranges, growth->need->gfp & ~GFP_ZONEMASK))
		err = th_grow_starved(heap, growth->need);
	if (err)
		th_ranges_free(heap, &growth->ranges);
	else
		th_trim_schedule(heap);
	return err;
}

/* Whether the heap may have @bytes more, and the system can spare them. */
static int afford(struct growth *growth, u64 bytes, u64 free)
{
	u64 room = th_heap_room(growth->heap);

	if (bytes > room) {
		growth->need->cramped = growth->need->bytes <= room + free;
		return th_need_fail(growth->need, TAGHEAP_CAUSE_LIMIT, -ENOSPC);
	}
	/* A driver's ordinary growth may reclaim and swap, as kmalloc() would. */
	if (th_heap_is_kernel(growth->heap) && bytes <= TAGHEAP_MAX_RANGE)
		return 0;
	if (bytes >> PAGE_SHIFT > si_mem_available())
		return th_need_fail(growth->need, TAGHEAP_CAUSE_MEMORY, -ENOMEM);
	return 0;
}

/* How far to grow ahead of need. Near the limit, tables must be left their share of it. */
static u64 next_step(const struct th_heap *heap)
{
	u64 step = th_growth_step(th_heap_capacity(heap));

	if (READ_ONCE(heap->tables))
		step = min(step, th_heap_room(heap) / 8);
	return rounddown_pow_of_two(max_t(u64, step, PAGE_SIZE));
}

static bool may_exceed_buddy(const struct th_heap *heap)
{
	return th_heap_is_kernel(heap) || capable(CAP_SYS_ADMIN);
}

/* Like the next one, this unlocks the heap, and has locked it again if it succeeds. */
static int grow_contiguous(struct growth *growth)
{
	struct th_heap *heap = growth->heap;
	u64 least = round_up(growth->need->bytes, PAGE_SIZE), align = th_need_align(growth->need);
	u64 free = th_heap_free(heap), step = next_step(heap), ample = least;
	int err;

	th_heap_unlock(heap);
	if (max(least, align) > TAGHEAP_MAX_RANGE && !may_exceed_buddy(heap))
		return th_need_fail(growth->need, TAGHEAP_CAUSE_CONTIGUITY, -EPERM);
	err = afford(growth, least, free);
	if (err)
		return err;

	if (least < TAGHEAP_MAX_RANGE)
		ample = min(max_t(u64, roundup_pow_of_two(least), step),
			    round_down(th_heap_room(heap), PAGE_SIZE));
	err = conclude(growth, back_contiguous(growth, ample, align));
	if (err && err != -EINTR && ample > least)
		err = conclude(growth, back_contiguous(growth, least, align));
	return err;
}

/* Where the free space that ends at @boundary starts, counting a block that is being resized. */
static u64 free_from(const struct th_heap *heap, const struct th_need *need, u64 boundary,
		     bool *resized)
{
	u64 start = boundary - th_bytes(th_blocks_free_before(&heap->pool.blocks,
							      th_granules(boundary)));
	struct th_ref ref;

	*resized = need->resizing && th_find(&heap->pool, need->block, &ref) && !ref.slab &&
		   th_ref_end(&ref) == start;
	return *resized ? need->block : start;
}

/* The lowest offset where holes and gaps together have room for @need, or -ENOSPC. */
static s64 find_site(const struct th_heap *heap, const struct th_need *need, u64 bytes)
{
	u64 extent = 0, gap = 0, site = 0;
	const struct list_head *link = &heap->ranges;

	do {
		const struct th_range *range = list_entry(link->next, struct th_range, link);
		bool last = link->next == &heap->ranges, resized = false;
		u64 next = last ? heap->span : range->offset, after = 0;

		if (last || next > gap) {
			u64 start = gap ? free_from(heap, need, gap, &resized) : 0;

			/* An extent that is all one hole does not end the run. */
			if (resized || start > extent)
				site = round_up(start, th_need_align(need));
			if (!last)
				after = th_blocks_free_after(&heap->pool.blocks, th_granules(next));
			if (site + bytes <= next + th_bytes(after))
				return site;
			extent = next;
		}
		if (!last)
			gap = th_range_end(range);
		link = link->next;
	} while (link != &heap->ranges);
	return -ENOSPC;
}

static u64 gaps_between(const struct th_heap *heap, u64 start, u64 end)
{
	const struct th_range *range;
	u64 bytes = end - start;

	list_for_each_entry(range, &heap->ranges, link)
		bytes -= clamp(th_range_end(range), start, end) - clamp(range->offset, start, end);
	return bytes;
}

static int grow_joined(struct growth *growth)
{
	struct th_heap *heap = growth->heap;
	struct th_need *need = growth->need;
	u64 bytes = max_t(u64, need->bytes, TH_PITCH), free = th_heap_free(heap);
	s64 site = find_site(heap, need, bytes);
	u64 start, end, missing, extra, beyond;
	int err;

	if (site < 0) {
		th_heap_unlock(heap);
		return th_need_fail(need, TAGHEAP_CAUSE_LIMIT, -ENOSPC);
	}
	start = round_down(site, PAGE_SIZE);
	end = round_up(site + bytes, PAGE_SIZE);
	missing = gaps_between(heap, start, end);
	if (!missing) {
		/* A hole is there already, which a quick search did not reach. */
		need->effort = TH_THOROUGH;
		return 0;
	}

	th_heap_unlock(heap);
	err = afford(growth, missing, free);
	if (err)
		return err;

	/* End at a multiple of the step, so that the next growth can take long runs. */
	extra = min(round_up(end, next_step(heap)) - end,
		    round_down(th_heap_room(heap) - missing, PAGE_SIZE));
	beyond = end;
	extra = min(extra, th_ranges_gap(heap, &beyond) - end);
	if (beyond != end)
		extra = 0;

	err = conclude(growth, back_gaps(growth, start, end + extra));
	if (err == -ENOMEM && extra)
		err = conclude(growth, back_gaps(growth, start, end));
	return err;
}

/**
 * th_heap_grow() - add the memory that a request lacks
 * @heap: the heap, with both locks held; its own is dropped and taken again
 * @need: the request, which is within the heap's limit
 *
 * Return: 0, -EINTR, or the error that it has noted in @need.
 */
int th_heap_grow(struct th_heap *heap, struct th_need *need)
{
	struct growth growth = { heap, need, LIST_HEAD_INIT(growth.ranges) };
	int err;

	lockdep_assert_held(&heap->grow_lock);
	th_heap_assert_locked(heap);

	need->cramped = false;
	err = heap->flags & TAGHEAP_CONTIGUOUS ? grow_contiguous(&growth) : grow_joined(&growth);
	if (err)
		th_heap_lock(heap);
	return err;
}

/**
 * th_heap_populate() - give a new heap its minimum
 * @heap: the heap, unlocked
 * @gfp: how to allocate
 *
 * A contiguous heap gets it as one range, if the caller may have one so large.
 *
 * Return: 0, -ENOMEM, -ENOSPC or -EINTR.
 */
int th_heap_populate(struct th_heap *heap, gfp_t gfp)
{
	struct th_need need = { .bytes = heap->minimum, .gfp = gfp };
	struct growth growth = { heap, &need, LIST_HEAD_INIT(growth.ranges) };
	bool contiguous = heap->flags & TAGHEAP_CONTIGUOUS;
	u64 most = heap->minimum;
	struct mem_cgroup *outer;
	int err;

	if (contiguous && most > TAGHEAP_MAX_RANGE && !may_exceed_buddy(heap))
		most = TAGHEAP_MAX_RANGE;

	guard(mutex)(&heap->grow_lock);
	outer = set_active_memcg(heap->memcg);
	err = afford(&growth, heap->minimum, 0);
	while (!err && th_heap_capacity(heap) < heap->minimum) {
		u64 bytes = min(most, heap->minimum - th_heap_capacity(heap));

		err = conclude(&growth, contiguous ? back_contiguous(&growth, bytes, PAGE_SIZE) :
						     back_gaps(&growth, 0, bytes));
		if (!err)
			th_heap_unlock(heap);
	}
	set_active_memcg(outer);
	return err;
}

/**
 * th_heap_charge() - count memory outside the pool against a heap's limit
 * @heap: the heap, unlocked
 * @bytes: how much. Free ranges are given back if that makes room.
 *
 * Return: 0, -ENOSPC or -EINTR.
 */
int th_heap_charge(struct th_heap *heap, u64 bytes)
{
	int err = -ENOSPC;

	if (mutex_lock_killable(&heap->grow_lock))
		return -EINTR;
	if (th_heap_room(heap) < bytes)
		th_heap_trim_locked(heap, U64_MAX);

	th_heap_lock(heap);
	if (th_heap_room(heap) >= bytes) {
		WRITE_ONCE(heap->tables, heap->tables + bytes);
		err = 0;
	}
	th_heap_unlock(heap);
	mutex_unlock(&heap->grow_lock);
	return err;
}

/* Undo th_heap_charge(), with the heap locked. */
void th_heap_uncharge(struct th_heap *heap, u64 bytes)
{
	th_heap_assert_locked(heap);
	WRITE_ONCE(heap->tables, heap->tables - bytes);
}
