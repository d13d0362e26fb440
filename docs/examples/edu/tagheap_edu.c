// SPDX-License-Identifier: GPL-2.0
/*
 * A driver for QEMU's "edu" PCI device, on a heap of DMA-coherent memory.
 *
 * What is written to the device's sysfs file "echo" goes from one block into the
 * device, and from there into another. Reading the file shows what arrived. The
 * interrupt handler frees each block once the device is done with it.
 */
#include <linux/completion.h>
#include <linux/interrupt.h>
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/sizes.h>
#include <linux/tagheap.h>

#define EDU_IRQ_STATUS		0x24
#define EDU_IRQ_ACK		0x64
#define EDU_DMA_SOURCE		0x80
#define EDU_DMA_TARGET		0x88
#define EDU_DMA_COUNT		0x90
#define EDU_DMA_COMMAND		0x98
#define  EDU_DMA_START		BIT(0)
#define  EDU_DMA_TO_MEMORY	BIT(1)
#define  EDU_DMA_INTERRUPT	BIT(2)

#define EDU_BUFFER		0x40000		/* the device's own, as its DMA sees it */
#define EDU_MAX_BYTES		4095
#define EDU_DMA_BITS		32		/* needs -device edu,dma_mask=0xffffffff */

struct edu {
	void __iomem *registers;
	struct tagheap *heap;
	struct mutex lock;		/* one echo at a time */
	struct completion done;
	void *source, *target;		/* the interrupt handler's, until @done */
	size_t bytes;
	char echo[EDU_MAX_BYTES];
};

static void edu_start(struct edu *edu, dma_addr_t from, dma_addr_t to, u32 direction)
{
	writeq(from, edu->registers + EDU_DMA_SOURCE);
	writeq(to, edu->registers + EDU_DMA_TARGET);
	writeq(edu->bytes, edu->registers + EDU_DMA_COUNT);
	writel(EDU_DMA_START | EDU_DMA_INTERRUPT | direction, edu->registers + EDU_DMA_COMMAND);
}

static irqreturn_t edu_interrupt(int irq, void *data)
{
	struct edu *edu = data;
	u32 status = readl(edu->registers + EDU_IRQ_STATUS);

	if (!status)
		return IRQ_NONE;
	writel(status, edu->registers + EDU_IRQ_ACK);

	if (edu->source) {
		tagheap_free(edu->heap, edu->source);
		edu->source = NULL;
		edu_start(edu, EDU_BUFFER, tagheap_to_dma(edu->heap, edu->target),
			  EDU_DMA_TO_MEMORY);
	} else if (edu->target) {
		memcpy(edu->echo, edu->target, edu->bytes);
		tagheap_free(edu->heap, edu->target);
		edu->target = NULL;
		complete(&edu->done);
	}
	return IRQ_HANDLED;
}

static ssize_t echo_store(struct device *dev, struct device_attribute *attribute, const char *text,
			  size_t bytes)
{
	struct edu *edu = dev_get_drvdata(dev);
	void *blocks[2];
	int err;

	if (bytes > EDU_MAX_BYTES)
		return -EMSGSIZE;
	err = tagheap_alloc_bulk(edu->heap, bytes, GFP_KERNEL | __GFP_ZERO, 2, blocks);
	if (err)
		return err;

	guard(mutex)(&edu->lock);
	edu->source = memcpy(blocks[0], text, bytes);
	edu->target = blocks[1];
	edu->bytes = bytes;
	edu_start(edu, tagheap_to_dma(edu->heap, edu->source), EDU_BUFFER, 0);
	wait_for_completion(&edu->done);
	return bytes;
}

static ssize_t echo_show(struct device *dev, struct device_attribute *attribute, char *text)
{
	struct edu *edu = dev_get_drvdata(dev);

	guard(mutex)(&edu->lock);
	memcpy(text, edu->echo, edu->bytes);
	return edu->bytes;
}

static DEVICE_ATTR_ADMIN_RW(echo);

static struct attribute *edu_attrs[] = { &dev_attr_echo.attr, NULL };
ATTRIBUTE_GROUPS(edu);

static int edu_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	struct tagheap_config config = { .source = TAGHEAP_FROM_COHERENT, .limit = SZ_1M };
	struct edu *edu = devm_kzalloc(&pci->dev, sizeof(*edu), GFP_KERNEL);
	int err;

	if (!edu)
		return -ENOMEM;
	mutex_init(&edu->lock);
	init_completion(&edu->done);
	pci_set_drvdata(pci, edu);

	err = pcim_enable_device(pci) ?:
	      dma_set_mask_and_coherent(&pci->dev, DMA_BIT_MASK(EDU_DMA_BITS));
	if (err)
		return err;
	pci_set_master(pci);
	edu->registers = pcim_iomap(pci, 0, 0);
	if (!edu->registers)
		return -ENOMEM;

	/* Before the interrupt, so that it is destroyed after the handler has gone. */
	edu->heap = devm_tagheap_create(&pci->dev, &config);
	if (IS_ERR(edu->heap))
		return PTR_ERR(edu->heap);
	return devm_request_irq(&pci->dev, pci->irq, edu_interrupt, IRQF_SHARED, KBUILD_MODNAME,
				edu);
}

static const struct pci_device_id edu_ids[] = { { PCI_DEVICE(0x1234, 0x11e8) }, {} };
MODULE_DEVICE_TABLE(pci, edu_ids);

static struct pci_driver edu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = edu_ids,
	.probe = edu_probe,
	.dev_groups = edu_groups,
};

module_pci_driver(edu_driver);

MODULE_DESCRIPTION("An example of a driver that uses tagheap");
MODULE_LICENSE("GPL");
