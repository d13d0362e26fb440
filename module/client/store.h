/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_STORE_H
#define _TAGHEAP_STORE_H

#include <linux/fs.h>
#include <linux/sizes.h>

/**
 * struct th_window - some bytes of a store, mapped for the kernel
 * @folio: holds them
 * @data: where they are; NULL if they have been trimmed, or lost to a memory error
 * @bytes: how many
 */
struct th_window {
	struct folio *folio;
	void *data;
	size_t bytes;
};

/* Most that is zeroed or copied between two chances to reschedule. */
#define TH_CHUNK_BYTES SZ_256K

struct inode *th_store_create(u64 span);
void th_store_destroy(struct inode *store);
struct file *th_store_open(struct inode *store, int flags, const struct file_operations *fops);
int th_store_add(struct inode *store, u64 offset, unsigned long pfn, unsigned long pages);
void th_store_remove(struct inode *store, u64 offset, u64 bytes);

unsigned int th_store_pages(struct inode *store, u64 offset, struct page **pages,
			    unsigned int most);
struct th_window th_window_open(struct inode *store, u64 offset, size_t bytes);
void th_window_close(const struct th_window *window);
void th_store_zero(struct inode *store, u64 offset, size_t bytes);
void th_store_move(struct inode *store, u64 to, u64 from, size_t bytes);

#endif /* _TAGHEAP_STORE_H */
