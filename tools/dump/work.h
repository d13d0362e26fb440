/* SPDX-License-Identifier: GPL-2.0 */
/* Memory and progress for passes over millions of rows. */
#ifndef _TAGHEAP_DUMP_WORK_H
#define _TAGHEAP_DUMP_WORK_H

#include <kernel_shim.h>
#include <stdint.h>

/* A pass that knows what it will visit asks for it this many turns ahead. */
#define DUMP_LOOKAHEAD	16

/* As calloc(), but NULL only on failure. */
void *dump_array(size_t count, size_t size);

/* If set, it is called every so often during long work. */
extern void (*dump_progress)(const char *what, uint64_t done, uint64_t total);

static inline void dump_tick(const char *what, u64 done, u64 total)
{
	if (unlikely(done % BIT(16) == 0) && dump_progress)
		dump_progress(what, done, total);
}

#endif /* _TAGHEAP_DUMP_WORK_H */
