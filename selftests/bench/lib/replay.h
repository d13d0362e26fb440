/* SPDX-License-Identifier: GPL-2.0 */
/* Replaying a trace on anything that looks like malloc(). */
#ifndef _TAGHEAP_BENCH_REPLAY_H
#define _TAGHEAP_BENCH_REPLAY_H

#include <stddef.h>

/**
 * struct bench_allocator - the calls that a trace needs
 * @name: as a peer in the results
 * @alloc: as malloc()
 * @aligned: as memalign()
 * @resize: as realloc()
 * @free: as free()
 */
struct bench_allocator {
	const char *name;
	void *(*alloc)(size_t bytes);
	void *(*aligned)(size_t align, size_t bytes);
	void *(*resize)(void *block, size_t bytes);
	void (*free)(void *block);
};

/* Both are set never to give memory back to the system. */
struct bench_allocator bench_glibc(void);
struct bench_allocator bench_mimalloc(void);

struct trace;

/* Make a trace the one that is replayed, in place of the last. */
const struct trace *bench_replay_load(const char *path);

/* Take the page faults that the first replay in a new process would take for itself. */
void bench_replay_prefault(void);

/* A job that replays it on a struct bench_allocator, and leaves that empty. */
void bench_replay(void *allocator);

#endif /* _TAGHEAP_BENCH_REPLAY_H */
