// SPDX-License-Identifier: GPL-2.0
/* The dma-buf of an export. */
#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/highmem.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "dmabuf.h"
#include "store.h"

MODULE_IMPORT_NS("DMA_BUF");

#define FAULT_AHEAD 32	/* pages */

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

/* Map the page, and as many of the next as go without trouble. */
static vm_fault_t fault(struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	struct buffer *buffer = vma->vm_private_data;
	pgoff_t end = min3(vmf->pgoff + FAULT_AHEAD, vma->vm_pgoff + vma_pages(vma),
			   (pgoff_t)buffer->count);
	vm_fault_t result = VM_FAULT_SIGBUS;

	for (pgoff_t i = 0; vmf->pgoff + i < end; i++) {
		result = vmf_insert_pfn(vma, vmf->address + i * PAGE_SIZE,
					page_to_pfn(buffer->pages[vmf->pgoff + i]));
		if (result & VM_FAULT_ERROR)
			return i ? VM_FAULT_NOPAGE : result;
	}
	return result;
}

static const struct vm_operations_struct process_ops = {
	.fault = fault,
};

static int map_process(struct dma_buf *dmabuf, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	/* An importer's mmap has checked the mode of its own file, not of this one. */
	if (vma->vm_flags & VM_MAYWRITE && !(dmabuf->file->f_mode & FMODE_WRITE))
		return -EACCES;
	/* Bare frames cannot be pinned. A pin would outlive the export, and see the next block. */
	vm_flags_set(vma, VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &process_ops;
	vma->vm_private_data = dmabuf->priv;
	return 0;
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

/* Returns 0 or -EINTR. */
static int list_pages(struct buffer *buffer)
{
	const struct th_export *export = &buffer->export;

	for (unsigned int i = 0; i < buffer->count;) {
		if (fatal_signal_pending(current))
			return -EINTR;
		i += th_store_pages(export->user->inode, export->offset + ((u64)i << PAGE_SHIFT),
				    &buffer->pages[i], buffer->count - i);
		cond_resched();
	}
	return 0;
}

/* Returns the file of a new dma-buf, whose release ends @export; or an ERR_PTR(). */
struct file *th_dmabuf_create(const struct th_export *export, bool writable)
{
	unsigned int count = export->bytes >> PAGE_SHIFT;
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct dma_buf *dmabuf;
	struct buffer *buffer;

	buffer = kvzalloc(struct_size(buffer, pages, count), TH_GFP_USER);
	if (!buffer || !th_has_headroom(TH_FILE_BYTES)) {
		kvfree(buffer);
		return ERR_PTR(-ENOMEM);
	}
	buffer->export = *export;
	mutex_init(&buffer->lock);
	INIT_LIST_HEAD(&buffer->mappings);
	buffer->count = count;

	info.ops = &buffer_ops;
	info.size = (size_t)count << PAGE_SHIFT;
	info.flags = writable ? O_RDWR : O_RDONLY;
	info.priv = buffer;
	dmabuf = list_pages(buffer) ? ERR_PTR(-EINTR) : dma_buf_export(&info);
	if (IS_ERR(dmabuf)) {
		kvfree(buffer);
		return ERR_CAST(dmabuf);
	}
	return dmabuf->file;
}
