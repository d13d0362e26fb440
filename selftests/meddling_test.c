// SPDX-License-Identifier: GPL-2.0
/*
 * A call that waits for a lock can be killed, and the checker's ioctl reports damage.
 *
 * Needs: CONFIG_DMA_SHARED_BUFFER
 */
#include <linux/tagheap_dump.h>
#include <linux/tagheap_objects.h>
#include <signal.h>

#include "lib/harness.h"
#include "lib/library.h"

#define MEDDLER "/sys/module/tagheap_meddler/parameters/"

/* @furnished has a block at 0, a cache, a type, a stack and an object. @spare has no heap. */
FIXTURE(heaps) {
	struct client furnished, bare;
	int spare;
	__u64 object;
};

#define FD (self->furnished.fd)

static int run(int fd, struct tagheap_object_op *op)
{
	return dev_try(fd, TAGHEAP_RUN, tagheap_run, .ops = (uintptr_t)op, .count = 1, .stack = 1);
}

#define RUN(name, ...) run(FD, &(struct tagheap_object_op){ TAGHEAP_OBJ_##name, __VA_ARGS__ })

FIXTURE_SETUP(heaps)
{
	struct tagheap_object_op new = { TAGHEAP_OBJ_NEW, .type = 1 };

	require(!system("modprobe tagheap_meddler"));
	must(client_create(&self->furnished, 0));
	must(client_create(&self->bare, 0));
	self->spare = must(dev_open());
	must(dev_alloc(FD, KiB(64), 0, 0));
	must(dev_cache_create(FD, "cache", 64, 0));
	must(dev_try(FD, TAGHEAP_TYPE_REGISTER, tagheap_type, .name = "list", .slots = 1,
		     .bytes = getpagesize(), .align = getpagesize(),
		     .flags = TAGHEAP_ARRAY_OF_SLOTS));
	must(dev_try(FD, TAGHEAP_STACK_CREATE, tagheap_stack_create, .depth = 8));
	must(run(FD, &new));
	self->object = new.handle;
}

FIXTURE_TEARDOWN(heaps)
{
	must(file_write(MEDDLER "hold", "none"));
	require(!system("rmmod tagheap_meddler"));
	EXPECT_TRUE(heap_is_sound(FD));
	EXPECT_TRUE(heap_is_sound(self->bare.fd));
	EXPECT_EQ(KiB(64), dev_block_size(FD, 0));
	EXPECT_EQ(2, dev_stats(FD).blocks);
	EXPECT_EQ(1, dev_stats(FD).clients);
}

static void hold(int fd, const char *lock)
{
	must(file_write(MEDDLER "hold", "%d %s", fd, lock));
}

static bool waits_in_the_kernel(pid_t pid)
{
	char *status = got(file_read("/proc/%d/status", pid));
	bool waits = strstr(status, "State:\tD");

	free(status);
	return waits;
}

/* A call that cannot be killed hangs this, since the lock stays held. */
#define EXPECT_KILLABLE(call) do {					\
	pid_t caller_ = in_child(call);					\
									\
	EXPECT_TRUE(eventually(waits_in_the_kernel(caller_)));		\
	EXPECT_EQ(-SIGKILL, kill_child(caller_));			\
} while (0)

