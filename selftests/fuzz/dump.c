// SPDX-License-Identifier: GPL-2.0
/* The reader of dumps, and the analyses of whatever it accepts. */
#include <endian.h>
#include <zlib.h>

#include "dump/census.h"
#include "dump/dominators.h"
#include "dump/paths.h"

/* Three separate searches must agree on what is reachable. */
static void analyse(const struct dump *dump)
{
	struct dump_tree tree = dump_dominators(dump);
	u32 *holders = dump_holders(dump);
	struct dump_census *all = dump_census(dump, holders, NULL);
	struct dump_census *none = dump_census(dump, holders, dump);
	u64 held = 0;

	for (u32 i = 0; i < dump->nr_objects; i++)
		held += holders[i] == DUMP_NOBODY ? 0 : dump->objects[i].bytes;
	assert(tree.nodes[0].bytes == held);
	assert(all->objects.count == dump->nr_objects && all->objects.bytes == dump->payload);
	assert(!none->objects.count && !none->blocks.count);

	if (dump->nr_objects) {
		u32 target = dump->nr_objects - 1;
		struct dump_step *steps = dump_paths(dump, target, 2);
		bool reached = false;

		for (u32 i = 0; i < dump->nr_roots; i++)
			reached |= steps[dump->roots[i].object].objects;
		assert(reached == (holders[target] != DUMP_NOBODY));
		free(steps);
	}
	free(none);
	free(all);
	free(holders);
	free(tree.nodes);
}

static void try(u8 *data, size_t size)
{
	FILE *file = fmemopen(data, size, "r");
	struct dump dump;

	if (dump_read(&dump, file))
		assert(dump.error[0]);
	else
		analyse(&dump);
	dump_free(&dump);
	fclose(file);
}

int LLVMFuzzerTestOneInput(const u8 *input, size_t size)
{
	u8 *data = memcpy(malloc(size), input, size);
	__le32 checksum;

	try(data, size);
	/* Again with the length and checksum put right, or little would get past them. */
	if (size >= sizeof(struct tagheap_dump_header) + sizeof(checksum)) {
		((struct tagheap_dump_header *)data)->bytes = htole64(size);
		checksum = htole32(crc32_z(0, data, size - sizeof(checksum)));
		memcpy(data + size - sizeof(checksum), &checksum, sizeof(checksum));
		try(data, size);
	}
	free(data);
	return 0;
}
