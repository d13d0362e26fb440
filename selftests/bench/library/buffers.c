// SPDX-License-Identifier: GPL-2.0
/*
 * Getting a buffer that another process can map, writing to each page, and releasing it.
 * The peers must zero it. buffer/<size> does not, and zeroed/<size> does.
 */
#include <math.h>

#include "cases.h"

static size_t bytes, repeats;
static unsigned int flags;

static void use_ours(void *unused)
{
	for (size_t i = 0; i < repeats; i++)
		tagheap_free(heap, touch(tagheap_alloc(heap, bytes, KiB(4), flags), bytes));
}

static void use_dma_heap(void *unused)
{
	for (size_t i = 0; i < repeats; i++) {
		int fd = get_dma_heap_buffer(bytes);

		munmap(touch(mmap(NULL, bytes, PROT_WRITE, MAP_SHARED, fd, 0), bytes), bytes);
		close(fd);
	}
}

static void use_memfd(void *map_flags)
{
	for (size_t i = 0; i < repeats; i++) {
		int fd;

		munmap(touch(map_memfd(bytes, (long)map_flags, &fd), bytes), bytes);
		close(fd);
	}
}

static void race_sizes(const char *prefix)
{
	static const size_t sizes[] = { KiB(4), KiB(64), MiB(8) };
	struct bench_job jobs[] = {
		{ use_ours }, { use_dma_heap }, { use_memfd }, { use_memfd, (void *)MAP_POPULATE },
	};

	heap = got(tagheap_open(NULL, 0, 0));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const char *name = sized_name(prefix, sizes[i]);

		if (!bench_picked(name))
			continue;
		bytes = sizes[i];
		repeats = 2 + MiB(1) / bytes;
		bench_race(jobs, ARRAY_SIZE(jobs), repeats);
		bench_report(name, "dma-heap", jobs[0].cost, jobs[1].cost);
		bench_report(name, "memfd", jobs[0].cost, fmin(jobs[2].cost, jobs[3].cost));
	}
	tagheap_close(heap);
}

void bench_buffers(void)
{
	flags = 0;
	race_sizes("buffer/");
}

void bench_zeroed(void)
{
	flags = TAGHEAP_ZERO;
	race_sizes("zeroed/");
}
