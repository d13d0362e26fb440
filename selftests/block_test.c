// SPDX-License-Identifier: GPL-2.0
/*
 * TAGHEAP_ALLOC, TAGHEAP_FREE and TAGHEAP_INFO, and where blocks are placed.
 *
 * Needs: CONFIG_FUTEX
 */
#include <pthread.h>

#include "lib/fixture.h"

#define FIXED_BYTES	MiB(4)

HEAP_FIXTURE(growing, .limit = MiB(64));
HEAP_FIXTURE(fixed, .minimum = FIXED_BYTES, .limit = FIXED_BYTES);

TEST_F(growing, every_small_size)
{
	__s64 offsets[2 * TAGHEAP_SMALL_MAX];
	__u64 used = 0;

	for (__u64 bytes = 1; bytes < ARRAY_SIZE(offsets); bytes++) {
		struct tagheap_alloc arg = { .bytes = bytes };

		ASSERT_EQ(0, dev_ioctl(FD, TAGHEAP_ALLOC, &arg));
		ASSERT_EQ(0, arg.out_offset % TAGHEAP_MIN_ALIGN);
		ASSERT_EQ((bytes + 15) & ~15, arg.out_bytes);
		offsets[bytes] = arg.out_offset;
		pattern_fill(AT(arg.out_offset), arg.out_bytes, bytes);
		used += arg.out_bytes;
	}
	EXPECT_EQ(used, dev_stats(FD).used);
	EXPECT_EQ(ARRAY_SIZE(offsets) - 1, dev_stats(FD).blocks);
	EXPECT_TRUE(heap_is_sound(FD));

	for (__u64 bytes = 1; bytes < ARRAY_SIZE(offsets); bytes++) {
		ASSERT_TRUE(pattern_holds(AT(offsets[bytes]), (bytes + 15) & ~15, bytes));
		ASSERT_EQ(0, dev_free(FD, offsets[bytes]));
	}
	EXPECT_EQ(0, dev_stats(FD).used);
}

TEST_F(growing, every_alignment_holds_for_the_address)
{
	static const __u64 sizes[] = { 1, 48, 1000, 1024, 5000 };

	for (__u64 align = 1; align <= MiB(2); align *= 2) {
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			struct tagheap_info info = { .offset = dev_alloc(FD, sizes[i], align, 0) };

			ASSERT_EQ(0, dev_ioctl(FD, TAGHEAP_INFO, &info));
			EXPECT_EQ(0, (uintptr_t)AT(info.offset) % align);
			EXPECT_EQ(align < 16 ? 16 : align, info.out_align);
			EXPECT_LE(sizes[i], info.out_bytes);
		}
	}
}

TEST_F(fixed, zeroing_covers_the_block_and_no_more)
{
	static const __u64 sizes[] = { 1, 100, 1008, 1009, 4097, KiB(300) + 1, MiB(3) };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct tagheap_alloc arg = { .bytes = sizes[i], .flags = TAGHEAP_ZERO };
		__u64 end;

		memset(AT(0), 0xa5, FIXED_BYTES);
		ASSERT_EQ(0, dev_ioctl(FD, TAGHEAP_ALLOC, &arg));
		end = arg.out_offset + arg.out_bytes;
		EXPECT_TRUE(all_bytes_are(AT(0), arg.out_offset, 0xa5));
		EXPECT_TRUE(all_bytes_are(AT(arg.out_offset), arg.out_bytes, 0));
		EXPECT_TRUE(all_bytes_are(AT(end), FIXED_BYTES - end, 0xa5));
	}
}

