// SPDX-License-Identifier: GPL-2.0
/* The trace reader, and the hash table that it shares with the recorder. */
#include <kernel_shim.h>
#include <kselftest_harness.h>

#include "idmap.h"
#include "lib/data.h"
#include "trace.h"

#define CLEAN "a 0 100\na 1 2000\nr 0 300\nf 1\nf 0\n"

/* The operations, with '|' before those that free what was left; or else the error. */
static const char *read_bytes(const char *bytes, size_t size)
{
	static char result[2048];
	FILE *file = fmemopen((void *)bytes, size, "r");
	FILE *to = fmemopen(result, sizeof(result), "w");
	struct trace trace;

	if (trace_read(&trace, file, "t"))
		fputs(trace.error, to);
	else
		fprintf(to, "peak %llu:", (u64)trace.peak_live);
	for (size_t i = 0; i < trace.total; i++) {
		const struct trace_op *op = &trace.ops[i];

		fprintf(to, "%s %c%u", i == trace.count ? " |" : "", "arf"[op->kind], op->id);
		if (op->size)
			fprintf(to, "=%llu", (u64)op->size);
		if (op->align_order)
			fprintf(to, "@%u", op->align_order);
	}
	trace_free(&trace);
	fclose(file);
	fclose(to);
	return result;
}

static const char *read_text(const char *text)
{
	return read_bytes(text, strlen(text));
}

TEST(spellings_of_one_trace)
{
	static const char *const spellings[] = {
		CLEAN,
		"2\n5\n" CLEAN,
		"5\n2\n" CLEAN,
		"20000\n2\n5\n1\n" CLEAN,
		"1\n2\n5\n20000\n" CLEAN,
		"0\n0\n0\n0\n" CLEAN,
		"99999999999999999999999\n-1\n3\n1.0\n" CLEAN,
		"1 2 5 20000\n" CLEAN,
		"2\r\n5\r\na 0 100\r\na 1 2000\r\nr 0 300\r\nf 1\r\nf 0\r\n",
		"a 0 100\ra 1 2000\rr 0 300\rf 1\rf 0\r",
		"2 \t\n5\t\na 0 100 \x20\na 1 2000 \t\nr 0 300 \r\nf 1\x20\nf 0\x20\n",
		"  a  0   100\n\ta\t1\t2000\n r 0 300\n f 1\n f 0\n",
		"\n\n2\n\n5\n\na 0 100\n\x20\na 1 2000\n\r\nr 0 300\nf 1\nf 0\n\n\n",
		"a 0 100\na 1 2000\nr 0 300\nf 1\nf 0",
		"\xef\xbb\xbf" CLEAN,
		"\xef\xbb\xbf\x32\n5\n" CLEAN,
		"A 0 100\nA 1 2000\nR 0 300\nF 1\nF 0\n",
		"# a title\n2 # ids\n5\na 0 100# first\na 1 2000\n#\nr 0 300\nf 1\nf 0\n",
		"cc1\n\n2\n5\n" CLEAN,
		"\nA trace of gcc 12, with many words\r\n" CLEAN,
		"a 00 0100\na 01 2000\nr 0 300\nf 1\nf 000\n",
		"f -1\na 0 100\na 1 2000\nf -1\nr 0 300\nf 1\nf 0\nf -1\n",
		"r 0 100\nr 1 2000\nr 0 300\nf 1\nf 0\n",
		"a 18446744073709551615 100\na 4294967295 2000\nr 18446744073709551615 300\n"
		"f 4294967295\nf 18446744073709551615\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		EXPECT_STREQ("peak 2300: a0=100 a1=2000 r0=300 f1 f0", read_text(spellings[i]))
			TH_LOG("spelling %zu", i);
	}
}

