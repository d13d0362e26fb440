// SPDX-License-Identifier: GPL-2.0
/* libtagheap among threads, and across fork(). */
#include <fcntl.h>
#include <sys/resource.h>

#include "../tools/lib/internal.h"
#include "lib/library_fixture.h"

#define FIXED_BYTES	MiB(4)
#define THREADS		4
#define WORKERS		8

LIBRARY_FIXTURE(large);
LIBRARY_FIXTURE(fixed, .minimum = FIXED_BYTES, .limit = FIXED_BYTES);

/* Each test is a process of its own. */
static struct tagheap *heap;
static pthread_barrier_t barrier;
static unsigned int started, finished;
static bool stop;

static void *churn_a_while(void *unused)
{
	struct churn churn = { heap, rng_seed(increment(started)), 0, KiB(4) };

	for (__u64 steps = soak_size(10000, 2000000); steps; steps--)
		churn_step(&churn);
	churn_end(&churn);
	increment(finished);
	return NULL;
}

TEST_F(large, bins_are_emptied_under_running_threads)
{
	pthread_t threads[THREADS];

	heap = HEAP;
	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(churn_a_while, NULL);
	for (unsigned int round = 0; load(finished) < THREADS; round++) {
		tagheap_set_spare_limit(HEAP, round % 4 ? MiB(8) : KiB(64));
		tagheap_trim(HEAP);
		usleep(5000);
	}
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);
	/* With no flush: the last thread to exit has given everything back. */
	EXPECT_EQ(0, figures(HEAP).used);
}

static void *slots[16];

/* Each block holds its own address, and is freed by whichever thread finds it. */
static void *swap_blocks(void *unused)
{
	struct rng rng = rng_seed(increment(started));

	for (__u64 steps = soak_size(30000, 5000000); steps; steps--) {
		void **block = got(tagheap_malloc(heap, 8 + rng_size(&rng, 500)));

		*block = block;
		block = __atomic_exchange_n(&slots[rng_below(&rng, ARRAY_SIZE(slots))], block,
					    __ATOMIC_ACQ_REL);
		if (block) {
			require(*block == block);
			*block = NULL;
			require(!tagheap_free(heap, block));
		}
	}
	return NULL;
}

TEST_F(large, any_thread_may_free)
{
	pthread_t threads[THREADS];

	heap = HEAP;
	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(swap_blocks, NULL);
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);
	EXPECT_EQ(ARRAY_SIZE(slots), tagheap_free_bulk(HEAP, slots, ARRAY_SIZE(slots)));
	EXPECT_EQ(0, flushed(HEAP).used);
}

#define ROUNDS 20
static void *round_blocks[4000];

static void *consume(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		pthread_barrier_wait(&barrier);
		for (size_t n = 0; n < ARRAY_SIZE(round_blocks); n++)
			require(!tagheap_free(heap, round_blocks[n]));
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

TEST_F(large, consumer_feeds_the_producer)
{
	pthread_t consumer;

	heap = HEAP;
	pthread_barrier_init(&barrier, NULL, 2);
	consumer = start_thread(consume, NULL);
	for (int round = 0; round < ROUNDS; round++) {
		must(tagheap_alloc_bulk(HEAP, 256, 0, round_blocks, ARRAY_SIZE(round_blocks)));
		pthread_barrier_wait(&barrier);
		pthread_barrier_wait(&barrier);
	}
	join_thread(consumer);
	EXPECT_GT(2 * 256 * ARRAY_SIZE(round_blocks), figures(HEAP).peak_footprint);
}

/*
 * Races that last two instructions. With the table of states read-only, a thread
 * faults in the middle of its fast path, and stays there until it is let go.
 */
static unsigned int caught;
static bool let_go;

static void hold_thread(int signal)
{
	increment(caught);
	while (!load(let_go))
		usleep(1000);
}

static void *free_when_told(void *block)
{
	/* This gives the thread a bin with room, and opens its gate. */
	for (int round = 0; round < 2; round++) {
		pthread_barrier_wait(&barrier);
		tagheap_free(heap, got(tagheap_malloc(heap, 64)));
	}
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return (void *)(long)tagheap_free(heap, block);
}

static void catch_in_free(pthread_t *threads, int count)
{
	void *block = got(tagheap_malloc(heap, 64));

	pthread_barrier_init(&barrier, NULL, count + 1);
	for (int i = 0; i < count; i++)
		threads[i] = start_thread(free_when_told, block);
	for (int round = 0; round < 3; round++)
		pthread_barrier_wait(&barrier);
	signal(SIGSEGV, hold_thread);
	must(mprotect(heap->states, heap->granules, PROT_READ));
	pthread_barrier_wait(&barrier);
	require(eventually(load(caught) == count));
	must(mprotect(heap->states, heap->granules, PROT_READ | PROT_WRITE));
}

TEST_F(large, one_of_two_racing_frees_succeeds)
{
	pthread_t threads[2];

	heap = HEAP;
	catch_in_free(threads, 2);
	store(let_go, true);
	EXPECT_EQ(-1, (long)join_thread(threads[0]) + (long)join_thread(threads[1]));
	EXPECT_EQ(0, flushed(HEAP).used);
}

static void *flush(void *unused)
{
	increment(started);
	tagheap_flush(heap);
	increment(finished);
	return NULL;
}

TEST_F(large, flush_waits_for_a_thread_on_its_fast_path)
{
	pthread_t freer, flusher;

	heap = HEAP;
	catch_in_free(&freer, 1);
	flusher = start_thread(flush, NULL);
	ASSERT_TRUE(eventually(load(started)));
	usleep(100000);
	EXPECT_EQ(0, load(finished));

	store(let_go, true);
	join_thread(flusher);
	EXPECT_EQ(0, figures(HEAP).used);
	EXPECT_EQ(NULL, join_thread(freer));
}

/* Fill this thread's bins, then idle until the next barrier but one. */
static void *warm_and_idle(void *unused)
{
	struct churn churn = { heap, rng_seed(increment(started)), 0, KiB(2) };

	for (int step = 0; step < 500; step++)
		churn_step(&churn);
	churn_end(&churn);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return (void *)(size_t)tagheap_free(heap, got(tagheap_malloc(heap, 100)));
}

static void start_idlers(pthread_t *threads, int count)
{
	pthread_barrier_init(&barrier, NULL, count + 1);
	for (int i = 0; i < count; i++)
		threads[i] = start_thread(warm_and_idle, NULL);
	pthread_barrier_wait(&barrier);
}

static void end_idlers(pthread_t *threads, int count)
{
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < count; i++)
		require(!join_thread(threads[i]));
}

