// SPDX-License-Identifier: GPL-2.0
/* Descriptors, read-only access, names, heap-owned blocks, the directory and quotas. */
#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>

#include "lib/library_fixture.h"

#define RACERS	6
#define ALICE	1001
#define BOB	1002

LIBRARY_FIXTURE(heap, .limit = MiB(64));

TEST_F(heap, descriptor_passes_over_a_socket)
{
	char *block = got(tagheap_malloc(HEAP, 100));
	__u64 offset = tagheap_offset(HEAP, block);
	int sockets[2];
	pid_t child;

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	child = in_child({
		struct tagheap *other;

		tagheap_close(HEAP);
		become_user(BOB);
		other = got(tagheap_attach(receive_fd(sockets[1])));
		block = tagheap_pointer(other, offset);
		require(!strcmp(block, "question"));
		require(errno_of(tagheap_free(other, block), -1) == EACCES);
		strcpy(block, "answer");
	});
	strcpy(block, "question");
	send_fd(sockets[0], tagheap_descriptor(HEAP, 0));
	EXPECT_EQ(0, wait_child(child));
	EXPECT_STREQ("answer", block);
}

static void free_from_another_namespace(int socket, __u64 offset)
{
	must(unshare(CLONE_NEWPID));
	require(!wait_child(in_child({
		int client = receive_fd(socket);

		require(getpid() == 1 && dev_stats(client).blocks == 2);
		require(!dev_free(client, offset));
	})));
}

