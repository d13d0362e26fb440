/* SPDX-License-Identifier: GPL-2.0 */
/* What the benchmarks of libtagheap share. */
#ifndef _TAGHEAP_BENCH_CASES_H
#define _TAGHEAP_BENCH_CASES_H

#include "bench/lib/bench.h"
#include "bench/lib/replay.h"
#include "boost.h"
#include "lib/library.h"

/* The heap that our_calls use. */
extern struct tagheap *heap;
extern const struct bench_allocator our_calls, boost_calls;

/* Make @heap and Boost's segment, of one size, and end them. */
void open_both(size_t bytes);
void close_both(void);

/* Write to each page of a block. */
void *touch(void *block, size_t bytes);

/* Returns a mapping of a new memfd, and sets @fd. */
void *map_memfd(size_t bytes, int flags, int *fd);
/* Returns a dma-buf from the kernel's system heap. */
int get_dma_heap_buffer(size_t bytes);

/* "<prefix>64KiB" and the like. */
const char *sized_name(const char *prefix, __u64 bytes);

/* Race the first job, ours, against one for each peer, unless CASE leaves @name out. */
void race_peers(const char *name, __u64 ops, struct bench_job *jobs, const char *const *peers);

#define RACE(name, ops, jobs, ...) \
	race_peers(name, ops, jobs, (const char *[]){ __VA_ARGS__, NULL })

void bench_cold(void);
void bench_warm(void);
void bench_smp(void);
void bench_buffers(void);
void bench_zeroed(void);
void bench_calls(void);
void bench_heaps(void);
void bench_close(void);
void bench_sizes(void);

#endif /* _TAGHEAP_BENCH_CASES_H */
