// SPDX-License-Identifier: GPL-2.0
/* The object ioctls, with each of their errors. */
#include <fcntl.h>
#include <linux/tagheap_objects.h>
#include <sys/mman.h>

#include "lib/fixture.h"
#include "lib/objects.h"

#define DEPTH 8

static int add_type(int fd, struct tagheap_type type)
{
	return dev_ioctl(fd, TAGHEAP_TYPE_REGISTER, &type) ?: (int)type.id;
}

#define TYPE(fd, ...) add_type(fd, (struct tagheap_type){ __VA_ARGS__ })

static int add_stack(int fd, __u32 depth)
{
	struct tagheap_stack_create create = { .depth = depth };

	return dev_ioctl(fd, TAGHEAP_STACK_CREATE, &create) ?: (int)create.out_stack;
}

/* The latest program, with its results. */
static struct tagheap_object_op ran[16];
static __u32 done;

static int run_array(int fd, __u32 stack, void *ops, __u32 count)
{
	struct tagheap_run run = { .count = count, .ops = (uintptr_t)ops, .stack = stack };
	int err = dev_ioctl(fd, TAGHEAP_RUN, &run);

	done = run.out_done;
	return err;
}

/* On the client's first stack. */
#define RUN(fd, ...) ({						\
	struct tagheap_object_op ops_[] = { __VA_ARGS__ };	\
								\
	memcpy(ran, ops_, sizeof(ops_));			\
	run_array(fd, 1, ran, ARRAY_SIZE(ops_));		\
})

enum { NODE = 1, BYTES, LIST };

static void prepare(int fd)
{
	must(TYPE(fd, .name = "node", .bytes = 32, .slots = 2));
	must(TYPE(fd, .name = "bytes", .bytes = 1, .flags = TAGHEAP_ARRAY_OF_BYTES));
	must(TYPE(fd, .name = "list", .slots = 1, .flags = TAGHEAP_ARRAY_OF_SLOTS));
	must(add_stack(fd, DEPTH));
}

static __u64 make(int fd, __u16 type, __u32 length)
{
	must(RUN(fd, OP(NEW, .type = type, .number = length)));
	return ran[0].handle;
}

static struct tagheap_object_stats stats_of(int fd)
{
	struct tagheap_object_stats stats = {};

	must(dev_ioctl(fd, TAGHEAP_OBJECT_STATS, &stats));
	return stats;
}

/* Another client, with a stack. */
static struct client join(const struct client *heap, __u32 flags)
{
	struct client other;
	int fd = must(dev_descriptor(heap->fd, flags));

	must(client_attach(&other, fd));
	must(add_stack(other.fd, DEPTH));
	return other;
}

HEAP_FIXTURE(objects, .limit = MiB(64))

TEST_F(objects, a_heap_without_them_pays_nothing)
{
	struct tagheap_collect collect = { .out_objects = 1 };
	struct tagheap_compact compact = { .out_moved = 1 };
	__u64 bookkeeping = dev_stats(FD).bookkeeping;

	EXPECT_EQ(0, dev_ioctl(FD, TAGHEAP_COLLECT, &collect));
	EXPECT_EQ(0, dev_ioctl(FD, TAGHEAP_COMPACT, &compact));
	EXPECT_EQ(0, collect.out_objects + compact.out_moved + stats_of(FD).tables);
	EXPECT_EQ(-ENOENT, dev_try(FD, TAGHEAP_TYPE_FIND, tagheap_type, .id = 1));
	EXPECT_EQ(-ENOENT, RUN(FD, OP(PUSH)));
	EXPECT_EQ(-ESTALE, dev_entry_set(FD, "root", TAGHEAP_ENTRY_OBJECT, 1));
	EXPECT_EQ(-ESTALE, dev_try(FD, TAGHEAP_OBJECT_EXPORT, tagheap_object_export, .handle = 1));
	EXPECT_EQ(bookkeeping, dev_stats(FD).bookkeeping);
	EXPECT_EQ(0, debugfs_figure(self->heap.id, "collector", "objects"));
}

