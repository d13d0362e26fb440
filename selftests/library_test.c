// SPDX-License-Identifier: GPL-2.0
/* libtagheap in one thread. */
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "lib/library_fixture.h"

#define FIXED_BYTES MiB(4)

LIBRARY_FIXTURE(large);
LIBRARY_FIXTURE(fixed, .minimum = FIXED_BYTES, .limit = FIXED_BYTES);

/* Fine classes, coarse ones and none. */
static const size_t sizes[] = { 1, 16, 100, 1008, 1024, 1025, 5000, KiB(256), KiB(256) + 1 };

static __s64 kernel_size(struct tagheap *heap, const void *block)
{
	return dev_block_size(tagheap_client(heap), tagheap_offset(heap, block));
}

TEST_F(large, size_is_rounded_up_by_an_eighth_at_most)
{
	for (size_t bytes = 0, usable; bytes < KiB(300); bytes = usable + 1) {
		void *block = got(tagheap_malloc(HEAP, bytes));
		void *largest;

		usable = tagheap_usable_size(HEAP, block);
		ASSERT_EQ(0, (uintptr_t)block % TAGHEAP_MIN_ALIGN);
		ASSERT_LE(bytes, usable);
		ASSERT_LE(usable, bytes + (bytes <= KiB(1) ? 16 : bytes / 8));
		ASSERT_EQ(usable, kernel_size(HEAP, block));

		largest = got(tagheap_malloc(HEAP, usable));
		ASSERT_EQ(usable, tagheap_usable_size(HEAP, largest));
		ASSERT_EQ(0, tagheap_free(HEAP, block));
		ASSERT_EQ(0, tagheap_free(HEAP, largest));
		if (usable > KiB(256))
			usable += KiB(16);
	}
	EXPECT_EQ(0, flushed(HEAP).used);
}

TEST_F(large, random_use_under_any_spare_limit)
{
	static const size_t limits[] = { MiB(32), 0, 100, KiB(2), KiB(64), MiB(1) };
	struct churn churn = { HEAP, rng_seed(1), 0, KiB(400) };

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		/* Live blocks carry over from one limit to the next. */
		tagheap_set_spare_limit(HEAP, limits[i]);
		for (__u64 steps = soak_size(1500, 200000); steps; steps--)
			churn_step(&churn);
	}
	churn_end(&churn);
	EXPECT_EQ(0, flushed(HEAP).used);
}

TEST_F(large, spare_blocks_stay_within_their_limit)
{
	static const size_t limits[] = { MiB(1), KiB(64), KiB(4), 0 };
	struct rng rng = rng_seed(2);
	static void *blocks[1500];

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		size_t live = 0;

		tagheap_set_spare_limit(HEAP, limits[i]);
		for (size_t n = 0; n < ARRAY_SIZE(blocks); n++) {
			blocks[n] = got(tagheap_malloc(HEAP, rng_size(&rng, KiB(32))));
			live += tagheap_usable_size(HEAP, blocks[n]);
		}
		for (size_t n = 0; n < ARRAY_SIZE(blocks); n++) {
			if (n % 100 == 0)
				ASSERT_LE(figures(HEAP).used - live, limits[i]);
			live -= tagheap_usable_size(HEAP, blocks[n]);
			ASSERT_EQ(0, tagheap_free(HEAP, blocks[n]));
		}
		EXPECT_LE(figures(HEAP).used, limits[i]);
		EXPECT_GE(figures(HEAP).used, limits[i] / 8);
	}
}

TEST_F(large, warm_calls_do_not_reach_the_kernel)
{
	int client = tagheap_client(HEAP), saved = must(dup(client));
	static void *blocks[5000];

	for (int round = 0; round < 2; round++) {
		for (size_t n = 0; n < ARRAY_SIZE(blocks); n++)
			blocks[n] = got(tagheap_malloc(HEAP, 1 + n % 2000));
		for (size_t n = 0; n < ARRAY_SIZE(blocks); n++)
			ASSERT_EQ(0, tagheap_free(HEAP, blocks[n]));
		close(client);
	}
	must(dup2(saved, client));
}

