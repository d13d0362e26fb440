// SPDX-License-Identifier: GPL-2.0
/*
 * A shmem file would do much of this, but would wake the OOM killer where this
 * fails, and would not tell when its user may have the memory again.
 */
#include <linux/anon_inodes.h>
#include <linux/crc32.h>
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/uio.h>
#include <uapi/linux/tagheap_limits.h>

#include "heap/heap.h"
#include "image.h"

#define LEAST_STOCK 16	/* pages */

/**
 * struct dumper - a user who has dumps
 * @uid: who
 * @images: how many; under dumpers_lock
 * @pages: their pages
 */
struct dumper {
	uid_t uid;
	unsigned int images;
	atomic_long_t pages;
};

/**
 * struct th_image - a dump; constant once it has a file
 * @dumper: whose it is
 * @pages: struct page, by position
 * @count: how many they are
 * @bytes: its length; nothing beyond that is initialized
 */
struct th_image {
	struct dumper *dumper;
	struct xarray pages;
	unsigned long count;
	u64 bytes;
};

static DEFINE_XARRAY(dumpers);
static DEFINE_MUTEX(dumpers_lock);

static struct dumper *dumper_get_locked(uid_t uid)
{
	struct dumper *dumper = xa_load(&dumpers, uid);

	if (!dumper) {
		dumper = kzalloc(sizeof(*dumper), TH_GFP_USER);
		if (!dumper || xa_insert(&dumpers, uid, dumper, TH_GFP_USER)) {
			kfree(dumper);
			return ERR_PTR(-ENOMEM);
		}
		dumper->uid = uid;
	}
	if (dumper->images == TAGHEAP_MAX_DUMPS)
		return ERR_PTR(-EOVERFLOW);
	dumper->images++;
	return dumper;
}

static void dumper_put(struct dumper *dumper)
{
	mutex_lock(&dumpers_lock);
	if (!--dumper->images)
		kfree(xa_erase(&dumpers, dumper->uid));
	mutex_unlock(&dumpers_lock);
}

/* An empty image of the current user's, or -ENOMEM or -EOVERFLOW. */
struct th_image *th_image_create(void)
{
	struct th_image *image = kzalloc(sizeof(*image), TH_GFP_USER);
	struct dumper *dumper;

	if (!image)
		return ERR_PTR(-ENOMEM);

	mutex_lock(&dumpers_lock);
	dumper = dumper_get_locked(from_kuid(&init_user_ns, current_euid()));
	mutex_unlock(&dumpers_lock);
	if (IS_ERR(dumper)) {
		kfree(image);
		return ERR_CAST(dumper);
	}
	image->dumper = dumper;
	xa_init_flags(&image->pages, XA_FLAGS_ACCOUNT);
	return image;
}

/* Keep only the first @count pages. */
static void shrink(struct th_image *image, unsigned long count)
{
	while (image->count > count) {
		__free_page(xa_erase(&image->pages, --image->count));
		atomic_long_dec(&image->dumper->pages);
		cond_resched();
	}
}

void th_image_destroy(struct th_image *image)
{
	shrink(image, 0);
	xa_destroy(&image->pages);
	dumper_put(image->dumper);
	kfree(image);
}

u64 th_image_bytes(const struct th_image *image)
{
	return image->bytes;
}

static int add_page(struct th_image *image, gfp_t gfp)
{
	struct page *page;

	if (atomic_long_read(&image->dumper->pages) >= totalram_pages() / TAGHEAP_DUMP_SHARE)
		return -EOVERFLOW;
	page = alloc_page(gfp);
	if (!page)
		return -ENOMEM;
	if (xa_insert(&image->pages, image->count, page, gfp)) {
		__free_page(page);
		return -ENOMEM;
	}
	image->count++;
	atomic_long_inc(&image->dumper->pages);
	return 0;
}

/* Empty it, and double its pages as far as can be. Returns 0, -ENOMEM, -EOVERFLOW or -EINTR. */
int th_image_restock(struct th_image *image)
{
	unsigned long goal = 2 * image->count + LEAST_STOCK;
	int err = 0;

	image->bytes = 0;
	while (!err && image->count < goal) {
		err = fatal_signal_pending(current) ? -EINTR : add_page(image, TH_GFP_USER);
		cond_resched();
	}
	return err;
}

static void *address(struct th_image *image, u64 at)
{
	struct page *page = xa_load(&image->pages, at >> PAGE_SHIFT);

	return page_address(page) + offset_in_page(at);
}

/*
 * Overwrite or append; @at is not past the end. A heap may be waiting, so this never
 * reclaims and is never throttled: it returns 0, -EOVERFLOW, or -ENOMEM all too soon.
 */
int th_image_write(struct th_image *image, u64 at, const void *data, size_t bytes)
{
	while (image->count < DIV_ROUND_UP_ULL(at + bytes, PAGE_SIZE)) {
		int err = add_page(image, GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN);

		if (err)
			return err;
	}
	while (bytes) {
		size_t part = min_t(size_t, bytes, PAGE_SIZE - offset_in_page(at));

		memcpy(address(image, at), data, part);
		at += part;
		data += part;
		bytes -= part;
		image->bytes = max(image->bytes, at);
	}
	return 0;
}

/* How many bytes from @at on are in its page. */
static size_t rest_of_page(const struct th_image *image, u64 at)
{
	return min_t(u64, image->bytes - at, PAGE_SIZE - offset_in_page(at));
}

/* The CRC-32 of all its bytes. Returns 0 or -EINTR. */
int th_image_checksum(struct th_image *image, u32 *checksum)
{
	u32 crc = ~0U;

	for (u64 at = 0; at < image->bytes; at += PAGE_SIZE) {
		crc = crc32_le(crc, address(image, at), rest_of_page(image, at));
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	*checksum = ~crc;
	return 0;
}

static ssize_t image_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	struct th_image *image = iocb->ki_filp->private_data;
	ssize_t done = 0;

	while (iocb->ki_pos < image->bytes && iov_iter_count(to)) {
		size_t part;

		if (fatal_signal_pending(current))
			return done ?: -EINTR;
		part = copy_to_iter(address(image, iocb->ki_pos), rest_of_page(image, iocb->ki_pos),
				    to);
		if (!part)
			return done ?: -EFAULT;
		iocb->ki_pos += part;
		done += part;
		cond_resched();
	}
	return done;
}

static loff_t image_llseek(struct file *file, loff_t offset, int whence)
{
	return fixed_size_llseek(file, offset, whence, th_image_bytes(file->private_data));
}

static int image_release(struct inode *inode, struct file *file)
{
	th_image_destroy(file->private_data);
	return 0;
}

static const struct file_operations image_fops = {
	.owner		= THIS_MODULE,
	.read_iter	= image_read_iter,
	.llseek		= image_llseek,
	.release	= image_release,
};

/* A read-only file that takes over @image, or an error. */
struct file *th_image_file(struct th_image *image)
{
	struct file *file;

	shrink(image, DIV_ROUND_UP_ULL(image->bytes, PAGE_SIZE));
	if (!th_has_headroom(TH_FILE_BYTES))
		return ERR_PTR(-ENOMEM);
	file = anon_inode_getfile("[tagheap-dump]", &image_fops, image, O_RDONLY);
	if (!IS_ERR(file))
		file->f_mode |= FMODE_PREAD;
	return file;
}