TEST_F(objects, types_are_registered_once)
{
	struct tagheap_type by_name = { .name = "b" }, by_id = { .id = 1 };

	EXPECT_EQ(1, TYPE(FD, .name = "a", .bytes = 10, .slots = 3));
	EXPECT_EQ(2, TYPE(FD, .name = "b", .bytes = 8, .align = 256, .flags = 1));
	EXPECT_EQ(1, TYPE(FD, .name = "a\0junk", .bytes = 10, .align = 8, .slots = 3));
	EXPECT_EQ(-EEXIST, TYPE(FD, .name = "a", .bytes = 11, .slots = 3));
	EXPECT_EQ(-EEXIST, TYPE(FD, .name = "a", .bytes = 10, .slots = 4));
	EXPECT_EQ(-EEXIST, TYPE(FD, .name = "a", .bytes = 10, .slots = 3, .align = 32));
	EXPECT_EQ(-EEXIST, TYPE(FD, .name = "a", .bytes = 10, .slots = 3, .flags = 1));

	ASSERT_EQ(0, dev_ioctl(FD, TAGHEAP_TYPE_FIND, &by_name));
	EXPECT_TRUE(by_name.id == 2 && by_name.bytes == 8 && by_name.align == 256);
	EXPECT_EQ(TAGHEAP_ARRAY_OF_BYTES, by_name.flags);
	ASSERT_EQ(0, dev_ioctl(FD, TAGHEAP_TYPE_FIND, &by_id));
	EXPECT_STREQ("a", by_id.name);
	EXPECT_EQ(3, by_id.slots);
	EXPECT_EQ(-ENOENT, dev_try(FD, TAGHEAP_TYPE_FIND, tagheap_type, .id = 3));
	EXPECT_EQ(-ENOENT, dev_try(FD, TAGHEAP_TYPE_FIND, tagheap_type, .name = "ab"));
	EXPECT_EQ(-EINVAL, dev_try(FD, TAGHEAP_TYPE_FIND, tagheap_type));
}

TEST_F(objects, bad_types_are_refused)
{
	struct tagheap_type type = {};

	memset(type.name, 'x', sizeof(type.name));
	EXPECT_EQ(-EINVAL, add_type(FD, type));
	EXPECT_EQ(-EINVAL, TYPE(FD, .bytes = 1));
	EXPECT_EQ(-EINVAL, TYPE(FD, .name = "t", .id = 1));
	EXPECT_EQ(-EINVAL, TYPE(FD, .name = "t", .align = 24));
	EXPECT_EQ(-EINVAL, TYPE(FD, .name = "t", .align = MiB(128)));
	EXPECT_EQ(-EINVAL, TYPE(FD, .name = "t", .bytes = TAGHEAP_MAX_LIMIT + 1));
	EXPECT_EQ(-EINVAL, TYPE(FD, .name = "t", .slots = 1, .flags = TAGHEAP_ARRAY_OF_BYTES));
	EXPECT_EQ(-EINVAL, TYPE(FD, .name = "t", .bytes = 1, .flags = TAGHEAP_ARRAY_OF_SLOTS));
	EXPECT_EQ(-EOPNOTSUPP, TYPE(FD, .name = "t", .flags = 4));
	EXPECT_EQ(-EOVERFLOW, TYPE(FD, .name = "t", .slots = TAGHEAP_MAX_SLOTS + 1));
	EXPECT_EQ(0, stats_of(FD).types);

	for (int id = 1; id <= TAGHEAP_MAX_TYPES; id++) {
		sprintf(type.name, "%d", id);
		ASSERT_EQ(id, add_type(FD, type));
	}
	EXPECT_EQ(-EOVERFLOW, TYPE(FD, .name = "t"));
	EXPECT_EQ(7, TYPE(FD, .name = "7"));
}

TEST_F(objects, stacks_come_and_go)
{
	struct client other;

	prepare(FD);
	EXPECT_EQ(-EINVAL, add_stack(FD, 0));
	EXPECT_EQ(-EOVERFLOW, add_stack(FD, TAGHEAP_MAX_DEPTH + 1));
	EXPECT_EQ(-EOPNOTSUPP, dev_try(FD, TAGHEAP_STACK_CREATE, tagheap_stack_create, .depth = 1,
				       .reserved = 1));
	EXPECT_EQ(2, add_stack(FD, TAGHEAP_MAX_DEPTH));
	other = join(&self->heap, 0);
	EXPECT_EQ(-ENOENT, run_array(other.fd, 2, NULL, 0));
	EXPECT_EQ(-ENOENT, dev_try(other.fd, TAGHEAP_STACK_DESTROY, tagheap_stack_destroy,
				   .stack = 2));
	client_close(&other);

	must(RUN(FD, OP(NEW, .type = NODE), OP(ENTER, .number = 1), OP(NEW, .type = NODE)));
	EXPECT_EQ(0, dev_try(FD, TAGHEAP_STACK_DESTROY, tagheap_stack_destroy, .stack = 1));
	EXPECT_EQ(0, stats_of(FD).objects);
	EXPECT_EQ(-ENOENT, RUN(FD, OP(PUSH)));

	for (int count = 1; count < TAGHEAP_MAX_STACKS; count++)
		ASSERT_LT(0, add_stack(FD, 1));
	EXPECT_EQ(-EOVERFLOW, add_stack(FD, 1));
}

