/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_TAGHEAP_H
#define _UAPI_LINUX_TAGHEAP_H

#include <linux/ioctl.h>
#include <linux/types.h>

#include "tagheap_limits.h"

/**
 * DOC: The ioctls of /dev/tagheap
 *
 * An open of the device is a client. It joins one heap, with TAGHEAP_OPEN or
 * TAGHEAP_ATTACH, and owns what it allocates there until its last close. The
 * heap descriptor, from TAGHEAP_DESCRIPTOR, is what gets mapped and passed on.
 * A block is named by its offset in that mapping; 0 is a valid offset.
 *
 * Every argument opens with its own size and has one layout for 32 and 64 bits.
 * Reserved fields must be zero, and out_ fields are written on success. A name
 * is 1 to 63 bytes of any value, ended by a NUL. A call that fails changes
 * nothing, and each errno has one meaning:
 *
 *  - ENOTTY: no such ioctl
 *  - E2BIG: the argument is longer than this module knows, and the rest is not zero
 *  - EOPNOTSUPP: unknown flag or operation, or a reserved field is not zero
 *  - EINVAL: a known field has a wrong value
 *  - EFAULT: the caller's memory cannot be read or written
 *  - EBADF: not a heap descriptor
 *  - ENOTCONN: the client has not joined a heap
 *  - EISCONN: the client has joined a heap already
 *  - EPERM: this needs CAP_SYS_ADMIN
 *  - EROFS: the client is read-only
 *  - EACCES: the block is another client's
 *  - ENOENT: no such heap, name, cache, or live block starting at that offset
 *  - EEXIST: the name is taken
 *  - EBUSY: still in use: a cache with blocks, or a named or exported block
 *  - ENOSPC: no hole fits, and the heap's limit leaves no room for one
 *  - EDQUOT: the client's quota is used up
 *  - ENOMEM: the system or the heap's cgroup has no such memory
 *  - EOVERFLOW: a count is past its limit
 *  - EMFILE: the process has no free file descriptor
 *  - EIO: a page of the payload was lost to a hardware error
 *  - EUCLEAN: the checker found a broken invariant
 *  - EINTR: the caller was killed
 */

#define TAGHEAP_DEVICE		"/dev/tagheap"
#define TAGHEAP_IOCTL(nr)	_IO(0xb9, nr)

#define TAGHEAP_MIN_ALIGN	16		/* of every block's offset and size */
#define TAGHEAP_SMALL_MAX	1008		/* larger requests do not come from slabs */
#define TAGHEAP_DEFAULT_LIMIT	(1ULL << 30)

/**
 * enum tagheap_policy - how a heap looks for a hole
 * @TAGHEAP_SEGREGATED: free lists by size, in bounded time
 * @TAGHEAP_EXPLICIT: first fit in one free list; needs CAP_SYS_ADMIN
 * @TAGHEAP_IMPLICIT: first fit over every block; needs CAP_SYS_ADMIN
 */
enum tagheap_policy {
	TAGHEAP_SEGREGATED,
	TAGHEAP_EXPLICIT,
	TAGHEAP_IMPLICIT,
};

/**
 * enum tagheap_cause - why a request was refused
 * @TAGHEAP_CAUSE_NONE: none has been
 * @TAGHEAP_CAUSE_LIMIT: the heap may not grow, and has too few free bytes
 * @TAGHEAP_CAUSE_FRAGMENTATION: there are enough free bytes, but not in one hole
 * @TAGHEAP_CAUSE_QUOTA: the client's quota
 * @TAGHEAP_CAUSE_CGROUP: the memory limit of the creator's cgroup
 * @TAGHEAP_CAUSE_CONTIGUITY: no physically contiguous range of that size was to be had
 * @TAGHEAP_CAUSE_MEMORY: the system is out of memory
 * @TAGHEAP_CAUSE_ATOMIC: a kernel heap had to grow, and the caller could not sleep
 */