TEST_F(large, bad_frees_change_nothing)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t bytes = sizes[i];
		char *a = got(tagheap_malloc(HEAP, bytes)), *b = got(tagheap_malloc(HEAP, bytes));
		void *again;

		EXPECT_EQ(ENOENT, errno_of(tagheap_free(HEAP, a + 1), -1));
		if (bytes > 16)
			EXPECT_EQ(ENOENT, errno_of(tagheap_free(HEAP, a + 16), -1));
		ASSERT_EQ(0, tagheap_free(HEAP, a));
		EXPECT_EQ(ENOENT, errno_of(tagheap_free(HEAP, a), -1));
		ASSERT_EQ(0, tagheap_free(HEAP, b));
		EXPECT_EQ(ENOENT, errno_of(tagheap_free(HEAP, a), -1));
		EXPECT_TRUE(error_says("no live block starts there"));
		EXPECT_EQ(ENOENT, errno_of(tagheap_realloc(HEAP, a, bytes), NULL));
		EXPECT_EQ(ENOENT, errno_of(tagheap_usable_size(HEAP, a), 0));
		EXPECT_EQ(ENOENT, errno_of(tagheap_free_bulk(HEAP, (void *[]){ a }, 1), 0));

		again = got(tagheap_malloc(HEAP, bytes));
		EXPECT_NE(again, got(tagheap_malloc(HEAP, bytes)));
	}
	EXPECT_EQ(2 * ARRAY_SIZE(sizes), flushed(HEAP).blocks);
}

TEST_F(large, block_that_was_never_handed_out_cannot_be_freed)
{
	char *block = got(tagheap_malloc(HEAP, 32));

	/* The kernel has given the library the whole slab. */
	ASSERT_EQ(32, kernel_size(HEAP, block + 32));
	EXPECT_EQ(ENOENT, errno_of(tagheap_free(HEAP, block + 32), -1));
}

TEST_F(large, pointers_outside_the_heap)
{
	char *base = tagheap_base(HEAP);
	void *outside[] = { base - 16, base + tagheap_span(HEAP), &base, (void *)16 };

	for (size_t i = 0; i < ARRAY_SIZE(outside); i++) {
		EXPECT_EQ(EINVAL, errno_of(tagheap_free(HEAP, outside[i]), -1));
		EXPECT_TRUE(error_says("not in the heap"));
		EXPECT_EQ(EINVAL, errno_of(tagheap_realloc(HEAP, outside[i], 1), NULL));
		EXPECT_EQ(EINVAL, errno_of(tagheap_usable_size(HEAP, outside[i]), 0));
		EXPECT_EQ(EINVAL, errno_of(tagheap_export(HEAP, outside[i], 0), -1));
		EXPECT_EQ(EINVAL, errno_of(tagheap_publish(HEAP, "x", outside[i]), NULL));
		EXPECT_EQ(EINVAL, errno_of(tagheap_offset(HEAP, outside[i]), TAGHEAP_NO_OFFSET));
	}
	EXPECT_EQ(EINVAL, errno_of(tagheap_pointer(HEAP, tagheap_span(HEAP)), NULL));
	EXPECT_EQ(base, tagheap_pointer(HEAP, 0));
	EXPECT_EQ(0, tagheap_offset(HEAP, base));

	errno = 0;
	EXPECT_EQ(0, tagheap_free(HEAP, NULL));
	EXPECT_EQ(TAGHEAP_NO_OFFSET, tagheap_offset(HEAP, NULL));
	EXPECT_EQ(NULL, tagheap_pointer(HEAP, TAGHEAP_NO_OFFSET));
	EXPECT_EQ(0, errno);
}

TEST_F(fixed, overwriting_the_heap_does_not_reach_the_library)
{
	struct churn churn = { HEAP, rng_seed(3), 0, KiB(8) };

	for (int round = 0; round < 3; round++) {
		for (int step = 0; step < 1000; step++)
			churn_step(&churn);
		churn_end(&churn);
		memset(tagheap_base(HEAP), 0xff, FIXED_BYTES);
	}
	EXPECT_EQ(0, flushed(HEAP).used);
}

