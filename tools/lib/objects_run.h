/* SPDX-License-Identifier: GPL-2.0 */
/* What the library's object calls share. */
#ifndef TAGHEAP_LIB_OBJECTS_RUN_H
#define TAGHEAP_LIB_OBJECTS_RUN_H

#include "internal.h"
#include "tagheap_objects.h"

int thl_run_whole(struct tagheap *heap, struct tagheap_object_op *ops, size_t count);
int thl_fail_object(struct tagheap *heap, int err, const char *verb, uint64_t object)
	__attribute__((cold));

#endif /* TAGHEAP_LIB_OBJECTS_RUN_H */
