/* SPDX-License-Identifier: GPL-2.0 */
/* Fixtures that give a test a heap opened with libtagheap, and check that heap afterwards. */
#ifndef SELFTESTS_LIBRARY_FIXTURE_H
#define SELFTESTS_LIBRARY_FIXTURE_H

#include "harness.h"
#include "library.h"

/* The arguments after the name are fields of struct tagheap_open. */
#define LIBRARY_FIXTURE(name, ...)							\
	FIXTURE(name) {									\
		struct tagheap *heap;							\
	};										\
	FIXTURE_SETUP(name)								\
	{										\
		const struct tagheap_open settings = { __VA_ARGS__ };			\
											\
		self->heap = got(tagheap_open_with(NULL, &settings));			\
	}										\
	FIXTURE_TEARDOWN(name)								\
	{										\
		EXPECT_TRUE(heap_is_sound(tagheap_client(self->heap)));			\
		tagheap_close(self->heap);						\
	}

#define HEAP (self->heap)

#endif
