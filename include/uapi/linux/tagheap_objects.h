/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_TAGHEAP_OBJECTS_H
#define _UAPI_LINUX_TAGHEAP_OBJECTS_H

#include "tagheap.h"

/**
 * DOC: Managed objects
 *
 * An object has a payload, which lies in the heap, and reference slots, which the
 * kernel keeps. It belongs to the heap, and lasts while it can be reached from a
 * root: a place on a root stack, a pin, a dma-buf, or an entry of the directory.
 *
 * A handle names an object in every process. It keeps nothing alive, and is never
 * given to another object of that heap. The handle 0 is the null reference.
 *
 * These ioctls keep the conventions of <linux/tagheap.h>, and add to its errnos:
 *
 *  - ESTALE: the handle's object is gone, or never was
 *  - ENODATA: an object is needed, and the reference is null
 *  - ERANGE: no such slot, local, operand, frame or byte of payload
 *  - ECANCELED: a compare-and-set found another value
 */

#define TAGHEAP_FRAME_PLACES	2		/* that a frame takes beside its locals */

/**
 * enum tagheap_type_flags - what an object's length multiplies
 * @TAGHEAP_ARRAY_OF_BYTES: the type's payload size
 * @TAGHEAP_ARRAY_OF_SLOTS: the type's number of slots
 */
enum tagheap_type_flags {
	TAGHEAP_ARRAY_OF_BYTES	= 1 << 0,
	TAGHEAP_ARRAY_OF_SLOTS	= 1 << 1,
};

/**
 * struct tagheap_type - ioctl(TAGHEAP_TYPE_REGISTER, _FIND): use the type table
 * @size: sizeof(struct tagheap_type)
 * @id: types are numbered from 1, in the order that they were registered
 * @bytes: size of the payload, which may be 0
 * @align: its alignment: a power of two, or 0
 * @slots: reference slots, up to TAGHEAP_MAX_SLOTS
 * @flags: enum tagheap_type_flags
 * @name: unique in the heap
 * @out_objects: how many objects have this type
 * @out_bytes: the size of their payloads
 *
 * TAGHEAP_TYPE_REGISTER takes a type with @id 0. If the name is taken by an equal
 * type, that one is the result; if by another, the call fails with EEXIST.
 * TAGHEAP_TYPE_FIND goes by @id, or if that is 0 by @name. Both set every field.
 * A type lasts as long as its heap.
 */
struct tagheap_type {
	__u32 size;
	__u32 id;
	__aligned_u64 bytes;
	__aligned_u64 align;
	__u32 slots;
	__u32 flags;
	char name[TAGHEAP_NAME_SIZE];
	__aligned_u64 out_objects;
	__aligned_u64 out_bytes;
};

#define TAGHEAP_TYPE_REGISTER	TAGHEAP_IOCTL(0x40)
#define TAGHEAP_TYPE_FIND	TAGHEAP_IOCTL(0x41)

/**
 * struct tagheap_stack_create - ioctl(TAGHEAP_STACK_CREATE): make a root stack
 * @size: sizeof(struct tagheap_stack_create)
 * @depth: its places, 1 to TAGHEAP_MAX_DEPTH; a local or an operand takes one
 * @out_stack: its id, never 0, which only this client can use
 * @reserved: zero
 *
 * It starts with one frame, which has no locals and cannot be popped.
 */
struct tagheap_stack_create {
	__u32 size;
	__u32 depth;
	__u32 out_stack;
	__u32 reserved;
};

#define TAGHEAP_STACK_CREATE TAGHEAP_IOCTL(0x42)

/**
 * struct tagheap_stack_destroy - ioctl(TAGHEAP_STACK_DESTROY): drop a stack and its roots
 * @size: sizeof(struct tagheap_stack_destroy)
 * @stack: its id
 */
struct tagheap_stack_destroy {
	__u32 size;
	__u32 stack;
};

#define TAGHEAP_STACK_DESTROY TAGHEAP_IOCTL(0x43)