TEST_F(objects, one_call_builds_a_structure)
{
	__u64 root, left, right;

	prepare(FD);
	ASSERT_EQ(0, RUN(FD, OP(NEW, .type = NODE), OP(NEW, .type = BYTES, .number = 5), OP(PUT),
			 OP(NEW, .type = LIST, .number = 100), OP(PUT, .number = 1)));
	EXPECT_EQ(5, done);
	root = ran[0].handle;
	left = ran[1].handle;
	right = ran[3].handle;

	ASSERT_EQ(0, RUN(FD, OP(INFO), OP(DUP), OP(GET), OP(INFO), OP(SWAP), OP(GET, .number = 1),
			 OP(INFO), OP(GET, .number = 99)));
	EXPECT_TRUE(ran[0].handle == root && ran[0].type == NODE);
	EXPECT_TRUE(ran[0].number == 2 && ran[0].bytes == 32);
	EXPECT_TRUE(ran[2].handle == left && ran[3].number == 0 && ran[3].bytes == 5);
	EXPECT_TRUE(ran[5].handle == right && ran[6].number == 100 && ran[6].bytes == 0);
	EXPECT_EQ(0, ran[7].handle);

	/* Only the left one is still on the stack. */
	EXPECT_EQ(1, stats_of(FD).objects);
	EXPECT_EQ(2, stats_of(FD).freed_by_count);
	EXPECT_EQ(-ESTALE, RUN(FD, OP(PUSH, .handle = root)));
}

TEST_F(objects, a_frame_drops_its_locals)
{
	__u64 kept;

	prepare(FD);
	ASSERT_EQ(0, RUN(FD, OP(ENTER, .number = 2), OP(NEW, .type = NODE), OP(STORE),
			 OP(NEW, .type = NODE), OP(STORE, .number = 1), OP(LOAD, .number = 1)));
	kept = ran[3].handle;
	EXPECT_EQ(kept, ran[5].handle);
	EXPECT_EQ(-ERANGE, RUN(FD, OP(LOAD, .number = 2)));
	EXPECT_EQ(-ERANGE, RUN(FD, OP(STORE, .number = 2)));
	EXPECT_EQ(-ERANGE, RUN(FD, OP(DUP, .number = 1)));
	EXPECT_EQ(2, stats_of(FD).objects);

	ASSERT_EQ(0, RUN(FD, OP(LEAVE, .flags = TAGHEAP_OBJ_KEEP), OP(INFO)));
	EXPECT_EQ(kept, ran[1].handle);
	EXPECT_EQ(1, stats_of(FD).objects);

	/* A frame cannot reach the operands below it, nor the bottom one be popped. */
	EXPECT_EQ(-ERANGE, RUN(FD, OP(ENTER), OP(POP)));
	EXPECT_EQ(-ERANGE, RUN(FD, OP(LEAVE, .flags = TAGHEAP_OBJ_KEEP)));
	EXPECT_EQ(-ERANGE, RUN(FD, OP(LEAVE), OP(LEAVE)));
	EXPECT_EQ(1, done);
}

