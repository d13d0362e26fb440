// SPDX-License-Identifier: GPL-2.0
/*
 * Mapping a heap, and how long its pages live.
 *
 * Needs: CONFIG_COMPACTION CONFIG_UNIX
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "lib/fixture.h"

#define RW (PROT_READ | PROT_WRITE)

HEAP_FIXTURE(map, .minimum = MiB(1), .limit = MiB(16));

static int try_map(int fd, size_t bytes, int protection, int flags, off_t offset)
{
	void *address = mmap(NULL, bytes, protection, flags, fd, offset);

	return address == MAP_FAILED ? -errno : munmap(address, bytes);
}

TEST_F(map, every_mapping_shows_the_same_bytes)
{
	char *whole = mmap(NULL, self->heap.span, RW, MAP_SHARED, self->heap.heap_fd, 0);
	char *part = mmap(NULL, KiB(64), PROT_READ, MAP_SHARED, dev_descriptor(FD, 0), KiB(256));

	ASSERT_NE(MAP_FAILED, whole);
	ASSERT_NE(MAP_FAILED, part);
	pattern_fill(AT(KiB(256)), KiB(64), 1);
	EXPECT_TRUE(pattern_holds(whole + KiB(256), KiB(64), 1));
	EXPECT_TRUE(pattern_holds(part, KiB(64), 1));
	EXPECT_EQ(SIGSEGV, write_signal(part));
}

TEST_F(map, must_be_shared_and_within_the_span)
{
	int fd = self->heap.heap_fd;

	EXPECT_EQ(-EINVAL, try_map(fd, KiB(64), RW, MAP_PRIVATE, 0));
	EXPECT_EQ(-EINVAL, try_map(fd, KiB(64), PROT_READ, MAP_PRIVATE, 0));
	EXPECT_EQ(-EINVAL, try_map(fd, MiB(16) + 1, RW, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, try_map(fd, KiB(64), RW, MAP_SHARED, MiB(16)));
	EXPECT_EQ(-EINVAL, try_map(fd, KiB(64), RW, MAP_SHARED, 1ULL << 44));
	EXPECT_EQ(-ENOMEM, try_map(fd, 1ULL << 62, RW, MAP_SHARED, 0));
	EXPECT_EQ(0, try_map(fd, KiB(64), RW, MAP_SHARED, MiB(16) - KiB(64)));
	EXPECT_EQ(0, try_map(fd, MiB(16), RW, MAP_SHARED | MAP_POPULATE, 0));
}

TEST_F(map, stretched_past_the_span_it_gives_sigbus)
{
	must(dev_alloc(FD, MiB(16), 0, 0));
	self->heap.base = mremap(AT(0), MiB(16), MiB(32), MREMAP_MAYMOVE);
	ASSERT_NE(MAP_FAILED, self->heap.base);
	EXPECT_EQ(0, write_signal(AT(MiB(16) - 1)));
	EXPECT_EQ(SIGBUS, write_signal(AT(MiB(16))));
}

TEST_F(map, fixed_address_is_honoured)
{
	char *room = mmap(NULL, MiB(1), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *wanted = room + getpagesize();

	*AT(0) = 'x';
	ASSERT_EQ(wanted, mmap(wanted, KiB(64), RW, MAP_SHARED | MAP_FIXED, self->heap.heap_fd, 0));
	EXPECT_EQ('x', *wanted);
}

TEST_F(map, address_is_as_aligned_as_the_offset)
{
	for (int i = 0; i < 4; i++) {
		char *part = mmap(NULL, MiB(12) - KiB(64), RW, MAP_SHARED, self->heap.heap_fd,
				  KiB(64));

		ASSERT_NE(MAP_FAILED, part);
		EXPECT_EQ(KiB(64), (uintptr_t)part % MiB(8));
	}
	EXPECT_EQ(0, (uintptr_t)AT(0) % MiB(8));
}

TEST_F(map, unbacked_page_gives_sigbus)
{
	int pipes[2];

	EXPECT_EQ(0, write_signal(AT(MiB(1) - 1)));
	EXPECT_EQ(SIGBUS, read_signal(AT(MiB(1))));
	EXPECT_EQ(SIGBUS, write_signal(AT(MiB(16) - 1)));
	must(pipe(pipes));
	EXPECT_EQ(-EFAULT, or_errno(write(pipes[1], AT(MiB(1)), 1)));
	EXPECT_EQ(MiB(1), dev_stats(FD).capacity);

	must(dev_alloc(FD, MiB(2), 0, 0));
	EXPECT_EQ(0, write_signal(AT(MiB(1))));
}

/* Whatever the kernel answers to these, the pages stay the heap's. */
TEST_F(map, contents_survive_advice)
{
	static const int advice[] = {
		MADV_DONTNEED, MADV_FREE, MADV_REMOVE, MADV_COLD, MADV_PAGEOUT, MADV_WILLNEED,
		MADV_POPULATE_WRITE, MADV_HUGEPAGE, MADV_DONTFORK,
	};
	int fd = self->heap.heap_fd;

	pattern_fill(AT(0), MiB(1), 1);
	for (size_t i = 0; i < ARRAY_SIZE(advice); i++) {
		madvise(AT(0), MiB(1), advice[i]);
		ASSERT_TRUE(pattern_holds(AT(0), MiB(1), 1));
	}

	mlock(AT(0), MiB(1));
	munlock(AT(0), MiB(1));
	msync(AT(0), MiB(1), MS_SYNC | MS_INVALIDATE);
	must(madvise(AT(0), MiB(1), MADV_DONTNEED));
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	posix_fadvise(fd, 0, 0, POSIX_FADV_WILLNEED);
	EXPECT_EQ(-1, ftruncate(fd, 0));
	EXPECT_EQ(-1, fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, MiB(1)));
	must(file_write("/proc/sys/vm/drop_caches", "1"));
	must(file_write("/proc/sys/vm/compact_memory", "1"));
	EXPECT_TRUE(pattern_holds(AT(0), MiB(1), 1));
}

