/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* Every limit that a user can reach. docs/limits.md says what happens past each. */
#ifndef _UAPI_LINUX_TAGHEAP_LIMITS_H
#define _UAPI_LINUX_TAGHEAP_LIMITS_H

#define TAGHEAP_NAME_SIZE	64		/* bytes in a name, with the NUL */
#define TAGHEAP_MAX_LIMIT	((1ULL << 36) - (1ULL << 22))	/* bytes in a heap */
#define TAGHEAP_MAX_RANGE	(1U << 22)	/* contiguous bytes, without CAP_SYS_ADMIN */
#define TAGHEAP_MAX_CACHE_BYTES	(1U << 20)	/* size and alignment of a cache's blocks */
#define TAGHEAP_MAX_UNIT	(1U << 30)	/* bytes in the unit of a driver's heap */
#define TAGHEAP_MAGAZINE_BYTES	(1U << 20)	/* that one CPU keeps of a driver's heap */
#define TAGHEAP_MAX_BATCH	(1U << 20)	/* operations in a batch */

#define TAGHEAP_MAX_HEAPS	1024		/* of one user */
#define TAGHEAP_MAX_CLIENTS	4096		/* of one heap */
#define TAGHEAP_MAX_CACHES	256		/* of one client */
#define TAGHEAP_MAX_ENTRIES	1024		/* names in a heap's directory */
#define TAGHEAP_MAX_EXPORTS	4096		/* dma-bufs of one heap */
#define TAGHEAP_MAX_DUMPS	64		/* open dumps of one user */
#define TAGHEAP_DUMP_SHARE	4		/* they take at most 1/4 of memory */

#define TAGHEAP_MAX_TYPES	1024		/* of one heap */
#define TAGHEAP_MAX_SLOTS	(1U << 28)	/* of one object */
#define TAGHEAP_MAX_WIDE_SLOTS	(1U << 30)	/* of one heap's objects with over 16 */
#define TAGHEAP_MAX_RECORDS	(1U << 30)	/* bytes of one heap's object records */
#define TAGHEAP_MAX_STACKS	4096		/* of one client */
#define TAGHEAP_MAX_DEPTH	(1U << 20)	/* places in one stack */
#define TAGHEAP_MAX_PLACES	(1U << 30)	/* in all stacks of one heap */
#define TAGHEAP_MAX_PINS	65535		/* by one client on one object */

#endif /* _UAPI_LINUX_TAGHEAP_LIMITS_H */