TEST_F(objects, a_fault_stops_the_program_at_its_index)
{
	const struct {
		struct tagheap_object_op op;
		int err;
	} faults[] = {
		{ { .code = 0 }, EOPNOTSUPP },
		{ { .code = TAGHEAP_OBJ_INFO + 1 }, EOPNOTSUPP },
		{ OP(POP, .flags = TAGHEAP_OBJ_ZERO), EOPNOTSUPP },
		{ OP(NEW, .type = NODE, .flags = TAGHEAP_OBJ_KEEP), EOPNOTSUPP },
		{ OP(NEW), ENOENT },
		{ OP(NEW, .type = LIST + 1), ENOENT },
		{ OP(NEW, .type = NODE, .number = 1), EINVAL },
		{ OP(NEW, .type = LIST, .number = TAGHEAP_MAX_SLOTS + 1), EOVERFLOW },
		{ OP(NEW, .type = LIST, .number = MiB(16)), ENOSPC },
		{ OP(NEW, .type = BYTES, .number = UINT32_MAX), ENOSPC },
		{ OP(PUSH, .handle = 1), ESTALE },
		{ OP(PUSH, .handle = 1ULL << 32), ESTALE },
		{ OP(PUSH, .handle = UINT64_MAX), ESTALE },
		{ OP(DUP, .number = UINT32_MAX), ERANGE },
		{ OP(SWAP), ERANGE },
		{ OP(LOAD), ERANGE },
		{ OP(GET, .number = 2), ERANGE },
		{ OP(PUT), ERANGE },
		{ OP(CAS), ERANGE },
		{ OP(ENTER, .number = DEPTH - TAGHEAP_FRAME_PLACES), EOVERFLOW },
		{ OP(ENTER, .number = UINT32_MAX), EOVERFLOW },
		{ OP(UNPIN), ENODATA },
		{ OP(UNPIN, .handle = 1), ESTALE },
		{ OP(READ, .offset = 33), ERANGE },
		{ OP(READ, .offset = 1, .bytes = UINT64_MAX), ERANGE },
		{ OP(WRITE, .offset = 31, .bytes = 2), ERANGE },
		{ OP(READ, .bytes = 1), EFAULT },
		{ OP(WRITE, .bytes = 1), EFAULT },
	};

	prepare(FD);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		EXPECT_EQ(-faults[i].err, RUN(FD, OP(NEW, .type = NODE), faults[i].op, OP(POP)))
			TH_LOG("fault %zu", i);
		EXPECT_EQ(1, done);
		EXPECT_EQ(1, stats_of(FD).objects);
		ASSERT_EQ(-ERANGE, RUN(FD, OP(POP), OP(POP)));
		ASSERT_EQ(0, stats_of(FD).objects);
	}
}

TEST_F(objects, null_is_no_object_and_a_full_stack_takes_nothing)
{
	const struct tagheap_object_op on_object[] = {
		OP(GET), OP(PIN), OP(READ), OP(WRITE), OP(INFO),
	};
	const struct tagheap_object_op pushing[] = {
		OP(NEW, .type = NODE), OP(PUSH), OP(DUP), OP(LOAD),
	};

	prepare(FD);
	must(RUN(FD, OP(ENTER, .number = DEPTH - TAGHEAP_FRAME_PLACES - 2), OP(PUSH), OP(PUSH)));
	for (size_t i = 0; i < ARRAY_SIZE(on_object); i++)
		EXPECT_EQ(-ENODATA, RUN(FD, on_object[i]));
	EXPECT_EQ(-ENODATA, RUN(FD, OP(PUT)));
	EXPECT_EQ(-ENODATA, RUN(FD, OP(CAS)));
	for (size_t i = 0; i < ARRAY_SIZE(pushing); i++)
		EXPECT_EQ(-EOVERFLOW, RUN(FD, pushing[i]));
	EXPECT_EQ(0, stats_of(FD).objects);
}

TEST_F(objects, a_size_does_not_wrap)
{
	int bytes, slots;

	prepare(FD);
	bytes = must(TYPE(FD, .name = "b", .bytes = 1ULL << 33, .flags = TAGHEAP_ARRAY_OF_BYTES));
	slots = must(TYPE(FD, .name = "s", .slots = 1 << 16, .flags = TAGHEAP_ARRAY_OF_SLOTS));
	EXPECT_EQ(-ENOSPC, RUN(FD, OP(NEW, .type = bytes, .number = 1U << 31)));
	EXPECT_EQ(-EOVERFLOW, RUN(FD, OP(NEW, .type = slots, .number = 1 << 16)));
	EXPECT_EQ(0, RUN(FD, OP(NEW, .type = bytes), OP(NEW, .type = slots)));
}

