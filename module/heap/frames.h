/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_FRAMES_H
#define _TAGHEAP_FRAMES_H

#include <linux/mm.h>

/* Most pages in a run: what one entry of a page directory maps. */
#define TH_RUN_PAGES min_t(unsigned long, PMD_SIZE >> PAGE_SHIFT, MAX_ORDER_NR_PAGES)

bool th_frames_get(unsigned long pages, unsigned long align, gfp_t gfp, unsigned long *pfn);
bool th_frames_get_run(unsigned long pages, gfp_t gfp, unsigned long *pfn);
void th_frames_put(unsigned long pfn, unsigned long pages);

#endif /* _TAGHEAP_FRAMES_H */
