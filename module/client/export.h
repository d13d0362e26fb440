/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_EXPORT_H
#define _TAGHEAP_EXPORT_H

#include "call.h"

/**
 * struct th_export - memory of a heap that is kept in place for a dma-buf
 * @user: the heap
 * @offset: where the memory starts; a multiple of the page size
 * @bytes: how much there is; at least a page. Only whole pages are exported.
 * @release: lets the memory go; called with the heap locked
 * @cookie: for @release
 */
struct th_export {
	struct th_user *user;
	u64 offset;
	u64 bytes;
	void (*release)(const struct th_export *export);
	u64 cookie;
};

int th_export_admit(const struct th_export *export);
int th_export_publish(struct th_call *call, const struct th_export *export,
		      struct tagheap_export *arg);
void th_export_end(const struct th_export *export);
int th_export_block(struct th_call *call, void *argument);

#endif /* _TAGHEAP_EXPORT_H */