TEST_F(objects, a_program_may_end_at_an_unreadable_page)
{
	size_t page = getpagesize(), fit = page / sizeof(struct tagheap_object_op);
	struct tagheap_object_op *ops = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	prepare(FD);
	for (size_t i = 0; i < 2 * fit; i++)
		ops[i] = i % 2 ? OP(POP) : OP(NEW, .type = NODE);
	must(mprotect(ops + fit, page, PROT_READ));
	EXPECT_EQ(-EFAULT, run_array(FD, 1, ops, 2 * fit));
	EXPECT_EQ(fit, done);
	EXPECT_EQ(fit / 2, stats_of(FD).freed_by_count);
	EXPECT_EQ(0, run_array(FD, 1, NULL, 0));
	EXPECT_EQ(-EOVERFLOW, run_array(FD, 1, ops, TAGHEAP_MAX_BATCH + 1));
}

TEST_F(objects, compare_and_set_reports_what_it_found)
{
	__u64 first;

	prepare(FD);
	ASSERT_EQ(0, RUN(FD, OP(NEW, .type = NODE), OP(NEW, .type = NODE), OP(CAS)));
	first = ran[1].handle;
	EXPECT_EQ(-ECANCELED, RUN(FD, OP(NEW, .type = NODE), OP(CAS), OP(POP)));
	EXPECT_EQ(1, done);
	EXPECT_EQ(first, ran[1].handle);
	EXPECT_EQ(-ERANGE, RUN(FD, OP(CAS, .number = 2)));
	EXPECT_EQ(0, RUN(FD, OP(CAS, .handle = first)));
	EXPECT_EQ(-ESTALE, RUN(FD, OP(PUSH, .handle = first)));
}

TEST_F(objects, payloads_are_copied_zeroed_and_aligned)
{
	size_t bytes = 5 * getpagesize() + 3;
	char *in = malloc(bytes), *out = calloc(1, bytes);

	prepare(FD);
	pattern_fill(in, bytes, 1);
	make(FD, BYTES, 100);
	ASSERT_EQ(0, RUN(FD, OP(NEW, .type = BYTES, .number = bytes),
			 OP(WRITE, .address = (uintptr_t)in, .bytes = bytes),
			 OP(READ, .address = (uintptr_t)out, .offset = 7, .bytes = bytes - 7),
			 OP(READ, .offset = bytes), OP(PIN)));
	EXPECT_EQ(0, memcmp(out, in + 7, bytes - 7));
	EXPECT_EQ(bytes, ran[4].bytes);
	EXPECT_TRUE(pattern_holds(AT(ran[4].offset), bytes, 1));

	ASSERT_EQ(0, RUN(FD, OP(UNPIN, .handle = ran[4].handle), OP(POP),
			 OP(NEW, .type = BYTES, .number = bytes, .flags = TAGHEAP_OBJ_ZERO),
			 OP(PIN)));
	EXPECT_TRUE(all_bytes_are(AT(ran[3].offset), bytes, 0));

	for (__u64 align = 16; align <= MiB(2); align *= 2) {
		struct tagheap_type type = { .bytes = 24, .align = align };

		sprintf(type.name, "%llu", align);
		type.id = must(add_type(FD, type));
		ASSERT_EQ(0, RUN(FD, OP(NEW, .type = type.id), OP(PIN), OP(POP)));
		EXPECT_EQ(0, ran[1].offset % align);
	}
	free(in);
	free(out);
}

TEST_F(objects, a_payload_is_no_clients_block)
{
	prepare(FD);
	for (__u32 bytes = 32; bytes <= 3200; bytes *= 100) {
		ASSERT_EQ(0, RUN(FD, OP(NEW, .type = BYTES, .number = bytes), OP(PIN)));
		EXPECT_EQ(-EACCES, dev_free(FD, ran[1].offset));
		EXPECT_EQ(-EACCES, dev_resize(FD, ran[1].offset, 5000, 0));
		EXPECT_EQ(-EACCES, dev_entry_set(FD, "n", TAGHEAP_ENTRY_BLOCK, ran[1].offset));
	}
}

