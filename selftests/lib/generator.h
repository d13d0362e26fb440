/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A seeded generator of calls on one heap after another, from several threads.
 *
 * Each worker has a client of its own, makes only valid calls on it, and knows what
 * its blocks and objects hold (generator_model.c). Between those, all workers make
 * valid and invalid calls on a few common clients, where any documented result will
 * do (generator_stray.c). None of that may reach what a worker owns.
 *
 * A fault aborts the process. TAGHEAP_SEED repeats the draws, but not the timing.
 */
#ifndef SELFTESTS_GENERATOR_H
#define SELFTESTS_GENERATOR_H

#include <pthread.h>
#include <stdatomic.h>

#include "data.h"
#include "device.h"

/**
 * struct tally - what a run has done
 * @operations: single calls, and operations that batches and programs reached
 * @calls: system calls on the device, its descriptors and its debugfs files
 * @failures: those of them that returned an error
 * @rounds: heaps
 */
struct tally {
	__u64 operations;
	__u64 calls;
	__u64 failures;
	__u64 rounds;
};

/* With @inject, allocations and user copies of the stray calls fail at random. */
struct tally generate(__u64 operations, bool inject);

/* The rest is shared between the generator's own files. */

#define WORKERS		3
#define MODEL_BLOCKS	64
#define MODEL_CACHES	3
#define MODEL_ROOTS	8
#define RUMOURS		64

enum common_client {
	COMMON_WRITER,
	COMMON_READER,
	COMMON_CLIENTS,
};

/**
 * struct round - one heap, and what its workers share
 * @heap: its creator, which only looks
 * @limit: how far it may grow
 * @reckless: stray calls may zero long blocks. The heap is unlocked meanwhile, so one
 *	that another stray call frees can spoil its next owner's data: nobody checks that.
 * @common: clients that any worker may use or replace
 * @offsets: where blocks are, or were
 * @handles: objects that belong to no worker, or did
 */
struct round {
	struct client heap;
	__u64 limit;
	bool reckless;
	int common[COMMON_CLIENTS];
	atomic_ullong offsets[RUMOURS];
	atomic_ullong handles[RUMOURS];
};

struct model_block {
	__u64 offset, bytes, align, tag;
	int cache;
};

/**
 * struct model - what a worker's client holds
 * @fd: that client
 * @blocks: those with a size are live
 * @caches: ids, or 0
 * @stack: its root stack, or 0
 * @types: the ids of two types
 * @roots: for each local there, the pattern of its object, or 0
 */
struct model {
	int fd;
	struct model_block blocks[MODEL_BLOCKS];
	int caches[MODEL_CACHES];
	__u32 stack;
	__u32 types[2];
	__u64 roots[MODEL_ROOTS];
};

/**
 * struct worker - one thread
 * @round: where it works
 * @thread: itself
 * @rng: its draws
 * @goal: it stops after this many calls
 * @tally: what it has done
 * @model: what it owns
 * @fail_nth: the file that arms fault injection, or -1
 * @window: a mapping of its own, or NULL
 * @window_bytes: its length
 * @child: a process that makes stray calls until it is killed, or 0
 */
struct worker {
	struct round *round;
	pthread_t thread;
	struct rng rng;
	__u64 goal;
	struct tally tally;
	struct model model;
	int fail_nth;
	char *window;
	size_t window_bytes;
	pid_t child;
};

struct step {
	void (*take)(struct worker *worker);
	unsigned int weight;
};

#define draw(worker, bound)	rng_below(&(worker)->rng, bound)
#define one_in(worker, n)	(!draw(worker, n))
#define any_of(worker, array)	((array)[draw(worker, ARRAY_SIZE(array))])

#define verify(condition) must_succeed((condition) ? 0 : -EUCLEAN, #condition, __FILE__, __LINE__)

/* Take one of @steps, which end with a weight of 0. */
void take_step(struct worker *worker, const struct step *steps);
/* Count a call with this result, and return that. */
__s64 counted(struct worker *worker, __s64 result);
/* Count the further operations of a batch or program that completed @done of @count. */
void count_reached(struct worker *worker, __u32 done, __u32 count);
/* A new client of the round's heap; @flags may be TAGHEAP_READ_ONLY. */
int round_join(const struct round *round, __u32 flags);

void model_step(struct worker *worker);
void model_end(struct worker *worker);
void stray_step(struct worker *worker);
void stray_end(struct worker *worker);

#endif
