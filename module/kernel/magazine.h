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
#define TH_LEASE_BYTES	65536	/* in a slab that is leased, at most */
#define TH_HINTS	1024

/* A list of the leases that have free objects for one bin. */
struct th_magazine {
	struct th_lease *first;
};

/**
 * struct th_lease - a slab that a CPU allocates from and frees to
 * @next: in @magazine, while @free is not 0
 * @magazine: that CPU's, for the slab's bin
 * @slab: the slab, or NULL if the lease is unused
 * @address: of its first object
 * @free: a bit for each free object
 * @bytes: in all its objects, at most TH_LEASE_BYTES; 0 if the lease is unused
 * @size: of one
 * @reciprocal: 2^32 / @size, rounded up
 * @cpu: whose lease it is; constant, like the next
 * @number: its place in th_rack.leases
 * @before: the number of the one before it in @magazine, unless it is the first
 * @spared: the hand has passed it once
 */
struct th_lease {
	struct th_lease *next;
	struct th_magazine *magazine;
	struct th_slab *slab;
	unsigned long address;
	u64 free;
	unsigned long bytes;
	u32 size;
	u32 reciprocal;
	u16 cpu;
	u8 number;
	u8 before;
	bool spared;
};

/**
 * struct th_rack - what one CPU has of one heap
 * @leases: its leases
 * @magazines: one for each of th_owner.bins, then for each of tagheap.commons
 * @hints: by a hash of a KiB's address, a lease whose slab starts or goes on there
 * @lock: covers all of it, and that CPU's shelves; taken with interrupts off
 * @used: a bit for each of @leases that has a slab
 * @bytes: in those slabs
 * @hand: goes round @leases, to find one to end
 */
struct th_rack {
	struct th_lease leases[TH_LEASES];
	struct th_magazine magazines[TH_BINS + TH_COMMONS];
	u8 hints[TH_HINTS];
	unsigned long lock;
	u64 used;
	u32 bytes;
	unsigned int hand;
};

/**
 * struct th_shelf - what one CPU has of one named cache
 * @magazine: its magazine
 * @rack: that CPU's; constant
 * @hint: the lease that a free should try first
 */
struct th_shelf {
	struct th_magazine magazine;
	struct th_rack *rack;
	u8 hint;
};

/*
 * A rack's lock is a bit spinlock, because the two calls that a spinlock_t makes
 * would cost more than all the rest of an allocation. Interrupts are off, so it
 * leaves out the preemption count. Nothing nests in it, also on PREEMPT_RT.
 */
static __always_inline bool th_rack_trylock(struct th_rack *rack, unsigned long *flags)
{
	local_irq_save(*flags);
	if (likely(!test_and_set_bit_lock(0, &rack->lock)))
		return true;
	local_irq_restore(*flags);
	return false;
}

static __always_inline unsigned long th_rack_lock(struct th_rack *rack)
{
	unsigned long flags;

	while (!th_rack_trylock(rack, &flags))
		while (test_bit(0, &rack->lock))
			cpu_relax();
	return flags;
}

static __always_inline void th_rack_unlock(struct th_rack *rack, unsigned long flags)
{
	/* Pairs with th_rack_trylock(). */
	smp_store_release(&rack->lock, 0);
	local_irq_restore(flags);
}

static __always_inline u8 *th_rack_hint(struct th_rack *rack, unsigned long address)
{
	return &rack->hints[address / TH_PITCH % TH_HINTS];
}

static __always_inline struct th_lease *th_rack_lease(struct th_rack *rack, unsigned long number)
{
	struct th_lease *lease = &rack->leases[number];

	/* Or the compiler works out each field's address afresh. */
	OPTIMIZER_HIDE_VAR(lease);
	return lease;
}

static __always_inline struct th_magazine *th_magazine_of(struct tagheap *heap,
							  struct th_rack *rack, struct th_bin *bin)
{
	struct tagheap_cache *cache = th_kernel_cache(heap, bin);

	if (cache)
		return &per_cpu_ptr(cache->shelves, rack->leases->cpu)->magazine;
	if (bin->named)
		return &rack->magazines[TH_BINS + (th_common_of(bin) - heap->commons)];
	return &rack->magazines[bin - heap->holder.owner.bins];
}

static __always_inline void th_magazine_push(struct th_lease *lease)
{
	lease->next = lease->magazine->first;
	if (lease->next)
		lease->next->before = lease->number;
	lease->magazine->first = lease;
}

/* Allocate from a magazine that is not empty. */
static __always_inline unsigned long th_magazine_take(struct th_magazine *magazine)
{
	struct th_lease *lease = magazine->first;
	u64 free = lease->free;

	lease->free = free & (free - 1);
	if (unlikely(!lease->free))
		magazine->first = lease->next;
	return lease->address + __ffs64(free) * lease->size;
}

static __always_inline bool th_lease_covers(const struct th_lease *lease, unsigned long address)
{
	return address - lease->address < lease->bytes;
}

static_assert(TH_LEASE_BYTES <= 1 << 16, "dividing by a 32-bit reciprocal is exact");

/* Free @address, which @lease covers, if a live object starts there. */
static __always_inline bool th_lease_put(struct th_lease *lease, unsigned long address)
{
	/* The quotient is in the high half. The low half is small only if there is no remainder. */
	u64 product = (u64)(address - lease->address) * lease->reciprocal;
	u64 free = lease->free, index;

	if (unlikely(lower_32_bits(product) >= lease->reciprocal))
		return false;
	index = product >> 32;
	if (unlikely(!free))
		th_magazine_push(lease);
	else if (unlikely(free & BIT_ULL(index)))
		return false;
	lease->free = free | BIT_ULL(index);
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
void th_magazine_lease(struct tagheap *heap, struct th_slab *slab, unsigned long address);
void th_magazines_drain(struct th_heap *core);
struct th_usage th_magazines_usage(struct th_heap *core, struct th_bin *bin);
u64 th_magazines_hold(struct th_heap *core, struct th_slab *slab);

#endif /* _TAGHEAP_MAGAZINE_H */
