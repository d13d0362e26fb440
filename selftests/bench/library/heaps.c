// SPDX-License-Identifier: GPL-2.0
/*
 * What warm benchmarks hide.
 *
 * heap/create/<limit>  make a heap, use one block and close it
 * heap/attach          join an existing heap and leave it
 * heap/touch/<size>    get a block of new memory and write to it, for each page
 * heap/grow/<size>     the same in blocks of 16 KiB
 * heap/fault/<size>    write through a second mapping, for each page
 * heap/trim/<size>     give that memory back, for each page
 * heap/move/<size>     double a block that has no room around it
 * heap/close/<blocks>  close a client of a heap that lives on, for each block
 * heap/size/<limit>    free and allocate at random in a heap that is about half full
 */
#include <fcntl.h>

#include "cases.h"

#define FEW		10
#define PIECE		KiB(16)
#define CHURN_BLOCKS	16384
#define CHURN_STEPS	20000

static size_t bytes;
static void *block, *mapping;
static int memfd;

static void our_create(void *unused)
{
	for (int i = 0; i < FEW; i++) {
		struct tagheap *new = got(tagheap_open(NULL, 0, bytes));

		touch(tagheap_malloc(new, 64), 64);
		tagheap_close(new);
	}
}

static void their_create(void *unused)
{
	for (int i = 0; i < FEW; i++) {
		boost_create(bytes);
		touch(boost_alloc(64), 64);
		boost_destroy();
	}
}

static void our_attach(void *fd)
{
	for (int i = 0; i < FEW; i++)
		tagheap_close(got(tagheap_attach((long)fd)));
}

static void their_attach(void *unused)
{
	for (int i = 0; i < FEW; i++)
		boost_visit();
}

static void race_opens(void)
{
	static const size_t limits[] = { KiB(64), MiB(64), GiB(8) };
	struct bench_job creates[] = { { our_create }, { their_create } };
	struct bench_job attaches[] = { { our_attach }, { their_attach } };

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		bytes = limits[i];
		RACE(sized_name("heap/create/", bytes), FEW, creates, "boost");
	}

	open_both(TAGHEAP_DEFAULT_LIMIT);
	attaches[0].arg = (void *)(long)must(tagheap_descriptor(heap, 0));
	RACE("heap/attach", FEW, attaches, "boost");
	close((long)attaches[0].arg);
	close_both();
}

static void start(void *unused)
{
	open_both(TAGHEAP_DEFAULT_LIMIT);
	mapping = map_memfd(bytes, 0, &memfd);
}

static void end(void *unused)
{
	munmap(mapping, bytes);
	close(memfd);
	close_both();
}

static void our_touch(void *unused)
{
	block = touch(tagheap_malloc(heap, bytes), bytes);
}

static void their_touch(void *unused)
{
	touch(mapping, bytes);
}

static void grow(void *calls)
{
	const struct bench_allocator *use = calls;

	for (size_t done = 0; done < bytes; done += PIECE)
		touch(use->alloc(PIECE), PIECE);
}

static void start_touched(void *unused)
{
	start(NULL);
	our_touch(NULL);
	their_touch(NULL);
}

static void start_unmapped(void *unused)
{
	start_touched(NULL);
	must(madvise(tagheap_base(heap), tagheap_span(heap), MADV_DONTNEED));
	must(madvise(mapping, bytes, MADV_DONTNEED));
}

static void our_fault(void *unused)
{
	touch(block, bytes);
}

static void our_trim(void *unused)
{
	tagheap_free(heap, block);
	require(tagheap_trim(heap) >= bytes);
}

static void their_trim(void *unused)
{
	must(fallocate(memfd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, bytes));
}

static void race_pages(void)
{
	struct bench_allocator ours = our_calls, boost = boost_calls;
	struct bench_job touches[] = {
		{ our_touch, NULL, start, end }, { their_touch, NULL, start, end },
	};
	struct bench_job grows[] = { { grow, &ours, start, end }, { grow, &boost, start, end } };
	struct bench_job faults[] = {
		{ our_fault, NULL, start_unmapped, end },
		{ their_touch, NULL, start_unmapped, end },
	};
	struct bench_job trims[] = {
		{ our_trim, NULL, start_touched, end }, { their_trim, NULL, start_touched, end },
	};

	for (bytes = KiB(64); bytes <= MiB(16); bytes *= 256) {
		size_t pages = bytes / KiB(4);

		RACE(sized_name("heap/touch/", bytes), pages, touches, "memfd");
		RACE(sized_name("heap/grow/", bytes), pages, grows, "boost");
		RACE(sized_name("heap/fault/", bytes), pages, faults, "memfd");
		RACE(sized_name("heap/trim/", bytes), pages, trims, "memfd");
	}
}

