// SPDX-License-Identifier: GPL-2.0
/*
 * What "tagheap record" preloads into a program. Each call goes on to the next
 * allocator in the search order, under one lock, so the order of the events is
 * one in which the calls could have happened.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ring.h"

/* The functions that these hide. */
static struct {
	typeof(malloc) *malloc;
	typeof(calloc) *calloc;
	typeof(realloc) *realloc;
	typeof(free) *free;
	typeof(posix_memalign) *posix_memalign;
	typeof(aligned_alloc) *aligned_alloc;
	typeof(memalign) *memalign;
	typeof(valloc) *valloc;
	typeof(pvalloc) *pvalloc;
} next;

/* In a page that fork() wipes, so a child has no ring, and no lock that is held. */
static struct {
	struct ring *ring;
	pthread_mutex_t lock;
} *recording;

static pthread_once_t started = PTHREAD_ONCE_INIT;

/* Calls that an allocator makes to itself are not the program's. */
static __thread bool inside __attribute__((tls_model("initial-exec")));

static void put(struct event event)
{
	struct ring *ring = recording->ring;
	uint64_t at = ring->written;
	int saved = errno, cancel;

	while (at - ring->read >= RING_EVENTS) {
		if (getpid() == ring->program && getppid() != ring->recorder)
			return;
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
		usleep(RING_NAP_US);
		pthread_setcancelstate(cancel, NULL);
		errno = saved;
	}
	ring->events[at % RING_EVENTS] = event;
	atomic_store_explicit(&ring->written, at + 1, memory_order_release);
}

static void attach(void)
{
	int fd = open(getenv(RING_VARIABLE) ?: "", O_RDWR | O_CLOEXEC);
	struct ring *ring;
	void *page;

	if (fd < 0)
		return;
	ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (ring == MAP_FAILED)
		return;
	if (ring->program != getpid()) {
		munmap(ring, sizeof(*ring));
		return;
	}

	page = mmap(NULL, sizeof(*recording), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
	if (page == MAP_FAILED || madvise(page, sizeof(*recording), MADV_WIPEONFORK))
		return;
	recording = page;
	recording->ring = ring;
	put((struct event){});
}

static void start(void)
{
	int saved = errno;

	attach();
	errno = saved;
}

/* The first call comes before any thread, since making one allocates. */
static void find_next(void)
{
	next.malloc = dlsym(RTLD_NEXT, "malloc");
	next.calloc = dlsym(RTLD_NEXT, "calloc");
	next.realloc = dlsym(RTLD_NEXT, "realloc");
	next.free = dlsym(RTLD_NEXT, "free");
	next.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
	next.aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc");
	next.memalign = dlsym(RTLD_NEXT, "memalign");
	next.valloc = dlsym(RTLD_NEXT, "valloc");
	next.pvalloc = dlsym(RTLD_NEXT, "pvalloc");
}

/* Returns whether this call is recorded. The loader may call before there is an environment. */
static bool enter(void)
{
	if (!next.malloc)
		find_next();
	if (inside || (!recording && !environ))
		return false;
	pthread_once(&started, start);
	if (!recording || !recording->ring)
		return false;
	inside = true;
	pthread_mutex_lock(&recording->lock);
	return true;
}

static void *leave(bool entered, void *from, void *to, size_t size, size_t align)
{
	if (!entered)
		return to;
	/* A call that failed changed nothing, but a size of 0 may free. */
	if (to || (from && !size))
		put((struct event){ (uintptr_t)from, (uintptr_t)to, size, align });
	pthread_mutex_unlock(&recording->lock);
	inside = false;
	return to;
}

#define RECORD(call, from, size, align) ({		\
	bool entered_ = enter();			\
	leave(entered_, from, call, size, align);	\
})

/* A program that never allocates must still be heard from. */
static __attribute__((constructor)) void announce(void)
{
	RECORD(NULL, NULL, 0, 0);
}

void *malloc(size_t size)
{
	return RECORD(next.malloc(size), NULL, size, 0);
}

void *calloc(size_t count, size_t size)
{
	return RECORD(next.calloc(count, size), NULL, count * size, 0);
}

void *realloc(void *block, size_t size)
{
	return RECORD(next.realloc(block, size), block, size, 0);
}

void free(void *block)
{
	if (block)
		RECORD((next.free(block), NULL), block, 0, 0);
}

int posix_memalign(void **block, size_t align, size_t size)
{
	bool entered = enter();
	int err = next.posix_memalign(block, align, size);

	leave(entered, NULL, err ? NULL : *block, size, align);
	return err;
}

void *aligned_alloc(size_t align, size_t size)
{
	return RECORD(next.aligned_alloc(align, size), NULL, size, align);
}

void *memalign(size_t align, size_t size)
{
	return RECORD(next.memalign(align, size), NULL, size, align);
}

void *valloc(size_t size)
{
	return RECORD(next.valloc(size), NULL, size, getpagesize());
}

void *pvalloc(size_t size)
{
	size_t page = getpagesize();

	return RECORD(next.pvalloc(size), NULL, (size + page - 1) & -page, page);
}
