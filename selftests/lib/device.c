// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"
#include "system.h"

int dev_call(int fd, unsigned long request, void *arg)
{
	return or_errno(ioctl(fd, request, arg));
}

int dev_open(void)
{
	return or_errno(open(TAGHEAP_DEVICE, O_RDWR | O_CLOEXEC));
}

/* A name that is too long loses its NUL, which leaves the refusal to the module. */
static void set_name(char *field, const char *name)
{
	memcpy(field, name, strnlen(name, TAGHEAP_NAME_SIZE));
}

int dev_descriptor(int fd, __u32 flags)
{
	struct tagheap_descriptor arg = { .flags = flags };

	return dev_ioctl(fd, TAGHEAP_DESCRIPTOR, &arg) ?: arg.out_fd;
}

int dev_unlink(const char *name)
{
	struct tagheap_unlink arg = {};
	int fd = must(dev_open());
	int err;

	set_name(arg.name, name);
	err = dev_ioctl(fd, TAGHEAP_UNLINK, &arg);
	close(fd);
	return err;
}

int dev_quota(int fd, __u64 bytes)
{
	return dev_try(fd, TAGHEAP_QUOTA, tagheap_quota, .bytes = bytes);
}

__s64 dev_alloc(int fd, __u64 bytes, __u64 align, __u32 flags)
{
	struct tagheap_alloc arg = { .bytes = bytes, .align = align, .flags = flags };

	return dev_ioctl(fd, TAGHEAP_ALLOC, &arg) ?: (__s64)arg.out_offset;
}

__s64 dev_resize(int fd, __u64 offset, __u64 bytes, __u32 flags)
{
	struct tagheap_resize arg = { .offset = offset, .bytes = bytes, .flags = flags };

	return dev_ioctl(fd, TAGHEAP_RESIZE, &arg) ?: (__s64)arg.out_offset;
}

int dev_free(int fd, __u64 offset)
{
	return dev_try(fd, TAGHEAP_FREE, tagheap_free, .offset = offset);
}

int dev_cache_create(int fd, const char *name, __u32 bytes, __u32 align)
{
	struct tagheap_cache_create arg = { .bytes = bytes, .align = align };

	set_name(arg.name, name);
	return dev_ioctl(fd, TAGHEAP_CACHE_CREATE, &arg) ?: (int)arg.out_cache;
}

__s64 dev_cache_alloc(int fd, __u32 cache, __u32 flags)
{
	struct tagheap_cache_alloc arg = { .cache = cache, .flags = flags };

	return dev_ioctl(fd, TAGHEAP_CACHE_ALLOC, &arg) ?: (__s64)arg.out_offset;
}

int dev_cache_destroy(int fd, __u32 cache)
{
	return dev_try(fd, TAGHEAP_CACHE_DESTROY, tagheap_cache_destroy, .cache = cache);
}

int dev_entry_set(int fd, const char *name, __u32 kind, __u64 value)
{
	struct tagheap_entry arg = { .kind = kind, .value = value };

	set_name(arg.name, name);
	return dev_ioctl(fd, TAGHEAP_ENTRY_SET, &arg);
}

__s64 dev_entry_get(int fd, const char *name)
{
	struct tagheap_entry arg = {};

	set_name(arg.name, name);
	return dev_ioctl(fd, TAGHEAP_ENTRY_GET, &arg) ?: (__s64)arg.value;
}

int dev_entry_remove(int fd, const char *name)
{
	struct tagheap_entry arg = {};

	set_name(arg.name, name);
	return dev_ioctl(fd, TAGHEAP_ENTRY_REMOVE, &arg);
}

__s64 dev_block_size(int fd, __u64 offset)
{
	struct tagheap_info arg = { .offset = offset };

	return dev_ioctl(fd, TAGHEAP_INFO, &arg) ?: (__s64)arg.out_bytes;
}

__s64 dev_trim(int fd)
{
	struct tagheap_trim arg = {};

	return dev_ioctl(fd, TAGHEAP_TRIM, &arg) ?: (__s64)arg.out_bytes;
}

