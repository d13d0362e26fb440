// SPDX-License-Identifier: GPL-2.0
/*
 * A client that does as its command line says, for the tagheap command to look at.
 * It prints its pid and stays in the background, holding what it took, until killed.
 */
#include <err.h>
#include <fcntl.h>
#include <kernel_shim.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <tagheap_objects.h>
#include <unistd.h>

#include "command.h"
#include "lib/data.h"

static struct tagheap *heap;
static char **words;
static int ready;

/* What the last "take" or "scatter" got. */
static void **blocks;
static size_t nr_blocks;

#define checked(call) ({					\
	typeof(call) result_ = (call);				\
	if (!result_ || (long)result_ == -1)			\
		errx(1, "%s: %s", #call, tagheap_error());	\
	result_;						\
})

static const char *word(void)
{
	if (!*words)
		errx(2, "an operand is missing");
	return *words++;
}

static u64 number(void)
{
	uint64_t value;

	if (!parse_size(word(), &value))
		errx(2, "'%s' is no size or count", words[-1]);
	return value;
}

static void begin_blocks(void)
{
	nr_blocks = number();
	blocks = reallocarray(blocks, nr_blocks, sizeof(*blocks));
	if (!blocks)
		err(1, "blocks");
}

static void take(void)
{
	begin_blocks();
	checked(!tagheap_alloc_bulk(heap, number(), 0, blocks, nr_blocks));
}

static void scatter(void)
{
	struct rng rng;
	u64 most;

	begin_blocks();
	most = number();
	rng = rng_seed(most);
	for (size_t i = 0; i < nr_blocks; i++)
		blocks[i] = checked(tagheap_malloc(heap, 1 + rng_below(&rng, most)));
}

static void drop(void)
{
	u64 percent = number();
	struct rng rng = rng_seed(percent);

	for (size_t i = 0; i < nr_blocks; i++)
		if (rng_below(&rng, 100) < percent)
			checked(!tagheap_free(heap, blocks[i]));
}

static void keep(void)
{
	u64 every = number();

	for (size_t i = 0; i < nr_blocks; i++)
		if ((i + 1) % every)
			checked(!tagheap_free(heap, blocks[i]));
}

static void cache(void)
{
	const char *name = word();
	u64 count = number();
	struct tagheap_cache *made = checked(tagheap_cache_create(heap, name, number(), 0));

	while (count--)
		checked(tagheap_cache_alloc(made));
}

static void publish(void)
{
	const char *name = word();

	checked(tagheap_publish(heap, name,
				checked(tagheap_alloc(heap, number(), 0, TAGHEAP_SHARED))));
}

static void leak(void)
{
	u64 bytes = number(), ms = number();

	while (tagheap_malloc(heap, bytes))
		usleep(1000 * ms);
}

static void ask(void)
{
	tagheap_free(heap, tagheap_malloc(heap, number()));
}

static void quota(void)
{
	checked(!tagheap_set_quota(heap, number()));
}

static u64 new_object(const char *type, u64 bytes, u32 slots)
{
	int id = checked(tagheap_type_register(heap, type, bytes, 0, slots, 0));

	return checked(tagheap_object_new(heap, id, 0, 0));
}

static void list(void)
{
	const char *name = word(), *type = word();
	u64 count = number(), bytes = number();
	u64 root = checked(tagheap_object_publish(heap, name, new_object("list", 0, 1)));

	while (count--) {
		uint64_t object, next;

		checked(!tagheap_frame_push(heap));
		object = new_object(type, bytes, 1);
		checked(!tagheap_object_get(heap, root, 0, &next));
		checked(!tagheap_object_put(heap, object, 0, next));
		checked(!tagheap_object_put(heap, root, 0, object));
		checked(!tagheap_frame_pop(heap, 0));
	}
}

static void table(void)
{
	const char *type = word();
	u64 count = number(), bytes = number(), holder = new_object("table", 0, count);

	for (u32 slot = 0; slot < count; slot++) {
		checked(!tagheap_frame_push(heap));
		checked(!tagheap_object_put(heap, holder, slot, new_object(type, bytes, 0)));
		checked(!tagheap_frame_pop(heap, 0));
	}
	for (u32 slot = 0; slot < count; slot += 2)
		checked(!tagheap_object_put(heap, holder, slot, 0));
}

static void cycles(void)
{
	u64 count = number(), bytes = number();

	checked(!tagheap_frame_push(heap));
	while (count--) {
		u64 object = new_object("cycle", bytes, 1);

		checked(!tagheap_object_put(heap, object, 0, object));
	}
	checked(!tagheap_frame_pop(heap, 0));
}

static void detach(void)
{
	int null;

	if (ready < 0)
		return;
	null = open("/dev/null", O_WRONLY);
	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
	dprintf(ready, "%d\n", getpid());
	close(ready);
	ready = -1;
}

static void stop(void)
{
	raise(SIGSTOP);
}

static const struct action {
	const char *name;
	void (*run)(void);
	const char *usage;
} actions[] = {
	{ "take", take, "COUNT BYTES: allocate" },
	{ "scatter", scatter, "COUNT BYTES: allocate random sizes up to that" },
	{ "drop", drop, "PERCENT: free so many of those, at random" },
	{ "keep", keep, "N: free all of those but each N-th" },
	{ "cache", cache, "NAME COUNT BYTES: allocate from a new cache" },
	{ "publish", publish, "NAME BYTES: give the heap a named block" },
	{ "leak", leak, "BYTES MS: allocate, with pauses, until refused" },
	{ "ask", ask, "BYTES: allocate and free, or be refused" },
	{ "quota", quota, "BYTES: set it" },
	{ "list", list, "ROOT TYPE COUNT BYTES: add objects to the list of a global root" },
	{ "table", table, "TYPE COUNT BYTES: make objects, and let every second one go" },
	{ "cycles", cycles, "COUNT BYTES: make garbage that only the collector frees" },
	{ "detach", detach, "go into the background before the rest" },
	{ "stop", stop, "wait for SIGCONT" },
};

static void act(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (!strcmp(name, actions[i].name))
			return actions[i].run();
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		fprintf(stderr, "  %-8s %s\n", actions[i].name, actions[i].usage);
	errx(2, "usage: tenant COMMAND-NAME HEAP [ACTION]...");
}

int main(int argc, char **argv)
{
	char pid[16] = "";
	int ends[2];

	words = argv + 1;
	if (pipe(ends))
		err(1, "pipe");
	if (fork()) {
		close(ends[1]);
		return read(ends[0], pid, sizeof(pid) - 1) <= 0 || fputs(pid, stdout) < 0;
	}

	ready = ends[1];
	prctl(PR_SET_NAME, word());
	heap = checked(tagheap_open(**words ? *words : NULL, 0, 0));
	words++;
	/* Then the figures are just what the command line says. */
	tagheap_set_spare_limit(heap, 0);
	while (*words)
		act(word());
	detach();
	pause();
}
