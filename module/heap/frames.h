/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_FRAMES_H
#define _TAGHEAP_FRAMES_H

#include <linux/types.h>

bool th_frames_get(unsigned long pages, unsigned long align, gfp_t gfp, unsigned long *pfn);
void th_frames_put(unsigned long pfn, unsigned long pages);

#endif /* _TAGHEAP_FRAMES_H */