int dev_batch(int fd, struct tagheap_op *ops, __u32 count, __u32 *done)
{
	struct tagheap_batch arg = { .ops = (uintptr_t)ops, .count = count };
	int err = dev_ioctl(fd, TAGHEAP_BATCH, &arg);

	if (done)
		*done = arg.out_done;
	return err;
}

struct tagheap_stats dev_stats(int fd)
{
	struct tagheap_stats stats = {};

	must(dev_ioctl(fd, TAGHEAP_STATS, &stats));
	return stats;
}

bool heap_is_sound(int fd)
{
	struct tagheap_check check = {};
	int err = dev_ioctl(fd, TAGHEAP_CHECK, &check);
	struct tagheap_stats stats;

	if (err) {
		fprintf(stderr, "# checker: %s: '%s' at offset %llu\n", strerror(-err),
			check.out_fault, check.out_offset);
		return false;
	}

	stats = dev_stats(fd);
	if (stats.used + stats.free + stats.overhead == stats.capacity &&
	    stats.capacity <= stats.limit && stats.largest_free <= stats.free)
		return true;

	fprintf(stderr, "# used %llu, free %llu, overhead %llu, largest hole %llu\n",
		stats.used, stats.free, stats.overhead, stats.largest_free);
	fprintf(stderr, "# do not fit capacity %llu, limit %llu\n", stats.capacity, stats.limit);
	return false;
}

int heap_count(void)
{
	struct tagheap_list list = {};
	int fd = must(dev_open());
	int count = 0;

	for (; !dev_ioctl(fd, TAGHEAP_LIST, &list); list.after = list.out_id)
		count++;
	close(fd);
	return count;
}

bool heap_exists(__u32 id)
{
	struct tagheap_list list = { .after = id - 1 };
	int fd = must(dev_open());
	int err = dev_ioctl(fd, TAGHEAP_LIST, &list);

	close(fd);
	return !err && list.out_id == id;
}

static int client_map(struct client *client)
{
	__u32 read_only = client->flags & TAGHEAP_READ_ONLY;
	void *base;

	client->heap_fd = dev_descriptor(client->fd, read_only);
	if (client->heap_fd < 0)
		return client->heap_fd;

	base = mmap(NULL, client->span, read_only ? PROT_READ : PROT_READ | PROT_WRITE,
		    MAP_SHARED, client->heap_fd, 0);
	if (base == MAP_FAILED)
		return -errno;
	client->base = base;
	return 0;
}

/* Join a heap through the ioctl that @arg, with its three outputs, belongs to. */
static int client_join(struct client *client, unsigned long request, void *arg,
		       const __u64 *span, const __u32 *id, const __u32 *flags)
{
	int err;

	*client = (struct client){ .fd = dev_open(), .heap_fd = -1 };
	if (client->fd < 0)
		return client->fd;

	err = dev_call(client->fd, request, arg);
	if (!err) {
		client->span = *span;
		client->id = *id;
		client->flags = *flags;
		err = client_map(client);
	}
	if (err)
		client_close(client);
	return err;
}

int client_open(struct client *client, struct tagheap_open how)
{
	how.size = sizeof(how);
	return client_join(client, TAGHEAP_OPEN, &how, &how.out_span, &how.out_id, &how.out_flags);
}

int client_attach(struct client *client, int heap_fd)
{
	struct tagheap_attach arg = { .size = sizeof(arg), .fd = heap_fd };

	return client_join(client, TAGHEAP_ATTACH, &arg, &arg.out_span, &arg.out_id,
			   &arg.out_flags);
}

int client_create(struct client *client, __u64 limit)
{
	return client_open(client, (struct tagheap_open){ .limit = limit });
}

void client_close(struct client *client)
{
	if (client->base)
		munmap(client->base, client->span);
	if (client->heap_fd >= 0)
		close(client->heap_fd);
	if (client->fd >= 0)
		close(client->fd);
	client->base = NULL;
	client->heap_fd = -1;
	client->fd = -1;
}
