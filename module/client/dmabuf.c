// SPDX-License-Identifier: GPL-2.0
/* The dma-buf of an export. */
#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/highmem.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "dmabuf.h"
#include "store.h"

MODULE_IMPORT_NS("DMA_BUF");

/**
 * struct buffer - a dma-buf's private data
 * @export: keeps @pages in the heap, so they need no references
 * @lock: covers @mappings
 * @mappings: its struct mapping
 * @count: how many @pages there are
 * @pages: the memory
 */
struct buffer {
	struct th_export export;
	struct mutex lock;	/* a leaf */
	struct list_head mappings;
	unsigned int count;
	struct page *pages[];
};

/* A device's view of a buffer. */
struct mapping {
	struct sg_table table;
	struct device *device;
	enum dma_data_direction direction;
	struct list_head link;
};

static struct sg_table *map_device(struct dma_buf_attachment *attachment,
				   enum dma_data_direction direction)
{
	struct mapping *mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	struct buffer *buffer = attachment->dmabuf->priv;
	int err;

	if (!mapping)
		return ERR_PTR(-ENOMEM);
	mapping->device = attachment->dev;
	mapping->direction = direction;

	err = sg_alloc_table_from_pages(&mapping->table, buffer->pages, buffer->count, 0,
					attachment->dmabuf->size, GFP_KERNEL_ACCOUNT) ?:
	      dma_map_sgtable(mapping->device, &mapping->table, direction, 0);
	if (err) {
		sg_free_table(&mapping->table);
		kfree(mapping);
		return ERR_PTR(err);
	}

	guard(mutex)(&buffer->lock);
	list_add(&mapping->link, &buffer->mappings);
	return &mapping->table;
}

static void unmap_device(struct dma_buf_attachment *attachment, struct sg_table *table,
			 enum dma_data_direction direction)
{
	struct mapping *mapping = container_of(table, struct mapping, table);
	struct buffer *buffer = attachment->dmabuf->priv;

	scoped_guard(mutex, &buffer->lock)
		list_del(&mapping->link);
	dma_unmap_sgtable(mapping->device, table, direction, 0);
	sg_free_table(table);
	kfree(mapping);
}

static int sync_mappings(struct buffer *buffer,
			 void (*sync)(struct device *, struct sg_table *, enum dma_data_direction))
{
	struct mapping *mapping;

	guard(mutex)(&buffer->lock);
	list_for_each_entry(mapping, &buffer->mappings, link)
		sync(mapping->device, &mapping->table, mapping->direction);
	return 0;
}

static int begin_cpu_access(struct dma_buf *dmabuf, enum dma_data_direction direction)
{
	return sync_mappings(dmabuf->priv, dma_sync_sgtable_for_cpu);
}

static int end_cpu_access(struct dma_buf *dmabuf, enum dma_data_direction direction)
{
	return sync_mappings(dmabuf->priv, dma_sync_sgtable_for_device);
}

/* Every page is mapped at once, so this only follows something like MADV_DONTNEED. */
static vm_fault_t refault(struct vm_fault *vmf)
{
	struct buffer *buffer = vmf->vma->vm_private_data;
	int err;

	if (vmf->pgoff >= buffer->count)
		return VM_FAULT_SIGBUS;
	err = vm_insert_page(vmf->vma, vmf->address, buffer->pages[vmf->pgoff]);
	return err && err != -EBUSY ? vmf_error(err) : VM_FAULT_NOPAGE;
}

static const struct vm_operations_struct process_ops = {
	.fault = refault,
};

static int map_process(struct dma_buf *dmabuf, struct vm_area_struct *vma)
{
	struct buffer *buffer = dmabuf->priv;

	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	/* An importer's mmap has checked the mode of its own file, not of this one. */
	if (vma->vm_flags & VM_MAYWRITE && !(dmabuf->file->f_mode & FMODE_WRITE))
		return -EACCES;
	vma->vm_ops = &process_ops;
	vma->vm_private_data = buffer;
	return vm_map_pages(vma, buffer->pages, buffer->count);
}

static int map_kernel(struct dma_buf *dmabuf, struct iosys_map *map)
{
	struct buffer *buffer = dmabuf->priv;
	void *address = vmap(buffer->pages, buffer->count, VM_MAP, PAGE_KERNEL);

	if (!address)
		return -ENOMEM;
	iosys_map_set_vaddr(map, address);
	return 0;
}

static void unmap_kernel(struct dma_buf *dmabuf, struct iosys_map *map)
{
	vunmap(map->vaddr);
}

static void release(struct dma_buf *dmabuf)
{
	struct buffer *buffer = dmabuf->priv;

	th_export_end(&buffer->export);
	kvfree(buffer);
}

static const struct dma_buf_ops buffer_ops = {
	.map_dma_buf = map_device,
	.unmap_dma_buf = unmap_device,
	.begin_cpu_access = begin_cpu_access,
	.end_cpu_access = end_cpu_access,
	.mmap = map_process,
	.vmap = map_kernel,
	.vunmap = unmap_kernel,
	.release = release,
};

/* Returns the file of a new dma-buf, whose release ends @export; or an ERR_PTR(). */
struct file *th_dmabuf_create(const struct th_export *export, bool writable)
{
	unsigned int count = export->bytes >> PAGE_SHIFT;
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct dma_buf *dmabuf;
	struct buffer *buffer;

	buffer = kvzalloc(struct_size(buffer, pages, count), TH_GFP_USER);
	if (!buffer)
		return ERR_PTR(-ENOMEM);
	buffer->export = *export;
	mutex_init(&buffer->lock);
	INIT_LIST_HEAD(&buffer->mappings);
	buffer->count = count;
	for (unsigned int i = 0; i < count; i++) {
		buffer->pages[i] = th_store_get_page(export->user->inode,
						     export->offset + ((u64)i << PAGE_SHIFT));
		put_page(buffer->pages[i]);
		cond_resched();
	}

	info.ops = &buffer_ops;
	info.size = (size_t)count << PAGE_SHIFT;
	info.flags = writable ? O_RDWR : O_RDONLY;
	info.priv = buffer;
	dmabuf = dma_buf_export(&info);
	if (IS_ERR(dmabuf)) {
		kvfree(buffer);
		return ERR_CAST(dmabuf);
	}
	return dmabuf->file;
}
