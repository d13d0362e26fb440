/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TAGHEAP_H
#define TAGHEAP_H

#include <linux/tagheap.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/**
 * DOC: libtagheap
 *
 * A struct tagheap is one client of a heap, with the heap mapped. Any thread may
 * use it. After fork() the child's copy is a new client with the same mapping:
 * it sees the parent's blocks, but they stay the parent's.
 *
 * A call that fails returns NULL or -1 unless it says otherwise, changes nothing,
 * sets errno as <linux/tagheap.h> describes, and leaves a message for
 * tagheap_error(). Flags, limits and the structs of results are in that header too.
 */
struct tagheap;
struct tagheap_cache;

/* The offset that stands for NULL. It is not 0, where a block may start. */
#define TAGHEAP_NO_OFFSET UINT64_MAX

/**
 * tagheap_error() - explain this thread's latest failure
 *
 * Return: one line of text with no newline, valid until the thread's next failure.
 */
const char *tagheap_error(void);

/**
 * tagheap_error_cause() - tell why this thread's latest failure was a refusal
 *
 * Return: the cause, or TAGHEAP_CAUSE_NONE if it was not for lack of room.
 */
enum tagheap_cause tagheap_error_cause(void);

/**
 * tagheap_open() - create a heap or find one, join it and map it
 * @name: among this user's heaps; NULL makes a new heap that goes with its last user
 * @flags: TAGHEAP_CREATE, TAGHEAP_EXCLUSIVE, TAGHEAP_CONTIGUOUS, TAGHEAP_READ_ONLY
 * @limit: bytes that a new heap may grow to; 0 for TAGHEAP_DEFAULT_LIMIT
 *
 * Return: the heap, or NULL.
 */
struct tagheap *tagheap_open(const char *name, unsigned int flags, uint64_t limit);

/**
 * tagheap_open_with() - tagheap_open() with a minimum, a policy or an id as well
 * @name: as in tagheap_open()
 * @settings: its flags, minimum, limit, policy and id are read
 *
 * Where joining by id only lets a client look, the heap is not mapped: its span is 0.
 *
 * Return: the heap, or NULL.
 */
struct tagheap *tagheap_open_with(const char *name, const struct tagheap_open *settings);

/**
 * tagheap_attach() - join and map the heap behind a descriptor
 * @fd: from tagheap_descriptor(), in any process; it stays the caller's to close
 *
 * Return: the heap, read-only if @fd is, or NULL.
 */
struct tagheap *tagheap_attach(int fd);

/**
 * tagheap_close() - free this client's blocks and caches, and unmap the heap
 * @heap: a heap that no other thread is using, or NULL
 */
void tagheap_close(struct tagheap *heap);

/**
 * tagheap_descriptor() - get a descriptor to pass to another process
 * @heap: the heap
 * @flags: 0 or TAGHEAP_READ_ONLY
 *
 * Return: a new file descriptor, close-on-exec, or -1.
 */
int tagheap_descriptor(struct tagheap *heap, unsigned int flags);

/**
 * tagheap_client() - get the client's file descriptor, for ioctls
 * @heap: the heap
 *
 * Do not close it, nor free or resize through it a block that the library gave out.
 *
 * Return: the descriptor.
 */
int tagheap_client(const struct tagheap *heap);

/**
 * tagheap_id() - get a heap's id
 * @heap: the heap
 *
 * Return: the id, which is the heap's directory in debugfs.
 */
uint32_t tagheap_id(const struct tagheap *heap);

/**
 * tagheap_flags() - get a heap's properties
 * @heap: the heap
 *
 * Return: enum tagheap_heap_flags, with TAGHEAP_CREATED if this open made the heap.
 */
unsigned int tagheap_flags(const struct tagheap *heap);

/**
 * tagheap_base() - get the start of the mapping
 * @heap: the heap
 *
 * Return: the address of offset 0, which never changes.
 */
void *tagheap_base(const struct tagheap *heap);

/**
 * tagheap_span() - get the length of the mapping
 * @heap: the heap
 *
 * Return: bytes; those that the heap has not grown into give SIGBUS.
 */
size_t tagheap_span(const struct tagheap *heap);

