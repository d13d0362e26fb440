/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TAGHEAP_OBJECTS_H
#define TAGHEAP_OBJECTS_H

#include <linux/tagheap_objects.h>

#include "tagheap.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/**
 * DOC: Objects in libtagheap
 *
 * An object is named by its handle, and 0 is the null reference. Each thread has a
 * root stack of TAGHEAP_THREAD_DEPTH places, until it exits. A call that "holds" an
 * object pushes it there, which keeps it alive until the thread's current frame
 * is popped. A child of fork() starts with an empty stack and no pins.
 *
 * Each call is one system call; tagheap_run() does many things in one. Failures
 * are reported as in <tagheap.h>, and a call that returns a handle fails with 0.
 */
#define TAGHEAP_THREAD_DEPTH 4096

/* An operation for tagheap_run(): TAGHEAP_OBJ(PUT, .number = 1) */
#define TAGHEAP_OBJ(name, ...) \
	((struct tagheap_object_op){ .code = TAGHEAP_OBJ_##name, __VA_ARGS__ })

/**
 * struct tagheap_object_info - what an object is
 * @type: its type's id
 * @slots: how many reference slots it has
 * @bytes: the size of its payload
 */
struct tagheap_object_info {
	uint32_t type;
	uint32_t slots;
	uint64_t bytes;
};

/**
 * tagheap_type_register() - add a type to the heap, unless an equal one has that name
 * @heap: the heap
 * @name: unique in the heap
 * @bytes: size of the payload, which may be 0
 * @align: its alignment: a power of two, or 0
 * @slots: reference slots
 * @flags: TAGHEAP_ARRAY_OF_BYTES, TAGHEAP_ARRAY_OF_SLOTS
 *
 * Return: the type's id, or -1.
 */
int tagheap_type_register(struct tagheap *heap, const char *name, uint64_t bytes, uint64_t align,
			  uint32_t slots, unsigned int flags);

/**
 * tagheap_type_find() - look up a type by its name
 * @heap: the heap
 * @name: its name
 *
 * Return: the type's id, or -1 with ENOENT if there is none.
 */
int tagheap_type_find(struct tagheap *heap, const char *name);

/**
 * tagheap_type_info() - describe a type
 * @heap: the heap
 * @id: from 1 up; ENOENT follows the last
 * @type: set to it, with its count of objects
 *
 * Return: 0 or -1.
 */
int tagheap_type_info(struct tagheap *heap, uint32_t id, struct tagheap_type *type);

/**
 * tagheap_run() - run a program on this thread's root stack
 * @heap: the heap
 * @ops: its operations, which are updated with their results
 * @count: how many, up to TAGHEAP_MAX_BATCH
 *
 * Return: how many completed. If less than @count, the next one failed; the
 * earlier ones stand.
 */
size_t tagheap_run(struct tagheap *heap, struct tagheap_object_op *ops, size_t count);

/**
 * tagheap_frame_push() - begin a frame on this thread's root stack
 * @heap: the heap
 *
 * Return: 0 or -1.
 */
int tagheap_frame_push(struct tagheap *heap);

/**
 * tagheap_frame_pop() - end the current frame, and let go of what it holds
 * @heap: the heap
 * @keep: an object for the frame below to hold, or 0
 *
 * Return: 0 or -1.
 */
int tagheap_frame_pop(struct tagheap *heap, uint64_t keep);

/**
 * tagheap_object_new() - make an object with null slots, and hold it
 * @heap: the heap
 * @type: its type's id
 * @length: of an array; otherwise 0
 * @flags: 0 or TAGHEAP_OBJ_ZERO
 *
 * Return: its handle, or 0.
 */
uint64_t tagheap_object_new(struct tagheap *heap, uint32_t type, uint32_t length,
			    unsigned int flags);

/**
 * tagheap_object_hold() - hold an object whose handle came from elsewhere
 * @heap: the heap
 * @object: its handle
 *
 * Return: 0, or -1 with ESTALE if it is gone.
 */
int tagheap_object_hold(struct tagheap *heap, uint64_t object);

/**
 * tagheap_object_get() - follow a reference, and hold what it leads to
 * @heap: the heap
 * @object: its handle
 * @slot: one of its slots
 * @value: set to the handle there, which may be 0
 *
 * Return: 0 or -1.
 */
int tagheap_object_get(struct tagheap *heap, uint64_t object, uint32_t slot, uint64_t *value);

/**
 * tagheap_object_put() - set a reference
 * @heap: the heap
 * @object: its handle
 * @slot: one of its slots
 * @value: a handle, or 0
 *
 * Return: 0 or -1.
 */
int tagheap_object_put(struct tagheap *heap, uint64_t object, uint32_t slot, uint64_t value);

/**
 * tagheap_object_cas() - set a reference if it has not changed
 * @heap: the heap
 * @object: its handle
 * @slot: one of its slots
 * @expected: what the slot must hold; if it does not, set to what it holds
 * @value: a handle, or 0
 *
 * Return: 0, or -1 with ECANCELED if the slot held something else.
 */
int tagheap_object_cas(struct tagheap *heap, uint64_t object, uint32_t slot, uint64_t *expected,
		       uint64_t value);

/**
 * tagheap_object_read() - copy from a payload
 * @heap: the heap
 * @object: its handle
 * @offset: in the payload
 * @data: where to
 * @bytes: how many
 *
 * Return: 0 or -1.
 */
int tagheap_object_read(struct tagheap *heap, uint64_t object, uint64_t offset, void *data,
			size_t bytes);

/**
 * tagheap_object_write() - copy into a payload
 * @heap: the heap
 * @object: its handle
 * @offset: in the payload
 * @data: where from
 * @bytes: how many
 *
 * Return: 0 or -1.
 */
int tagheap_object_write(struct tagheap *heap, uint64_t object, uint64_t offset, const void *data,
			 size_t bytes);

/**
 * tagheap_object_pin() - keep an object alive and in place, to use its payload there
 * @heap: the heap
 * @object: its handle
 * @bytes: set to the size of the payload, unless NULL
 *
 * Pins nest. They are the client's, not the thread's, and count against its quota.
 *
 * Return: the payload, or NULL.
 */
void *tagheap_object_pin(struct tagheap *heap, uint64_t object, size_t *bytes);

/**
 * tagheap_object_unpin() - take back one pin
 * @heap: the heap
 * @object: its handle
 *
 * Return: 0, or -1 with ENOENT if this client has no pin on it.
 */
int tagheap_object_unpin(struct tagheap *heap, uint64_t object);

/**
 * tagheap_object_info() - describe an object
 * @heap: the heap
 * @object: its handle
 * @info: set to what it is
 *
 * Return: 0 or -1.
 */
int tagheap_object_info(struct tagheap *heap, uint64_t object, struct tagheap_object_info *info);

/**
 * tagheap_object_export() - export a payload's whole pages as a dma-buf, which pins it
 * @heap: the heap
 * @object: of a page-aligned type, and at least a page long
 * @flags: 0 or TAGHEAP_READ_ONLY
 *
 * Return: a new file descriptor, close-on-exec, or -1.
 */
int tagheap_object_export(struct tagheap *heap, uint64_t object, unsigned int flags);

/**
 * tagheap_object_publish() - make an object a global root, unless the name is taken
 * @heap: the heap
 * @name: in the heap's directory; tagheap_unpublish() removes it
 * @object: its handle
 *
 * Return: the object that has the name now, held if it is not @object; or 0.
 */
uint64_t tagheap_object_publish(struct tagheap *heap, const char *name, uint64_t object);

/**
 * tagheap_object_lookup() - find a global root, and hold it
 * @heap: the heap
 * @name: in the heap's directory
 *
 * Return: its handle, or 0 with ENOENT if there is no such name.
 */
uint64_t tagheap_object_lookup(struct tagheap *heap, const char *name);

/**
 * tagheap_collect() - free every unreachable object, cycles included
 * @heap: the heap
 *
 * Return: how many the collector freed, or -1.
 */
int64_t tagheap_collect(struct tagheap *heap);

/**
 * tagheap_compact() - flush, collect, slide the unpinned objects together, and trim
 * @heap: the heap
 *
 * Return: how many bytes were moved, or -1.
 */
int64_t tagheap_compact(struct tagheap *heap);

/**
 * tagheap_object_stats() - get the figures of a heap's objects and its collector
 * @heap: the heap
 * @stats: set to them
 *
 * Return: 0 or -1.
 */
int tagheap_object_stats(struct tagheap *heap, struct tagheap_object_stats *stats);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* TAGHEAP_OBJECTS_H */
