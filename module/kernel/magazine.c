// SPDX-License-Identifier: GPL-2.0
/* Beginning and ending leases. The paths that use them are in magazine.h. */
#include "magazine.h"
#include "region.h"

static_assert(BITS_PER_TYPE(u64) == TH_LEASES, "th_rack.used has a bit for each lease");

int th_racks_create(struct tagheap *heap)
{
	int cpu;

	heap->racks = alloc_percpu(struct th_rack);
	if (!heap->racks)
		return -ENOMEM;
	heap->core.per_cpu = num_possible_cpus() * sizeof(struct th_rack);

	for_each_possible_cpu(cpu) {
		struct th_rack *rack = per_cpu_ptr(heap->racks, cpu);

		for (unsigned int i = 0; i < TH_LEASES; i++)
			rack->leases[i] = (struct th_lease){ .cpu = cpu, .number = i };
	}
	return 0;
}

/* Lead frees to @lease. The KiB where it ends is left to the slab that starts there. */
static __always_inline void leave_hints(struct th_rack *rack, const struct th_lease *lease)
{
	unsigned long kib = lease->address / TH_PITCH;
	unsigned long last = (lease->address + lease->bytes - lease->size) / TH_PITCH;
	u8 number = lease->number;

	do {
		rack->hints[kib % TH_HINTS] = number;
	} while (++kib < last);
}

/* Set up @lease, which the mark of @slab names already, with no free object. */
static __always_inline void begin(struct tagheap *heap, struct th_rack *rack,
				  struct th_lease *lease, struct th_slab *slab,
				  unsigned long address)
{
	struct th_bin *bin = slab->bin;
	u32 size = th_bytes(bin->size), bytes = size * slab->count;

	lease->magazine = th_magazine_of(heap, rack, bin);
	lease->slab = slab;
	lease->address = address;
	lease->free = 0;
	lease->bytes = bytes;
	lease->size = size;
	lease->reciprocal = U32_MAX / size + 1;
	lease->spared = false;
	rack->used |= BIT_ULL(lease->number);
	rack->bytes += bytes;
	if (!th_kernel_cache(heap, bin))
		leave_hints(rack, lease);
}

/* End a lease. If it has free objects, that needs the heap's lock. */
static __always_inline void end(struct th_rack *rack, struct th_lease *lease)
{
	struct th_slab *slab = lease->slab;

	rack->used &= ~BIT_ULL(lease->number);
	rack->bytes -= lease->bytes;
	lease->slab = NULL;
	lease->bytes = 0;

	if (!lease->free) {
		/* Pairs with adopt(), which goes on to read the record. */
		smp_store_release(th_slab_mark(slab), lease->address | TH_LOOSE);
		return;
	}

	if (lease->magazine->first == lease)
		lease->magazine->first = lease->next;
	else
		rack->leases[lease->before].next = lease->next;
	if (lease->next)
		lease->next->before = lease->before;
	WRITE_ONCE(*th_slab_mark(slab), 0);
	th_slab_put(slab, lease->free, hweight64(lease->free));
}

/* An unused lease, with room for any slab; NULL if that would take the heap's lock. */
static __always_inline struct th_lease *vacancy(struct th_rack *rack, bool locked)
{
	while (rack->used == U64_MAX || rack->bytes > TAGHEAP_MAGAZINE_BYTES - TH_LEASE_BYTES) {
		unsigned int next = rack->hand + __ffs64(ror64(rack->used, rack->hand));
		struct th_lease *lease = th_rack_lease(rack, next % TH_LEASES);
		/* The one that its magazine allocates from gets a second round. */
		bool spare = lease->magazine->first == lease && !lease->spared;

		if (lease->free && !spare && !locked)
			return NULL;
		rack->hand = (next + 1) % TH_LEASES;
		lease->spared = true;
		if (!spare)
			end(rack, lease);
	}
	return th_rack_lease(rack, __ffs64(~rack->used));
}

static __always_inline bool may_lease(const struct tagheap *heap, const struct th_slab *slab)
{
	return !heap->pressed && slab->bin->size * slab->count <= TH_LEASE_BYTES / TH_GRANULE;
}