enum tagheap_cause {
	TAGHEAP_CAUSE_NONE,
	TAGHEAP_CAUSE_LIMIT,
	TAGHEAP_CAUSE_FRAGMENTATION,
	TAGHEAP_CAUSE_QUOTA,
	TAGHEAP_CAUSE_CGROUP,
	TAGHEAP_CAUSE_CONTIGUITY,
	TAGHEAP_CAUSE_MEMORY,
	TAGHEAP_CAUSE_ATOMIC,
};

/**
 * enum tagheap_heap_flags - properties of a heap, or of a client's view of it
 * @TAGHEAP_CONTIGUOUS: every block is physically contiguous
 * @TAGHEAP_READ_ONLY: the client or descriptor cannot change blocks
 * @TAGHEAP_KERNEL: a driver's heap, which can only be looked at (output only)
 * @TAGHEAP_CREATE: create the named heap if it is missing
 * @TAGHEAP_EXCLUSIVE: with TAGHEAP_CREATE, fail if it exists
 * @TAGHEAP_CREATED: this call made the heap (output only)
 */
enum tagheap_heap_flags {
	TAGHEAP_CONTIGUOUS	= 1 << 0,
	TAGHEAP_READ_ONLY	= 1 << 1,
	TAGHEAP_KERNEL		= 1 << 2,
	TAGHEAP_CREATE		= 1 << 3,
	TAGHEAP_EXCLUSIVE	= 1 << 4,
	TAGHEAP_CREATED		= 1 << 5,
};

/**
 * enum tagheap_block_flags - properties of a block
 * @TAGHEAP_ZERO: zero it; on a resize, zero what it gains (input only)
 * @TAGHEAP_SHARED: it belongs to the heap: it outlives its maker, counts against no
 *	quota, and any writer may free it
 * @TAGHEAP_SMALL: it is part of a slab (output only)
 * @TAGHEAP_FOREIGN: it is another client's (output only)
 */
enum tagheap_block_flags {
	TAGHEAP_ZERO	= 1 << 0,
	TAGHEAP_SHARED	= 1 << 1,
	TAGHEAP_SMALL	= 1 << 2,
	TAGHEAP_FOREIGN	= 1 << 3,
};

/**
 * struct tagheap_open - ioctl(TAGHEAP_OPEN): create a heap or find one, and join it
 * @size: sizeof(struct tagheap_open)
 * @flags: TAGHEAP_CREATE, TAGHEAP_EXCLUSIVE, TAGHEAP_CONTIGUOUS, TAGHEAP_READ_ONLY
 * @minimum: bytes that a new heap starts with and is never trimmed below
 * @limit: bytes that it may grow to, rounded up to pages; 0 for TAGHEAP_DEFAULT_LIMIT
 * @policy: its enum tagheap_policy
 * @id: if not 0, join the heap with this id; it must be the caller's, or else
 *	the caller needs CAP_SYS_ADMIN
 * @name: among the heaps of the caller's user; empty, with @id 0, creates a
 *	heap that lasts only while a client, descriptor or mapping holds it
 * @out_span: length of a mapping that covers every offset: the limit, or more in
 *	a contiguous heap, whose ranges lie apart
 * @out_id: the heap's id, which is its directory in debugfs
 * @out_flags: enum tagheap_heap_flags
 *
 * An existing heap keeps its own settings, but asking for TAGHEAP_CONTIGUOUS
 * fails with EEXIST if it is not.
 *
 * A client that joins by @id can only look, with TAGHEAP_STATS, TAGHEAP_CHECK and
 * TAGHEAP_DUMP, if the heap is a driver's, or if it has no name and the caller
 * lacks CAP_SYS_ADMIN. Anything else fails with EROFS.
 */
struct tagheap_open {
	__u32 size;
	__u32 flags;
	__aligned_u64 minimum;
	__aligned_u64 limit;
	__u32 policy;
	__u32 id;
	char name[TAGHEAP_NAME_SIZE];
	__aligned_u64 out_span;
	__u32 out_id;
	__u32 out_flags;
};

