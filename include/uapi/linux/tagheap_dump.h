/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_TAGHEAP_DUMP_H
#define _UAPI_LINUX_TAGHEAP_DUMP_H

#include "tagheap.h"

/**
 * struct tagheap_dump - ioctl(TAGHEAP_DUMP): take a snapshot of the heap's books
 * @size: sizeof(struct tagheap_dump)
 * @out_fd: a read-only, seekable file that holds the dump; close-on-exec
 * @out_bytes: its length
 *
 * Any client may ask. Calls that would change a user heap wait while the snapshot is
 * taken, but not while it is read. Its memory is charged to the caller's cgroup until
 * the file is closed. Past TAGHEAP_MAX_DUMPS or TAGHEAP_DUMP_SHARE, it is EOVERFLOW.
 */
struct tagheap_dump {
	__u32 size;
	__s32 out_fd;
	__aligned_u64 out_bytes;
};

#define TAGHEAP_DUMP TAGHEAP_IOCTL(0x50)

/**
 * DOC: The dump format
 *
 * A dump is a struct tagheap_dump_header, tables, and the CRC-32 (as in gzip) of
 * all that, as a __le32. Nothing is padded or aligned. This envelope is the same
 * in every version.
 *
 * A table is a struct tagheap_dump_table and its rows. A row is some numbers, then
 * some names. A number is unsigned LEB128 of up to 64 bits. A name is a number, its
 * length, and that many bytes. A signed number n is stored as 2n, or -2n - 1 if it
 * is negative. Offsets and sizes are in bytes.
 *
 * The format grows by new tables, and by new columns at the end of the numbers or
 * the names. A reader skips those that it does not know, and takes a missing table
 * as empty and a missing column as 0. The version changes only if that would mislead.
 */

#define TAGHEAP_DUMP_MAGIC	"\211THD\r\n\032\n"
#define TAGHEAP_DUMP_VERSION	1

/**
 * struct tagheap_dump_header - the start of a dump
 * @magic: TAGHEAP_DUMP_MAGIC, without its NUL
 * @version: TAGHEAP_DUMP_VERSION
 * @tables: how many follow
 * @bytes: length of the whole dump, with this header and the checksum
 */
struct tagheap_dump_header {
	__u8 magic[8];
	__le32 version;
	__le32 tables;
	__le64 bytes;
};

/**
 * enum tagheap_dump_table_kind - the tables; each comes at most once, in any order
 * @TAGHEAP_DUMP_HEAP: exactly one row of enum tagheap_dump_heap_column
 * @TAGHEAP_DUMP_OWNERS: rows of enum tagheap_dump_owner_column
 * @TAGHEAP_DUMP_CACHES: rows of enum tagheap_dump_cache_column
 * @TAGHEAP_DUMP_BLOCKS: rows of enum tagheap_dump_block_column, by ascending offset
 * @TAGHEAP_DUMP_ENTRIES: rows of enum tagheap_dump_entry_column
 * @TAGHEAP_DUMP_TYPES: rows of enum tagheap_dump_type_column
 * @TAGHEAP_DUMP_OBJECTS: rows of enum tagheap_dump_object_column, by ascending index
 * @TAGHEAP_DUMP_SLOTS: rows of enum tagheap_dump_slot_column: every slot of the first
 *	object, then of the second, and so on
 * @TAGHEAP_DUMP_ROOTS: rows of enum tagheap_dump_root_column
 */
enum tagheap_dump_table_kind {
	TAGHEAP_DUMP_HEAP = 1,
	TAGHEAP_DUMP_OWNERS,
	TAGHEAP_DUMP_CACHES,
	TAGHEAP_DUMP_BLOCKS,
	TAGHEAP_DUMP_ENTRIES,
	TAGHEAP_DUMP_TYPES,
	TAGHEAP_DUMP_OBJECTS,
	TAGHEAP_DUMP_SLOTS,
	TAGHEAP_DUMP_ROOTS,
};

