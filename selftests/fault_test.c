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
#define CROWD		1000
#define PLENTY		1000000

/* Growth tries again after a failure, so it takes several in a row to make it give up. */
#define STREAK		20

static int fail_nth, make_it_fail, times[2];

static void set_knob(const char *kind, const char *knob, const char *value)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/kernel/debug/%s/%s", kind, knob);
	must(file_write(path, "%s", value));
}

static void prepare_injection(void)
{
	static const char *const kinds[] = { "failslab", "fail_page_alloc" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		set_knob(kinds[i], "ignore-gfp-wait", "N");
		set_knob(kinds[i], "task-filter", "Y");
		set_knob(kinds[i], "probability", "100");
	}
	set_knob("fail_page_alloc", "ignore-gfp-highmem", "N");
	set_knob("fail_page_alloc", "min-order", "0");
	times[0] = must(open("/sys/kernel/debug/failslab/times", O_WRONLY));
	times[1] = must(open("/sys/kernel/debug/fail_page_alloc/times", O_WRONLY));
	make_it_fail = must(open("/proc/thread-self/make-it-fail", O_WRONLY));
	fail_nth = must(open("/proc/thread-self/fail-nth", O_RDWR));
}

/* Have point @nth fail, and after it up to @streak allocations of each kind. */
static void arm(int nth, int streak)
{
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		must(dprintf(times[i], "%d", streak));
	/* The last write is a point itself. */
	must(dprintf(fail_nth, "%d", nth + 1));
	must(write(make_it_fail, "1", 1));
}

/* Returns how many more points there were to go; 0 if the fault has happened. */
static int disarm(void)
{
	char left[16] = {};

	/* These two are points themselves. */
	if (pread(fail_nth, left, sizeof(left) - 1, 0) < 0)
		left[0] = '1';
	while (write(fail_nth, "0", 1) < 0)
		;
	must(write(make_it_fail, "0", 1));
	return atoi(left);
}

static bool is_injected(int err)
{
	return err == -ENOMEM || err == -EFAULT;
}

/*
 * A heap with a patterned block at 0 that cannot grow in place, and a client to spare.
 * A furnished one also has a cache, a block of the heap's and an object.
 */
struct scene {
	struct client heap;
	int spare, cache;
	__s64 shared;
	struct tagheap_type type;
	struct tagheap_stack_create stack;
	__u64 handle;
};

