/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A heap is a pool with a lock, and with ranges of memory behind its offsets.
 *
 * Lock order:
 *   th_heap.grow_lock
 *     th_heap.dump_lock
 *       the heap's lock (th_heap_lock())
 *
 * Nothing is allocated, and no user memory is touched, under the heap's lock.
 * The registry's lock nests in neither.
 */
#ifndef _TAGHEAP_HEAP_H
#define _TAGHEAP_HEAP_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/uidgid.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "core/alloc.h"

/* For what a user makes us allocate: charged, and failing before the OOM killer wakes. */
#define TH_GFP_USER	(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* About what the kernel allocates for a file and its inode. */
#define TH_FILE_BYTES	2048

/*
 * The kernel's own allocations on a user's behalf do wake the OOM killer in a full
 * cgroup. So we first see whether @bytes can be had, and refuse the call if not.
 */
static inline bool th_has_headroom(size_t bytes)
{
	void *probe = kvmalloc(bytes, TH_GFP_USER);

	OPTIMIZER_HIDE_VAR(probe);
	kvfree(probe);
	return probe;
}

#define TH_REFUSALS	16

struct th_heap;
struct th_range;

/**
 * struct th_heap_ops - what a kind of heap does with its pages
 * @back: take over @pages frames from @pfn, which go at @offset in @range. On
 *	failure it puts those that it has not kept. Holds grow_lock.
 * @provide: instead of @back, in a contiguous heap that finds its own memory: get
 *	the bytes of @range at a multiple of @align, and set its offset with
 *	th_range_place(). Returns 0, -ENOMEM or -ENOSPC. Holds grow_lock.
 * @unback: let go of all that either has kept for @range. Holds grow_lock.
 * @release: free the heap, which has no ranges left
 * @drain: give back to the pool what magazines hold, with the heap unlocked.
 *	Only kernel heaps have this and the next two.
 * @cached: what magazines hold of @bin, or of all bins for NULL. Holds the lock.
 * @cached_in: a bit for each object of @slab that is in one. Holds the lock.
 */
struct th_heap_ops {
	int (*back)(struct th_heap *heap, struct th_range *range, u64 offset, unsigned long pfn,
		    unsigned long pages);
	int (*provide)(struct th_heap *heap, struct th_range *range, u64 align, gfp_t gfp);
	void (*unback)(struct th_heap *heap, struct th_range *range);
	void (*release)(struct th_heap *heap);
	void (*drain)(struct th_heap *heap);
	struct th_usage (*cached)(struct th_heap *heap, struct th_bin *bin);
	u64 (*cached_in)(struct th_heap *heap, struct th_slab *slab);
};

/**
 * struct th_refusal - a request that failed
 * @time: when, in ktime_get_ns()
 * @bytes: its size
 * @align: its alignment
 * @largest_free: the largest hole at the time
 * @free: all the holes
 * @cause: why
 * @pid: who asked, in the initial namespace; 0 in an interrupt
 * @command: its name
 */
struct th_refusal {
	u64 time;
	u64 bytes;
	u64 align;
	u64 largest_free;
	u64 free;
	enum tagheap_cause cause;
	pid_t pid;
	char command[TASK_COMM_LEN];
};

/**
 * struct th_heap - one offset space
 * @mutex: the lock of a user heap; it covers what is not said to be otherwise
 * @spinlock: the lock of a kernel heap
 * @irq_flags: saved by whoever holds @spinlock
 * @epoch: counts holds of the lock that may change the heap, so a walk can tell
 *	whether any came between
 * @dumping: a dump is walking this user heap, which must not change until it is done
 * @flags: TAGHEAP_KERNEL and TAGHEAP_CONTIGUOUS; constant, like the next eight
 * @unit: if not 0, each slot of the pool stands for this many bytes of memory
 * @ops: its kind
 * @per_cpu: bytes of bookkeeping in magazines
 * @limit: most bytes in @ranges and @tables together
 * @minimum: bytes in the first @ranges, which are reserved. On a driver's ranges,
 *	this and @limit follow the capacity, under both locks.
 * @span: every range lies below this offset
 * @memcg: who pays for pages and bookkeeping; NULL in a kernel heap
 * @created: when, in ktime_get_real_ns()
 * @grow_lock: serializes growth, trimming and the filling of the pool's tables
 * @ranges: struct th_range, by offset; changes under both locks, like the next four
 * @pieces: physically contiguous runs in them
 * @growths: counts additions to them
 * @tables: bytes outside the pool that count against @limit
 * @peak: most of a contiguous heap that was in use before a trim
 * @trim_work: gives back what has stayed free; only it uses the next two
 * @trim_free: free bytes at its last run
 * @trim_epoch: @epoch at that time
 * @dump_lock: held for as long as @dumping is set; others take it to wait for that
 * @dump_after: when the next dump may begin, in ktime_get(); under @dump_lock
 * @holders: struct th_holder by id. One that is found under the lock stays until unlock.
 * @next_holder: the id to try next; under the xarray's own lock
 * @clients: how many of them are clients
 * @refusals: how many requests were refused
 * @refused: the latest of them, as a ring
 * @ref: held by clients, descriptors, exports, a driver and its name
 * @id: constant; 0 until the registry has given one
 * @uid: its creator
 * @peers: in the registry's table of users; under the registry's lock, like the next two
 * @linked: it can be found by @name, which holds a reference
 * @name: any text
 * @debugfs: its directory there
 * @pool: its blocks and slabs
 */
