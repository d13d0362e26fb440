// SPDX-License-Identifier: GPL-2.0
/* The envelope of a dump: where it comes from, its length, its checksum and its version. */
#include <endian.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <zlib.h>

#include "tables.h"

#define FIRST_READ	BIT(16)
#define CHECKSUM_BYTES	sizeof(__le32)

static int read_header(struct dump *dump, FILE *file, struct tagheap_dump_header *header)
{
	size_t got = fread(header, 1, sizeof(*header), file);

	if (ferror(file))
		return dump_fail(dump, "%m");
	if (!got)
		return dump_fail(dump, "empty, not a tagheap dump");
	if (memcmp(header->magic, TAGHEAP_DUMP_MAGIC, min(got, sizeof(header->magic)))) {
		if (memmem(header->magic, min(got, sizeof(header->magic)), "THD", 3))
			return dump_fail(dump, "damaged: it seems to have been copied as text");
		return dump_fail(dump, "not a tagheap dump");
	}
	if (got < sizeof(*header))
		return dump_fail(dump, "truncated: it ends within its header");
	if (le64toh(header->bytes) < sizeof(*header) + CHECKSUM_BYTES)
		return dump_fail(dump, "damaged: its header gives an impossible length");
	return 0;
}

/* The length is not yet to be trusted, so the buffer grows only as bytes arrive. */
static int read_body(struct dump *dump, FILE *file, u64 bytes, u8 **body)
{
	const size_t header = sizeof(struct tagheap_dump_header);
	size_t got = 0, room = 0;

	while (got == room && got < bytes) {
		u8 *larger;

		room = min_t(u64, bytes, 2 * (u64)room + FIRST_READ);
		larger = realloc(*body, room);
		if (!larger)
			return dump_fail(dump, "%m");
		*body = larger;
		got += fread(*body + got, 1, room - got, file);
	}
	if (got == bytes && getc(file) != EOF)
		return dump_fail(dump, "damaged: it goes on after its %llu bytes", header + bytes);
	if (ferror(file))
		return dump_fail(dump, "%m");
	if (got < bytes)
		return dump_fail(dump, "truncated: it has %zu of its %llu bytes", header + got,
				 header + bytes);
	return 0;
}

static int parse(struct dump *dump, const struct tagheap_dump_header *header, const u8 *tables,
		 size_t bytes)
{
	__le32 checksum;

	memcpy(&checksum, tables + bytes, sizeof(checksum));
	if (le32toh(checksum) != crc32_z(crc32_z(0, (u8 *)header, sizeof(*header)), tables, bytes))
		return dump_fail(dump, "damaged: its checksum is wrong");
	if (le32toh(header->version) != TAGHEAP_DUMP_VERSION)
		return dump_fail(dump, "a dump of version %u; this program reads version %u",
				 le32toh(header->version), TAGHEAP_DUMP_VERSION);
	return dump_read_tables(dump, tables, bytes, le32toh(header->tables));
}

int dump_read(struct dump *dump, FILE *file)
{
	struct tagheap_dump_header header;
	u8 *body = NULL;
	u64 bytes;
	int err;

	*dump = (struct dump){};
	if (read_header(dump, file, &header))
		return -1;
	bytes = le64toh(header.bytes) - sizeof(header);
	err = read_body(dump, file, bytes, &body) ?:
	      parse(dump, &header, body, bytes - CHECKSUM_BYTES);
	free(body);
	if (err)
		dump_free(dump);
	return err;
}

/* @file is NULL, with errno set, if it could not be opened. */
static int read_and_close(struct dump *dump, FILE *file)
{
	int err;

	*dump = (struct dump){};
	if (!file)
		return dump_fail(dump, "%m");
	err = dump_read(dump, file);
	fclose(file);
	return err;
}

int dump_load(struct dump *dump, const char *path)
{
	return strcmp(path, "-") ? read_and_close(dump, fopen(path, "re")) : dump_read(dump, stdin);
}

FILE *dump_open(int client)
{
	struct tagheap_dump request = { .size = sizeof(request) };
	FILE *file;

	if (ioctl(client, TAGHEAP_DUMP, &request))
		return NULL;
	file = fdopen(request.out_fd, "r");
	if (!file)
		close(request.out_fd);
	return file;
}

int dump_take(struct dump *dump, int client)
{
	return read_and_close(dump, dump_open(client));
}

void dump_free(struct dump *dump)
{
	struct dump empty = {};

	free(dump->owners);
	free(dump->caches);
	free(dump->blocks);
	free(dump->entries);
	free(dump->types);
	free(dump->objects);
	free(dump->slots);
	free(dump->milestones);
	free(dump->roots);
	memcpy(empty.error, dump->error, sizeof(empty.error));
	*dump = empty;
}

u32 dump_search(const struct dump *dump, u32 index, u32 low, u32 high)
{
	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (dump_index(&dump->objects[middle]) == index)
			return middle;
		if (dump_index(&dump->objects[middle]) < index)
			low = middle + 1;
		else
			high = middle;
	}
	return DUMP_NONE;
}
