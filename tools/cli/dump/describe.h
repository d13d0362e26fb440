/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a dump, as every command names them. Users' text is not yet escaped. */
#ifndef _TAGHEAP_DESCRIBE_H
#define _TAGHEAP_DESCRIBE_H

#include "cli/command.h"
#include "cli/report.h"
#include "dump/census.h"

#define MAX_ROWS	100000	/* of objects or roots, in one report */

/* "worker[412]", or a word in brackets. @owner is a position in dump.owners. */
struct label owner_label(const struct dump *dump, u32 owner);

/* These fill in @row, and return it. */
struct json_object *describe_dump(struct json_object *row, const struct dump *dump);
struct json_object *describe_holder(struct json_object *row, const struct dump *dump, u32 holder);
struct json_object *describe_object(struct json_object *row, const struct dump *dump, u32 object);
struct json_object *describe_root(struct json_object *row, const struct dump *dump, u32 root);

/* As text, because many readers of JSON round a 64-bit number. */
void set_handle(struct json_object *row, const char *key, u64 handle);

/* Add @tally to the figures of @row whose keys are @prefix and "count" or "bytes". */
void add_tally(struct json_object *row, const char *prefix, const struct dump_tally *tally);

/* One line: which heap, and when. */
void print_dump_title(const struct dump *dump);

/* "3 objects (1.50 KiB)" */
struct label format_amount(u64 count, const char *noun, u64 bytes);

#endif /* _TAGHEAP_DESCRIBE_H */