#define TAGHEAP_OPEN TAGHEAP_IOCTL(0x00)

/**
 * struct tagheap_attach - ioctl(TAGHEAP_ATTACH): join the heap behind a descriptor
 * @size: sizeof(struct tagheap_attach)
 * @fd: a heap descriptor; a read-only one makes a read-only client
 * @out_span: as in struct tagheap_open
 * @out_id: as in struct tagheap_open
 * @out_flags: as in struct tagheap_open
 */
struct tagheap_attach {
	__u32 size;
	__s32 fd;
	__aligned_u64 out_span;
	__u32 out_id;
	__u32 out_flags;
};

#define TAGHEAP_ATTACH TAGHEAP_IOCTL(0x01)

/**
 * struct tagheap_descriptor - ioctl(TAGHEAP_DESCRIPTOR): get a heap descriptor
 * @size: sizeof(struct tagheap_descriptor)
 * @flags: TAGHEAP_READ_ONLY, which a read-only client must give
 * @out_fd: the descriptor, close-on-exec
 * @reserved: zero
 *
 * Map it with MAP_SHARED. Unless the caller fixes the address, the mapping is
 * placed so that a block's address is as aligned as its offset.
 */
struct tagheap_descriptor {
	__u32 size;
	__u32 flags;
	__s32 out_fd;
	__u32 reserved;
};

#define TAGHEAP_DESCRIPTOR TAGHEAP_IOCTL(0x02)

/**
 * struct tagheap_unlink - ioctl(TAGHEAP_UNLINK): take away a heap's name
 * @size: sizeof(struct tagheap_unlink)
 * @id: if not 0, picks the heap as in struct tagheap_open
 * @name: otherwise, its name
 *
 * The heap goes with its last user. The client need not have joined a heap.
 */
struct tagheap_unlink {
	__u32 size;
	__u32 id;
	char name[TAGHEAP_NAME_SIZE];
};

#define TAGHEAP_UNLINK TAGHEAP_IOCTL(0x03)

/**
 * struct tagheap_list - ioctl(TAGHEAP_LIST): describe the next heap
 * @size: sizeof(struct tagheap_list)
 * @after: 0, then the last @out_id; ENOENT ends the list
 * @out_id: the heap's id
 * @out_flags: enum tagheap_heap_flags
 * @out_uid: its creator
 * @out_clients: how many have joined it
 * @out_capacity: bytes backed by memory
 * @out_limit: bytes that it may grow to
 * @out_name: empty if it has none
 *
 * Lists the heaps of the caller's user, or all with CAP_SYS_ADMIN. The client
 * need not have joined a heap.
 */
struct tagheap_list {
	__u32 size;
	__u32 after;
	__u32 out_id;
	__u32 out_flags;
	__u32 out_uid;
	__u32 out_clients;
	__aligned_u64 out_capacity;
	__aligned_u64 out_limit;
	char out_name[TAGHEAP_NAME_SIZE];
};

#define TAGHEAP_LIST TAGHEAP_IOCTL(0x04)

/**
 * struct tagheap_quota - ioctl(TAGHEAP_QUOTA): limit what this client holds
 * @size: sizeof(struct tagheap_quota)
 * @reserved: zero
 * @bytes: most bytes of its own blocks, whole slabs and pins
 *
 * Raising a quota needs CAP_SYS_ADMIN, so a client can be limited and then
 * handed to another process.
 */
struct tagheap_quota {
	__u32 size;
	__u32 reserved;
	__aligned_u64 bytes;
};

#define TAGHEAP_QUOTA TAGHEAP_IOCTL(0x05)

/**
 * struct tagheap_alloc - ioctl(TAGHEAP_ALLOC): allocate a block
 * @size: sizeof(struct tagheap_alloc)
 * @flags: TAGHEAP_ZERO, TAGHEAP_SHARED
 * @bytes: at least 1
 * @align: a power of two, or 0
 * @out_offset: where the block starts
 * @out_bytes: how much of it may be used
 */
