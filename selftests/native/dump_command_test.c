// SPDX-License-Identifier: GPL-2.0
/* The commands that read dumps, as a user runs them. */
#include <sys/mman.h>

#include "cli/command.h"
#include "cli/report.h"
#include "lib/data.h"
#include "lib/dump_builder.h"

/* Last, because it defines only what is still missing. */
#include <kselftest_harness.h>

#define HANDLE(index)	(1ULL << 32 | (index))
#define WORKER		9
#define COLLECTOR	1

enum { A = 1, B, C, D, E, FIRST_NEW };

/* Both streams of the latest command. */
static char output[1 << 16];

#define tagheap(...) run((const char *[]){ "tagheap", __VA_ARGS__, NULL })
static int run(const char **argv)
{
	int fd = memfd_create("output", 0), argc = 0, status;
	ssize_t bytes;

	while (argv[argc])
		argc++;
	fflush(stdout);
	if (!fork()) {
		dup2(fd, STDOUT_FILENO);
		dup2(fd, STDERR_FILENO);
		status = run_command(argc, (char **)argv);
		exit(status);
	}
	wait(&status);
	bytes = pread(fd, output, sizeof(output) - 1, 0);
	output[max(bytes, 0)] = '\0';
	close(fd);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* The value at a JSON pointer in the last line of that output, or "none". */
static struct label at(const char *pointer)
{
	const char *line = memrchr(output, '\n', strlen(output) - 1);
	struct json_object *report = json_tokener_parse(line ?: output), *value = NULL;
	struct label text;

	json_pointer_get(report, pointer, &value);
	text = format_label("%s", !report ? "not JSON" : json_object_get_string(value) ?: "none");
	json_object_put(report);
	return text;
}

#define EXPECT_AT(pointer, expected) do {					\
	struct label seen_ = at(pointer);					\
										\
	EXPECT_STREQ(expected, seen_.text);					\
} while (0)

#define EXPECT_SHOWS(text) do {							\
	const char *text_ = (text);						\
										\
	EXPECT_TRUE(strstr(output, text_))					\
		TH_LOG("no '%s' in:\n%s", text_, output);			\
} while (0)

static const char *store(struct builder *builder)
{
	struct image image = builder_finish(builder);
	const char *path = image_file(image);

	free(image.data);
	return path;
}

static void begin(struct builder *b, u64 created, u64 taken)
{
	builder_row(b, TAGHEAP_DUMP_HEAP, "jobs", 3, 0, created, taken);
	builder_row(b, TAGHEAP_DUMP_OWNERS, "worker", WORKER, TAGHEAP_DUMP_CLIENT, 412);
	builder_row(b, TAGHEAP_DUMP_OWNERS, "", COLLECTOR, TAGHEAP_DUMP_MANAGED, 0);
	builder_row(b, TAGHEAP_DUMP_TYPES, "node", 1);
	builder_row(b, TAGHEAP_DUMP_TYPES, "note", 2);
}

/* A leads to B and C, both to D, and D and E to each other. The payload starts at @base. */
static const char *diamond(bool second_root, u64 base, u32 notes)
{
	struct builder b = {};

	begin(&b, 1, notes);
	builder_row(&b, TAGHEAP_DUMP_BLOCKS, NULL, base, 4096, TAGHEAP_DUMP_MOVABLE, COLLECTOR, 0,
		    4096, 1);
	builder_object(&b, HANDLE(A), 1, 100, base, (u32[]){ B, C }, 2);
	builder_object(&b, HANDLE(B), 1, 200, base + 512, (u32[]){ 0, D }, 2);
	builder_object(&b, HANDLE(C), 1, 300, base + 1024, (u32[]){ D }, 1);
	builder_object(&b, HANDLE(D), 1, 400, base + 1536, (u32[]){ E }, 1);
	builder_object(&b, HANDLE(E), 1, 500, base + 2048, (u32[]){ D }, 1);
	builder_row(&b, TAGHEAP_DUMP_ENTRIES, "top", TAGHEAP_ENTRY_OBJECT, A);
	if (second_root)
		builder_row(&b, TAGHEAP_DUMP_ROOTS, NULL, TAGHEAP_DUMP_STACK, D, WORKER, 1, 2, 3);
	for (u32 i = 0; i < notes; i++) {
		builder_object(&b, HANDLE(FIRST_NEW + i), 2, 16, base + 3072 + 16 * i, NULL, 0);
		builder_row(&b, TAGHEAP_DUMP_ROOTS, NULL, TAGHEAP_DUMP_PIN, FIRST_NEW + i, WORKER,
			    0, 0, 0);
	}
	return store(&b);
}