TEST_F(heaps, waiting_for_the_heap_or_its_dump)
{
	static const char *const locks[] = { "heap", "dump" };
	struct tagheap_op free = { TAGHEAP_OP_FREE };

	for (size_t i = 0; i < ARRAY_SIZE(locks); i++) {
		hold(FD, locks[i]);
		EXPECT_KILLABLE(dev_try(self->spare, TAGHEAP_ATTACH, tagheap_attach,
					.fd = self->furnished.heap_fd));
		EXPECT_KILLABLE(dev_quota(FD, 0));
		EXPECT_KILLABLE(dev_alloc(FD, 100, 0, 0));
		EXPECT_KILLABLE(dev_free(FD, 0));
		EXPECT_KILLABLE(dev_resize(FD, 0, 100, 0));
		EXPECT_KILLABLE(dev_batch(FD, &free, 1, NULL));
		EXPECT_KILLABLE(dev_cache_create(FD, "another", 64, 0));
		EXPECT_KILLABLE(dev_cache_destroy(FD, 1));
		EXPECT_KILLABLE(dev_entry_set(FD, "name", TAGHEAP_ENTRY_OBJECT, self->object));
		EXPECT_KILLABLE(dev_entry_get(FD, "name"));
		EXPECT_KILLABLE(dev_try(FD, TAGHEAP_CHECK, tagheap_check));
		EXPECT_KILLABLE(dev_try(FD, TAGHEAP_TYPE_REGISTER, tagheap_type, .name = "new"));
		EXPECT_KILLABLE(dev_try(FD, TAGHEAP_TYPE_FIND, tagheap_type, .id = 1));
		EXPECT_KILLABLE(dev_try(FD, TAGHEAP_STACK_CREATE, tagheap_stack_create,
					.depth = 1));
		EXPECT_KILLABLE(dev_try(FD, TAGHEAP_STACK_DESTROY, tagheap_stack_destroy,
					.stack = 1));
		EXPECT_KILLABLE(RUN(POP));
		EXPECT_KILLABLE(dev_try(FD, TAGHEAP_COLLECT, tagheap_collect));
		EXPECT_KILLABLE(dev_try(FD, TAGHEAP_COMPACT, tagheap_compact));
		EXPECT_KILLABLE(dev_try(FD, TAGHEAP_OBJECT_STATS, tagheap_object_stats));
		EXPECT_KILLABLE(dev_try(FD, TAGHEAP_OBJECT_EXPORT, tagheap_object_export,
					.handle = self->object));
		EXPECT_KILLABLE(dev_try(FD, TAGHEAP_EXPORT, tagheap_export));
		EXPECT_KILLABLE(dev_trim(FD));
	}
	EXPECT_KILLABLE(dev_try(FD, TAGHEAP_DUMP, tagheap_dump));
}

TEST_F(heaps, waiting_for_growth)
{
	hold(self->bare.fd, "grow");
	EXPECT_KILLABLE(dev_alloc(self->bare.fd, 100, 0, 0));
	EXPECT_KILLABLE(dev_alloc(self->bare.fd, 100, 0, TAGHEAP_SHARED));
	EXPECT_KILLABLE(dev_trim(self->bare.fd));
	EXPECT_KILLABLE(dev_try(self->bare.fd, TAGHEAP_EXPORT, tagheap_export));
	EXPECT_KILLABLE(dev_try(self->bare.fd, TAGHEAP_TYPE_REGISTER, tagheap_type, .name = "new"));
	EXPECT_KILLABLE(dev_try(self->bare.fd, TAGHEAP_STACK_CREATE, tagheap_stack_create,
				.depth = 1));

	hold(FD, "grow");
	EXPECT_KILLABLE(dev_resize(FD, 0, MiB(1), 0));
	EXPECT_KILLABLE(RUN(NEW, .type = 1, .number = 1000));
	EXPECT_KILLABLE(dev_try(FD, TAGHEAP_COMPACT, tagheap_compact));
}

TEST_F(heaps, waiting_for_the_object_tables)
{
	hold(FD, "tables");
	EXPECT_KILLABLE(RUN(NEW, .type = 1, .number = 1000));
	EXPECT_KILLABLE(RUN(PIN));
	EXPECT_KILLABLE(dev_try(FD, TAGHEAP_OBJECT_EXPORT, tagheap_object_export,
				.handle = self->object));
	EXPECT_KILLABLE(dev_trim(FD));
}

TEST_F(heaps, waiting_for_another_join)
{
	hold(self->spare, "join");
	EXPECT_KILLABLE(dev_try(self->spare, TAGHEAP_OPEN, tagheap_open));
	EXPECT_KILLABLE(dev_try(self->spare, TAGHEAP_ATTACH, tagheap_attach,
				.fd = self->furnished.heap_fd));
}

TEST_F(heaps, damage_is_reported)
{
	static const char *const faults[][2] = {
		{ "holes", "the count of holes is wrong" },
		{ "objects", "the totals of the objects are wrong" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		struct tagheap_check check = {};

		must(file_write(MEDDLER "damage", "%d %s", FD, faults[i][0]));
		EXPECT_EQ(-EUCLEAN, dev_ioctl(FD, TAGHEAP_CHECK, &check));
		EXPECT_STREQ(faults[i][1], check.out_fault);
		must(file_write(MEDDLER "damage", "%d %s", FD, faults[i][0]));
	}
}

TEST_HARNESS_MAIN
