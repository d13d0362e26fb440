// SPDX-License-Identifier: GPL-2.0
/* How a heap copes with more blocks and more processors. Blocks are replaced at random. */
#include <linux/cpumask.h>
#include <linux/prandom.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/tagheap.h>
#include <linux/timekeeping.h>
#include <linux/workqueue.h>

#include "job.h"

/* Keeps the longest of the calls that it times. No interrupt falls into one. */
#define timed(longest, call) ({					\
	u64 start_;							\
	typeof(call) result_;						\
									\
	local_irq_disable();						\
	start_ = ktime_get_ns();					\
	result_ = (call);						\
	*(longest) = max(*(longest), ktime_get_ns() - start_);		\
	local_irq_enable();						\
	result_;							\
})

/* Nine in ten come from slabs. */
static size_t mixed_size(struct rnd_state *random)
{
	u32 dice = prandom_u32_state(random);

	return 1 + (dice >> 8) % (dice % 10 ? TAGHEAP_SMALL_MAX : SZ_8K);
}

/* A whole call is timed, which is a little more than it holds any lock. */
static int find_worst(struct job *job, struct tagheap *heap, void **blocks)
{
	u64 longest = 0, clock = 0;
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (u64 step = 0; step < job->live + job->count; step++) {
		void **block = &blocks[step < job->live ? step :
				       prandom_u32_state(&random) % job->live];
		size_t size = mixed_size(&random);

		timed(&longest, tagheap_free(heap, *block));
		*block = timed(&longest, tagheap_alloc(heap, size, GFP_ATOMIC));
		if (!*block)
			return -ENOMEM;
		cond_resched();
	}
	for (u32 i = 0; i < job->live; i++) {
		timed(&longest, tagheap_free(heap, blocks[i]));
		cond_resched();
	}
	timed(&clock, 0);
	job->out_total = longest - clock;
	job->out_ops = 1;
	return 0;
}

/* On bare numbers, so that a million blocks need no memory. */
int job_worst(struct job *job)
{
	struct tagheap_config config = { .name = "bench", .source = TAGHEAP_FROM_RANGES };
	void **blocks = kvcalloc(job->live, sizeof(*blocks), GFP_KERNEL);
	struct tagheap *heap = blocks ? tagheap_create(&config) : ERR_PTR(-ENOMEM);
	int err;

	err = PTR_ERR_OR_ZERO(heap) ?: tagheap_add_range(heap, SZ_1G, SZ_1G, SZ_1G + SZ_256M) ?:
	      find_worst(job, heap, blocks);
	kvfree(blocks);
	return tagheap_destroy(heap) ?: err;
}

struct worker {
	struct work_struct work;
	const struct job *job;
	struct tagheap *heap;
	void **blocks;
	int err;
};

static void replace_blocks(struct work_struct *work)
{
	struct worker *worker = container_of(work, struct worker, work);
	struct tagheap *heap = worker->heap;
	u32 live = worker->job->live;
	struct rnd_state random;

	prandom_seed_state(&random, raw_smp_processor_id());
	for (u64 left = worker->job->count; left; left--) {
		u32 dice = prandom_u32_state(&random);
		void **block = &worker->blocks[reciprocal_scale(dice, live)];

		tagheap_free(heap, *block);
		*block = tagheap_alloc(heap, 32 * (1 + dice % 8), GFP_KERNEL);
		if (!*block)
			worker->err = -ENOMEM;
		if (left % 4096 == 0)
			cond_resched();
	}
}

static void race(struct job *job, struct worker *workers)
{
	u64 start = ktime_get_ns();

	for (u32 cpu = 0; cpu < job->size; cpu++)
		schedule_work_on(cpu, &workers[cpu].work);
	for (u32 cpu = 0; cpu < job->size; cpu++)
		flush_work(&workers[cpu].work);
	job->out_total = ktime_get_ns() - start;
	job->out_ops = 2 * job->count * job->size;
}

static int run_workers(struct job *job, struct tagheap *heap, struct worker *workers)
{
	int err = 0;

	for (u32 cpu = 0; cpu < job->size; cpu++) {
		workers[cpu] = (struct worker){ .job = job, .heap = heap };
		INIT_WORK(&workers[cpu].work, replace_blocks);
		workers[cpu].blocks = kvcalloc(job->live, sizeof(void *), GFP_KERNEL);
		if (!workers[cpu].blocks)
			err = -ENOMEM;
	}
	/* The first round warms up. */
	for (unsigned int round = 0; !err && round < 2; round++)
		race(job, workers);

	for (u32 cpu = 0; cpu < job->size && workers[cpu].blocks; cpu++) {
		err = tagheap_free_bulk(heap, job->live, workers[cpu].blocks) ?:
		      workers[cpu].err ?: err;
		kvfree(workers[cpu].blocks);
	}
	return err;
}

int job_smp(struct job *job)
{
	struct tagheap_config config = { .name = "bench" };
	struct worker *workers;
	struct tagheap *heap;
	int err;

	if (!job->size || job->size > num_online_cpus())
		return -EINVAL;
	workers = kcalloc(job->size, sizeof(*workers), GFP_KERNEL);
	heap = workers ? tagheap_create(&config) : ERR_PTR(-ENOMEM);
	err = PTR_ERR_OR_ZERO(heap) ?: run_workers(job, heap, workers);
	kfree(workers);
	return tagheap_destroy(heap) ?: err;
}
