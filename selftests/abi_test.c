// SPDX-License-Identifier: GPL-2.0
/*
 * What every ioctl has in common: numbers, sizes, reserved fields and the order of checks.
 *
 * Needs: CONFIG_DEBUG_FS CONFIG_DMA_SHARED_BUFFER
 */
#include <linux/tagheap_dump.h>
#include <linux/tagheap_objects.h>
#include <stdint.h>
#include <sys/mman.h>

#include "lib/fixture.h"

enum need {
	ANY_CLIENT,
	NO_HEAP,
	HEAP,
	WRITABLE_HEAP,
};

struct command {
	const char *name;
	unsigned long request;
	size_t size, documented_size;
	unsigned int documented_number;
	enum need need;
	/* Where a 32-bit field is whose top bit has no meaning; 0 if there is none. */
	size_t flags, reserved;
};

#define COMMAND(request, number, type, size, need, flags, reserved) \
	{ #request, TAGHEAP_##request, sizeof(struct tagheap_##type), size, number, need, \
	  flags, reserved }

/* The figures are spelled out, so that a change to the header cannot pass unseen. */
static const struct command commands[] = {
	COMMAND(OPEN,		0x00, open,		112, NO_HEAP,		4, 0),
	COMMAND(ATTACH,		0x01, attach,		24,  NO_HEAP,		0, 0),
	COMMAND(DESCRIPTOR,	0x02, descriptor,	16,  HEAP,		4, 12),
	COMMAND(UNLINK,		0x03, unlink,		72,  ANY_CLIENT,	0, 0),
	COMMAND(LIST,		0x04, list,		104, ANY_CLIENT,	0, 0),
	COMMAND(QUOTA,		0x05, quota,		16,  HEAP,		0, 4),
	COMMAND(ALLOC,		0x10, alloc,		40,  WRITABLE_HEAP,	4, 0),
	COMMAND(FREE,		0x11, free,		16,  WRITABLE_HEAP,	0, 4),
	COMMAND(RESIZE,		0x12, resize,		40,  WRITABLE_HEAP,	4, 0),
	COMMAND(INFO,		0x13, info,		32,  HEAP,		0, 0),
	COMMAND(CACHE_CREATE,	0x14, cache_create,	80,  WRITABLE_HEAP,	0, 0),
	COMMAND(CACHE_ALLOC,	0x15, cache_alloc,	24,  WRITABLE_HEAP,	0, 12),
	COMMAND(CACHE_DESTROY,	0x16, cache_destroy,	8,   WRITABLE_HEAP,	0, 0),
	COMMAND(BATCH,		0x17, batch,		24,  HEAP,		0, 20),
	COMMAND(EXPORT,		0x18, export,		32,  WRITABLE_HEAP,	4, 28),
	COMMAND(ENTRY_SET,	0x20, entry,		80,  WRITABLE_HEAP,	0, 0),
	COMMAND(ENTRY_GET,	0x21, entry,		80,  HEAP,		0, 0),
	COMMAND(ENTRY_REMOVE,	0x22, entry,		80,  WRITABLE_HEAP,	0, 0),
	COMMAND(STATS,		0x30, stats,		160, HEAP,		0, 0),
	COMMAND(CHECK,		0x31, check,		80,  HEAP,		0, 4),
	COMMAND(TRIM,		0x32, trim,		16,  WRITABLE_HEAP,	0, 4),
	COMMAND(TYPE_REGISTER,	0x40, type,		112, WRITABLE_HEAP,	0, 0),
	COMMAND(TYPE_FIND,	0x41, type,		112, HEAP,		0, 0),
	COMMAND(STACK_CREATE,	0x42, stack_create,	16,  HEAP,		0, 12),
	COMMAND(STACK_DESTROY,	0x43, stack_destroy,	8,   HEAP,		0, 0),
	COMMAND(RUN,		0x44, run,		24,  HEAP,		0, 0),
	COMMAND(COLLECT,	0x45, collect,		24,  WRITABLE_HEAP,	0, 4),
	COMMAND(COMPACT,	0x46, compact,		24,  WRITABLE_HEAP,	0, 4),
	COMMAND(OBJECT_STATS,	0x47, object_stats,	96,  HEAP,		0, 0),
	COMMAND(OBJECT_EXPORT,	0x48, object_export,	32,  WRITABLE_HEAP,	4, 28),
	COMMAND(DUMP,		0x50, dump,		16,  HEAP,		0, 0),
};

