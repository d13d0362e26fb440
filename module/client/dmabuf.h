/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_DMABUF_H
#define _TAGHEAP_DMABUF_H

#include "export.h"

#ifdef CONFIG_DMA_SHARED_BUFFER
struct file *th_dmabuf_create(const struct th_export *export, bool writable);
#else
static inline struct file *th_dmabuf_create(const struct th_export *export, bool writable)
{
	return ERR_PTR(-EOPNOTSUPP);
}
#endif

#endif /* _TAGHEAP_DMABUF_H */