/**
 * struct tagheap_dump_table - the start of a table
 * @kind: enum tagheap_dump_table_kind
 * @numbers: in each row; at least 1
 * @names: in each row
 * @rows: how many follow
 * @bytes: their length
 */
struct tagheap_dump_table {
	__le32 kind;
	__le16 numbers;
	__le16 names;
	__le64 rows;
	__le64 bytes;
};

/**
 * enum tagheap_dump_heap_column - the heap; then its name
 * @TAGHEAP_DUMP_HEAP_ID: its id
 * @TAGHEAP_DUMP_HEAP_FLAGS: TAGHEAP_CONTIGUOUS, TAGHEAP_KERNEL. A kernel heap is not
 *	stopped, so each row is true of its own instant, and a block may name an owner
 *	or cache that has no row.
 * @TAGHEAP_DUMP_HEAP_CREATED: when it was made, in nanoseconds since 1970; with the id,
 *	this tells whether two dumps are of one heap
 * @TAGHEAP_DUMP_HEAP_TAKEN: when the dump was, likewise
 * @TAGHEAP_DUMP_HEAP_LIMIT: bytes that it may grow to
 * @TAGHEAP_DUMP_HEAP_COLUMNS: how many numbers that is
 */
enum tagheap_dump_heap_column {
	TAGHEAP_DUMP_HEAP_ID,
	TAGHEAP_DUMP_HEAP_FLAGS,
	TAGHEAP_DUMP_HEAP_CREATED,
	TAGHEAP_DUMP_HEAP_TAKEN,
	TAGHEAP_DUMP_HEAP_LIMIT,
	TAGHEAP_DUMP_HEAP_COLUMNS
};

/**
 * enum tagheap_dump_owner_kind - who an owner is
 * @TAGHEAP_DUMP_UNKNOWN: none of the others
 * @TAGHEAP_DUMP_CLIENT: a client
 * @TAGHEAP_DUMP_SHARED: the heap: it has the TAGHEAP_SHARED blocks
 * @TAGHEAP_DUMP_DRIVER: the driver of a kernel heap
 * @TAGHEAP_DUMP_MANAGED: the collector: its blocks hold the payload of objects
 */
enum tagheap_dump_owner_kind {
	TAGHEAP_DUMP_UNKNOWN,
	TAGHEAP_DUMP_CLIENT,
	TAGHEAP_DUMP_SHARED,
	TAGHEAP_DUMP_DRIVER,
	TAGHEAP_DUMP_MANAGED,
};

/**
 * enum tagheap_dump_owner_column - an owner; then a client's command
 * @TAGHEAP_DUMP_OWNER_ID: unique in the dump
 * @TAGHEAP_DUMP_OWNER_KIND: enum tagheap_dump_owner_kind
 * @TAGHEAP_DUMP_OWNER_PID: a client's process in the dumper's pid namespace, or 0
 * @TAGHEAP_DUMP_OWNER_COLUMNS: how many numbers that is
 */
enum tagheap_dump_owner_column {
	TAGHEAP_DUMP_OWNER_ID,
	TAGHEAP_DUMP_OWNER_KIND,
	TAGHEAP_DUMP_OWNER_PID,
	TAGHEAP_DUMP_OWNER_COLUMNS
};

/**
 * enum tagheap_dump_cache_column - a named cache; then its name
 * @TAGHEAP_DUMP_CACHE_OWNER: its owner's id
 * @TAGHEAP_DUMP_CACHE_ID: unique among that owner's caches, and not 0
 * @TAGHEAP_DUMP_CACHE_BYTES: size of its blocks
 * @TAGHEAP_DUMP_CACHE_ALIGN: their alignment
 * @TAGHEAP_DUMP_CACHE_COLUMNS: how many numbers that is
 */
enum tagheap_dump_cache_column {
	TAGHEAP_DUMP_CACHE_OWNER,
	TAGHEAP_DUMP_CACHE_ID,
	TAGHEAP_DUMP_CACHE_BYTES,
	TAGHEAP_DUMP_CACHE_ALIGN,
	TAGHEAP_DUMP_CACHE_COLUMNS
};

