// SPDX-License-Identifier: GPL-2.0
/*
 * Who pays for a heap's memory.
 *
 * Needs: CONFIG_MEMCG
 */
#include "lib/fixture.h"

FIXTURE(cgroup) {
	struct client heap;
};

/* The heap is made inside the cgroup, and then used from outside. */
FIXTURE_SETUP(cgroup)
{
	cgroup_create("creator", MiB(16));
	cgroup_enter("creator");
	must(client_create(&self->heap, 0));
	cgroup_enter("");
}

FIXTURE_TEARDOWN(cgroup)
{
	EXPECT_TRUE(heap_is_sound(FD));
	client_close(&self->heap);
	EXPECT_TRUE(eventually(cgroup_usage("creator") < CGROUP_SLACK));
	EXPECT_EQ(0, cgroup_oom_kills("creator"));
	cgroup_remove("creator");
}

TEST_F(cgroup, creator_pays_once_whoever_grows_the_heap)
{
	__s64 block = must(dev_alloc(FD, MiB(8), 0, 0));

	EXPECT_LE(MiB(8), cgroup_usage("creator"));
	memset(AT(block), 1, MiB(8));
	EXPECT_GT(dev_stats(FD).capacity + CGROUP_SLACK, cgroup_usage("creator"));

	must(dev_free(FD, block));
	must(dev_trim(FD));
	EXPECT_GT(CGROUP_SLACK, cgroup_usage("creator"));
}

TEST_F(cgroup, limit_refuses_growth_and_kills_nobody)
{
	EXPECT_EQ(-ENOMEM, dev_alloc(FD, MiB(24), 0, 0));
	EXPECT_EQ(TAGHEAP_CAUSE_CGROUP, dev_stats(FD).last_cause);
	EXPECT_EQ(0, dev_stats(FD).capacity);
	EXPECT_GT(CGROUP_SLACK, cgroup_usage("creator"));

	while (dev_alloc(FD, KiB(256), 0, 0) >= 0)
		;
	EXPECT_EQ(TAGHEAP_CAUSE_CGROUP, dev_stats(FD).last_cause);
	EXPECT_LE(MiB(13), dev_stats(FD).used);
}

TEST_F(cgroup, minimum_past_the_limit_makes_no_heap)
{
	int heaps = heap_count();
	struct client heap;

	cgroup_enter("creator");
	EXPECT_EQ(-ENOMEM, client_open(&heap, (struct tagheap_open){ .minimum = MiB(24) }));
	cgroup_enter("");
	EXPECT_GE(heaps, heap_count());
}

TEST(heap_outlives_its_cgroup)
{
	struct client heap;

	cgroup_create("brief", 0);
	cgroup_enter("brief");
	must(client_create(&heap, 0));
	cgroup_enter("");
	cgroup_remove("brief");
	EXPECT_EQ(0, dev_alloc(heap.fd, MiB(8), 0, 0));
	EXPECT_EQ(0, write_signal(heap.base));
}

TEST_HARNESS_MAIN
