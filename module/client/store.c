// SPDX-License-Identifier: GPL-2.0
/*
 * A store keeps a user heap's pages in the page cache of a private inode, dirty
 * and unevictable as ramfs does. That is what makes futexes, pins, O_DIRECT and
 * cgroup charging work on them as on any shared memory.
 *
 * The functions that touch contents hold a reference to each folio, and skip one
 * that has been trimmed or has failed. So they need no lock, and do not sleep.
 */
#include <linux/highmem.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/pagemap.h>
#include <linux/pseudo_fs.h>
#include <linux/file.h>
#include <linux/fs_context.h>

#include "heap/frames.h"
#include "heap/heap.h"
#include "store.h"

#define TAGHEAP_MAGIC 0x74616768	/* "tagh" */

static struct vfsmount *store_mount;
static int store_count;

static int init_fs_context(struct fs_context *fc)
{
	fc->s_iflags |= SB_I_NOEXEC;
	return init_pseudo(fc, TAGHEAP_MAGIC) ? 0 : -ENOMEM;
}

static struct file_system_type store_fs = {
	.name = "tagheap",
	.owner = THIS_MODULE,
	.init_fs_context = init_fs_context,
	.kill_sb = kill_anon_super,
};

/* Ranges must stay physically contiguous, and dma-bufs know their pages by address. */
static int refuse_migration(struct address_space *mapping, struct folio *to, struct folio *from,
			    enum migrate_mode mode)
{
	return -EBUSY;
}

static const struct address_space_operations store_aops = {
	.dirty_folio = noop_dirty_folio,
	.migrate_folio = refuse_migration,
};

/* Returns an empty store for the offsets below @span, or an ERR_PTR(). */
struct inode *th_store_create(u64 span)
{
	int err = simple_pin_fs(&store_fs, &store_mount, &store_count);
	struct inode *store;

	if (err)
		return ERR_PTR(err);
	store = alloc_anon_inode(store_mount->mnt_sb);
	if (IS_ERR(store)) {
		simple_release_fs(&store_mount, &store_count);
		return store;
	}

	/* Only a regular file can be truncated or have holes punched in it. */
	store->i_mode &= ~S_IFMT;
	store->i_mapping->a_ops = &store_aops;
	mapping_set_large_folios(store->i_mapping);
	mapping_set_unevictable(store->i_mapping);
	i_size_write(store, span);
	return store;
}

void th_store_destroy(struct inode *store)
{
	iput(store);
	simple_release_fs(&store_mount, &store_count);
}

/* Returns a new file on @store, or an ERR_PTR(). */
struct file *th_store_open(struct inode *store, int flags, const struct file_operations *fops)
{
	struct file *file;

	if (!th_has_headroom(TH_FILE_BYTES))
		return ERR_PTR(-ENOMEM);

	/* The file takes over both references. */
	ihold(store);
	__module_get(fops->owner);
	file = alloc_file_pseudo(store, store_mount, "tagheap", flags | O_LARGEFILE, fops);
	if (IS_ERR(file)) {
		module_put(fops->owner);
		iput(store);
	}
	return file;
}

/* Take over zeroed frames, charging the active cgroup. Returns 0 or -ENOMEM. */
int th_store_add(struct inode *store, u64 offset, unsigned long pfn, unsigned long pages)
{
	for (unsigned long i = 0; i < pages;) {
		struct folio *folio = pfn_folio(pfn + i);
		int err;

		__folio_mark_uptodate(folio);
		folio_set_dirty(folio);
		err = filemap_add_folio(store->i_mapping, folio, (offset >> PAGE_SHIFT) + i,
					TH_GFP_USER & ~__GFP_ACCOUNT);
		if (err) {
			th_frames_put(pfn + i, pages - i);
			return err;
		}
		i += folio_nr_pages(folio);
		folio_unlock(folio);
		folio_put(folio);
		cond_resched();
	}
	return 0;
}

/* A folio that somebody has pinned lives on by itself, and never comes back to the heap. */
void th_store_remove(struct inode *store, u64 offset, u64 bytes)
{
	unmap_mapping_range(store->i_mapping, offset, bytes, true);
	truncate_inode_pages_range(store->i_mapping, offset, offset + bytes - 1);
}

/* List up to @most pages from @offset, which cannot be trimmed meanwhile. Returns how many. */
unsigned int th_store_pages(struct inode *store, u64 offset, struct page **pages, unsigned int most)
{
	pgoff_t index = offset >> PAGE_SHIFT;
	struct folio *folio = filemap_get_folio(store->i_mapping, index);
	unsigned int count = min_t(pgoff_t, most, folio->index + folio_nr_pages(folio) - index);

	for (unsigned int i = 0; i < count; i++)
		pages[i] = folio_file_page(folio, index + i);
	folio_put(folio);
	return count;
}

/* Map as many of @bytes from @offset as lie together. Windows are closed in reverse order. */
struct th_window th_window_open(struct inode *store, u64 offset, size_t bytes)
{
	struct folio *folio = filemap_get_folio(store->i_mapping, offset >> PAGE_SHIFT);
	struct th_window window = {
		.bytes = min_t(size_t, bytes, PAGE_SIZE - offset_in_page(offset)),
	};

	if (IS_ERR_OR_NULL(folio))
		return window;
	/* Reading it would raise a machine check that the kernel cannot survive. */
	if (PageHWPoison(folio_file_page(folio, offset >> PAGE_SHIFT))) {
		folio_put(folio);
		return window;
	}

	window.folio = folio;
	window.data = kmap_local_folio(folio, offset_in_folio(folio, offset));
	if (!IS_ENABLED(CONFIG_HIGHMEM) && folio_test_large(folio) &&
	    !folio_test_has_hwpoisoned(folio))
		window.bytes = min(bytes, folio_size(folio) - offset_in_folio(folio, offset));
	return window;
}

void th_window_close(const struct th_window *window)
{
	if (!window->data)
		return;
	kunmap_local(window->data);
	flush_dcache_folio(window->folio);
	folio_put(window->folio);
}

void th_store_zero(struct inode *store, u64 offset, size_t bytes)
{
	for (size_t done = 0; done < bytes;) {
		struct th_window window = th_window_open(store, offset + done, bytes - done);

		if (window.data)
			memset(window.data, 0, window.bytes);
		done += window.bytes;
		th_window_close(&window);
	}
}

/* The two may overlap if @to is the lower. */
void th_store_move(struct inode *store, u64 to, u64 from, size_t bytes)
{
	for (size_t done = 0; done < bytes;) {
		struct th_window source = th_window_open(store, from + done, bytes - done);
		struct th_window target = th_window_open(store, to + done, source.bytes);

		if (source.data && target.data)
			memmove(target.data, source.data, target.bytes);
		done += target.bytes;
		th_window_close(&target);
		th_window_close(&source);
	}
}
