/* SPDX-License-Identifier: GPL-2.0 */
/* Makes dumps, sound or not, without the module and with none of its code. */
#ifndef SELFTESTS_DUMP_BUILDER_H
#define SELFTESTS_DUMP_BUILDER_H

#include "dump/reader.h"

#define BUILDER_KINDS 16

/* Starts out zeroed. A table has as many columns as its last row. */
struct builder {
	struct builder_table {
		FILE *stream;
		char *data;
		size_t bytes;
		u64 rows;
		u16 numbers, names;
	} tables[BUILDER_KINDS];
	u32 index;
	u64 offset;
};

/* The bytes of a dump; @data is to be freed. */
struct image {
	u8 *data;
	size_t bytes;
};

/* @name is NULL in a table that has none. */
#define builder_row(builder, kind, name, ...)					\
	builder_add(builder, kind, name, (const u64[]){ __VA_ARGS__ },		\
		    sizeof((const u64[]){ __VA_ARGS__ }) / sizeof(u64))
void builder_add(struct builder *builder, u32 kind, const char *name, const u64 *numbers,
		 unsigned int count);

/* Objects go in by ascending index. Each of @targets is an index, or 0. */
void builder_object(struct builder *builder, u64 handle, u32 type, u64 bytes, u64 offset,
		    const u32 *targets, u32 slots);

struct image builder_finish(struct builder *builder);

/* Make the length and the checksum right for whatever @image now holds. */
void image_seal(struct image image);
int image_read(struct image image, struct dump *dump);

/* A path to a copy of @image that lasts as long as the process. */
const char *image_file(struct image image);

#endif
