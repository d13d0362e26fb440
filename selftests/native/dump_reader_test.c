// SPDX-License-Identifier: GPL-2.0
/* The reader of dumps: what it makes of a sound one, and says of each kind of damage. */
#include <endian.h>

#include "lib/data.h"
#include "lib/dump_builder.h"

/* Last, because it defines only what is still missing. */
#include <kselftest_harness.h>

#define HANDLE(generation, index) ((u64)(generation) << 32 | (index))

static void add_sample(struct builder *b)
{
	builder_row(b, TAGHEAP_DUMP_HEAP, "frames", 3, TAGHEAP_CONTIGUOUS, 100, 200, GiB(1));
	builder_row(b, TAGHEAP_DUMP_OWNERS, "worker", 9, TAGHEAP_DUMP_CLIENT, 412);
	builder_row(b, TAGHEAP_DUMP_OWNERS, "", 0, TAGHEAP_DUMP_SHARED, 0);
	builder_row(b, TAGHEAP_DUMP_CACHES, "jobs", 9, 2, 48, 16);
	builder_row(b, TAGHEAP_DUMP_BLOCKS, NULL, 0, 2048, TAGHEAP_DUMP_BUSY, 0, 32, 2000, 1, 0, 0);
	builder_row(b, TAGHEAP_DUMP_BLOCKS, NULL, 0, 3072, TAGHEAP_DUMP_SLAB, 9, 0, 48, 64, 5, 2);
	builder_row(b, TAGHEAP_DUMP_BLOCKS, NULL, GiB(5), 4096, TAGHEAP_DUMP_HOLE,
		    0, 0, 0, 0, 0, 0);
	builder_row(b, TAGHEAP_DUMP_ENTRIES, "table", TAGHEAP_ENTRY_BLOCK, 32);
	builder_row(b, TAGHEAP_DUMP_ENTRIES, "head", TAGHEAP_ENTRY_OBJECT, 7);
	builder_row(b, TAGHEAP_DUMP_TYPES, "node", 5, 24, 16, 2, 0);
	builder_row(b, TAGHEAP_DUMP_TYPES, "leaf", 1, 8, 64, 0, 1);
	builder_object(b, HANDLE(1, 2), 1, GiB(5), 8192, NULL, 0);
	builder_object(b, HANDLE(U32_MAX, 7), 5, 24, 64, (u32[]){ 2, 0, 7, 3 }, 4);
	builder_row(b, TAGHEAP_DUMP_ROOTS, NULL, TAGHEAP_DUMP_STACK, 2, 9, 4, 1, 6);
}

static struct image sample(void)
{
	struct builder builder = {};

	add_sample(&builder);
	return builder_finish(&builder);
}

/* Why @image is refused, or "" if it is not. */
static const char *verdict(struct image image)
{
	static struct dump dump;

	if (!image_read(image, &dump))
		dump_free(&dump);
	return dump.error;
}

static int finish_and_read(struct builder *builder, struct dump *dump)
{
	struct image image = builder_finish(builder);
	int result = image_read(image, dump);

	free(image.data);
	return result;
}

#define EXPECT_SAYS(text, seen) do {					\
	const char *text_ = (text), *seen_ = (seen);			\
									\
	EXPECT_TRUE(strstr(seen_, text_))				\
		TH_LOG("'%s' does not say '%s'", seen_, text_);		\
} while (0)

