// SPDX-License-Identifier: GPL-2.0
/*
 * What a client must not see or change: other heaps, other users, old data, the kernel.
 *
 * Needs: CONFIG_USER_NS
 */
#include <fcntl.h>
#include <linux/tagheap_objects.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/fixture.h"

#define ALICE	1000
#define BOB	1001

HEAP_FIXTURE(own, .minimum = MiB(1), .limit = MiB(16));

TEST(new_pages_hold_no_old_data)
{
	for (int round = 0; round < 4; round++) {
		struct tagheap_open how = { .flags = round % 2 ? TAGHEAP_CONTIGUOUS : 0 };
		struct client heap;

		must(client_open(&heap, how));
		for (__u64 bytes = KiB(64); bytes <= MiB(4); bytes *= 4) {
			char *block = heap.base + must(dev_alloc(heap.fd, bytes, 0, 0));

			ASSERT_TRUE(all_bytes_are(block, bytes, 0));
			memset(block, 0xa5, bytes);
		}
		client_close(&heap);
		ASSERT_TRUE(eventually(!heap_exists(heap.id)));
	}
}

TEST_F(own, heaps_share_nothing)
{
	__s64 ours = must(dev_alloc(FD, MiB(4), 0, 0));
	struct client other;

	pattern_fill(AT(ours), MiB(4), 1);
	must(client_create(&other, 0));
	EXPECT_EQ(-ENOENT, dev_free(other.fd, ours));
	EXPECT_EQ(SIGBUS, read_signal(other.base + ours));

	ASSERT_EQ(ours, dev_alloc(other.fd, MiB(4), 0, TAGHEAP_ZERO));
	memset(other.base + ours, 0xa5, MiB(4));
	must(dev_free(other.fd, ours));
	must(dev_trim(other.fd));
	EXPECT_TRUE(pattern_holds(AT(ours), MiB(4), 1));
}

TEST_F(own, read_only_descriptor_gives_no_way_to_write)
{
	int heap_fd = must(dev_descriptor(FD, TAGHEAP_READ_ONLY)), memory;
	struct client reader;
	char path[32];

	become_user(ALICE);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", heap_fd);
	EXPECT_GT(0, open(path, O_RDWR));
	fchmod(heap_fd, 0666);
	EXPECT_GT(0, open(path, O_RDWR));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, MiB(1), PROT_READ | PROT_WRITE, MAP_SHARED, heap_fd, 0));
	EXPECT_GT(0, write(heap_fd, "x", 1));

	ASSERT_EQ(0, client_attach(&reader, heap_fd));
	EXPECT_EQ(TAGHEAP_READ_ONLY, reader.flags);
	EXPECT_EQ(-EROFS, dev_descriptor(reader.fd, 0));
	EXPECT_EQ(-EACCES, or_errno(mprotect(reader.base, MiB(1), PROT_READ | PROT_WRITE)));
	EXPECT_EQ(SIGSEGV, write_signal(reader.base));
	EXPECT_EQ(-EROFS, dev_batch(reader.fd, &(struct tagheap_op){ TAGHEAP_OP_ALLOC, .bytes = 1 },
				    1, NULL));

	/* A debugger's write goes past a mapping's protection, if it can be copied. */
	memory = must(open("/proc/self/mem", O_RDWR));
	EXPECT_GT(0, pwrite(memory, "x", 1, (uintptr_t)reader.base));
	EXPECT_EQ(0, *AT(0));
}

FIXTURE(alice) {
	struct client heap, nameless;
};

FIXTURE_SETUP(alice)
{
	act_as_user(ALICE);
	must(client_open(&self->heap,
			 (struct tagheap_open){ .name = "diary", .flags = TAGHEAP_CREATE }));
	must(client_create(&self->nameless, 0));
}

FIXTURE_TEARDOWN(alice)
{
	act_as_user(ALICE);
	EXPECT_EQ(0, dev_unlink("diary"));
}

/* Whether the caller is turned away from Alice's heaps, every way. */
static bool cannot_find(__u32 named, __u32 nameless)
{
	const struct tagheap_open ways[] = {
		{ .name = "diary" }, { .id = named }, { .id = nameless },
		{ .id = named, .flags = TAGHEAP_READ_ONLY },
	};
	struct client heap;

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
		if (client_open(&heap, ways[i]) != (ways[i].id ? -EPERM : -ENOENT))
			return false;
	return !heap_exists(named) && !heap_exists(nameless) &&
	       dev_unlink("diary") == -ENOENT &&
	       dev_try(dev_open(), TAGHEAP_UNLINK, tagheap_unlink, .id = named) == -EPERM;
}

TEST_F(alice, heaps_are_hidden_from_another_user)
{
	struct client bobs;

	EXPECT_TRUE(heap_exists(self->heap.id));
	act_as_user(BOB);
	EXPECT_TRUE(cannot_find(self->heap.id, self->nameless.id));

	ASSERT_EQ(0, client_open(&bobs, (struct tagheap_open){
		.name = "diary", .flags = TAGHEAP_CREATE | TAGHEAP_EXCLUSIVE }));
	EXPECT_NE(self->heap.id, bobs.id);
	EXPECT_EQ(0, dev_unlink("diary"));
}

