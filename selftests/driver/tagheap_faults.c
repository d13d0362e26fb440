// SPDX-License-Identifier: GPL-2.0
/*
 * A write to the parameter "live" takes kernel heaps through their lives, in the
 * writer's task. So fault_test can fail each allocation of the kernel API in turn.
 */
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/tagheap.h>

/* With all its blocks freed, a heap must be sound and empty, whatever failed before. */
static int finish(struct tagheap *heap, int err)
{
	int faults = tagheap_check(heap);

	return tagheap_destroy(heap) || faults ? -EUCLEAN : err;
}

static int live_on_pages(void)
{
	struct tagheap *heap = tagheap_create(&(struct tagheap_config){ .minimum = SZ_64K });
	struct tagheap_cache *cache;
	void *block, *grown, *object;

	if (IS_ERR(heap))
		return PTR_ERR(heap);
	cache = tagheap_cache_create(heap, "large", SZ_128K, 0, 0);
	if (IS_ERR(cache))
		return finish(heap, PTR_ERR(cache));

	object = tagheap_cache_alloc(cache, GFP_KERNEL);
	block = tagheap_alloc(heap, 100, GFP_KERNEL);
	grown = tagheap_realloc(heap, block, SZ_256K, GFP_KERNEL);
	tagheap_free(heap, grown ?: block);
	tagheap_cache_free(cache, object);
	return finish(heap, object && block && grown ? 0 : -ENOMEM);
}

static int live_on_ranges(void)
{
	struct tagheap *heap = tagheap_create(&(struct tagheap_config){
		.source = TAGHEAP_FROM_RANGES,
	});

	if (IS_ERR(heap))
		return PTR_ERR(heap);
	return finish(heap, tagheap_add_range(heap, SZ_1M, SZ_1M, SZ_64K));
}

static int live(const char *value, const struct kernel_param *parameter)
{
	return sysfs_streq(value, "pages") ? live_on_pages() : live_on_ranges();
}

module_param_call(live, live, NULL, NULL, 0200);

MODULE_DESCRIPTION("A driver for the fault injection tests of tagheap");
MODULE_LICENSE("GPL");
