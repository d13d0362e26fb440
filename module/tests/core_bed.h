/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture of the suites for blocks and slabs. Sizes are in granules unless they say bytes. */
#ifndef _TAGHEAP_TESTS_CORE_BED_H
#define _TAGHEAP_TESTS_CORE_BED_H

#include "core/alloc.h"
#include "core/check.h"
#include "core/search.h"
#include "main.h"

/* A pool with two owners and, at first, no space. It is in test->priv. */
struct core_bed {
	struct th_pool pool;
	struct th_owner owner;
	struct th_owner other;
	char layout[512];
};

int core_bed_init(struct kunit *test);
void core_bed_exit(struct kunit *test);

struct core_bed *core_bed_reset(struct kunit *test, enum tagheap_policy policy, u32 size);
void core_bed_add(struct kunit *test, u32 start, u32 end);
u32 core_bed_take(struct kunit *test, u32 length, unsigned int order);
void core_bed_give(struct kunit *test, u32 payload);
const char *core_bed_layout(struct kunit *test);

/* Start afresh, with one extent of @size at 0. */
static inline struct core_bed *core_bed(struct kunit *test, u32 size)
{
	return core_bed_reset(test, TAGHEAP_SEGREGATED, size);
}

static inline const char *core_bed_fault(struct kunit *test)
{
	return th_check_pool(&((struct core_bed *)test->priv)->pool) ?: "";
}

#define EXPECT_SOUND(test) KUNIT_EXPECT_STREQ(test, core_bed_fault(test), "")

/*
 * A layout lists the blocks by address: "100" is allocated, "-100" a hole and "s100"
 * a slab, and "|" is a gap between extents. What could not be split off before or
 * after a payload is in brackets: "(3)100(5)".
 */
#define EXPECT_LAYOUT(test, layout) KUNIT_EXPECT_STREQ(test, core_bed_layout(test), layout)

#endif /* _TAGHEAP_TESTS_CORE_BED_H */
