/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the files of libtagheap share. All of it is in private memory: the library
 * never reads the heap's pages, except to copy a block that moves.
 *
 * A block of a class goes   kernel <-> depot <-> a thread's bin <-> the program
 * and is spare in the middle two. Other blocks, heap-owned ones among them, pass
 * between the kernel and the program directly.
 *
 * Lock order: the fork lock (heap.c), the thread lock (thread.c), tagheap.lock.
 */
#ifndef TAGHEAP_LIB_INTERNAL_H
#define TAGHEAP_LIB_INTERNAL_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "classes.h"
#include "tagheap.h"

#define thl_load(from)		__atomic_load_n(&(from), __ATOMIC_RELAXED)
#define thl_store(to, value)	__atomic_store_n(&(to), value, __ATOMIC_RELAXED)

#define THL_BATCH	256	/* operations that the library puts in one ioctl */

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
 * struct thl_class - equal blocks that the library keeps spares of
 * @depot: the granules of the spares that no thread has in its bin
 * @count: how many there are
 * @room: how many fit
 * @bytes: their size, or 0 if the number is not in use
 * @weight: what a spare one counts against the limit: it also takes an aligned place
 * @cache: the named cache that they come from, or 0
 * @fetched: bytes that the kernel has given since the last flush, up to a ceiling
 * @yield: how many blocks each operation brought, in the latest batch
 * @align_order: base-2 logarithm of their alignment, or 0
 */
struct thl_class {
	u32 *depot;
	u32 count;
	u32 room;
	u32 bytes;
	u32 weight;
	u32 cache;
	u32 fetched;
	u8 yield;
	u8 align_order;
};

/**
 * struct thl_bins - for each class, a stack of the granules of a thread's spare blocks
 * @bottom: its array, or NULL if the class has no bin, as THL_DIRECT and THL_SPARE never do
 * @top: past the last block
 * @end: past the array
 *
 * With three arrays of pointers, a class is an index that the processor can scale.
 */
struct thl_bins {
	u32 *bottom[THL_CLASSES];
	u32 *top[THL_CLASSES];
	u32 *end[THL_CLASSES];
};

/**
 * struct tagheap - a client and its mapping
 * @base: the mapping
 * @span: its length
 * @states: for each granule, the class of the live block that starts there, or
 *	THL_SPARE, or THL_DIRECT. It changes to or from THL_DIRECT only under @lock.
 * @granules: how many those are; 0 if the client cannot allocate
 * @largest_spare: no block of more weight is kept spare; written under @lock
 * @client: the open device; the number stays the same in a child
 * @id: the heap's id
 * @flags: enum tagheap_heap_flags
 * @fork_error: why a child could not become a client; @client is -1 then
 * @link: among the process's heaps, under the fork lock
 * @classes: by number
 * @aligned: the class, if any, for each alignment and plain class; written under @lock
 * @lock: for everything off the fast paths; held across fork()
 * @spare_limit: bounds @depot_bytes + @bin_bytes
 * @depot_bytes: in all depots
 * @depots: no class from this number on has had one
 * @bin_bytes: what all bins have room for
 * @returns: counts the times that spare blocks went back to the kernel
 * @states_used: all of @states from here on has never been written
 * @quota: what tagheap_set_quota() last set, or UINT64_MAX
 * @threads: every struct thl_thread; changed under the thread lock as well
 * @thread_count: how many they are
 * @caches: every struct tagheap_cache
 * @hooks: set, under @lock, before either objects field is
 * @objects: the objects layer's
 */
struct tagheap {
	char *base;
	size_t span;
	u8 *states;
	size_t granules;
	size_t largest_spare;
	int client;
	u32 id;
	unsigned int flags;
	int fork_error;

	LIST_ENTRY(tagheap) link;
	struct thl_class classes[THL_CLASSES];
	u8 aligned[THL_ALIGN_ORDERS][THL_FIRST_CUSTOM];

	pthread_mutex_t lock;
	size_t spare_limit;
	size_t depot_bytes;
	size_t depots;
	size_t bin_bytes;
	size_t returns;
	size_t states_used;
	u64 quota;

	LIST_HEAD(, thl_thread) threads;
	unsigned int thread_count;

	LIST_HEAD(, tagheap_cache) caches;
	const struct thl_hooks *hooks;
	void *objects;
};

/**
 * struct thl_thread - one thread's state for one heap
 * @gate: the heap, while the thread may use @bins without the heap's lock
 * @solo: the same, while it is also the heap's only thread
 * @busy: the thread is on a fast path; see thread.c
 * @bins: its spare blocks
 * @bin_bytes: what they have room for
 * @misses: calls that found no bin, since the bins were last shared out
 * @heap: the heap, or NULL once that is closed; written under the thread lock
 * @objects: the objects layer's
 * @link: in tagheap.threads
 * @next: the same thread's state for another heap
 *
 * Only its own thread frees it, so thl_current never dangles.
 */
