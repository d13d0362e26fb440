// SPDX-License-Identifier: GPL-2.0
/* Collection and compaction in heaps that are full, damaged, limited or busy. */
#include <linux/tagheap_dump.h>

#include "lib/library_fixture.h"
#include "lib/objects.h"

LIBRARY_FIXTURE(large, .limit = MiB(128))
LIBRARY_FIXTURE(small, .limit = MiB(1))

static void hold_much(struct tagheap *heap, uint64_t *last)
{
	for (int i = 0; i < 1000; i++)
		got(tagheap_malloc(heap, KiB(4)));
	for (int i = 0; i < 3; i++)
		got(tagheap_object_pin(heap, patterned_object(heap, MiB(2)), NULL));
	store(*last, patterned_object(heap, MiB(2)));
	pause();
}

TEST_F(large, a_dead_client_leaves_only_what_others_hold)
{
	uint64_t *handle = shared_variable(uint64_t);
	pid_t victim = in_child(hold_much(HEAP, handle));
	void *payload;

	ASSERT_TRUE(eventually(load(*handle)));
	payload = got(tagheap_object_pin(HEAP, *handle, NULL));
	EXPECT_EQ(-SIGKILL, kill_child(victim));
	EXPECT_TRUE(eventually(figures(HEAP).used == MiB(2)));
	EXPECT_EQ(0, tagheap_compact(HEAP));
	EXPECT_TRUE(pattern_holds(payload, MiB(2), *handle));

	EXPECT_EQ(0, tagheap_object_unpin(HEAP, *handle));
	EXPECT_EQ(0, figures(HEAP).used);
}

TEST_F(large, an_overrun_damages_only_payload)
{
	struct tagheap_dump dump = {};
	uint64_t head, value;
	__u64 tail, kept;

	make_chain(HEAP, node_type(HEAP), 1000, &tail);
	ASSERT_EQ(0, run_ops(HEAP, OP(PUSH, .handle = tail), OP(SWAP), OP(PUT), OP(POP)));
	make_chain(HEAP, node_type(HEAP), 500, &kept);
	head = patterned_object(HEAP, KiB(100));
	ASSERT_EQ(0, run_ops(HEAP, OP(SWAP), OP(PUT)));

	memset(tagheap_base(HEAP), 0xff, figures(HEAP).capacity);
	EXPECT_EQ(0, tagheap_check(HEAP));
	EXPECT_EQ(1000, tagheap_collect(HEAP));
	EXPECT_LT(0, tagheap_compact(HEAP));
	EXPECT_TRUE(object_is_intact(HEAP, patterned_object(HEAP, 5000)));
	EXPECT_EQ(0, dev_ioctl(tagheap_client(HEAP), TAGHEAP_DUMP, &dump));
	close(dump.out_fd);

	value = head;
	for (int i = 0; i < 500; i++)
		ASSERT_EQ(0, tagheap_object_get(HEAP, value, 0, &value));
	EXPECT_EQ(kept, value);
}

#define PIECE KiB(64)

/* Fill a heap with objects that a list holds, then drop every second. Returns the list. */
static uint64_t perforate(struct tagheap *heap, uint64_t *pieces, size_t *count)
{
	uint64_t list = got(tagheap_object_new(heap, list_type(heap), *count, 0));
	int type = bytes_type(heap);
	size_t made = 0;

	while ((pieces[made] = tagheap_object_new(heap, type, PIECE, 0))) {
		require(!tagheap_object_write(heap, pieces[made], PIECE - 8, &pieces[made], 8));
		require(!run_ops(heap, OP(PUT, .number = made++)));
	}
	require(tagheap_error_cause() == TAGHEAP_CAUSE_LIMIT && made >= *count - 2);
	for (size_t i = 0; i < made; i += 2)
		require(!tagheap_object_put(heap, list, i, 0));
	*count = made;
	return list;
}

static bool pieces_are_intact(struct tagheap *heap, const uint64_t *pieces, size_t count)
{
	uint64_t last;

	for (size_t i = 1; i < count; i += 2)
		if (tagheap_object_read(heap, pieces[i], PIECE - 8, &last, 8) || last != pieces[i])
			return false;
	return true;
}

