/* SPDX-License-Identifier: GPL-2.0 */
/* What tagheap_bench.ko is asked to do. Its one ioctl takes a struct job. */
#ifndef _TAGHEAP_BENCH_JOB_H
#define _TAGHEAP_BENCH_JOB_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define JOB_DEVICE	"tagheap_bench"

/**
 * enum job_kind - what is measured
 * @JOB_TRACE: a replay of the @count struct job_op at @ops, whose ids are below @live
 * @JOB_FOOTPRINT: the same, for the heap's peak footprint in bytes
 * @JOB_CACHE: @count times, @live objects of @size are allocated and then freed
 * @JOB_CALL: the last of @count rounds of the enum job_call in @live; a new heap has @size
 * @JOB_WORST: the longest call, as @count blocks are replaced among @live
 * @JOB_SMP: @size processors each replace @count blocks among their own @live
 */
enum job_kind {
	JOB_TRACE,
	JOB_FOOTPRINT,
	JOB_CACHE,
	JOB_CALL,
	JOB_WORST,
	JOB_SMP,
	JOB_KINDS,
};

enum job_call {
	JOB_ALIGNED = 1,
	JOB_ZEROED,
	JOB_BULK,
	JOB_RESIZED,
	JOB_NUMBERS,
	JOB_FIXED,
	JOB_SIZES,
	JOB_TRANSLATIONS,
	JOB_FIGURES,
	JOB_GROWTH,
	JOB_CREATION,
	JOB_CALLS,
};

/* Who does the work. JOB_LOOP calls nothing, and JOB_COHERENT is ours with DMA addresses. */
enum job_peer {
	JOB_LOOP,
	JOB_TAGHEAP,
	JOB_KVMALLOC,
	JOB_DRM_MM,
	JOB_GEN_POOL,
	JOB_KMEM_CACHE,
	JOB_COHERENT,
	JOB_DMA_POOL,
	JOB_NEAREST,
};

/* Block @id is freed if it is live, and allocated if @size is not 0. */
struct job_op {
	__u32 id;
	__u32 size;
	__u32 align;
};

/* The answer is @out_total, in the clock's nanoseconds, for @out_ops operations. */
struct job {
	__u32 kind;
	__u32 peer;
	__u32 size;
	__u32 live;
	__u64 count;
	__u64 ops;
	__u64 out_total;
	__u64 out_ops;
};

#define JOB_RUN _IOWR(0xb9, 0xff, struct job)

#ifdef __KERNEL__
int job_trace(struct job *job);
int job_cache(struct job *job);
int job_call(struct job *job);
int job_worst(struct job *job);
int job_smp(struct job *job);
#endif

#endif /* _TAGHEAP_BENCH_JOB_H */