TEST_F(heap, blocks_belong_to_the_client_and_not_to_the_process)
{
	int descriptor = must(tagheap_descriptor(HEAP, 0)), sockets[2];
	struct client first, second;
	__u64 offset;
	pid_t child;

	must(client_attach(&first, descriptor));
	must(client_attach(&second, descriptor));
	must(dev_alloc(first.fd, 100, 0, 0));
	must(dev_alloc(first.fd, KiB(8), 0, 0));
	must(dev_alloc(second.fd, 208, 0, 0));
	offset = must(dev_alloc(second.fd, KiB(16), 0, 0));
	EXPECT_EQ(-EACCES, dev_free(first.fd, offset));
	client_close(&first);
	ASSERT_TRUE(eventually(figures(HEAP).used == KiB(16) + 208));

	/* For a while, only the message holds the client. */
	must(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	send_fd(sockets[0], second.fd);
	client_close(&second);
	child = in_child(free_from_another_namespace(sockets[1], offset));
	EXPECT_EQ(0, wait_child(child));
	EXPECT_TRUE(eventually(!figures(HEAP).used));
}

TEST_F(heap, reader_sees_everything_and_changes_nothing)
{
	struct tagheap *reader = attach_to(HEAP, TAGHEAP_READ_ONLY);
	char *block = got(tagheap_alloc(HEAP, getpagesize(), getpagesize(), TAGHEAP_SHARED));
	char *seen = seen_by(reader, HEAP, block);

	strcpy(block, "news");
	ASSERT_EQ(block, tagheap_publish(HEAP, "news", block));
	EXPECT_EQ(TAGHEAP_READ_ONLY, tagheap_flags(reader));
	EXPECT_EQ(seen, tagheap_lookup(reader, "news"));
	EXPECT_STREQ("news", seen);
	EXPECT_EQ(getpagesize(), tagheap_usable_size(reader, seen));

	EXPECT_EQ(SIGSEGV, write_signal(seen));
	EXPECT_EQ(EROFS, errno_of(tagheap_malloc(reader, 1), NULL));
	EXPECT_TRUE(error_says("read-only"));
	EXPECT_EQ(EROFS, errno_of(tagheap_free(reader, seen), -1));
	EXPECT_EQ(EROFS, errno_of(tagheap_realloc(reader, seen, 1), NULL));
	EXPECT_EQ(EROFS, errno_of(tagheap_publish(reader, "more", seen), NULL));
	EXPECT_EQ(EROFS, errno_of(tagheap_unpublish(reader, "news"), -1));
	EXPECT_EQ(EROFS, errno_of(tagheap_cache_create(reader, "cache", 8, 0), NULL));
	EXPECT_EQ(EROFS, errno_of(tagheap_export(reader, seen, 0), -1));
	EXPECT_EQ(0, wait_child(in_child(require(errno_of(tagheap_malloc(reader, 1), NULL) ==
						 EROFS))));
	tagheap_close(reader);
}

TEST_F(heap, read_only_descriptor_gives_no_write_access)
{
	int fd = must(tagheap_descriptor(HEAP, TAGHEAP_READ_ONLY));
	char *block = got(tagheap_calloc(HEAP, 1, 100));
	struct tagheap_open by_id = { .id = tagheap_id(HEAP) };
	size_t page = getpagesize();
	pid_t child;

	child = in_child({
		struct tagheap *reader;
		char path[64], *seen;

		reader = got(tagheap_attach(fd));
		seen = seen_by(reader, HEAP, block);
		tagheap_close(HEAP);
		become_user(BOB);

		require(errno_of(mmap(NULL, page, PROT_WRITE, MAP_SHARED, fd, 0), MAP_FAILED) ==
			EACCES);
		require(or_errno(mprotect(tagheap_base(reader), page, PROT_WRITE)) == -EACCES);
		require(errno_of(tagheap_descriptor(reader, 0), -1) == EROFS);
		require(errno_of(tagheap_open_with(NULL, &by_id), NULL));

		fcntl(fd, F_SETFL, O_RDWR);
		require((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		require(open(path, O_RDWR) < 0);
		require(truncate(path, 0) < 0);
		require(pwrite(must(open("/proc/self/mem", O_RDWR)), "x", 1, (uintptr_t)seen) < 0);
		require(read(must(open("/proc/self/stat", O_RDONLY)), seen, 1) < 0);
	});
	EXPECT_EQ(0, wait_child(child));
	EXPECT_TRUE(all_bytes_are(block, 100, 0));
}

TEST(named_heap_lasts_until_it_is_unlinked)
{
	struct tagheap *heap, *next;
	char *note;
	__u32 id;

	ASSERT_EQ(0, wait_child(in_child({
		heap = got(tagheap_open("lasting", TAGHEAP_CREATE | TAGHEAP_EXCLUSIVE, MiB(8)));
		got(tagheap_malloc(heap, 5000));
		note = got(tagheap_alloc(heap, 16, 0, TAGHEAP_SHARED));
		got(tagheap_publish(heap, "note", strcpy(note, "still here")));
	})));

	EXPECT_EQ(EEXIST,
		  errno_of(tagheap_open("lasting", TAGHEAP_CREATE | TAGHEAP_EXCLUSIVE, 0), NULL));
	heap = got(tagheap_open("lasting", 0, 0));
	id = tagheap_id(heap);
	note = got(tagheap_lookup(heap, "note"));
	EXPECT_TRUE(eventually(figures(heap).used == 16));

	/* The name is free at once, and those who have the heap keep it. */
	ASSERT_EQ(0, tagheap_unlink("lasting"));
	next = got(tagheap_open("lasting", TAGHEAP_CREATE | TAGHEAP_EXCLUSIVE, 0));
	EXPECT_EQ(ENOENT, errno_of(tagheap_lookup(next, "note"), NULL));
	EXPECT_STREQ("still here", note);
	tagheap_close(heap);
	EXPECT_TRUE(eventually(!heap_exists(id)));
	EXPECT_EQ(0, tagheap_unlink("lasting"));
}

TEST(names_are_private_to_their_user)
{
	struct tagheap_open by_id = {};
	struct tagheap_list entry = {};
	struct tagheap *bobs;

	act_as_user(ALICE);
	by_id.id = tagheap_id(got(tagheap_open("private", TAGHEAP_CREATE, 0)));

	act_as_user(BOB);
	EXPECT_EQ(ENOENT, errno_of(tagheap_open("private", 0, 0), NULL));
	EXPECT_EQ(ENOENT, errno_of(tagheap_unlink("private"), -1));
	EXPECT_NE(0, errno_of(tagheap_open_with(NULL, &by_id), NULL));
	EXPECT_NE(0, errno_of(tagheap_unlink_id(by_id.id), -1));
	EXPECT_EQ(0, tagheap_list(&entry));
	bobs = got(tagheap_open("private", TAGHEAP_CREATE | TAGHEAP_EXCLUSIVE, 0));
	EXPECT_NE(by_id.id, tagheap_id(bobs));
	EXPECT_EQ(0, tagheap_unlink("private"));

	act_as_user(0);
	EXPECT_EQ(by_id.id, tagheap_id(got(tagheap_open_with(NULL, &by_id))));
	EXPECT_EQ(0, tagheap_unlink_id(by_id.id));
}

TEST(unnamed_heap_can_only_be_looked_at_by_its_id)
{
	struct tagheap_open by_id = {};
	struct tagheap *onlooker;

	become_user(ALICE);
	by_id.id = tagheap_id(got(tagheap_open(NULL, 0, MiB(1))));
	onlooker = got(tagheap_open_with(NULL, &by_id));
	EXPECT_EQ(0, tagheap_span(onlooker));
	EXPECT_EQ(MiB(1), figures(onlooker).limit);
	EXPECT_EQ(EROFS, errno_of(tagheap_malloc(onlooker, 1), NULL));
	EXPECT_EQ(0, wait_child(in_child(must(tagheap_check(onlooker)))));
}

struct race {
	unsigned int ready, creators, winners;
	__u64 offsets[RACERS];
	__u32 ids[RACERS];
};

static void run_race(struct race *race, int racer)
{
	struct tagheap *heap;
	void *own, *root;

	for (increment(race->ready); load(race->ready) < RACERS;)
		sched_yield();
	heap = got(tagheap_open("raced", TAGHEAP_CREATE, MiB(1)));
	own = got(tagheap_alloc(heap, 64, 0, TAGHEAP_SHARED));
	root = got(tagheap_publish(heap, "root", own));

	if (tagheap_flags(heap) & TAGHEAP_CREATED)
		increment(race->creators);
	if (root == own)
		increment(race->winners);
	race->ids[racer] = tagheap_id(heap);
	race->offsets[racer] = tagheap_offset(heap, root);
}

TEST(racers_agree_on_one_heap_and_one_root)
{
	for (__u64 rounds = soak_size(3, 200); rounds; rounds--) {
		struct race *race = shared_variable(struct race);
		pid_t racers[RACERS];

		for (int i = 0; i < RACERS; i++)
			racers[i] = in_child(run_race(race, i));
		for (int i = 0; i < RACERS; i++)
			ASSERT_EQ(0, wait_child(racers[i]));
		ASSERT_EQ(0, tagheap_unlink("raced"));

		EXPECT_EQ(1, race->creators);
		EXPECT_EQ(1, race->winners);
		for (int i = 1; i < RACERS; i++) {
			EXPECT_EQ(race->ids[0], race->ids[i]);
			EXPECT_EQ(race->offsets[0], race->offsets[i]);
		}
	}
}

TEST_F(heap, shared_block_outlives_its_maker_and_any_writer_frees_it)
{
	for (size_t bytes = 48; bytes < MiB(1); bytes *= 100) {
		struct tagheap *maker = attach_to(HEAP, 0), *other = attach_to(HEAP, 0);
		void *block = got(tagheap_alloc(maker, bytes, 0, TAGHEAP_SHARED));

		pattern_fill(block, bytes, bytes);
		block = seen_by(HEAP, maker, block);
		tagheap_close(maker);
		EXPECT_EQ(bytes, figures(HEAP).used);

		block = got(tagheap_realloc(HEAP, block, 2 * bytes));
		EXPECT_TRUE(pattern_holds(block, bytes, bytes));
		EXPECT_EQ(0, tagheap_free(other, seen_by(other, HEAP, block)));
		/* No library keeps it as a spare, so none can strand it or miss a second free. */
		EXPECT_EQ(0, figures(HEAP).used);
		EXPECT_EQ(ENOENT, errno_of(tagheap_free(HEAP, block), -1));
		tagheap_close(other);
	}
}

TEST_F(heap, named_block_stays_until_its_last_name_goes)
{
	for (size_t bytes = 48; bytes < MiB(1); bytes *= 100) {
		void *block = got(tagheap_alloc(HEAP, bytes, 0, TAGHEAP_SHARED));
		void *next = got(tagheap_alloc(HEAP, bytes, 0, TAGHEAP_SHARED));

		ASSERT_EQ(block, tagheap_publish(HEAP, "one", block));
		ASSERT_EQ(block, tagheap_publish(HEAP, "two", block));
		EXPECT_EQ(block, tagheap_publish(HEAP, "one", next));
		EXPECT_EQ(0, tagheap_free(HEAP, next));

		EXPECT_EQ(EBUSY, errno_of(tagheap_realloc(HEAP, block, MiB(2)), NULL));
		ASSERT_EQ(0, tagheap_unpublish(HEAP, "one"));
		EXPECT_EQ(EBUSY, errno_of(tagheap_free(HEAP, block), -1));
		EXPECT_EQ(ENOENT, errno_of(tagheap_lookup(HEAP, "one"), NULL));
		EXPECT_EQ(ENOENT, errno_of(tagheap_unpublish(HEAP, "one"), -1));
		ASSERT_EQ(0, tagheap_unpublish(HEAP, "two"));
		EXPECT_EQ(0, tagheap_free(HEAP, block));
	}
}

TEST_F(heap, directory_takes_only_live_shared_blocks)
{
	char *block = got(tagheap_alloc(HEAP, 64, 0, TAGHEAP_SHARED));
	__u64 offset = tagheap_offset(HEAP, block);
	char name[TAGHEAP_NAME_SIZE + 1] = {};
	int fd = tagheap_client(HEAP);

	EXPECT_NE(0, errno_of(tagheap_publish(HEAP, "x", tagheap_malloc(HEAP, 64)), NULL));
	EXPECT_TRUE(error_says("not a TAGHEAP_SHARED block"));
	EXPECT_EQ(ENOENT, errno_of(tagheap_publish(HEAP, "x", block + 16), NULL));
	EXPECT_EQ(-EINVAL, dev_entry_set(fd, "x", TAGHEAP_ENTRY_OBJECT + 1, offset));
	EXPECT_EQ(-EINVAL, dev_entry_set(fd, "", TAGHEAP_ENTRY_BLOCK, offset));
	memset(name, '\xff', TAGHEAP_NAME_SIZE);
	EXPECT_EQ(-EINVAL, dev_entry_set(fd, name, TAGHEAP_ENTRY_BLOCK, offset));
	EXPECT_EQ(-ENOENT, dev_entry_get(fd, "x"));

	EXPECT_EQ(block, tagheap_publish(HEAP, name + 1, block));
	EXPECT_EQ(block, tagheap_lookup(HEAP, name + 1));
	EXPECT_EQ(NULL, tagheap_lookup(HEAP, name + 2));
}

TEST_F(heap, quota_counts_one_clients_own_blocks)
{
	struct tagheap *other = attach_to(HEAP, 0);
	void *block;

	ASSERT_EQ(0, tagheap_set_quota(HEAP, MiB(1)));
	tagheap_free(HEAP, got(tagheap_malloc(HEAP, 100)));
	block = got(tagheap_malloc(HEAP, MiB(1)));
	EXPECT_EQ(MiB(1), figures(HEAP).held);
	EXPECT_EQ(MiB(1), figures(HEAP).quota);
	EXPECT_EQ(EDQUOT, errno_of(tagheap_malloc(HEAP, 1), NULL));
	EXPECT_EQ(EDQUOT, errno_of(tagheap_realloc(HEAP, block, MiB(1) + 1), NULL));
	EXPECT_NE(NULL, tagheap_alloc(HEAP, MiB(2), 0, TAGHEAP_SHARED));
	EXPECT_NE(NULL, tagheap_malloc(other, MiB(2)));

	/* Below what is held, it lets the client give back and no more. */
	ASSERT_EQ(0, tagheap_set_quota(HEAP, KiB(64)));
	EXPECT_EQ(block, tagheap_realloc(HEAP, block, KiB(512)));
	ASSERT_EQ(0, tagheap_free(HEAP, block));
	for (int n = 0; n < KiB(64) / 64; n++)
		ASSERT_NE(NULL, tagheap_malloc(HEAP, 64));
	EXPECT_EQ(EDQUOT, errno_of(tagheap_malloc(HEAP, 64), NULL));
	tagheap_close(other);
}

TEST_F(heap, raising_a_quota_needs_privilege)
{
	act_as_user(ALICE);
	EXPECT_EQ(0, tagheap_set_quota(HEAP, MiB(2)));
	EXPECT_EQ(0, tagheap_set_quota(HEAP, MiB(1)));
	EXPECT_EQ(EPERM, errno_of(tagheap_set_quota(HEAP, MiB(2)), -1));
	EXPECT_EQ(EPERM, errno_of(tagheap_set_quota(HEAP, UINT64_MAX), -1));
	act_as_user(0);
	EXPECT_EQ(0, tagheap_set_quota(HEAP, UINT64_MAX));
	EXPECT_NE(NULL, tagheap_malloc(HEAP, MiB(4)));
}

TEST_HARNESS_MAIN