static void *row[3];

/* The middle one of three blocks will grow. */
static void wall_in(void *calls)
{
	const struct bench_allocator *use = calls;

	for (size_t i = 0; i < ARRAY_SIZE(row); i++)
		row[i] = touch(use->alloc(bytes), bytes);
}

static void move(void *calls)
{
	const struct bench_allocator *use = calls;

	row[1] = use->resize(row[1], 2 * bytes);
}

static void clear_row(void *calls)
{
	const struct bench_allocator *use = calls;

	for (size_t i = 0; i < ARRAY_SIZE(row); i++)
		use->free(row[i]);
}

static void race_moves(void)
{
	struct bench_allocator sides[] = { our_calls, boost_calls, bench_glibc() };
	struct bench_job jobs[ARRAY_SIZE(sides)];

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++)
		jobs[i] = (struct bench_job){ move, &sides[i], wall_in, clear_row };
	open_both(TAGHEAP_DEFAULT_LIMIT);
	for (bytes = KiB(16); bytes <= MiB(16); bytes *= 32)
		RACE(sized_name("heap/move/", bytes), 1, jobs, "boost", "glibc");
	close_both();
}

void bench_heaps(void)
{
	race_opens();
	race_pages();
	race_moves();
}

static struct tagheap *client;
static size_t count;

static void our_fill(void *unused)
{
	client = attach_to(heap, 0);
	for (size_t i = 0; i < count; i++)
		got(tagheap_malloc(client, bytes));
}

static void our_close(void *unused)
{
	tagheap_close(client);
	require(!figures(heap).used);
}

/* Boost has no owners, so a process must keep a list of its blocks and free each. */
static void their_fill(void *unused)
{
	block = NULL;
	for (size_t i = 0; i < count; i++) {
		void **next = boost_alloc(bytes);

		*next = block;
		block = next;
	}
}

static void their_close(void *unused)
{
	while (block) {
		void *next = *(void **)block;

		boost_free(block);
		block = next;
	}
}

/* Boost's cost for each block is taken from at most 10^5 of them, to save time. */
static void race_close(size_t blocks, size_t block_bytes)
{
	const char *name = sized_name(bench_name("heap/close/%zux", blocks), block_bytes);
	struct bench_job ours = { our_close, NULL, our_fill };
	struct bench_job theirs = { their_close, NULL, their_fill };

	if (!bench_picked(name))
		return;
	open_both(TAGHEAP_DEFAULT_LIMIT);
	bytes = block_bytes;
	count = blocks;
	bench_rounds(&ours, 1, count, 1);
	count = blocks < 100000 ? blocks : 100000;
	bench_rounds(&theirs, 1, count, 1);
	bench_report(name, "boost", ours.cost, theirs.cost);
	close_both();
}

void bench_close(void)
{
	race_close(1000, 16);
	race_close(10000000, 16);
	race_close(50000, KiB(2));
}

struct churner {
	struct bench_allocator use;
	void *blocks[CHURN_BLOCKS];
};

static struct step {
	size_t victim, bytes;
} steps[CHURN_STEPS];

static void churn(void *arg)
{
	struct churner *side = arg;

	for (const struct step *step = steps; step < steps + CHURN_STEPS; step++) {
		side->use.free(side->blocks[step->victim]);
		side->blocks[step->victim] = side->use.alloc(step->bytes);
	}
}

/* Blocks grow with the heap, as they would in use: up to 256 bytes in the smallest. */
static void race_size(size_t limit)
{
	const char *name = sized_name("heap/size/", limit);
	size_t most = limit / CHURN_BLOCKS > 256 ? limit / CHURN_BLOCKS : 256;
	size_t live = limit / most;
	static struct churner ours, theirs;
	struct bench_job jobs[] = { { churn, &ours }, { churn, &theirs } };
	struct rng rng = rng_seed(limit);

	if (!bench_picked(name))
		return;
	open_both(limit);
	ours.use = our_calls;
	theirs.use = boost_calls;
	for (size_t i = 0; i < CHURN_STEPS; i++)
		steps[i] = (struct step){ rng_below(&rng, live), 1 + rng_below(&rng, most) };
	for (size_t i = 0; i < live; i++) {
		ours.blocks[i] = our_calls.alloc(steps[i].bytes);
		theirs.blocks[i] = boost_alloc(steps[i].bytes);
	}
	RACE(name, 2 * CHURN_STEPS, jobs, "boost");
	close_both();
}

void bench_sizes(void)
{
	race_size(KiB(64));
	race_size(MiB(1));
	race_size(MiB(64));
	race_size(GiB(1));
	race_size(GiB(8));
}