/* Anyone can have every capability in a namespace of their own. */
TEST_F(alice, user_namespace_gives_no_privilege)
{
	pid_t child = must(fork());

	if (!child) {
		act_as_user(0);
		become_user(BOB);
		must(unshare(CLONE_NEWUSER));
		EXPECT_TRUE(cannot_find(self->heap.id, self->nameless.id));
		EXPECT_EQ(-EPERM, dev_try(dev_open(), TAGHEAP_OPEN, tagheap_open,
					  .policy = TAGHEAP_IMPLICIT));
		EXPECT_EQ(0, dev_quota(FD, KiB(64)));
		EXPECT_EQ(-EPERM, dev_quota(FD, KiB(128)));
		_exit(0);
	}
	EXPECT_EQ(0, wait_child(child));
}

/* Otherwise any of her processes could read what one of them meant to keep to itself. */
TEST_F(alice, id_of_a_nameless_heap_gives_only_its_figures)
{
	int fd = must(dev_open());

	ASSERT_EQ(0, dev_try(fd, TAGHEAP_OPEN, tagheap_open, .id = self->nameless.id));
	EXPECT_TRUE(heap_is_sound(fd));
	EXPECT_EQ(-EROFS, dev_descriptor(fd, TAGHEAP_READ_ONLY));
	EXPECT_EQ(-EROFS, dev_alloc(fd, 16, 0, 0));
	EXPECT_EQ(-EROFS, dev_entry_get(fd, "any"));
	EXPECT_EQ(-EROFS, dev_batch(fd, NULL, 0, NULL));
	EXPECT_EQ(-EROFS, dev_try(fd, TAGHEAP_STACK_CREATE, tagheap_stack_create, .depth = 8));
}

TEST_F(alice, heaps_are_open_to_the_administrator)
{
	struct client heap;

	act_as_user(0);
	EXPECT_TRUE(heap_exists(self->heap.id));
	ASSERT_EQ(0, client_open(&heap, (struct tagheap_open){ .id = self->nameless.id }));
	EXPECT_EQ(0, dev_alloc(heap.fd, 16, 0, 0));
}

static bool padded_with_zeroes(const char *name)
{
	size_t length = strnlen(name, TAGHEAP_NAME_SIZE);

	return all_bytes_are(name + length, TAGHEAP_NAME_SIZE - length, 0);
}

/* What follows a name's NUL is the caller's stack, which others have no business with. */
TEST_F(own, bytes_after_a_name_are_dropped)
{
	struct tagheap_open how = { .flags = TAGHEAP_CREATE, .name = "short\0secret" };
	struct tagheap_type type = { .bytes = 16, .name = "short\0secret" }, found = {};
	struct tagheap_list list = {};
	struct client named;

	must(client_open(&named, how));
	list.after = named.id - 1;
	memset(list.out_name, 0xa5, sizeof(list.out_name));
	must(dev_ioctl(FD, TAGHEAP_LIST, &list));
	EXPECT_TRUE(padded_with_zeroes(list.out_name));
	EXPECT_EQ(0, dev_unlink("short"));

	must(dev_ioctl(FD, TAGHEAP_TYPE_REGISTER, &type));
	found.id = type.id;
	must(dev_ioctl(FD, TAGHEAP_TYPE_FIND, &found));
	EXPECT_TRUE(padded_with_zeroes(found.name));
}

/* The debug kernel fills new stack variables with 0xfe. */
static bool free_of_kernel_data(const void *data, size_t bytes)
{
	for (const __u32 *word = data; bytes; word++, bytes -= sizeof(*word))
		if (*word == 0xfefefefe || *word == 0xa5a5a5a5 ||
		    (*word >> 16 == 0xffff && *word != ~0U))
			return false;
	return true;
}

/* Outputs start as 0xa5, so that one that is not set shows as well. */
#define EXPECT_CLEAN(request, type, first_output, ...) do {			\
	struct type arg = { __VA_ARGS__ };					\
	size_t inputs = offsetof(struct type, first_output);			\
										\
	memset((char *)&arg + inputs, 0xa5, sizeof(arg) - inputs);		\
	EXPECT_EQ(0, dev_ioctl(FD, request, &arg));				\
	EXPECT_TRUE(free_of_kernel_data(&arg, sizeof(arg))) TH_LOG(#request);	\
} while (0)

TEST_F(own, results_are_whole_and_hold_nothing_of_the_kernel)
{
	int cache = must(dev_cache_create(FD, "cache", 64, 0));

	EXPECT_CLEAN(TAGHEAP_LIST, tagheap_list, out_id);
	EXPECT_CLEAN(TAGHEAP_STATS, tagheap_stats, clients);
	EXPECT_CLEAN(TAGHEAP_ALLOC, tagheap_alloc, out_offset, .bytes = 5000);
	EXPECT_CLEAN(TAGHEAP_RESIZE, tagheap_resize, out_offset, .bytes = 9000);
	EXPECT_CLEAN(TAGHEAP_INFO, tagheap_info, out_bytes);
	EXPECT_CLEAN(TAGHEAP_CACHE_ALLOC, tagheap_cache_alloc, out_offset, .cache = cache);
	EXPECT_CLEAN(TAGHEAP_TRIM, tagheap_trim, out_bytes);
	EXPECT_CLEAN(TAGHEAP_OBJECT_STATS, tagheap_object_stats, types);
	EXPECT_CLEAN(TAGHEAP_COLLECT, tagheap_collect, out_objects);
	EXPECT_CLEAN(TAGHEAP_COMPACT, tagheap_compact, out_moved);
}

TEST_HARNESS_MAIN
