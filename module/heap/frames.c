// SPDX-License-Identifier: GPL-2.0
/*
 * Physically contiguous page frames. They come as whole folios, each with its own
 * reference count, so that one which is still pinned outlives the rest by itself.
 */
#include <linux/highmem.h>
#include <linux/memory_hotplug.h>
#include <linux/sched/signal.h>

#include "compat.h"
#include "frames.h"

/* The smallest large folio that every kernel's page cache takes. */
#define MIN_FOLIO_PAGES 4

static gfp_t frame_gfp(gfp_t gfp)
{
	return (gfp | __GFP_NOWARN) & ~(__GFP_ACCOUNT | __GFP_COMP | __GFP_MOVABLE);
}

void th_frames_put(unsigned long pfn, unsigned long pages)
{
	for (unsigned long end = pfn + pages; pfn < end;) {
		struct folio *folio = pfn_folio(pfn);

		pfn += folio_nr_pages(folio);
		folio_put(folio);
		if (pfn % MAX_ORDER_NR_PAGES == 0)
			cond_resched();
	}
}

static bool from_buddy(unsigned long pages, unsigned int order, gfp_t gfp, unsigned long *pfn)
{
	struct page *page = alloc_pages(gfp, order);

	if (!page)
		return false;
	split_page(page, order);
	*pfn = page_to_pfn(page);
	th_frames_put(*pfn + pages, BIT(order) - pages);
	return true;
}

static bool may_be_vacated(const struct zone *zone, unsigned long pfn)
{
	struct page *page = pfn_to_online_page(pfn);

	return page && page_zone(page) == zone && !PageReserved(page);
}

/* Try each aligned run in turn. Most that have an unmovable page fail before any is migrated. */
static bool from_zone(const struct zone *zone, unsigned long pages, unsigned long align,
		      unsigned long *pfn)
{
	unsigned long start = ALIGN(zone->zone_start_pfn, align), checked = start;

	for (; start + pages <= zone_end_pfn(zone); start += align) {
		cond_resched();
		if (fatal_signal_pending(current))
			break;

		checked = max(checked, start);
		while (checked < start + pages && may_be_vacated(zone, checked))
			checked++;
		if (checked >= start + pages &&
		    !alloc_contig_range(start, start + pages, ACR_FLAGS_NONE,
					GFP_KERNEL | __GFP_NOWARN)) {
			*pfn = start;
			return true;
		}
	}
	return false;
}

static bool from_any_zone(unsigned long pages, unsigned long align, gfp_t gfp, unsigned long *pfn)
{
	int node;

	for (int type = gfp_zone(gfp); type >= 0; type--)
		for_each_online_node(node)
			if (from_zone(&NODE_DATA(node)->node_zones[type], pages, align, pfn))
				return true;
	return false;
}

/**
 * th_frames_get() - allocate contiguous single pages, which are charged to nobody
 * @pages: how many
 * @align: a power of two, in pages
 * @gfp: how to allocate; it must allow sleeping
 * @pfn: set to the first
 *
 * Return: whether there were any.
 */
bool th_frames_get(unsigned long pages, unsigned long align, gfp_t gfp, unsigned long *pfn)
{
	gfp = frame_gfp(gfp);
	if (max(pages, align) <= MAX_ORDER_NR_PAGES)
		return from_buddy(pages, order_base_2(max(pages, align)), gfp, pfn);

	/* Making room means migration, which may do I/O. */
	if ((gfp & GFP_KERNEL) != GFP_KERNEL ||
	    !from_any_zone(pages, max_t(unsigned long, align, MAX_ORDER_NR_PAGES), gfp, pfn))
		return false;

	for (unsigned long i = 0; gfp & __GFP_ZERO && i < pages; i++) {
		clear_highpage(pfn_to_page(*pfn + i));
		cond_resched();
	}
	return true;
}

/*
 * Allocate a power of two of pages, up to TH_RUN_PAGES, for the page cache. As one
 * folio they are charged, mapped and freed in one go.
 */
bool th_frames_get_run(unsigned long pages, gfp_t gfp, unsigned long *pfn)
{
	struct folio *folio;

	if (!IS_ENABLED(CONFIG_TRANSPARENT_HUGEPAGE) || pages < MIN_FOLIO_PAGES)
		return th_frames_get(pages, 1, gfp, pfn);
	folio = folio_alloc(frame_gfp(gfp), ilog2(pages));
	if (folio)
		*pfn = folio_pfn(folio);
	return folio;
}