TEST(a_heap_that_is_half_free_is_compacted_before_a_refusal)
{
	size_t limit = soak_size(MiB(16), MiB(64)), count = limit / PIECE;
	struct tagheap *heap = got(tagheap_open(NULL, 0, limit));
	uint64_t *pieces = calloc(count + 1, sizeof(*pieces));
	void *near_start;

	perforate(heap, pieces, &count);
	for (size_t i = 1; i < count; i += 2)
		got(tagheap_object_pin(heap, pieces[i], NULL));
	EXPECT_EQ(ENOSPC, errno_of(tagheap_malloc(heap, limit / 4), NULL));
	EXPECT_EQ(TAGHEAP_CAUSE_FRAGMENTATION, tagheap_error_cause());

	near_start = got(tagheap_object_pin(heap, pieces[3], NULL));
	for (size_t i = 1; i < count; i += 2)
		ASSERT_EQ(0, tagheap_object_unpin(heap, pieces[i]));
	EXPECT_NE(NULL, tagheap_malloc(heap, limit / 4));
	EXPECT_EQ(2, figures(heap).holes);
	EXPECT_EQ(near_start, tagheap_object_pin(heap, pieces[3], NULL));
	EXPECT_TRUE(pieces_are_intact(heap, pieces, count));
	EXPECT_TRUE(heap_is_sound(tagheap_client(heap)));
	tagheap_close(heap);
	free(pieces);
}

static struct {
	bool stop;
	__u64 rounds;
} busy;

/* Keep replacing the objects of a list, some of them in cycles, and verify the others. */
static void *replace_objects(void *heap)
{
	struct rng rng = rng_seed(increment(busy.rounds));
	uint64_t objects[16] = {};

	got(tagheap_object_new(heap, list_type(heap), ARRAY_SIZE(objects), 0));
	while (!load(busy.stop)) {
		size_t i = rng_below(&rng, ARRAY_SIZE(objects));

		require(!objects[i] || object_is_intact(heap, objects[i]));
		objects[i] = patterned_object(heap, rng_size(&rng, KiB(128)));
		if (rng_below(&rng, 2))
			require(!tagheap_object_put(heap, objects[i], 0, objects[i]));
		require(!run_ops(heap, OP(PUT, .number = i)));
		increment(busy.rounds);
	}
	return NULL;
}

TEST(compaction_runs_while_two_threads_allocate)
{
	size_t limit = soak_size(MiB(16), MiB(64)), count = limit / PIECE;
	struct tagheap *heap = got(tagheap_open(NULL, 0, limit));
	uint64_t *pieces = calloc(count + 1, sizeof(*pieces));
	pthread_t threads[2];
	void *near_start;

	perforate(heap, pieces, &count);
	near_start = got(tagheap_object_pin(heap, pieces[3], NULL));
	for (int i = 0; i < 2; i++)
		threads[i] = start_thread(replace_objects, heap);
	for (int pass = 0; pass < 3 || load(busy.rounds) < soak_size(300, 100000); pass++) {
		ASSERT_LE(0, tagheap_compact(heap));
		ASSERT_EQ(0, tagheap_check(heap));
	}
	store(busy.stop, true);
	for (int i = 0; i < 2; i++)
		join_thread(threads[i]);

	EXPECT_EQ(near_start, tagheap_object_pin(heap, pieces[3], NULL));
	EXPECT_TRUE(pieces_are_intact(heap, pieces, count));
	EXPECT_LE(0, tagheap_compact(heap));
	EXPECT_EQ(count / 2 + 1, object_figures(heap).objects);
	EXPECT_LT(figures(heap).capacity, limit * 5 / 8);
	EXPECT_TRUE(heap_is_sound(tagheap_client(heap)));
	tagheap_close(heap);
	free(pieces);
}

/* The thread holds the head of a chain of @count. Close the ring, then let go of it. */
static void collect_as_ring(struct tagheap *heap, __u64 tail, size_t count)
{
	require(tagheap_collect(heap) == 0);
	require(!run_ops(heap, OP(PUSH, .handle = tail), OP(SWAP), OP(PUT)));
	require(tagheap_collect(heap) == 0);
	require(!run_ops(heap, OP(POP)));
	require(object_figures(heap).objects == count);
	require(tagheap_collect(heap) == count);
	require(object_figures(heap).objects == 0);
}

