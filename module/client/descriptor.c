// SPDX-License-Identifier: GPL-2.0
/*
 * The heap descriptor and its mappings. It keeps the heap alive and owns nothing
 * in it. A fault takes none of the heap's locks: the page lock alone orders it
 * against a trim.
 */
#include <linux/file.h>
#include <linux/mman.h>
#include <linux/module.h>
#include <linux/pagemap.h>

#include "compat.h"
#include "descriptor.h"
#include "store.h"

#define FAULT_WINDOW 32		/* pages; divides a page table */

/* The core maps neighbours on read faults only, but a new block is first written. */
static vm_fault_t map_window(struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	unsigned long start = round_down(vmf->address, FAULT_WINDOW * PAGE_SIZE);
	unsigned long last = min(start + FAULT_WINDOW * PAGE_SIZE - 1, vma->vm_end - 1);

	return filemap_map_pages(vmf, linear_page_index(vma, max(start, vma->vm_start)),
				 linear_page_index(vma, last));
}

static vm_fault_t fault(struct vm_fault *vmf)
{
	struct folio *folio;

	if (vmf->flags & FAULT_FLAG_WRITE && map_window(vmf) & VM_FAULT_NOPAGE)
		return VM_FAULT_NOPAGE;

	folio = filemap_lock_folio(vmf->vma->vm_file->f_mapping, vmf->pgoff);
	if (IS_ERR_OR_NULL(folio))
		return VM_FAULT_SIGBUS;
	vmf->page = folio_file_page(folio, vmf->pgoff);
	return VM_FAULT_LOCKED;
}

static const struct vm_operations_struct mapping_ops = {
	.fault = fault,
	.map_pages = filemap_map_pages,
};

static int descriptor_mmap(struct file *file, struct vm_area_struct *vma)
{
	const struct th_heap *heap = file->private_data;

	if (!(vma->vm_flags & VM_MAYSHARE) ||
	    (u64)vma->vm_pgoff + vma_pages(vma) > heap->span >> PAGE_SHIFT)
		return -EINVAL;
	vma->vm_ops = &mapping_ops;
	return 0;
}

/* Place a mapping so that addresses are as aligned as offsets, up to its own length. */
static unsigned long place_mapping(struct file *file, unsigned long hint, unsigned long length,
				   unsigned long pgoff, unsigned long flags)
{
	const struct th_heap *heap = file->private_data;
	u64 align = min(BIT_ULL(fls64(heap->span) - 1), BIT_ULL(fls64(length - 1)));
	u64 padded = length + max_t(u64, align, TAGHEAP_MAX_CACHE_BYTES);
	unsigned long address;

	if (flags & MAP_FIXED)
		return mm_get_unmapped_area(file, hint, length, pgoff, flags);
	if (padded < length || padded > TASK_SIZE)
		return -ENOMEM;

	address = mm_get_unmapped_area(file, hint, padded, pgoff, flags);
	if (IS_ERR_VALUE(address))
		return address;
	return address + (((pgoff << PAGE_SHIFT) - address) & (padded - length - 1));
}

static int descriptor_release(struct inode *inode, struct file *file)
{
	th_heap_put(file->private_data);
	return 0;
}

static const struct file_operations descriptor_fops = {
	.owner = THIS_MODULE,
	.mmap = descriptor_mmap,
	.get_unmapped_area = place_mapping,
	.fsync = noop_fsync,
	.release = descriptor_release,
};

/* Returns a new descriptor's file, or an ERR_PTR(). */
struct file *th_descriptor_open(struct th_user *user, bool writable)
{
	struct file *file;

	file = th_store_open(user->inode, writable ? O_RDWR : O_RDONLY, &descriptor_fops);
	if (!IS_ERR(file)) {
		th_heap_get(&user->heap);
		file->private_data = &user->heap;
	}
	return file;
}

/* Returns the heap behind @fd with a reference, or NULL if that is no heap descriptor. */
struct th_heap *th_descriptor_heap(int fd, bool *writable)
{
	struct file *file = fget(fd);
	struct th_heap *heap = NULL;

	if (!file)
		return NULL;
	if (file->f_op == &descriptor_fops) {
		heap = file->private_data;
		*writable = file->f_mode & FMODE_WRITE;
		th_heap_get(heap);
	}
	fput(file);
	return heap;
}
