// SPDX-License-Identifier: GPL-2.0
/* libtagheap and user heaps beside their peers. The cases are in library/. */
#include <fcntl.h>
#include <linux/dma-heap.h>
#include <sys/ioctl.h>

#include "library/cases.h"

#define GUEST (BENCH_INSN | BENCH_EMULATED_NS)

struct tagheap *heap;

static void *our_alloc(size_t bytes)
{
	return tagheap_malloc(heap, bytes);
}

static void *our_aligned(size_t align, size_t bytes)
{
	return tagheap_aligned_alloc(heap, align, bytes);
}

static void *our_resize(void *block, size_t bytes)
{
	return tagheap_realloc(heap, block, bytes);
}

static void our_free(void *block)
{
	tagheap_free(heap, block);
}

const struct bench_allocator our_calls = {
	"tagheap", our_alloc, our_aligned, our_resize, our_free,
};

const struct bench_allocator boost_calls = {
	"boost", boost_alloc, boost_aligned, boost_resize, boost_free,
};

void open_both(size_t bytes)
{
	heap = got(tagheap_open(NULL, 0, bytes));
	boost_create(bytes);
}

/* The timed loops check no result, so make sure here that no call of ours failed. */
void close_both(void)
{
	require(error_says("no error") && !tagheap_check(heap));
	tagheap_close(heap);
	boost_destroy();
}

void *touch(void *block, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += KiB(4))
		__atomic_store_n((char *)block + at, 1, __ATOMIC_RELAXED);
	return block;
}

void *map_memfd(size_t bytes, int flags, int *fd)
{
	void *memory;

	*fd = must(memfd_create("buffer", 0));
	must(ftruncate(*fd, bytes));
	memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | flags, *fd, 0);
	require(memory != MAP_FAILED);
	return memory;
}

int get_dma_heap_buffer(size_t bytes)
{
	struct dma_heap_allocation_data buffer = { .len = bytes, .fd_flags = O_RDWR };
	static int device;

	device = device ?: must(open("/dev/dma_heap/system", O_RDONLY));
	must(ioctl(device, DMA_HEAP_IOCTL_ALLOC, &buffer));
	return buffer.fd;
}

const char *sized_name(const char *prefix, __u64 bytes)
{
	static const char *const units[] = { "", "KiB", "MiB", "GiB" };
	size_t unit = 0;

	for (; bytes % 1024 == 0; bytes /= 1024)
		unit++;
	return bench_name("%s%llu%s", prefix, bytes, units[unit]);
}

void race_peers(const char *name, __u64 ops, struct bench_job *jobs, const char *const *peers)
{
	size_t count = 1;

	while (peers[count - 1])
		count++;
	if (!bench_picked(name))
		return;
	bench_race(jobs, count, ops);
	for (size_t i = 1; i < count; i++)
		bench_report(name, peers[i - 1], jobs[0].cost, jobs[i].cost);
}

/* The cold runs come first, while this process has warmed no allocator. */
BENCH_MAIN({ .prefix = "cold/", .units = GUEST, .run = bench_cold },
	   { .prefix = "lib/", .units = GUEST, .run = bench_warm },
	   { .prefix = "lib/smp", .units = BENCH_EMULATED_NS, .run = bench_smp },
	   { .prefix = "buffer/", .units = GUEST, .run = bench_buffers },
	   { .prefix = "zeroed/", .units = GUEST, .run = bench_zeroed },
	   { .prefix = "call/", .units = GUEST, .run = bench_calls },
	   { .prefix = "heap/", .units = GUEST, .run = bench_heaps },
	   { .prefix = "heap/close/", .units = BENCH_INSN, .run = bench_close },
	   { .prefix = "heap/size/", .units = BENCH_INSN, .run = bench_sizes, .guest_mib = 5120 })
