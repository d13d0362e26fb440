// SPDX-License-Identifier: GPL-2.0
/*
 * Pages that the hardware has reported as failed.
 *
 * Needs: CONFIG_MEMORY_FAILURE (stock)
 */
#include "lib/library_fixture.h"
#include "lib/objects.h"

#define BYTES MiB(1)

LIBRARY_FIXTURE(heap, .limit = MiB(16))

/* Returns the page that it has lost. Some kernels kill whoever reports the failure. */
static char *lose_a_page(char *block)
{
	char *page = (char *)((uintptr_t)(block + BYTES / 2) & -(uintptr_t)getpagesize());

	wait_child(in_child(madvise(page, getpagesize(), MADV_HWPOISON)));
	require(read_signal(page) == SIGBUS);
	return page;
}

TEST_F(heap, a_move_leaves_the_page_unread)
{
	char *block = got(tagheap_malloc(HEAP, BYTES)), *moved;
	size_t before, after;

	got(tagheap_malloc(HEAP, BYTES));
	memset(block, 1, BYTES);
	before = lose_a_page(block) - block;
	after = before + getpagesize();

	moved = got(tagheap_realloc(HEAP, block, 2 * BYTES));
	EXPECT_TRUE(all_bytes_are(moved, before, 1));
	EXPECT_TRUE(all_bytes_are(moved + before, getpagesize(), 0));
	EXPECT_TRUE(all_bytes_are(moved + after, BYTES - after, 1));
}

TEST_F(heap, a_payload_copy_reports_it)
{
	uint64_t object = patterned_object(HEAP, BYTES);
	char *payload = got(tagheap_object_pin(HEAP, object, NULL)), byte;
	size_t lost = lose_a_page(payload) - payload;

	EXPECT_EQ(0, tagheap_object_read(HEAP, object, lost - 1, &byte, 1));
	EXPECT_EQ(EIO, errno_of(tagheap_object_read(HEAP, object, lost, &byte, 1), -1));
}

TEST_HARNESS_MAIN