struct thl_thread {
	struct tagheap *gate;
	struct tagheap *solo;
	bool busy;
	struct thl_bins bins;
	size_t bin_bytes;
	unsigned int misses;
	struct tagheap *heap;
	void *objects;

	LIST_ENTRY(thl_thread) link;
	struct thl_thread *next;
};

/* The granule where @block would start. A misaligned one is rotated out of range. */
static inline size_t thl_granule(const struct tagheap *heap, const void *block)
{
	uintptr_t offset = (uintptr_t)block - (uintptr_t)heap->base;

	return offset >> THL_GRANULE_SHIFT | offset << (__INTPTR_WIDTH__ - THL_GRANULE_SHIFT);
}

static inline void *thl_block(const struct tagheap *heap, size_t granule)
{
	return heap->base + (granule << THL_GRANULE_SHIFT);
}

/* The state of any address. */
static inline u8 thl_state(const struct tagheap *heap, const void *block)
{
	size_t granule = thl_granule(heap, block);

	return likely(granule < heap->granules) ? thl_load(heap->states[granule]) : THL_DIRECT;
}

/* Change a state that is still @from. Of two threads that free one block, one fails here. */
static inline bool thl_claim(struct tagheap *heap, size_t granule, u8 from, u8 to)
{
	return __atomic_compare_exchange_n(&heap->states[granule], &from, to, false,
					   __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

/* thread.c */

/* The state that this thread used last, for whichever heap. Never NULL. */
extern __thread struct thl_thread *thl_current __attribute__((tls_model("initial-exec")));

/* The calling thread's state, made on first use; NULL with the error set. May take the locks. */
struct thl_thread *thl_thread(struct tagheap *heap);
int thl_threads_init(void);
void thl_threads_lock(void);
void thl_threads_unlock(void);
void thl_threads_discard_locked(struct tagheap *heap, bool forked);
void thl_threads_stop_locked(struct tagheap *heap);
void thl_thread_resume_locked(struct thl_thread *thread);

/* bins.c */
void *thl_bin_take(struct thl_thread *thread, unsigned int class);
bool thl_bin_give(struct thl_thread *thread, unsigned int class, size_t granule);
void thl_bins_drain_locked(struct thl_thread *thread);
void thl_bins_discard(struct thl_thread *thread);
void thl_flush_locked(struct tagheap *heap, unsigned int first, unsigned int last);

/* depot.c */
size_t thl_depot_take_locked(struct tagheap *heap, unsigned int class, u32 *to, size_t most);
void thl_depot_give_locked(struct tagheap *heap, unsigned int class, const u32 *from,
			   size_t count);
void thl_depot_bound_locked(struct tagheap *heap);
void thl_depot_flush_locked(struct tagheap *heap, unsigned int class);
void thl_depots_discard(struct tagheap *heap);

/* states.c */
int thl_states_map(struct tagheap *heap);
void thl_states_unmap(struct tagheap *heap);
void thl_states_trim_locked(struct tagheap *heap);
int thl_disown_locked(struct tagheap *heap, const void *block, __u64 *offset);

/* cache.c */
int thl_caches_rejoin(struct tagheap *heap);
void thl_caches_discard(struct tagheap *heap);

/* alloc.c */
void *thl_alloc_class(struct tagheap *heap, unsigned int class);

/* direct.c */
void *thl_direct_alloc(struct tagheap *heap, size_t bytes, size_t align, unsigned int flags);
void *thl_direct_resize(struct tagheap *heap, void *block, size_t bytes);
int thl_direct_free(struct tagheap *heap, void *block);

/* Run a batch. Returns 0 or an errno, and sets @done either way. */
int thl_batch(struct tagheap *heap, struct tagheap_op *ops, size_t count, size_t *done);

/* thl_ioctl() for a request that may be refused: spare blocks go back before it is. */
int thl_request(struct tagheap *heap, unsigned long command, void *argument);

/* An ioctl on the client. Returns 0 or an errno, and leaves errno and the message alone. */
int thl_ioctl(struct tagheap *heap, unsigned long command, void *argument);

/* If @err is a refusal, give back all spare blocks. Returns whether to try again. */
bool thl_make_room(struct tagheap *heap, int err);

/* error.c */

bool thl_is_refusal(int err);

/* Set errno and the message. Returns -1. */
int thl_fail(int err, const char *format, ...) __attribute__((format(printf, 2, 3), cold));

/* The same for an ioctl's @err: the message is "cannot <format>: <what @err means>". */
int thl_fail_ioctl(struct tagheap *heap, int err, const char *format, ...)
	__attribute__((format(printf, 3, 4), cold));

/* The same for "cannot <verb> <block>", where EFAULT means that it is outside the heap. */
int thl_fail_block(struct tagheap *heap, int err, const char *verb, const void *block)
	__attribute__((cold));

/* Copy a name into an ioctl's argument. Returns 0, or -1 with the error set. */
int thl_copy_name(char to[TAGHEAP_NAME_SIZE], const char *name);

#endif /* TAGHEAP_LIB_INTERNAL_H */