TEST(retained_sizes_are_exact)
{
	static const char *const expected[][3] = {
		{ "0x100000001", "1500", "global 'top'" },
		{ "0x100000004", "900", "0x100000001" },
		{ "0x100000005", "500", "0x100000004" },
		{ "0x100000003", "300", "0x100000001" },
		{ "0x100000002", "200", "0x100000001" },
	};

	ASSERT_EQ(0, tagheap("retained", "--json", diamond(false, 0, 0)));
	EXPECT_AT("/roots/0/retained_bytes", "1500");
	for (int i = 0; i < ARRAY_SIZE(expected); i++) {
		EXPECT_AT(format_label("/objects/%d/object", i).text, expected[i][0]);
		EXPECT_AT(format_label("/objects/%d/retained_bytes", i).text, expected[i][1]);
		EXPECT_AT(format_label("/objects/%d/kept_by", i).text, expected[i][2]);
	}

	ASSERT_EQ(0, tagheap("retained", "--json", diamond(true, 0, 0)));
	EXPECT_AT("/objects/0/kept_by", "several roots");
	EXPECT_AT("/objects/1/object", "0x100000001");
	EXPECT_AT("/objects/1/retained_bytes", "600");
	EXPECT_AT("/roots/1/retained_bytes", "0");
}

TEST(retained_picks_the_largest_of_a_type)
{
	const char *dump = diamond(false, 0, 10);

	ASSERT_EQ(0, tagheap("retained", "--json", "--top=1", dump));
	EXPECT_AT("/objects/0/retained_bytes", "1500");
	EXPECT_AT("/objects/1", "none");
	ASSERT_EQ(0, tagheap("retained", "-n2", "--type=note", dump));
	EXPECT_SHOWS("0x100000007  note   16 B  worker[412] pin\n... and 8 more");
	EXPECT_EQ(1, tagheap("retained", "--type=nope", dump));
	EXPECT_SHOWS("no type 'nope'");
	EXPECT_EQ(EXIT_USAGE, tagheap("retained", "--top=100001", dump));
}

TEST(path_shows_every_root)
{
	const char *dump = diamond(true, 0, 1);

	ASSERT_EQ(0, tagheap("path", dump, "0x100000004"));
	EXPECT_SHOWS("node 0x100000004 (400 B) is kept alive by 2 roots.\n"
		     "\nworker[412] stack 1 frame 2 place 3\n"
		     "  -> node 0x100000004 (400 B)\n"
		     "\nglobal 'top'\n"
		     "  -> node 0x100000001 (100 B), slot 1\n"
		     "  -> node 0x100000003 (300 B), slot 0\n"
		     "  -> node 0x100000004 (400 B)\n");
	ASSERT_EQ(0, tagheap("path", "--json", "--top=1", dump, "4294967301"));
	EXPECT_AT("/total_roots", "2");
	EXPECT_AT("/paths/0/pid", "412");
	EXPECT_AT("/paths/0/steps/1/offset", "2048");
	EXPECT_AT("/paths/1", "none");

	EXPECT_EQ(1, tagheap("path", dump, "0x100000009"));
	EXPECT_SHOWS("no object 0x100000009");
	EXPECT_EQ(1, tagheap("path", dump, "0x300000004"));
	EXPECT_SHOWS("but 0x100000004 in its place");
	EXPECT_EQ(EXIT_USAGE, tagheap("path", dump, "D"));
}

TEST(a_long_path_is_shown_by_its_ends)
{
	struct builder b = {};
	const char *dump;

	begin(&b, 1, 1);
	builder_row(&b, TAGHEAP_DUMP_ROOTS, NULL, TAGHEAP_DUMP_EXPORT, 2, COLLECTOR);
	for (u32 index = 1; index <= 1001; index++)
		builder_object(&b, index, 1, 1, 0, (u32[]){ index + 1 }, 1);
	dump = store(&b);

	ASSERT_EQ(0, tagheap("path", "--steps=3", dump, "1001"));
	EXPECT_SHOWS("dma-buf\n  -> node 0x2 (1 B), slot 0\n  -> node 0x3 (1 B), slot 0\n"
		     "     ... through 997 more; see --steps\n  -> node 0x3e9 (1 B)\n");
	ASSERT_EQ(0, tagheap("path", "--steps=3", dump, "4"));
	EXPECT_SHOWS("0x3 (1 B), slot 0\n  -> node 0x4 (1 B)\n");
	ASSERT_EQ(0, tagheap("path", dump, "1"));
	EXPECT_SHOWS("is garbage");
	ASSERT_EQ(0, tagheap("retained", dump));
	EXPECT_SHOWS("Roots reach 1,000 objects (1000 B). Garbage: 1 object (1 B).");
}