TEST_F(large, nothing_recurses_on_a_chain_or_a_ring)
{
	size_t count = soak_size(20000, 1000000);
	__u64 tail;

	ASSERT_EQ(count, make_chain(HEAP, node_type(HEAP), count, &tail));
	EXPECT_EQ(0, tagheap_collect(HEAP));
	EXPECT_LE(figures(HEAP).bookkeeping, count * (24 + 2 * 4));
	ASSERT_EQ(0, run_ops(HEAP, OP(POP)));
	EXPECT_EQ(count, object_figures(HEAP).freed_by_count);

	ASSERT_EQ(count, make_chain(HEAP, node_type(HEAP), count, &tail));
	collect_as_ring(HEAP, tail, count);
	EXPECT_LE(0, tagheap_trim(HEAP));
	EXPECT_LT(object_figures(HEAP).tables, KiB(16) + 2 * count);
}

TEST(a_full_heap_can_be_collected)
{
	size_t limit = soak_size(MiB(1), MiB(56)), count;
	struct tagheap *heap = got(tagheap_open(NULL, 0, limit));
	__u64 tail;

	count = make_chain(heap, node_type(heap), SIZE_MAX, &tail);
	EXPECT_EQ(ENOSPC, errno);
	EXPECT_GT(count, limit / 64);
	EXPECT_LE(figures(heap).capacity + object_figures(heap).tables, limit + KiB(8));
	collect_as_ring(heap, tail, count);

	/* What the tables took is there for blocks again. */
	EXPECT_NE(NULL, tagheap_malloc(heap, limit * 9 / 10));
	EXPECT_TRUE(heap_is_sound(tagheap_client(heap)));
	tagheap_close(heap);
}

static int make_garbage(struct tagheap *heap, int type, __u32 length)
{
	return run_ops(heap, OP(NEW, .type = type, .number = length), OP(DUP), OP(PUT), OP(POP));
}

TEST_F(large, garbage_is_collected_before_the_heap_grows)
{
	int type = bytes_type(HEAP);

	for (int i = 0; i < 1000; i++)
		ASSERT_EQ(0, make_garbage(HEAP, type, KiB(100)));
	EXPECT_LT(figures(HEAP).capacity, MiB(4));

	type = list_type(HEAP);
	for (int i = 0; i < 200; i++)
		ASSERT_EQ(0, make_garbage(HEAP, type, 5000));
	EXPECT_LT(object_figures(HEAP).tables, MiB(2));
}

TEST_F(small, garbage_is_collected_before_a_refusal)
{
	ASSERT_EQ(0, make_garbage(HEAP, bytes_type(HEAP), KiB(700)));
	ASSERT_EQ(0, make_garbage(HEAP, list_type(HEAP), KiB(700) / 4));
	ASSERT_EQ(0, make_garbage(HEAP, bytes_type(HEAP), KiB(700)));
	EXPECT_NE(NULL, tagheap_malloc(HEAP, KiB(700)));
	EXPECT_EQ(3, object_figures(HEAP).freed_by_tracing);
	EXPECT_EQ(0, figures(HEAP).refusals);
}

TEST(the_tables_count_against_the_limit)
{
	struct tagheap_open settings = { .minimum = MiB(1), .limit = MiB(1) };
	struct tagheap *heap = got(tagheap_open_with(NULL, &settings));

	EXPECT_EQ(ENOSPC, errno_of(tagheap_object_new(heap, node_type(heap), 0, 0), 0));
	EXPECT_EQ(TAGHEAP_CAUSE_LIMIT, tagheap_error_cause());
	tagheap_close(heap);

	/* A heap that is small from the start still leaves room for each shape. */
	heap = got(tagheap_open(NULL, 0, 16 * getpagesize()));
	for (__u32 slots = 0; slots < 4; slots++)
		EXPECT_NE(0, tagheap_object_new(heap, slots ? list_type(heap) : node_type(heap),
						slots, 0));
	tagheap_close(heap);
}

