// SPDX-License-Identifier: GPL-2.0
/*
 * Creating, finding, listing and inspecting heaps.
 *
 * Needs: CONFIG_FUTEX
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>

#include "lib/fixture.h"

#define USER 1000

#define try_open(...) open_and_close((struct tagheap_open){ __VA_ARGS__ })

static int open_and_close(struct tagheap_open how)
{
	int fd = must(dev_open());
	int err = dev_ioctl(fd, TAGHEAP_OPEN, &how);

	close(fd);
	return err;
}

HEAP_FIXTURE(defaults);
HEAP_FIXTURE(fixed, .minimum = MiB(1), .limit = MiB(1));

TEST_F(defaults, new_heap_is_empty)
{
	struct tagheap_stats stats = dev_stats(FD);

	EXPECT_EQ(TAGHEAP_CREATED, self->heap.flags);
	EXPECT_EQ(TAGHEAP_DEFAULT_LIMIT, self->heap.span);
	EXPECT_EQ(TAGHEAP_DEFAULT_LIMIT, stats.limit);
	EXPECT_EQ(TAGHEAP_SEGREGATED, stats.policy);
	EXPECT_EQ(TAGHEAP_CAUSE_NONE, stats.last_cause);
	EXPECT_EQ(~0ULL, stats.quota);
	EXPECT_EQ(1, stats.clients);
	EXPECT_EQ(0, stats.minimum | stats.capacity | stats.blocks | stats.holes | stats.slabs |
		     stats.ranges | stats.refusals | stats.held);
	EXPECT_GT(KiB(64), stats.bookkeeping);
}

TEST(sizes_are_rounded_up_to_pages)
{
	size_t page = getpagesize();
	struct tagheap_stats stats;
	struct client heap;

	ASSERT_EQ(0, client_open(&heap, (struct tagheap_open){ .minimum = 1, .limit = page + 1 }));
	stats = dev_stats(heap.fd);
	EXPECT_EQ(page, stats.minimum);
	EXPECT_EQ(page, stats.capacity);
	EXPECT_EQ(2 * page, stats.limit);
	EXPECT_EQ(2 * page, heap.span);
	EXPECT_EQ(0, dev_alloc(heap.fd, 2 * page, 0, 0));
}

TEST(bad_settings)
{
	struct tagheap_open unended = { .flags = TAGHEAP_CREATE };
	int heaps = heap_count();

	memset(unended.name, 'n', sizeof(unended.name));
	EXPECT_EQ(-EINVAL, open_and_close(unended));
	EXPECT_EQ(-EINVAL, try_open(.minimum = MiB(2), .limit = MiB(1)));
	EXPECT_EQ(-EINVAL, try_open(.minimum = TAGHEAP_DEFAULT_LIMIT + 1));
	EXPECT_EQ(-EINVAL, try_open(.minimum = ~0ULL));
	EXPECT_EQ(-EINVAL, try_open(.limit = TAGHEAP_MAX_LIMIT + 1));
	EXPECT_EQ(-EINVAL, try_open(.limit = ~0ULL));
	EXPECT_EQ(-EINVAL, try_open(.policy = TAGHEAP_IMPLICIT + 1));
	EXPECT_EQ(-EINVAL, try_open(.flags = TAGHEAP_EXCLUSIVE, .name = "heap"));
	EXPECT_EQ(-EOPNOTSUPP, try_open(.flags = TAGHEAP_KERNEL));
	EXPECT_EQ(-EOPNOTSUPP, try_open(.flags = TAGHEAP_CREATED));
	EXPECT_EQ(-ENOENT, try_open(.name = "missing"));
	EXPECT_EQ(-ENOENT, try_open(.id = ~0U));
	EXPECT_GE(heaps, heap_count());
}

TEST(largest_limit_costs_no_memory)
{
	struct client heap;

	ASSERT_EQ(0, client_create(&heap, TAGHEAP_MAX_LIMIT));
	EXPECT_EQ(0, dev_alloc(heap.fd, 100, 0, 0));
	EXPECT_GT(MiB(1), dev_stats(heap.fd).capacity + dev_stats(heap.fd).bookkeeping);
	EXPECT_EQ(SIGBUS, read_signal(heap.base + TAGHEAP_MAX_LIMIT - 1));
	EXPECT_TRUE(heap_is_sound(heap.fd));
}

TEST(policies_differ_in_the_blocks_that_they_visit)
{
	__u64 visits[TAGHEAP_IMPLICIT + 1];

	for (__u32 policy = 0; policy < ARRAY_SIZE(visits); policy++) {
		struct tagheap_open how = { .policy = policy, .minimum = MiB(1), .limit = MiB(1) };
		struct tagheap_stats before, after;
		struct client heap;

		/* Fifty holes that are too small come before the one that fits. */
		ASSERT_EQ(0, client_open(&heap, how));
		for (int i = 0; i < 100; i++)
			ASSERT_EQ(i * KiB(2), dev_alloc(heap.fd, KiB(2), 0, 0));
		for (int i = 0; i < 100; i += 2)
			must(dev_free(heap.fd, i * KiB(2)));

		before = dev_stats(heap.fd);
		EXPECT_EQ(KiB(200), dev_alloc(heap.fd, KiB(4), 0, 0));
		after = dev_stats(heap.fd);
		EXPECT_EQ(policy, after.policy);
		EXPECT_EQ(1, after.searches - before.searches);
		EXPECT_TRUE(heap_is_sound(heap.fd));
		visits[policy] = after.visits - before.visits;
	}
	EXPECT_EQ(1, visits[TAGHEAP_SEGREGATED]);
	EXPECT_EQ(51, visits[TAGHEAP_EXPLICIT]);
	EXPECT_EQ(101, visits[TAGHEAP_IMPLICIT]);
}

