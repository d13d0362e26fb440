// SPDX-License-Identifier: GPL-2.0
/* TAGHEAP_RESIZE: in place, into either neighbour, by moving, and when it cannot. */
#include "lib/fixture.h"

#define FIXED_BYTES	MiB(1)
#define BLOCK		KiB(16)

HEAP_FIXTURE(growing, .limit = MiB(64));
HEAP_FIXTURE(roomy, .minimum = MiB(33));
HEAP_FIXTURE(fixed, .minimum = FIXED_BYTES, .limit = FIXED_BYTES);

/* Five blocks in a row, each with its number as its pattern. The middle one is resized. */
FIXTURE(row) {
	struct client heap;
};

FIXTURE_VARIANT(row) {
	bool free_before, free_after;
};

FIXTURE_VARIANT_ADD(row, between_blocks) { false, false };
FIXTURE_VARIANT_ADD(row, hole_before) { true, false };
FIXTURE_VARIANT_ADD(row, hole_after) { false, true };
FIXTURE_VARIANT_ADD(row, between_holes) { true, true };

FIXTURE_SETUP(row)
{
	must(client_open(&self->heap,
			 (struct tagheap_open){ .minimum = FIXED_BYTES, .limit = FIXED_BYTES }));
	for (int n = 0; n < 5; n++) {
		ASSERT_EQ(n * BLOCK, dev_alloc(FD, BLOCK, KiB(4), 0));
		pattern_fill(AT(n * BLOCK), BLOCK, n);
	}
	if (variant->free_before)
		must(dev_free(FD, BLOCK));
	if (variant->free_after)
		must(dev_free(FD, 3 * BLOCK));
}

FIXTURE_TEARDOWN(row)
{
	EXPECT_TRUE(pattern_holds(AT(0), BLOCK, 0));
	EXPECT_TRUE(variant->free_before || pattern_holds(AT(BLOCK), BLOCK, 1));
	EXPECT_TRUE(variant->free_after || pattern_holds(AT(3 * BLOCK), BLOCK, 3));
	EXPECT_TRUE(pattern_holds(AT(4 * BLOCK), BLOCK, 4));
	EXPECT_TRUE(heap_is_sound(FD));
	client_close(&self->heap);
}

TEST_F(row, shrinks_in_place)
{
	EXPECT_EQ(2 * BLOCK, dev_resize(FD, 2 * BLOCK, 3000, 0));
	EXPECT_EQ(3008, dev_block_size(FD, 2 * BLOCK));
	EXPECT_TRUE(pattern_holds(AT(2 * BLOCK), 3000, 2));
}

TEST_F(row, grows_by_the_cheapest_way)
{
	__s64 expected = variant->free_after ? 2 * BLOCK : variant->free_before ? BLOCK : 5 * BLOCK;

	ASSERT_EQ(expected, dev_resize(FD, 2 * BLOCK, BLOCK + 5008, TAGHEAP_ZERO));
	EXPECT_TRUE(pattern_holds(AT(expected), BLOCK, 2));
	EXPECT_TRUE(all_bytes_are(AT(expected + BLOCK), 5008, 0));
	EXPECT_EQ(expected == 2 * BLOCK ? BLOCK + 5008 : -ENOENT, dev_block_size(FD, 2 * BLOCK));
}

TEST_F(row, grows_in_a_full_heap_by_its_neighbours_and_no_more)
{
	__u64 room = (1 + variant->free_before + variant->free_after) * BLOCK;
	__s64 expected = variant->free_before ? BLOCK : 2 * BLOCK;

	must(dev_alloc(FD, FIXED_BYTES - 5 * BLOCK, 0, 0));
	EXPECT_EQ(-ENOSPC, dev_resize(FD, 2 * BLOCK, room + 1, 0));
	EXPECT_EQ(BLOCK, dev_block_size(FD, 2 * BLOCK));
	EXPECT_TRUE(pattern_holds(AT(2 * BLOCK), BLOCK, 2));

	ASSERT_EQ(expected, dev_resize(FD, 2 * BLOCK, room, 0));
	EXPECT_TRUE(pattern_holds(AT(expected), BLOCK, 2));
	EXPECT_EQ(0, dev_stats(FD).free);
}

TEST_F(growing, keeps_contents_and_alignment_across_the_slab_limit)
{
	static const __u64 sizes[] = {
		24, 100, 1008, 1009, 70000, MiB(5), 2000, 1008, 500, 1, 3000, 16,
	};

	for (__u64 align = 16; align <= KiB(64); align *= 4) {
		__s64 offset = must(dev_alloc(FD, 1, align, 0));
		__u64 filled = 0;

		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			/* A neighbour makes some of these moves. */
			must(dev_alloc(FD, 1040, 0, 0));
			offset = dev_resize(FD, offset, sizes[i], 0);
			ASSERT_LE(0, offset);
			ASSERT_EQ(0, offset % align);
			ASSERT_LE(sizes[i], dev_block_size(FD, offset));
			ASSERT_TRUE(pattern_holds(AT(offset), filled < sizes[i] ? filled : sizes[i],
						  align));
			filled = sizes[i] < KiB(128) ? sizes[i] : KiB(128);
			pattern_fill(AT(offset), filled, align);
		}
	}
}

