// SPDX-License-Identifier: GPL-2.0
/* libtagheap's object calls: their results, their messages, threads and fork(). */
#include "lib/library_fixture.h"
#include "lib/objects.h"

LIBRARY_FIXTURE(library, .limit = MiB(16))

static bool stack_is_empty(struct tagheap *heap)
{
	return run_ops(heap, OP(POP)) == ERANGE;
}

TEST_F(library, types_are_found_by_name_and_id)
{
	struct tagheap_type type;

	EXPECT_EQ(ENOENT, errno_of(tagheap_type_find(HEAP, "node"), -1));
	EXPECT_EQ(1, node_type(HEAP));
	EXPECT_EQ(1, tagheap_type_find(HEAP, "node"));
	EXPECT_EQ(EEXIST, errno_of(tagheap_type_register(HEAP, "node", 1, 0, 0, 0), -1));
	EXPECT_TRUE(error_says("a different type has that name"));
	EXPECT_EQ(EINVAL, errno_of(tagheap_type_register(HEAP, "", 1, 0, 0, 0), -1));

	got(tagheap_object_new(HEAP, 1, 0, 0));
	ASSERT_EQ(0, tagheap_type_info(HEAP, 1, &type));
	EXPECT_STREQ("node", type.name);
	EXPECT_TRUE(type.out_objects == 1 && type.out_bytes == 32);
	EXPECT_EQ(ENOENT, errno_of(tagheap_type_info(HEAP, 2, &type), -1));
}

TEST_F(library, each_call_does_its_one_thing)
{
	uint64_t parent, child, value = 1, expected = 0;
	struct tagheap_object_info info;
	char text[6] = "";
	size_t bytes;

	ASSERT_EQ(0, tagheap_frame_push(HEAP));
	parent = got(tagheap_object_new(HEAP, node_type(HEAP), 0, 0));
	child = got(tagheap_object_new(HEAP, bytes_type(HEAP), 9, TAGHEAP_OBJ_ZERO));
	EXPECT_EQ(0, tagheap_object_write(HEAP, child, 2, "hello", 5));
	EXPECT_EQ(0, tagheap_object_get(HEAP, parent, 1, &value));
	EXPECT_EQ(0, value);
	EXPECT_EQ(0, tagheap_object_cas(HEAP, parent, 1, &expected, child));
	EXPECT_EQ(ECANCELED, errno_of(tagheap_object_cas(HEAP, parent, 1, &expected, 0), -1));
	EXPECT_EQ(child, expected);
	ASSERT_EQ(0, tagheap_frame_pop(HEAP, parent));

	ASSERT_EQ(0, tagheap_frame_push(HEAP));
	EXPECT_EQ(0, tagheap_object_get(HEAP, parent, 1, &value));
	EXPECT_EQ(0, tagheap_object_put(HEAP, parent, 1, 0));
	EXPECT_EQ(0, tagheap_object_read(HEAP, value, 2, text, 6));
	EXPECT_STREQ("hello", text);
	EXPECT_EQ(0, tagheap_object_info(HEAP, value, &info));
	EXPECT_TRUE(info.type == bytes_type(HEAP) && info.slots == 1 && info.bytes == 9);
	EXPECT_STREQ("hello", (char *)got(tagheap_object_pin(HEAP, child, &bytes)) + 2);
	EXPECT_EQ(9, bytes);
	ASSERT_EQ(0, tagheap_frame_pop(HEAP, 0));

	EXPECT_TRUE(object_exists(HEAP, child));
	EXPECT_EQ(0, tagheap_object_unpin(HEAP, child));
	EXPECT_EQ(ESTALE, errno_of(tagheap_object_hold(HEAP, child), -1));
	EXPECT_EQ(0, run_ops(HEAP, OP(POP)));
	EXPECT_TRUE(stack_is_empty(HEAP));
}

#define EXPECT_FAILURE(call, failure, err, message) do {	\
	EXPECT_EQ(err, errno_of(call, failure));		\
	EXPECT_STREQ(message, tagheap_error());			\
	EXPECT_TRUE(stack_is_empty(HEAP));			\
} while (0)

