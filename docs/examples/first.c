// SPDX-License-Identifier: GPL-2.0
/* Create a named heap, map it and allocate a block, with nothing but ioctls. */
#include <err.h>
#include <fcntl.h>
#include <linux/tagheap.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

int main(void)
{
	struct tagheap_open heap = { sizeof(heap), TAGHEAP_CREATE, .name = "first" };
	struct tagheap_alloc block = { sizeof(block), TAGHEAP_SHARED, .bytes = 4000 };
	struct tagheap_descriptor file = { .size = sizeof(file) };
	int fd = open(TAGHEAP_DEVICE, O_RDWR);
	char *base;

	if (fd < 0 || ioctl(fd, TAGHEAP_OPEN, &heap) || ioctl(fd, TAGHEAP_ALLOC, &block) ||
	    ioctl(fd, TAGHEAP_DESCRIPTOR, &file))
		err(1, TAGHEAP_DEVICE);
	base = mmap(NULL, heap.out_span, PROT_READ | PROT_WRITE, MAP_SHARED, file.out_fd, 0);
	if (base == MAP_FAILED)
		err(1, "mmap");
	printf("%s from heap %u\n", strcpy(base + block.out_offset, "hello"), heap.out_id);
}
