/* SPDX-License-Identifier: GPL-2.0 */
/* For tests that use libtagheap, other processes or threads. */
#ifndef SELFTESTS_LIBRARY_H
#define SELFTESTS_LIBRARY_H

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tagheap.h>
#include <unistd.h>

#include "data.h"
#include "device.h"
#include "system.h"

/* An assertion for children, threads and helpers, where the harness has none. */
#define require(condition) do {								\
	if (!(condition)) {								\
		fprintf(stderr, "# %s:%d: not true: %s (errno: %m; library: %s)\n",	\
			__FILE__, __LINE__, #condition, tagheap_error());		\
		abort();								\
	}										\
} while (0)

/* A pointer that must not be NULL. */
#define got(call) ({ typeof(call) got_ = (call); require(got_); got_; })

/* The errno of a call that returns @failure, or 0 if it returns anything else. */
#define errno_of(call, failure) ({ errno = 0; (call) == (failure) ? errno : 0; })

/* Run statements in a new process, which then exits with 0. */
#define in_child(...) ({			\
	pid_t child_ = must(fork());		\
						\
	if (!child_) {				\
		__VA_ARGS__;			\
		_exit(0);			\
	}					\
	child_;					\
})

/* A zeroed variable that children share, outside any heap. */
#define shared_variable(type) ({							\
	void *memory_ = mmap(NULL, sizeof(type), PROT_READ | PROT_WRITE,		\
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);			\
	require(memory_ != MAP_FAILED);							\
	(typeof(type) *)memory_;							\
})

#define load(variable)		__atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define store(variable, value)	__atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)
#define increment(variable)	__atomic_add_fetch(&(variable), 1, __ATOMIC_SEQ_CST)

/* The kernel's figures, in which spare blocks are used. */
static inline struct tagheap_stats figures(struct tagheap *heap)
{
	return dev_stats(tagheap_client(heap));
}

/* The same, with this client's spare blocks given back. */
static inline struct tagheap_stats flushed(struct tagheap *heap)
{
	tagheap_flush(heap);
	return figures(heap);
}

/* Another client of the same heap. */
static inline struct tagheap *attach_to(struct tagheap *heap, unsigned int flags)
{
	int fd = must(tagheap_descriptor(heap, flags));
	struct tagheap *other = got(tagheap_attach(fd));

	close(fd);
	return other;
}

/* Where a block of @from is in the mapping of @to. */
static inline void *seen_by(struct tagheap *to, struct tagheap *from, const void *block)
{
	return got(tagheap_pointer(to, tagheap_offset(from, block)));
}

static inline bool error_says(const char *words)
{
	return strstr(tagheap_error(), words);
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	must(-pthread_create(&thread, NULL, run, argument));
	return thread;
}

static inline void *join_thread(pthread_t thread)
{
	void *result;

	must(-pthread_join(thread, &result));
	return result;
}

/* Blocks that a test keeps allocating, resizing and freeing, each with a pattern. */
struct churn {
	struct tagheap *heap;
	struct rng rng;
	size_t least, most;
	struct churn_block {
		void *data;
		size_t bytes;
		__u64 tag;
	} blocks[64];
};

void churn_step(struct churn *churn);
void churn_end(struct churn *churn);

/* Whether a process is asleep on a futex. */
bool waits_on_futex(pid_t pid);

/* A robust, process-shared mutex. */
void shared_mutex_init(pthread_mutex_t *mutex);

#endif