#define for_each_command() \
	for (const struct command *command = commands; \
	     command < commands + ARRAY_SIZE(commands); command++)

#define EXPECT_RESULT(expected, command, seen) do {			\
	EXPECT_EQ(expected, seen) TH_LOG("%s", (command)->name);	\
} while (0)

union argument {
	__u32 size;
	__u32 words[128];
	char bytes[512];
};

HEAP_FIXTURE(abi, .limit = MiB(4));

/* Issue @command on a client that it suits: @joined, or one that has no heap. */
static int issue(const struct command *command, int joined, void *arg)
{
	int fd = must(command->need == NO_HEAP ? dev_open() : dup(joined));
	int result = dev_call(fd, command->request, arg);

	close(fd);
	return result;
}

/* Two pages, of which the second cannot be touched. Returns the end of the first. */
static char *guarded_end(void)
{
	size_t page = getpagesize();
	char *start = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	must(mprotect(start + page, page, PROT_NONE));
	return start + page;
}

TEST(numbers_and_sizes)
{
	for_each_command() {
		EXPECT_RESULT(0xb900 | command->documented_number, command, command->request);
		EXPECT_RESULT(command->documented_size, command, command->size);
	}
	EXPECT_EQ(32, sizeof(struct tagheap_op));
	EXPECT_EQ(32, sizeof(struct tagheap_object_op));
}

TEST_F(abi, unknown_requests)
{
	static const unsigned long requests[] = {
		0, TAGHEAP_IOCTL(0x0f), TAGHEAP_IOCTL(0x1f), TAGHEAP_IOCTL(0xff),
		_IO(0xb8, 0x30), _IO(0xba, 0x30), _IOWR(0xb9, 0x30, struct tagheap_stats), ~0U,
	};
	struct tagheap_stats stats = {};

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		EXPECT_EQ(-ENOTTY, dev_ioctl(FD, requests[i], &stats));
		EXPECT_EQ(-ENOTTY, dev_call(FD, requests[i], NULL));
	}
}

TEST_F(abi, short_argument)
{
	for_each_command() {
		EXPECT_RESULT(-EINVAL, command, issue(command, FD, &(union argument){}));
		EXPECT_RESULT(-EINVAL, command,
			      issue(command, FD, &(union argument){ .size = command->size - 1 }));
	}
}

TEST_F(abi, longer_argument_with_a_zero_tail)
{
	for_each_command() {
		union argument exact = { .size = command->size };
		union argument longer = { .size = command->size + 64 };

		EXPECT_RESULT(issue(command, FD, &exact), command, issue(command, FD, &longer));
		EXPECT_RESULT(command->size + 64, command, longer.size);
		EXPECT_TRUE(all_bytes_are(longer.bytes + command->size, 64, 0));
	}
}

TEST_F(abi, longer_argument_with_unknown_fields)
{
	for_each_command() {
		union argument arg = { .size = command->size + 64 };

		arg.bytes[arg.size - 1] = 1;
		EXPECT_RESULT(-E2BIG, command, issue(command, FD, &arg));
	}
}

/* A caller must not be able to make the kernel scan gigabytes of zeroes. */
TEST_F(abi, huge_argument)
{
	__u32 *arg = calloc(1, MiB(1));

	*arg = MiB(1);
	for_each_command()
		EXPECT_RESULT(-E2BIG, command, issue(command, FD, arg));
}

TEST_F(abi, unknown_flags_and_reserved_fields)
{
	for_each_command() {
		const size_t fields[] = { command->flags, command->reserved };

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
			union argument arg = { .size = command->size };

			if (!fields[i])
				continue;
			arg.words[fields[i] / sizeof(__u32)] = 1U << 31;
			EXPECT_RESULT(-EOPNOTSUPP, command, issue(command, FD, &arg));
		}
	}
}

TEST_F(abi, unreadable_argument)
{
	char *end = guarded_end();

	for_each_command() {
		__u32 *cut_short = (__u32 *)(end - command->size) + 1;

		*cut_short = command->size;
		EXPECT_RESULT(-EFAULT, command, issue(command, FD, NULL));
		EXPECT_RESULT(-EFAULT, command, issue(command, FD, (void *)-4096L));
		EXPECT_RESULT(-EFAULT, command, issue(command, FD, cut_short));
	}
}