TEST_F(large, zeroing_covers_a_used_block)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t bytes = sizes[i];
		void *block = got(tagheap_malloc(HEAP, bytes));
		size_t usable = tagheap_usable_size(HEAP, block);

		memset(block, 0xa5, usable);
		tagheap_free(HEAP, block);
		block = got(tagheap_calloc(HEAP, 1, bytes));
		EXPECT_TRUE(all_bytes_are(block, usable, 0));

		memset(block, 0xa5, usable);
		tagheap_free(HEAP, block);
		block = got(tagheap_alloc(HEAP, bytes, 0, TAGHEAP_ZERO));
		EXPECT_TRUE(all_bytes_are(block, usable, 0));
	}
}

TEST_F(large, bad_requests)
{
	void *block = got(tagheap_malloc(HEAP, 100));

	pattern_fill(block, 100, 1);
	for (size_t less = 0; less < 5000; less += 1 + less) {
		EXPECT_EQ(ENOSPC, errno_of(tagheap_malloc(HEAP, SIZE_MAX - less), NULL));
		EXPECT_EQ(ENOSPC, errno_of(tagheap_aligned_alloc(HEAP, 64, SIZE_MAX - less), NULL));
		EXPECT_EQ(ENOSPC, errno_of(tagheap_realloc(HEAP, block, SIZE_MAX - less), NULL));
	}
	EXPECT_EQ(ENOSPC, errno_of(tagheap_malloc(HEAP, GiB(4) + 16), NULL));
	EXPECT_EQ(EOVERFLOW, errno_of(tagheap_calloc(HEAP, SIZE_MAX / 2 + 2, 2), NULL));
	EXPECT_EQ(EINVAL, errno_of(tagheap_aligned_alloc(HEAP, 3, 16), NULL));
	EXPECT_TRUE(error_says("not a power of two"));
	EXPECT_EQ(EOPNOTSUPP, errno_of(tagheap_alloc(HEAP, 16, 0, 1 << 8), NULL));
	EXPECT_TRUE(pattern_holds(block, 100, 1));
	EXPECT_EQ(0, tagheap_free(HEAP, block));
	EXPECT_EQ(0, flushed(HEAP).used);
}

TEST_F(large, resize_keeps_contents_and_alignment)
{
	static const size_t steps[] = { 10, 100, 2000, 40, KiB(70), KiB(300), MiB(1), 500, 0, 999 };

	for (size_t align = 1; align <= KiB(64); align *= 2) {
		void *block = got(tagheap_aligned_alloc(HEAP, align, 0));
		size_t old = 0;

		for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
			size_t marked = steps[i] < KiB(4) ? steps[i] : KiB(4);

			/* A neighbour, so that a block is not aligned by luck. */
			got(tagheap_malloc(HEAP, steps[i] % KiB(4)));
			block = got(tagheap_realloc(HEAP, block, steps[i]));
			ASSERT_EQ(0, (uintptr_t)block % align);
			ASSERT_LE(steps[i], tagheap_usable_size(HEAP, block));
			ASSERT_TRUE(pattern_holds(block, old < marked ? old : marked, align));
			pattern_fill(block, marked, align);
			old = marked;
		}
		ASSERT_EQ(0, tagheap_free(HEAP, block));
	}
	EXPECT_NE(NULL, tagheap_realloc(HEAP, NULL, 10));
}

TEST_F(large, alignments_outnumber_the_classes)
{
	for (size_t align = 32; align <= 4096; align *= 2) {
		for (size_t bytes = align; bytes <= 32 * align; bytes += align) {
			void *block = got(tagheap_aligned_alloc(HEAP, align, bytes));

			ASSERT_EQ(0, (uintptr_t)block % align);
			ASSERT_LE(bytes, tagheap_usable_size(HEAP, block));
			ASSERT_EQ(0, tagheap_free(HEAP, block));
		}
	}
	EXPECT_NE(NULL, tagheap_cache_alloc(got(tagheap_cache_create(HEAP, "late", 8, 0))));
	EXPECT_EQ(1, flushed(HEAP).blocks);
}

/* Each of them keeps a whole range from being trimmed, however short it is. */
TEST_F(large, strictly_aligned_spares_count_as_their_alignment)
{
	void *blocks[32];

	tagheap_set_spare_limit(HEAP, MiB(8));
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		blocks[i] = got(tagheap_aligned_alloc(HEAP, MiB(1), 100));
		ASSERT_EQ(0, (uintptr_t)blocks[i] % MiB(1));
		ASSERT_EQ(KiB(4), tagheap_usable_size(HEAP, blocks[i]));
	}
	ASSERT_EQ(ARRAY_SIZE(blocks), tagheap_free_bulk(HEAP, blocks, ARRAY_SIZE(blocks)));
	EXPECT_LT(0, figures(HEAP).blocks);
	EXPECT_GE(8, figures(HEAP).blocks);
	EXPECT_EQ(0, (uintptr_t)got(tagheap_aligned_alloc(HEAP, MiB(1), 100)) % MiB(1));
}

