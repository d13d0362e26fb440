// SPDX-License-Identifier: GPL-2.0
/* Magazines under interrupts, migration, frees from other CPUs and hotplug. It needs two CPUs. */
#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/prandom.h>

#include "kernel_bed.h"

#define SLOTS	1024
#define THREADS	3

/* The start of each block in a storm. Its last byte has the low byte of @size. */
struct stamp {
	void *self;
	size_t size;
};

/* Threads and their interrupts swap blocks through @slots, so most frees are another's. */
struct storm {
	struct tagheap *heap;
	struct tagheap_cache *cache;
	struct stamp *slots[SLOTS];
	atomic_t steps, in_interrupts, refusals, faults;
	struct gust {
		struct storm *storm;
		struct task_struct *thread;
		struct irq_work interrupt;
		struct rnd_state random;
		u32 dice;
	} gusts[THREADS];
};

static void retire(struct storm *storm, struct stamp *stamp)
{
	if (stamp && (stamp->self != stamp || ((u8 *)stamp)[stamp->size - 1] != (u8)stamp->size))
		atomic_inc(&storm->faults);
	else if (stamp && stamp->size == 96 ? tagheap_cache_free(storm->cache, stamp) :
					      tagheap_free(storm->heap, stamp))
		atomic_inc(&storm->faults);
}

static void step(struct storm *storm, u32 dice, gfp_t gfp)
{
	static const size_t sizes[] = { 32, 32, 96, 96, 200, 1000, 2048, 3000 };
	size_t size = sizes[dice % ARRAY_SIZE(sizes)];
	struct stamp *stamp;

	stamp = size == 96 ? tagheap_cache_alloc(storm->cache, gfp) :
			     tagheap_alloc(storm->heap, size, gfp);
	if (stamp) {
		*stamp = (struct stamp){ stamp, size };
		((u8 *)stamp)[size - 1] = size;
	} else {
		atomic_inc(&storm->refusals);
	}
	retire(storm, xchg(&storm->slots[(dice >> 8) % SLOTS], stamp));
	atomic_inc(&storm->steps);
}

static void interrupt(struct irq_work *work)
{
	struct gust *gust = container_of(work, struct gust, interrupt);

	step(gust->storm, READ_ONCE(gust->dice), GFP_ATOMIC);
	atomic_add(!!in_hardirq(), &gust->storm->in_interrupts);
}

static int blow(void *data)
{
	struct gust *gust = data;

	while (!kthread_should_stop()) {
		u32 dice = prandom_u32_state(&gust->random);

		if (dice >> 29) {
			step(gust->storm, dice, dice & BIT(28) ? GFP_KERNEL : GFP_NOWAIT);
		} else {
			WRITE_ONCE(gust->dice, dice);
			irq_work_queue(&gust->interrupt);
		}
		cond_resched();
	}
	irq_work_sync(&gust->interrupt);
	return 0;
}

/* Run a storm for @rounds of @meanwhile and some steps each. Returns how many were refused. */
static int weather(struct kunit *test, unsigned int rounds, void (*meanwhile)(struct kunit *test))
{
	struct storm *storm = kunit_kzalloc(test, sizeof(*storm), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, storm);
	storm->heap = test->priv;
	storm->cache = tagheap_cache_create(storm->heap, "storm", 96, 32, SZ_4K);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, storm->cache);

	for (struct gust *gust = storm->gusts; gust < storm->gusts + THREADS; gust++) {
		gust->storm = storm;
		init_irq_work(&gust->interrupt, interrupt);
		prandom_seed_state(&gust->random, gust - storm->gusts);
		gust->thread = kthread_run(blow, gust, "tagheap-storm");
		KUNIT_EXPECT_NOT_ERR_OR_NULL(test, gust->thread);
	}
	rounds *= th_test_soak ? 100 : 1;
	for (; rounds && !IS_ERR(storm->gusts[0].thread); rounds--) {
		unsigned int start = atomic_read(&storm->steps);

		meanwhile(test);
		while (atomic_read(&storm->steps) - start < 2 * SLOTS)
			msleep(20);
	}
	for (struct gust *gust = storm->gusts; gust < storm->gusts + THREADS; gust++)
		if (!IS_ERR(gust->thread))
			kthread_stop(gust->thread);

	for (unsigned int i = 0; i < SLOTS; i++)
		retire(storm, storm->slots[i]);
	KUNIT_EXPECT_EQ(test, atomic_read(&storm->faults), 0);
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		KUNIT_EXPECT_GT(test, atomic_read(&storm->in_interrupts), 0);
	KUNIT_EXPECT_EQ(test, tagheap_cache_destroy(storm->cache), 0);
	return atomic_read(&storm->refusals);
}

