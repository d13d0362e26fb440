// SPDX-License-Identifier: GPL-2.0
/*
 * Heaps in which every block is physically contiguous.
 *
 * Needs: CONFIG_CONTIG_ALLOC CONFIG_PROC_PAGE_MONITOR
 */
#include <fcntl.h>

#include "lib/fixture.h"

#define USER 1000

HEAP_FIXTURE(contiguous, .flags = TAGHEAP_CONTIGUOUS);

static __u64 frame_of(const char *address)
{
	static int pagemap;
	__u64 entry;

	pagemap = pagemap ?: must(open("/proc/self/pagemap", O_RDONLY));
	__atomic_load_n(address, __ATOMIC_SEQ_CST);
	must(pread(pagemap, &entry, sizeof(entry),
		   (uintptr_t)address / getpagesize() * sizeof(entry)));
	return must(entry & ((1ULL << 55) - 1) ?: -ENOENT);
}

/* A quick run looks at the first and last page, and at one in every 64 KiB. */
static bool is_contiguous(const char *start, __u64 bytes)
{
	__u64 page = getpagesize(), first = frame_of(start), stride = soak_size(KiB(64), page);

	for (__u64 at = bytes - 1; at < bytes; at -= stride)
		if (frame_of(start + at) != first + ((uintptr_t)start % page + at) / page)
			return false;
	return true;
}

TEST_F(contiguous, every_block_is)
{
	struct rng rng = rng_seed(0);
	__s64 offsets[30];

	EXPECT_EQ(TAGHEAP_CONTIGUOUS | TAGHEAP_CREATED, self->heap.flags);
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		__u64 bytes = rng_size(&rng, MiB(4));

		offsets[i] = must(dev_alloc(FD, bytes, 0, 0));
		ASSERT_TRUE(is_contiguous(AT(offsets[i]), bytes));

		bytes = rng_size(&rng, MiB(2));
		offsets[i / 2] = must(dev_resize(FD, offsets[i / 2], bytes, 0));
		ASSERT_TRUE(is_contiguous(AT(offsets[i / 2]), bytes));
	}
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		must(dev_free(FD, offsets[i]));
	must(dev_trim(FD));
	EXPECT_EQ(0, dev_stats(FD).capacity);
}

TEST_F(contiguous, large_block_is_or_the_cause_is_named)
{
	const __u64 sizes[] = { MiB(4), MiB(8), soak_size(MiB(5) + 16, MiB(64)),
				soak_size(MiB(12), MiB(512)) };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		__s64 offset = dev_alloc(FD, sizes[i], 0, 0);

		/* Only the largest may find the guest's memory too scattered. */
		if (offset == -ENOMEM && sizes[i] == MiB(512)) {
			EXPECT_EQ(TAGHEAP_CAUSE_CONTIGUITY, dev_stats(FD).last_cause);
			continue;
		}
		ASSERT_LE(0, offset);
		EXPECT_TRUE(is_contiguous(AT(offset), sizes[i]));
		EXPECT_TRUE(all_bytes_are(AT(offset), sizes[i], 0));
		must(dev_free(FD, offset));
		must(dev_trim(FD));
	}
}

TEST_F(contiguous, range_that_escapes_charging_needs_privilege)
{
	become_user(USER);
	EXPECT_LE(0, dev_alloc(FD, MiB(4), 0, 0));
	EXPECT_EQ(-EPERM, dev_alloc(FD, MiB(4) + 1, 0, 0));
	EXPECT_EQ(-EPERM, dev_alloc(FD, 16, MiB(8), 0));
	EXPECT_EQ(TAGHEAP_CAUSE_CONTIGUITY, dev_stats(FD).last_cause);
}

TEST(minimum_is_one_range_if_it_may_be)
{
	struct tagheap_open how = { .flags = TAGHEAP_CONTIGUOUS, .minimum = MiB(9) };
	struct client heap;

	ASSERT_EQ(0, client_open(&heap, how));
	EXPECT_EQ(MiB(9), dev_stats(heap.fd).largest_free);
	EXPECT_EQ(0, dev_trim(heap.fd));
	client_close(&heap);

	become_user(USER);
	ASSERT_EQ(0, client_open(&heap, how));
	EXPECT_EQ(MiB(9), dev_stats(heap.fd).capacity);
	EXPECT_EQ(MiB(4), dev_stats(heap.fd).largest_free);
}

TEST_F(contiguous, frames_are_as_aligned_as_offsets)
{
	for (__u64 align = KiB(64); align <= MiB(8); align *= 2) {
		__s64 offset = must(dev_alloc(FD, KiB(20), align, 0));

		EXPECT_EQ(0, offset % align);
		EXPECT_EQ(0, frame_of(AT(offset)) * getpagesize() % align);
	}
}

TEST_HARNESS_MAIN
