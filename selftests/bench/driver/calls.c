// SPDX-License-Identifier: GPL-2.0
/* The calls that traces do not make, each beside its nearest peer. A free is included. */
#include <linux/genalloc.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/tagheap.h>
#include <linux/timekeeping.h>

#include "job.h"

#define BLOCKS	200
#define BYTES	64
#define BASE	SZ_1M

/* @sram and @pool have the same range of bare numbers. */
struct bed {
	struct tagheap *heap, *sram;
	struct gen_pool *pool;
	struct kmem_cache *cache;
	void *ours, *theirs;
	size_t size;
	void *blocks[BLOCKS];
	unsigned long numbers[BLOCKS];
};

#define each(i) for (unsigned int i = 0; i < BLOCKS; i++)

static int free_ours(struct bed *bed)
{
	int err = 0;

	each(i)
		err |= !bed->blocks[i] || tagheap_free(bed->heap, bed->blocks[i]);
	return err;
}

static int free_theirs(struct bed *bed)
{
	int err = 0;

	each(i) {
		err |= !bed->blocks[i];
		kfree(bed->blocks[i]);
	}
	return err;
}

static int free_our_numbers(struct bed *bed, int err)
{
	each(i)
		err |= tagheap_free_addr(bed->sram, bed->numbers[i]);
	return err;
}

static int free_their_numbers(struct bed *bed)
{
	each(i) {
		if (!bed->numbers[i])
			return -ENOMEM;
		gen_pool_free(bed->pool, bed->numbers[i], BYTES);
	}
	return 0;
}

static int aligned(struct bed *bed, bool ours)
{
	/* A power of two from kmalloc() is aligned to its size. */
	each(i)
		bed->blocks[i] = ours ? tagheap_alloc_aligned(bed->heap, 256, 256, GFP_KERNEL) :
					kmalloc(256, GFP_KERNEL);
	return ours ? free_ours(bed) : free_theirs(bed);
}

static int zeroed(struct bed *bed, bool ours)
{
	each(i)
		bed->blocks[i] = ours ? tagheap_alloc(bed->heap, BYTES, GFP_KERNEL | __GFP_ZERO) :
					kzalloc(BYTES, GFP_KERNEL);
	return ours ? free_ours(bed) : free_theirs(bed);
}

static int bulk(struct bed *bed, bool ours)
{
	if (ours)
		return tagheap_alloc_bulk(bed->heap, BYTES, GFP_KERNEL, BLOCKS, bed->blocks) ?:
		       tagheap_free_bulk(bed->heap, BLOCKS, bed->blocks);
	if (!kmem_cache_alloc_bulk(bed->cache, GFP_KERNEL, BLOCKS, bed->blocks))
		return -ENOMEM;
	kmem_cache_free_bulk(bed->cache, BLOCKS, bed->blocks);
	return 0;
}

/* Each block doubles its way up to 8 KiB. */
static int resized(struct bed *bed, bool ours)
{
	each(i) {
		void *block = NULL;

		for (size_t size = BYTES; size <= SZ_8K; size *= 2)
			block = ours ? tagheap_realloc(bed->heap, block, size, GFP_KERNEL) :
				       krealloc(block, size, GFP_KERNEL);
		bed->blocks[i] = block;
	}
	return ours ? free_ours(bed) : free_theirs(bed);
}

static int numbers(struct bed *bed, bool ours)
{
	int err = 0;

	each(i) {
		unsigned long *number = &bed->numbers[i];

		if (ours)
			err |= tagheap_alloc_addr(bed->sram, BYTES, 0, GFP_KERNEL, number);
		else
			*number = gen_pool_alloc(bed->pool, BYTES);
	}
	return ours ? free_our_numbers(bed, err) : free_their_numbers(bed);
}

static int fixed(struct bed *bed, bool ours)
{
	int err = 0;

	each(i) {
		struct genpool_data_fixed at = { 2 * BYTES * i };

		bed->numbers[i] = BASE + at.offset;
		if (ours)
			err |= tagheap_alloc_at(bed->sram, bed->numbers[i], BYTES);
		else
			bed->numbers[i] = gen_pool_alloc_algo(bed->pool, BYTES,
							      gen_pool_fixed_alloc, &at);
	}
	return ours ? free_our_numbers(bed, err) : free_their_numbers(bed);
}

static int sizes(struct bed *bed, bool ours)
{
	int err = 0;

	each(i)
		err |= BYTES != (ours ? tagheap_addr_size(bed->heap, (unsigned long)bed->ours) :
					ksize(bed->theirs));
	return err;
}

