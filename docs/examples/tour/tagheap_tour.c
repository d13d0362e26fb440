// SPDX-License-Identifier: GPL-2.0
/*
 * Three uses of the kernel API, which docs/drivers.md quotes. The module makes a
 * device with no hardware behind it, and logs what it gets from each heap.
 */
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/sizes.h>
#include <linux/tagheap.h>

/* A transfer descriptor, as a USB controller has them. */
struct qtd {
	__le32 words[24];
};

static int use_buffer(struct device *dev, size_t length)
{
	struct tagheap_config config = { .source = TAGHEAP_FROM_COHERENT, .minimum = SZ_64K };
	struct tagheap *heap = devm_tagheap_create(dev, &config);
	dma_addr_t dma;
	void *buffer;

	if (IS_ERR(heap))
		return PTR_ERR(heap);

	buffer = tagheap_alloc(heap, length, GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	dma = tagheap_to_dma(heap, buffer);
	dev_info(dev, "%zu bytes for the device at %pad\n", length, &dma);

	/* An interrupt handler may do this too. */
	return tagheap_free(heap, buffer);
}

static int use_sram(struct device *dev, const struct resource *sram)
{
	struct tagheap_config config = { .name = "sram", .source = TAGHEAP_FROM_RANGES, .unit = 8 };
	struct tagheap *heap = devm_tagheap_create(dev, &config);
	unsigned long offset;
	int err;

	err = PTR_ERR_OR_ZERO(heap) ?:
	      tagheap_add_range(heap, 0, sram->start, resource_size(sram)) ?:
	      tagheap_alloc_addr(heap, 100, 32, GFP_ATOMIC, &offset);
	if (err)
		return err;

	dev_info(dev, "%zu bytes of SRAM at offset %lu\n", tagheap_addr_size(heap, offset), offset);
	return tagheap_free_addr(heap, offset);
}

static int use_cache(struct device *dev)
{
	struct tagheap_config config = {
		.name = "descriptors", .source = TAGHEAP_FROM_COHERENT, .minimum = SZ_64K,
	};
	struct tagheap *heap = devm_tagheap_create(dev, &config);
	struct tagheap_cache *cache;
	struct qtd *qtd;
	dma_addr_t dma;

	if (IS_ERR(heap))
		return PTR_ERR(heap);

	cache = tagheap_cache_create(heap, "qtd", sizeof(struct qtd), 32, SZ_4K);
	if (IS_ERR(cache))
		return PTR_ERR(cache);

	qtd = tagheap_cache_alloc_dma(cache, GFP_ATOMIC, &dma);
	if (!qtd)
		return -ENOMEM;
	dev_info(dev, "a descriptor at %pad\n", &dma);
	return tagheap_cache_free(cache, qtd);
}

static int __init tour_probe(struct platform_device *device)
{
	/* A heap never touches its ranges, so nothing needs to be there. */
	static const struct resource sram = { .start = SZ_1G, .end = SZ_1G + SZ_16K - 1 };
	struct device *dev = &device->dev;

	return use_buffer(dev, 1500) ?: use_sram(dev, &sram) ?: use_cache(dev);
}

static struct platform_driver tour_driver = { .driver.name = KBUILD_MODNAME };
static struct platform_device *tour_device;

static int __init tour_init(void)
{
	tour_device = platform_create_bundle(&tour_driver, tour_probe, NULL, 0, NULL, 0);
	return PTR_ERR_OR_ZERO(tour_device);
}

static void __exit tour_exit(void)
{
	platform_device_unregister(tour_device);
	platform_driver_unregister(&tour_driver);
}

module_init(tour_init);
module_exit(tour_exit);

MODULE_DESCRIPTION("Examples of tagheap's kernel API");
MODULE_LICENSE("GPL");
