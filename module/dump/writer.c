// SPDX-License-Identifier: GPL-2.0
/* The envelope of a dump. Its headers are filled in last, once the heap has been let go. */
#include <linux/sched/signal.h>

#include "image.h"
#include "writer.h"

void th_dump_init(struct th_dump *dump, struct th_heap *heap, struct th_image *image)
{
	dump->heap = heap;
	dump->image = image;
	dump->at = dump->buffer + sizeof(struct tagheap_dump_header);
	dump->rows = 0;
	dump->count = 0;
	dump->steps = TH_DUMP_STEPS;
}

static u64 written(const struct th_dump *dump)
{
	return th_image_bytes(dump->image) + (dump->at - dump->buffer);
}

static int flush(struct th_dump *dump)
{
	size_t bytes = dump->at - dump->buffer;

	dump->at = dump->buffer;
	dump->steps = TH_DUMP_STEPS;
	return th_image_write(dump->image, th_image_bytes(dump->image), dump->buffer, bytes);
}

int th_dump_relax(struct th_dump *dump)
{
	int err;

	th_heap_unlock(dump->heap);
	err = fatal_signal_pending(current) ? -EINTR : flush(dump);
	cond_resched();
	th_heap_lock_to_look(dump->heap);
	return err;
}

static void end_table(struct th_dump *dump)
{
	struct tagheap_dump_table *header = &dump->tables[dump->count - 1].header;
	u64 start = dump->tables[dump->count - 1].offset + sizeof(*header);

	header->rows = cpu_to_le64(dump->rows);
	header->bytes = cpu_to_le64(written(dump) - start);
	dump->rows = 0;
}

/* Begin the next table. */
void th_dump_table(struct th_dump *dump, enum tagheap_dump_table_kind kind, u16 numbers, u16 names)
{
	if (dump->count)
		end_table(dump);
	dump->tables[dump->count].offset = written(dump);
	dump->tables[dump->count++].header = (struct tagheap_dump_table){
		.kind = cpu_to_le32(kind),
		.numbers = cpu_to_le16(numbers),
		.names = cpu_to_le16(names),
	};
	dump->at += sizeof(struct tagheap_dump_table);
}

/* Complete the image, with the heap unlocked. */
int th_dump_seal(struct th_dump *dump)
{
	struct th_image *image = dump->image;
	__le32 trailer;
	struct tagheap_dump_header header = {
		.version = cpu_to_le32(TAGHEAP_DUMP_VERSION),
		.tables = cpu_to_le32(dump->count),
		.bytes = cpu_to_le64(written(dump) + sizeof(trailer)),
	};
	u32 checksum;
	int err;

	memcpy(header.magic, TAGHEAP_DUMP_MAGIC, sizeof(header.magic));
	end_table(dump);
	err = flush(dump) ?: th_image_write(image, 0, &header, sizeof(header));
	for (unsigned int i = 0; !err && i < dump->count; i++)
		err = th_image_write(image, dump->tables[i].offset, &dump->tables[i].header,
				     sizeof(dump->tables[i].header));
	err = err ?: th_image_checksum(image, &checksum);
	if (err)
		return err;

	trailer = cpu_to_le32(checksum);
	return th_image_write(image, th_image_bytes(image), &trailer, sizeof(trailer));
}