TEST(linear_policies_need_privilege)
{
	int fd = must(dev_open());

	become_user(USER);
	EXPECT_EQ(-EPERM, dev_try(fd, TAGHEAP_OPEN, tagheap_open, .policy = TAGHEAP_EXPLICIT));
	EXPECT_EQ(-EPERM, dev_try(fd, TAGHEAP_OPEN, tagheap_open, .policy = TAGHEAP_IMPLICIT));
	EXPECT_EQ(0, dev_try(fd, TAGHEAP_OPEN, tagheap_open));
}

TEST_F(fixed, is_found_by_its_id)
{
	struct client other;

	ASSERT_EQ(0, client_open(&other, (struct tagheap_open){ .id = self->heap.id }));
	EXPECT_EQ(self->heap.id, other.id);
	EXPECT_EQ(0, other.flags);
	EXPECT_EQ(MiB(1), other.span);
	EXPECT_EQ(2, dev_stats(FD).clients);
	EXPECT_EQ(-EEXIST, try_open(.id = self->heap.id, .flags = TAGHEAP_CONTIGUOUS));
}

TEST(named_heap_is_listed_until_it_is_unlinked)
{
	struct tagheap_open how = {
		.name = "listed", .flags = TAGHEAP_CREATE | TAGHEAP_CONTIGUOUS,
		.minimum = KiB(64), .limit = MiB(2),
	};
	struct tagheap_list list = {};
	int fd = must(dev_open());
	struct client heap;

	ASSERT_EQ(0, client_open(&heap, how));
	list.after = heap.id - 1;
	ASSERT_EQ(0, dev_ioctl(fd, TAGHEAP_LIST, &list));
	EXPECT_EQ(heap.id, list.out_id);
	EXPECT_EQ(TAGHEAP_CONTIGUOUS, list.out_flags);
	EXPECT_EQ(getuid(), list.out_uid);
	EXPECT_EQ(1, list.out_clients);
	EXPECT_EQ(KiB(64), list.out_capacity);
	EXPECT_EQ(MiB(2), list.out_limit);
	EXPECT_STREQ("listed", list.out_name);
	EXPECT_EQ(-ENOENT, dev_try(fd, TAGHEAP_LIST, tagheap_list, .after = heap.id));
	EXPECT_EQ(-ENOENT, dev_try(fd, TAGHEAP_LIST, tagheap_list, .after = ~0U));

	client_close(&heap);
	EXPECT_TRUE(heap_exists(heap.id));
	EXPECT_EQ(0, dev_try(fd, TAGHEAP_UNLINK, tagheap_unlink, .id = heap.id));
	EXPECT_TRUE(eventually(!heap_exists(heap.id)));
}

TEST_F(fixed, bad_unlinks)
{
	char unended[TAGHEAP_NAME_SIZE + 1] = {};

	EXPECT_EQ(-ENOENT, dev_unlink("missing"));
	EXPECT_EQ(-EINVAL, dev_unlink(""));
	EXPECT_EQ(-EINVAL, dev_unlink(memset(unended, 'n', TAGHEAP_NAME_SIZE)));
	EXPECT_EQ(-ENOENT, dev_try(FD, TAGHEAP_UNLINK, tagheap_unlink, .id = ~0U));
	EXPECT_EQ(-ENOENT, dev_try(FD, TAGHEAP_UNLINK, tagheap_unlink, .id = self->heap.id));
}