struct tagheap_alloc {
	__u32 size;
	__u32 flags;
	__aligned_u64 bytes;
	__aligned_u64 align;
	__aligned_u64 out_offset;
	__aligned_u64 out_bytes;
};

#define TAGHEAP_ALLOC TAGHEAP_IOCTL(0x10)

/**
 * struct tagheap_free - ioctl(TAGHEAP_FREE): free a block, also one from a cache
 * @size: sizeof(struct tagheap_free)
 * @reserved: zero
 * @offset: the exact start of a live block of this client's or the heap's
 */
struct tagheap_free {
	__u32 size;
	__u32 reserved;
	__aligned_u64 offset;
};

#define TAGHEAP_FREE TAGHEAP_IOCTL(0x11)

/**
 * struct tagheap_resize - ioctl(TAGHEAP_RESIZE): grow or shrink a block
 * @size: sizeof(struct tagheap_resize)
 * @flags: TAGHEAP_ZERO
 * @offset: as in struct tagheap_free, but not a cache's block
 * @bytes: at least 1
 * @out_offset: where it is now, with its contents, alignment and owner
 * @out_bytes: how much of it may be used
 */
struct tagheap_resize {
	__u32 size;
	__u32 flags;
	__aligned_u64 offset;
	__aligned_u64 bytes;
	__aligned_u64 out_offset;
	__aligned_u64 out_bytes;
};

#define TAGHEAP_RESIZE TAGHEAP_IOCTL(0x12)

/**
 * struct tagheap_info - ioctl(TAGHEAP_INFO): describe any client's block
 * @size: sizeof(struct tagheap_info)
 * @out_flags: TAGHEAP_SHARED, TAGHEAP_SMALL, TAGHEAP_FOREIGN
 * @offset: the exact start of a live block
 * @out_bytes: how much of it may be used
 * @out_align: the alignment that a resize keeps
 */
struct tagheap_info {
	__u32 size;
	__u32 out_flags;
	__aligned_u64 offset;
	__aligned_u64 out_bytes;
	__aligned_u64 out_align;
};

#define TAGHEAP_INFO TAGHEAP_IOCTL(0x13)

/**
 * struct tagheap_cache_create - ioctl(TAGHEAP_CACHE_CREATE): make a named cache
 * @size: sizeof(struct tagheap_cache_create)
 * @out_cache: its id, never 0, which only this client can use
 * @bytes: size of its blocks, 1 to TAGHEAP_MAX_CACHE_BYTES
 * @align: a power of two up to TAGHEAP_MAX_CACHE_BYTES, or 0
 * @name: shown in debugfs; need not be unique
 */
struct tagheap_cache_create {
	__u32 size;
	__u32 out_cache;
	__u32 bytes;
	__u32 align;
	char name[TAGHEAP_NAME_SIZE];
};

#define TAGHEAP_CACHE_CREATE TAGHEAP_IOCTL(0x14)

/**
 * struct tagheap_cache_alloc - ioctl(TAGHEAP_CACHE_ALLOC): allocate from a cache
 * @size: sizeof(struct tagheap_cache_alloc)
 * @flags: TAGHEAP_ZERO
 * @cache: its id
 * @reserved: zero
 * @out_offset: where the block starts
 */
struct tagheap_cache_alloc {
	__u32 size;
	__u32 flags;
	__u32 cache;
	__u32 reserved;
	__aligned_u64 out_offset;
};

#define TAGHEAP_CACHE_ALLOC TAGHEAP_IOCTL(0x15)

/**
 * struct tagheap_cache_destroy - ioctl(TAGHEAP_CACHE_DESTROY): remove an empty cache
 * @size: sizeof(struct tagheap_cache_destroy)
 * @cache: its id
 */
struct tagheap_cache_destroy {
	__u32 size;
	__u32 cache;
};

#define TAGHEAP_CACHE_DESTROY TAGHEAP_IOCTL(0x16)

