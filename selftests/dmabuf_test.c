// SPDX-License-Identifier: GPL-2.0
/*
 * Blocks exported as dma-bufs, with the kernel's vgem driver as their importer.
 *
 * Needs: CONFIG_DRM_VGEM
 */
#include <fcntl.h>
#include <libdrm/drm.h>
#include <linux/dma-buf.h>
#include <sys/ioctl.h>

#include "lib/library_fixture.h"

#define FIXED_BYTES MiB(8)

LIBRARY_FIXTURE(heap, .limit = FIXED_BYTES);

static void *patterned_pages(struct tagheap *heap, size_t bytes, unsigned int flags)
{
	void *block = got(tagheap_alloc(heap, bytes, getpagesize(), flags));

	pattern_fill(block, bytes, bytes);
	return block;
}

static char *map(int fd, size_t bytes, int protection)
{
	return mmap(NULL, bytes, protection, MAP_SHARED, fd, 0);
}

static bool holds_pattern(int fd, size_t bytes)
{
	char *view = map(fd, bytes, PROT_READ);

	return view != MAP_FAILED && pattern_holds(view, bytes, bytes) && !munmap(view, bytes);
}

static bool whole_heap_is_free(struct tagheap *heap)
{
	void *all = tagheap_malloc(heap, FIXED_BYTES);

	return all && !tagheap_free(heap, all);
}

TEST_F(heap, dma_buf_is_the_blocks_whole_pages)
{
	size_t page = getpagesize(), bytes = KiB(256) + page;
	char *block = patterned_pages(HEAP, bytes + 100, 0), *view;
	int fd = must(tagheap_export(HEAP, block, 0));

	EXPECT_EQ(FD_CLOEXEC, fcntl(fd, F_GETFD));
	EXPECT_EQ(bytes, lseek(fd, 0, SEEK_END));
	EXPECT_EQ(MAP_FAILED, map(fd, bytes + page, PROT_READ));
	EXPECT_EQ(EINVAL, errno_of(mmap(NULL, page, PROT_READ, MAP_PRIVATE, fd, 0), MAP_FAILED));

	view = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 3 * page);
	ASSERT_NE(MAP_FAILED, view);
	EXPECT_EQ(0, ioctl(fd, DMA_BUF_IOCTL_SYNC, &(__u64){ DMA_BUF_SYNC_RW }));
	EXPECT_EQ(0, memcmp(view, block + 3 * page, 2 * page));
	strcpy(view + page, "through the dma-buf");
	EXPECT_EQ(0, ioctl(fd, DMA_BUF_IOCTL_SYNC, &(__u64){ DMA_BUF_SYNC_RW | DMA_BUF_SYNC_END }));
	EXPECT_STREQ("through the dma-buf", block + 4 * page);

	EXPECT_EQ(MAP_FAILED, mremap(view, 2 * page, bytes, MREMAP_MAYMOVE));
}

/* A pipe would keep the page after the dma-buf has gone, and show the next block there. */
TEST_F(heap, mapping_of_a_dma_buf_cannot_be_pinned)
{
	size_t page = getpagesize();
	void *block = patterned_pages(HEAP, page, 0);
	int fd = must(tagheap_export(HEAP, block, 0)), ends[2];
	struct iovec own = { block, page }, exported = { map(fd, page, PROT_READ), page };

	must(pipe(ends));
	ASSERT_TRUE(pattern_holds(exported.iov_base, page, page));
	EXPECT_EQ(-EFAULT, or_errno(vmsplice(ends[1], &exported, 1, 0)));
	EXPECT_EQ(page, vmsplice(ends[1], &own, 1, 0));
	EXPECT_EQ(page, write(ends[1], exported.iov_base, page));
}

TEST_F(heap, freed_block_waits_for_its_last_dma_buf)
{
	static const unsigned int owners[] = { 0, TAGHEAP_SHARED };
	size_t bytes = 2 * getpagesize();

	for (size_t i = 0; i < ARRAY_SIZE(owners); i++) {
		void *block = patterned_pages(HEAP, bytes, owners[i]);
		int first = must(tagheap_export(HEAP, block, 0));
		int second = must(tagheap_export(HEAP, block, 0));
		char *view = map(second, bytes, PROT_READ);

		EXPECT_EQ(EBUSY, errno_of(tagheap_realloc(HEAP, block, MiB(1)), NULL));
		ASSERT_EQ(0, tagheap_free(HEAP, block));
		EXPECT_EQ(-1, tagheap_free(HEAP, block));
		EXPECT_EQ(-1, tagheap_export(HEAP, block, 0));
		EXPECT_NE(block, tagheap_aligned_alloc(HEAP, getpagesize(), 0) ?: block);
		close(first);
		close(second);

		/* Only a mapping is left. */
		must(tagheap_trim(HEAP));
		EXPECT_NE(block, got(tagheap_alloc(HEAP, bytes, getpagesize(), TAGHEAP_ZERO)));
		EXPECT_TRUE(pattern_holds(view, bytes, bytes));
		EXPECT_EQ(2 * i + 3, flushed(HEAP).blocks);
		munmap(view, bytes);
		EXPECT_TRUE(eventually(figures(HEAP).blocks == 2 * i + 2));
	}
}