enum furniture {
	BARE,
	FURNISHED,
	CROWDED,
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

/* Enough that each table of a dump takes a page of its own. */
static void crowd(struct scene *scene)
{
	static struct tagheap_object_op ops[2 * CROWD];

	for (int i = 0; i < 80; i++) {
		struct tagheap_type type = { .slots = 8 };

		snprintf(type.name, sizeof(type.name), "%060d", i);
		must(dev_ioctl(scene->heap.fd, TAGHEAP_TYPE_REGISTER, &type));
		must(dev_cache_create(scene->heap.fd, type.name, 16, 0));
		must(dev_entry_set(scene->heap.fd, type.name, TAGHEAP_ENTRY_BLOCK, scene->shared));
	}
	for (int i = 0; i < CROWD; i++) {
		ops[2 * i] = (struct tagheap_object_op){ TAGHEAP_OBJ_NEW, .type = 2 };
		ops[2 * i + 1] = (struct tagheap_object_op){ TAGHEAP_OBJ_PIN };
	}
	must(run(scene, ops, ARRAY_SIZE(ops)));
}

static void scene_open(struct scene *scene, enum furniture furniture)
{
	must(client_create(&scene->heap, MiB(64)));
	must(dev_alloc(scene->heap.fd, BLOCK, BLOCK, 0));
	pattern_fill(scene->heap.base, KiB(4), 1);
	must(dev_alloc(scene->heap.fd, BLOCK, 0, 0));
	scene->spare = must(dev_open());
	if (furniture >= FURNISHED) {
		scene->shared = must(dev_alloc(scene->heap.fd, BLOCK, 0, TAGHEAP_SHARED));
		scene->cache = must(dev_cache_create(scene->heap.fd, "cache", KiB(300), 0));
		must(register_type(scene));
		must(create_stack(scene));
		must(new_object(scene, 1));
	}
	if (furniture == CROWDED)
		crowd(scene);
}

static void scene_close(struct scene *scene)
{
	dev_unlink("injected");
	client_close(&scene->heap);
	close_range(fail_nth + 1, ~0U, 0);
	must(eventually(!heap_exists(scene->heap.id)) ? 0 : -EBUSY);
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

static int get_descriptor(struct scene *scene)
{
	return dev_descriptor(scene->heap.fd, 0);
}

static int map(struct scene *scene)
{
	int fd = scene->heap.heap_fd;
	void *base = mmap(NULL, BLOCK, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);

	if (base == MAP_FAILED)
		return -errno;
	/* Unmapping allocates too. */
	while (munmap(base, BLOCK))
		;
	return 0;
}

static int allocate_small(struct scene *scene)
{
	return dev_alloc(scene->heap.fd, 100, 0, 0);
}

static int allocate_shared(struct scene *scene)
{
	return dev_alloc(scene->heap.fd, 100, 0, TAGHEAP_SHARED);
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

FIXTURE(every_point) {};

FIXTURE_VARIANT(every_point) {
	int (*call)(struct scene *scene);
	enum furniture furniture;
};

#define CALL(name)		FIXTURE_VARIANT_ADD(every_point, name) { name }
#define FURNISHED_CALL(name)	FIXTURE_VARIANT_ADD(every_point, name) { name, FURNISHED }

CALL(open_device);
CALL(create_heap);
CALL(create_contiguous_heap);
CALL(get_descriptor);
CALL(map);
CALL(allocate_small);
CALL(allocate_and_grow);
CALL(resize_and_move);
CALL(create_cache);
CALL(run_batch);
CALL(allocate_shared);
CALL(export_block);
CALL(register_type);
CALL(create_stack);
FURNISHED_CALL(set_entry);
FURNISHED_CALL(allocate_from_cache);
FURNISHED_CALL(dump);
FURNISHED_CALL(read_debugfs);
FURNISHED_CALL(new_narrow_object);
FURNISHED_CALL(new_wide_object);
FURNISHED_CALL(pin);
FURNISHED_CALL(name_object);
FURNISHED_CALL(export_object);
FIXTURE_VARIANT_ADD(every_point, crowded_dump) { dump, CROWDED };

FIXTURE_SETUP(every_point)
{
	prepare_injection();
}

FIXTURE_TEARDOWN(every_point)
{
}

/* Make the call with point @nth failing. Returns its result, and sets @left as disarm(). */
static int attempt(struct scene *scene, int (*call)(struct scene *scene), int nth, int *left)
{
	int result;

	/* If both ways to get its buffer fail, seq_file itself prints a warning. */
	arm(nth, call == read_debugfs ? 0 : STREAK);
	result = call(scene);
	*left = disarm();
	return result;
}

/* A scene serves until a call succeeds, so each failure is also followed by a retry. */
TEST_F(every_point, fails_cleanly)
{
	int nth = 0, failures = 0, left, result;
	struct state before, after;
	struct scene scene;

	/* Otherwise this process's own page faults would take the first points. */
	scene_open(&scene, variant->furniture);
	must(attempt(&scene, variant->call, PLENTY, &left));
	scene_close(&scene);

	do {
		scene_open(&scene, variant->furniture);
		before = state_of(&scene);
		while ((result = attempt(&scene, variant->call, ++nth, &left)) < 0) {
			after = state_of(&scene);
			ASSERT_TRUE(!left && is_injected(result) &&
				    !memcmp(&before, &after, sizeof(after)))
				TH_LOG("point %d: %s", nth, strerror(-result));
			ASSERT_TRUE(pattern_holds(scene.heap.base, KiB(4), 1));
			ASSERT_TRUE(heap_is_sound(scene.heap.fd));
			failures++;
		}
		ASSERT_TRUE(heap_is_sound(scene.heap.fd));
		scene_close(&scene);
	} while (!left);
	EXPECT_LT(0, failures);
}

/* The module's own points are the last; those before them are the loader's. */
TEST(loading_fails_cleanly)
{
	int points, failures = 0;

	prepare_injection();
	ASSERT_TRUE(eventually(!module_unload()));
	must(module_load());
	must(module_unload());
	arm(PLENTY, 0);
	must(module_load());
	points = PLENTY - disarm();

	for (int nth = points; nth > 0; nth--) {
		struct client heap;

		/* How many points come after the module's last depends on the kernel. */
		if (failures && points - nth >= soak_size(8, PLENTY))
			break;
		must(eventually(module_unload() != -EWOULDBLOCK) ? 0 : -EBUSY);
		arm(nth, 0);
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

TEST(kernel_heaps_fail_cleanly)
{
	static const char *const sources[] = { "pages", "ranges" };
	int heaps = heap_count(), live;

	prepare_injection();
	ASSERT_EQ(0, system("modprobe tagheap_faults"));
	live = must(open("/sys/module/tagheap_faults/parameters/live", O_WRONLY));

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		int failures = 0;

		arm(PLENTY, 0);
		EXPECT_LT(0, write(live, sources[i], strlen(sources[i])));
		disarm();
		for (int nth = 1, left = 0; !left; nth++) {
			int result;

			arm(nth, STREAK);
			result = or_errno(write(live, sources[i], strlen(sources[i])));
			left = disarm();
			EXPECT_TRUE(result > 0 || (!left && is_injected(result)))
				TH_LOG("%s, point %d: %s", sources[i], nth, strerror(-result));
			failures += result < 0;
		}
		EXPECT_LT(10, failures);
	}
	close(live);
	EXPECT_EQ(0, system("rmmod tagheap_faults"));
	EXPECT_GE(heaps, heap_count());
}

TEST(generated_calls_fail_at_random)
{
	prepare_injection();
	EXPECT_LT(0, generate(soak_size(40000, 2000000), true).failures);
}

TEST_HARNESS_MAIN
