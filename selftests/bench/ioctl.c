// SPDX-License-Identifier: GPL-2.0
/* What a single ioctl costs, and a read of each debugfs file. */
#include <sys/ioctl.h>

#include "bench/lib/bench.h"
#include "lib/data.h"
#include "lib/debugfs.h"
#include "lib/device.h"
#include "lib/system.h"

#define LIVE		1000
#define OPS		20000

/* Each step frees one of LIVE blocks and allocates another in its place. */
struct churn {
	int (*ioctl)(int fd, unsigned long request, ...);
	int fd;
	unsigned long alloc, free;
	__u64 offsets[LIVE];
	struct {
		__u32 victim, bytes;
	} steps[OPS / 2];
};

static void churn(void *arg)
{
	struct tagheap_alloc alloc = { .size = sizeof(alloc) };
	struct tagheap_free free = { .size = sizeof(free) };
	struct churn *churn = arg;

	for (int i = 0; i < OPS / 2; i++) {
		__u64 *offset = &churn->offsets[churn->steps[i].victim];

		free.offset = *offset;
		alloc.bytes = churn->steps[i].bytes;
		churn->ioctl(churn->fd, churn->free, &free);
		churn->ioctl(churn->fd, churn->alloc, &alloc);
		*offset = alloc.out_offset;
	}
}

static int no_call(int fd, unsigned long request, ...)
{
	return 0;
}

/* The peer is the same loop, with a request that the device turns down at once. */
static void race_churn(const char *name, __u64 least, __u64 most)
{
	static struct churn ours, empty, loop;
	struct bench_job jobs[] = { { churn, &ours }, { churn, &empty }, { churn, &loop } };
	struct rng rng = rng_seed(0);
	struct client heap;

	must(client_create(&heap, 0));
	ours = (struct churn){ ioctl, heap.fd, TAGHEAP_ALLOC, TAGHEAP_FREE };
	for (int i = 0; i < OPS / 2; i++) {
		ours.steps[i].victim = rng_below(&rng, LIVE);
		ours.steps[i].bytes = least + rng_size(&rng, most - least);
	}
	for (int i = 0; i < LIVE; i++)
		ours.offsets[i] = must(dev_alloc(heap.fd, ours.steps[i].bytes, 0, 0));
	empty = ours;
	empty.alloc = TAGHEAP_IOCTL(0xff);
	empty.free = TAGHEAP_IOCTL(0xff);
	loop = ours;
	loop.ioctl = no_call;

	bench_race(jobs, ARRAY_SIZE(jobs), OPS);
	bench_subtract(jobs, 2, &jobs[2]);
	for (int i = 0; i < LIVE; i++)
		must(dev_free(heap.fd, ours.offsets[i]));
	if (dev_stats(heap.fd).blocks)
		errx(1, "%s: a call failed", name);
	bench_report(name, "empty-ioctl", jobs[0].cost, jobs[1].cost);
	client_close(&heap);
}

static void race_ioctls(void)
{
	race_churn("ioctl/single", 0, KiB(4));
	race_churn("ioctl/single/slab", 0, TAGHEAP_SMALL_MAX);
	race_churn("ioctl/single/block", TAGHEAP_SMALL_MAX, KiB(64));
}

struct reading {
	struct client heap;
	const char *file;
};

static void read_file(void *arg)
{
	const struct reading *reading = arg;
	char *text = debugfs_read(reading->heap.id, reading->file);

	if (!text)
		err(1, "%s", reading->file);
	free(text);
}

/* Fill a heap with @count blocks of mixed sizes, and free every third. */
static void populate(struct client *heap, __u32 count)
{
	struct tagheap_op *ops = calloc(count, sizeof(*ops));
	struct rng rng = rng_seed(0);

	must(client_create(heap, 0));
	for (__u32 i = 0; i < count; i++)
		ops[i] = (struct tagheap_op){ TAGHEAP_OP_ALLOC, .bytes = rng_size(&rng, KiB(4)) };
	must(dev_batch(heap->fd, ops, count, NULL));
	for (__u32 i = 0; i < count / 3; i++)
		ops[i] = (struct tagheap_op){ TAGHEAP_OP_FREE, .offset = ops[3 * i].offset };
	must(dev_batch(heap->fd, ops, count / 3, NULL));
	free(ops);
}

/* Each read of a heap of a million blocks stands beside that of a heap of a thousand. */
static void race_files(void)
{
	static const char *const files[] = {
		"stats", "freelists", "slabs", "map", "clients", "failures",
	};
	struct reading huge, small;
	struct bench_job jobs[] = { { read_file, &huge }, { read_file, &small } };

	populate(&huge.heap, 1000000);
	populate(&small.heap, 1000);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		huge.file = files[i];
		small.file = files[i];
		bench_race(jobs, ARRAY_SIZE(jobs), 1);
		bench_report(bench_name("debugfs/%s", files[i]), "1000-blocks", jobs[0].cost,
			     jobs[1].cost);
	}
	client_close(&huge.heap);
	client_close(&small.heap);
}

BENCH_MAIN({ "ioctl/single", BENCH_INSN | BENCH_EMULATED_NS, race_ioctls },
	   { "debugfs/", BENCH_INSN, race_files })