/**
 * enum tagheap_dump_block_kind - what a stretch of the heap is
 * @TAGHEAP_DUMP_HOLE: free
 * @TAGHEAP_DUMP_USED: one block
 * @TAGHEAP_DUMP_SLAB: up to 64 equal blocks, side by side
 * @TAGHEAP_DUMP_BUSY: one block that is exported or being resized
 * @TAGHEAP_DUMP_MOVABLE: the payload of objects, which compaction may move
 */
enum tagheap_dump_block_kind {
	TAGHEAP_DUMP_HOLE,
	TAGHEAP_DUMP_USED,
	TAGHEAP_DUMP_SLAB,
	TAGHEAP_DUMP_BUSY,
	TAGHEAP_DUMP_MOVABLE,
};

/**
 * enum tagheap_dump_block_column - a hole, block or slab
 * @TAGHEAP_DUMP_BLOCK_GAP: from the end of the one before, or from 0, to its start;
 *	a gap has no memory, or changed while a kernel heap was dumped
 * @TAGHEAP_DUMP_BLOCK_BYTES: its length, with any padding
 * @TAGHEAP_DUMP_BLOCK_KIND: enum tagheap_dump_block_kind; a hole has 0 from here on
 * @TAGHEAP_DUMP_BLOCK_OWNER: its owner's id
 * @TAGHEAP_DUMP_BLOCK_LEAD: padding before the first block
 * @TAGHEAP_DUMP_BLOCK_EACH: usable size of each block
 * @TAGHEAP_DUMP_BLOCK_COUNT: how many blocks there is room for: 1, unless it is a slab
 * @TAGHEAP_DUMP_BLOCK_FREE: bit n is set if block n of a slab is free
 * @TAGHEAP_DUMP_BLOCK_CACHE: the id of a slab's named cache, or 0
 * @TAGHEAP_DUMP_BLOCK_COLUMNS: how many numbers that is
 */
enum tagheap_dump_block_column {
	TAGHEAP_DUMP_BLOCK_GAP,
	TAGHEAP_DUMP_BLOCK_BYTES,
	TAGHEAP_DUMP_BLOCK_KIND,
	TAGHEAP_DUMP_BLOCK_OWNER,
	TAGHEAP_DUMP_BLOCK_LEAD,
	TAGHEAP_DUMP_BLOCK_EACH,
	TAGHEAP_DUMP_BLOCK_COUNT,
	TAGHEAP_DUMP_BLOCK_FREE,
	TAGHEAP_DUMP_BLOCK_CACHE,
	TAGHEAP_DUMP_BLOCK_COLUMNS
};

/**
 * enum tagheap_dump_entry_column - an entry of the directory; then its name
 * @TAGHEAP_DUMP_ENTRY_KIND: enum tagheap_entry_kind; an object's entry is a global root
 * @TAGHEAP_DUMP_ENTRY_VALUE: a block's offset, or an object's index
 * @TAGHEAP_DUMP_ENTRY_COLUMNS: how many numbers that is
 */
enum tagheap_dump_entry_column {
	TAGHEAP_DUMP_ENTRY_KIND,
	TAGHEAP_DUMP_ENTRY_VALUE,
	TAGHEAP_DUMP_ENTRY_COLUMNS
};

/**
 * enum tagheap_dump_type_column - a type; then its name
 * @TAGHEAP_DUMP_TYPE_ID: unique in the dump
 * @TAGHEAP_DUMP_TYPE_BYTES: its payload size, as registered
 * @TAGHEAP_DUMP_TYPE_ALIGN: its alignment
 * @TAGHEAP_DUMP_TYPE_SLOTS: its reference slots, as registered
 * @TAGHEAP_DUMP_TYPE_FLAGS: its flags, as registered
 * @TAGHEAP_DUMP_TYPE_COLUMNS: how many numbers that is
 */
