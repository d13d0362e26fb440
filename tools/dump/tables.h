/* SPDX-License-Identifier: GPL-2.0 */
/* Private to the reader: what lies between a dump's header and its checksum. */
#ifndef _TAGHEAP_DUMP_TABLES_H
#define _TAGHEAP_DUMP_TABLES_H

#include "reader.h"

/* Set dump.error, and be -1. */
#define dump_fail(dump, ...) (snprintf((dump)->error, DUMP_ERROR_SIZE, __VA_ARGS__), -1)

/* Read @count tables, which fill @bytes, into a zeroed @dump. Free it even after a failure. */
int dump_read_tables(struct dump *dump, const u8 *tables, size_t bytes, u32 count);

#endif /* _TAGHEAP_DUMP_TABLES_H */
