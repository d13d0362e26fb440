// SPDX-License-Identifier: GPL-2.0
/* A heap's mapping behaves as shared memory does: futexes, locks and I/O. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/syscall.h>

#include "lib/library_fixture.h"

/* The guest's scratch disk. */
#define DISK "/dev/vda"

LIBRARY_FIXTURE(heap, .limit = MiB(64));

static long futex(unsigned int *word, int operation, unsigned int value)
{
	return or_errno(syscall(SYS_futex, word, operation, value, NULL, NULL, 0));
}

TEST_F(heap, futex_is_the_same_in_every_mapping)
{
	static const unsigned int views[] = { 0, TAGHEAP_READ_ONLY };
	size_t page_words = getpagesize() / sizeof(int);
	unsigned int *word = got(tagheap_calloc(HEAP, MiB(6), 1)) + MiB(5);
	struct tagheap *stranger = got(tagheap_open(NULL, 0, MiB(64)));

	got(tagheap_malloc(stranger, MiB(6)));
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		pid_t child = in_child({
			struct tagheap *other = attach_to(HEAP, views[i]);

			require(futex(seen_by(other, HEAP, word), FUTEX_WAIT, 1) == -EAGAIN);
			require(!futex(seen_by(other, HEAP, word), FUTEX_WAIT, 0));
		});

		ASSERT_TRUE(eventually(waits_on_futex(child)));
		EXPECT_EQ(0, futex(word + page_words, FUTEX_WAKE, 1));
		EXPECT_EQ(0, futex(seen_by(stranger, HEAP, word), FUTEX_WAKE, 1));
		EXPECT_TRUE(eventually(futex(word, FUTEX_WAKE, 1) == 1));
		EXPECT_EQ(0, wait_child(child));
	}
	tagheap_close(stranger);
}

TEST_F(heap, futex_on_an_unbacked_page_is_a_fault)
{
	EXPECT_EQ(-EFAULT, futex(tagheap_pointer(HEAP, MiB(60)), FUTEX_WAKE, 1));
}

TEST_F(heap, robust_mutex_reports_a_killed_holder)
{
	pthread_mutex_t *mutex = got(tagheap_malloc(HEAP, sizeof(*mutex)));
	bool *held = shared_variable(bool);
	pid_t holder, waiter;

	shared_mutex_init(mutex);
	holder = in_child({
		must(-pthread_mutex_lock(mutex));
		store(*held, true);
		pause();
	});
	ASSERT_TRUE(eventually(load(*held)));
	waiter = in_child({
		pthread_mutex_t *seen = seen_by(attach_to(HEAP, 0), HEAP, mutex);

		require(pthread_mutex_lock(seen) == EOWNERDEAD);
		require(!pthread_mutex_consistent(seen) && !pthread_mutex_unlock(seen));
	});
	ASSERT_TRUE(eventually(waits_on_futex(waiter)));
	EXPECT_EQ(-SIGKILL, kill_child(holder));
	EXPECT_EQ(0, wait_child(waiter));
	EXPECT_EQ(0, pthread_mutex_trylock(mutex));
	EXPECT_EQ(0, pthread_mutex_unlock(mutex));
}

#define PLAYERS	3
#define TURNS	60

struct game {
	pthread_mutex_t mutex;
	pthread_cond_t changed;
	sem_t finished;
	unsigned int turn;
};

static void play(struct game *game, unsigned int player)
{
	must(-pthread_mutex_lock(&game->mutex));
	for (unsigned int turn = player; turn < TURNS; turn += PLAYERS) {
		while (game->turn != turn)
			must(-pthread_cond_wait(&game->changed, &game->mutex));
		game->turn++;
		must(-pthread_cond_broadcast(&game->changed));
	}
	must(-pthread_mutex_unlock(&game->mutex));
	must(sem_post(&game->finished));
}