/* Take each kind of thing until it is refused, keeping them all. */
static void exhaust(void)
{
	struct tagheap *heap = got(tagheap_open(NULL, 0, GiB(4)));
	int fd = tagheap_client(heap), node = node_type(heap), list = list_type(heap), err;
	int bytes = bytes_type(heap), types = 0;
	char name[16];
	__u64 tail;

	require(run_ops(heap, OP(NEW, .type = bytes, .number = MiB(256))) == ENOMEM);
	require(tagheap_error_cause() == TAGHEAP_CAUSE_CGROUP);
	require(run_ops(heap, OP(NEW, .type = list, .number = MiB(64))) == ENOMEM);
	require(tagheap_error_cause() == TAGHEAP_CAUSE_CGROUP);
	/* Of what that attempt took, only the tables' directories stay. */
	require(object_figures(heap).tables < soak_size(KiB(256), MiB(1)));

	make_chain(heap, node, SIZE_MAX, &tail);
	require(errno == ENOMEM);
	do {
		err = dev_try(fd, TAGHEAP_STACK_CREATE, tagheap_stack_create, .depth = 4096);
	} while (!err);
	require(err == -ENOMEM);
	do {
		sprintf(name, "%d", types++);
	} while (tagheap_type_register(heap, name, 1, 0, 0, 0) > 0);
	require(errno == ENOMEM || errno == EOVERFLOW);
	tagheap_close(heap);
}

TEST_F(small, objects_types_and_stacks_are_charged_to_a_cgroup)
{
	pid_t child;

	cgroup_create("objects", soak_size(MiB(4), MiB(64)));
	/* Locking gives the child its own pages now, so that it needs none in a full cgroup. */
	child = in_child(must(mlockall(MCL_CURRENT)); cgroup_enter("objects"); become_user(1000);
			 exhaust());
	EXPECT_TRUE(object_is_intact(HEAP, patterned_object(HEAP, KiB(100))));
	EXPECT_EQ(0, wait_child(child));
	EXPECT_EQ(0, cgroup_oom_kills("objects"));
	cgroup_remove("objects");
}

static void keep_compacting(struct tagheap *heap)
{
	for (__u64 tail;;) {
		patterned_object(heap, KiB(40));
		make_chain(heap, node_type(heap), 1000, &tail);
		require(!run_ops(heap, OP(PUSH, .handle = tail), OP(SWAP), OP(PUT), OP(POP),
				 OP(POP)));
		require(tagheap_compact(heap) >= 0);
	}
}

TEST_F(large, a_caller_that_is_killed_leaves_its_work_to_the_next)
{
	struct rng rng = rng_seed(0);
	uint64_t kept;

	for (__u64 round = 0; round < soak_size(4, 200); round++) {
		__u64 cycles = object_figures(HEAP).collections;
		pid_t victim = in_child(keep_compacting(HEAP));

		kept = patterned_object(HEAP, KiB(500));
		ASSERT_TRUE(eventually(object_figures(HEAP).collections > cycles));
		usleep(rng_below(&rng, 20000));
		ASSERT_EQ(-SIGKILL, kill_child(victim));
		ASSERT_TRUE(eventually(figures(HEAP).clients == 1));
		ASSERT_EQ(0, tagheap_check(HEAP));
		ASSERT_TRUE(object_is_intact(HEAP, kept));
		ASSERT_EQ(0, run_ops(HEAP, OP(POP)));
	}
	EXPECT_LE(0, tagheap_collect(HEAP));
	EXPECT_EQ(0, figures(HEAP).used);
}

static void *run_long_program(void *heap)
{
	int *result = calloc(1, sizeof(*result));

	while (!load(busy.stop) && !*result) {
		struct tagheap_object_op ops[] = {
			OP(NEW, .type = 1, .number = MiB(1), .flags = TAGHEAP_OBJ_ZERO), OP(POP),
		};

		*result = dev_try(tagheap_client(heap), TAGHEAP_RUN, tagheap_run, .count = 2,
				  .ops = (uintptr_t)ops, .stack = 1);
	}
	store(busy.stop, true);
	return result;
}

TEST_F(large, a_stack_serves_one_thread_at_a_time)
{
	pthread_t other;
	int *first, *second;

	ASSERT_EQ(1, bytes_type(HEAP));
	must(dev_try(tagheap_client(HEAP), TAGHEAP_STACK_CREATE, tagheap_stack_create, .depth = 1));
	other = start_thread(run_long_program, HEAP);
	first = run_long_program(HEAP);
	second = join_thread(other);
	EXPECT_EQ(-EBUSY, *first + *second);
	EXPECT_EQ(0, object_figures(HEAP).objects);
	free(first);
	free(second);
}

TEST_HARNESS_MAIN
