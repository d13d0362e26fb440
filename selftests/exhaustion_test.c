// SPDX-License-Identifier: GPL-2.0
/* A user who asks for more than their cgroup allows gets errors, and hurts nobody else. */
#include "lib/library_fixture.h"

#define GREEDY		1001
#define NEIGHBOUR	1002

static __u64 allowance(void)
{
	return soak_size(MiB(16), MiB(64));
}

static void one_large_block(void)
{
	struct tagheap *heap = got(tagheap_open(NULL, 0, 0));

	require(errno_of(tagheap_malloc(heap, 4 * allowance()), NULL) == ENOMEM);
	require(tagheap_error_cause() == TAGHEAP_CAUSE_CGROUP && error_says("cgroup"));
	require(tagheap_malloc(heap, allowance() / 2));
}

/* Not through the library, whose private memory the cgroup would refuse with a kill. */
static void tiny_blocks(void)
{
	struct tagheap_op ops[256];
	struct client client;
	int err;

	must(client_create(&client, 0));
	do {
		for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
			ops[i] = (struct tagheap_op){ .code = TAGHEAP_OP_ALLOC_MANY, .bytes = 1 };
		err = dev_batch(client.fd, ops, ARRAY_SIZE(ops), NULL);
	} while (!err);
	require(err == -ENOMEM);
	require(dev_stats(client.fd).used > allowance() / 2);
	require(dev_stats(client.fd).capacity + dev_stats(client.fd).bookkeeping < allowance());
}

static bool refused(int err)
{
	return err == -ENOMEM || err == -EOVERFLOW;
}

/* Make named heaps until one is refused. Returns how many there are. */
static int make_heaps(__u64 first_minimum, __u64 minimum)
{
	struct tagheap_open open = { .flags = TAGHEAP_CREATE, .minimum = first_minimum };

	for (int count = 0;; count++, open.minimum = minimum) {
		int fd = must(dev_open()), err;

		snprintf(open.name, sizeof(open.name), "%d", count);
		err = dev_ioctl(fd, TAGHEAP_OPEN, &open);
		close(fd);
		require(!err || err == -ENOMEM);
		if (err)
			return count;
	}
}

static void heaps(void)
{
	int count = make_heaps(KiB(256), KiB(256));

	require(count > 10 && count * KiB(256) <= allowance());
}

/* Much of an empty heap is what the kernel itself allocates for inodes and debugfs files. */
static void empty_heaps(void)
{
	struct client ballast;
	int made = 0;

	must(client_open(&ballast, (struct tagheap_open){ .minimum = allowance() - MiB(2) }));
	/* Each round meets the limit at another point. */
	for (int round = 0; round < 8; round++) {
		for (int count = make_heaps(round * getpagesize(), 0); count--; made++) {
			char name[16];

			snprintf(name, sizeof(name), "%d", count);
			must(dev_unlink(name));
		}
	}
	require(made > 1);
}

static void caches_and_entries(void)
{
	struct client client;
	int count = 0, err;
	__u64 offset;

	must(client_create(&client, 0));
	offset = must(dev_alloc(client.fd, 1, 0, TAGHEAP_SHARED));
	do {
		err = dev_cache_create(client.fd, "cache", 16, 0);
	} while (err > 0);
	require(refused(err));

	do {
		char name[16];

		snprintf(name, sizeof(name), "%d", count++);
		err = dev_entry_set(client.fd, name, TAGHEAP_ENTRY_BLOCK, offset);
	} while (!err);
	require(refused(err) && count > 10);
}

FIXTURE(greedy) {};

FIXTURE_VARIANT(greedy) {
	void (*ask)(void);
};

FIXTURE_VARIANT_ADD(greedy, one_large_block) { one_large_block };
FIXTURE_VARIANT_ADD(greedy, tiny_blocks) { tiny_blocks };
FIXTURE_VARIANT_ADD(greedy, heaps) { heaps };
FIXTURE_VARIANT_ADD(greedy, empty_heaps) { empty_heaps };
FIXTURE_VARIANT_ADD(greedy, caches_and_entries) { caches_and_entries };

FIXTURE_SETUP(greedy)
{
	cgroup_create("greedy", allowance());
}

FIXTURE_TEARDOWN(greedy)
{
	struct tagheap_list entry = {};

	while (tagheap_list(&entry) > 0)
		if (entry.out_uid == GREEDY)
			tagheap_unlink_id(entry.out_id);
	EXPECT_TRUE(eventually(cgroup_usage("greedy") < CGROUP_SLACK));
	cgroup_remove("greedy");
}

TEST_F(greedy, is_refused_while_others_work)
{
	siginfo_t state;
	pid_t greedy = in_child({
		cgroup_enter("greedy");
		become_user(GREEDY);
		variant->ask();
		raise(SIGSTOP);
	});

	must(waitid(P_PID, greedy, &state, WSTOPPED | WEXITED | WNOWAIT));
	EXPECT_EQ(CLD_STOPPED, state.si_code);
	EXPECT_EQ(0, wait_child(in_child({
		become_user(NEIGHBOUR);
		got(tagheap_malloc(got(tagheap_open(NULL, 0, 0)), allowance()));
	})));
	EXPECT_EQ(-SIGKILL, kill_child(greedy));
	EXPECT_EQ(0, cgroup_oom_kills("greedy"));
}

TEST_HARNESS_MAIN