TEST(diff_ignores_compaction)
{
	const char *old = diamond(true, MiB(1), 0), *new = diamond(true, 0, 10);

	ASSERT_EQ(0, tagheap("diff", "--json", old, new));
	EXPECT_AT("/objects/appeared_count", "10");
	EXPECT_AT("/objects/vanished_count", "0");
	EXPECT_AT("/blocks/appeared_count", "0");
	EXPECT_AT("/blocks/vanished_count", "0");
	EXPECT_AT("/types/0/type", "note");
	EXPECT_AT("/types/0/change_bytes", "160");
	EXPECT_AT("/types/0/appeared_example", "0x10000000f");
	EXPECT_AT("/types/1", "none");
	EXPECT_AT("/owners/0/owner", "worker[412]");
	EXPECT_AT("/owners/1", "none");

	ASSERT_EQ(0, tagheap("diff", new, old));
	EXPECT_SHOWS("is the later dump");
	EXPECT_SHOWS("Vanished: 0 blocks (0 B) and 10 objects (160 B).");
	EXPECT_SHOWS("-160 B");
}

/* A block, a cache's slab of four, a hole, and an unreachable object. */
static const char *blocks(u64 created, u64 bytes, u64 free, u64 handle)
{
	struct builder b = {};

	begin(&b, created, 1);
	builder_row(&b, TAGHEAP_DUMP_CACHES, "frames", WORKER, 1);
	builder_row(&b, TAGHEAP_DUMP_BLOCKS, NULL, 0, 4096, TAGHEAP_DUMP_USED, WORKER, 0, bytes, 1,
		    0, 0);
	builder_row(&b, TAGHEAP_DUMP_BLOCKS, NULL, 0, 1024, TAGHEAP_DUMP_SLAB, WORKER, 0, 256, 4,
		    free, 1);
	builder_row(&b, TAGHEAP_DUMP_BLOCKS, NULL, 0, 8192, TAGHEAP_DUMP_HOLE, 0, 0, 0, 0, 0, 0);
	builder_object(&b, handle, 1, 240, 0, NULL, 0);
	return store(&b);
}

TEST(histogram_counts_by_type_cache_and_owner)
{
	ASSERT_EQ(0, tagheap("histogram", "--json", blocks(1, 3088, 0x1, 1)));
	EXPECT_AT("/blocks/count", "4");
	EXPECT_AT("/holes/largest", "8192");
	EXPECT_AT("/types/0/bytes", "240");
	EXPECT_AT("/caches/0/cache", "frames");
	EXPECT_AT("/caches/0/bytes", "768");
	EXPECT_AT("/caches/0/share", "0.187500");
	EXPECT_AT("/owners/0/bytes", "3856");
	EXPECT_AT("/owners/1/owner", "(garbage)");

	ASSERT_EQ(0, tagheap("histogram", "--top=1", diamond(true, 0, 2)));
	EXPECT_SHOWS("Live: 0 blocks (0 B) and 7 objects");
	EXPECT_SHOWS("(several)       -      2  900 B  58.7%\n... and 2 more");
}

TEST(diff_tells_blocks_and_generations_apart)
{
	const char *old = blocks(1, 2048, 0xc, 1);

	ASSERT_EQ(0, tagheap("diff", "--json", old, blocks(1, 4096, 0x1, HANDLE(1))));
	EXPECT_AT("/caches/0/appeared_count", "2");
	EXPECT_AT("/caches/0/vanished_count", "1");
	EXPECT_AT("/owners/0/change_bytes", "2304");
	EXPECT_AT("/blocks/appeared_count", "3");
	EXPECT_AT("/types/0/appeared_count", "1");
	EXPECT_AT("/types/0/change_count", "0");

	ASSERT_EQ(0, tagheap("diff", "--json", old, old));
	EXPECT_AT("/owners/0", "none");
	ASSERT_EQ(0, tagheap("diff", "--json", old, blocks(2, 2048, 0xc, 1)));
	EXPECT_SHOWS("two heaps");
	EXPECT_AT("/blocks/vanished_count", "3");
	EXPECT_AT("/blocks/change_bytes", "0");
}

static const char *named(const char *name)
{
	struct builder b = {};

	builder_row(&b, TAGHEAP_DUMP_HEAP, name, 1, 0, 0, 1);
	builder_row(&b, TAGHEAP_DUMP_OWNERS, name, 1, TAGHEAP_DUMP_CLIENT, 5);
	builder_row(&b, TAGHEAP_DUMP_CACHES, name, 1, 1);
	builder_row(&b, TAGHEAP_DUMP_BLOCKS, NULL, 0, 64, TAGHEAP_DUMP_SLAB, 1, 0, 16, 4, 0, 1);
	builder_row(&b, TAGHEAP_DUMP_TYPES, name, 1);
	builder_row(&b, TAGHEAP_DUMP_ENTRIES, name, TAGHEAP_ENTRY_OBJECT, 1);
	builder_row(&b, TAGHEAP_DUMP_ROOTS, NULL, TAGHEAP_DUMP_PIN, 1, 1);
	builder_object(&b, 1, 1, 16, 0, NULL, 0);
	return store(&b);
}