/**
 * enum tagheap_object_code - the operations of a program
 * @TAGHEAP_OBJ_NEW: ( -- object) of @type, with null slots. @number is an array's
 *	length, and otherwise 0. Takes TAGHEAP_OBJ_ZERO. Sets @handle.
 * @TAGHEAP_OBJ_PUSH: ( -- value) that @handle names
 * @TAGHEAP_OBJ_POP: (value -- )
 * @TAGHEAP_OBJ_DUP: ( -- value) of the operand that has @number others above it
 * @TAGHEAP_OBJ_SWAP: (a b -- b a)
 * @TAGHEAP_OBJ_LOAD: ( -- value) of local @number. Sets @handle.
 * @TAGHEAP_OBJ_STORE: (value -- ) into local @number
 * @TAGHEAP_OBJ_GET: (object -- value) of its slot @number. Takes TAGHEAP_OBJ_KEEP.
 *	Sets @handle.
 * @TAGHEAP_OBJ_PUT: (object value -- object), with the value in its slot @number
 * @TAGHEAP_OBJ_CAS: as TAGHEAP_OBJ_PUT if the slot holds @handle. Otherwise it sets
 *	@handle to what the slot holds, and fails with ECANCELED.
 * @TAGHEAP_OBJ_ENTER: pushes a frame with @number null locals and no operands
 * @TAGHEAP_OBJ_LEAVE: pops the frame. Takes TAGHEAP_OBJ_KEEP.
 * @TAGHEAP_OBJ_PIN: (object -- object), pinned once more by this client. Sets
 *	@handle, and @offset and @bytes to its payload.
 * @TAGHEAP_OBJ_UNPIN: takes back one of this client's pins on @handle
 * @TAGHEAP_OBJ_READ: (object -- object), copying @bytes at @offset in its payload
 *	to @address
 * @TAGHEAP_OBJ_WRITE: likewise, from @address
 * @TAGHEAP_OBJ_INFO: (object -- object). Sets @handle, @type, @bytes, and @number
 *	to how many slots it has.
 *
 * In brackets are the frame's topmost operands, before and after. A value is an
 * object or null. A read-only client may not use NEW, PUT, CAS or WRITE.
 */
enum tagheap_object_code {
	TAGHEAP_OBJ_NEW = 1,
	TAGHEAP_OBJ_PUSH,
	TAGHEAP_OBJ_POP,
	TAGHEAP_OBJ_DUP,
	TAGHEAP_OBJ_SWAP,
	TAGHEAP_OBJ_LOAD,
	TAGHEAP_OBJ_STORE,
	TAGHEAP_OBJ_GET,
	TAGHEAP_OBJ_PUT,
	TAGHEAP_OBJ_CAS,
	TAGHEAP_OBJ_ENTER,
	TAGHEAP_OBJ_LEAVE,
	TAGHEAP_OBJ_PIN,
	TAGHEAP_OBJ_UNPIN,
	TAGHEAP_OBJ_READ,
	TAGHEAP_OBJ_WRITE,
	TAGHEAP_OBJ_INFO,
};

/**
 * enum tagheap_object_flags - variants of an operation
 * @TAGHEAP_OBJ_ZERO: zero the new payload, which otherwise has what the heap held there
 * @TAGHEAP_OBJ_KEEP: the top operand stays: under what TAGHEAP_OBJ_GET pushes, or in
 *	the frame that TAGHEAP_OBJ_LEAVE returns to
 */
enum tagheap_object_flags {
	TAGHEAP_OBJ_ZERO	= 1 << 0,
	TAGHEAP_OBJ_KEEP	= 1 << 1,
};

/**
 * struct tagheap_object_op - one operation of a program, and its result
 * @code: enum tagheap_object_code, which says what fields are read and set
 * @flags: enum tagheap_object_flags
 * @type: a type's id
 * @number: a slot, a local or a count
 * @handle: an object
 * @address: in the caller's memory
 * @offset: in the heap or in a payload
 * @bytes: a size
 */
struct tagheap_object_op {
	__u8 code;
	__u8 flags;
	__u16 type;
	__u32 number;
	union {
		__aligned_u64 handle;
		__aligned_u64 address;
	};
	__aligned_u64 offset;
	__aligned_u64 bytes;
};