/* The copy is long enough to be done in steps, and its source and target overlap. */
TEST_F(growing, long_slide_keeps_contents)
{
	__s64 hole = must(dev_alloc(FD, 5008, 0, 0)), block = must(dev_alloc(FD, MiB(6), 0, 0));

	ASSERT_EQ(block + MiB(6), dev_alloc(FD, MiB(6), 0, 0));
	pattern_fill(AT(block), MiB(6), 1);
	must(dev_free(FD, hole));
	ASSERT_EQ(hole, dev_resize(FD, block, MiB(6) + 3008, TAGHEAP_ZERO));
	EXPECT_TRUE(pattern_holds(AT(hole), MiB(6), 1));
	EXPECT_TRUE(all_bytes_are(AT(hole + MiB(6)), 3008, 0));
}

TEST_F(growing, long_move_keeps_contents)
{
	__s64 block = must(dev_alloc(FD, MiB(5) + 16, 0, 0)), moved;

	must(dev_alloc(FD, MiB(6), 0, 0));
	pattern_fill(AT(block), MiB(5) + 16, 1);
	moved = must(dev_resize(FD, block, MiB(9), 0));
	EXPECT_NE(block, moved);
	EXPECT_TRUE(pattern_holds(AT(moved), MiB(5) + 16, 1));
}

/* Try to free a block while a child moves it. Tells whether that came in time. */
static bool move_is_met(struct client *heap)
{
	__s64 block = must(dev_alloc(heap->fd, MiB(16), 0, 0));
	__s64 neighbour = must(dev_alloc(heap->fd, KiB(4), 0, 0)), moved = neighbour + KiB(4);
	int old_freed, new_freed;
	pid_t child;

	heap->base[block] = 1;
	heap->base[moved] = 0;
	child = must(fork());
	if (!child)
		_exit(dev_resize(heap->fd, block, MiB(16) + 16, 0) != moved);

	must(eventually(__atomic_load_n(heap->base + moved, __ATOMIC_RELAXED)) ? 0 : -ETIMEDOUT);
	new_freed = dev_free(heap->fd, moved);
	old_freed = dev_free(heap->fd, block);
	must(old_freed && !wait_child(child) ? 0 : -EUCLEAN);
	if (new_freed)
		must(dev_free(heap->fd, moved));
	must(dev_free(heap->fd, neighbour));
	return old_freed == -EBUSY && new_freed == -EBUSY;
}

TEST_F(roomy, block_cannot_be_freed_while_it_moves)
{
	EXPECT_TRUE(eventually(move_is_met(&self->heap)));
}

/* A copy would need room for the block twice over. */
TEST_F(growing, last_block_grows_with_the_heap)
{
	__s64 block = must(dev_alloc(FD, MiB(33), 0, 0));

	EXPECT_EQ(block, dev_resize(FD, block, MiB(40), 0));
}

TEST_F(fixed, zeroes_only_what_is_gained)
{
	static const __u64 sizes[] = { 32, 208, 1008, 1024, 9008, KiB(300) };
	__s64 offset;

	memset(AT(0), 0xa5, FIXED_BYTES);
	offset = must(dev_alloc(FD, 16, 0, 0));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		__u64 old = dev_block_size(FD, offset);

		offset = must(dev_resize(FD, offset, sizes[i], TAGHEAP_ZERO));
		EXPECT_TRUE(all_bytes_are(AT(offset), old, 0xa5));
		EXPECT_TRUE(all_bytes_are(AT(offset + old), sizes[i] - old, 0));
		EXPECT_TRUE(all_bytes_are(AT(offset + sizes[i]), 16, 0xa5));
		memset(AT(offset), 0xa5, sizes[i]);
	}
	offset = must(dev_resize(FD, offset, 2000, TAGHEAP_ZERO));
	EXPECT_TRUE(all_bytes_are(AT(0), FIXED_BYTES, 0xa5));
}

TEST_F(fixed, shrinking_never_fails)
{
	__s64 small = must(dev_alloc(FD, 512, 0, 0)), large;

	large = must(dev_alloc(FD, dev_stats(FD).largest_free, 0, 0));
	pattern_fill(AT(small), 512, 1);
	pattern_fill(AT(large), 512, 2);
	EXPECT_EQ(small, dev_resize(FD, small, 16, 0));
	EXPECT_EQ(-ENOSPC, dev_resize(FD, small, 528, 0));
	EXPECT_EQ(large, dev_resize(FD, large, 100, 0));
	EXPECT_TRUE(pattern_holds(AT(small), 16, 1));
	EXPECT_TRUE(pattern_holds(AT(large), 100, 2));
}

TEST_F(growing, shared_block_stays_shared)
{
	struct tagheap_info info = { .offset = must(dev_alloc(FD, 100, 0, TAGHEAP_SHARED)) };
	struct client other;

	must(client_attach(&other, self->heap.heap_fd));
	info.offset = must(dev_resize(other.fd, info.offset, 9000, 0));
	client_close(&other);
	ASSERT_EQ(0, dev_ioctl(FD, TAGHEAP_INFO, &info));
	EXPECT_EQ(TAGHEAP_SHARED, info.out_flags);
}

TEST_F(growing, bad_requests)
{
	__s64 block = must(dev_alloc(FD, 2000, 0, 0));

	EXPECT_EQ(-EINVAL, dev_resize(FD, block, 0, 0));
	EXPECT_EQ(-EOPNOTSUPP, dev_resize(FD, block, 16, TAGHEAP_SHARED));
	EXPECT_EQ(-ENOENT, dev_resize(FD, block + 16, 16, 0));
	EXPECT_EQ(-ENOENT, dev_resize(FD, ~0ULL, 16, 0));
	EXPECT_EQ(-ENOSPC, dev_resize(FD, block, MiB(64) + 1, 0));
	EXPECT_EQ(2000, dev_block_size(FD, block));
}

TEST_HARNESS_MAIN
