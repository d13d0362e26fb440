// SPDX-License-Identifier: GPL-2.0
/* Opening and closing heaps, and making a child a client of its own. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

#define SPARE_SHARE	32		/* the default spare limit is this part of the span */
#define SPARE_MAX	(32 << 20)

/*
 * Held while a client is open but not in the list. A child that inherited such a
 * client would keep its parent's blocks alive.
 */
static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, tagheap) heaps;

static pthread_once_t init_once = PTHREAD_ONCE_INIT;
static int init_error;

static int open_client(void)
{
	return open(TAGHEAP_DEVICE, O_RDWR | O_CLOEXEC);
}

/* Returns a new client, or -1 with the error set. ENOENT would pass for a missing heap. */
static int open_device(void)
{
	int fd = open_client(), err = errno;

	if (fd >= 0)
		return fd;
	if (err == ENOENT || err == ENODEV || err == ENXIO)
		return thl_fail(ENODEV, "cannot open %s: the module is not loaded; %s",
				TAGHEAP_DEVICE, "run 'modprobe tagheap' as root");
	if (err == EACCES)
		return thl_fail(err, "cannot open %s: permission denied; %s", TAGHEAP_DEVICE,
				"run as root or join the group 'tagheap'");
	return thl_fail(err, "cannot open %s: %s", TAGHEAP_DEVICE, strerror(err));
}

/* Returns a heap descriptor or minus an errno. */
static int get_descriptor(struct tagheap *heap, unsigned int flags)
{
	struct tagheap_descriptor descriptor = { .size = sizeof(descriptor), .flags = flags };

	return -thl_ioctl(heap, TAGHEAP_DESCRIPTOR, &descriptor) ?: descriptor.out_fd;
}

/* Forget all that belongs to the client. Needs the thread lock. */
static void discard_locked(struct tagheap *heap, bool forked)
{
	thl_threads_discard_locked(heap, forked);
	thl_depots_discard(heap);
	if (heap->objects && heap->hooks->heap_discard)
		heap->hooks->heap_discard(heap);
	heap->objects = NULL;
}

/* Put a new client in place of the parent's. Returns 0 or an errno. */
static int replace_client(struct tagheap *heap)
{
	struct tagheap_attach attach = {
		.size = sizeof(attach),
		.fd = get_descriptor(heap, heap->flags & TAGHEAP_READ_ONLY),
	};
	int client, err = 0;

	if (attach.fd < 0)
		return -attach.fd;
	client = open_client();
	if (client < 0 || ioctl(client, TAGHEAP_ATTACH, &attach) ||
	    dup3(client, heap->client, O_CLOEXEC) < 0)
		err = errno;
	if (client >= 0)
		close(client);
	close(attach.fd);
	return err;
}

static void rejoin(struct tagheap *heap)
{
	struct tagheap_quota quota = { .size = sizeof(quota), .bytes = heap->quota };
	int err = replace_client(heap) ?: thl_caches_rejoin(heap);

	if (!err && heap->quota != UINT64_MAX)
		err = thl_ioctl(heap, TAGHEAP_QUOTA, &quota);
	if (err) {
		close(heap->client);
		heap->client = -1;
		heap->fork_error = err;
	}
}

static void before_fork(void)
{
	struct tagheap *heap;

	pthread_mutex_lock(&fork_lock);
	thl_threads_lock();
	LIST_FOREACH(heap, &heaps, link)
		pthread_mutex_lock(&heap->lock);
}

static void after_fork(void)
{
	struct tagheap *heap;

	LIST_FOREACH(heap, &heaps, link)
		pthread_mutex_unlock(&heap->lock);
	thl_threads_unlock();
	pthread_mutex_unlock(&fork_lock);
}

static void after_fork_in_child(void)
{
	struct tagheap *heap;
	int saved = errno;

	LIST_FOREACH(heap, &heaps, link) {
		discard_locked(heap, true);
		heap->states_used = 0;
		/* A client that can only look holds nothing, and may as well be shared. */
		if (heap->base && !heap->fork_error)
			rejoin(heap);
	}
	after_fork();
	errno = saved;
}