TEST_F(growing, bad_requests)
{
	__s64 block = must(dev_alloc(FD, 100, 0, 0));
	__u64 capacity = dev_stats(FD).capacity;

	pattern_fill(AT(block), 100, 1);
	EXPECT_EQ(-EINVAL, dev_alloc(FD, 0, 0, 0));
	EXPECT_EQ(-EINVAL, dev_alloc(FD, 0, 64, 0));
	EXPECT_EQ(-EINVAL, dev_alloc(FD, 0, 4096, 0));
	EXPECT_EQ(-EINVAL, dev_alloc(FD, 16, 3, 0));
	EXPECT_EQ(-EINVAL, dev_alloc(FD, 16, 4096 + 16, 0));
	EXPECT_EQ(-EINVAL, dev_alloc(FD, 16, ~0ULL, 0));
	EXPECT_EQ(-ENOSPC, dev_alloc(FD, 16, 1ULL << 63, 0));
	EXPECT_EQ(-EOPNOTSUPP, dev_alloc(FD, 16, 0, TAGHEAP_SMALL));
	EXPECT_EQ(-EOPNOTSUPP, dev_alloc(FD, 16, 0, TAGHEAP_FOREIGN));

	EXPECT_EQ(1, dev_stats(FD).blocks);
	EXPECT_EQ(capacity, dev_stats(FD).capacity);
	EXPECT_TRUE(pattern_holds(AT(block), 100, 1));
}

TEST_F(growing, huge_sizes_do_not_wrap)
{
	__s64 small = must(dev_alloc(FD, 100, 0, 0)), large = must(dev_alloc(FD, 5000, 0, 0));
	__u64 sizes[5 + 4096] = { GiB(4) - 1, GiB(4) + 16, GiB(64), GiB(64) + 16, 1ULL << 63 };

	for (size_t i = 5; i < ARRAY_SIZE(sizes); i++)
		sizes[i] = 4 - i;
	pattern_fill(AT(small), 100, 1);
	pattern_fill(AT(large), 5000, 2);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		ASSERT_EQ(-ENOSPC, dev_alloc(FD, sizes[i], i % 2 ? 4096 : 0, 0));
		ASSERT_EQ(-ENOSPC, dev_resize(FD, small, sizes[i], 0));
		ASSERT_EQ(-ENOSPC, dev_resize(FD, large, sizes[i], 0));
	}
	EXPECT_EQ(112 + 5008, dev_stats(FD).used);
	EXPECT_TRUE(pattern_holds(AT(small), 100, 1));
	EXPECT_TRUE(pattern_holds(AT(large), 5000, 2));
}

TEST_F(growing, info_tells_whose_block_it_is)
{
	static const struct {
		__u64 bytes;
		__u32 asked, for_maker, for_other;
	} cases[] = {
		{ 1008, 0, TAGHEAP_SMALL, TAGHEAP_SMALL | TAGHEAP_FOREIGN },
		{ 1024, 0, 0, TAGHEAP_FOREIGN },
		{ 4096, TAGHEAP_SHARED, TAGHEAP_SHARED, TAGHEAP_SHARED },
		{ 16, TAGHEAP_SHARED, TAGHEAP_SHARED | TAGHEAP_SMALL,
		  TAGHEAP_SHARED | TAGHEAP_SMALL },
	};
	struct client other;

	must(client_attach(&other, self->heap.heap_fd));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct tagheap_info info = {
			.offset = must(dev_alloc(FD, cases[i].bytes, 0, cases[i].asked)),
		};

		ASSERT_EQ(0, dev_ioctl(FD, TAGHEAP_INFO, &info));
		EXPECT_EQ(cases[i].for_maker, info.out_flags);
		ASSERT_EQ(0, dev_ioctl(other.fd, TAGHEAP_INFO, &info));
		EXPECT_EQ(cases[i].for_other, info.out_flags);
		EXPECT_EQ(cases[i].bytes, info.out_bytes);
	}
}

FIXTURE(block) {
	struct client heap;
	__s64 a, b;
};

FIXTURE_VARIANT(block) {
	__u64 bytes;
};

FIXTURE_VARIANT_ADD(block, small) { 64 };
FIXTURE_VARIANT_ADD(block, large) { 4000 };

FIXTURE_SETUP(block)
{
	must(client_create(&self->heap, MiB(4)));
	self->a = must(dev_alloc(FD, variant->bytes, 0, 0));
	self->b = must(dev_alloc(FD, variant->bytes, 0, 0));
}

FIXTURE_TEARDOWN(block)
{
	EXPECT_TRUE(heap_is_sound(FD));
	client_close(&self->heap);
}

