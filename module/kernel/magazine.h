/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Per-CPU magazines.
 *
 * A CPU takes slabs on lease. To the pool a leased slab is full; which of its
 * objects are free is known only to the lease, under the lock of that CPU's rack.
 * So the state of an object is always in one place, and a double free is caught
 * in a magazine as surely as in the pool. A magazine is the list of a CPU's leases
 * that have free objects for one bin.
 *
 * The mark of a slab says who keeps its state:
 *
 *	0			the pool, under the heap's lock
 *	a struct th_lease	that lease
 *	its address | TH_LOOSE	nobody: it is full, and the first free leases it
 *
 * Only a change from or to 0 needs the heap's lock.
 *
 * A rack has a real lock, not a local one. So any CPU can free into any lease or
 * drain any rack, in any context, and it does not matter whether a caller migrates
 * or a CPU goes offline.
 */
#ifndef _TAGHEAP_MAGAZINE_H
#define _TAGHEAP_MAGAZINE_H

#include <linux/percpu.h>

#include "kernel.h"

#define TH_LOOSE	1UL
#define TH_LEASES	64
#define TH_HINTS	512
#define TH_HINT_SHIFT	10

/**
 * struct th_lease - a slab that a CPU allocates from and frees to
 * @link: in @magazine, while @free is not 0
 * @magazine: that CPU's, for the slab's bin
 * @slab: the slab, or NULL if the lease is unused
 * @address: of its first object
 * @free: a bit for each free object
 * @inverse: of @size's odd part, modulo 2^64
 * @size: of an object, in bytes
 * @cpu: whose lease it is; constant
 * @shift: @size is its odd part times 2^@shift
 * @count: objects; 0 if the lease is unused
 */
struct th_lease {
	struct hlist_node link;
	struct hlist_head *magazine;
	struct th_slab *slab;
	unsigned long address;
	u64 free;
	u64 inverse;
	u32 size;
	u16 cpu;
	u8 shift;
	u8 count;
};

/**
 * struct th_rack - what one CPU has of one heap
 * @lock: covers all of it, and that CPU's shelves; taken with interrupts off
 * @bytes: in the slabs of its leases
 * @hand: goes round @leases, to find one to end
 * @used: a bit for each of @leases that has a slab
 * @magazines: one for each of th_owner.bins
 * @hints: by a hash of an address, the lease that a free should try first
 * @leases: its leases
 */
struct th_rack {
	arch_spinlock_t lock;
	u32 bytes;
	unsigned int hand;
	u64 used;
	struct hlist_head magazines[TH_BINS];
	u8 hints[TH_HINTS];
	struct th_lease leases[TH_LEASES];
};

/**
 * struct th_shelf - what one CPU has of one named cache
 * @magazine: its magazine
 * @hint: the lease that a free should try first
 */
struct th_shelf {
	struct hlist_head magazine;
	u8 hint;
};

/*
 * Nothing nests in a rack's lock and nothing sleeps under it, also on PREEMPT_RT.
 * It is an arch_spinlock_t because the two calls that a raw_spinlock_t makes would
 * cost more than all the rest of an allocation.
 */
static __always_inline unsigned long th_rack_lock(struct th_rack *rack)
{
	unsigned long flags;

	local_irq_save(flags);
	arch_spin_lock(&rack->lock);
	return flags;
}

/* This makes no call at all, so a fast path that uses it needs no stack frame. */
static __always_inline bool th_rack_trylock(struct th_rack *rack, unsigned long *flags)
{
	local_irq_save(*flags);
	if (likely(arch_spin_trylock(&rack->lock)))
		return true;
	local_irq_restore(*flags);
	return false;
}

static __always_inline void th_rack_unlock(struct th_rack *rack, unsigned long flags)
{
	arch_spin_unlock(&rack->lock);
	local_irq_restore(flags);
}

static __always_inline u8 *th_rack_hint(struct th_rack *rack, unsigned long address)
{
	return &rack->hints[(address >> TH_HINT_SHIFT) % TH_HINTS];
}

/* The magazine for @bin in the rack of @cpu. */
static inline struct hlist_head *th_magazine_of(struct tagheap *heap, struct th_bin *bin, int cpu)
{
	if (bin->named)
		return &per_cpu_ptr(th_kernel_cache(bin)->shelves, cpu)->magazine;
	return &per_cpu_ptr(heap->racks, cpu)->magazines[bin - heap->holder.owner.bins];
}

/* Allocate from a magazine that is not empty. */
static __always_inline unsigned long th_magazine_take(struct hlist_head *magazine)
{
	struct th_lease *lease = hlist_entry(magazine->first, struct th_lease, link);
	u64 free = lease->free;

	lease->free = free & (free - 1);
	if (unlikely(!lease->free))
		__hlist_del(&lease->link);
	return lease->address + __ffs64(free) * lease->size;
}

/* Free @address, if it is a live object of @lease. */
static __always_inline bool th_lease_put(struct th_lease *lease, unsigned long address)
{
	/* This divides a multiple of the size exactly, and makes any other number huge. */
	u64 index = ror64((address - lease->address) * lease->inverse, lease->shift);
	u64 free = lease->free;

	if (unlikely(index >= lease->count || free & BIT_ULL(index)))
		return false;
	lease->free = free | BIT_ULL(index);
	if (unlikely(!free))
		hlist_add_head(&lease->link, lease->magazine);
	return true;
}

/* Whether a slab's objects are freed through th_magazine_put(), not to the pool. */
static __always_inline bool th_slab_is_lent(struct th_slab *slab)
{
	return READ_ONCE(*th_slab_mark(slab));
}

int th_racks_create(struct tagheap *heap);
unsigned long th_magazine_alloc(struct tagheap *heap, struct th_bin *bin, enum th_effort effort);
int th_magazine_put(struct tagheap *heap, struct th_slab *slab, unsigned long address,
		    struct tagheap_cache *cache, bool locked);
void th_magazines_sweep(struct tagheap *heap);
void th_magazines_drain(struct th_heap *core);
struct th_usage th_magazines_usage(struct th_heap *core, struct th_bin *bin);
u64 th_magazines_hold(struct th_heap *core, struct th_slab *slab);

#endif /* _TAGHEAP_MAGAZINE_H */
