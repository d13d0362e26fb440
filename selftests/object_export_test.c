// SPDX-License-Identifier: GPL-2.0
/* Objects as dma-bufs. Needs: CONFIG_DMA_SHARED_BUFFER */
#include "lib/library_fixture.h"
#include "lib/objects.h"

LIBRARY_FIXTURE(export, .limit = MiB(16))

static uint64_t make_pages(struct tagheap *heap, size_t bytes)
{
	int type = must(tagheap_type_register(heap, "pages", 1, getpagesize(), 0,
					      TAGHEAP_ARRAY_OF_BYTES));

	return got(tagheap_object_new(heap, type, bytes, 0));
}

TEST_F(export, an_object_stays_put_until_its_dma_buf_goes)
{
	size_t bytes = 3 * getpagesize();
	struct tagheap *maker = attach_to(HEAP, 0);
	uint64_t object;
	char *payload, *view;
	int fd;

	patterned_object(maker, KiB(300));
	object = make_pages(maker, bytes + 100);
	payload = seen_by(HEAP, maker, got(tagheap_object_pin(maker, object, NULL)));
	pattern_fill(payload, bytes, 1);
	fd = must(tagheap_object_export(maker, object, 0));
	EXPECT_EQ(bytes, lseek(fd, 0, SEEK_END));
	view = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, view);
	close(fd);
	tagheap_close(maker);

	EXPECT_EQ(0, tagheap_compact(HEAP));
	EXPECT_EQ(1, object_figures(HEAP).pinned);
	EXPECT_TRUE(pattern_holds(view, bytes, 1));
	pattern_fill(view, bytes, 2);
	EXPECT_TRUE(pattern_holds(payload, bytes, 2));

	munmap(view, bytes);
	EXPECT_TRUE(eventually(!object_exists(HEAP, object)));
}

TEST_F(export, only_whole_aligned_pages_qualify)
{
	uint64_t unaligned = patterned_object(HEAP, KiB(256));
	uint64_t small = make_pages(HEAP, getpagesize() - 1);
	uint64_t page = make_pages(HEAP, getpagesize());
	struct tagheap_object_export stale = { sizeof(stale), .handle = page + 1, .out_fd = -1 };
	int fd;

	EXPECT_EQ(EINVAL, errno_of(tagheap_object_export(HEAP, unaligned, 0), -1));
	EXPECT_EQ(EINVAL, errno_of(tagheap_object_export(HEAP, small, 0), -1));
	EXPECT_EQ(ENODATA, errno_of(tagheap_object_export(HEAP, 0, 0), -1));
	EXPECT_EQ(ESTALE, errno_of(tagheap_object_export(HEAP, page + 1, 0), -1));
	EXPECT_EQ(EOPNOTSUPP, errno_of(tagheap_object_export(HEAP, page, TAGHEAP_CREATE), -1));
	EXPECT_EQ(0, object_figures(HEAP).pinned);

	EXPECT_EQ(-ESTALE, dev_ioctl(tagheap_client(HEAP), TAGHEAP_OBJECT_EXPORT, &stale));
	EXPECT_EQ(-1, stale.out_fd);

	fd = must(tagheap_object_export(HEAP, page, TAGHEAP_READ_ONLY));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, getpagesize(), PROT_WRITE, MAP_SHARED, fd, 0));
	close(fd);
	EXPECT_TRUE(eventually(!object_figures(HEAP).pinned));
}

TEST_HARNESS_MAIN
