// SPDX-License-Identifier: GPL-2.0
/* A heap of the module's, with one ioctl for each operation. */
#include <kernel_shim.h>
#include <sys/ioctl.h>

#include "allocator.h"
#include "device.h"

struct device {
	struct allocator allocator;
	struct tagheap *heap;
	int client;
};

static struct device *to_device(struct allocator *allocator)
{
	return container_of(allocator, struct device, allocator);
}

static int device_step(struct allocator *allocator, const struct trace_op *op, uint64_t *offset)
{
	int client = to_device(allocator)->client;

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
	return heap_stats(to_device(allocator)->heap);
}

static const char *device_check(struct allocator *allocator)
{
	return tagheap_check(to_device(allocator)->heap) ? tagheap_error() : NULL;
}

static void device_close(struct allocator *allocator)
{
	tagheap_close(to_device(allocator)->heap);
	free(to_device(allocator));
}

struct allocator *open_device_allocator(enum tagheap_policy policy, uint64_t limit)
{
	struct tagheap_open settings = { .limit = limit, .policy = policy };
	struct tagheap *heap = tagheap_open_with(NULL, &settings);
	struct device *device;

	if (!heap && errno == EPERM && policy != TAGHEAP_SEGREGATED)
		die("the module keeps its slow policies for root. Run as root, or add --native");
	if (!heap && errno == ENODEV && !module_is_loaded())
		die("%s, or add --native", tagheap_error());
	if (!heap)
		die_of_library();

	device = must(malloc(sizeof(*device)));
	device->heap = heap;
	device->client = tagheap_client(heap);
	device->allocator = (struct allocator){
		.base = tagheap_base(heap),
		.end = tagheap_span(heap),
		.id = tagheap_id(heap),
		.step = device_step,
		.run = device_run,
		.stats = device_stats,
		.check = device_check,
		.close = device_close,
	};
	return &device->allocator;
}
