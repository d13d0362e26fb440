/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes of a dump, in pages that are charged to whoever asked for it. */
#ifndef _TAGHEAP_DUMP_IMAGE_H
#define _TAGHEAP_DUMP_IMAGE_H

#include <linux/types.h>

struct file;
struct th_image;

struct th_image *th_image_create(void);
void th_image_destroy(struct th_image *image);
u64 th_image_bytes(const struct th_image *image);
int th_image_restock(struct th_image *image);
int th_image_write(struct th_image *image, u64 at, const void *data, size_t bytes);
int th_image_checksum(struct th_image *image, u32 *checksum);
struct file *th_image_file(struct th_image *image);

#endif /* _TAGHEAP_DUMP_IMAGE_H */