/**
 * struct tagheap_run - ioctl(TAGHEAP_RUN): run a program on a root stack
 * @size: sizeof(struct tagheap_run)
 * @count: its operations, up to TAGHEAP_MAX_BATCH
 * @ops: address of an array of struct tagheap_object_op
 * @out_done: how many completed, which after a failure is the index of the fault
 * @stack: the stack's id; EBUSY if another thread is running on it
 *
 * Each operation but a copy is atomic; a program is not. It stops at the first
 * operation that fails, with that operation's errno, and the earlier ones stand.
 * Objects that lost their last reference are freed before the call returns.
 */
struct tagheap_run {
	__u32 size;
	__u32 count;
	__aligned_u64 ops;
	__u32 out_done;
	__u32 stack;
};

#define TAGHEAP_RUN TAGHEAP_IOCTL(0x44)

/**
 * struct tagheap_collect - ioctl(TAGHEAP_COLLECT): free every unreachable object
 * @size: sizeof(struct tagheap_collect)
 * @reserved: zero
 * @out_objects: how many the collector freed during the call
 * @out_bytes: the size of their payloads
 */
struct tagheap_collect {
	__u32 size;
	__u32 reserved;
	__aligned_u64 out_objects;
	__aligned_u64 out_bytes;
};

#define TAGHEAP_COLLECT TAGHEAP_IOCTL(0x45)

/**
 * struct tagheap_compact - ioctl(TAGHEAP_COMPACT): collect, slide objects together, trim
 * @size: sizeof(struct tagheap_compact)
 * @reserved: zero
 * @out_moved: bytes that were moved during the call
 * @out_trimmed: bytes that went back to the system
 */
struct tagheap_compact {
	__u32 size;
	__u32 reserved;
	__aligned_u64 out_moved;
	__aligned_u64 out_trimmed;
};

#define TAGHEAP_COMPACT TAGHEAP_IOCTL(0x46)

/**
 * struct tagheap_object_stats - ioctl(TAGHEAP_OBJECT_STATS): figures; all are outputs
 * @size: sizeof(struct tagheap_object_stats)
 * @types: registered types
 * @objects: objects that have not been freed
 * @bytes: the size of their payloads
 * @slots: their reference slots
 * @pinned: those of them that cannot move
 * @tables: kernel memory for their records and slots; it counts against the heap's limit
 * @collections: finished cycles of mark and sweep
 * @compactions: finished compactions
 * @freed_by_count: objects freed because nothing referred to them
 * @freed_by_tracing: objects freed because no root led to them
 * @moved: bytes that compaction has moved
 * @longest_pause: the longest that any of that work has held the heap, in nanoseconds
 */
struct tagheap_object_stats {
	__u32 size;
	__u32 types;
	__aligned_u64 objects;
	__aligned_u64 bytes;
	__aligned_u64 slots;
	__aligned_u64 pinned;
	__aligned_u64 tables;
	__aligned_u64 collections;
	__aligned_u64 compactions;
	__aligned_u64 freed_by_count;
	__aligned_u64 freed_by_tracing;
	__aligned_u64 moved;
	__aligned_u64 longest_pause;
};

#define TAGHEAP_OBJECT_STATS TAGHEAP_IOCTL(0x47)

/**
 * struct tagheap_object_export - ioctl(TAGHEAP_OBJECT_EXPORT): export a payload as a dma-buf
 * @size: sizeof(struct tagheap_object_export)
 * @flags: TAGHEAP_READ_ONLY
 * @handle: an object whose type is page-aligned, and whose payload is at least a page
 * @out_bytes: the dma-buf's size: the payload's whole pages
 * @out_fd: the dma-buf, close-on-exec
 * @reserved: zero
 *
 * The dma-buf pins the object until its last user has gone.
 */
struct tagheap_object_export {
	__u32 size;
	__u32 flags;
	__aligned_u64 handle;
	__aligned_u64 out_bytes;
	__s32 out_fd;
	__u32 reserved;
};

#define TAGHEAP_OBJECT_EXPORT TAGHEAP_IOCTL(0x48)

#endif /* _UAPI_LINUX_TAGHEAP_OBJECTS_H */
