// SPDX-License-Identifier: GPL-2.0
/* Named caches. */
#include "lib/fixture.h"

HEAP_FIXTURE(cache, .limit = MiB(16));

TEST_F(cache, blocks_are_aligned_and_apart)
{
	static const struct {
		__u32 bytes, align, usable, count;
	} shapes[] = {
		{ 1, 0, 16, 300 }, { 40, 8, 48, 300 }, { 72, 64, 128, 300 }, { 1500, 0, 1504, 100 },
		{ 100, 4096, 4096, 40 }, { 70000, 16, 70000, 5 },
		{ TAGHEAP_MAX_CACHE_BYTES, TAGHEAP_MAX_CACHE_BYTES, TAGHEAP_MAX_CACHE_BYTES, 3 },
	};

	for (typeof(*shapes) *shape = shapes; shape < shapes + ARRAY_SIZE(shapes); shape++) {
		int cache = dev_cache_create(FD, "shape", shape->bytes, shape->align);
		__s64 offsets[300];

		ASSERT_LT(0, cache);
		for (int i = 0; i < shape->count; i++) {
			offsets[i] = must(dev_cache_alloc(FD, cache, 0));
			ASSERT_EQ(0, offsets[i] % (shape->align ?: TAGHEAP_MIN_ALIGN));
			ASSERT_EQ(shape->usable, dev_block_size(FD, offsets[i]));
			pattern_fill(AT(offsets[i]), shape->usable, i);
		}
		EXPECT_EQ(shape->count * shape->usable, dev_stats(FD).used);
		EXPECT_TRUE(heap_is_sound(FD));
		for (int i = 0; i < shape->count; i++) {
			ASSERT_TRUE(pattern_holds(AT(offsets[i]), shape->usable, i));
			ASSERT_EQ(0, dev_free(FD, offsets[i]));
		}
		EXPECT_EQ(0, dev_cache_destroy(FD, cache));
		EXPECT_EQ(0, dev_stats(FD).slabs);
	}
}

TEST_F(cache, zeroes_on_request)
{
	int cache = must(dev_cache_create(FD, "zero", 200, 0));
	__s64 offset = must(dev_cache_alloc(FD, cache, 0));

	memset(AT(offset), 0xa5, 208 + 16);
	must(dev_free(FD, offset));
	ASSERT_EQ(offset, dev_cache_alloc(FD, cache, TAGHEAP_ZERO));
	EXPECT_TRUE(all_bytes_are(AT(offset), 208, 0));
	EXPECT_TRUE(all_bytes_are(AT(offset + 208), 16, 0xa5));
}

TEST_F(cache, bad_shapes_and_names)
{
	char name[TAGHEAP_NAME_SIZE + 1] = {};

	EXPECT_EQ(-EINVAL, dev_cache_create(FD, "bad", 0, 0));
	EXPECT_EQ(-EINVAL, dev_cache_create(FD, "bad", TAGHEAP_MAX_CACHE_BYTES + 1, 0));
	EXPECT_EQ(-EINVAL, dev_cache_create(FD, "bad", ~0U, 0));
	EXPECT_EQ(-EINVAL, dev_cache_create(FD, "bad", 16, 24));
	EXPECT_EQ(-EINVAL, dev_cache_create(FD, "bad", 16, 2 * TAGHEAP_MAX_CACHE_BYTES));
	EXPECT_EQ(-EINVAL, dev_cache_create(FD, "", 16, 0));
	EXPECT_EQ(-EINVAL, dev_cache_create(FD, memset(name, 'n', TAGHEAP_NAME_SIZE), 16, 0));
	EXPECT_LT(0, dev_cache_create(FD, name + 1, 16, 0));
}

TEST_F(cache, unknown_ids_and_flags)
{
	int cache = must(dev_cache_create(FD, "only", 64, 0));
	const __u32 unknown[] = { 0, cache + 1, 1U << 31, ~0U };

	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++) {
		EXPECT_EQ(-ENOENT, dev_cache_alloc(FD, unknown[i], 0));
		EXPECT_EQ(-ENOENT, dev_cache_destroy(FD, unknown[i]));
	}
	EXPECT_EQ(-EOPNOTSUPP, dev_cache_alloc(FD, cache, TAGHEAP_SHARED));
}

TEST_F(cache, must_be_empty_to_be_destroyed)
{
	int cache = must(dev_cache_create(FD, "busy", 64, 0));
	__s64 offset = must(dev_cache_alloc(FD, cache, 0));

	EXPECT_EQ(-EBUSY, dev_cache_destroy(FD, cache));
	EXPECT_EQ(-EINVAL, dev_resize(FD, offset, 128, 0));
	EXPECT_EQ(0, dev_free(FD, offset));
	EXPECT_EQ(-ENOENT, dev_free(FD, offset));
	EXPECT_EQ(0, dev_cache_destroy(FD, cache));
	EXPECT_EQ(-ENOENT, dev_cache_destroy(FD, cache));
	EXPECT_EQ(-ENOENT, dev_cache_alloc(FD, cache, 0));
}

TEST_F(cache, belongs_to_one_client)
{
	struct client other;
	__s64 offset;
	int cache;

	must(client_attach(&other, self->heap.heap_fd));
	cache = must(dev_cache_create(other.fd, "theirs", 64, 0));
	offset = must(dev_cache_alloc(other.fd, cache, 0));
	EXPECT_EQ(-ENOENT, dev_cache_alloc(FD, cache, 0));
	EXPECT_EQ(-ENOENT, dev_cache_destroy(FD, cache));
	EXPECT_EQ(-EACCES, dev_free(FD, offset));

	client_close(&other);
	EXPECT_EQ(0, dev_stats(FD).slabs);
}

TEST_F(cache, fills_the_heap_and_is_then_refused)
{
	int cache = must(dev_cache_create(FD, "large", KiB(256), 0));

	for (int i = 0; i < MiB(16) / KiB(256); i++)
		ASSERT_LE(0, dev_cache_alloc(FD, cache, 0));
	EXPECT_EQ(-ENOSPC, dev_cache_alloc(FD, cache, 0));
	EXPECT_EQ(TAGHEAP_CAUSE_LIMIT, dev_stats(FD).last_cause);
}

TEST_HARNESS_MAIN