TEST_F(fixed, idle_threads_give_way_before_a_refusal)
{
	pthread_t threads[THREADS];

	heap = HEAP;
	start_idlers(threads, THREADS);
	ASSERT_LT(0, figures(HEAP).used);
	EXPECT_EQ(0, tagheap_free(HEAP, got(tagheap_malloc(HEAP, FIXED_BYTES))));
	end_idlers(threads, THREADS);
}

TEST_F(large, limit_holds_for_all_threads_together)
{
	pthread_t threads[24];

	heap = HEAP;
	tagheap_set_spare_limit(HEAP, KiB(256));
	start_idlers(threads, ARRAY_SIZE(threads));
	churn_a_while(NULL);
	EXPECT_GE(KiB(256), figures(HEAP).used);
	end_idlers(threads, ARRAY_SIZE(threads));
}

TEST(threads_outlive_their_heap)
{
	pthread_t threads[THREADS];

	heap = got(tagheap_open(NULL, 0, 0));
	start_idlers(threads, THREADS);
	tagheap_close(heap);
	/* It is likely to get the old one's address. */
	heap = got(tagheap_open(NULL, 0, 0));
	end_idlers(threads, THREADS);
	EXPECT_EQ(0, figures(heap).used);
	EXPECT_LT(0, figures(heap).peak_footprint);
}

static void *fail_once(void *unused)
{
	require(!strcmp(tagheap_error(), "no error"));
	tagheap_unlink("");
	return NULL;
}

TEST(each_thread_has_its_own_error)
{
	tagheap_unlink("absent");
	join_thread(start_thread(fail_once, NULL));
	EXPECT_STREQ("cannot unlink heap 'absent': it does not exist", tagheap_error());
}

TEST_F(large, child_is_a_client_of_its_own)
{
	struct tagheap_cache *gone = got(tagheap_cache_create(HEAP, "gone", 16, 0));
	struct tagheap_cache *cache = got(tagheap_cache_create(HEAP, "kept", 48, 0));
	char *small = got(tagheap_cache_alloc(cache)), *big = got(tagheap_malloc(HEAP, MiB(1)));
	int client = tagheap_client(HEAP);
	pid_t child;

	ASSERT_EQ(0, tagheap_cache_destroy(gone));
	ASSERT_EQ(0, tagheap_set_quota(HEAP, MiB(2)));
	child = in_child({
		require(tagheap_client(HEAP) == client && fcntl(client, F_GETFD) == FD_CLOEXEC);
		require(figures(HEAP).clients == 2 && !figures(HEAP).held);
		require(errno_of(tagheap_free(HEAP, small), -1) == EACCES);
		require(errno_of(tagheap_realloc(HEAP, big, 1), NULL) == EACCES);
		require(tagheap_usable_size(HEAP, got(tagheap_cache_alloc(cache))) == 48);
		require(tagheap_malloc(HEAP, MiB(1)));
		require(errno_of(tagheap_malloc(HEAP, MiB(1)), NULL) == EDQUOT);
		strcpy(small, "from the child");
		require(!wait_child(in_child(require(tagheap_cache_alloc(cache)))));
	});
	ASSERT_EQ(0, wait_child(child));
	EXPECT_STREQ("from the child", small);
	EXPECT_TRUE(eventually(flushed(HEAP).blocks == 2));
	EXPECT_EQ(0, tagheap_free(HEAP, small));
}

