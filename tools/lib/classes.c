// SPDX-License-Identifier: GPL-2.0
/* A heap's table of classes. */
#include "internal.h"

void thl_classes_init(struct tagheap *heap)
{
	u32 bytes = 0, step = TAGHEAP_MIN_ALIGN;

	for (unsigned int class = THL_FIRST_FINE; class < THL_FIRST_CUSTOM; class++) {
		if (class >= THL_FIRST_COARSE && (class - THL_FIRST_COARSE) % THL_STEPS == 0)
			step = bytes / THL_STEPS;
		bytes += step;
		heap->classes[class].bytes = bytes;
		heap->classes[class].weight = bytes;
	}
}

/* Returns a new class, or THL_DIRECT if the numbers have run out. */
unsigned int thl_class_add_locked(struct tagheap *heap, size_t bytes, unsigned int align_order,
				  unsigned int cache)
{
	for (unsigned int class = THL_FIRST_CUSTOM; class <= THL_LAST_CUSTOM; class++) {
		if (heap->classes[class].bytes)
			continue;
		heap->classes[class] = (struct thl_class){
			.bytes = bytes,
			.weight = max(bytes, BIT(align_order)),
			.cache = cache,
			.align_order = align_order,
		};
		return class;
	}
	return THL_DIRECT;
}

/*
 * The class for a request with a power of two, or 0, as its alignment. An aligned
 * block has a class of its own so that a resize knows what to keep.
 */
unsigned int thl_class_aligned(struct tagheap *heap, size_t bytes, size_t align)
{
	unsigned int order, plain, class;
	u8 *entry;

	if (align <= TAGHEAP_MIN_ALIGN)
		return thl_class_for(bytes);
	if (align > min(THL_ALIGN_MAX, thl_load(heap->largest_spare)) || bytes > THL_COARSE_MAX)
		return THL_DIRECT;

	order = __builtin_ctz(align);
	plain = thl_class_for(round_up(bytes, min(align, THL_PADDED_MAX)));
	entry = &heap->aligned[order - THL_GRANULE_SHIFT - 1][plain];
	class = __atomic_load_n(entry, __ATOMIC_ACQUIRE);
	if (likely(class))
		return class;

	pthread_mutex_lock(&heap->lock);
	class = *entry ?: thl_class_add_locked(heap, heap->classes[plain].bytes, order, 0);
	__atomic_store_n(entry, class, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&heap->lock);
	return class;
}
