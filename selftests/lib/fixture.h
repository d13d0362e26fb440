/* SPDX-License-Identifier: GPL-2.0 */
/* Fixtures that give a test a mapped heap, and check that heap afterwards. */
#ifndef SELFTESTS_FIXTURE_H
#define SELFTESTS_FIXTURE_H

#include "harness.h"

/* The arguments after the name are fields of struct tagheap_open. */
#define HEAP_FIXTURE(name, ...)								\
	FIXTURE(name) {									\
		struct client heap;							\
	};										\
	FIXTURE_SETUP(name)								\
	{										\
		must(client_open(&self->heap, (struct tagheap_open){ __VA_ARGS__ }));	\
	}										\
	FIXTURE_TEARDOWN(name)								\
	{										\
		EXPECT_TRUE(heap_is_sound(self->heap.fd));				\
		client_close(&self->heap);						\
	}

/* Within a test of such a fixture: the client, and the address of an offset. */
#define FD		(self->heap.fd)
#define AT(offset)	(self->heap.base + (offset))

#endif