TEST_F(large, child_does_not_keep_its_parents_blocks)
{
	pid_t *grandchild = shared_variable(pid_t);
	pid_t child = in_child({
		got(tagheap_malloc(HEAP, 100));
		in_child({
			store(*grandchild, getpid());
			pause();
		});
	});

	ASSERT_EQ(0, wait_child(child));
	ASSERT_TRUE(eventually(load(*grandchild)));
	EXPECT_TRUE(eventually(!figures(HEAP).used && figures(HEAP).clients == 2));
	must(kill(*grandchild, SIGKILL));
}

TEST_F(large, child_that_cannot_join_says_so)
{
	char *block = got(tagheap_malloc(HEAP, 100));
	struct rlimit files;
	pid_t child;

	*block = 42;
	must(getrlimit(RLIMIT_NOFILE, &files));
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, files.rlim_max }));
	child = in_child({
		require(*block == 42);
		require(errno_of(tagheap_malloc(HEAP, 100), NULL) == ENOTCONN);
		require(error_says("after fork: Too many open files"));
		require(errno_of(tagheap_free(HEAP, block), -1) == ENOTCONN);
		tagheap_close(HEAP);
	});
	EXPECT_EQ(0, wait_child(child));
	EXPECT_EQ(0, tagheap_free(HEAP, block));
}

static void *churn_and_reopen(void *unused)
{
	struct churn churn = { heap, rng_seed(increment(started)), 0, KiB(400) };

	while (!load(stop)) {
		for (int step = 0; step < 100; step++)
			churn_step(&churn);
		tagheap_close(attach_to(heap, 0));
	}
	churn_end(&churn);
	return NULL;
}

TEST_F(large, fork_while_other_threads_are_busy)
{
	pthread_t threads[2];

	heap = HEAP;
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = start_thread(churn_and_reopen, NULL);
	for (__u64 forks = soak_size(10, 500); forks; forks--) {
		pid_t child = in_child({
			require(!tagheap_free(HEAP, got(tagheap_malloc(HEAP, 100))));
			require(tagheap_trim(HEAP) >= 0 && !figures(HEAP).held);
			tagheap_close(HEAP);
		});

		ASSERT_EQ(0, wait_child(child));
	}
	store(stop, true);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		join_thread(threads[i]);
	EXPECT_TRUE(eventually(!flushed(HEAP).used));
}

#define WORKER_BLOCKS 200

struct workplace {
	pthread_mutex_t mutex;
	unsigned int count;
	__u64 offsets[(WORKERS + 1) * WORKER_BLOCKS];
};

/* Allocate, note each block under the mutex, and hold on to them all. */
static void work(struct workplace *place)
{
	for (int n = 0; n < WORKER_BLOCKS; n++) {
		void *block = got(tagheap_malloc(heap, 16 << n % 8));
		struct tagheap_info info = { .offset = tagheap_offset(heap, block) };

		must(dev_ioctl(tagheap_client(heap), TAGHEAP_INFO, &info));
		require(!(info.out_flags & TAGHEAP_FOREIGN));
		must(-pthread_mutex_lock(&place->mutex));
		place->offsets[place->count++] = info.offset;
		must(-pthread_mutex_unlock(&place->mutex));
	}
}

static int compare_offsets(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(__u64));
}

TEST_F(large, forked_workers_share_no_spare_block)
{
	struct workplace *place = got(tagheap_calloc(HEAP, 1, sizeof(*place)));
	pid_t workers[WORKERS];

	/* Enough of each size that both the bins and the depots have some. */
	heap = HEAP;
	for (size_t bytes = 16; bytes < 16 << 8; bytes *= 2) {
		must(tagheap_alloc_bulk(HEAP, bytes, 0, round_blocks, 2000));
		ASSERT_EQ(2000, tagheap_free_bulk(HEAP, round_blocks, 2000));
	}
	shared_mutex_init(&place->mutex);
	must(-pthread_mutex_lock(&place->mutex));
	for (int i = 0; i < WORKERS; i++)
		workers[i] = in_child(work(place); pause());
	for (int i = 0; i < WORKERS; i++)
		ASSERT_TRUE(eventually(waits_on_futex(workers[i])));
	must(-pthread_mutex_unlock(&place->mutex));
	work(place);

	ASSERT_TRUE(eventually(load(place->count) == ARRAY_SIZE(place->offsets)));
	must(-pthread_mutex_lock(&place->mutex));
	qsort(place->offsets, place->count, sizeof(__u64), compare_offsets);
	for (size_t n = 1; n < place->count; n++)
		ASSERT_NE(place->offsets[n - 1], place->offsets[n]);
	must(-pthread_mutex_unlock(&place->mutex));

	for (int i = 0; i < WORKERS; i++)
		EXPECT_EQ(-SIGKILL, kill_child(workers[i]));
	EXPECT_TRUE(eventually(flushed(HEAP).blocks == WORKER_BLOCKS + 1));
}

TEST_HARNESS_MAIN
