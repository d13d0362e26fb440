/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a recorded program tells "tagheap record" of its calls. The ring is shared
 * memory, so nothing is lost when the program crashes, is killed or execs.
 */
#ifndef _TAGHEAP_RING_H
#define _TAGHEAP_RING_H

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

#define RING_VARIABLE	"TAGHEAP_RECORD"	/* in the environment: the ring's path */
#define RING_EVENTS	(1U << 18)
#define RING_NAP_US	200			/* of the side that has to wait */

/* As realloc() would do it: 0 stands for no block. With neither block, a program starts. */
struct event {
	uint64_t from;
	uint64_t to;
	uint64_t size;
	uint64_t align;
};

struct ring {
	pid_t recorder;
	pid_t program;
	int exec_error;
	atomic_ullong written;
	struct event events[RING_EVENTS];
	atomic_ullong read;
};

#endif /* _TAGHEAP_RING_H */