TEST_F(objects, pins_nest_and_are_one_clients)
{
	struct tagheap_object_op *pins = calloc(TAGHEAP_MAX_PINS, sizeof(*pins));
	struct client other;
	__u64 object;

	prepare(FD);
	object = make(FD, NODE, 0);
	other = join(&self->heap, 0);
	must(RUN(FD, OP(PIN), OP(PIN), OP(POP)));
	EXPECT_EQ(-ENOENT, RUN(other.fd, OP(UNPIN, .handle = object)));
	EXPECT_EQ(32, dev_stats(FD).held);
	EXPECT_EQ(0, RUN(FD, OP(UNPIN, .handle = object)));
	EXPECT_EQ(1, stats_of(FD).pinned);

	for (int i = 0; i < TAGHEAP_MAX_PINS; i++)
		pins[i] = OP(PIN);
	must(RUN(other.fd, OP(PUSH, .handle = object)));
	EXPECT_EQ(0, run_array(other.fd, 1, pins, TAGHEAP_MAX_PINS));
	EXPECT_EQ(-EOVERFLOW, RUN(other.fd, OP(PIN)));
	client_close(&other);

	EXPECT_EQ(-ESTALE, RUN(FD, OP(UNPIN, .handle = object), OP(UNPIN, .handle = object)));
	EXPECT_EQ(1, done);
	EXPECT_EQ(0, dev_stats(FD).held + stats_of(FD).pinned);
	free(pins);
}

TEST_F(objects, pins_and_blocks_share_a_quota)
{
	__u64 first;

	prepare(FD);
	must(dev_quota(FD, 10000));
	must(dev_alloc(FD, 2000, 0, 0));
	first = make(FD, BYTES, 6000);
	EXPECT_EQ(0, RUN(FD, OP(PIN), OP(PIN)));
	EXPECT_EQ(-EDQUOT, dev_alloc(FD, 2016, 0, 0));
	EXPECT_EQ(-EDQUOT, RUN(FD, OP(NEW, .type = BYTES, .number = 2001), OP(PIN)));
	EXPECT_EQ(TAGHEAP_CAUSE_QUOTA, dev_stats(FD).last_cause);
	EXPECT_EQ(0, RUN(FD, OP(UNPIN, .handle = first), OP(UNPIN, .handle = first), OP(PIN)));
}

TEST_F(objects, a_reader_follows_and_pins_but_changes_nothing)
{
	struct client reader;
	__u64 root;
	char byte;

	prepare(FD);
	root = make(FD, NODE, 0);
	must(RUN(FD, OP(NEW, .type = NODE), OP(WRITE, .address = (uintptr_t)"x", .bytes = 1),
		 OP(PUT)));
	reader = join(&self->heap, TAGHEAP_READ_ONLY);

	ASSERT_EQ(0, RUN(reader.fd, OP(PUSH, .handle = root), OP(GET, .flags = TAGHEAP_OBJ_KEEP),
			 OP(PIN), OP(READ, .address = (uintptr_t)&byte, .bytes = 1)));
	EXPECT_TRUE(byte == 'x' && reader.base[ran[2].offset] == 'x');
	EXPECT_EQ(-EROFS, RUN(reader.fd, OP(NEW, .type = NODE)));
	EXPECT_EQ(-EROFS, RUN(reader.fd, OP(PUT)));
	EXPECT_EQ(-EROFS, RUN(reader.fd, OP(CAS)));
	EXPECT_EQ(-EROFS, RUN(reader.fd, OP(WRITE, .address = (uintptr_t)&byte, .bytes = 1)));
	EXPECT_EQ(-EROFS, TYPE(reader.fd, .name = "t"));
	EXPECT_EQ(-EROFS, dev_try(reader.fd, TAGHEAP_COLLECT, tagheap_collect));
	EXPECT_EQ(-EROFS, dev_try(reader.fd, TAGHEAP_COMPACT, tagheap_compact));
	EXPECT_EQ(-EROFS, dev_try(reader.fd, TAGHEAP_OBJECT_EXPORT, tagheap_object_export));
	EXPECT_EQ(0, dev_try(reader.fd, TAGHEAP_TYPE_FIND, tagheap_type, .name = "node"));

	must(dev_quota(reader.fd, 63));
	EXPECT_EQ(-EDQUOT, RUN(reader.fd, OP(POP), OP(PIN)));
	client_close(&reader);
	EXPECT_EQ(0, stats_of(FD).pinned);
}

