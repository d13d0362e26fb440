// SPDX-License-Identifier: GPL-2.0
/*
 * Every allocation and user copy of every operation fails in turn. The call must give a
 * clean error and change nothing, or else get by without; the runner looks for leaks.
 *
 * Needs: CONFIG_FAILSLAB CONFIG_FAIL_PAGE_ALLOC CONFIG_FAULT_INJECTION_DEBUG_FS
 */
#include <fcntl.h>
#include <linux/tagheap_dump.h>
#include <linux/tagheap_objects.h>
#include <sys/mman.h>

#include "lib/fixture.h"
#include "lib/generator.h"
#include "lib/module.h"

#define BLOCK		KiB(64)
#define PLENTY		1000000

static int fail_nth;

static void prepare_injection(void)
{
	must(file_write("/sys/kernel/debug/failslab/ignore-gfp-wait", "N"));
	must(file_write("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "N"));
	must(file_write("/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem", "N"));
	must(file_write("/sys/kernel/debug/fail_page_alloc/min-order", "0"));
	fail_nth = must(open("/proc/thread-self/fail-nth", O_RDWR));
}

static void arm(int nth)
{
	must(dprintf(fail_nth, "%d", nth));
}

/* Returns how many more points there were to go; 0 if the fault has happened. */
static int disarm(void)
{
	char left[16] = {};

	/* These two are points themselves. */
	if (pread(fail_nth, left, sizeof(left) - 1, 0) < 0)
		return 1;
	while (write(fail_nth, "0", 1) < 0)
		;
	return atoi(left);
}

/* A heap with a patterned block at 0 that cannot grow in place, and a client to spare. */
struct scene {
	struct client heap;
	int spare, cache;
	__s64 shared;
	struct tagheap_type type;
	struct tagheap_stack_create stack;
	__u64 handle;
};

static int run(struct scene *scene, struct tagheap_object_op *ops, __u32 count)
{
	return dev_try(scene->heap.fd, TAGHEAP_RUN, tagheap_run, .ops = (uintptr_t)ops,
		       .count = count, .stack = scene->stack.out_stack);
}

static int register_type(struct scene *scene)
{
	scene->type = (struct tagheap_type){
		.name = "array", .bytes = getpagesize(), .align = getpagesize(), .slots = 1,
		.flags = TAGHEAP_ARRAY_OF_SLOTS,
	};
	return dev_ioctl(scene->heap.fd, TAGHEAP_TYPE_REGISTER, &scene->type);
}

static int create_stack(struct scene *scene)
{
	scene->stack = (struct tagheap_stack_create){ .depth = 2000 };
	return dev_ioctl(scene->heap.fd, TAGHEAP_STACK_CREATE, &scene->stack);
}

static int new_object(struct scene *scene, __u32 slots)
{
	struct tagheap_object_op op = { TAGHEAP_OBJ_NEW, .type = scene->type.id, .number = slots };
	int err = run(scene, &op, 1);

	scene->handle = op.handle;
	return err;
}

static void scene_open(struct scene *scene, bool objects)
{
	must(client_create(&scene->heap, MiB(64)));
	must(dev_alloc(scene->heap.fd, BLOCK, BLOCK, 0));
	pattern_fill(scene->heap.base, KiB(4), 1);
	scene->shared = must(dev_alloc(scene->heap.fd, BLOCK, 0, TAGHEAP_SHARED));
	scene->cache = must(dev_cache_create(scene->heap.fd, "cache", KiB(300), 0));
	scene->spare = must(dev_open());
	if (objects) {
		must(register_type(scene));
		must(create_stack(scene));
		must(new_object(scene, 1));
	}
}

/* What a failed call must leave as it was. */
struct state {
	__u64 used, blocks, clients, entry, heaps, next_fd;
};

static struct state state_of(struct scene *scene)
{
	struct tagheap_stats stats = dev_stats(scene->heap.fd);
	struct state state = {
		stats.used, stats.blocks, stats.clients, dev_entry_get(scene->heap.fd, "entry"),
		heap_count(), must(dup(0)),
	};

	close(state.next_fd);
	return state;
}

static int open_device(struct scene *scene)
{
	return dev_open();
}

static int create_heap(struct scene *scene)
{
	return dev_try(scene->spare, TAGHEAP_OPEN, tagheap_open, .minimum = KiB(64),
		       .name = "injected", .flags = TAGHEAP_CREATE);
}

static int create_contiguous_heap(struct scene *scene)
{
	return dev_try(scene->spare, TAGHEAP_OPEN, tagheap_open, .minimum = KiB(100),
		       .flags = TAGHEAP_CONTIGUOUS);
}

static int attach(struct scene *scene)
{
	return dev_try(scene->spare, TAGHEAP_ATTACH, tagheap_attach, .fd = scene->heap.heap_fd);
}

static int get_descriptor(struct scene *scene)
{
	return dev_descriptor(scene->heap.fd, 0);
}

static int map(struct scene *scene)
{
	int fd = scene->heap.heap_fd;
	void *base = mmap(NULL, BLOCK, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);

	return base == MAP_FAILED ? -errno : munmap(base, BLOCK);
}

static int allocate_small(struct scene *scene)
{
	return dev_alloc(scene->heap.fd, 100, 0, 0);
}

static int allocate_and_grow(struct scene *scene)
{
	return dev_alloc(scene->heap.fd, KiB(600), 0, TAGHEAP_ZERO);
}

static int resize_and_move(struct scene *scene)
{
	return dev_resize(scene->heap.fd, 0, KiB(600), TAGHEAP_ZERO);
}

static int create_cache(struct scene *scene)
{
	return dev_cache_create(scene->heap.fd, "another", 64, 0);
}

static int allocate_from_cache(struct scene *scene)
{
	return dev_cache_alloc(scene->heap.fd, scene->cache, 0);
}

/* An operation that is counted as done has not failed, whatever came after it. */
static int run_batch(struct scene *scene)
{
	struct tagheap_op op = { TAGHEAP_OP_ALLOC_MANY, .bytes = 100 };
	__u32 done = 0;
	int err = dev_batch(scene->heap.fd, &op, 1, &done);

	return done ? 0 : err;
}

static int set_entry(struct scene *scene)
{
	return dev_entry_set(scene->heap.fd, "entry", TAGHEAP_ENTRY_BLOCK, scene->shared);
}

static int export_block(struct scene *scene)
{
	return dev_try(scene->heap.fd, TAGHEAP_EXPORT, tagheap_export);
}

static int check(struct scene *scene)
{
	return dev_try(scene->heap.fd, TAGHEAP_CHECK, tagheap_check);
}

static int trim(struct scene *scene)
{
	return dev_trim(scene->heap.fd);
}

static int dump(struct scene *scene)
{
	return dev_try(scene->heap.fd, TAGHEAP_DUMP, tagheap_dump);
}

static int read_debugfs(struct scene *scene)
{
	static const char *const files[] = {
		"stats", "freelists", "slabs", "map", "clients", "failures", "types", "collector",
		"../heaps",
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		char *text = debugfs_read(scene->heap.id, files[i]);

		if (!text)
			return -errno;
		free(text);
	}
	return 0;
}

static int new_narrow_object(struct scene *scene)
{
	return new_object(scene, 5);
}

static int new_wide_object(struct scene *scene)
{
	return new_object(scene, 3000);
}

static int pin(struct scene *scene)
{
	return run(scene, &(struct tagheap_object_op){ TAGHEAP_OBJ_PIN }, 1);
}

static int name_object(struct scene *scene)
{
	return dev_entry_set(scene->heap.fd, "entry", TAGHEAP_ENTRY_OBJECT, scene->handle);
}

static int export_object(struct scene *scene)
{
	return dev_try(scene->heap.fd, TAGHEAP_OBJECT_EXPORT, tagheap_object_export,
		       .handle = scene->handle);
}

static int compact(struct scene *scene)
{
	return dev_try(scene->heap.fd, TAGHEAP_COMPACT, tagheap_compact);
}

FIXTURE(every_point) {};

FIXTURE_VARIANT(every_point) {
	int (*call)(struct scene *scene);
	bool objects;
};

#define CALL(name)		FIXTURE_VARIANT_ADD(every_point, name) { name }
#define OBJECT_CALL(name)	FIXTURE_VARIANT_ADD(every_point, name) { name, true }

CALL(open_device);
CALL(create_heap);
CALL(create_contiguous_heap);
CALL(attach);
CALL(get_descriptor);
CALL(map);
CALL(allocate_small);
CALL(allocate_and_grow);
CALL(resize_and_move);
CALL(create_cache);
CALL(allocate_from_cache);
CALL(run_batch);
CALL(set_entry);
CALL(export_block);
CALL(trim);
CALL(register_type);
CALL(create_stack);
OBJECT_CALL(check);
OBJECT_CALL(dump);
OBJECT_CALL(read_debugfs);
OBJECT_CALL(new_narrow_object);
OBJECT_CALL(new_wide_object);
OBJECT_CALL(pin);
OBJECT_CALL(name_object);
OBJECT_CALL(export_object);
OBJECT_CALL(compact);

FIXTURE_SETUP(every_point)
{
	prepare_injection();
}

FIXTURE_TEARDOWN(every_point)
{
}

/* A scene serves until a call succeeds, so each failure is also followed by a retry. */
TEST_F(every_point, fails_cleanly)
{
	struct scene scene;
	int nth = 0, left = 0;

	while (!left) {
		struct state before, after;
		int result;

		scene_open(&scene, variant->objects);
		before = state_of(&scene);
		do {
			arm(++nth);
			result = variant->call(&scene);
			left = disarm();
			ASSERT_TRUE(heap_is_sound(scene.heap.fd));
			if (result >= 0)
				break;

			ASSERT_TRUE(!left && (result == -ENOMEM || result == -EFAULT))
				TH_LOG("point %d: %s", nth, strerror(-result));
			after = state_of(&scene);
			ASSERT_EQ(0, memcmp(&before, &after, sizeof(after)))
				TH_LOG("point %d", nth);
			ASSERT_TRUE(pattern_holds(scene.heap.base, KiB(4), 1));
		} while (true);

		dev_unlink("injected");
		client_close(&scene.heap);
		close_range(fail_nth + 1, ~0U, 0);
		ASSERT_TRUE(eventually(!heap_exists(scene.heap.id)));
	}
	EXPECT_LT(1, nth);
}

/* The module's own points are the last; those before them are the loader's. */
TEST(loading_fails_cleanly)
{
	int points, failures = 0;

	prepare_injection();
	ASSERT_TRUE(eventually(!module_unload()));
	must(module_load());
	must(module_unload());
	arm(PLENTY);
	must(module_load());
	points = PLENTY - disarm();

	for (int nth = points; nth > 0; nth--) {
		struct client heap;

		/* How many points come after the module's last depends on the kernel. */
		if (failures && points - nth >= soak_size(8, PLENTY))
			break;
		must(eventually(module_unload() != -EWOULDBLOCK) ? 0 : -EBUSY);
		arm(nth);
		if (module_load()) {
			disarm();
			failures++;
			EXPECT_NE(0, access(TAGHEAP_DEVICE, F_OK));
			EXPECT_NE(0, access(DEBUGFS_ROOT, F_OK));
			continue;
		}
		disarm();
		/* The kernel does without the node if it cannot make one. */
		if (!client_create(&heap, 0)) {
			EXPECT_EQ(0, dev_alloc(heap.fd, 100, 0, 0));
			client_close(&heap);
		}
	}
	eventually(module_unload() != -EWOULDBLOCK);
	EXPECT_EQ(0, module_load());
	EXPECT_LT(0, failures);
}

TEST(generated_calls_fail_at_random)
{
	prepare_injection();
	EXPECT_LT(0, generate(soak_size(40000, 2000000), true).failures);
}

TEST_HARNESS_MAIN
