// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "command.h"
#include "device.h"

int open_device(void)
{
	int fd = open(TAGHEAP_DEVICE, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == EACCES || errno == EPERM)
		die("%s: %m. Run as root, or join the group that owns it", TAGHEAP_DEVICE);
	if (errno != ENOENT && errno != ENODEV && errno != ENXIO)
		die("%s: %m", TAGHEAP_DEVICE);
	if (!access("/sys/module/tagheap", F_OK))
		die("the module is loaded, but %s is missing. In a container, pass the device in",
		    TAGHEAP_DEVICE);
	die("the module is not loaded. As root, run 'modprobe tagheap' or 'insmod tagheap.ko'");
}

bool next_heap(struct tagheap_list *heap)
{
	int fd = open_device(), err;

	*heap = (struct tagheap_list){ .size = sizeof(*heap), .after = heap->out_id };
	err = ioctl(fd, TAGHEAP_LIST, heap);
	if (err && errno != ENOENT)
		die("cannot list heaps: %m");
	close(fd);
	return !err;
}

/* The user's own names come first, then ids, so no other user can shadow either. */
struct tagheap_list find_heap(const char *operand)
{
	struct tagheap_list heap = {}, by_id = {}, by_name = {};
	unsigned int namesakes = 0;
	uint64_t id;

	if (!parse_number(operand, &id))
		id = 0;
	while (next_heap(&heap)) {
		if (heap.out_id == id)
			by_id = heap;
		if (!*operand || strcmp(heap.out_name, operand))
			continue;
		if (heap.out_uid == geteuid() && !(heap.out_flags & TAGHEAP_KERNEL))
			return heap;
		by_name = heap;
		namesakes++;
	}

	if (by_id.out_id)
		return by_id;
	if (namesakes > 1)
		die("%u heaps are named '%s'. Give an id from 'tagheap list'", namesakes, operand);
	if (!namesakes)
		die("no heap '%s'. 'tagheap list' shows %s", operand,
		    geteuid() ? "yours; only root sees the others" : "what there is");
	return by_name;
}

int join_heap(const struct tagheap_list *heap, uint32_t flags)
{
	struct tagheap_open join = { .size = sizeof(join), .flags = flags, .id = heap->out_id };
	int fd = open_device();

	if (heap->out_flags & TAGHEAP_KERNEL && !(flags & TAGHEAP_READ_ONLY))
		die("%s is a driver's, and can only be looked at", heap_title(heap).text);
	if (ioctl(fd, TAGHEAP_OPEN, &join))
		die("cannot open %s: %m", heap_title(heap).text);
	return fd;
}

struct label heap_title(const struct tagheap_list *heap)
{
	if (!heap->out_name[0])
		return format_label("heap %u", heap->out_id);
	return format_label("heap %u (%s)", heap->out_id, escaped(heap->out_name).text);
}
