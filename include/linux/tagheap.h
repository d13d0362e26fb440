/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Heaps for drivers. docs/drivers.md is the guide, and each call has its
 * kernel-doc where it is defined.
 *
 * A block is contiguous for the CPU and for the device. All bookkeeping is kept
 * apart from the blocks, so nothing that is written to them can affect a heap.
 */
#ifndef _LINUX_TAGHEAP_H
#define _LINUX_TAGHEAP_H

#include <linux/compiler.h>
#include <linux/gfp_types.h>
#include <linux/types.h>
#include <uapi/linux/tagheap.h>

struct device;
struct tagheap;
struct tagheap_cache;

/**
 * enum tagheap_source - where a heap's memory comes from
 * @TAGHEAP_FROM_PAGES: the page allocator. Device addresses are physical.
 * @TAGHEAP_FROM_DMA32_PAGES: the same, below 4 GiB
 * @TAGHEAP_FROM_COHERENT: dma_alloc_coherent(), for &tagheap_config.dev
 * @TAGHEAP_FROM_RANGES: tagheap_add_range(). The heap never touches them, so
 *	they can be I/O memory or bare numbers.
 */
enum tagheap_source {
	TAGHEAP_FROM_PAGES,
	TAGHEAP_FROM_DMA32_PAGES,
	TAGHEAP_FROM_COHERENT,
	TAGHEAP_FROM_RANGES,
};

/**
 * struct tagheap_config - the settings of a new heap; zero is each one's default
 * @name: for debugfs and the log. It is copied, and cut to fit TAGHEAP_NAME_SIZE.
 * @source: where its memory comes from
 * @dev: for TAGHEAP_FROM_COHERENT; devm_tagheap_create() supplies its own
 * @minimum: bytes that it gets at once, in one piece, and keeps. Callers that
 *	cannot sleep can count on no more.
 * @limit: bytes that it may grow to; 0 for TAGHEAP_DEFAULT_LIMIT
 * @unit: for TAGHEAP_FROM_RANGES, which has no @minimum or @limit: a power of two
 *	up to TAGHEAP_MAX_UNIT. Blocks are then multiples of it, packed with no
 *	gap, and the heap has no slabs, caches or magazines.
 */
struct tagheap_config {
	const char *name;
	enum tagheap_source source;
	struct device *dev;
	size_t minimum;
	size_t limit;
	size_t unit;
};

/* Heaps. These may sleep. */
struct tagheap *tagheap_create(const struct tagheap_config *config);
struct tagheap *devm_tagheap_create(struct device *dev, const struct tagheap_config *config);
int tagheap_destroy(struct tagheap *heap);
int tagheap_add_range(struct tagheap *heap, unsigned long address, dma_addr_t dma, size_t size);
size_t tagheap_trim(struct tagheap *heap);
int tagheap_check(struct tagheap *heap);

/* Blocks as pointers. A call sleeps only if its GFP flags allow that. */
void *tagheap_alloc(struct tagheap *heap, size_t size, gfp_t gfp);
void *tagheap_alloc_aligned(struct tagheap *heap, size_t size, size_t align, gfp_t gfp);
void * __must_check tagheap_realloc(struct tagheap *heap, void *block, size_t size, gfp_t gfp);
int tagheap_free(struct tagheap *heap, const void *block);
int __must_check tagheap_alloc_bulk(struct tagheap *heap, size_t size, gfp_t gfp, size_t count,
				    void **blocks);
int tagheap_free_bulk(struct tagheap *heap, size_t count, void *const *blocks);

/* Blocks as numbers, of which 0 is as good as any. */
int __must_check tagheap_alloc_addr(struct tagheap *heap, size_t size, size_t align, gfp_t gfp,
				    unsigned long *address);
int __must_check tagheap_alloc_at(struct tagheap *heap, unsigned long address, size_t size);
int __must_check tagheap_resize_addr(struct tagheap *heap, unsigned long address, size_t size);
int tagheap_free_addr(struct tagheap *heap, unsigned long address);

/* Looking. These never sleep. */
dma_addr_t tagheap_addr_to_dma(struct tagheap *heap, unsigned long address);
size_t tagheap_addr_size(struct tagheap *heap, unsigned long address);
void tagheap_get_stats(struct tagheap *heap, struct tagheap_stats *stats);

/* Named caches. Creating and destroying may sleep. */
struct tagheap_cache *tagheap_cache_create(struct tagheap *heap, const char *name, size_t size,
					   size_t align, size_t boundary);
int tagheap_cache_destroy(struct tagheap_cache *cache);
void *tagheap_cache_alloc(struct tagheap_cache *cache, gfp_t gfp);
void *tagheap_cache_alloc_dma(struct tagheap_cache *cache, gfp_t gfp, dma_addr_t *dma);
int tagheap_cache_free(struct tagheap_cache *cache, const void *object);

/* tagheap_addr_to_dma() for a pointer. */
static inline dma_addr_t tagheap_to_dma(struct tagheap *heap, const void *pointer)
{
	return tagheap_addr_to_dma(heap, (unsigned long)pointer);
}

#endif /* _LINUX_TAGHEAP_H */