static int translations(struct bed *bed, bool ours)
{
	int err = 0;

	each(i)
		err |= BASE + i != (ours ? tagheap_addr_to_dma(bed->sram, BASE + i) :
					   gen_pool_virt_to_phys(bed->pool, BASE + i));
	return err;
}

static int figures(struct bed *bed, bool ours)
{
	struct tagheap_stats stats;
	int err = 0;

	each(i) {
		if (ours)
			tagheap_get_stats(bed->sram, &stats);
		else
			stats.free = gen_pool_avail(bed->pool);
		err |= stats.free != SZ_64K;
	}
	return err;
}

static int growth(struct bed *bed, bool ours)
{
	each(i) {
		void *block = ours ? tagheap_alloc(bed->heap, SZ_1M, GFP_KERNEL) :
				     alloc_pages_exact(SZ_1M, GFP_KERNEL);

		if (!block)
			return -ENOMEM;
		if (!ours)
			free_pages_exact(block, SZ_1M);
		else if (tagheap_free(bed->heap, block) || tagheap_trim(bed->heap) < SZ_1M)
			return -EINVAL;
	}
	return 0;
}

static struct tagheap *our_range(size_t size, u32 unit)
{
	struct tagheap_config config = { .source = TAGHEAP_FROM_RANGES, .unit = unit };
	struct tagheap *heap = tagheap_create(&config);

	if (!IS_ERR(heap) && !tagheap_add_range(heap, BASE, BASE, size))
		return heap;
	tagheap_destroy(heap);
	return NULL;
}

static struct gen_pool *their_range(size_t size)
{
	struct gen_pool *pool = gen_pool_create(ilog2(TAGHEAP_MIN_ALIGN), NUMA_NO_NODE);

	if (!pool || !gen_pool_add_virt(pool, BASE, BASE, size, NUMA_NO_NODE))
		return pool;
	gen_pool_destroy(pool);
	return NULL;
}

static int creation(struct bed *bed, bool ours)
{
	void *range = ours ? (void *)our_range(bed->size, 0) : their_range(bed->size);

	if (!range)
		return -ENOMEM;
	if (ours)
		return tagheap_destroy(range);
	gen_pool_destroy(range);
	return 0;
}

static int (*const calls[JOB_CALLS])(struct bed *bed, bool ours) = {
	[JOB_ALIGNED]		= aligned,
	[JOB_ZEROED]		= zeroed,
	[JOB_BULK]		= bulk,
	[JOB_RESIZED]		= resized,
	[JOB_NUMBERS]		= numbers,
	[JOB_FIXED]		= fixed,
	[JOB_SIZES]		= sizes,
	[JOB_TRANSLATIONS]	= translations,
	[JOB_FIGURES]		= figures,
	[JOB_GROWTH]		= growth,
	[JOB_CREATION]		= creation,
};

static int measure(struct job *job, struct bed *bed)
{
	job->out_ops = job->live == JOB_CREATION ? 1 : BLOCKS;
	/* The earlier rounds warm up. */
	for (u64 round = 0; round < job->count; round++) {
		u64 start = ktime_get_ns();

		if (calls[job->live](bed, job->peer == JOB_TAGHEAP))
			return -EIO;
		job->out_total = ktime_get_ns() - start;
	}
	return 0;
}

int job_call(struct job *job)
{
	struct bed *bed;
	int err = -ENOMEM;

	if (!IS_ENABLED(CONFIG_GENERIC_ALLOCATOR) || job->live >= JOB_CALLS)
		return -EOPNOTSUPP;
	bed = kzalloc(sizeof(*bed), GFP_KERNEL);
	if (!bed)
		return err;
	bed->size = job->size;
	bed->heap = tagheap_create(&(struct tagheap_config){ .name = "bench" });
	bed->sram = our_range(SZ_64K, TAGHEAP_MIN_ALIGN);
	bed->pool = their_range(SZ_64K);
	bed->cache = kmem_cache_create("tagheap_bench", BYTES, 0, 0, NULL);
	bed->theirs = kmalloc(BYTES, GFP_KERNEL);

	if (!IS_ERR(bed->heap) && bed->sram && bed->pool && bed->cache && bed->theirs) {
		bed->ours = tagheap_alloc(bed->heap, BYTES, GFP_KERNEL);
		err = measure(job, bed);
		tagheap_free(bed->heap, bed->ours);
	}

	kfree(bed->theirs);
	kmem_cache_destroy(bed->cache);
	if (bed->pool)
		gen_pool_destroy(bed->pool);
	tagheap_destroy(bed->sram);
	tagheap_destroy(bed->heap);
	kfree(bed);
	return err;
}