static void look_and_trim(struct kunit *test)
{
	struct tagheap_stats stats = kernel_bed_stats(test->priv);

	KUNIT_EXPECT_LE(test, stats.used, stats.capacity);
	KUNIT_EXPECT_EQ(test, tagheap_check(test->priv), 0);
	tagheap_trim(test->priv);
}

static void a_roomy_heap_refuses_nothing(struct kunit *test)
{
	kernel_bed(test, .minimum = SZ_4M);
	KUNIT_EXPECT_EQ(test, weather(test, 5, look_and_trim), 0);
}

static void a_tight_heap_grows_drains_and_refuses(struct kunit *test)
{
	kernel_bed(test, .limit = SZ_512K);
	KUNIT_EXPECT_GT(test, weather(test, 4, look_and_trim), 0);
}

static void cycle_a_cpu(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, remove_cpu(1), 0);
	KUNIT_EXPECT_EQ(test, add_cpu(1), 0);
}

static void cpus_come_and_go(struct kunit *test)
{
	kernel_bed(test, .minimum = SZ_4M);
	KUNIT_EXPECT_EQ(test, weather(test, 3, cycle_a_cpu), 0);
}

static long fill_magazines(void *heap)
{
	for (size_t size = 16; size <= SZ_4K; size *= 2)
		tagheap_free(heap, tagheap_alloc(heap, size, GFP_KERNEL));
	return 0;
}

struct grab {
	struct irq_work interrupt;
	struct tagheap *heap;
	void *block;
};

static void grab_everything(struct irq_work *work)
{
	struct grab *grab = container_of(work, struct grab, interrupt);

	grab->block = tagheap_alloc(grab->heap, SZ_64K, GFP_ATOMIC);
}

static void an_interrupt_drains_an_offline_cpu(struct kunit *test)
{
	struct grab grab = { .heap = kernel_bed(test, .minimum = SZ_64K, .limit = SZ_64K) };

	work_on_cpu(0, fill_magazines, grab.heap);
	work_on_cpu(1, fill_magazines, grab.heap);
	KUNIT_EXPECT_GT(test, kernel_bed_stats(grab.heap).overhead, SZ_8K);

	KUNIT_EXPECT_EQ(test, remove_cpu(1), 0);
	init_irq_work(&grab.interrupt, grab_everything);
	irq_work_queue(&grab.interrupt);
	irq_work_sync(&grab.interrupt);
	KUNIT_EXPECT_EQ(test, add_cpu(1), 0);

	KUNIT_EXPECT_NOT_NULL(test, grab.block);
	tagheap_free(grab.heap, grab.block);
}

struct racer {
	struct work_struct work;
	struct tagheap *heap;
	void **blocks;
	atomic_t *frees;
};

static void free_every_block(struct work_struct *work)
{
	struct racer *racer = container_of(work, struct racer, work);

	for (unsigned int i = 0; i < SLOTS; i++)
		if (!tagheap_free(racer->heap, racer->blocks[i]))
			atomic_inc(&racer->frees[i]);
}

static void of_two_racing_frees_one_succeeds(struct kunit *test)
{
	static const size_t sizes[] = { 48, 512, 2048, 3000 };
	struct racer racers[2], racer = {
		.heap = kernel_bed(test),
		.blocks = kunit_kcalloc(test, SLOTS, sizeof(void *), GFP_KERNEL),
		.frees = kunit_kcalloc(test, SLOTS, sizeof(atomic_t), GFP_KERNEL),
	};

	KUNIT_ASSERT_TRUE(test, racer.blocks && racer.frees);
	for (unsigned int round = 0; round < (th_test_soak ? 1000 : 8); round++) {
		size_t size = sizes[round % ARRAY_SIZE(sizes)];

		KUNIT_ASSERT_EQ(test, tagheap_alloc_bulk(racer.heap, size, GFP_KERNEL, SLOTS,
							 racer.blocks), 0);
		for (int cpu = 0; cpu < 2; cpu++) {
			racers[cpu] = racer;
			INIT_WORK_ONSTACK(&racers[cpu].work, free_every_block);
			schedule_work_on(cpu, &racers[cpu].work);
		}
		for (int cpu = 0; cpu < 2; cpu++) {
			flush_work(&racers[cpu].work);
			destroy_work_on_stack(&racers[cpu].work);
		}
		for (unsigned int i = 0; i < SLOTS; i++)
			KUNIT_ASSERT_EQ(test, atomic_read(&racer.frees[i]), round + 1);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_roomy_heap_refuses_nothing),
	KUNIT_CASE(a_tight_heap_grows_drains_and_refuses),
	KUNIT_CASE(cpus_come_and_go),
	KUNIT_CASE(an_interrupt_drains_an_offline_cpu),
	KUNIT_CASE(of_two_racing_frees_one_succeeds),
	{}
};

static struct kunit_suite suite = {
	.name = "tagheap_kernel_stress",
	.exit = kernel_bed_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