static const struct {
	const char *text;
	const char *result;
} cases[] = {
	{ "a 0 0\nr 0 8\nr 0 0\nf 0\n", "peak 8: a0=1 r0=8 r0=1 f0" },
	{ "a 7 10\nf 7\na 7 20\nf 7\n", "peak 20: a0=10 f0 a0=20 f0" },
	{ "a 7 10\nf 7\nr 7 20\nf 7\n", "peak 20: a0=10 f0 a0=20 f0" },
	{ "a 7 10\na 7 20\nf 7\n", "peak 30: a0=10 a1=20 f1 | f0" },
	{ "a 1 10\na 2 20\n", "peak 30: a0=10 a1=20 | f0 f1" },
	{ "a 0 5000000000\nf 0\n", "peak 5000000000: a0=5000000000 f0" },
	{ "a 0 8 4096\nf 0\n", "peak 8: a0=8@12 f0" },
	{ "f -1\n", "peak 0:" },

	{ "2\n2\na 0\n", "t:3: the size is missing" },
	{ "a 0 1\r\n\r\nr 0\r\n", "t:3: the size is missing" },
	{ "a 0 1\nf\n", "t:2: the id is missing" },
	{ "a 0 1\n1 16\n", "t:2: no operation letter: expected a, r or f before '1'" },
	{ "2\n2\n0 16\n", "t:3: no operation letter: expected a, r or f before '0'" },
	{ "1\n2\n3\n4\n5\n", "t:5: no operation letter: expected a, r or f before '5'" },
	{ "0 16\na 1 16\nf 0\n", "t:3: free of id 0, which is not live" },
	{ "a 3 1\nf 3\nf 3\n", "t:3: free of id 3, which is not live" },
	{ "f 3\n", "t:1: free of id 3, which is not live" },
	{ "a -1 8\n", "t:1: the id '-1' is not a plain decimal number" },
	{ "a 0 -8\n", "t:1: the size '-8' is not a plain decimal number" },
	{ "a 0 1,000\n", "t:1: the size '1,000' is not a plain decimal number" },
	{ "a 0 18446744073709551616\n", "t:1: the size 18446744073709551616 does not fit 64 bits" },
	{ "a 0 18446744073709551615\na 1 1\n", "t:2: more than 2^64 bytes are live" },
	{ "a 0 1 000\n", "t:1: the alignment 0 is not a power of two" },
	{ "a 0 8\nf 0 8\n", "t:2: unexpected '8' after the operation" },
	{ "x 0 8\n" CLEAN, "t:1: 'x' is not a, r or f; a comment must start with #" },
	{ "a0 8\n" CLEAN, "t:1: 'a0' is not a, r or f; a comment must start with #" },
	{ "a x 8\n" CLEAN, "t:1: the id 'x' is not a plain decimal number" },
	{ "a\n" CLEAN, "t:1: the id is missing" },
	{ "Title\nMore\n" CLEAN, "t:2: 'More' is not a, r or f; a comment must start with #" },
	{ "a 0 8 then some words\n", "t:1: too many words; a comment must start with #" },
	{ "\n", "t: the trace has no operations" },
	{ "1\n2\n", "t: the trace has no operations" },
};

TEST(meanings_and_mistakes)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_STREQ(cases[i].result, read_text(cases[i].text));
}

TEST(other_encodings_are_named)
{
	static const char utf16[] = "\377\376a\0 \0";

	EXPECT_STREQ("t:1: a NUL byte: this is compressed, UTF-16 or not a trace",
		     read_bytes(utf16, sizeof(utf16) - 1));
}

TEST(only_words_count_towards_the_longest_line)
{
	char text[4 * TRACE_MAX_LINE];

	sprintf(text, "a 0 %*s8 #%0*d\n", TRACE_MAX_LINE, "", TRACE_MAX_LINE, 0);
	EXPECT_STREQ("peak 8: a0=8 | f0", read_text(text));
	sprintf(text, "a 0 %0*d\n", TRACE_MAX_LINE - 4, 8);
	EXPECT_STREQ("peak 8: a0=8 | f0", read_text(text));
	sprintf(text, "a 0 %0*d\n", TRACE_MAX_LINE - 3, 8);
	EXPECT_STREQ("t:1: the line is longer than 200 bytes", read_text(text));
}

TEST(idmap_agrees_with_an_array)
{
	struct rng rng = rng_seed(1);
	struct idmap map = {};
	uint64_t keys[3000];
	uint32_t model[ARRAY_SIZE(keys)];
	size_t used = 0;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		keys[i] = i % 2 ? rng_next(&rng) : 16 * i;
		model[i] = NO_ID;
	}
	for (uint32_t step = 0; step < 200000; step++) {
		size_t i = rng_below(&rng, ARRAY_SIZE(keys));

		ASSERT_EQ(model[i], idmap_get(&map, keys[i]));
		used -= model[i] != NO_ID;
		if (rng_below(&rng, 3)) {
			ASSERT_EQ(0, idmap_set(&map, keys[i], step));
			model[i] = step;
			used++;
		} else {
			ASSERT_EQ(model[i], idmap_remove(&map, keys[i]));
			model[i] = NO_ID;
		}
		ASSERT_EQ(used, map.used);
	}
	idmap_clear(&map);
}

TEST_HARNESS_MAIN
