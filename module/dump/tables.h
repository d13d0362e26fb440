/* SPDX-License-Identifier: GPL-2.0 */
/* The walks that fill a dump's tables. Each returns 0 or an error, with the heap still locked. */
#ifndef _TAGHEAP_DUMP_TABLES_H
#define _TAGHEAP_DUMP_TABLES_H

#include "writer.h"

int th_dump_pool(struct th_dump *dump);
int th_dump_objects(struct th_dump *dump);

#endif /* _TAGHEAP_DUMP_TABLES_H */