struct th_heap {
	union {
		struct mutex mutex;	/* killable */
		spinlock_t spinlock;	/* IRQ-safe */
	};
	unsigned long irq_flags;
	u64 epoch;
	bool dumping;

	u32 flags;
	u32 unit;
	const struct th_heap_ops *ops;
	u64 per_cpu;
	u64 limit;
	u64 minimum;
	u64 span;
	struct mem_cgroup *memcg;
	u64 created;

	struct mutex grow_lock;		/* taken before the heap's lock */
	struct list_head ranges;
	u64 pieces;
	u64 growths;
	u64 tables;
	u64 peak;

	struct delayed_work trim_work;
	u64 trim_free;
	u64 trim_epoch;

	struct mutex dump_lock;		/* taken before the heap's lock */
	ktime_t dump_after;

	struct xarray holders;
	u32 next_holder;
	u32 clients;

	u64 refusals;
	struct th_refusal refused[TH_REFUSALS];

	struct kref ref;
	u32 id;
	kuid_t uid;
	struct hlist_node peers;
	bool linked;
	char name[TAGHEAP_NAME_SIZE];
	struct dentry *debugfs;

	struct th_pool pool;
};

enum th_stretch_kind {
	TH_STRETCH_HOLE,
	TH_STRETCH_BLOCK,
	TH_STRETCH_SLAB,
	TH_STRETCH_KINDS,
};

/* A hole, block or slab, padding included, as th_heap_walk() finds it. */
struct th_stretch {
	enum th_stretch_kind kind;
	u64 offset;
	u64 bytes;
};

int th_heap_init(struct th_heap *heap, const struct th_heap_ops *ops,
		 const struct tagheap_open *settings);
void th_heap_put(struct th_heap *heap);
int th_heap_relax(struct th_heap *heap);
void th_heap_await_dump(struct th_heap *heap);
int th_heap_await_dump_killable(struct th_heap *heap);
void th_heap_stats(struct th_heap *heap, struct tagheap_stats *stats);
int th_heap_check(struct th_heap *heap, struct tagheap_check *result);
int th_heap_walk(struct th_heap *heap, void (*visit)(const struct th_stretch *stretch, void *data),
		 void *data);

static inline void th_heap_get(struct th_heap *heap)
{
	kref_get(&heap->ref);
}

static inline bool th_heap_is_kernel(const struct th_heap *heap)
{
	return heap->flags & TAGHEAP_KERNEL;
}

static inline u64 th_heap_capacity(const struct th_heap *heap)
{
	return th_bytes(heap->pool.blocks.capacity);
}

static inline u64 th_heap_free(const struct th_heap *heap)
{
	return th_bytes(heap->pool.blocks.free);
}

/* The memory that so many of the pool's bytes stand for. */
static inline u64 th_heap_scale(const struct th_heap *heap, u64 bytes)
{
	return heap->unit ? bytes / TH_PITCH * heap->unit : bytes;
}

/* What the pool takes for live in @bin, or in all bins for NULL, but is free in magazines. */
static inline struct th_usage th_heap_cached(struct th_heap *heap, struct th_bin *bin)
{
	return heap->ops->cached ? heap->ops->cached(heap, bin) : (struct th_usage){};
}

/* How much more the limit allows. Either lock keeps it from shrinking. */
static inline u64 th_heap_room(const struct th_heap *heap)
{
	return heap->limit - th_heap_capacity(heap) - READ_ONCE(heap->tables);
}

/* For those who change nothing, and so need not wait for a dump. */
static __always_inline void th_heap_lock_to_look(struct th_heap *heap)
{
	if (th_heap_is_kernel(heap)) {
		unsigned long flags;

		spin_lock_irqsave(&heap->spinlock, flags);
		/* Sparse cannot follow a lock that only one branch takes. */
		__release(&heap->spinlock);
		heap->irq_flags = flags;
	} else {
		mutex_lock(&heap->mutex);
	}
}

static __always_inline void th_heap_lock(struct th_heap *heap)
{
	th_heap_lock_to_look(heap);
	if (unlikely(heap->dumping))
		th_heap_await_dump(heap);
	heap->epoch++;
}

/* Returns 0 or -EINTR. */
static __always_inline int __must_check th_heap_lock_killable(struct th_heap *heap)
{
	if (unlikely(th_heap_is_kernel(heap))) {
		th_heap_lock(heap);
		return 0;
	}
	if (mutex_lock_killable(&heap->mutex))
		return -EINTR;
	if (unlikely(heap->dumping) && th_heap_await_dump_killable(heap))
		return -EINTR;
	heap->epoch++;
	return 0;
}

static __always_inline void th_heap_unlock(struct th_heap *heap)
{
	if (th_heap_is_kernel(heap)) {
		__acquire(&heap->spinlock);
		spin_unlock_irqrestore(&heap->spinlock, heap->irq_flags);
	} else {
		mutex_unlock(&heap->mutex);
	}
}

static inline void th_heap_assert_locked(const struct th_heap *heap)
{
	if (th_heap_is_kernel(heap))
		lockdep_assert_held(&heap->spinlock);
	else
		lockdep_assert_held(&heap->mutex);
}

#endif /* _TAGHEAP_HEAP_H */
