// SPDX-License-Identifier: GPL-2.0
/*
 * Replaying a trace. A resize is an allocation and a free, so that nobody copies.
 * gen_pool and drm_mm hand out bare numbers, and drm_mm goes without the lock that
 * its users need.
 */
#include <drm/drm_mm.h>
#include <linux/genalloc.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/tagheap.h>
#include <linux/timekeeping.h>

#include "job.h"

#define ARENA		SZ_256M
#define CHUNK		4096		/* operations between two readings of the clock */
#define PATIENCE	NSEC_PER_SEC	/* a slow peer is stopped after this, in its favour */

struct block {
	void *address;
	u32 size;
	bool side;	/* which of its two drm_mm nodes it has */
};

struct replay {
	struct job *job;
	struct job_op *ops;
	struct block *blocks;
	struct tagheap *heap;
	struct gen_pool *pool;
	struct drm_mm mm;
	struct drm_mm_node (*nodes)[2];
};

static __always_inline void *get(struct replay *replay, enum job_peer peer, const struct job_op *op)
{
	struct drm_mm_node *node;

	switch (peer) {
	case JOB_TAGHEAP:
		return tagheap_alloc(replay->heap, op->size, GFP_KERNEL);
	case JOB_KVMALLOC:
		return kvmalloc(op->size, GFP_KERNEL);
	case JOB_GEN_POOL:
		return IS_ENABLED(CONFIG_GENERIC_ALLOCATOR) ?
		       (void *)gen_pool_alloc(replay->pool, op->size) : NULL;
	case JOB_DRM_MM:
		replay->blocks[op->id].side ^= 1;
		node = &replay->nodes[op->id][replay->blocks[op->id].side];
		return !IS_ENABLED(CONFIG_DRM) ||
		       drm_mm_insert_node(&replay->mm, node, ALIGN(op->size, 16)) ? NULL : node;
	default:
		return replay;
	}
}

static __always_inline void put(struct replay *replay, enum job_peer peer, struct block *block)
{
	if (peer == JOB_TAGHEAP)
		tagheap_free(replay->heap, block->address);
	else if (peer == JOB_KVMALLOC)
		kvfree(block->address);
	else if (peer == JOB_GEN_POOL && IS_ENABLED(CONFIG_GENERIC_ALLOCATOR))
		gen_pool_free(replay->pool, (unsigned long)block->address, block->size);
	else if (peer == JOB_DRM_MM && IS_ENABLED(CONFIG_DRM))
		drm_mm_remove_node(block->address);
	else
		barrier();
}

static __always_inline int play_chunk(struct replay *replay, enum job_peer peer,
				      const struct job_op *op, const struct job_op *end)
{
	for (; op < end; op++) {
		struct block *block = &replay->blocks[op->id];
		void *address = NULL;

		if (op->size) {
			address = get(replay, peer, op);
			OPTIMIZER_HIDE_VAR(address);
			if (!address)
				return -ENOMEM;
		}
		if (block->address)
			put(replay, peer, block);
		block->address = address;
		block->size = op->size;
	}
	return 0;
}

static __always_inline int play(struct replay *replay, enum job_peer peer, unsigned int rounds)
{
	struct job *job = replay->job;
	int err = 0;

	while (!err && rounds--) {
		job->out_total = 0;
		job->out_ops = 0;
		while (!err && job->out_ops < job->count && job->out_total < PATIENCE) {
			const struct job_op *first = replay->ops + job->out_ops;
			u64 count = min_t(u64, CHUNK, job->count - job->out_ops), start;

			cond_resched();
			start = ktime_get_ns();
			err = play_chunk(replay, peer, first, first + count);
			job->out_total += ktime_get_ns() - start;
			job->out_ops += count;
		}
		for (u32 id = 0; id < job->live; id++) {
			if (replay->blocks[id].address)
				put(replay, peer, &replay->blocks[id]);
			replay->blocks[id].address = NULL;
		}
	}
	return err;
}

/* As 'tagheap replay' does it: with real resizes and alignments. */
static int measure_footprint(struct replay *replay)
{
	struct tagheap *heap = replay->heap;
	struct tagheap_stats stats;

	for (const struct job_op *op = replay->ops; op < replay->ops + replay->job->count; op++) {
		void **block = &replay->blocks[op->id].address;

		if (!op->size) {
			tagheap_free(heap, *block);
			*block = NULL;
			continue;
		}
		*block = *block ? tagheap_realloc(heap, *block, op->size, GFP_KERNEL) :
				  tagheap_alloc_aligned(heap, op->size, op->align, GFP_KERNEL);
		if (!*block)
			return -ENOMEM;
		cond_resched();
	}
	tagheap_get_stats(heap, &stats);
	replay->job->out_total = stats.peak_footprint;
	return 0;
}

static int play_tagheap(struct replay *replay)
{
	struct tagheap_config config = { .name = "bench", .minimum = replay->job->size };

	replay->heap = tagheap_create(&config);
	if (IS_ERR(replay->heap))
		return PTR_ERR(replay->heap);
	return (replay->job->kind == JOB_FOOTPRINT ? measure_footprint(replay) :
						     play(replay, JOB_TAGHEAP, 2)) ?:
	       tagheap_destroy(replay->heap);
}

static int play_gen_pool(struct replay *replay)
{
	int err;

	replay->pool = gen_pool_create(ilog2(TAGHEAP_MIN_ALIGN), NUMA_NO_NODE);
	if (!replay->pool)
		return -ENOMEM;
	err = gen_pool_add(replay->pool, ARENA, ARENA, NUMA_NO_NODE) ?:
	      play(replay, JOB_GEN_POOL, 1);
	gen_pool_destroy(replay->pool);
	return err;
}

static int play_drm_mm(struct replay *replay)
{
	int err;

	replay->nodes = kvcalloc(replay->job->live, sizeof(*replay->nodes), GFP_KERNEL);
	if (!replay->nodes)
		return -ENOMEM;
	drm_mm_init(&replay->mm, ARENA, ARENA);
	err = play(replay, JOB_DRM_MM, 1);
	drm_mm_takedown(&replay->mm);
	kvfree(replay->nodes);
	return err;
}

static int play_peer(struct replay *replay)
{
	for (u64 i = 0; i < replay->job->count; i++)
		if (replay->ops[i].id >= replay->job->live)
			return -EINVAL;

	switch (replay->job->peer) {
	case JOB_LOOP:
		return play(replay, JOB_LOOP, 2);
	case JOB_TAGHEAP:
		return play_tagheap(replay);
	case JOB_KVMALLOC:
		return play(replay, JOB_KVMALLOC, 2);
	case JOB_GEN_POOL:
		return IS_ENABLED(CONFIG_GENERIC_ALLOCATOR) ? play_gen_pool(replay) : -EOPNOTSUPP;
	case JOB_DRM_MM:
		return IS_ENABLED(CONFIG_DRM) ? play_drm_mm(replay) : -EOPNOTSUPP;
	}
	return -EINVAL;
}

int job_trace(struct job *job)
{
	struct replay replay = { .job = job };
	int err;

	replay.ops = vmemdup_user(u64_to_user_ptr(job->ops),
				  array_size(job->count, sizeof(*replay.ops)));
	if (IS_ERR(replay.ops))
		return PTR_ERR(replay.ops);
	replay.blocks = kvcalloc(job->live, sizeof(*replay.blocks), GFP_KERNEL);
	err = replay.blocks ? play_peer(&replay) : -ENOMEM;
	kvfree(replay.blocks);
	kvfree(replay.ops);
	return err;
}