TEST_F(heap, block_is_ordinary_again_after_its_dma_buf)
{
	void *block = patterned_pages(HEAP, getpagesize(), 0), *grown = NULL;

	close(must(tagheap_export(HEAP, block, 0)));
	ASSERT_TRUE(eventually(grown = tagheap_realloc(HEAP, block, MiB(1))));
	EXPECT_TRUE(pattern_holds(grown, getpagesize(), getpagesize()));
	EXPECT_EQ(0, tagheap_free(HEAP, grown));
	EXPECT_TRUE(whole_heap_is_free(HEAP));
}

TEST_F(heap, dma_buf_outlives_the_client)
{
	struct tagheap *maker = attach_to(HEAP, 0);
	int fd = must(tagheap_export(maker, patterned_pages(maker, KiB(512), 0), 0));

	got(tagheap_malloc(maker, MiB(1)));
	tagheap_close(maker);
	EXPECT_TRUE(eventually(figures(HEAP).used == KiB(512)));
	EXPECT_FALSE(whole_heap_is_free(HEAP));
	EXPECT_TRUE(holds_pattern(fd, KiB(512)));
	close(fd);
	EXPECT_TRUE(eventually(whole_heap_is_free(HEAP)));
}

TEST_F(heap, read_only_dma_buf)
{
	size_t page = getpagesize();
	int fd = must(tagheap_export(HEAP, patterned_pages(HEAP, page, 0), TAGHEAP_READ_ONLY));

	EXPECT_TRUE(holds_pattern(fd, page));
	EXPECT_EQ(EACCES, errno_of(map(fd, page, PROT_WRITE), MAP_FAILED));
	EXPECT_EQ(-EACCES, or_errno(mprotect(map(fd, page, PROT_READ), page, PROT_WRITE)));
}

TEST_F(heap, blocks_that_cannot_be_exported)
{
	size_t page = getpagesize();
	struct tagheap_cache *cache = got(tagheap_cache_create(HEAP, "pages", page, page));
	struct tagheap *other = attach_to(HEAP, 0);
	char *block = patterned_pages(HEAP, 2 * page, 0), *askew;

	do {
		askew = got(tagheap_alloc(HEAP, page + 16, 0, TAGHEAP_SHARED));
	} while (!((uintptr_t)askew % page));
	EXPECT_EQ(EINVAL, errno_of(tagheap_export(HEAP, askew, 0), -1));
	EXPECT_TRUE(error_says("page-aligned"));
	EXPECT_EQ(EINVAL, errno_of(tagheap_export(HEAP, patterned_pages(HEAP, 16, TAGHEAP_SHARED),
						  0), -1));
	EXPECT_EQ(EINVAL, errno_of(tagheap_export(HEAP, got(tagheap_cache_alloc(cache)), 0), -1));
	EXPECT_EQ(ENOENT, errno_of(tagheap_export(HEAP, block + page, 0), -1));
	EXPECT_EQ(EACCES, errno_of(tagheap_export(other, seen_by(other, HEAP, block), 0), -1));
	EXPECT_EQ(EOPNOTSUPP, errno_of(tagheap_export(HEAP, block, TAGHEAP_CREATE), -1));
	EXPECT_NE(NULL, tagheap_realloc(HEAP, block, MiB(1)));
	tagheap_close(other);
}

static int open_vgem(void)
{
	require(!system("modprobe vgem"));
	return must(open("/dev/dri/renderD128", O_RDWR));
}

/* The driver attaches to the dma-buf and maps it for DMA. */
static struct drm_prime_handle import(int vgem, int fd)
{
	struct drm_prime_handle prime = { .fd = fd };

	must(ioctl(vgem, DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime));
	return prime;
}

TEST_F(heap, importer_keeps_the_block)
{
	/* It is longer than any one range. */
	size_t bytes = MiB(5);
	void *block = patterned_pages(HEAP, bytes, 0);
	int vgem = open_vgem(), fd = must(tagheap_export(HEAP, block, 0));
	struct drm_prime_handle prime = import(vgem, fd);

	EXPECT_EQ(0, ioctl(fd, DMA_BUF_IOCTL_SYNC, &(__u64){ DMA_BUF_SYNC_READ }));
	close(fd);
	ASSERT_EQ(0, tagheap_free(HEAP, block));
	must(tagheap_trim(HEAP));
	EXPECT_EQ(ENOSPC, errno_of(tagheap_malloc(HEAP, bytes), NULL));

	ASSERT_EQ(0, ioctl(vgem, DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime));
	EXPECT_TRUE(holds_pattern(prime.fd, bytes));
	close(prime.fd);
	ASSERT_EQ(0, ioctl(vgem, DRM_IOCTL_GEM_CLOSE, &(struct drm_gem_close){ prime.handle }));
	EXPECT_TRUE(eventually(whole_heap_is_free(HEAP)));
}

TEST(importer_is_the_last_user_of_the_heap)
{
	struct tagheap *heap = got(tagheap_open(NULL, TAGHEAP_CONTIGUOUS, 0));
	int fd = must(tagheap_export(heap, patterned_pages(heap, MiB(1), 0), 0));
	int vgem = open_vgem();
	struct drm_prime_handle prime = import(vgem, fd);
	__u32 id = tagheap_id(heap);

	close(fd);
	tagheap_close(heap);
	ASSERT_EQ(0, ioctl(vgem, DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime));
	EXPECT_TRUE(holds_pattern(prime.fd, MiB(1)));
	close(prime.fd);
	close(vgem);
	EXPECT_TRUE(eventually(!heap_exists(id)));
}

TEST_HARNESS_MAIN