/* Take a slab from the pool, with its free objects. Both locks are held. */
static __always_inline struct th_lease *borrow(struct tagheap *heap, struct th_rack *rack,
					       struct th_slab *slab, unsigned long address)
{
	u64 free = th_slab_take(slab);
	struct th_lease *lease = vacancy(rack, true);

	WRITE_ONCE(*th_slab_mark(slab), (unsigned long)lease);
	begin(heap, rack, lease, slab, address);
	lease->free = free;
	if (free)
		th_magazine_push(lease);
	return lease;
}

/**
 * th_magazine_alloc() - allocate from a bin, and lease the slab for what follows
 * @heap: the heap, locked
 * @bin: the bin
 * @effort: how far to search
 *
 * Return: an address, or the pool's error.
 */
unsigned long th_magazine_alloc(struct tagheap *heap, struct th_bin *bin, enum th_effort effort)
{
	struct th_rack *rack = raw_cpu_ptr(heap->racks);
	unsigned long address, flags;

	th_heap_assert_locked(&heap->core);

	if (!bin->active->free) {
		int err = th_bin_refill(bin, effort);

		if (unlikely(err))
			return err;
	}
	if (unlikely(!may_lease(heap, bin->active)))
		return th_address_of(heap, th_bytes(th_bin_take(bin)));

	address = th_address_of(heap, th_bytes(bin->active->start));
	flags = th_rack_lock(rack);
	address = th_magazine_take(borrow(heap, rack, bin->active, address)->magazine);
	th_rack_unlock(rack, flags);
	return address;
}

/* Lease a slab of the locked heap that starts at @address, if that is allowed. */
void th_magazine_lease(struct tagheap *heap, struct th_slab *slab, unsigned long address)
{
	struct th_rack *rack = raw_cpu_ptr(heap->racks);
	unsigned long flags;

	th_heap_assert_locked(&heap->core);

	if (!may_lease(heap, slab))
		return;
	flags = th_rack_lock(rack);
	borrow(heap, rack, slab, address);
	th_rack_unlock(rack, flags);
}

/* Lease a slab whose mark was seen to be @loose. Returns NULL if that cannot be done now. */
static __always_inline struct th_lease *adopt(struct tagheap *heap, struct th_rack *rack,
					      struct th_slab *slab, unsigned long loose,
					      bool locked)
{
	struct th_lease *lease;

	/* If it has joined this very rack meanwhile, vacancy() might give it back to the pool. */
	if (READ_ONCE(*th_slab_mark(slab)) != loose)
		return NULL;
	lease = vacancy(rack, locked);
	if (!lease || cmpxchg_acquire(th_slab_mark(slab), loose, (unsigned long)lease) != loose)
		return NULL;
	begin(heap, rack, lease, slab, loose & ~TH_LOOSE);
	return lease;
}

/* Make the next free near @address find @lease at once. */
static __always_inline void hint_at(struct th_rack *rack, const struct th_lease *lease,
				    unsigned long address, bool named)
{
	bool starts_here = address / TH_PITCH == lease->address / TH_PITCH;

	if (named)
		container_of(lease->magazine, struct th_shelf, magazine)->hint = lease->number;
	else	/* Another slab may start in this KiB. */
		*th_rack_hint(rack, starts_here ? address : address - TH_PITCH) = lease->number;
}

/**
 * th_magazine_put() - free an object of a slab that is lent
 * @heap: the heap
 * @slab: any record of its pool. A wrong guess does no harm.
 * @address: the object
 * @cache: what it must belong to, or NULL
 * @locked: whether the caller holds the heap's lock
 *
 * Return: 0; -ENOENT if @slab has no such live object; -EINVAL if it is not of
 * @cache; or -EAGAIN if the slab has changed hands, or the heap's lock is needed.
 */
int th_magazine_put(struct tagheap *heap, struct th_slab *slab, unsigned long address,
		    struct tagheap_cache *cache, bool locked)
{
	unsigned long mark = READ_ONCE(*th_slab_mark(slab)), flags;
	struct th_lease *lease = (struct th_lease *)mark;
	struct th_rack *rack;
	int err = 0;

