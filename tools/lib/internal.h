/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the files of libtagheap share. All of it is in private memory: the library
 * never reads the heap's pages, except to copy a block that moves.
 *
 * Lock order: the fork lock (heap.c), the thread lock (thread.c), tagheap.lock.
 */
#ifndef TAGHEAP_LIB_INTERNAL_H
#define TAGHEAP_LIB_INTERNAL_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "tagheap.h"

#define thl_likely(x)	__builtin_expect(!!(x), 1)
#define thl_unlikely(x)	__builtin_expect(!!(x), 0)

#define THL_CLASSES	256

struct thl_thread;

/**
 * struct thl_hooks - how the objects layer hears of the end of its state
 * @thread_exit: a thread whose objects field is set is exiting, and the client lives
 *	on. Runs in that thread, under the thread lock; @thread_discard follows.
 * @thread_discard: free the memory behind that field, with no ioctl. Also runs for
 *	every thread when the heap is closed, and in the child after a fork.
 * @heap_discard: the same for the heap's objects field, after all its threads
 *
 * Any may be NULL. The library clears each field afterwards.
 */
struct thl_hooks {
	void (*thread_exit)(struct thl_thread *thread);
	void (*thread_discard)(struct thl_thread *thread);
	void (*heap_discard)(struct tagheap *heap);
};

/**
 * struct tagheap - a client and its mapping
 * @base: the mapping
 * @span: its length
 * @client: the open device; the number stays the same in a child
 * @id: the heap's id
 * @flags: enum tagheap_heap_flags
 * @lock: for everything off the fast paths; held across fork()
 * @hooks: set, under @lock, before either objects field is
 * @objects: the objects layer's
 */
struct tagheap {
	char *base;
	size_t span;
	int client;
	uint32_t id;
	unsigned int flags;
	pthread_mutex_t lock;
	const struct thl_hooks *hooks;
	void *objects;
};

/**
 * struct thl_thread - one thread's state for one heap
 * @heap: the heap
 * @objects: the objects layer's
 */
struct thl_thread {
	struct tagheap *heap;
	void *objects;
};

/* The calling thread's state, made on first use; NULL with the error set. Takes the locks. */
struct thl_thread *thl_thread(struct tagheap *heap);

/* An ioctl on the client. Returns 0 or an errno, and leaves errno and the message alone. */
int thl_ioctl(struct tagheap *heap, unsigned long command, void *argument);

/* If @err is a refusal, give back all spare blocks. Returns whether to try again. */
bool thl_make_room(struct tagheap *heap, int err);

/* Set errno and the message. Returns -1. */
int thl_fail(int err, const char *format, ...) __attribute__((format(printf, 2, 3), cold));

/* The same for an ioctl's @err: the message is "cannot <format>: <what @err means>". */
int thl_fail_ioctl(struct tagheap *heap, int err, const char *format, ...)
	__attribute__((format(printf, 3, 4), cold));

/* Copy a name into an ioctl's argument. Returns 0, or -1 with the error set. */
int thl_copy_name(char to[TAGHEAP_NAME_SIZE], const char *name);

#endif /* TAGHEAP_LIB_INTERNAL_H */