/**
 * enum tagheap_op_code - the block operations of a batch
 * @TAGHEAP_OP_ALLOC: @bytes, @align_order, @flags; or @cache, @flags. Sets @offset, @bytes.
 * @TAGHEAP_OP_FREE: @offset
 * @TAGHEAP_OP_RESIZE: @offset, @bytes, @flags. Sets @offset, @bytes.
 * @TAGHEAP_OP_INFO: @offset. Sets @bytes, @align_order, @flags.
 * @TAGHEAP_OP_ALLOC_MANY: as TAGHEAP_OP_ALLOC, but takes every free block of one
 *	slab, up to 64, and sets @mask as well: bit n stands for a block at
 *	@offset + n * @bytes. Bit 0 is always set, and is the only one if the
 *	request was not served from a slab.
 * @TAGHEAP_OP_FREE_MANY: frees, or else none of them, the blocks in @mask. Bit 0,
 *	which must be set, is the one at @offset; the others follow it in its slab.
 */
enum tagheap_op_code {
	TAGHEAP_OP_ALLOC = 1,
	TAGHEAP_OP_FREE,
	TAGHEAP_OP_RESIZE,
	TAGHEAP_OP_INFO,
	TAGHEAP_OP_ALLOC_MANY,
	TAGHEAP_OP_FREE_MANY,
};

/**
 * struct tagheap_op - one operation of a batch, and its result
 * @code: enum tagheap_op_code, which says what fields are read and set
 * @flags: enum tagheap_block_flags
 * @align_order: base-2 logarithm of the alignment
 * @cache: a cache's id, or 0
 * @offset: a block
 * @bytes: its size
 * @mask: several blocks of one slab
 */
struct tagheap_op {
	__u16 code;
	__u8 flags;
	__u8 align_order;
	__u32 cache;
	__aligned_u64 offset;
	__aligned_u64 bytes;
	__aligned_u64 mask;
};

/**
 * struct tagheap_batch - ioctl(TAGHEAP_BATCH): run block operations in order
 * @size: sizeof(struct tagheap_batch)
 * @count: how many, up to TAGHEAP_MAX_BATCH
 * @ops: address of a writable array of struct tagheap_op
 * @out_done: how many completed; also written on failure
 * @reserved: zero
 *
 * A batch is not atomic. It stops at the first operation that fails, with that
 * operation's errno, and the earlier ones stand.
 */
struct tagheap_batch {
	__u32 size;
	__u32 count;
	__aligned_u64 ops;
	__u32 out_done;
	__u32 reserved;
};

#define TAGHEAP_BATCH TAGHEAP_IOCTL(0x17)

/**
 * struct tagheap_export - ioctl(TAGHEAP_EXPORT): export a block as a dma-buf
 * @size: sizeof(struct tagheap_export)
 * @flags: TAGHEAP_READ_ONLY
 * @offset: as in struct tagheap_resize; page-aligned, and at least a page long
 * @out_bytes: the dma-buf's size: the block's whole pages
 * @out_fd: the dma-buf, close-on-exec
 * @reserved: zero
 *
 * The block can still be freed, but not resized. Its memory is reused only
 * after the dma-buf's last user has gone.
 */
struct tagheap_export {
	__u32 size;
	__u32 flags;
	__aligned_u64 offset;
	__aligned_u64 out_bytes;
	__s32 out_fd;
	__u32 reserved;
};

#define TAGHEAP_EXPORT TAGHEAP_IOCTL(0x18)

/**
 * enum tagheap_entry_kind - what a name in a heap's directory holds
 * @TAGHEAP_ENTRY_BLOCK: the offset of a TAGHEAP_SHARED block, which cannot be
 *	freed or resized while it is named
 * @TAGHEAP_ENTRY_OBJECT: the handle of an object, which it keeps alive
 */
enum tagheap_entry_kind {
	TAGHEAP_ENTRY_BLOCK,
	TAGHEAP_ENTRY_OBJECT,
};