/**
 * tagheap_offset() - turn a pointer into what other processes can use
 * @heap: the heap
 * @pointer: anywhere in its mapping, or NULL
 *
 * Return: the offset; TAGHEAP_NO_OFFSET for NULL, and with EINVAL for any other pointer.
 */
uint64_t tagheap_offset(const struct tagheap *heap, const void *pointer);

/**
 * tagheap_pointer() - turn an offset into a pointer
 * @heap: the heap
 * @offset: below its span, or TAGHEAP_NO_OFFSET
 *
 * Return: the pointer; NULL for TAGHEAP_NO_OFFSET, and with EINVAL for any other offset.
 */
void *tagheap_pointer(const struct tagheap *heap, uint64_t offset);

/**
 * tagheap_unlink() - take away a heap's name, so that it goes with its last user
 * @name: among this user's heaps
 *
 * Return: 0 or -1.
 */
int tagheap_unlink(const char *name);

/**
 * tagheap_unlink_id() - tagheap_unlink() by id, which root may do to any user's heap
 * @id: the heap's id
 *
 * Return: 0 or -1.
 */
int tagheap_unlink_id(uint32_t id);

/**
 * tagheap_list() - describe the next of this user's heaps, or for root of all heaps
 * @entry: zeroed for the first call, then left as the last call filled it
 *
 * Return: 1 with @entry filled, 0 after the last heap, or -1.
 */
int tagheap_list(struct tagheap_list *entry);

/**
 * tagheap_malloc() - allocate a block that this client owns
 * @heap: the heap
 * @bytes: its size; 0 gets the smallest block
 *
 * Return: the block, aligned to TAGHEAP_MIN_ALIGN, or NULL.
 */
void *tagheap_malloc(struct tagheap *heap, size_t bytes);

/**
 * tagheap_calloc() - allocate a zeroed array
 * @heap: the heap
 * @count: elements
 * @bytes: size of each
 *
 * Return: the block, or NULL.
 */
void *tagheap_calloc(struct tagheap *heap, size_t count, size_t bytes);

/**
 * tagheap_aligned_alloc() - allocate an aligned block
 * @heap: the heap
 * @align: a power of two
 * @bytes: its size, which need not be a multiple of @align
 *
 * Return: the block, or NULL.
 */
void *tagheap_aligned_alloc(struct tagheap *heap, size_t align, size_t bytes);

/**
 * tagheap_alloc() - allocate any kind of block
 * @heap: the heap
 * @bytes: its size
 * @align: a power of two, or 0
 * @flags: TAGHEAP_ZERO; TAGHEAP_SHARED for a block that the heap owns, which
 *	outlives this client and which any writer may free
 *
 * Return: the block, or NULL.
 */
void *tagheap_alloc(struct tagheap *heap, size_t bytes, size_t align, unsigned int flags);

/**
 * tagheap_realloc() - resize a block, keeping its contents, alignment and owner
 * @heap: the heap
 * @block: as in tagheap_free(), but not a named cache's; NULL allocates
 * @bytes: its new size; 0 leaves the smallest block
 *
 * Return: where it is now, or NULL with @block as it was.
 */
void *tagheap_realloc(struct tagheap *heap, void *block, size_t bytes);

/**
 * tagheap_free() - free a block, from any thread
 * @heap: the heap
 * @block: the start of a live block of this client's or the heap's, or NULL
 *
 * Return: 0, or -1 with ENOENT for a double or interior free, or EACCES for
 * another client's block.
 */
int tagheap_free(struct tagheap *heap, void *block);

/**
 * tagheap_alloc_bulk() - allocate many equal blocks with few system calls
 * @heap: the heap
 * @bytes: size of each
 * @flags: as in tagheap_alloc()
 * @blocks: set to the blocks
 * @count: how many
 *
 * Return: 0, or -1 with none allocated.
 */
int tagheap_alloc_bulk(struct tagheap *heap, size_t bytes, unsigned int flags, void **blocks,
		       size_t count);

/**
 * tagheap_free_bulk() - free many blocks with few system calls
 * @heap: the heap
 * @blocks: each as in tagheap_free()
 * @count: how many
 *
 * Return: how many were freed, in order. If less than @count, the next one failed.
 */
size_t tagheap_free_bulk(struct tagheap *heap, void *const *blocks, size_t count);

