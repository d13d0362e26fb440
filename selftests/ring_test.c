// SPDX-License-Identifier: GPL-2.0
/* The ring example, with its processes killed and restarted at random. */
#include "lib/harness.h"
#include "lib/objects.h"

static const char *const roles[] = { "produce", "consume", "consume", "watch" };

static pid_t start(const char *role, int output)
{
	return in_child(must(dup2(output, STDOUT_FILENO));
			must(execlp("example-ring", "ring", role, NULL)));
}

static bool has_said(int output, const char *word)
{
	char *text = got(file_read("/proc/self/fd/%d", output));
	bool said = strstr(text, word);

	free(text);
	return said;
}

static __u64 objects_made(struct tagheap *heap)
{
	struct tagheap_object_stats stats = object_figures(heap);

	return stats.objects + stats.freed_by_count;
}

TEST(no_item_changes_and_none_leaks)
{
	struct rng rng = rng_seed(0);
	int outputs[ARRAY_SIZE(roles)];
	pid_t pids[ARRAY_SIZE(roles)];
	struct tagheap *heap;

	ASSERT_EQ(0, wait_child(start("create", STDOUT_FILENO)));
	heap = got(tagheap_open("ring", 0, 0));
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		outputs[i] = must(memfd_create("output", 0));
		pids[i] = start(roles[i], outputs[i]);
	}

	/* A process that found a changed item has exited by itself, which shows here. */
	for (__u64 round = 0; round < soak_size(8, 500); round++) {
		size_t victim = (round < ARRAY_SIZE(roles) ? round : rng_next(&rng)) %
				ARRAY_SIZE(roles);
		__u64 goal = objects_made(heap) + 1 + rng_below(&rng, 3);

		EXPECT_TRUE(eventually(objects_made(heap) >= goal));
		if (round % 2)
			EXPECT_LE(0, tagheap_compact(heap));
		usleep(rng_below(&rng, 20000));
		EXPECT_EQ(-SIGKILL, kill_child(pids[victim]));
		pids[victim] = start(roles[victim], outputs[victim]);
	}

	for (size_t i = 1; i < ARRAY_SIZE(roles); i++)
		EXPECT_TRUE(eventually(has_said(outputs[i], "frame") &&
				       has_said(outputs[i], "message")));
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		EXPECT_EQ(-SIGKILL, kill_child(pids[i]));

	EXPECT_EQ(0, wait_child(start("drop", STDOUT_FILENO)));
	EXPECT_TRUE(eventually(object_figures(heap).objects == 0));
	EXPECT_EQ(0, figures(heap).used);
	EXPECT_LE(0, tagheap_trim(heap));
	EXPECT_EQ(0, figures(heap).capacity);
	EXPECT_TRUE(heap_is_sound(tagheap_client(heap)));
	tagheap_close(heap);
}

TEST_HARNESS_MAIN