TEST(every_column_arrives)
{
	struct builder builder = {};
	struct dump d;

	add_sample(&builder);
	ASSERT_EQ(0, finish_and_read(&builder, &d));
	EXPECT_TRUE(d.id == 3 && d.flags == TAGHEAP_CONTIGUOUS && d.limit == GiB(1));
	EXPECT_TRUE(d.created == 100 && d.taken == 200 && !strcmp(d.name, "frames"));

	ASSERT_EQ(2, d.nr_owners);
	EXPECT_TRUE(d.owners[0].id == 0 && d.owners[0].kind == TAGHEAP_DUMP_SHARED);
	EXPECT_TRUE(d.owners[1].id == 9 && d.owners[1].pid == 412);
	EXPECT_STREQ("worker", d.owners[1].command);
	ASSERT_EQ(1, d.nr_caches);
	EXPECT_EQ(0, memcmp(d.caches, &(struct dump_cache){ 1, 2, 48, 16, "jobs" },
			    sizeof(*d.caches)));

	ASSERT_EQ(3, d.nr_blocks);
	EXPECT_EQ(0, memcmp(d.blocks, (struct dump_block[]){
		{ 0, 2048, 32, 2000, 1, 0, DUMP_NONE, TAGHEAP_DUMP_BUSY, 1 },
		{ 2048, 3072, 2048, 48, ~5ULL, 1, 0, TAGHEAP_DUMP_SLAB, 64 },
		{ GiB(5) + 5120, 4096, GiB(5) + 5120, 0, 0, DUMP_NONE, DUMP_NONE },
	}, 3 * sizeof(*d.blocks)));

	ASSERT_EQ(2, d.nr_types);
	EXPECT_TRUE(d.types[0].flags == 1 && d.types[0].bytes == 8 && d.types[0].align == 64);
	EXPECT_TRUE(d.types[1].id == 5 && d.types[1].slots == 2);
	EXPECT_STREQ("node", d.types[1].name);
	ASSERT_EQ(2, d.nr_objects);
	EXPECT_EQ(0, memcmp(d.objects, (struct dump_object[]){
		{ HANDLE(1, 2), GiB(5), 0, 512, 0 },
		{ HANDLE(U32_MAX, 7), 24, 1, 4, 0 },
		{ .slots = 4 },
	}, 3 * sizeof(*d.objects)));
	EXPECT_EQ(GiB(5) + 24, d.payload);
	EXPECT_EQ(0, memcmp(d.slots, (u32[]){ 0, DUMP_NONE, 1, DUMP_NONE }, 4 * sizeof(u32)));

	ASSERT_EQ(2, d.nr_entries);
	EXPECT_TRUE(d.entries[0].value == 32 && !strcmp(d.entries[0].name, "table"));
	EXPECT_TRUE(d.entries[1].value == 1 && d.entries[1].kind == TAGHEAP_ENTRY_OBJECT);
	ASSERT_EQ(2, d.nr_roots);
	EXPECT_EQ(0, memcmp(d.roots, (struct dump_root[]){
		{ TAGHEAP_DUMP_GLOBAL, 1, DUMP_NONE, 0, 0, 1 },
		{ TAGHEAP_DUMP_STACK, 0, 1, 4, 1, 6 },
	}, 2 * sizeof(*d.roots)));
	dump_free(&d);
}

TEST(later_and_missing_parts_are_no_obstacle)
{
	struct builder b = {};
	struct dump dump;

	builder_row(&b, TAGHEAP_DUMP_HEAP, NULL, 3);
	builder_row(&b, TAGHEAP_DUMP_OWNERS, "a", 1, 99, 7, U64_MAX, 5);
	builder_row(&b, TAGHEAP_DUMP_OWNERS, "b", 2, TAGHEAP_DUMP_CLIENT, 8, U64_MAX, 5);
	builder_row(&b, BUILDER_KINDS - 1, "new", 1, 2, 3);
	ASSERT_EQ(0, finish_and_read(&b, &dump));
	EXPECT_TRUE(dump.id == 3 && !dump.limit && !dump.name[0] && !dump.nr_objects);
	ASSERT_EQ(2, dump.nr_owners);
	EXPECT_EQ(TAGHEAP_DUMP_UNKNOWN, dump.owners[0].kind);
	EXPECT_TRUE(dump.owners[1].pid == 8 && !strcmp(dump.owners[1].command, "b"));
	dump_free(&dump);
}

