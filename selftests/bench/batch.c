// SPDX-License-Identifier: GPL-2.0
/*
 * ioctl/batch: rounds of 256 allocations and their frees, in two batches or in single
 * ioctls, beside other live blocks. Filling in the arguments counts on both sides.
 */
#include <stdint.h>
#include <sys/ioctl.h>

#include "bench/lib/bench.h"
#include "lib/data.h"
#include "lib/device.h"
#include "lib/system.h"

#define BATCH	256
#define ROUNDS	20
#define LIVE	1000

static __u32 sizes[ROUNDS][BATCH];
static int fd;

static void batched(void *unused)
{
	struct tagheap_op ops[BATCH];
	struct tagheap_batch batch = { sizeof(batch), BATCH, (uintptr_t)ops };

	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < BATCH; i++)
			ops[i] = (struct tagheap_op){ TAGHEAP_OP_ALLOC, .bytes = sizes[round][i] };
		must(ioctl(fd, TAGHEAP_BATCH, &batch));
		for (int i = 0; i < BATCH; i++)
			ops[i] = (struct tagheap_op){ TAGHEAP_OP_FREE, .offset = ops[i].offset };
		must(ioctl(fd, TAGHEAP_BATCH, &batch));
	}
}

static void single(void *unused)
{
	struct tagheap_alloc alloc = { sizeof(alloc) };
	struct tagheap_free free = { sizeof(free) };
	__u64 offsets[BATCH];
	int failed = 0;

	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < BATCH; i++) {
			alloc.bytes = sizes[round][i];
			failed |= ioctl(fd, TAGHEAP_ALLOC, &alloc);
			offsets[i] = alloc.out_offset;
		}
		for (int i = 0; i < BATCH; i++) {
			free.offset = offsets[i];
			failed |= ioctl(fd, TAGHEAP_FREE, &free);
		}
	}
	must(failed);
}

/* The sizes are those of ioctl/single. */
static void race(void)
{
	struct bench_job jobs[] = { { batched }, { single } };
	struct rng rng = rng_seed(0);
	struct client heap;

	must(client_create(&heap, 0));
	fd = heap.fd;
	for (int i = 0; i < LIVE; i++)
		must(dev_alloc(fd, rng_size(&rng, KiB(4)), 0, 0));
	for (int i = 0; i < ROUNDS * BATCH; i++)
		sizes[i / BATCH][i % BATCH] = rng_size(&rng, KiB(4));

	bench_race(jobs, ARRAY_SIZE(jobs), 2 * ROUNDS * BATCH);
	bench_report("ioctl/batch", "single-ioctl", jobs[0].cost, jobs[1].cost);
	client_close(&heap);
}

BENCH_MAIN({ .prefix = "ioctl/batch", .units = BENCH_INSN | BENCH_EMULATED_NS, .run = race })