enum tagheap_dump_type_column {
	TAGHEAP_DUMP_TYPE_ID,
	TAGHEAP_DUMP_TYPE_BYTES,
	TAGHEAP_DUMP_TYPE_ALIGN,
	TAGHEAP_DUMP_TYPE_SLOTS,
	TAGHEAP_DUMP_TYPE_FLAGS,
	TAGHEAP_DUMP_TYPE_COLUMNS
};

/**
 * enum tagheap_dump_object_column - an object
 * @TAGHEAP_DUMP_OBJECT_STEP: its index, less that of the one before, or less 0.
 *	An index is the low half of a handle, and is never 0.
 * @TAGHEAP_DUMP_OBJECT_GENERATION: the high half of its handle
 * @TAGHEAP_DUMP_OBJECT_TYPE: its type's id
 * @TAGHEAP_DUMP_OBJECT_BYTES: size of its payload
 * @TAGHEAP_DUMP_OBJECT_SLOTS: how many reference slots it has
 * @TAGHEAP_DUMP_OBJECT_MOVE: signed: its payload's offset, less that of the one
 *	before, or less 0
 * @TAGHEAP_DUMP_OBJECT_COLUMNS: how many numbers that is
 */
enum tagheap_dump_object_column {
	TAGHEAP_DUMP_OBJECT_STEP,
	TAGHEAP_DUMP_OBJECT_GENERATION,
	TAGHEAP_DUMP_OBJECT_TYPE,
	TAGHEAP_DUMP_OBJECT_BYTES,
	TAGHEAP_DUMP_OBJECT_SLOTS,
	TAGHEAP_DUMP_OBJECT_MOVE,
	TAGHEAP_DUMP_OBJECT_COLUMNS
};

/**
 * enum tagheap_dump_slot_column - a reference slot
 * @TAGHEAP_DUMP_SLOT_TARGET: 0 if it is empty; else 1 more than a signed number: the
 *	target's index, less that of the slot's object. Garbage that is being freed
 *	may refer to an index that has no row, which counts as empty.
 * @TAGHEAP_DUMP_SLOT_COLUMNS: how many numbers that is
 */
enum tagheap_dump_slot_column {
	TAGHEAP_DUMP_SLOT_TARGET,
	TAGHEAP_DUMP_SLOT_COLUMNS
};

/**
 * enum tagheap_dump_root_kind - what keeps an object alive
 * @TAGHEAP_DUMP_GLOBAL: an entry of the directory; these are not repeated as roots
 * @TAGHEAP_DUMP_STACK: a place on one of a client's root stacks
 * @TAGHEAP_DUMP_PIN: a client's pin
 * @TAGHEAP_DUMP_EXPORT: a dma-buf
 */
enum tagheap_dump_root_kind {
	TAGHEAP_DUMP_GLOBAL,
	TAGHEAP_DUMP_STACK,
	TAGHEAP_DUMP_PIN,
	TAGHEAP_DUMP_EXPORT,
};

/**
 * enum tagheap_dump_root_column - a root
 * @TAGHEAP_DUMP_ROOT_KIND: enum tagheap_dump_root_kind
 * @TAGHEAP_DUMP_ROOT_OBJECT: its object's index
 * @TAGHEAP_DUMP_ROOT_OWNER: its owner's id
 * @TAGHEAP_DUMP_ROOT_STACK: the id of its stack, or 0
 * @TAGHEAP_DUMP_ROOT_FRAME: its frame there, from 0 at the bottom
 * @TAGHEAP_DUMP_ROOT_PLACE: its place in that frame, locals first
 * @TAGHEAP_DUMP_ROOT_COLUMNS: how many numbers that is
 */
enum tagheap_dump_root_column {
	TAGHEAP_DUMP_ROOT_KIND,
	TAGHEAP_DUMP_ROOT_OBJECT,
	TAGHEAP_DUMP_ROOT_OWNER,
	TAGHEAP_DUMP_ROOT_STACK,
	TAGHEAP_DUMP_ROOT_FRAME,
	TAGHEAP_DUMP_ROOT_PLACE,
	TAGHEAP_DUMP_ROOT_COLUMNS
};

#endif /* _UAPI_LINUX_TAGHEAP_DUMP_H */
