// SPDX-License-Identifier: GPL-2.0
/* The malloc family. Its fast paths touch one bin and one state, and take no lock. */
#include <string.h>

#include "internal.h"

/* Begin a fast path, which must then check the gate. thread.c has the other side. */
static __always_inline struct thl_thread *enter(void)
{
	struct thl_thread *thread = thl_current;

	thl_store(thread->busy, true);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return thread;
}

static __always_inline void leave(struct thl_thread *thread)
{
	__atomic_store_n(&thread->busy, false, __ATOMIC_RELEASE);
}

static __always_inline void *take_fast(struct tagheap *heap, size_t class)
{
	struct thl_thread *thread = enter();
	struct thl_bins *bins = &thread->bins;
	size_t granule;
	void *block;

	if (unlikely(thl_load(thread->gate) != heap || bins->top[class] == bins->bottom[class])) {
		leave(thread);
		return NULL;
	}
	granule = *--bins->top[class];
	thl_store(heap->states[granule], class);
	leave(thread);

	block = thl_block(heap, granule);
	if (!block)
		__builtin_unreachable();
	return block;
}

/* A state that is no class needs no test of its own: its bin is always full. */
static __always_inline bool give_to_bin(struct thl_thread *thread, struct tagheap *heap,
					size_t granule, bool solo)
{
	u8 *state = &heap->states[granule];
	size_t class = thl_load(*state);
	u32 *top = thread->bins.top[class];

	if (unlikely(top == thread->bins.end[class]))
		return false;
	if (!solo && unlikely(!thl_claim(heap, granule, class, THL_SPARE)))
		return false;
	*top = granule;
	thread->bins.top[class] = top + 1;
	if (solo)
		thl_store(*state, THL_SPARE);
	return true;
}

static __always_inline bool give_fast(struct tagheap *heap, void *block)
{
	size_t granule = thl_granule(heap, block);
	struct thl_thread *thread;
	bool given = false;

	if (unlikely(granule >= heap->granules))
		return false;

	thread = enter();
	if (likely(thl_load(thread->solo) == heap))
		given = give_to_bin(thread, heap, granule, true);
	else if (likely(thl_load(thread->gate) == heap))
		given = give_to_bin(thread, heap, granule, false);
	leave(thread);
	return given;
}

static bool keeps_spares(const struct tagheap *heap, unsigned int state)
{
	return thl_is_class(state) && heap->classes[state].weight <= thl_load(heap->largest_spare);
}

/* Allocate a spare block. Returns NULL if the caller should ask the kernel itself. */
void *thl_alloc_class(struct tagheap *heap, unsigned int class)
{
	struct thl_thread *thread;
	void *block = take_fast(heap, class);

	if (block || !keeps_spares(heap, class))
		return block;
	thread = thl_thread(heap);
	if (!thread)
		return NULL;
	/* The thread may only have come from another heap. */
	return take_fast(heap, class) ?: thl_bin_take(thread, class);
}

void *tagheap_alloc(struct tagheap *heap, size_t bytes, size_t align, unsigned int flags)
{
	unsigned int class;
	void *block;

	bytes = bytes ?: 1;
	/* Anything wrong is the kernel's to refuse. */
	if (flags & ~TAGHEAP_ZERO || align & (align - 1) || bytes > thl_load(heap->largest_spare))
		return thl_direct_alloc(heap, bytes, align, flags);

	class = thl_class_aligned(heap, bytes, align);
	block = thl_alloc_class(heap, class);
	if (!block)
		return thl_direct_alloc(heap, bytes, align, flags);
	return flags ? memset(block, 0, heap->classes[class].bytes) : block;
}

static noinline void *malloc_slow(struct tagheap *heap, size_t bytes)
{
	return tagheap_alloc(heap, bytes, 0, 0);
}

static __always_inline void *do_malloc(struct tagheap *heap, size_t bytes)
{
	return take_fast(heap, thl_class_for(bytes)) ?: malloc_slow(heap, bytes);
}

void *tagheap_malloc(struct tagheap *heap, size_t bytes)
{
	return do_malloc(heap, bytes);
}

void *tagheap_calloc(struct tagheap *heap, size_t count, size_t bytes)
{
	size_t total, class;
	void *block;

	if (__builtin_mul_overflow(count, bytes, &total)) {
		thl_fail(EOVERFLOW, "cannot allocate %zu times %zu bytes: the product is too large",
			 count, bytes);
		return NULL;
	}
	class = thl_class_for(total);
	block = take_fast(heap, class);
	if (likely(block))
		return memset(block, 0, heap->classes[class].bytes);
	return tagheap_alloc(heap, total, 0, TAGHEAP_ZERO);
}

void *tagheap_aligned_alloc(struct tagheap *heap, size_t align, size_t bytes)
{
	return tagheap_alloc(heap, bytes, align, 0);
}

static noinline int free_slow(struct tagheap *heap, void *block)
{
	unsigned int state = thl_state(heap, block);
	struct thl_thread *thread;

	if (!block)
		return 0;
	thread = keeps_spares(heap, state) ? thl_thread(heap) : NULL;
	if (thread &&
	    (give_fast(heap, block) || thl_bin_give(thread, state, thl_granule(heap, block))))
		return 0;
	return thl_direct_free(heap, block);
}

static __always_inline int do_free(struct tagheap *heap, void *block)
{
	return likely(give_fast(heap, block)) ? 0 : free_slow(heap, block);
}

int tagheap_free(struct tagheap *heap, void *block)
{
	return do_free(heap, block);
}

static noinline void *move(struct tagheap *heap, void *block, size_t bytes,
			   const struct thl_class *class)
{
	void *moved;

	if (bytes > THL_COARSE_MAX)
		return thl_direct_resize(heap, block, bytes);
	if (class->align_order)
		moved = tagheap_alloc(heap, bytes, 1UL << class->align_order, 0);
	else
		moved = do_malloc(heap, bytes);
	/* The kernel may still find room around the block. */
	if (unlikely(!moved))
		return thl_direct_resize(heap, block, bytes);

	memcpy(moved, block, min(bytes, class->bytes));
	if (likely(!do_free(heap, block)))
		return moved;
	tagheap_free(heap, moved);
	return NULL;
}

void *tagheap_realloc(struct tagheap *heap, void *block, size_t bytes)
{
	const struct thl_class *class = &heap->classes[thl_state(heap, block)];

	if (unlikely(!class->bytes || class->cache))
		return block ? thl_direct_resize(heap, block, bytes) : tagheap_malloc(heap, bytes);
	if (bytes <= class->bytes && bytes >= class->bytes / 2)
		return block;
	return move(heap, block, bytes, class);
}

size_t tagheap_usable_size(struct tagheap *heap, const void *block)
{
	unsigned int state = thl_state(heap, block);
	struct tagheap_info info = {
		.size = sizeof(info),
		.offset = (uintptr_t)block - (uintptr_t)heap->base,
	};
	int err;

	if (thl_is_class(state))
		return heap->classes[state].bytes;
	if (info.offset >= heap->span)
		err = EFAULT;
	else
		err = state == THL_SPARE ? ENOENT : thl_ioctl(heap, TAGHEAP_INFO, &info);
	if (!err)
		return info.out_bytes;
	thl_fail_block(heap, err, "measure", block);
	return 0;
}