TEST_F(block, second_free_fails)
{
	EXPECT_EQ(0, dev_free(FD, self->a));
	EXPECT_EQ(-ENOENT, dev_free(FD, self->a));
	EXPECT_EQ(0, dev_free(FD, self->b));
	EXPECT_EQ(-ENOENT, dev_free(FD, self->a));
	EXPECT_EQ(-ENOENT, dev_free(FD, self->b));
	EXPECT_EQ(-ENOENT, dev_resize(FD, self->b, 16, 0));
	EXPECT_EQ(-ENOENT, dev_block_size(FD, self->b));
}

TEST_F(block, only_its_start_names_it)
{
	for (__u64 offset = 0; offset < KiB(9); offset += offset < 256 ? 1 : 8) {
		if (offset == self->a || offset == self->b)
			continue;
		ASSERT_EQ(-ENOENT, dev_free(FD, offset));
		ASSERT_EQ(-ENOENT, dev_block_size(FD, offset));
	}
	/* These are the block's offset only if high bits are dropped. */
	for (int bit = 14; bit < 64; bit++)
		ASSERT_EQ(-ENOENT, dev_free(FD, self->b | 1ULL << bit));
	EXPECT_EQ(2, dev_stats(FD).blocks);
}

TEST_F(block, another_client_cannot_change_it)
{
	struct client other;

	must(client_attach(&other, self->heap.heap_fd));
	EXPECT_EQ(-EACCES, dev_free(other.fd, self->a));
	EXPECT_EQ(-EACCES, dev_resize(other.fd, self->a, 16, 0));
	client_close(&other);
	EXPECT_EQ(0, dev_free(FD, self->a));
}

TEST_F(block, goes_with_the_last_close_of_its_client)
{
	struct client other;
	int copy;

	must(client_attach(&other, self->heap.heap_fd));
	for (int i = 0; i < 500; i++)
		must(dev_alloc(other.fd, variant->bytes + i, 0, 0));
	copy = must(dup(other.fd));
	client_close(&other);
	EXPECT_EQ(502, dev_stats(FD).blocks);
	close(copy);
	EXPECT_EQ(2, dev_stats(FD).blocks);
	EXPECT_EQ(2 * variant->bytes, dev_stats(FD).used);
}

struct race {
	int fd;
	__s64 offsets[500];
	pthread_barrier_t start;
};

static void *free_all(void *arg)
{
	struct race *race = arg;
	long freed = 0;

	pthread_barrier_wait(&race->start);
	for (size_t i = 0; i < ARRAY_SIZE(race->offsets); i++)
		freed += !dev_free(race->fd, race->offsets[i]);
	return (void *)freed;
}

TEST_F(block, one_of_two_racing_frees_succeeds)
{
	struct race race = { .fd = FD };

	pthread_barrier_init(&race.start, NULL, 2);
	for (__u64 round = soak_size(4, 400); round--;) {
		pthread_t thread;
		void *theirs;
		long ours;

		for (size_t i = 0; i < ARRAY_SIZE(race.offsets); i++)
			race.offsets[i] = must(dev_alloc(FD, variant->bytes, 0, 0));
		must(-pthread_create(&thread, NULL, free_all, &race));
		ours = (long)free_all(&race);
		pthread_join(thread, &theirs);
		ASSERT_EQ(ARRAY_SIZE(race.offsets), ours + (long)theirs);
		ASSERT_EQ(2, dev_stats(FD).blocks);
	}
}

TEST_F(fixed, neighbours_coalesce_in_every_order)
{
	static const char *const orders[] = { "012", "021", "102", "120", "201", "210" };

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		const __u64 holes[] = { 1, orders[i][2] == '1' ? 2 : 1, 1 };
		__s64 blocks[4];

		for (size_t n = 0; n < ARRAY_SIZE(blocks); n++) {
			blocks[n] = dev_alloc(FD, MiB(1), 0, 0);
			ASSERT_EQ(MiB(n), blocks[n]);
		}
		for (int n = 0; n < 3; n++) {
			ASSERT_EQ(0, dev_free(FD, blocks[orders[i][n] - '0']));
			EXPECT_EQ(holes[n], dev_stats(FD).holes);
		}
		EXPECT_EQ(MiB(3), dev_stats(FD).largest_free);
		ASSERT_EQ(0, dev_free(FD, blocks[3]));
	}
}