TEST(a_block_may_name_an_owner_and_a_cache_that_have_no_row)
{
	struct builder b = {};
	struct dump dump;

	add_sample(&b);
	builder_row(&b, TAGHEAP_DUMP_BLOCKS, NULL, 0, 1024, TAGHEAP_DUMP_SLAB, 77, 0, 16, 64, 0, 2);
	ASSERT_EQ(0, finish_and_read(&b, &dump));
	ASSERT_EQ(3, dump.nr_owners);
	EXPECT_TRUE(dump.blocks[3].owner == 2 && dump.blocks[3].cache == DUMP_NONE);
	EXPECT_EQ(TAGHEAP_DUMP_UNKNOWN, dump.owners[2].kind);
	dump_free(&dump);
}

TEST(every_truncation_is_named)
{
	struct image whole = sample();

	EXPECT_SAYS("empty", verdict((struct image){ whole.data, 0 }));
	for (size_t bytes = 1; bytes < whole.bytes; bytes++)
		EXPECT_SAYS("truncated", verdict((struct image){ whole.data, bytes }));
	free(whole.data);
}

TEST(every_flipped_bit_is_caught)
{
	struct image image = sample();

	for (size_t bit = 0; bit < 8 * image.bytes; bit++) {
		image.data[bit / 8] ^= BIT(bit % 8);
		if (bit / 8 >= sizeof(struct tagheap_dump_header))
			EXPECT_SAYS("checksum", verdict(image));
		EXPECT_STRNE("", verdict(image));
		image.data[bit / 8] ^= BIT(bit % 8);
	}
	EXPECT_STREQ("", verdict(image));
	free(image.data);
}

TEST(a_wrong_envelope_is_named)
{
	struct image image = sample();
	struct tagheap_dump_header *header = (void *)image.data;
	struct dump dump;

	EXPECT_SAYS("not a tagheap dump", verdict((struct image){ (u8 *)"a 0 16\n", 7 }));
	EXPECT_SAYS("copied as text", verdict((struct image){ (u8 *)"\211THD\n\032\n", 7 }));
	/* A memory stream ends with a spare NUL. */
	EXPECT_SAYS("goes on after", verdict((struct image){ image.data, image.bytes + 1 }));
	header->bytes = htole64(U64_MAX);
	EXPECT_SAYS("truncated", verdict(image));
	header->bytes = htole64(sizeof(*header));
	EXPECT_SAYS("impossible length", verdict(image));
	header->version = htole32(2);
	image_seal(image);
	EXPECT_SAYS("version 2; this program reads version 1", verdict(image));
	free(image.data);

	EXPECT_EQ(-1, dump_load(&dump, "/"));
	EXPECT_STREQ(strerror(EISDIR), dump.error);
	EXPECT_EQ(-1, dump_load(&dump, "/dev/null/x"));
	EXPECT_STREQ(strerror(ENOTDIR), dump.error);
}

