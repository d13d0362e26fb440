// SPDX-License-Identifier: GPL-2.0
/*
 * A driver for driver_test.sh, which makes every mistake once. It has two heaps of
 * bare numbers, "plain" and "sram", with blocks in them that it never frees.
 */
#include <linux/err.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/tagheap.h>

static unsigned long forgotten;
module_param(forgotten, ulong, 0400);
MODULE_PARM_DESC(forgotten, "1 leaves a heap behind and shows it here; give that to destroy it");

static struct tagheap *plain, *sram;

static struct tagheap *create(const char *name, size_t unit, unsigned long start, size_t size)
{
	struct tagheap_config config = {
		.name = name, .source = TAGHEAP_FROM_RANGES, .unit = unit
	};
	struct tagheap *heap = tagheap_create(&config);

	if (!IS_ERR(heap) && tagheap_add_range(heap, start, start, size)) {
		tagheap_destroy(heap);
		return ERR_PTR(-ENOMEM);
	}
	return heap;
}

/* Returns whether each call had the outcome that it should. */
static noinline bool careless_calls(void)
{
	struct tagheap_cache *cache = tagheap_cache_create(plain, "ring\n", 64, 0, 0);
	void *kept = tagheap_alloc(plain, 48, GFP_KERNEL);
	void *freed = tagheap_alloc(plain, 48, GFP_KERNEL);
	unsigned long address;

	return !IS_ERR(cache) && kept && freed && tagheap_cache_alloc(cache, GFP_KERNEL) &&
	       !tagheap_free(plain, freed) &&
	       tagheap_free(plain, freed) == -ENOENT &&
	       tagheap_free(plain, &address) == -ENOENT &&
	       tagheap_cache_free(cache, kept) == -EINVAL &&
	       tagheap_cache_destroy(cache) == -EBUSY &&
	       !tagheap_alloc_addr(sram, 100, 0, GFP_KERNEL, &address) &&
	       tagheap_alloc_addr(sram, SZ_16K, 0, GFP_KERNEL, &address) == -ENOMEM;
}

static void careless_exit(void)
{
	tagheap_destroy(plain);
	tagheap_destroy(sram);
	/* Keep the last call from becoming a jump, so that the log names this function. */
	barrier();
}

static int __init careless_init(void)
{
	if (forgotten == 1) {
		forgotten = (unsigned long)create("forgotten", 0, 0, SZ_4K);
		return PTR_ERR_OR_ZERO((void *)forgotten);
	}
	if (forgotten)
		return tagheap_destroy((void *)forgotten);

	plain = create("plain", 0, SZ_1M, SZ_64K);
	sram = create("sram", 8, 0, SZ_16K);
	if (!IS_ERR(plain) && !IS_ERR(sram) && careless_calls())
		return 0;
	careless_exit();
	return -EINVAL;
}

module_init(careless_init);
module_exit(careless_exit);

MODULE_DESCRIPTION("A driver that misuses tagheap, for its tests");
MODULE_LICENSE("GPL");