TEST_F(fixed, spare_blocks_go_back_before_a_refusal)
{
	void *block;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		tagheap_free(HEAP, got(tagheap_malloc(HEAP, sizes[i])));
	ASSERT_LT(0, figures(HEAP).used);
	block = got(tagheap_malloc(HEAP, FIXED_BYTES));

	ASSERT_EQ(block, tagheap_realloc(HEAP, block, FIXED_BYTES / 2));
	tagheap_free(HEAP, got(tagheap_malloc(HEAP, 100)));
	EXPECT_NE(NULL, tagheap_realloc(HEAP, block, FIXED_BYTES));
}

TEST_F(fixed, rounding_up_never_causes_a_refusal)
{
	void *block;

	got(tagheap_malloc(HEAP, FIXED_BYTES - 8208));
	block = got(tagheap_malloc(HEAP, 8208));
	EXPECT_EQ(0, figures(HEAP).free);
	EXPECT_EQ(ENOSPC, errno_of(tagheap_malloc(HEAP, 1), NULL));
	EXPECT_EQ(TAGHEAP_CAUSE_LIMIT, tagheap_error_cause());
	EXPECT_STREQ("cannot allocate 1 bytes: the heap has reached its limit", tagheap_error());

	/* Nor does the wish to move a block into another class. */
	ASSERT_EQ(0, tagheap_free(HEAP, block));
	block = got(tagheap_malloc(HEAP, 8192));
	EXPECT_EQ(block, tagheap_realloc(HEAP, block, 8208));
}

TEST_F(fixed, refusal_names_its_cause)
{
	void *blocks[8];

	ASSERT_EQ(0, tagheap_alloc_bulk(HEAP, FIXED_BYTES / 8, 0, blocks, 8));
	for (size_t i = 0; i < 8; i += 2)
		tagheap_free(HEAP, blocks[i]);
	EXPECT_EQ(ENOSPC, errno_of(tagheap_malloc(HEAP, FIXED_BYTES / 4), NULL));
	EXPECT_EQ(TAGHEAP_CAUSE_FRAGMENTATION, tagheap_error_cause());
	EXPECT_TRUE(error_says("fragmentation"));

	ASSERT_EQ(0, tagheap_set_quota(HEAP, FIXED_BYTES / 2));
	EXPECT_EQ(EDQUOT, errno_of(tagheap_malloc(HEAP, 1), NULL));
	EXPECT_EQ(TAGHEAP_CAUSE_QUOTA, tagheap_error_cause());

	tagheap_free(HEAP, blocks[0]);
	EXPECT_EQ(TAGHEAP_CAUSE_NONE, tagheap_error_cause());
}

TEST_F(fixed, bulk_calls)
{
	static const unsigned int kinds[] = { 0, TAGHEAP_SHARED, TAGHEAP_SHARED | TAGHEAP_ZERO };
	static void *blocks[700];

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		ASSERT_EQ(0, tagheap_alloc_bulk(HEAP, 200, kinds[i], blocks, 700));
		EXPECT_EQ(700, flushed(HEAP).blocks);
		EXPECT_EQ(!kinds[i], figures(HEAP).held > 0);
		for (size_t n = 0; n < 700; n++) {
			if (kinds[i] & TAGHEAP_ZERO)
				ASSERT_TRUE(all_bytes_are(blocks[n], 200, 0));
			memset(blocks[n], 0xa5, 200);
		}

		ASSERT_EQ(0, tagheap_free(HEAP, blocks[300]));
		EXPECT_EQ(ENOENT, errno_of(tagheap_free_bulk(HEAP, blocks, 700), 300));
		blocks[300] = NULL;
		EXPECT_EQ(400, tagheap_free_bulk(HEAP, blocks + 300, 400));

		EXPECT_EQ(ENOSPC,
			  errno_of(tagheap_alloc_bulk(HEAP, KiB(8), kinds[i], blocks, 700), -1));
		EXPECT_EQ(0, flushed(HEAP).blocks);
	}
	EXPECT_EQ(EOPNOTSUPP,
		  errno_of(tagheap_alloc_bulk(HEAP, 1, TAGHEAP_SHARED | 1 << 8, blocks, 2), -1));
}

