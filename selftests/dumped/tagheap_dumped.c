// SPDX-License-Identifier: GPL-2.0
/*
 * A driver for dump_kernel_test.sh. Its heap, "restless", has more caches than a dump
 * writes in one hold of the lock, and a thread keeps replacing some, and blocks too.
 */
#include <linux/delay.h>
#include <linux/err.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/tagheap.h>

#define STEADY_CACHES	300
#define PASSING		300

static struct tagheap *heap;
static struct task_struct *thread;

static int churn(void *unused)
{
	static struct tagheap_cache *caches[PASSING];
	static void *blocks[PASSING];

	for (unsigned int turn = 0; !kthread_should_stop(); turn++) {
		unsigned int i = turn * 7 % PASSING;

		tagheap_cache_destroy(caches[i]);
		caches[i] = tagheap_cache_create(heap, "passing", 64, 0, 0);
		tagheap_free(heap, blocks[i]);
		blocks[i] = tagheap_alloc(heap, SZ_16K + turn * 1237 % SZ_16K, GFP_KERNEL);
		if (turn >= PASSING)
			usleep_range(100, 200);
	}
	for (unsigned int i = 0; i < PASSING; i++)
		tagheap_free(heap, blocks[i]);
	return 0;
}

static struct tagheap_cache *steady[STEADY_CACHES];
static void *objects[STEADY_CACHES];

static void dumped_exit(void)
{
	if (!IS_ERR_OR_NULL(thread))
		kthread_stop(thread);
	for (unsigned int i = 0; i < STEADY_CACHES && objects[i]; i++)
		tagheap_cache_free(steady[i], objects[i]);
	tagheap_destroy(heap);
}

/* Each steady cache has one object of 48 bytes. */
static int populate(void)
{
	int err = tagheap_add_range(heap, SZ_1M, SZ_1M, SZ_16M);

	for (unsigned int i = 0; i < STEADY_CACHES && !err; i++) {
		steady[i] = tagheap_cache_create(heap, "steady", 48, 0, 0);
		if (IS_ERR(steady[i]))
			return PTR_ERR(steady[i]);
		objects[i] = tagheap_cache_alloc(steady[i], GFP_KERNEL);
		err = objects[i] ? 0 : -ENOMEM;
	}
	if (err)
		return err;
	thread = kthread_run(churn, NULL, "restless");
	return PTR_ERR_OR_ZERO(thread);
}

static int __init dumped_init(void)
{
	struct tagheap_config config = { .name = "restless", .source = TAGHEAP_FROM_RANGES };
	int err;

	heap = tagheap_create(&config);
	if (IS_ERR(heap))
		return PTR_ERR(heap);
	err = populate();
	if (err)
		dumped_exit();
	return err;
}

module_init(dumped_init);
module_exit(dumped_exit);

MODULE_DESCRIPTION("A driver whose tagheap heap keeps changing, for the tests of dumps");
MODULE_LICENSE("GPL");
