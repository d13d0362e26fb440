// SPDX-License-Identifier: GPL-2.0
/*
 * The life of each thread's state, and how one thread gets at another's bins.
 *
 * A fast path sets its thread's busy flag and then reads the gate, with no fence
 * between. Whoever wants the bins shuts the gate, has membarrier(2) put that fence
 * into every thread, and waits for the flag to clear. The thread then finds its
 * gate shut and queues on the heap's lock, under which it opens the gate again.
 */
#include <linux/membarrier.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

/* Keeps a thread's exit and a heap's close apart. */
static pthread_mutex_t thread_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;

/* Its gate is never open. */
static struct thl_thread no_state;

__thread struct thl_thread *thl_current = &no_state;
static __thread struct thl_thread *own_states __attribute__((tls_model("initial-exec")));

static int membarrier(int command)
{
	return syscall(SYS_membarrier, command, 0, 0);
}

void thl_threads_lock(void)
{
	pthread_mutex_lock(&thread_lock);
}

void thl_threads_unlock(void)
{
	pthread_mutex_unlock(&thread_lock);
}

static struct thl_thread *find_own(const struct tagheap *heap)
{
	struct thl_thread *thread = own_states;

	while (thread && thl_load(thread->heap) != heap)
		thread = thread->next;
	return thread;
}

static void shut(struct thl_thread *thread)
{
	thl_store(thread->gate, NULL);
	thl_store(thread->solo, NULL);
}

/* Sleep, as the thread may have a lower priority than ours. */
static void wait_until_idle(struct thl_thread *thread)
{
	int cancel;

	while (__atomic_load_n(&thread->busy, __ATOMIC_ACQUIRE)) {
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
		usleep(1);
		pthread_setcancelstate(cancel, NULL);
	}
}

/* Keep the other threads off their bins for as long as the heap's lock is held. */
void thl_threads_stop_locked(struct tagheap *heap)
{
	struct thl_thread *own = find_own(heap), *thread;
	bool running = false;

	LIST_FOREACH(thread, &heap->threads, link) {
		if (thread != own && thread->gate) {
			shut(thread);
			running = true;
		}
	}
	if (!running)
		return;

	/* Having registered, this can fail only for a passing lack of memory. */
	while (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) && errno == ENOMEM)
		;
	LIST_FOREACH(thread, &heap->threads, link)
		wait_until_idle(thread);
}

void thl_thread_resume_locked(struct thl_thread *thread)
{
	struct tagheap *heap = thread->heap;

	thl_store(thread->gate, heap);
	thl_store(thread->solo, heap->thread_count == 1 ? heap : NULL);
}

/* Part a state from its heap. It stays allocated for its own thread to reap. */
static void detach(struct thl_thread *thread)
{
	struct tagheap *heap = thread->heap;

	if (thread->objects && heap->hooks->thread_discard)
		heap->hooks->thread_discard(thread);
	thread->objects = NULL;
	shut(thread);
	thl_bins_discard(thread);
	LIST_REMOVE(thread, link);
	heap->thread_count--;
	thl_store(thread->heap, NULL);
}

/* Free the caller's detached states, under the thread lock. */
static void reap(void)
{
	thl_current = &no_state;
	for (struct thl_thread **link = &own_states, *thread; (thread = *link);) {
		if (thread->heap) {
			link = &thread->next;
		} else {
			*link = thread->next;
			free(thread);
		}
	}
}

/* The client is gone, and after a fork so are the other threads. Needs the thread lock. */
void thl_threads_discard_locked(struct tagheap *heap, bool forked)
{
	struct thl_thread *own = find_own(heap), *thread;

	while ((thread = LIST_FIRST(&heap->threads))) {
		detach(thread);
		if (forked && thread != own)
			free(thread);
	}
	reap();
}

static void on_thread_exit(void *unused)
{
	thl_threads_lock();
	for (struct thl_thread *thread = own_states; thread; thread = thread->next) {
		struct tagheap *heap = thread->heap;

		if (!heap)
			continue;
		if (thread->objects && heap->hooks->thread_exit)
			heap->hooks->thread_exit(thread);

		pthread_mutex_lock(&heap->lock);
		thl_bins_drain_locked(thread);
		detach(thread);
		/* The depots serve the threads that remain, if any do. */
		if (!heap->thread_count)
			thl_flush_locked(heap, THL_FIRST_FINE, THL_LAST_CUSTOM);
		pthread_mutex_unlock(&heap->lock);
	}
	reap();
	thl_threads_unlock();
}

static struct thl_thread *create(struct tagheap *heap)
{
	struct thl_thread *thread = calloc(1, sizeof(*thread));

	if (!thread || pthread_setspecific(exit_key, thread)) {
		free(thread);
		thl_fail(ENOMEM, "cannot set up this thread: out of private memory");
		return NULL;
	}

	thl_threads_lock();
	reap();
	pthread_mutex_lock(&heap->lock);
	/* A thread that was alone has been freeing without atomic instructions. */
	if (heap->thread_count++ == 1)
		thl_threads_stop_locked(heap);
	thread->heap = heap;
	thread->next = own_states;
	own_states = thread;
	LIST_INSERT_HEAD(&heap->threads, thread, link);
	pthread_mutex_unlock(&heap->lock);
	thl_threads_unlock();
	return thread;
}

struct thl_thread *thl_thread(struct tagheap *heap)
{
	struct thl_thread *thread = thl_current;

	if (likely(thl_load(thread->heap) == heap))
		return thread;
	thread = find_own(heap) ?: create(heap);
	if (thread)
		thl_current = thread;
	return thread;
}

/* Once for the process; a child inherits both. Returns 0 or an errno. */
int thl_threads_init(void)
{
	if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED))
		return errno;
	return pthread_key_create(&exit_key, on_thread_exit);
}
