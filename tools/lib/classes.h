/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Classes are numbered so that one byte tells the state of a granule:
 *
 *   0          THL_DIRECT: ask the kernel
 *   1 to 64    every multiple of 16 bytes up to 1 KiB
 *   65 to 128  eight sizes for each doubling up to 256 KiB
 *   129 to 254 handed out to alignments and named caches as they come
 *   255        THL_SPARE: allocated in the kernel's books, but free in ours
 */
#ifndef TAGHEAP_LIB_CLASSES_H
#define TAGHEAP_LIB_CLASSES_H

#include "kernel_shim.h"

#define THL_GRANULE_SHIFT	4
#define THL_FINE_SHIFT		10
#define THL_COARSE_SHIFT	18
#define THL_STEP_SHIFT		3
#define THL_ALIGN_SHIFT		22
#define THL_PADDED_MAX		4096	/* a size is rounded up to an alignment, up to this */

#define THL_FINE_MAX		BIT(THL_FINE_SHIFT)
#define THL_COARSE_MAX		BIT(THL_COARSE_SHIFT)
#define THL_STEPS		BIT(THL_STEP_SHIFT)
#define THL_ALIGN_MAX		BIT(THL_ALIGN_SHIFT)
#define THL_ALIGN_ORDERS	(THL_ALIGN_SHIFT - THL_GRANULE_SHIFT)

enum {
	THL_DIRECT,
	THL_FIRST_FINE,
	THL_FIRST_COARSE = THL_FIRST_FINE + (THL_FINE_MAX >> THL_GRANULE_SHIFT),
	THL_FIRST_CUSTOM = THL_FIRST_COARSE + (THL_COARSE_SHIFT - THL_FINE_SHIFT) * THL_STEPS,
	THL_LAST_CUSTOM = 254,
	THL_SPARE,
	THL_CLASSES,
};

struct tagheap;

static inline bool thl_is_class(unsigned int state)
{
	return state != THL_DIRECT && state != THL_SPARE;
}

/* The plain class for @bytes; THL_DIRECT if that is 0 or too large for one. */
static inline size_t thl_class_for(size_t bytes)
{
	size_t shift;

	if (likely(bytes <= THL_FINE_MAX))
		return (bytes + (1 << THL_GRANULE_SHIFT) - 1) >> THL_GRANULE_SHIFT;
	if (bytes > THL_COARSE_MAX)
		return THL_DIRECT;

	shift = __builtin_clz(bytes - 1) ^ 31;
	return THL_FIRST_COARSE + (shift - THL_FINE_SHIFT) * THL_STEPS +
	       ((bytes - 1) >> (shift - THL_STEP_SHIFT)) - THL_STEPS;
}

void thl_classes_init(struct tagheap *heap);
unsigned int thl_class_add_locked(struct tagheap *heap, size_t bytes, unsigned int align_order,
				  unsigned int cache);
unsigned int thl_class_aligned(struct tagheap *heap, size_t bytes, size_t align);

#endif /* TAGHEAP_LIB_CLASSES_H */