TEST_F(abi, unreadable_tail)
{
	for_each_command() {
		__u32 *arg = (__u32 *)(guarded_end() - command->size);

		*arg = command->size + 8;
		EXPECT_RESULT(-EFAULT, command, issue(command, FD, arg));
	}
}

/* Short and long arrays are copied in different ways. */
TEST_F(abi, unusable_array_runs_nothing)
{
	size_t page = getpagesize();
	char *end = guarded_end();
	struct tagheap_op *ops = (void *)(end - page);

	must(dev_try(FD, TAGHEAP_STACK_CREATE, tagheap_stack_create, .depth = 32));
	for (size_t i = 0; i < page / sizeof(*ops); i++)
		ops[i] = (struct tagheap_op){ TAGHEAP_OP_ALLOC, .bytes = 16 };
	must(mprotect(ops, page, PROT_READ));

	for (__u32 count = 1; count <= 16; count *= 16) {
		for (void *array = ops; array <= (void *)end; array += page) {
			EXPECT_EQ(-EFAULT, dev_batch(FD, array, count, NULL));
			EXPECT_EQ(-EFAULT, dev_try(FD, TAGHEAP_RUN, tagheap_run, .stack = 1,
						   .ops = (uintptr_t)array, .count = count));
		}
	}
	EXPECT_EQ(0, dev_stats(FD).blocks);
}

TEST_F(abi, short_reads_of_a_dump_and_endless_mappings)
{
	struct tagheap_dump dump = {};

	must(dev_ioctl(FD, TAGHEAP_DUMP, &dump));
	EXPECT_EQ(8, read(dump.out_fd, guarded_end() - 8, 64));
	EXPECT_EQ(-EFAULT, or_errno(read(dump.out_fd, guarded_end(), 64)));

	for (size_t length = 1ULL << 46; length; length *= 2)
		EXPECT_EQ(MAP_FAILED, mmap(NULL, length - MiB(1), PROT_READ, MAP_SHARED,
					   self->heap.heap_fd, 0));
}

TEST_F(abi, only_the_heaps_blocks_have_names)
{
	__s64 own = must(dev_alloc(FD, 16, 0, 0));
	struct tagheap_op free = { TAGHEAP_OP_FREE_MANY, .mask = 3 };

	EXPECT_EQ(-EINVAL, dev_entry_set(FD, "own", TAGHEAP_ENTRY_BLOCK, own));
	free.offset = must(dev_alloc(FD, 16, 0, TAGHEAP_SHARED));
	must(dev_alloc(FD, 16, 0, TAGHEAP_SHARED));
	must(dev_entry_set(FD, "shared", TAGHEAP_ENTRY_BLOCK, free.offset));
	EXPECT_EQ(-EBUSY, dev_batch(FD, &free, 1, NULL));
	EXPECT_EQ(3, dev_stats(FD).blocks);
}

TEST_F(abi, nothing_past_the_argument_is_touched)
{
	char *end = guarded_end();

	for_each_command() {
		union argument arg = { .size = command->size };
		void *last = memcpy(end - command->size, &arg, command->size);

		EXPECT_RESULT(issue(command, FD, &arg), command, issue(command, FD, last));
	}
}

/* Issue an ioctl whose argument can be read, but whose results cannot be written. */
static int issue_read_only(int fd, unsigned long request, const void *arg, __u32 size)
{
	__u32 *copy = memcpy(guarded_end() - getpagesize(), arg, size);

	*copy = size;
	must(mprotect(copy, getpagesize(), PROT_READ));
	return dev_call(fd, request, copy);
}

#define try_read_only(fd, request, type, ...) \
	issue_read_only(fd, request, &(struct type){ __VA_ARGS__ }, sizeof(struct type))

TEST_F(abi, unwritable_result_leaves_no_block)
{
	int cache = must(dev_cache_create(FD, "cache", 64, 0));

	EXPECT_EQ(-EFAULT, try_read_only(FD, TAGHEAP_ALLOC, tagheap_alloc, .bytes = 64));
	EXPECT_EQ(-EFAULT, try_read_only(FD, TAGHEAP_ALLOC, tagheap_alloc, .bytes = 5000));
	EXPECT_EQ(-EFAULT, try_read_only(FD, TAGHEAP_ALLOC, tagheap_alloc, .bytes = 5000,
					 .flags = TAGHEAP_SHARED));
	EXPECT_EQ(-EFAULT, try_read_only(FD, TAGHEAP_CACHE_ALLOC, tagheap_cache_alloc,
					 .cache = cache));
	EXPECT_EQ(0, dev_stats(FD).blocks);
}