	if (unlikely(!mark))
		return -EAGAIN;
	rack = mark & TH_LOOSE ? raw_cpu_ptr(heap->racks) : per_cpu_ptr(heap->racks, lease->cpu);

	flags = th_rack_lock(rack);
	if (mark & TH_LOOSE)
		lease = adopt(heap, rack, slab, mark, locked);
	if (unlikely(!lease || lease->slab != slab))
		err = -EAGAIN;
	else if (unlikely(cache && slab->bin != &cache->core.bin))
		err = -EINVAL;
	else if (unlikely(!th_lease_covers(lease, address) || !th_lease_put(lease, address)))
		err = -ENOENT;
	else
		hint_at(rack, lease, address, cache);
	th_rack_unlock(rack, flags);
	return err;
}

/* End a rack's leases, or only those whose slabs are empty. The heap is locked. */
static void clear_rack(struct th_rack *rack, bool all)
{
	unsigned long flags = th_rack_lock(rack);

	for (u64 used = rack->used; used; used &= used - 1) {
		struct th_lease *lease = &rack->leases[__ffs64(used)];

		if (all || lease->free == th_slab_all(lease->slab))
			end(rack, lease);
	}
	th_rack_unlock(rack, flags);
}

/* While the heap is rising, this CPU's empty slabs would serve it better as holes. */
void th_magazines_sweep(struct tagheap *heap)
{
	th_heap_assert_locked(&heap->core);

	heap->swept_high = heap->core.pool.blocks.high;
	if (!heap->racks)
		return;
	clear_rack(raw_cpu_ptr(heap->racks), false);
	th_slabs_drain(&heap->core.pool.slabs);
}

/* th_heap_ops.drain. It holds the heap's lock for one CPU at a time, and does not sleep. */
void th_magazines_drain(struct th_heap *core)
{
	struct tagheap *heap = th_kernel_heap(core);
	int cpu;

	if (!heap->racks)
		return;
	for_each_possible_cpu(cpu) {
		struct th_rack *rack = per_cpu_ptr(heap->racks, cpu);
		unsigned long flags = th_rack_lock(rack);
		bool used = rack->used;

		th_rack_unlock(rack, flags);
		if (used) {
			th_heap_lock(core);
			clear_rack(rack, true);
			th_heap_unlock(core);
		}
	}
}

static void count_lease(struct th_usage *usage, const struct th_lease *lease)
{
	unsigned int count = hweight64(lease->free);

	usage->count += count;
	usage->bytes += count * lease->size;
}

/* th_heap_ops.cached */
struct th_usage th_magazines_usage(struct th_heap *core, struct th_bin *bin)
{
	struct tagheap *heap = th_kernel_heap(core);
	struct th_usage usage = {};
	int cpu;

	if (!heap->racks)
		return usage;
	for_each_possible_cpu(cpu) {
		struct th_rack *rack = per_cpu_ptr(heap->racks, cpu);
		unsigned long flags = th_rack_lock(rack);
		const struct th_lease *lease;

		if (bin) {
			lease = th_magazine_of(heap, rack, bin)->first;
			for (; lease; lease = lease->next)
				count_lease(&usage, lease);
		} else {
			for (u64 used = rack->used; used; used &= used - 1)
				count_lease(&usage, &rack->leases[__ffs64(used)]);
		}
		th_rack_unlock(rack, flags);
	}
	return usage;
}

/* th_heap_ops.cached_in */
u64 th_magazines_hold(struct th_heap *core, struct th_slab *slab)
{
	unsigned long mark = READ_ONCE(*th_slab_mark(slab)), flags;
	const struct th_lease *lease = (struct th_lease *)mark;
	struct th_rack *rack;
	u64 free;

	th_heap_assert_locked(core);

	if (!mark || mark & TH_LOOSE)
		return 0;
	rack = per_cpu_ptr(th_kernel_heap(core)->racks, lease->cpu);
	flags = th_rack_lock(rack);
	/* If the lease has ended meanwhile, without the heap's lock, the slab was full. */
	free = lease->slab == slab ? lease->free : 0;
	th_rack_unlock(rack, flags);
	return free;
}