TEST_F(heap, condition_variable_and_semaphore)
{
	struct game *game = got(tagheap_calloc(HEAP, 1, sizeof(*game)));
	pthread_condattr_t attributes;
	pid_t players[PLAYERS];

	shared_mutex_init(&game->mutex);
	pthread_condattr_init(&attributes);
	pthread_condattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	must(-pthread_cond_init(&game->changed, &attributes));
	must(sem_init(&game->finished, true, 0));

	for (int i = PLAYERS; i--;)
		players[i] = in_child(play(seen_by(attach_to(HEAP, 0), HEAP, game), i));
	for (int i = 0; i < PLAYERS; i++)
		ASSERT_EQ(0, sem_wait(&game->finished));
	for (int i = 0; i < PLAYERS; i++)
		EXPECT_EQ(0, wait_child(players[i]));
	EXPECT_EQ(TURNS, game->turn);
}

/* The block that is read into has not been touched, so the kernel takes its faults. */
static bool survives_round_trip(struct tagheap *heap, int fd, size_t bytes)
{
	void *out = got(tagheap_aligned_alloc(heap, getpagesize(), bytes));
	void *in = got(tagheap_aligned_alloc(heap, getpagesize(), bytes));

	pattern_fill(out, bytes, fd);
	return pwrite(fd, out, bytes, 0) == bytes && pread(fd, in, bytes, 0) == bytes &&
	       pattern_holds(in, bytes, fd);
}

TEST_F(heap, read_and_write)
{
	int fd = must(memfd_create("file", 0));

	EXPECT_TRUE(survives_round_trip(HEAP, fd, MiB(1) + 123));
	EXPECT_EQ(-EFAULT, or_errno(pread(fd, tagheap_pointer(HEAP, MiB(60)), 1, 0)));
}

TEST_F(heap, direct_io)
{
	EXPECT_TRUE(survives_round_trip(HEAP, must(open(DISK, O_RDWR | O_DIRECT)), MiB(5)));
	/* The pages that the device wrote have been marked dirty. */
	EXPECT_EQ(0, msync(tagheap_base(HEAP), MiB(10), MS_SYNC));
}

/* Start a transfer, and close the heap before asking how it went. Returns its result. */
static __s64 transfer_and_close(int fd, int operation, size_t bytes)
{
	struct tagheap *heap = got(tagheap_open(NULL, 0, 0));
	void *block = got(tagheap_aligned_alloc(heap, getpagesize(), bytes));
	struct iocb request = {
		.aio_fildes = fd,
		.aio_lio_opcode = operation,
		.aio_buf = (uintptr_t)block,
		.aio_nbytes = bytes,
	};
	aio_context_t context = 0;
	struct io_event event;

	pattern_fill(block, bytes, operation);
	must(syscall(SYS_io_setup, 1, &context));
	require(syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }) == 1);
	tagheap_close(heap);

	/* If the pages had been freed, they would now be zeroed for this heap. */
	heap = got(tagheap_open(NULL, 0, 0));
	block = got(tagheap_calloc(heap, 1, bytes));
	require(syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1);
	require(all_bytes_are(block, bytes, 0));
	tagheap_close(heap);
	return event.res;
}

TEST(direct_io_outlasts_the_heap)
{
	size_t bytes = soak_size(MiB(2), MiB(128));
	int fd = must(open(DISK, O_RDWR | O_DIRECT));
	void *copy = got(aligned_alloc(getpagesize(), bytes));

	ASSERT_EQ(bytes, transfer_and_close(fd, IOCB_CMD_PWRITE, bytes));
	ASSERT_EQ(bytes, pread(fd, copy, bytes, 0));
	EXPECT_TRUE(pattern_holds(copy, bytes, IOCB_CMD_PWRITE));
	EXPECT_EQ(bytes, transfer_and_close(fd, IOCB_CMD_PREAD, bytes));
}

TEST_F(heap, pipe_keeps_a_trimmed_page)
{
	size_t page = getpagesize();
	char *block = got(tagheap_aligned_alloc(HEAP, page, MiB(8))), *copy = got(malloc(page));
	int ends[2];

	must(pipe(ends));
	pattern_fill(block + MiB(4), page, 1);
	ASSERT_EQ(page, vmsplice(ends[1], &(struct iovec){ block + MiB(4), page }, 1, 0));
	ASSERT_EQ(0, tagheap_free(HEAP, block));
	must(tagheap_trim(HEAP));
	memset(got(tagheap_malloc(HEAP, MiB(8))), 0xff, MiB(8));

	ASSERT_EQ(page, read(ends[0], copy, page));
	EXPECT_TRUE(pattern_holds(copy, page, 1));
}

TEST_HARNESS_MAIN
