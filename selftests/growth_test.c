// SPDX-License-Identifier: GPL-2.0
/* A heap's pages: how it gains them, and how it gives them back. */
#include <fcntl.h>
#include <sys/uio.h>

#include "lib/fixture.h"

HEAP_FIXTURE(growing, .limit = MiB(32));
HEAP_FIXTURE(with_minimum, .minimum = MiB(3), .limit = MiB(32));

TEST_F(growing, capacity_follows_use)
{
	for (__u64 used = KiB(64); used <= MiB(32); used += KiB(64)) {
		ASSERT_EQ(used - KiB(64), dev_alloc(FD, KiB(64), 0, 0));
		ASSERT_GE(2 * used + KiB(256), dev_stats(FD).capacity);
	}
	EXPECT_EQ(-ENOSPC, dev_alloc(FD, 1, 0, 0));
	EXPECT_EQ(TAGHEAP_CAUSE_LIMIT, dev_stats(FD).last_cause);
}

TEST_F(growing, one_block_can_have_the_whole_limit)
{
	must(dev_free(FD, must(dev_alloc(FD, 100, 0, 0))));
	EXPECT_EQ(-ENOSPC, dev_alloc(FD, MiB(32) + 1, 0, 0));
	EXPECT_EQ(0, dev_alloc(FD, MiB(32), 0, 0));
	EXPECT_EQ(0, write_signal(AT(MiB(32) - 1)));
}

TEST_F(growing, refusal_takes_no_memory)
{
	__u64 capacity;

	must(dev_alloc(FD, MiB(8), 0, 0));
	capacity = dev_stats(FD).capacity;
	EXPECT_EQ(-ENOSPC, dev_alloc(FD, MiB(25), 0, 0));
	EXPECT_EQ(-ENOSPC, dev_alloc(FD, 16, MiB(32), 0));
	EXPECT_EQ(capacity, dev_stats(FD).capacity);
}

TEST_F(growing, trim_gives_back_everything_that_is_free)
{
	__s64 block = must(dev_alloc(FD, MiB(10), 0, 0));
	struct tagheap_stats stats;
	__u64 capacity;

	must(dev_free(FD, must(dev_alloc(FD, 100, 0, 0))));
	*AT(block) = 1;
	capacity = dev_stats(FD).capacity;
	must(dev_free(FD, block));
	EXPECT_EQ(capacity, dev_trim(FD));
	EXPECT_EQ(0, dev_trim(FD));

	stats = dev_stats(FD);
	EXPECT_EQ(0, stats.capacity | stats.ranges | stats.holes | stats.slabs);
	EXPECT_GT(KiB(64), stats.bookkeeping);
	EXPECT_EQ(SIGBUS, read_signal(AT(block)));

	ASSERT_EQ(block, dev_alloc(FD, MiB(10), 0, 0));
	EXPECT_EQ(0, *AT(block));
}

TEST_F(growing, trim_in_the_middle_and_growth_into_the_gap)
{
	ASSERT_EQ(0, dev_alloc(FD, MiB(1) + 16, 0, 0));
	ASSERT_EQ(MiB(1) + 16, dev_alloc(FD, MiB(30) - 32, 0, 0));
	ASSERT_EQ(MiB(31) - 16, dev_alloc(FD, MiB(1) + 16, 0, 0));
	pattern_fill(AT(0), MiB(1) + 16, 1);
	pattern_fill(AT(MiB(31) - 16), MiB(1) + 16, 2);

	must(dev_free(FD, MiB(1) + 16));
	must(dev_trim(FD));
	EXPECT_GE(MiB(10), dev_stats(FD).capacity);
	EXPECT_EQ(SIGBUS, read_signal(AT(MiB(16))));
	EXPECT_TRUE(heap_is_sound(FD));

	/* It needs the gap and both remnants beside it. */
	EXPECT_EQ(MiB(1) + 16, dev_alloc(FD, MiB(30) - 32, 0, 0));
	EXPECT_TRUE(pattern_holds(AT(0), MiB(1) + 16, 1));
	EXPECT_TRUE(pattern_holds(AT(MiB(31) - 16), MiB(1) + 16, 2));
}

TEST_F(with_minimum, is_never_trimmed_below_it)
{
	EXPECT_EQ(MiB(3), dev_stats(FD).capacity);
	EXPECT_EQ(0, dev_trim(FD));
	must(dev_free(FD, must(dev_alloc(FD, MiB(20), 0, 0))));
	must(dev_trim(FD));
	EXPECT_EQ(MiB(3), dev_stats(FD).capacity);
}

TEST_F(growing, idle_memory_goes_back_unasked)
{
	must(dev_free(FD, must(dev_alloc(FD, MiB(32), 0, 0))));
	EXPECT_TRUE(eventually(dev_stats(FD).capacity < MiB(16)));
}

/* A pipe holds a reference to the page that was spliced into it. */
TEST_F(growing, trimmed_page_is_not_recycled)
{
	__s64 block = must(dev_alloc(FD, MiB(1), 0, 0));
	char spliced[4096];
	int pipes[2];

	pattern_fill(AT(block), sizeof(spliced), 1);
	must(pipe(pipes));
	must(vmsplice(pipes[1], &(struct iovec){ AT(block), sizeof(spliced) }, 1, 0));
	must(dev_free(FD, block));
	must(dev_trim(FD));

	block = must(dev_alloc(FD, MiB(1), 0, 0));
	memset(AT(block), 0xff, MiB(1));
	must(read(pipes[0], spliced, sizeof(spliced)));
	EXPECT_TRUE(pattern_holds(spliced, sizeof(spliced), 1));
}

TEST(block_larger_than_the_machine)
{
	struct client heap;

	must(client_create(&heap, GiB(24)));
	EXPECT_EQ(-ENOMEM, dev_alloc(heap.fd, GiB(20), 0, 0));
	EXPECT_EQ(TAGHEAP_CAUSE_MEMORY, dev_stats(heap.fd).last_cause);
	EXPECT_EQ(0, dev_stats(heap.fd).capacity);
}

/* In full, this needs a guest with 6 GiB. */
TEST(figures_stay_exact_past_32_bits)
{
	const __u64 count = soak_size(5, 1600), bytes = MiB(3) + 16;
	const __u64 huge = soak_size(MiB(16), GiB(4)) + KiB(4);
	struct client heap;

	must(client_create(&heap, GiB(5)));
	for (__u64 i = 0; i < count; i++) {
		ASSERT_EQ(i * bytes, dev_alloc(heap.fd, MiB(3) + 8, 0, 0));
		pattern_fill(heap.base + i * bytes, 64, i);
	}
	EXPECT_EQ(count * bytes, dev_stats(heap.fd).used);
	EXPECT_TRUE(heap_is_sound(heap.fd));
	for (__u64 i = 0; i < count; i++) {
		ASSERT_TRUE(pattern_holds(heap.base + i * bytes, 64, i));
		ASSERT_EQ(0, dev_free(heap.fd, i * bytes));
	}

	ASSERT_EQ(0, dev_alloc(heap.fd, huge, 0, 0));
	EXPECT_EQ(huge, dev_block_size(heap.fd, 0));
	EXPECT_EQ(huge, dev_stats(heap.fd).used);
	EXPECT_EQ(0, write_signal(heap.base + huge - 1));
	EXPECT_TRUE(heap_is_sound(heap.fd));
}

TEST_HARNESS_MAIN
