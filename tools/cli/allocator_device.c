// SPDX-License-Identifier: GPL-2.0
/* A heap of the module's, with one ioctl for each operation. */
#include <kernel_shim.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "allocator.h"
#include "device.h"

struct device_heap {
	struct allocator allocator;
	int client;
	size_t span;
};

static struct device_heap *to_heap(struct allocator *allocator)
{
	return container_of(allocator, struct device_heap, allocator);
}

static int device_step(struct allocator *allocator, const struct trace_op *op, uint64_t *offset)
{
	int client = to_heap(allocator)->client;

	if (op->kind == TRACE_ALLOC) {
		struct tagheap_alloc call = {
			.size = sizeof(call), .bytes = op->size,
			.align = op->align_order ? BIT_ULL(op->align_order) : 0,
		};

		if (ioctl(client, TAGHEAP_ALLOC, &call))
			return errno;
		*offset = call.out_offset;
	} else if (op->kind == TRACE_RESIZE) {
		struct tagheap_resize call = {
			.size = sizeof(call), .offset = *offset, .bytes = op->size,
		};

		if (ioctl(client, TAGHEAP_RESIZE, &call))
			return errno;
		*offset = call.out_offset;
	} else {
		struct tagheap_free call = { .size = sizeof(call), .offset = *offset };

		if (ioctl(client, TAGHEAP_FREE, &call))
			return errno;
	}
	return 0;
}

static void device_run(struct allocator *allocator, const struct trace_op *ops, size_t count,
		       uint64_t *offsets)
{
	for (const struct trace_op *op = ops; op < ops + count; op++)
		device_step(allocator, op, &offsets[op->id]);
}

static struct tagheap_stats device_stats(struct allocator *allocator)
{
	struct tagheap_stats stats = { .size = sizeof(stats) };

	if (ioctl(to_heap(allocator)->client, TAGHEAP_STATS, &stats))
		die("cannot get the heap's figures: %m");
	return stats;
}

static const char *device_check(struct allocator *allocator)
{
	static struct tagheap_check check = { .size = sizeof(check) };

	return ioctl(to_heap(allocator)->client, TAGHEAP_CHECK, &check) ? check.out_fault : NULL;
}

static void device_close(struct allocator *allocator)
{
	struct device_heap *heap = to_heap(allocator);

	munmap(allocator->base, heap->span);
	close(heap->client);
	free(heap);
}

struct allocator *open_device_allocator(enum tagheap_policy policy, uint64_t limit)
{
	struct tagheap_open settings = { .size = sizeof(settings), .limit = limit, .policy = policy };
	struct tagheap_descriptor descriptor = { .size = sizeof(descriptor) };
	struct device_heap *heap = must(malloc(sizeof(*heap)));

	heap->client = open_device();
	if (ioctl(heap->client, TAGHEAP_OPEN, &settings) ||
	    ioctl(heap->client, TAGHEAP_DESCRIPTOR, &descriptor))
		die("cannot create a heap: %m");
	heap->span = settings.out_span;
	heap->allocator = (struct allocator){
		.base = mmap(NULL, heap->span, PROT_READ | PROT_WRITE, MAP_SHARED,
			     descriptor.out_fd, 0),
		.id = settings.out_id,
		.step = device_step,
		.run = device_run,
		.stats = device_stats,
		.check = device_check,
		.close = device_close,
	};
	if (heap->allocator.base == MAP_FAILED)
		die("cannot map the heap: %m");
	close(descriptor.out_fd);
	return &heap->allocator;
}
