/* SPDX-License-Identifier: GPL-2.0 */
/* By how much a heap grows. A native replay does the same. */
#ifndef _TAGHEAP_STEP_H
#define _TAGHEAP_STEP_H

#include "../core/env.h"

#define TH_MIN_STEP	(64 << 10)
#define TH_STEP_DIVISOR	8

/* Steps grow with the heap, so that they are few and still waste little. */
static inline u64 th_growth_step(u64 capacity)
{
	u64 step = clamp_t(u64, capacity / TH_STEP_DIVISOR, TH_MIN_STEP, TAGHEAP_MAX_RANGE);

	return BIT_ULL(fls64(step) - 1);
}

#endif /* _TAGHEAP_STEP_H */
