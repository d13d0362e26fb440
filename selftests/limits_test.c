// SPDX-License-Identifier: GPL-2.0
/*
 * Each count stops at its limit, each thing is paid for, and each long call can be killed.
 *
 * Needs: CONFIG_DMA_SHARED_BUFFER CONFIG_MEMCG
 */
#include <sys/resource.h>

#include "lib/fixture.h"

#define USER 1000

HEAP_FIXTURE(limit);

/* A kind of thing. @make returns what @undo takes, or an error. */
FIXTURE(count) {
	struct client heap;
};

FIXTURE_VARIANT(count) {
	int (*make)(struct client *heap, int n);
	int (*undo)(struct client *heap, int made);
	int limit;
	/* The least kernel memory that one of them takes. */
	int bytes;
};

static int close_file(struct client *heap, int fd)
{
	return close(fd);
}

static int keep_or_close(int fd, int err)
{
	if (err)
		close(fd);
	return err ?: fd;
}

static int make_heap(struct client *heap, int n)
{
	int fd = must(dev_open());

	return keep_or_close(fd, dev_try(fd, TAGHEAP_OPEN, tagheap_open));
}

static int make_client(struct client *heap, int n)
{
	int fd = must(dev_open());

	return keep_or_close(fd, dev_try(fd, TAGHEAP_ATTACH, tagheap_attach, .fd = heap->heap_fd));
}

static int make_cache(struct client *heap, int n)
{
	return dev_cache_create(heap->fd, "one of many", 16, 0);
}

static int undo_cache(struct client *heap, int cache)
{
	return dev_cache_destroy(heap->fd, cache);
}

static const char *entry_name(int n)
{
	static char name[16];

	snprintf(name, sizeof(name), "%d", n);
	return name;
}

static int make_entry(struct client *heap, int n)
{
	__s64 block = must(dev_alloc(heap->fd, 16, 0, TAGHEAP_SHARED));

	return dev_entry_set(heap->fd, entry_name(n), TAGHEAP_ENTRY_BLOCK, block) ?: n;
}

static int undo_entry(struct client *heap, int n)
{
	return dev_entry_remove(heap->fd, entry_name(n));
}

static int make_export(struct client *heap, int n)
{
	struct tagheap_export arg = {};

	if (!n)
		must(dev_alloc(heap->fd, getpagesize(), getpagesize(), 0));
	return dev_ioctl(heap->fd, TAGHEAP_EXPORT, &arg) ?: arg.out_fd;
}

/* The fixture's own heap and client count too. */
FIXTURE_VARIANT_ADD(count, heaps) { make_heap, close_file, TAGHEAP_MAX_HEAPS - 1, 4096 };
FIXTURE_VARIANT_ADD(count, clients) { make_client, close_file, TAGHEAP_MAX_CLIENTS - 1, 2048 };
FIXTURE_VARIANT_ADD(count, caches) { make_cache, undo_cache, TAGHEAP_MAX_CACHES, 64 };
FIXTURE_VARIANT_ADD(count, entries) { make_entry, undo_entry, TAGHEAP_MAX_ENTRIES, 64 };
FIXTURE_VARIANT_ADD(count, exports) { make_export, close_file, TAGHEAP_MAX_EXPORTS, 256 };

FIXTURE_SETUP(count)
{
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 10000, 10000 }));
	cgroup_create("counted", 0);
	cgroup_enter("counted");
	act_as_user(USER);
	must(client_create(&self->heap, 0));
}

FIXTURE_TEARDOWN(count)
{
	EXPECT_TRUE(heap_is_sound(FD));
	client_close(&self->heap);
	close_range(3, ~0U, 0);
	EXPECT_TRUE(eventually(!heap_count()));
	act_as_user(0);
	cgroup_enter("");
	cgroup_remove("counted");
}