TEST_F(fixed, only_a_heap_descriptor_attaches)
{
	const int wrong[] = { -1, 999, FD, must(open("/dev/null", O_RDWR)) };
	int fd = must(dev_open());

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		EXPECT_EQ(-EBADF, dev_try(fd, TAGHEAP_ATTACH, tagheap_attach, .fd = wrong[i]));
	EXPECT_EQ(0, dev_try(fd, TAGHEAP_ATTACH, tagheap_attach, .fd = self->heap.heap_fd));
}

TEST_F(fixed, descriptor_closes_on_exec)
{
	EXPECT_EQ(FD_CLOEXEC, fcntl(self->heap.heap_fd, F_GETFD));
	EXPECT_EQ(O_RDWR, fcntl(self->heap.heap_fd, F_GETFL) & O_ACCMODE);
	EXPECT_EQ(O_RDONLY, fcntl(dev_descriptor(FD, TAGHEAP_READ_ONLY), F_GETFL) & O_ACCMODE);
}

TEST_F(fixed, descriptor_needs_a_free_number)
{
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){}));
	EXPECT_EQ(-EMFILE, dev_descriptor(FD, 0));
}

static void *join_heap(void *fd)
{
	return (void *)(long)dev_try((long)fd, TAGHEAP_OPEN, tagheap_open, .minimum = KiB(256));
}

TEST(one_of_two_racing_opens_joins)
{
	int heaps = heap_count();

	for (__u64 round = soak_size(20, 2000); round--;) {
		long fd = must(dev_open());
		void *ours, *theirs;
		pthread_t thread;

		must(-pthread_create(&thread, NULL, join_heap, (void *)fd));
		ours = join_heap((void *)fd);
		pthread_join(thread, &theirs);
		ASSERT_EQ(-EISCONN, (long)ours + (long)theirs);
		close(fd);
	}
	EXPECT_TRUE(eventually(heap_count() <= heaps));
}

TEST_F(fixed, figures_are_exact)
{
	struct tagheap_stats stats;

	ASSERT_EQ(0, dev_alloc(FD, KiB(100), 0, 0));
	ASSERT_EQ(KiB(100), dev_alloc(FD, KiB(200), 0, 0));
	ASSERT_EQ(KiB(300), dev_alloc(FD, 64, 0, 0));
	must(dev_free(FD, 0));

	stats = dev_stats(FD);
	EXPECT_EQ(MiB(1), stats.capacity);
	EXPECT_EQ(KiB(200) + 64, stats.used);
	EXPECT_EQ(KiB(200), stats.held - stats.overhead - 64);
	EXPECT_EQ(KiB(100), stats.free - stats.largest_free);
	EXPECT_EQ(2, stats.blocks);
	EXPECT_EQ(2, stats.holes);
	EXPECT_EQ(1, stats.slabs);
	EXPECT_LE(MiB(1) / 64, stats.bookkeeping);
	EXPECT_LT(KiB(300) + KiB(300) / 64, stats.peak_footprint);
	EXPECT_GT(KiB(310) + stats.bookkeeping, stats.peak_footprint);
}

TEST_F(fixed, refusal_names_its_cause)
{
	for (int i = 0; i < 16; i++)
		must(dev_alloc(FD, KiB(64), 0, 0));
	EXPECT_EQ(-ENOSPC, dev_alloc(FD, KiB(128), 0, 0));
	EXPECT_EQ(TAGHEAP_CAUSE_LIMIT, dev_stats(FD).last_cause);

	for (int i = 0; i < 16; i += 2)
		must(dev_free(FD, i * KiB(64)));
	EXPECT_EQ(-ENOSPC, dev_alloc(FD, KiB(128), 0, 0));
	EXPECT_EQ(TAGHEAP_CAUSE_FRAGMENTATION, dev_stats(FD).last_cause);

	must(dev_quota(FD, KiB(512)));
	EXPECT_EQ(-EDQUOT, dev_alloc(FD, KiB(64), 0, 0));
	EXPECT_EQ(TAGHEAP_CAUSE_QUOTA, dev_stats(FD).last_cause);

	/* A malformed request is no refusal. */
	EXPECT_EQ(-EINVAL, dev_alloc(FD, 0, 0, 0));
	EXPECT_EQ(3, dev_stats(FD).refusals);
}

TEST_HARNESS_MAIN