TEST_F(large, named_cache)
{
	struct tagheap_cache *cache = got(tagheap_cache_create(HEAP, "nodes", 72, 64));
	void *blocks[300];
	char *slabs;

	for (size_t n = 0; n < ARRAY_SIZE(blocks); n++) {
		blocks[n] = got(tagheap_cache_alloc(cache));
		ASSERT_EQ(0, (uintptr_t)blocks[n] % 64);
		ASSERT_EQ(128, tagheap_usable_size(HEAP, blocks[n]));
		pattern_fill(blocks[n], 128, n);
	}
	slabs = got(debugfs_read(tagheap_id(HEAP), "slabs"));
	EXPECT_NE(NULL, strstr(slabs, "nodes"));
	EXPECT_EQ(EINVAL, errno_of(tagheap_realloc(HEAP, blocks[0], 100), NULL));

	for (size_t n = 0; n < ARRAY_SIZE(blocks); n++) {
		if (n % 50 == 49)
			ASSERT_EQ(EBUSY, errno_of(tagheap_cache_destroy(cache), -1));
		ASSERT_TRUE(pattern_holds(blocks[n], 128, n));
		ASSERT_EQ(0, tagheap_free(HEAP, blocks[n]));
	}
	EXPECT_EQ(0, tagheap_cache_destroy(cache));
	EXPECT_EQ(0, tagheap_cache_destroy(NULL));
	EXPECT_EQ(0, figures(HEAP).used);

	EXPECT_EQ(EINVAL, errno_of(tagheap_cache_create(HEAP, "", 8, 0), NULL));
	EXPECT_EQ(EINVAL, errno_of(tagheap_cache_create(HEAP, "x", 0, 0), NULL));
	EXPECT_EQ(EINVAL, errno_of(tagheap_cache_create(HEAP, "x", GiB(4) + 8, 0), NULL));
	EXPECT_EQ(EINVAL, errno_of(tagheap_cache_create(HEAP, "x", 8, 24), NULL));
}

TEST_F(large, caches_outnumber_the_classes)
{
	struct tagheap_cache *caches[150];

	/* In the second round, each number that is used again stands for another size. */
	for (size_t step = 16; step <= 48; step += 32) {
		for (size_t n = 0; n < ARRAY_SIZE(caches); n++) {
			void *block;

			caches[n] = got(tagheap_cache_create(HEAP, "many", step * (n + 1), 0));
			block = got(tagheap_cache_alloc(caches[n]));
			ASSERT_EQ(step * (n + 1), tagheap_usable_size(HEAP, block));
			ASSERT_EQ(0, tagheap_free(HEAP, block));
		}
		for (size_t n = 0; n < ARRAY_SIZE(caches); n++)
			ASSERT_EQ(0, tagheap_cache_destroy(caches[n]));
		EXPECT_EQ(0, figures(HEAP).used);
	}
}

TEST_F(large, trim_gives_back_private_memory_too)
{
	static void *blocks[4096];
	struct tagheap_stats stats;
	__s64 before;

	ASSERT_EQ(0, tagheap_alloc_bulk(HEAP, KiB(8), 0, blocks, ARRAY_SIZE(blocks)));
	ASSERT_EQ(4095, tagheap_free_bulk(HEAP, blocks + 1, 4095));
	before = must(file_figure("Anonymous", "/proc/self/smaps_rollup"));
	EXPECT_LT(0, tagheap_trim(HEAP));
	/* The states of 32 MiB took 2 MiB. */
	EXPECT_LT(1500, before - file_figure("Anonymous", "/proc/self/smaps_rollup"));

	ASSERT_EQ(0, tagheap_stats(HEAP, &stats));
	EXPECT_EQ(KiB(8), stats.used);
	EXPECT_GE(MiB(4), stats.capacity);
	EXPECT_EQ(0, tagheap_free(HEAP, blocks[0]));
	EXPECT_EQ(0, tagheap_check(HEAP));
}