/**
 * struct tagheap_entry - ioctl(TAGHEAP_ENTRY_SET, _GET, _REMOVE): use the directory
 * @size: sizeof(struct tagheap_entry)
 * @kind: enum tagheap_entry_kind
 * @value: an offset or a handle
 * @name: the entry's name
 *
 * Each sets @kind and @value to what the name holds, or held. TAGHEAP_ENTRY_SET
 * stores them if the name is absent; otherwise it fails with EEXIST, and still
 * reports what is there.
 */
struct tagheap_entry {
	__u32 size;
	__u32 kind;
	__aligned_u64 value;
	char name[TAGHEAP_NAME_SIZE];
};

#define TAGHEAP_ENTRY_SET	TAGHEAP_IOCTL(0x20)
#define TAGHEAP_ENTRY_GET	TAGHEAP_IOCTL(0x21)
#define TAGHEAP_ENTRY_REMOVE	TAGHEAP_IOCTL(0x22)

/**
 * struct tagheap_stats - ioctl(TAGHEAP_STATS): a heap's figures; all are outputs
 * @size: sizeof(struct tagheap_stats)
 * @clients: how many have joined it
 * @limit: bytes that it may grow to
 * @minimum: bytes that it is never trimmed below
 * @capacity: bytes backed by memory: @used + @free + @overhead
 * @used: bytes in live blocks
 * @free: bytes in holes
 * @overhead: bytes of slabs that are not in live blocks
 * @largest_free: the largest hole, all of which one request can have
 * @blocks: live blocks, those in slabs included
 * @holes: free blocks
 * @slabs: slabs, empty ones included
 * @ranges: physically contiguous ranges
 * @bookkeeping: kernel memory beside @capacity: tags, slab records, list heads
 * @peak_footprint: the heap up to the highest offset ever used, plus the
 *	bookkeeping for that much heap
 * @searches: searches for a hole
 * @visits: blocks that they looked at
 * @refusals: requests refused
 * @held: bytes that count against this client's quota
 * @quota: that quota; all ones if there is none
 * @policy: enum tagheap_policy
 * @last_cause: enum tagheap_cause of the latest refusal
 */
struct tagheap_stats {
	__u32 size;
	__u32 clients;
	__aligned_u64 limit;
	__aligned_u64 minimum;
	__aligned_u64 capacity;
	__aligned_u64 used;
	__aligned_u64 free;
	__aligned_u64 overhead;
	__aligned_u64 largest_free;
	__aligned_u64 blocks;
	__aligned_u64 holes;
	__aligned_u64 slabs;
	__aligned_u64 ranges;
	__aligned_u64 bookkeeping;
	__aligned_u64 peak_footprint;
	__aligned_u64 searches;
	__aligned_u64 visits;
	__aligned_u64 refusals;
	__aligned_u64 held;
	__aligned_u64 quota;
	__u32 policy;
	__u32 last_cause;
};

#define TAGHEAP_STATS TAGHEAP_IOCTL(0x30)

/**
 * struct tagheap_check - ioctl(TAGHEAP_CHECK): verify the heap's invariants
 * @size: sizeof(struct tagheap_check)
 * @reserved: zero
 * @out_offset: with EUCLEAN, where the first fault is
 * @out_fault: with EUCLEAN, what it is
 */
struct tagheap_check {
	__u32 size;
	__u32 reserved;
	__aligned_u64 out_offset;
	char out_fault[TAGHEAP_NAME_SIZE];
};

#define TAGHEAP_CHECK TAGHEAP_IOCTL(0x31)

/**
 * struct tagheap_trim - ioctl(TAGHEAP_TRIM): give whole free ranges back to the system
 * @size: sizeof(struct tagheap_trim)
 * @reserved: zero
 * @out_bytes: how much went back
 */
struct tagheap_trim {
	__u32 size;
	__u32 reserved;
	__aligned_u64 out_bytes;
};

#define TAGHEAP_TRIM TAGHEAP_IOCTL(0x32)

#endif /* _UAPI_LINUX_TAGHEAP_H */
