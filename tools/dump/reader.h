/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A heap dump in memory. Loading checks everything, and turns each id into a
 * position in one of the arrays, so users of a struct dump need check nothing.
 *
 * Names end with a NUL and are otherwise any bytes: escape them for output.
 */
#ifndef _TAGHEAP_DUMP_READER_H
#define _TAGHEAP_DUMP_READER_H

#include <kernel_shim.h>
#include <linux/tagheap_dump.h>
#include <stdio.h>

#define DUMP_NONE	U32_MAX		/* in place of a position */
#define DUMP_MAX_ROWS	BIT(31)		/* a table has fewer */
#define DUMP_MAX_BYTES	BIT_ULL(36)	/* no offset or size is larger */
#define DUMP_MAX_TYPES	BIT(24)
#define DUMP_ERROR_SIZE	160
#define DUMP_MILESTONE	64		/* objects from one to the next */

struct dump_owner {
	u32 id;
	enum tagheap_dump_owner_kind kind;
	u32 pid;
	char command[TAGHEAP_NAME_SIZE];
};

struct dump_cache {
	u32 owner;
	u32 id;
	u64 bytes;
	u64 align;
	char name[TAGHEAP_NAME_SIZE];
};

/**
 * struct dump_block - a hole, a block, or a slab of blocks
 * @offset: where it starts
 * @bytes: its length, with any padding
 * @payload: the offset of its first block
 * @each: usable size of each block
 * @live: bit n is set if the block at @payload + n * @each is allocated
 * @owner: position in dump.owners; DUMP_NONE for a hole
 * @cache: position in dump.caches, or DUMP_NONE
 * @kind: what it is
 * @count: how many blocks it has room for: 0 in a hole, and 1 unless it is a slab
 */
struct dump_block {
	u64 offset;
	u64 bytes;
	u64 payload;
	u64 each;
	u64 live;
	u32 owner;
	u32 cache;
	enum tagheap_dump_block_kind kind;
	u32 count;
};

/* @value is a block's offset, or a position in dump.objects. */
struct dump_entry {
	enum tagheap_entry_kind kind;
	u64 value;
	char name[TAGHEAP_NAME_SIZE];
};

struct dump_type {
	u32 id;
	u32 flags;
	u32 slots;
	u64 bytes;
	u64 align;
	char name[TAGHEAP_NAME_SIZE];
};

/**
 * struct dump_object - an object
 * @handle: its handle
 * @bytes: size of its payload
 * @type: position in dump.types
 * @granule: its payload's offset, in units of TAGHEAP_MIN_ALIGN
 * @slots: position of its first slot in dump.slots; the next object's follow its last
 */
struct dump_object {
	u64 handle;
	u64 bytes : 40;
	u64 type : 24;
	u32 granule;
	u32 slots;
};

/**
 * struct dump_root - a root
 * @kind: what it is
 * @object: position in dump.objects
 * @owner: position in dump.owners; DUMP_NONE for a global root
 * @stack: the id of its stack
 * @frame: its frame there
 * @place: its place in that frame; for a global root, position in dump.entries
 */
struct dump_root {
	enum tagheap_dump_root_kind kind;
	u32 object;
	u32 owner;
	u32 stack;
	u32 frame;
	u32 place;
};

/**
 * struct dump - a snapshot of a heap; each array has nr_<name> elements
 * @id: the heap's id
 * @flags: enum tagheap_heap_flags
 * @created: when the heap was made, in nanoseconds since 1970
 * @taken: when the snapshot was
 * @limit: bytes that the heap may grow to
 * @name: its name, or empty
 * @payload: bytes in all its objects
 * @owners: by ascending id; those that have no row are one more, with the id DUMP_NONE
 * @caches: by ascending owner, then id
 * @blocks: by ascending offset, with no overlap; what lies between has no memory
 * @entries: the directory
 * @types: by ascending id
 * @objects: by ascending index; one more, at the end, only has @slots
 * @slots: each a position in @objects, or DUMP_NONE
 * @milestones: private, for dump_prefetch()
 * @roots: all of them, the global ones too
 * @error: why loading failed, as a phrase to follow the file's name
 */
struct dump {
	u32 id;
	u32 flags;
	u64 created;
	u64 taken;
	u64 limit;
	char name[TAGHEAP_NAME_SIZE];
	u64 payload;

	struct dump_owner *owners;
	struct dump_cache *caches;
	struct dump_block *blocks;
	struct dump_entry *entries;
	struct dump_type *types;
	struct dump_object *objects;
	u32 *slots;
	u32 *milestones;
	struct dump_root *roots;
	u32 nr_owners, nr_caches, nr_blocks, nr_entries, nr_types, nr_objects, nr_slots, nr_roots;

	char error[DUMP_ERROR_SIZE];
};

/* Each returns 0, or else -1 with dump.error set and nothing to free. */
int dump_read(struct dump *dump, FILE *file);
int dump_load(struct dump *dump, const char *path);	/* "-" is standard input */
int dump_take(struct dump *dump, int client);		/* of the heap that @client joined */

void dump_free(struct dump *dump);

/* A new dump of the heap that @client joined, still unread; or NULL, with errno set. */
FILE *dump_open(int client);

/* The position, from @low to before @high, of the object with @index; or DUMP_NONE. */
u32 dump_search(const struct dump *dump, u32 index, u32 low, u32 high);

/* Bytes of @block that are in allocated blocks. */
static inline u64 dump_block_used(const struct dump_block *block)
{
	return hweight64(block->live) * block->each;
}

/* The index of an object, by which dump.objects is sorted. */
static inline u32 dump_index(const struct dump_object *object)
{
	return object->handle;
}

/*
 * Fetch an object and its slots together. Where they start is in the object, so this
 * guesses from the starts of a few objects, which are few enough to stay in the cache.
 */
static inline void dump_prefetch(const struct dump *dump, u32 object)
{
	const u32 *start = &dump->milestones[object / DUMP_MILESTONE];

	__builtin_prefetch(&dump->objects[object].slots);
	__builtin_prefetch(&dump->objects[object + 1].slots);
	__builtin_prefetch(&dump->slots[start[0] + (u64)(start[1] - start[0]) *
					(object % DUMP_MILESTONE) / DUMP_MILESTONE]);
}

#endif /* _TAGHEAP_DUMP_READER_H */