/**
 * tagheap_usable_size() - tell how much of a block may be used
 * @heap: the heap
 * @block: the start of any client's live block
 *
 * Return: bytes, or 0 on failure.
 */
size_t tagheap_usable_size(struct tagheap *heap, const void *block);

/**
 * tagheap_cache_create() - make a named cache of equal blocks, with its own statistics
 * @heap: the heap
 * @name: shown in debugfs
 * @bytes: size of a block, 1 to TAGHEAP_MAX_CACHE_BYTES
 * @align: a power of two up to TAGHEAP_MAX_CACHE_BYTES, or 0
 *
 * Return: the cache, which lasts until it is destroyed or @heap is closed; or NULL.
 */
struct tagheap_cache *tagheap_cache_create(struct tagheap *heap, const char *name, size_t bytes,
					   size_t align);

/**
 * tagheap_cache_alloc() - allocate from a named cache
 * @cache: the cache
 *
 * Return: a block for tagheap_free(), or NULL.
 */
void *tagheap_cache_alloc(struct tagheap_cache *cache);

/**
 * tagheap_cache_destroy() - remove a named cache
 * @cache: a cache that no other thread is using, or NULL
 *
 * Return: 0, or -1 with EBUSY if it still has live blocks.
 */
int tagheap_cache_destroy(struct tagheap_cache *cache);

/**
 * tagheap_publish() - name a block in the heap's directory, unless the name is taken
 * @heap: the heap
 * @name: the entry's name
 * @block: a TAGHEAP_SHARED block, which cannot be freed or resized while it is named
 *
 * Return: the block that has the name now, which is @block unless another was
 * there first; or NULL.
 */
void *tagheap_publish(struct tagheap *heap, const char *name, void *block);

/**
 * tagheap_lookup() - find a block in the heap's directory
 * @heap: the heap
 * @name: the entry's name
 *
 * Return: the block, or NULL with ENOENT if there is no such name.
 */
void *tagheap_lookup(struct tagheap *heap, const char *name);

/**
 * tagheap_unpublish() - remove a name from the heap's directory
 * @heap: the heap
 * @name: the entry's name; a block that had it stays allocated
 *
 * Return: 0 or -1.
 */
int tagheap_unpublish(struct tagheap *heap, const char *name);

/**
 * tagheap_export() - export a block's whole pages as a dma-buf
 * @heap: the heap
 * @block: page-aligned, at least a page long, and not a named cache's
 * @flags: 0 or TAGHEAP_READ_ONLY
 *
 * The block may be freed, but its memory is reused only once the dma-buf has gone.
 *
 * Return: a new file descriptor, close-on-exec, or -1.
 */
int tagheap_export(struct tagheap *heap, void *block, unsigned int flags);

/**
 * tagheap_set_quota() - limit what this client, and each child forked later, may hold
 * @heap: the heap
 * @bytes: the quota; raising it needs CAP_SYS_ADMIN
 *
 * Return: 0 or -1.
 */
int tagheap_set_quota(struct tagheap *heap, uint64_t bytes);

/**
 * tagheap_set_spare_limit() - bound the free blocks that all threads together keep at hand
 * @heap: the heap
 * @bytes: the bound, at first 1/32 of the heap's span and at most 32 MiB. With 0,
 *	every call goes to the kernel and no size is rounded up to a class.
 */
void tagheap_set_spare_limit(struct tagheap *heap, size_t bytes);

/**
 * tagheap_flush() - give the spare blocks of all threads back to the heap
 * @heap: the heap
 */
void tagheap_flush(struct tagheap *heap);

/**
 * tagheap_trim() - flush, then give the heap's free ranges back to the system
 * @heap: the heap
 *
 * Return: how many bytes went back, or -1.
 */
int64_t tagheap_trim(struct tagheap *heap);

/**
 * tagheap_stats() - get a heap's figures
 * @heap: the heap
 * @stats: set to them; spare blocks count as used until tagheap_flush()
 *
 * Return: 0 or -1.
 */
int tagheap_stats(struct tagheap *heap, struct tagheap_stats *stats);

/**
 * tagheap_check() - have the kernel verify a heap's invariants
 * @heap: the heap
 *
 * Return: 0, or -1; with EUCLEAN, tagheap_error() says what is broken and where.
 */
int tagheap_check(struct tagheap *heap);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* TAGHEAP_H */