TEST_F(abi, unwritable_result_moves_no_block)
{
	__s64 block = must(dev_alloc(FD, KiB(4), 0, 0));

	must(dev_alloc(FD, KiB(4), 0, 0));
	EXPECT_EQ(-EFAULT, try_read_only(FD, TAGHEAP_RESIZE, tagheap_resize, .offset = block,
					 .bytes = KiB(64)));
	EXPECT_EQ(KiB(4), dev_block_size(FD, block));
}

TEST_F(abi, unwritable_result_leaves_no_cache)
{
	char *slabs;

	EXPECT_EQ(-EFAULT, try_read_only(FD, TAGHEAP_CACHE_CREATE, tagheap_cache_create,
					 .bytes = 64, .name = "stillborn"));
	slabs = debugfs_read(self->heap.id, "slabs");
	ASSERT_NE(NULL, slabs);
	EXPECT_EQ(NULL, strstr(slabs, "stillborn"));
}

TEST_F(abi, unwritable_result_leaves_no_descriptor)
{
	__s64 block = must(dev_alloc(FD, KiB(64), KiB(64), 0));
	int lowest = must(dup(FD));

	close(lowest);
	EXPECT_EQ(-EFAULT, try_read_only(FD, TAGHEAP_DESCRIPTOR, tagheap_descriptor));
	EXPECT_EQ(-EFAULT, try_read_only(FD, TAGHEAP_EXPORT, tagheap_export, .offset = block));
	EXPECT_EQ(lowest, dup(FD));
	EXPECT_EQ(block, dev_resize(FD, block, KiB(32), 0));
}

TEST_F(abi, unwritable_result_joins_no_heap)
{
	int fd = must(dev_open()), heaps = heap_count();

	EXPECT_EQ(-EFAULT, try_read_only(fd, TAGHEAP_OPEN, tagheap_open));
	EXPECT_EQ(-EFAULT, try_read_only(fd, TAGHEAP_OPEN, tagheap_open, .name = "stillborn",
					 .flags = TAGHEAP_CREATE));
	EXPECT_EQ(-EFAULT, try_read_only(fd, TAGHEAP_ATTACH, tagheap_attach,
					 .fd = self->heap.heap_fd));
	EXPECT_EQ(-ENOTCONN, dev_try(fd, TAGHEAP_STATS, tagheap_stats));
	EXPECT_EQ(-ENOENT, dev_unlink("stillborn"));
	EXPECT_GE(heaps, heap_count());
	EXPECT_EQ(1, dev_stats(FD).clients);
}

TEST(client_without_a_heap)
{
	int fd = must(dev_open());

	for_each_command() {
		union argument arg = { .size = command->size };

		if (command->need >= HEAP)
			EXPECT_RESULT(-ENOTCONN, command, dev_call(fd, command->request, &arg));
	}
}

TEST_F(abi, client_joins_only_once)
{
	EXPECT_EQ(-EISCONN, dev_try(FD, TAGHEAP_OPEN, tagheap_open));
	EXPECT_EQ(-EISCONN, dev_try(FD, TAGHEAP_ATTACH, tagheap_attach, .fd = self->heap.heap_fd));
}

TEST_F(abi, read_only_client)
{
	struct client reader;

	must(client_attach(&reader, must(dev_descriptor(FD, TAGHEAP_READ_ONLY))));
	for_each_command() {
		union argument arg = { .size = command->size };

		if (command->need == WRITABLE_HEAP)
			EXPECT_RESULT(-EROFS, command, dev_call(reader.fd, command->request, &arg));
	}
}

TEST_F(abi, each_file_has_one_job)
{
	int heap_fd = self->heap.heap_fd;
	char byte;

	EXPECT_EQ(MAP_FAILED, mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, FD, 0));
	EXPECT_EQ(ENODEV, errno);
	EXPECT_EQ(-EINVAL, or_errno(read(FD, &byte, 1)));
	EXPECT_EQ(-EINVAL, or_errno(write(FD, "", 1)));
	for_each_command() {
		union argument arg = { .size = command->size };

		EXPECT_RESULT(-ENOTTY, command, dev_call(heap_fd, command->request, &arg));
	}
}

TEST_HARNESS_MAIN