TEST_F(library, a_failure_says_why_and_leaves_the_stack_alone)
{
	int type = node_type(HEAP);
	uint64_t object = got(tagheap_object_new(HEAP, type, 0, 0)), value;

	got(tagheap_object_publish(HEAP, "root", object));
	ASSERT_EQ(0, run_ops(HEAP, OP(POP)));

	EXPECT_FAILURE(tagheap_object_new(HEAP, type + 65536, 0, 0), 0, ENOENT,
		       "cannot make an object: there is no such type");
	EXPECT_FAILURE(tagheap_object_new(HEAP, type, 0, 256), 0, EOPNOTSUPP,
		       "cannot make an object: unknown operation or flag");
	EXPECT_FAILURE(tagheap_object_new(HEAP, type, 2, 0), 0, EINVAL,
		       "cannot make an object: only an array has a length");
	EXPECT_FAILURE(tagheap_object_new(HEAP, bytes_type(HEAP), MiB(17), 0), 0, ENOSPC,
		       "cannot make an object: the heap has reached its limit");
	EXPECT_FAILURE(tagheap_object_put(HEAP, object, 2, object), -1, ERANGE,
		       "cannot set a reference: there is no such slot, or no operand");
	EXPECT_FAILURE(tagheap_object_put(HEAP, object, 0, object + 1), -1, ESTALE,
		       "cannot use a handle: the object is gone");
	EXPECT_FAILURE(tagheap_object_get(HEAP, 0, 0, &value), -1, ENODATA,
		       "cannot get a reference: the reference is null");
	EXPECT_FAILURE(tagheap_object_read(HEAP, object, 30, &value, 8), -1, ERANGE,
		       "cannot read a payload: it is too short, or there is no operand");
	EXPECT_FAILURE(tagheap_object_unpin(HEAP, object), -1, ENOENT,
		       "cannot unpin an object: this client has no pin on it");
	EXPECT_FAILURE(tagheap_frame_pop(HEAP, object), -1, ERANGE,
		       "cannot pop a frame: there is no frame, or no operand to keep");
	EXPECT_FAILURE(tagheap_object_publish(HEAP, "other", 5), 0, ESTALE,
		       "cannot publish object 0x5: the object is gone");
	EXPECT_FAILURE(run_ops(HEAP, OP(PUSH), OP(POP), OP(SWAP)), ERANGE, ERANGE,
		       "cannot swap operands at index 2: the frame has too few operands");
	EXPECT_FAILURE(tagheap_run(HEAP, NULL, 1), 0, EFAULT,
		       "cannot run the operation at index 0: Bad address");
	EXPECT_EQ(EOVERFLOW, errno_of(tagheap_run(HEAP, NULL, TAGHEAP_MAX_BATCH + 1), 0));

	ASSERT_EQ(0, run_ops(HEAP, OP(ENTER, .number = TAGHEAP_THREAD_DEPTH - 2)));
	EXPECT_EQ(EOVERFLOW, errno_of(tagheap_object_hold(HEAP, object), -1));
	EXPECT_TRUE(error_says("the root stack is full"));
}

TEST_F(library, the_first_to_publish_a_name_wins)
{
	uint64_t first = patterned_object(HEAP, 10), second = patterned_object(HEAP, 10);
	void *block = got(tagheap_alloc(HEAP, 16, 0, TAGHEAP_SHARED));
	struct tagheap *reader = attach_to(HEAP, TAGHEAP_READ_ONLY);

	EXPECT_EQ(ENOENT, errno_of(tagheap_object_lookup(reader, "root"), 0));
	EXPECT_EQ(first, tagheap_object_publish(HEAP, "root", first));
	EXPECT_EQ(first, tagheap_object_publish(HEAP, "root", second));
	ASSERT_EQ(0, run_ops(HEAP, OP(POP), OP(POP), OP(POP)));
	EXPECT_EQ(first, tagheap_object_lookup(reader, "root"));
	EXPECT_EQ(0, tagheap_unpublish(HEAP, "root"));
	EXPECT_TRUE(object_is_intact(reader, first));

	got(tagheap_publish(HEAP, "block", block));
	EXPECT_EQ(EINVAL, errno_of(tagheap_object_lookup(HEAP, "block"), 0));
	EXPECT_TRUE(error_says("names a block"));
	tagheap_close(reader);
	EXPECT_FALSE(object_exists(HEAP, first));
}

TEST_F(library, spare_blocks_go_back_before_an_object_is_refused)
{
	int type = bytes_type(HEAP);
	void *blocks[200];

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		blocks[i] = got(tagheap_malloc(HEAP, 4000));
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		ASSERT_EQ(0, tagheap_free(HEAP, blocks[i]));
	ASSERT_LT(KiB(256), figures(HEAP).used);
	EXPECT_EQ(0, run_ops(HEAP, OP(NEW, .type = type),
			     OP(NEW, .type = type, .number = MiB(16) - KiB(128)),
			     OP(PUT), OP(POP)));
	EXPECT_TRUE(stack_is_empty(HEAP));
}

static void *make_and_exit(void *heap)
{
	require(stack_is_empty(heap));
	patterned_object(heap, 100);
	return NULL;
}

TEST_F(library, each_thread_has_a_stack_until_it_exits)
{
	uint64_t object = patterned_object(HEAP, 100);

	join_thread(start_thread(make_and_exit, HEAP));
	EXPECT_EQ(1, object_figures(HEAP).freed_by_count);
	EXPECT_TRUE(object_is_intact(HEAP, object));
}

TEST_F(library, a_child_starts_with_no_roots)
{
	uint64_t object = patterned_object(HEAP, 100);

	got(tagheap_object_pin(HEAP, object, NULL));
	EXPECT_EQ(0, wait_child(in_child(require(stack_is_empty(HEAP));
					 require(tagheap_object_unpin(HEAP, object));
					 require(object_is_intact(HEAP, object));
					 patterned_object(HEAP, 100))));
	EXPECT_TRUE(eventually(object_figures(HEAP).objects == 1));
	EXPECT_EQ(0, tagheap_object_unpin(HEAP, object));
	EXPECT_EQ(0, run_ops(HEAP, OP(POP)));
}

TEST_HARNESS_MAIN
