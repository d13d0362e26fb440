/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_DESCRIPTOR_H
#define _TAGHEAP_DESCRIPTOR_H

#include "user.h"

struct file *th_descriptor_open(struct th_user *user, bool writable);
struct th_heap *th_descriptor_heap(int fd, bool *writable);

#endif /* _TAGHEAP_DESCRIPTOR_H */
