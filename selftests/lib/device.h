/* SPDX-License-Identifier: GPL-2.0 */
/* The ioctls of /dev/tagheap, without the library. Calls return -errno on failure. */
#ifndef SELFTESTS_DEVICE_H
#define SELFTESTS_DEVICE_H

#include <linux/tagheap.h>
#include <stdbool.h>
#include <stddef.h>

/* Issue an ioctl with its argument as it is. */
int dev_call(int fd, unsigned long request, void *arg);

/* Issue an ioctl, having filled in the size of its argument. */
#define dev_ioctl(fd, request, arg) ({		\
	typeof(arg) arg_ = (arg);		\
	arg_->size = sizeof(*arg_);		\
	dev_call(fd, request, arg_);		\
})

/* The same for an argument whose outputs do not matter: its type, then its fields. */
#define dev_try(fd, request, type, ...) dev_ioctl(fd, request, (&(struct type){ __VA_ARGS__ }))

/* These return a descriptor, an offset, a cache's id or 0. */
int dev_open(void);
int dev_descriptor(int fd, __u32 flags);
int dev_unlink(const char *name);
int dev_quota(int fd, __u64 bytes);
__s64 dev_alloc(int fd, __u64 bytes, __u64 align, __u32 flags);
__s64 dev_resize(int fd, __u64 offset, __u64 bytes, __u32 flags);
int dev_free(int fd, __u64 offset);
int dev_cache_create(int fd, const char *name, __u32 bytes, __u32 align);
__s64 dev_cache_alloc(int fd, __u32 cache, __u32 flags);
int dev_cache_destroy(int fd, __u32 cache);
int dev_entry_set(int fd, const char *name, __u32 kind, __u64 value);
__s64 dev_entry_get(int fd, const char *name);
int dev_entry_remove(int fd, const char *name);

/* These return bytes: those of a block, and those given back. */
__s64 dev_block_size(int fd, __u64 offset);
__s64 dev_trim(int fd);

/* @done may be NULL. */
int dev_batch(int fd, struct tagheap_op *ops, __u32 count, __u32 *done);

/* Fails the test if the figures cannot be had. */
struct tagheap_stats dev_stats(int fd);

/* Whether the checker passes and the figures add up. If not, it prints why. */
bool heap_is_sound(int fd);

/* How many heaps the caller can list, and whether this one is among them. */
int heap_count(void);
bool heap_exists(__u32 id);

/* A client that has joined a heap, and mapped it through a descriptor. */
struct client {
	int fd;
	int heap_fd;
	char *base;
	size_t span;
	__u32 id;
	__u32 flags;
};

/* @how needs no size. After a failure nothing is left open. */
int client_open(struct client *client, struct tagheap_open how);
int client_attach(struct client *client, int heap_fd);
/* Open a nameless heap with default settings but for its limit, which may be 0. */
int client_create(struct client *client, __u64 limit);
/* Release whatever of the three is not yet -1 or NULL. */
void client_close(struct client *client);

#endif
