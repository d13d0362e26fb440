// SPDX-License-Identifier: GPL-2.0
/* TAGHEAP_BATCH. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "lib/fixture.h"
#include "lib/library.h"

#define OP(operation, ...) ((struct tagheap_op){ .code = TAGHEAP_OP_##operation, __VA_ARGS__ })

HEAP_FIXTURE(batch, .limit = MiB(64));

/* Run one operation, which gets its results. */
static int run(int fd, struct tagheap_op *op)
{
	__u32 done = -1;
	int err = dev_batch(fd, op, 1, &done);

	require(done == !err);
	return err;
}

static void fill(struct tagheap_op *ops, size_t count, struct tagheap_op op)
{
	while (count--)
		ops[count] = op;
}

static struct tagheap_op *map_ops(size_t count)
{
	void *ops = mmap(NULL, count * sizeof(struct tagheap_op), PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(ops != MAP_FAILED);
	return ops;
}

/* The single ioctl for an operation. Returns an offset, 0 or an error. */
static __s64 run_alone(int fd, const struct tagheap_op *op)
{
	if (op->code == TAGHEAP_OP_FREE)
		return dev_free(fd, op->offset);
	if (op->code == TAGHEAP_OP_RESIZE)
		return dev_resize(fd, op->offset, op->bytes, op->flags);
	return dev_alloc(fd, op->bytes, 1ULL << op->align_order, op->flags);
}

TEST(same_results_as_single_ioctls)
{
	const struct tagheap_open fixed = { .minimum = MiB(1), .limit = MiB(1) };
	struct client batched, single;
	struct rng rng = rng_seed(1);
	__u64 offsets[200] = {};

	must(client_open(&batched, fixed));
	must(client_open(&single, fixed));
	for (__u64 steps = soak_size(1500, 200000); steps; steps--) {
		__u64 *offset = &offsets[rng_below(&rng, ARRAY_SIZE(offsets))];
		struct tagheap_op op = { .code = TAGHEAP_OP_ALLOC + rng_below(&rng, 3) };
		__s64 expected;

		/* Stale offsets and a heap that fills up bring the errors. */
		if (op.code != TAGHEAP_OP_ALLOC)
			op.offset = *offset;
		else if (!rng_below(&rng, 4))
			op = OP(ALLOC, .align_order = rng_below(&rng, 14), .flags = TAGHEAP_SHARED);
		if (op.code != TAGHEAP_OP_FREE)
			op.bytes = rng_size(&rng, KiB(64)) - 1;

		expected = run_alone(single.fd, &op);
		ASSERT_EQ(expected < 0 ? expected : 0, run(batched.fd, &op));
		if (expected >= 0 && op.code != TAGHEAP_OP_FREE) {
			ASSERT_EQ(expected, op.offset);
			ASSERT_EQ(dev_block_size(single.fd, expected), op.bytes);
			*offset = op.offset;
		}
	}
	EXPECT_EQ(dev_stats(single.fd).used, dev_stats(batched.fd).used);
	EXPECT_TRUE(heap_is_sound(batched.fd));
}

TEST_F(batch, every_operation_in_one_call)
{
	__u32 cache = must(dev_cache_create(FD, "cache", 40, 0)), done;
	__u64 dirty = must(dev_alloc(FD, MiB(1), 0, 0)), moved = must(dev_alloc(FD, 64, 0, 0));
	struct tagheap_op ops[] = {
		OP(FREE, .offset = dirty),
		OP(ALLOC, .bytes = KiB(512), .align_order = 12, .flags = TAGHEAP_ZERO),
		OP(ALLOC, .cache = cache, .flags = TAGHEAP_ZERO),
		OP(INFO, .offset = moved),
		OP(RESIZE, .offset = moved, .bytes = 5000, .flags = TAGHEAP_ZERO),
		OP(ALLOC_MANY, .bytes = 100, .flags = TAGHEAP_ZERO),
	};

	memset(AT(dirty), 0xa5, MiB(1));
	pattern_fill(AT(moved), 64, 1);
	ASSERT_EQ(0, dev_batch(FD, ops, ARRAY_SIZE(ops), &done));
	EXPECT_EQ(ARRAY_SIZE(ops), done);

	EXPECT_EQ(0, ops[1].offset % 4096);
	EXPECT_TRUE(all_bytes_are(AT(ops[1].offset), KiB(512), 0));
	EXPECT_EQ(48, ops[2].bytes);
	EXPECT_TRUE(all_bytes_are(AT(ops[2].offset), 48, 0));
	EXPECT_EQ(64, ops[3].bytes);
	EXPECT_EQ(4, ops[3].align_order);
	EXPECT_EQ(TAGHEAP_SMALL, ops[3].flags);
	EXPECT_TRUE(pattern_holds(AT(ops[4].offset), 64, 1));
	EXPECT_TRUE(all_bytes_are(AT(ops[4].offset + 64), ops[4].bytes - 64, 0));
	EXPECT_TRUE(all_bytes_are(AT(ops[5].offset), __builtin_popcountll(ops[5].mask) * 112, 0));
}

TEST_F(batch, stops_at_the_first_failure_wherever_that_is)
{
	struct tagheap_op ops[600];

	for (__u32 bad = 0, done; bad < ARRAY_SIZE(ops); bad += bad < 70 ? 1 : 31) {
		fill(ops, ARRAY_SIZE(ops), OP(ALLOC, .bytes = 20));
		ops[bad] = OP(FREE, .offset = 8);
		ASSERT_EQ(-ENOENT, dev_batch(FD, ops, ARRAY_SIZE(ops), &done));
		ASSERT_EQ(bad, done);
		ASSERT_EQ(bad, dev_stats(FD).blocks);
		ASSERT_EQ(20, ops[bad + 1].bytes);

		for (__u32 i = 0; i < bad; i++)
			ops[i] = OP(FREE, .offset = ops[i].offset);
		ASSERT_EQ(0, dev_batch(FD, ops, bad, &done));
		ASSERT_EQ(bad, done);
	}
}

TEST_F(batch, bad_operations)
{
	struct tagheap_op *ops = map_ops(TAGHEAP_MAX_BATCH + 1);
	struct client reader;
	__u32 done = -1;

	EXPECT_EQ(-EOPNOTSUPP, run(FD, &(struct tagheap_op){ .bytes = 1 }));
	EXPECT_EQ(-EOPNOTSUPP, run(FD, &(struct tagheap_op){ .code = TAGHEAP_OP_FREE_MANY + 1 }));
	EXPECT_EQ(-EOPNOTSUPP, run(FD, &OP(ALLOC, .bytes = 1, .flags = TAGHEAP_SMALL)));
	EXPECT_EQ(-EINVAL, run(FD, &OP(ALLOC, .bytes = 0)));
	EXPECT_EQ(-EINVAL, run(FD, &OP(ALLOC_MANY, .bytes = 0)));
	EXPECT_EQ(-EINVAL, run(FD, &OP(ALLOC, .bytes = 1, .align_order = 64)));
	EXPECT_EQ(-ENOSPC, run(FD, &OP(ALLOC, .bytes = -1)));
	EXPECT_EQ(-ENOENT, run(FD, &OP(ALLOC, .cache = 99)));
	EXPECT_EQ(-ENOENT, run(FD, &OP(INFO, .offset = 0)));
	EXPECT_EQ(-EOVERFLOW, dev_batch(FD, ops, TAGHEAP_MAX_BATCH + 1, &done));
	EXPECT_EQ(0, done);
	EXPECT_EQ(0, dev_stats(FD).blocks);

	ops[0] = OP(INFO, .offset = must(dev_alloc(FD, 1, 0, TAGHEAP_SHARED)));
	ops[1] = OP(FREE, .offset = ops[0].offset);
	must(client_attach(&reader, must(dev_descriptor(FD, TAGHEAP_READ_ONLY))));
	EXPECT_EQ(-EROFS, dev_batch(reader.fd, ops, 2, &done));
	EXPECT_EQ(1, done);
	EXPECT_EQ(-EROFS, run(reader.fd, &OP(ALLOC_MANY, .bytes = 1)));
}

TEST_F(batch, whole_slabs)
{
	struct tagheap_op all = OP(ALLOC_MANY, .bytes = 30), again = all;
	struct tagheap_op large = OP(ALLOC_MANY, .bytes = 5000);
	int count;

	ASSERT_EQ(0, run(FD, &all));
	count = __builtin_popcountll(all.mask);
	ASSERT_LE(8, count);
	ASSERT_EQ(32, all.bytes);
	EXPECT_EQ(count, dev_stats(FD).blocks);

	/* Blocks 1, 3 and 4 go and come back. */
	EXPECT_EQ(-EINVAL, run(FD, &OP(FREE_MANY, .offset = all.offset, .mask = 2)));
	ASSERT_EQ(0, run(FD, &OP(FREE_MANY, .offset = all.offset + 32, .mask = 0xd)));
	EXPECT_EQ(-ENOENT, run(FD, &OP(FREE_MANY, .offset = all.offset, .mask = all.mask)));
	EXPECT_EQ(count - 3, dev_stats(FD).blocks);
	ASSERT_EQ(0, run(FD, &again));
	EXPECT_EQ(all.offset + 32, again.offset);
	EXPECT_EQ(0xd, again.mask);

	EXPECT_EQ(-ENOENT, run(FD, &OP(FREE_MANY, .offset = all.offset + 32, .mask = all.mask)));
	EXPECT_EQ(0, run(FD, &OP(FREE_MANY, .offset = all.offset, .mask = all.mask)));

	ASSERT_EQ(0, run(FD, &large));
	EXPECT_EQ(1, large.mask);
	EXPECT_EQ(-ENOENT, run(FD, &OP(FREE_MANY, .offset = large.offset, .mask = 3)));
	EXPECT_EQ(0, run(FD, &OP(FREE_MANY, .offset = large.offset, .mask = 1)));
	EXPECT_EQ(0, dev_stats(FD).blocks);
}

TEST_F(batch, whole_slab_with_a_named_block_stays)
{
	struct tagheap_op all = OP(ALLOC_MANY, .bytes = 32, .flags = TAGHEAP_SHARED);

	ASSERT_EQ(0, run(FD, &all));
	ASSERT_EQ(0, dev_entry_set(FD, "third", TAGHEAP_ENTRY_BLOCK, all.offset + 64));
	EXPECT_EQ(-EBUSY, run(FD, &OP(FREE_MANY, .offset = all.offset, .mask = all.mask)));
	EXPECT_EQ(0, run(FD, &OP(FREE_MANY, .offset = all.offset, .mask = all.mask & ~4)));
	EXPECT_EQ(1, dev_stats(FD).blocks);
}

TEST_F(batch, array_that_runs_into_bad_memory)
{
	static const int protections[] = { PROT_NONE, PROT_READ };
	size_t page_ops = getpagesize() / sizeof(struct tagheap_op);
	__u64 blocks = 0;
	__u32 done;

	for (size_t i = 0; i < ARRAY_SIZE(protections); i++) {
		struct tagheap_op *ops = map_ops(3 * page_ops);

		fill(ops, 3 * page_ops, OP(ALLOC, .bytes = 20));
		must(mprotect(ops + 2 * page_ops, getpagesize(), protections[i]));
		ASSERT_EQ(-EFAULT, dev_batch(FD, ops + 5, 3 * page_ops - 5, &done));
		ASSERT_GE(2 * page_ops - 5, done);

		/* The caller knows of every block that it now has. */
		blocks += done;
		EXPECT_EQ(blocks, dev_stats(FD).blocks);
		for (__u32 n = 0; n < done; n++)
			ASSERT_EQ(32, ops[5 + n].bytes);
	}
	EXPECT_EQ(-EFAULT, dev_batch(FD, NULL, 1, &done));
	EXPECT_EQ(-EFAULT, dev_batch(FD, (void *)-32, 2, &done));
}

TEST_F(batch, array_in_the_heap_itself)
{
	const size_t count = 3000, bytes = count * sizeof(struct tagheap_op);
	__u64 array = must(dev_alloc(FD, bytes, getpagesize(), 0));
	struct tagheap_op *ops = (void *)AT(array);
	__u32 done;

	/* The kernel faults on it while the heap grows, and then after freeing it. */
	fill(ops, count, OP(ALLOC, .bytes = KiB(4)));
	must(madvise(ops, bytes, MADV_DONTNEED));
	ASSERT_EQ(0, dev_batch(FD, ops, count, &done));
	for (size_t i = 0; i < count; i++)
		ops[i] = OP(FREE, .offset = ops[i].offset);
	ASSERT_EQ(0, dev_free(FD, ops[0].offset));
	ops[0].offset = array;
	must(madvise(ops, bytes, MADV_DONTNEED));
	ASSERT_EQ(0, dev_batch(FD, ops, count, &done));
	EXPECT_EQ(0, dev_stats(FD).used);
}

TEST_F(batch, array_that_an_operation_overwrites)
{
	__u64 array = must(dev_alloc(FD, MiB(1), 0, 0));
	struct tagheap_op *ops = (void *)AT(array);
	__u32 done;

	fill(ops, 10000, OP(INFO, .offset = array));
	ops[0] = OP(FREE, .offset = array);
	ops[1] = OP(ALLOC, .bytes = MiB(1), .flags = TAGHEAP_ZERO);
	EXPECT_EQ(-EOPNOTSUPP, dev_batch(FD, ops, 10000, &done));
	EXPECT_LE(2, done);
	EXPECT_EQ(MiB(1), dev_stats(FD).used);
}

static void *report_fault(void *argument)
{
	int *fds = argument;
	struct uffd_msg message;

	require(read(fds[0], &message, sizeof(message)) == sizeof(message));
	must(write(fds[1], "", 1));
	return NULL;
}

/* Run a batch whose last page never arrives. Writes to @ready once the kernel waits for it. */
static void run_stalled(int heap_fd, int ready)
{
	size_t page = getpagesize(), page_ops = page / sizeof(struct tagheap_op);
	int fds[] = { must(syscall(SYS_userfaultfd, 0)), ready };
	struct tagheap_op *ops = map_ops(9 * page_ops);
	struct uffdio_register range = {
		.range = { (uintptr_t)(ops + 8 * page_ops), page },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	struct client client;

	must(client_attach(&client, heap_fd));
	must(ioctl(fds[0], UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	must(ioctl(fds[0], UFFDIO_REGISTER, &range));
	start_thread(report_fault, fds);
	fill(ops, 8 * page_ops, OP(ALLOC, .bytes = 100));
	dev_batch(client.fd, ops, 9 * page_ops, NULL);
}

TEST_F(batch, stalled_array_holds_nobody_up)
{
	int ready[2];
	pid_t child;
	char byte;

	must(pipe(ready));
	child = in_child(run_stalled(self->heap.heap_fd, ready[1]));
	close(ready[1]);
	ASSERT_EQ(1, read(ready[0], &byte, 1));

	EXPECT_LT(0, dev_stats(FD).blocks);
	EXPECT_EQ(0, dev_free(FD, must(dev_alloc(FD, MiB(8), 0, 0))));
	EXPECT_LE(0, dev_trim(FD));
	EXPECT_TRUE(heap_is_sound(FD));
	EXPECT_EQ(-SIGKILL, kill_child(child));
	EXPECT_TRUE(eventually(!dev_stats(FD).blocks));
}

TEST_F(batch, long_one_lets_others_in_and_can_be_killed)
{
	const size_t count = 50000;
	__u64 block = must(dev_alloc(FD, MiB(16), 0, TAGHEAP_SHARED));
	struct tagheap_op *ops = map_ops(count);
	__u64 searches = dev_stats(FD).searches;
	pid_t child;

	/* Left alone, it would zero 400 GiB. */
	for (size_t i = 0; i < count; i += 2) {
		ops[i] = OP(FREE, .offset = block);
		ops[i + 1] = OP(ALLOC, .bytes = MiB(16), .flags = TAGHEAP_SHARED | TAGHEAP_ZERO);
	}
	child = in_child(dev_batch(FD, ops, count, NULL));
	ASSERT_TRUE(eventually(dev_stats(FD).searches > searches + 2));
	EXPECT_EQ(-SIGKILL, kill_child(child));
	EXPECT_GT(searches + count / 2, dev_stats(FD).searches);
}

TEST_HARNESS_MAIN