static size_t occurrences(const char *text)
{
	size_t count = 0;

	for (const char *found = output; (found = strstr(found, text)); found++)
		count++;
	return count;
}

TEST(names_stay_text)
{
	/* As stored, as printed, and as a reader of JSON gets it. */
	static const char *const names[][3] = {
		{ "<a href=\"x\">%s%n'", "<a href=\"x\">%s%n'", "<a href=\"x\">%s%n'" },
		{ "a\033[2J\n\tb", "a\\x1b[2J\\x0a\\x09b", "a\033[2J\n\tb" },
		{ "\377\233c", "\\xff\\x9bc", "\\xff\\x9bc" },
		{ "\u202e!", "\\xe2\\x80\\xae!", "\u202e!" },
		{ "\u5806\u043a\u0443", "\u5806\u043a\u0443", "\u5806\u043a\u0443" },
	};
	struct builder b = {};
	const char *empty;

	builder_row(&b, TAGHEAP_DUMP_HEAP, "", 1);
	empty = store(&b);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *dump = named(names[i][0]);
		const struct {
			const char *command, *operands[2], *pointer;
			size_t mentions;
		} runs[] = {
			{ "histogram", { dump }, "/caches/0/cache", 5 },
			{ "retained", { dump }, "/roots/0/name", 6 },
			{ "path", { dump, "1" }, "/paths/1/command", 6 },
			{ "diff", { empty, dump }, "/types/0/type", 5 },
		};

		for (size_t r = 0; r < ARRAY_SIZE(runs); r++) {
			const char *const *operands = runs[r].operands;

			ASSERT_EQ(0, tagheap(runs[r].command, operands[0], operands[1]));
			EXPECT_EQ(runs[r].mentions, occurrences(names[i][1]));
			ASSERT_EQ(0, tagheap(runs[r].command, "--json", operands[0], operands[1]));
			EXPECT_AT(runs[r].pointer, names[i][2]);
			EXPECT_FALSE(strpbrk(output, "\033\t\377") || strstr(output, "\u202e"));
		}
	}
}

/* The module wrote this file. Never make it anew: it stands for the dumps that users have kept. */
TEST(a_dump_of_version_1_opens)
{
	const char *dump = "selftests/fuzz/dump.seeds/version-1.dump";

	ASSERT_EQ(0, tagheap("histogram", dump));
	EXPECT_SHOWS("heap 1 (jobs) at 2027-01-04T12:04:26Z\n"
		     "Live: 5 blocks (6.98 KiB) and 8 objects (5.47 KiB).\n"
		     "Free: 3 holes (45.7 KiB), the largest 42.2 KiB.\n");
	EXPECT_SHOWS("request  worker[143]      3  144 B");
	ASSERT_EQ(0, tagheap("retained", "--json", dump));
	EXPECT_AT("/garbage/bytes", "7");
	EXPECT_AT("/roots/0/name", "top");
	EXPECT_AT("/roots/0/retained_bytes", "600");
	EXPECT_AT("/roots/2/root", "worker[143] stack 1 frame 1 place 0");
	ASSERT_EQ(0, tagheap("path", dump, "0x100000200"));
	EXPECT_SHOWS("dma-buf\n  -> page 0x100000200 (4.00 KiB)\n\n"
		     "worker[143] pin\n  -> list 0x100000300 (0 B), slot 19\n");
}

TEST(a_bad_file_is_named)
{
	const char *good = diamond(false, 0, 0), *cut = diamond(false, 0, 0);
	struct label message = format_label("tagheap: %s: truncated: it has 100 of its ", cut);

	ASSERT_EQ(0, truncate(cut, 100));
	EXPECT_EQ(1, tagheap("histogram", cut));
	EXPECT_SHOWS(message.text);
	EXPECT_EQ(1, tagheap("retained", "--json", cut));
	EXPECT_SHOWS(message.text);
	EXPECT_EQ(1, tagheap("path", cut, "1"));
	EXPECT_SHOWS(message.text);
	EXPECT_EQ(1, tagheap("diff", good, cut));
	EXPECT_SHOWS(message.text);

	ASSERT_TRUE(freopen(good, "r", stdin));
	EXPECT_EQ(0, tagheap("histogram", "-"));
	EXPECT_SHOWS("heap 3 (jobs) at 1970-01-01T00:00:00Z\n");
}

TEST_HARNESS_MAIN