TEST_F(large, one_thread_alternates_between_heaps)
{
	struct tagheap *other = got(tagheap_open(NULL, 0, MiB(64)));
	struct churn churns[] = { { HEAP, rng_seed(4), 0, 999 }, { other, rng_seed(5), 0, 999 } };

	for (int step = 0; step < 4000; step++)
		churn_step(&churns[step % 2]);
	EXPECT_EQ(EINVAL, errno_of(tagheap_free(other, got(tagheap_malloc(HEAP, 8))), -1));
	tagheap_close(other);
	churn_end(&churns[0]);
	EXPECT_EQ(1, flushed(HEAP).blocks);
}

TEST(names_are_opened_listed_and_unlinked)
{
	struct tagheap *heap = got(tagheap_open("listed", TAGHEAP_CREATE, MiB(1)));
	struct tagheap *again = got(tagheap_open("listed", TAGHEAP_CREATE, 0));
	struct tagheap_list entry = {};
	__u32 id = tagheap_id(heap);

	EXPECT_EQ(TAGHEAP_CREATED, tagheap_flags(heap));
	EXPECT_EQ(0, tagheap_flags(again));
	EXPECT_EQ(MiB(1), tagheap_span(again));
	while (entry.out_id != id)
		ASSERT_EQ(1, tagheap_list(&entry));
	EXPECT_STREQ("listed", entry.out_name);
	EXPECT_EQ(2, entry.out_clients);
	EXPECT_EQ(0, tagheap_list(&entry));

	EXPECT_EQ(0, tagheap_unlink_id(id));
	EXPECT_EQ(ENOENT, errno_of(tagheap_unlink("listed"), -1));
	EXPECT_EQ(ENOENT, errno_of(tagheap_open("listed", 0, 0), NULL));
	EXPECT_STREQ("cannot open heap 'listed': it does not exist", tagheap_error());
	tagheap_close(heap);
	tagheap_close(again);
	tagheap_close(NULL);
	EXPECT_TRUE(eventually(!heap_exists(id)));
}

TEST(bad_names_and_descriptors)
{
	char name[TAGHEAP_NAME_SIZE + 1] = {};

	EXPECT_EQ(EINVAL, errno_of(tagheap_open("", TAGHEAP_CREATE, 0), NULL));
	memset(name, 'x', TAGHEAP_NAME_SIZE);
	EXPECT_EQ(EINVAL, errno_of(tagheap_open(name, TAGHEAP_CREATE, 0), NULL));
	EXPECT_STREQ("a name must have 1 to 63 bytes, not 64", tagheap_error());
	EXPECT_EQ(EINVAL, errno_of(tagheap_unlink(NULL), -1));
	EXPECT_EQ(EBADF, errno_of(tagheap_attach(STDERR_FILENO), NULL));

	EXPECT_EQ(ENOENT, errno_of(tagheap_open("a\nb\033[2J\x9b", 0, 0), NULL));
	EXPECT_TRUE(error_says("'a?b?[2J?'"));
}

TEST(failed_open_leaves_nothing)
{
	int free_number = must(dup(0));

	close(free_number);
	must(setrlimit(RLIMIT_AS, &(struct rlimit){ MiB(256), MiB(256) }));
	EXPECT_EQ(ENOMEM, errno_of(tagheap_open("unmappable", TAGHEAP_CREATE, GiB(1)), NULL));
	EXPECT_TRUE(error_says("cannot map"));
	EXPECT_EQ(ENOENT, errno_of(tagheap_unlink("unmappable"), -1));
	EXPECT_EQ(free_number, dup(0));
}

TEST(missing_or_denied_device_says_what_to_do)
{
	must(unshare(CLONE_NEWNS));
	must(mount("none", "/dev", "tmpfs", 0, NULL));
	EXPECT_EQ(ENODEV, errno_of(tagheap_open(NULL, 0, 0), NULL));
	EXPECT_TRUE(error_says("modprobe tagheap"));

	close(must(open(TAGHEAP_DEVICE, O_CREAT | O_WRONLY, 0600)));
	must(seteuid(1000));
	EXPECT_EQ(EACCES, errno_of(tagheap_list(&(struct tagheap_list){}), -1));
	EXPECT_TRUE(error_says("group 'tagheap'"));
}

TEST_HARNESS_MAIN