/* Each row is added to the sample, under a right checksum. */
static const struct {
	const char *says;
	u32 kind;
	unsigned int count;
	u64 numbers[TAGHEAP_DUMP_BLOCK_COLUMNS];
	const char *name;
} lies[] = {
	{ "exactly one row", TAGHEAP_DUMP_HEAP, 5, { 4 }, "" },
	{ "two rows have one id", TAGHEAP_DUMP_OWNERS, 3, { 9 }, "" },
	{ "owners table, row 3: a number is out", TAGHEAP_DUMP_OWNERS, 3, { U32_MAX }, "" },
	{ "a name is too long", TAGHEAP_DUMP_OWNERS, 3, { 1 },
	  "0123456789012345678901234567890123456789012345678901234567890123" },
	{ "two rows have one id", TAGHEAP_DUMP_CACHES, 4, { 9, 2 }, "" },
	{ "its id is 0", TAGHEAP_DUMP_CACHES, 4, { 9 }, "" },
	{ "it is empty", TAGHEAP_DUMP_BLOCKS, 9, {} },
	{ "past the end of any heap", TAGHEAP_DUMP_BLOCKS, 9, { GiB(60), 16 } },
	{ "do not fit", TAGHEAP_DUMP_BLOCKS, 9, { 0, 64, TAGHEAP_DUMP_USED, 9, 16, 64, 1 } },
	{ "do not fit", TAGHEAP_DUMP_BLOCKS, 9, { 0, 64, TAGHEAP_DUMP_SLAB, 9, 0, 16, 0 } },
	{ "out of range", TAGHEAP_DUMP_BLOCKS, 9, { 0, 4096, TAGHEAP_DUMP_SLAB, 9, 0, 16, 65 } },
	{ "not a slab", TAGHEAP_DUMP_BLOCKS, 9, { 0, 64, TAGHEAP_DUMP_USED, 9, 0, 16, 2 } },
	{ "its last", TAGHEAP_DUMP_BLOCKS, 9, { 0, 64, TAGHEAP_DUMP_SLAB, 9, 0, 16, 4, 16 } },
	{ "two rows have one id", TAGHEAP_DUMP_TYPES, 5, { 5 }, "" },
	{ "its index is repeated", TAGHEAP_DUMP_OBJECTS, 6, { 0, 1, 5 } },
	{ "its index is repeated or out", TAGHEAP_DUMP_OBJECTS, 6, { U32_MAX, 1, 5 } },
	{ "it has no type", TAGHEAP_DUMP_OBJECTS, 6, { 1, 1, 2 } },
	{ "larger than any heap", TAGHEAP_DUMP_OBJECTS, 6, { 1, 1, 5, GiB(60) } },
	{ "its slots are missing", TAGHEAP_DUMP_OBJECTS, 6, { 1, 1, 5, 0, 1 } },
	{ "its offset is impossible", TAGHEAP_DUMP_OBJECTS, 6, { 1, 1, 5, 0, 0, 159 } },
	{ "its offset is impossible", TAGHEAP_DUMP_OBJECTS, 6, { 1, 1, 5, 0, 0, 2 } },
	{ "belong to no object", TAGHEAP_DUMP_SLOTS, 1, {} },
	{ "its object is missing", TAGHEAP_DUMP_ENTRIES, 2, { TAGHEAP_ENTRY_OBJECT, 3 }, "" },
	{ "its object is missing", TAGHEAP_DUMP_ROOTS, 6, { TAGHEAP_DUMP_PIN, 8, 9 } },
	{ "belongs in the directory", TAGHEAP_DUMP_ROOTS, 6, { TAGHEAP_DUMP_GLOBAL, 2 } },
	{ "it cannot have 2 rows", TAGHEAP_DUMP_ROOTS, 0, {} },
	{ "longer than its rows", TAGHEAP_DUMP_TYPES, 1, { 6 }, NULL },
};

TEST(impossible_rows_are_named)
{
	for (size_t i = 0; i < ARRAY_SIZE(lies); i++) {
		struct builder builder = {};
		struct dump dump;

		add_sample(&builder);
		builder_add(&builder, lies[i].kind, lies[i].name, lies[i].numbers, lies[i].count);
		ASSERT_EQ(-1, finish_and_read(&builder, &dump));
		EXPECT_SAYS(lies[i].says, dump.error);
	}
}

TEST(a_count_of_rows_cannot_claim_memory)
{
	struct builder builder = {};
	struct dump dump;

	add_sample(&builder);
	builder.tables[TAGHEAP_DUMP_OBJECTS].rows = 1 << 30;
	ASSERT_EQ(-1, finish_and_read(&builder, &dump));
	EXPECT_SAYS("objects table: it cannot have 1073741824 rows", dump.error);
}

TEST_HARNESS_MAIN
