// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <err.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "dump_builder.h"

static FILE *opened(FILE *file)
{
	if (!file)
		err(1, "cannot make a stream");
	return file;
}

static void put_number(FILE *stream, u64 number)
{
	for (; number >= 0x80; number >>= 7)
		putc_unlocked(number | 0x80, stream);
	putc_unlocked(number, stream);
}

static u64 signed_number(s64 number)
{
	return number < 0 ? -2 * number - 1 : 2 * number;
}

void builder_add(struct builder *builder, u32 kind, const char *name, const u64 *numbers,
		 unsigned int count)
{
	struct builder_table *table = &builder->tables[kind];

	if (!table->stream)
		table->stream = opened(open_memstream(&table->data, &table->bytes));
	table->rows++;
	table->numbers = count;
	table->names = !!name;
	while (count--)
		put_number(table->stream, *numbers++);
	if (name) {
		put_number(table->stream, strlen(name));
		fputs(name, table->stream);
	}
}

void builder_object(struct builder *builder, u64 handle, u32 type, u64 bytes, u64 offset,
		    const u32 *targets, u32 slots)
{
	u32 index = handle;

	builder_row(builder, TAGHEAP_DUMP_OBJECTS, NULL, index - builder->index, handle >> 32, type,
		    bytes, slots, signed_number(offset - builder->offset));
	builder->index = index;
	builder->offset = offset;
	for (u32 i = 0; i < slots; i++)
		builder_row(builder, TAGHEAP_DUMP_SLOTS, NULL,
			    targets[i] ? 1 + signed_number((s64)targets[i] - index) : 0);
}

struct image builder_finish(struct builder *builder)
{
	struct tagheap_dump_header header = { TAGHEAP_DUMP_MAGIC, htole32(TAGHEAP_DUMP_VERSION) };
	struct image image;
	FILE *out = opened(open_memstream((char **)&image.data, &image.bytes));
	u32 tables = 0;

	fwrite(&header, sizeof(header), 1, out);
	/* Backwards, since a reader may not count on any order. */
	for (u32 kind = BUILDER_KINDS; kind--;) {
		struct builder_table *table = &builder->tables[kind];

		if (!table->stream)
			continue;
		fclose(table->stream);
		fwrite(&(struct tagheap_dump_table){
			htole32(kind), htole16(table->numbers), htole16(table->names),
			htole64(table->rows), htole64(table->bytes)
		       }, sizeof(struct tagheap_dump_table), 1, out);
		fwrite(table->data, table->bytes, 1, out);
		free(table->data);
		tables++;
	}
	fwrite(&(__le32){ 0 }, sizeof(__le32), 1, out);
	fclose(out);

	((struct tagheap_dump_header *)image.data)->tables = htole32(tables);
	image_seal(image);
	*builder = (struct builder){};
	return image;
}

void image_seal(struct image image)
{
	size_t summed = image.bytes - sizeof(__le32);
	__le32 checksum;

	((struct tagheap_dump_header *)image.data)->bytes = htole64(image.bytes);
	checksum = htole32(crc32_z(0, image.data, summed));
	memcpy(image.data + summed, &checksum, sizeof(checksum));
}

int image_read(struct image image, struct dump *dump)
{
	FILE *file = opened(fmemopen(image.data, image.bytes, "r"));
	int result = dump_read(dump, file);

	fclose(file);
	return result;
}

const char *image_file(struct image image)
{
	static char paths[FD_SETSIZE][32];
	int fd = memfd_create("dump", 0);

	if (fd < 0 || fd >= FD_SETSIZE || write(fd, image.data, image.bytes) != image.bytes)
		err(1, "cannot store a dump");
	sprintf(paths[fd], "/proc/self/fd/%d", fd);
	return paths[fd];
}
