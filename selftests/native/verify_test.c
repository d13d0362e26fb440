// SPDX-License-Identifier: GPL-2.0
/* The checks of "tagheap replay" must catch an allocator that misbehaves. */
#include <kernel_shim.h>
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "lib/data.h"
#include "verify.h"

#define END		MiB(256)

/* An operation, and what the allocator does about it. */
struct act {
	struct trace_op op;
	uint64_t offset;
	uint64_t copied;	/* bytes, from the block's old place */
	uint64_t damaged;	/* the offset of a byte, if not 0 */
};

#define ALLOC(id, size, ...)	{ { size, id, TRACE_ALLOC }, __VA_ARGS__ }
#define RESIZE(id, size, ...)	{ { size, id, TRACE_RESIZE }, __VA_ARGS__ }
#define FREE(id)		{ { 0, id, TRACE_FREE } }

static int act_out(struct allocator *allocator, const struct trace_op *op, uint64_t *offset)
{
	const struct act *act = container_of(op, struct act, op);

	if (act->copied)
		memmove(allocator->base + act->offset, allocator->base + *offset, act->copied);
	if (act->damaged)
		allocator->base[act->damaged] ^= 1;
	if (op->kind != TRACE_FREE)
		*offset = act->offset;
	return 0;
}

/* The number of the act that was found out, and why; or "sound". */
static const char *perform(const struct act *acts, size_t count)
{
	struct allocator allocator = {
		.base = mmap(NULL, END, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		.end = END,
		.step = act_out,
	};
	static struct label result;
	struct verifier verifier;
	size_t done = 0;

	verifier_init(&verifier, &allocator, 2);
	while (done < count && verifier_step(&verifier, &acts[done].op))
		done++;
	result = done < count ? format_label("%zu: %s", done, verifier.error.text) :
				format_label("sound");
	verifier_destroy(&verifier);
	munmap(allocator.base, END);
	return result.text;
}

#define PERFORM(...) ({					\
	const struct act acts_[] = { __VA_ARGS__ };	\
	perform(acts_, ARRAY_SIZE(acts_));		\
})

TEST(tight_but_right)
{
	EXPECT_STREQ("sound", PERFORM(ALLOC(0, 17, 0), ALLOC(1, 32, 32), FREE(0),
				      RESIZE(1, 48, 16, 32), RESIZE(1, 1, 16), ALLOC(0, 16, 32),
				      RESIZE(0, 16, END - 16, 16), FREE(0), FREE(1)));
}

TEST(bounds)
{
	EXPECT_STREQ("0: the block at 0x8 is misaligned", PERFORM(ALLOC(0, 8, 8)));
	EXPECT_STREQ("0: the block at 0x20 is misaligned",
		     PERFORM({ { 8, 0, TRACE_ALLOC, 6 }, 32 }));
	EXPECT_STREQ("1: the block at 0x20 is misaligned",
		     PERFORM({ { 8, 0, TRACE_ALLOC, 6 }, 0 }, RESIZE(0, 16, 32, 16)));
	EXPECT_STREQ("0: the block at 0xffffff0 lies outside the heap",
		     PERFORM(ALLOC(0, 17, END - 16)));
	EXPECT_STREQ("0: the block at 0xfffffffffffffff0 lies outside the heap",
		     PERFORM(ALLOC(0, 32, -16)));
}

TEST(overlap)
{
	EXPECT_STREQ("1: the block at 0x1000 overlaps a live one",
		     PERFORM(ALLOC(0, 4097, 0), ALLOC(1, 1, 4096)));
	EXPECT_STREQ("2: the block at 0x0 overlaps a live one",
		     PERFORM(ALLOC(0, 64, 0), ALLOC(1, 64, 64), RESIZE(0, 65, 0)));
}

TEST(contents)
{
	EXPECT_STREQ("2: the block at 0x0 has lost its contents, 96 bytes in",
		     PERFORM(ALLOC(0, 100, 0), ALLOC(1, 16, 112, .damaged = 99), FREE(0)));
	EXPECT_STREQ("1: the block at 0x1000 has lost its contents, 96 bytes in",
		     PERFORM(ALLOC(0, 100, 0), RESIZE(0, 200, 4096, 96)));
	EXPECT_STREQ("2: the block at 0x0 has lost its contents, 64 bytes in",
		     PERFORM(ALLOC(0, 100, 0), ALLOC(1, 16, 112, .damaged = 64), RESIZE(0, 16, 0)));
	/* What an earlier block left behind is no substitute for a copy. */
	EXPECT_STREQ("3: the block at 0x1000 has lost its contents, 0 bytes in",
		     PERFORM(ALLOC(0, 64, 4096), FREE(0), ALLOC(0, 64, 0), RESIZE(0, 80, 4096)));
}

TEST(huge_blocks)
{
	EXPECT_STREQ("1: the block at 0x63ffff0 overlaps a live one",
		     PERFORM(ALLOC(0, MiB(100), 0), ALLOC(1, 1, MiB(100) - 16)));
	EXPECT_STREQ("1: the block at 0x8000000 has lost its contents, 103809024 bytes in",
		     PERFORM(ALLOC(0, MiB(100), 0), RESIZE(0, MiB(101), MiB(128), MiB(99))));
}

TEST_HARNESS_MAIN