/*
 * A mapping is cut in two and its tail is moved. Parent and child each hold the
 * client, the descriptor and the mapping, and let go of them in turn.
 */
enum hold {
	CLIENT,
	DESCRIPTOR,
	MAPPING,
	HOLDS,
};

#define PART KiB(64)

struct holder {
	struct client heap;
	char *parts[2];
};

static void holder_open(struct holder *holder)
{
	char *base, *room = mmap(NULL, PART, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(client_open(&holder->heap,
			 (struct tagheap_open){ .minimum = 3 * PART, .limit = 3 * PART }));
	must(dev_alloc(holder->heap.fd, 3 * PART, 0, 0));
	base = holder->heap.base;
	pattern_fill(base, PART, 0);
	pattern_fill(base + 2 * PART, PART, 1);
	must(munmap(base + PART, PART));
	holder->parts[0] = base;
	holder->parts[1] = mremap(base + 2 * PART, PART, PART, MREMAP_MAYMOVE | MREMAP_FIXED, room);
	must(holder->parts[1] == room ? 0 : -errno);
}

static bool holder_is_intact(const struct holder *holder)
{
	for (int i = 0; i < 2; i++) {
		/* The advice makes each page fault in anew. */
		if (holder->parts[i] && (madvise(holder->parts[i], PART, MADV_DONTNEED) ||
					 !pattern_holds(holder->parts[i], PART, i)))
			return false;
	}
	return true;
}

/* Let go of one thing, and tell whether what was still mapped stayed intact. */
static bool holder_drop(struct holder *holder, enum hold hold)
{
	bool intact = true;

	if (hold != MAPPING) {
		must(close(hold == CLIENT ? holder->heap.fd : holder->heap.heap_fd));
		return holder_is_intact(holder);
	}
	/* The head goes first in half of the heaps. */
	for (int i = 0; i < 2; i++) {
		char **part = &holder->parts[(holder->heap.id + i) % 2];

		must(munmap(*part, PART));
		*part = NULL;
		intact &= holder_is_intact(holder);
	}
	return intact;
}

static void obey(struct holder *holder, int socket)
{
	char hold;

	while (read(socket, &hold, 1) == 1)
		must(write(socket, &(bool){ holder_drop(holder, hold) }, 1));
	_exit(0);
}

/* Set @steps to the permutation with this number. */
static void permute(char *steps, int count, __u64 number)
{
	for (int i = 0; i < count; number /= ++i) {
		int other = number % (i + 1);

		steps[i] = steps[other];
		steps[other] = i;
	}
}

TEST(pages_live_until_the_last_holder_lets_go)
{
	const __u64 orders = 6 * 5 * 4 * 3 * 2;

	for (__u64 order = 0; order < orders; order += soak_size(23, 1)) {
		char steps[2 * HOLDS] = {};
		struct holder holder;
		int sockets[2];
		pid_t child;

		holder_open(&holder);
		must(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
		child = must(fork());
		close(sockets[!child]);
		if (!child)
			obey(&holder, sockets[0]);

		permute(steps, sizeof(steps), order);
		for (size_t i = 0; i < sizeof(steps); i++) {
			char hold = steps[i] % HOLDS;
			bool intact = false;

			ASSERT_TRUE(heap_exists(holder.heap.id));
			if (steps[i] < HOLDS) {
				intact = holder_drop(&holder, hold);
			} else {
				must(write(sockets[1], &hold, 1));
				must(read(sockets[1], &intact, 1));
			}
			ASSERT_TRUE(intact) TH_LOG("order %llu, step %zu", order, i);
		}
		ASSERT_TRUE(eventually(!heap_exists(holder.heap.id)));
		close(sockets[1]);
		ASSERT_EQ(0, wait_child(child));
	}
}

TEST_HARNESS_MAIN