static void init(void)
{
	init_error = thl_threads_init() ?:
		     pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

/* Returns 0 or an errno. */
static int map_from(struct tagheap *heap, int fd, uint64_t span)
{
	bool read_only = heap->flags & TAGHEAP_READ_ONLY;
	void *base;

	if (span > SIZE_MAX)
		return ENOMEM;
	base = mmap(NULL, span, read_only ? PROT_READ : PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED)
		return errno;
	heap->base = base;
	heap->span = span;
	return read_only ? 0 : thl_states_map(heap);
}

/* Map the heap that the client has joined. Returns 0, or -1 with the error set. */
static int map_heap(struct tagheap *heap, uint64_t span)
{
	int fd = get_descriptor(heap, heap->flags & TAGHEAP_READ_ONLY), err = -fd;

	/* The client can only look. */
	if (err == EROFS)
		return 0;
	if (fd >= 0) {
		err = map_from(heap, fd, span);
		close(fd);
	}
	if (err)
		return thl_fail(err, "cannot map the heap's %llu bytes: %s",
				(unsigned long long)span, strerror(err));
	tagheap_set_spare_limit(heap, min(span / SPARE_SHARE, SPARE_MAX));
	return 0;
}

static int join_by_open(struct tagheap *heap, void *argument)
{
	struct tagheap_open *open = argument;
	struct tagheap_unlink unlink = { .size = sizeof(unlink) };
	int err = thl_ioctl(heap, TAGHEAP_OPEN, open);

	if (err && open->id)
		return thl_fail_ioctl(NULL, err, "open heap %u", open->id);
	if (err && *open->name)
		return thl_fail_ioctl(NULL, err, "open heap '%s'", open->name);
	if (err)
		return thl_fail_ioctl(NULL, err, "create a heap");

	heap->id = open->out_id;
	heap->flags = open->out_flags;
	if (!map_heap(heap, open->out_span))
		return 0;
	unlink.id = heap->id;
	if (heap->flags & TAGHEAP_CREATED && *open->name)
		thl_ioctl(heap, TAGHEAP_UNLINK, &unlink);
	return -1;
}

static int join_by_attach(struct tagheap *heap, void *argument)
{
	struct tagheap_attach *attach = argument;
	int err = thl_ioctl(heap, TAGHEAP_ATTACH, attach);

	if (err)
		return thl_fail_ioctl(NULL, err, "attach to descriptor %d", attach->fd);
	heap->id = attach->out_id;
	heap->flags = attach->out_flags;
	return map_heap(heap, attach->out_span);
}

static void destroy(struct tagheap *heap)
{
	int saved = errno;

	if (heap->base)
		munmap(heap->base, heap->span);
	if (heap->client >= 0)
		close(heap->client);
	thl_states_unmap(heap);
	thl_caches_discard(heap);
	pthread_mutex_destroy(&heap->lock);
	free(heap);
	errno = saved;
}

/* open(2) and close(2) are cancellation points, so the lock comes with cancellation off. */
static int lock_out_forks(void)
{
	int cancel;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	pthread_mutex_lock(&fork_lock);
	return cancel;
}

static void allow_forks(int cancel)
{
	pthread_mutex_unlock(&fork_lock);
	pthread_setcancelstate(cancel, NULL);
}

static struct tagheap *create(int (*join)(struct tagheap *heap, void *argument), void *argument)
{
	struct tagheap *heap;
	int cancel;

	pthread_once(&init_once, init);
	if (init_error) {
		thl_fail(init_error, "cannot set up libtagheap, which needs membarrier(2): %s",
			 strerror(init_error));
		return NULL;
	}
	heap = calloc(1, sizeof(*heap));
	if (!heap) {
		thl_fail(ENOMEM, "cannot open a heap: out of private memory");
		return NULL;
	}
	pthread_mutex_init(&heap->lock, NULL);
	thl_classes_init(heap);
	heap->quota = UINT64_MAX;

	cancel = lock_out_forks();
	heap->client = open_device();
	if (heap->client < 0 || join(heap, argument)) {
		destroy(heap);
		heap = NULL;
	} else {
		LIST_INSERT_HEAD(&heaps, heap, link);
	}
	allow_forks(cancel);
	return heap;
}

struct tagheap *tagheap_open_with(const char *name, const struct tagheap_open *settings)
{
	struct tagheap_open open = {
		.size = sizeof(open),
		.flags = settings->flags,
		.minimum = settings->minimum,
		.limit = settings->limit,
		.policy = settings->policy,
		.id = settings->id,
	};

	return name && thl_copy_name(open.name, name) ? NULL : create(join_by_open, &open);
}

struct tagheap *tagheap_open(const char *name, unsigned int flags, uint64_t limit)
{
	return tagheap_open_with(name, &(struct tagheap_open){ .flags = flags, .limit = limit });
}

struct tagheap *tagheap_attach(int fd)
{
	struct tagheap_attach attach = { .size = sizeof(attach), .fd = fd };

	return create(join_by_attach, &attach);
}

void tagheap_close(struct tagheap *heap)
{
	int cancel;

	if (!heap)
		return;
	cancel = lock_out_forks();
	LIST_REMOVE(heap, link);
	thl_threads_lock();
	discard_locked(heap, false);
	thl_threads_unlock();
	destroy(heap);
	allow_forks(cancel);
}

int tagheap_descriptor(struct tagheap *heap, unsigned int flags)
{
	int fd = get_descriptor(heap, flags);

	return fd >= 0 ? fd : thl_fail_ioctl(heap, -fd, "make a heap descriptor");
}

/* An ioctl on a client that joins no heap. Returns 0, an errno, or -1 with the error set. */
static int ask_device(unsigned long command, void *argument)
{
	int fd = open_device(), err;

	if (fd < 0)
		return -1;
	err = ioctl(fd, command, argument) ? errno : 0;
	close(fd);
	return err;
}

int tagheap_unlink(const char *name)
{
	struct tagheap_unlink unlink = { .size = sizeof(unlink) };
	int err = thl_copy_name(unlink.name, name) ?: ask_device(TAGHEAP_UNLINK, &unlink);

	return err <= 0 ? err : thl_fail_ioctl(NULL, err, "unlink heap '%s'", name);
}

int tagheap_unlink_id(uint32_t id)
{
	struct tagheap_unlink unlink = { .size = sizeof(unlink), .id = id };
	int err = ask_device(TAGHEAP_UNLINK, &unlink);

	return err <= 0 ? err : thl_fail_ioctl(NULL, err, "unlink heap %u", id);
}

int tagheap_list(struct tagheap_list *entry)
{
	struct tagheap_list next = { .size = sizeof(next), .after = entry->out_id };
	int err = ask_device(TAGHEAP_LIST, &next);

	if (err == ENOENT)
		return 0;
	if (err)
		return err < 0 ? -1 : thl_fail_ioctl(NULL, err, "list the heaps");
	*entry = next;
	return 1;
}