TEST_F(fixed, aligned_request_fits_an_exact_hole)
{
	ASSERT_EQ(0, dev_alloc(FD, MiB(2), 0, 0));
	EXPECT_EQ(MiB(2), dev_alloc(FD, MiB(2), MiB(2), 0));
	EXPECT_EQ(0, dev_stats(FD).free);
}

/* The one hole that is aligned comes last among many of its size. */
TEST_F(fixed, refusal_comes_only_after_a_full_search)
{
	for (__u64 offset = 0; offset < FIXED_BYTES; offset += KiB(4))
		ASSERT_EQ(offset, dev_alloc(FD, KiB(4), 0, 0));
	must(dev_free(FD, MiB(1)));
	for (__u64 offset = MiB(2) + KiB(4); offset < FIXED_BYTES; offset += KiB(8))
		must(dev_free(FD, offset));
	EXPECT_EQ(MiB(1), dev_alloc(FD, KiB(4), KiB(8), 0));
	EXPECT_EQ(-ENOSPC, dev_alloc(FD, KiB(4), KiB(8), 0));
}

TEST_F(fixed, empty_slabs_are_given_back_before_a_refusal)
{
	for (__u64 bytes = 16; bytes <= TAGHEAP_SMALL_MAX; bytes += 16)
		must(dev_free(FD, must(dev_alloc(FD, bytes, 0, 0))));
	ASSERT_LT(0, dev_stats(FD).slabs);
	EXPECT_EQ(0, dev_alloc(FD, FIXED_BYTES, 0, 0));
}

TEST_F(fixed, small_blocks_fill_the_heap)
{
	must(dev_alloc(FD, FIXED_BYTES - KiB(256), 0, 0));
	for (int i = 0; i < KiB(256) / 64; i++)
		ASSERT_LE(0, dev_alloc(FD, 64, 0, 0));
	EXPECT_EQ(-ENOSPC, dev_alloc(FD, 64, 0, 0));
	EXPECT_EQ(FIXED_BYTES, dev_stats(FD).used);
}

TEST_F(fixed, largest_hole_can_be_allocated)
{
	struct {
		__s64 offset;
		__u64 bytes;
	} live[256] = {};
	struct rng rng = rng_seed(0);

	for (__u64 state = soak_size(1000, 10000); state--;) {
		typeof(*live) *block = &live[rng_below(&rng, ARRAY_SIZE(live))];
		__u64 largest;
		__s64 offset;

		if (block->bytes)
			must(dev_free(FD, block->offset));
		block->bytes = rng_size(&rng, KiB(256));
		block->offset = dev_alloc(FD, block->bytes, 1 << rng_below(&rng, 13), 0);
		if (block->offset < 0)
			block->bytes = 0;

		largest = dev_stats(FD).largest_free;
		if (!largest)
			continue;
		offset = dev_alloc(FD, largest, 0, 0);
		ASSERT_LE(0, offset);
		for (block = live; block < live + ARRAY_SIZE(live); block++)
			ASSERT_TRUE(!block->bytes || block->offset + block->bytes <= offset ||
				    block->offset >= offset + largest);
		must(dev_free(FD, offset));
	}
}

TEST_F(fixed, no_page_content_reaches_the_allocator)
{
	struct rng rng = rng_seed(0);
	struct tagheap_stats before, after;
	__s64 offsets[300];

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		offsets[i] = must(dev_alloc(FD, rng_size(&rng, KiB(16)), 0, 0));
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i += 2)
		must(dev_free(FD, offsets[i]));

	before = dev_stats(FD);
	memset(AT(0), 0xff, FIXED_BYTES);
	after = dev_stats(FD);
	EXPECT_EQ(0, memcmp(&before, &after, sizeof(before)));
	EXPECT_TRUE(heap_is_sound(FD));

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i += 2)
		offsets[i] = must(dev_alloc(FD, rng_size(&rng, KiB(16)), 0, 0));
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		ASSERT_EQ(0, dev_free(FD, offsets[i]));
	EXPECT_EQ(0, dev_alloc(FD, FIXED_BYTES, 0, 0));
	EXPECT_TRUE(all_bytes_are(AT(0), FIXED_BYTES, 0xff));
}

TEST_HARNESS_MAIN