TEST_F(objects, the_directory_holds_global_roots)
{
	__u64 first, second;

	prepare(FD);
	first = make(FD, NODE, 0);
	second = make(FD, NODE, 0);
	EXPECT_EQ(0, dev_entry_set(FD, "a", TAGHEAP_ENTRY_OBJECT, first));
	EXPECT_EQ(0, dev_entry_set(FD, "b", TAGHEAP_ENTRY_OBJECT, second));
	EXPECT_EQ(0, dev_entry_set(FD, "c", TAGHEAP_ENTRY_OBJECT, first));
	EXPECT_EQ(-EEXIST, dev_entry_set(FD, "a", TAGHEAP_ENTRY_OBJECT, second));
	EXPECT_EQ(-ENODATA, dev_entry_set(FD, "d", TAGHEAP_ENTRY_OBJECT, 0));
	must(RUN(FD, OP(POP), OP(POP)));
	must(dev_try(FD, TAGHEAP_COLLECT, tagheap_collect));
	EXPECT_EQ(first, dev_entry_get(FD, "a"));

	EXPECT_EQ(0, dev_entry_remove(FD, "a"));
	EXPECT_EQ(2, stats_of(FD).objects);
	EXPECT_EQ(0, dev_entry_remove(FD, "c"));
	EXPECT_EQ(-ESTALE, dev_entry_set(FD, "a", TAGHEAP_ENTRY_OBJECT, first));
	EXPECT_EQ(0, RUN(FD, OP(PUSH, .handle = second)));
}

TEST_F(objects, collect_and_compact_report_their_work)
{
	struct tagheap_collect collect = {};
	struct tagheap_compact compact = {};
	__u32 id = self->heap.id;
	char *text;

	prepare(FD);
	EXPECT_EQ(-EOPNOTSUPP, dev_try(FD, TAGHEAP_COLLECT, tagheap_collect, .reserved = 1));
	EXPECT_EQ(-EOPNOTSUPP, dev_try(FD, TAGHEAP_COMPACT, tagheap_compact, .reserved = 1));
	make(FD, BYTES, MiB(8));
	make(FD, BYTES, 5000);
	must(RUN(FD, OP(NEW, .type = NODE), OP(DUP), OP(PUT), OP(NEW, .type = BYTES, .number = 10),
		 OP(PUT, .number = 1), OP(POP), OP(SWAP), OP(POP)));
	ASSERT_EQ(0, dev_ioctl(FD, TAGHEAP_COLLECT, &collect));
	EXPECT_EQ(2, collect.out_objects);
	EXPECT_EQ(42, collect.out_bytes);
	ASSERT_EQ(0, dev_ioctl(FD, TAGHEAP_COMPACT, &compact));
	EXPECT_EQ(5000, compact.out_moved);
	EXPECT_LE(MiB(4), compact.out_trimmed);

	EXPECT_EQ(1, debugfs_figure(id, "collector", "objects"));
	EXPECT_EQ(stats_of(FD).collections, debugfs_figure(id, "collector", "collections"));
	EXPECT_EQ(1, debugfs_figure(id, "collector", "compactions"));
	EXPECT_EQ(1, debugfs_figure(id, "collector", "freed_by_count"));
	EXPECT_EQ(2, debugfs_figure(id, "collector", "freed_by_tracing"));
	EXPECT_EQ(5000, debugfs_figure(id, "collector", "moved"));
	EXPECT_LT(0, debugfs_figure(id, "collector", "longest_pause"));
	EXPECT_LE(0, debugfs_figure(id, "collector", "pauses_from_16384us"));

	must(TYPE(FD, .name = "a \"b\"\n", .align = 64));
	text = debugfs_read(id, "types");
	EXPECT_STREQ("  id       size   align     slots array    objects        bytes name\n"
		     "   1         32      16         2 no             0            0 \"node\"\n"
		     "   2          1      16         0 bytes          1         5000 \"bytes\"\n"
		     "   3          0      16         1 slots          0            0 \"list\"\n"
		     "   4          0      64         0 no             0            0 \"a \\x22b\\x22\\x0a\"\n",
		     text);
	free(text);
}

TEST(a_client_must_have_joined)
{
	int fd = must(dev_open());

	EXPECT_EQ(-ENOTCONN, TYPE(fd, .name = "t"));
	EXPECT_EQ(-ENOTCONN, add_stack(fd, 1));
	EXPECT_EQ(-ENOTCONN, RUN(fd, OP(PUSH)));
	EXPECT_EQ(-ENOTCONN, dev_try(fd, TAGHEAP_COLLECT, tagheap_collect));
	EXPECT_EQ(-ENOTCONN, dev_try(fd, TAGHEAP_OBJECT_STATS, tagheap_object_stats));
}

TEST_HARNESS_MAIN
