/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writing tables under the heap's lock. Rows go to a buffer, and after each step
 * of work th_dump_step() may drop the lock to move them to the image.
 *
 * A user heap does not change meanwhile, so a walk keeps its pointers. A kernel heap does.
 */
#ifndef _TAGHEAP_DUMP_WRITER_H
#define _TAGHEAP_DUMP_WRITER_H

#include <uapi/linux/tagheap_dump.h>

#include "heap/heap.h"

#define TH_DUMP_STEPS		256	/* in one hold of the lock */
#define TH_DUMP_STEP_BYTES	128	/* no row is longer */
#define TH_DUMP_TABLES		TAGHEAP_DUMP_ROOTS

struct th_image;

/**
 * struct th_dump - a dump that is being written
 * @heap: of what
 * @image: what has left @buffer
 * @at: the end of what is in @buffer
 * @steps: left in this hold of the lock
 * @rows: in the latest table
 * @count: of @tables
 * @tables: where each table's header goes, and what it will say
 * @buffer: the rows of one hold
 */
struct th_dump {
	struct th_heap *heap;
	struct th_image *image;
	u8 *at;
	int steps;
	u64 rows;
	unsigned int count;
	struct {
		u64 offset;
		struct tagheap_dump_table header;
	} tables[TH_DUMP_TABLES];
	u8 buffer[sizeof(struct tagheap_dump_header) +
		  TH_DUMP_TABLES * sizeof(struct tagheap_dump_table) +
		  TH_DUMP_STEPS * TH_DUMP_STEP_BYTES];
};

void th_dump_init(struct th_dump *dump, struct th_heap *heap, struct th_image *image);
void th_dump_table(struct th_dump *dump, enum tagheap_dump_table_kind kind, u16 numbers, u16 names);
int th_dump_relax(struct th_dump *dump);
int th_dump_seal(struct th_dump *dump);

/* Account for some work. Returns 0 or an error, locked in either case. */
static inline int __must_check th_dump_step(struct th_dump *dump, unsigned int steps)
{
	dump->steps -= steps;
	return likely(dump->steps > 0) ? 0 : th_dump_relax(dump);
}

static inline u64 th_dump_signed(s64 number)
{
	return (u64)number << 1 ^ number >> 63;
}

static __always_inline u8 *th_dump_number(u8 *at, u64 number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = number | 0x80;
	*at = number;
	return at + 1;
}

/* Add a row, as one step. @name is NULL in a table that has none. */
static __always_inline int __must_check th_dump_row(struct th_dump *dump, const u64 *numbers,
						    unsigned int count, const char *name)
{
	u8 *at = dump->at;

	/* Unrolled, the row never has to be in memory. */
#pragma GCC unroll 16
	for (unsigned int i = 0; i < count; i++)
		at = th_dump_number(at, numbers[i]);
	if (name) {
		size_t length = min_t(size_t, strlen(name), TAGHEAP_NAME_SIZE - 1);

		at = memcpy(th_dump_number(at, length), name, length) + length;
	}
	dump->at = at;
	dump->rows++;
	return th_dump_step(dump, 1);
}

#endif /* _TAGHEAP_DUMP_WRITER_H */
