// SPDX-License-Identifier: GPL-2.0
/* Processes that are killed or stopped at any moment harm nobody and leak nothing. */
#include "lib/library_fixture.h"

#define WORKERS	8
#define PEERS	4

LIBRARY_FIXTURE(heap, .limit = MiB(256));

struct board {
	__u64 steps[WORKERS];
	bool finish;
};

/* Every other worker keeps no spares, and so is nearly always inside the kernel. */
static pid_t start_worker(struct tagheap *heap, struct board *board, int index, __u64 seed)
{
	struct churn churn = { heap, rng_seed(seed), 63, KiB(64) };

	store(board->steps[index], 0);
	return in_child({
		if (index % 2)
			tagheap_set_spare_limit(heap, 0);
		while (!load(board->finish)) {
			churn_step(&churn);
			if (increment(board->steps[index]) % 32 == 0)
				sched_yield();
		}
		churn_end(&churn);
	});
}

static bool advances(struct board *board, int index)
{
	__u64 steps = load(board->steps[index]);

	return eventually(load(board->steps[index]) > steps + 10);
}

TEST_F(heap, workers_survive_each_other)
{
	struct board *board = shared_variable(struct board);
	__u64 kills = soak_size(40, 1000);
	struct rng rng = rng_seed(0);
	pid_t workers[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		workers[i] = start_worker(HEAP, board, i, rng_next(&rng));

	for (__u64 round = 0; round < kills; round++) {
		int victim = rng_below(&rng, WORKERS);
		int stopped = (victim + 1 + rng_below(&rng, WORKERS - 1)) % WORKERS;

		must(kill(workers[stopped], SIGSTOP));
		/* Any other end means that it had met an error or damaged data. */
		ASSERT_EQ(-SIGKILL, kill_child(workers[victim]));
		workers[victim] = start_worker(HEAP, board, victim, rng_next(&rng));
		for (int i = 0; i < WORKERS; i++)
			if (i != stopped && (i == victim || round % 10 == 0))
				ASSERT_TRUE(advances(board, i));
		must(kill(workers[stopped], SIGCONT));
	}

	store(board->finish, true);
	for (int i = 0; i < WORKERS; i++)
		EXPECT_EQ(0, wait_child(workers[i]));
	EXPECT_TRUE(eventually(figures(HEAP).clients == 1 && !figures(HEAP).used));
	must(tagheap_trim(HEAP));
	EXPECT_EQ(0, figures(HEAP).capacity);
}

#define BUILT_BYTES MiB(64)

static const struct tagheap_open built = {
	.flags = TAGHEAP_CREATE,
	.minimum = BUILT_BYTES,
	.limit = BUILT_BYTES,
};

/* Until told to give up, look for the heap. If it is there, it must be whole. */
static void seek(bool *give_up)
{
	struct tagheap *heap;
	bool last;

	do {
		last = load(*give_up);
		heap = tagheap_open("half-built", 0, 0);
		require(heap || errno == ENOENT);
	} while (!heap && !last && !usleep(500));
	if (!heap)
		return;

	require(figures(heap).capacity == BUILT_BYTES);
	require(!write_signal(tagheap_pointer(heap, BUILT_BYTES - 1)));
	require(tagheap_malloc(heap, MiB(8)) && !tagheap_check(heap));
}

/* Kill a creator @delay_us after it starts, or once it is done if that is negative. */
static void kill_creator(int delay_us)
{
	struct { bool started, done, give_up; } *flags = shared_variable(typeof(*flags));
	pid_t peers[PEERS], creator;

	for (int i = 0; i < PEERS; i++)
		peers[i] = in_child(seek(&flags->give_up));
	creator = in_child({
		cgroup_enter("creator");
		store(flags->started, true);
		got(tagheap_open_with("half-built", &built));
		store(flags->done, true);
		pause();
	});
	while (!load(flags->started))
		sched_yield();
	require(delay_us < 0 ? eventually(load(flags->done)) : !usleep(delay_us));
	require(kill_child(creator) == -SIGKILL);

	store(flags->give_up, true);
	for (int i = 0; i < PEERS; i++)
		require(!wait_child(peers[i]));
	require(!tagheap_unlink("half-built") || (errno == ENOENT && !flags->done));
}

TEST(killed_creator_leaves_a_whole_heap_or_none)
{
	int heaps = heap_count(), step = soak_size(2500, 25);

	cgroup_create("creator", 0);
	for (int delay_us = 0; delay_us <= 5000; delay_us += step)
		kill_creator(delay_us);
	kill_creator(-1);

	EXPECT_TRUE(eventually(heap_count() == heaps));
	EXPECT_TRUE(eventually(cgroup_usage("creator") < CGROUP_SLACK));
	cgroup_remove("creator");
}

TEST_F(heap, killed_client_leaves_only_what_the_heap_owns)
{
	__u64 *kept = shared_variable(__u64);
	pid_t victim = in_child({
		void *blocks[1000];
		void *gift;

		must(tagheap_alloc_bulk(HEAP, KiB(4), 0, blocks, ARRAY_SIZE(blocks)));
		require(tagheap_free_bulk(HEAP, blocks, 300) == 300);
		got(tagheap_cache_alloc(got(tagheap_cache_create(HEAP, "cache", 40, 0))));
		must(tagheap_alloc_bulk(HEAP, MiB(2), 0, blocks, 4));
		must(tagheap_alloc_bulk(HEAP, 64, TAGHEAP_SHARED, blocks, 100));
		require(tagheap_free_bulk(HEAP, blocks, 100) == 100);

		gift = got(tagheap_alloc(HEAP, KiB(64), 0, TAGHEAP_SHARED));
		pattern_fill(gift, KiB(64), 7);
		store(*kept, tagheap_offset(HEAP, gift) + 1);
		pause();
	});
	void *gift;

	ASSERT_TRUE(eventually(load(*kept)));
	gift = tagheap_pointer(HEAP, *kept - 1);
	EXPECT_LT(MiB(10), figures(HEAP).used);
	EXPECT_EQ(-SIGKILL, kill_child(victim));
	EXPECT_TRUE(eventually(figures(HEAP).used == KiB(64)));
	must(tagheap_trim(HEAP));
	EXPECT_TRUE(pattern_holds(gift, KiB(64), 7));
	EXPECT_EQ(0, tagheap_free(HEAP, gift));
	EXPECT_EQ(0, figures(HEAP).used);
}

TEST_HARNESS_MAIN
