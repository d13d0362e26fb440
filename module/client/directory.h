/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_DIRECTORY_H
#define _TAGHEAP_DIRECTORY_H

#include "user.h"

/**
 * struct th_entry - a name in a heap's directory
 * @node: in th_user.directory
 * @kind: what it holds
 * @value: that block's offset or object's handle
 * @name: any text
 */
struct th_entry {
	struct rb_node node;
	enum tagheap_entry_kind kind;
	u64 value;
	char name[TAGHEAP_NAME_SIZE];
};

void th_directory_destroy(struct th_user *user);

#endif /* _TAGHEAP_DIRECTORY_H */