TEST_F(count, is_charged_and_stops_at_its_limit)
{
	int made = 0;

	for (int n = 0; n < variant->limit; n++) {
		made = variant->make(&self->heap, n);
		ASSERT_LE(0, made) TH_LOG("number %d", n);
	}
	EXPECT_LE((__u64)variant->limit * variant->bytes, cgroup_usage("counted"));
	EXPECT_EQ(-EOVERFLOW, variant->make(&self->heap, variant->limit));

	ASSERT_EQ(0, variant->undo(&self->heap, made));
	EXPECT_TRUE(eventually(variant->make(&self->heap, variant->limit) >= 0));
	EXPECT_EQ(-EOVERFLOW, variant->make(&self->heap, variant->limit + 1));
}

TEST_F(limit, batch_length)
{
	struct tagheap_op op = { .code = TAGHEAP_OP_FREE };

	EXPECT_EQ(-ENOENT, dev_batch(FD, &op, TAGHEAP_MAX_BATCH, NULL));
	EXPECT_EQ(-EOVERFLOW, dev_batch(FD, &op, TAGHEAP_MAX_BATCH + 1, NULL));
}

/*
 * Each of these kills a child in the middle of a call, and tells whether the call
 * stopped short. On a busy machine it may have finished first, so they are retried.
 */
#define LONG	MiB(64)

#define kill_when(condition, call) do {			\
	pid_t child = must(fork());			\
							\
	if (!child) {					\
		call;					\
		pause();				\
	}						\
	must(eventually(condition) ? 0 : -ETIMEDOUT);	\
	kill_child(child);				\
} while (0)

static bool growth_stops(void)
{
	struct client heap;
	bool stopped;

	cgroup_enter("killed");
	must(client_create(&heap, 0));
	cgroup_enter("");
	kill_when(cgroup_usage("killed") > MiB(4), dev_alloc(heap.fd, LONG, 0, 0));
	stopped = !dev_stats(heap.fd).capacity && heap_is_sound(heap.fd);
	client_close(&heap);
	return eventually(cgroup_usage("killed") < CGROUP_SLACK) && stopped;
}

TEST(growth_can_be_killed)
{
	cgroup_create("killed", 0);
	EXPECT_TRUE(eventually(growth_stops()));
	cgroup_remove("killed");
}

HEAP_FIXTURE(large, .minimum = LONG, .limit = LONG);

static bool zeroing_stops(struct client *heap)
{
	bool stopped;

	heap->base[0] = 1;
	heap->base[LONG - 1] = 1;
	kill_when(!__atomic_load_n(heap->base, __ATOMIC_RELAXED),
		  dev_alloc(heap->fd, LONG, 0, TAGHEAP_ZERO));
	stopped = heap->base[LONG - 1];
	must(dev_free(heap->fd, 0) == (stopped ? -ENOENT : 0) ? 0 : -EUCLEAN);
	return stopped;
}

TEST_F(large, zeroing_can_be_killed_and_leaves_no_block)
{
	EXPECT_TRUE(eventually(zeroing_stops(&self->heap)));
}

/* The block is at 0, and a neighbour makes it move to @to. */
static bool copying_stops(struct client *heap)
{
	const __u64 bytes = LONG / 2 - MiB(1), to = bytes + KiB(4);
	bool stopped;

	must(dev_alloc(heap->fd, bytes, 0, 0));
	must(dev_alloc(heap->fd, KiB(4), 0, 0));
	heap->base[0] = 1;
	heap->base[to] = 0;
	kill_when(__atomic_load_n(heap->base + to, __ATOMIC_RELAXED),
		  dev_resize(heap->fd, 0, bytes + 16, 0));
	stopped = dev_block_size(heap->fd, 0) == bytes;
	must(dev_free(heap->fd, stopped ? 0 : to));
	must(dev_free(heap->fd, bytes));
	must(dev_stats(heap->fd).blocks ? -EUCLEAN : 0);
	return stopped;
}

TEST_F(large, moving_can_be_killed_and_leaves_the_old_block)
{
	EXPECT_TRUE(eventually(copying_stops(&self->heap)));
}

TEST_HARNESS_MAIN
