// SPDX-License-Identifier: GPL-2.0
/*
 * The files of docs/debugfs.md that every heap has.
 *
 * Needs: CONFIG_DEBUG_FS
 */
#include <fcntl.h>
#include <glob.h>
#include <regex.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "lib/fixture.h"

#define AWKWARD		"a \"b\"\\\n\033[2J\303\251"
#define ESCAPED		"\"a \\x22b\\x22\\x5c\\x0a\\x1b[2J\\xc3\\xa9\""

HEAP_FIXTURE(files, .minimum = MiB(2), .limit = MiB(2));

/* A file's text with one space between columns, and none at the start of a line. */
static char *squeezed(__u32 heap, const char *file)
{
	char *text = debugfs_read(heap, file), *to = text;

	must(text ? 0 : -errno);
	for (const char *from = text; *from; from++)
		if (*from != ' ' || (to > text && !strchr("\n ", to[-1])))
			*to++ = *from;
	*to = '\0';
	return text;
}

static __printf(1, 2) char *format(const char *template, ...)
{
	va_list args;
	char *text;

	va_start(args, template);
	must(vasprintf(&text, template, args));
	va_end(args);
	return text;
}

/* Whether all of @text matches an extended regular expression. */
static bool matches(const char *text, const char *pattern)
{
	regex_t regex;

	must(-regcomp(&regex, format("^%s$", pattern), REG_EXTENDED | REG_NOSUB));
	if (!regexec(&regex, text, 0, NULL, 0))
		return true;
	fprintf(stderr, "# seen:\n%s# expected:\n%s", text, pattern);
	return false;
}

#define EXPECT_FILE(file, ...) \
	EXPECT_TRUE(matches(squeezed(self->heap.id, file), format(__VA_ARGS__)))
#define EXPECT_PART(heap, file, ...) \
	EXPECT_NE(NULL, strstr(squeezed(heap, file), format(__VA_ARGS__))) \
		TH_LOG("%s", squeezed(heap, file))

TEST_F(files, open_under_lockdown_and_show_no_kernel_address)
{
	glob_t found;

	must(dev_cache_alloc(FD, must(dev_cache_create(FD, "cache", 64, 0)), 0));
	dev_alloc(FD, MiB(4), 0, 0);
	ASSERT_EQ(0, glob(format(DEBUGFS_ROOT "/%u/*", self->heap.id), 0, NULL, &found));
	ASSERT_EQ(0, glob(DEBUGFS_ROOT "/heaps", GLOB_APPEND, NULL, &found));
	EXPECT_LE(7, found.gl_pathc);

	for (char **path = found.gl_pathv; *path; path++) {
		char *text = file_read("%s", *path);
		struct stat status;

		must(stat(*path, &status));
		EXPECT_EQ(S_IFREG | 0444, status.st_mode);
		ASSERT_NE(NULL, text);
		EXPECT_EQ(NULL, strstr(text, "ffff"));
		EXPECT_EQ(NULL, strstr(text, "18446"));
	}
}

TEST_F(files, heaps)
{
	struct tagheap_open how = {
		.name = AWKWARD, .flags = TAGHEAP_CREATE | TAGHEAP_CONTIGUOUS, .limit = MiB(1)
	};
	struct client named;

	must(client_open(&named, how));
	EXPECT_PART(named.id, "../heaps", "id kind uid clients capacity limit name\n");
	EXPECT_PART(named.id, "../heaps", "\n%u default 0 1 2097152 2097152 \"\"\n", self->heap.id);
	EXPECT_PART(named.id, "../heaps", "\n%u contiguous 0 1 0 1048576 %s\n", named.id, ESCAPED);
	EXPECT_PART(named.id, "stats", "name %s\n", ESCAPED);
	must(dev_unlink(AWKWARD));
}

TEST_F(files, stats)
{
	struct tagheap_stats stats;
	__u32 id = self->heap.id;

	EXPECT_PART(id, "stats", "\nfragmentation 0.000\n");
	must(dev_alloc(FD, KiB(256), 0, 0));
	must(dev_alloc(FD, 100, 0, 0));
	must(dev_alloc(FD, dev_stats(FD).free - KiB(768), 0, 0));
	must(dev_free(FD, 0));
	dev_alloc(FD, MiB(1), 0, 0);

	stats = dev_stats(FD);
#define EXPECT_FIGURE(key) EXPECT_EQ(stats.key, debugfs_figure(id, "stats", #key))
	EXPECT_FIGURE(clients);
	EXPECT_FIGURE(limit);
	EXPECT_FIGURE(minimum);
	EXPECT_FIGURE(capacity);
	EXPECT_FIGURE(used);
	EXPECT_FIGURE(free);
	EXPECT_FIGURE(overhead);
	EXPECT_FIGURE(largest_free);
	EXPECT_FIGURE(blocks);
	EXPECT_FIGURE(holes);
	EXPECT_FIGURE(slabs);
	EXPECT_FIGURE(ranges);
	EXPECT_FIGURE(bookkeeping);
	EXPECT_FIGURE(peak_footprint);
	EXPECT_FIGURE(searches);
	EXPECT_FIGURE(visits);
	EXPECT_FIGURE(refusals);
	EXPECT_PART(id, "stats", "\nkind default\n");
	EXPECT_PART(id, "stats", "\npolicy segregated\n");
	EXPECT_PART(id, "stats", "\nfragmentation 0.250\n");

	must(dev_alloc(FD, KiB(768), 0, 0));
	must(dev_alloc(FD, KiB(256), 0, 0));
	EXPECT_PART(id, "stats", "\nfragmentation 0.000\n");
}

TEST(freelists_under_each_policy)
{
	for (__u32 policy = 0; policy <= TAGHEAP_IMPLICIT; policy++) {
		struct tagheap_open how = { .policy = policy, .minimum = MiB(2), .limit = MiB(2) };
		struct client heap;

		must(client_open(&heap, how));
		for (int i = 0; i < 16; i++)
			must(dev_alloc(heap.fd, KiB(64), 0, 0));
		for (int i = 0; i < 5; i++)
			must(dev_free(heap.fd, KiB(64) * (i < 4 ? 2 * i : 7)));
		EXPECT_STREQ("from to holes bytes\n"
			     "65536 67568 3 196608\n"
			     "131072 135152 1 131072\n"
			     "1048576 1081328 1 1048576\n", squeezed(heap.id, "freelists"));
	}
}

TEST_F(files, slabs)
{
	int cache = must(dev_cache_create(FD, "nodes", 200, 64));

	must(dev_cache_create(FD, "unused", 5000, 0));
	for (int i = 0; i < 3; i++)
		must(dev_alloc(FD, 60, 0, 0));
	must(dev_cache_alloc(FD, cache, 0));
	EXPECT_FILE("slabs", "client size align live capacity bytes name\n"
			     "[0-9]+ 64 16 3 [0-9]+ [0-9]+ \"\"\n"
			     "[0-9]+ 256 64 1 [0-9]+ [0-9]+ \"nodes\"\n"
			     "[0-9]+ 5008 16 0 0 0 \"unused\"\n");

	must(dev_cache_create(FD, AWKWARD, 16, 0));
	EXPECT_PART(self->heap.id, "slabs", " 16 16 0 0 0 %s\n", ESCAPED);
}

TEST_F(files, clients)
{
	struct client reader;

	must(dev_alloc(FD, 8000, 0, 0));
	must(dev_alloc(FD, 4000, 0, 0));
	must(dev_alloc(FD, 2000, 0, TAGHEAP_SHARED));
	must(dev_quota(FD, KiB(100)));
	must(prctl(PR_SET_NAME, AWKWARD));
	must(client_attach(&reader, must(dev_descriptor(FD, TAGHEAP_READ_ONLY))));

	EXPECT_PART(reader.id, "clients", "id kind pid held pinned used blocks quota command\n");
	EXPECT_PART(reader.id, "clients", " shared 0 2000 0 2000 1 none \"\"\n");
	EXPECT_PART(reader.id, "clients", " writer %d 12000 0 12000 2 102400 \"debugfs_test\"\n",
		    getpid());
	EXPECT_PART(reader.id, "clients", " reader %d 0 0 0 0 none %s\n", getpid(), ESCAPED);

	client_close(&reader);
	EXPECT_EQ(NULL, strstr(squeezed(reader.id, "clients"), "reader"));
}

#define FAILURES_HEADER "age_ms pid bytes align largest_free free cause command\n"

TEST_F(files, failures_name_each_cause)
{
	EXPECT_FILE("failures", FAILURES_HEADER);
	for (int i = 0; i < 4; i++)
		must(dev_alloc(FD, KiB(512), 0, 0));
	must(prctl(PR_SET_NAME, "needy"));
	dev_alloc(FD, 100, 64, 0);
	must(dev_free(FD, 0));
	must(dev_free(FD, MiB(1)));
	dev_alloc(FD, MiB(1), 0, 0);
	must(dev_quota(FD, MiB(1)));
	dev_alloc(FD, 5000, 0, 0);

	EXPECT_FILE("failures", FAILURES_HEADER
		    "[0-9]+ %1$d (100|128) 64 0 0 limit \"needy\"\n"
		    "[0-9]+ %1$d 1048576 16 524288 1048576 fragmentation \"needy\"\n"
		    "[0-9]+ %1$d 5000 16 524288 1048576 quota \"needy\"\n", getpid());
}

TEST_F(files, failures_are_the_last_sixteen)
{
	for (int i = 0; i < 40; i++)
		dev_alloc(FD, 3000000 + i, 0, 0);
	EXPECT_FILE("failures", FAILURES_HEADER
		    "[0-9]+ [0-9]+ 3000024 ([^\n]*\n){15}[0-9]+ [0-9]+ 3000039 [^\n]*\n");
}

/* The cells of a heap's map, without the heading and the offsets; and the size of one. */
static char *map_cells(__u32 heap, __u64 *cell_bytes)
{
	char *text = debugfs_read(heap, "map"), *cells = calloc(1, strlen(text)), *line;

	*cell_bytes = strtoull(strpbrk(strsep(&text, "\n"), "0123456789"), NULL, 10);
	strsep(&text, "\n");
	while ((line = strsep(&text, "\n")) && *line) {
		must(strlen(line) < 80 ? 0 : -E2BIG);
		must(strtoull(line, &line, 16) == strlen(cells) * *cell_bytes ? 0 : -ERANGE);
		strncat(cells, line + 2, strcspn(line + 2, "|"));
	}
	return cells;
}

TEST_F(files, map_shows_each_state)
{
	__u64 cell;
	char *cells = map_cells(self->heap.id, &cell);

	ASSERT_EQ(MiB(2) / cell, strlen(cells));
	EXPECT_EQ(strlen(cells), strspn(cells, "."));

	must(dev_alloc(FD, 8 * cell + cell / 4, 0, 0));
	must(dev_alloc(FD, 3 * cell + cell * 3 / 4, 16 * cell, 0));
	must(dev_cache_alloc(FD, must(dev_cache_create(FD, "wide", 32 * cell, 32 * cell)), 0));
	cells = map_cells(self->heap.id, &cell);
	cells[66] = '\0';
	EXPECT_STREQ("########-.......###+............ssssssssssssssssssssssssssssssss..", cells);
}

TEST(map_of_a_large_heap_with_a_gap)
{
	struct client heap;
	char *cells;
	__u64 cell;

	must(client_create(&heap, 0));
	EXPECT_STREQ("", map_cells(heap.id, &cell));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(i * MiB(8), dev_alloc(heap.fd, MiB(8), 0, 0));
	must(dev_free(heap.fd, MiB(8)));
	must(dev_trim(heap.fd));

	cells = map_cells(heap.id, &cell);
	EXPECT_GE(32 * 64, strlen(cells));
	EXPECT_EQ(MiB(8) / cell, strspn(cells, "#"));
	EXPECT_EQ(MiB(8) / cell, strspn(cells + MiB(8) / cell, " "));
	EXPECT_EQ(MiB(8) / cell, strspn(cells + MiB(16) / cell, "#"));
}

/* The walk lets go of the lock on its way, and finds its place again. */
TEST(freelists_of_many_holes)
{
	static struct tagheap_op ops[3000];
	struct client heap;

	must(client_create(&heap, ARRAY_SIZE(ops) * KiB(1) + KiB(8)));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		ops[i] = (struct tagheap_op){ TAGHEAP_OP_ALLOC, .bytes = KiB(1) };
	must(dev_batch(heap.fd, ops, ARRAY_SIZE(ops), NULL));
	for (size_t i = 0; i < ARRAY_SIZE(ops) / 2; i++)
		ops[i] = (struct tagheap_op){ TAGHEAP_OP_FREE, .offset = ops[2 * i].offset };
	must(dev_batch(heap.fd, ops, ARRAY_SIZE(ops) / 2, NULL));
	EXPECT_PART(heap.id, "freelists", "\n1024 1040 1500 1536000\n");
}

/* Each read of a table longer than a page finds its place again. */
TEST_F(files, long_table_has_every_row_once)
{
	char *text;

	for (int i = 0; i < 200; i++)
		must(dev_cache_create(FD, format("cache number %d", i), 16, 0));
	text = squeezed(self->heap.id, "slabs");
	strsep(&text, "\n");
	for (int i = 0; i < 200; i++)
		ASSERT_STREQ(format("\"cache number %d\"", i), strchrnul(strsep(&text, "\n"), '"'));
	EXPECT_STREQ("", text);
}

TEST(open_file_does_not_keep_its_heap)
{
	struct client heap;
	char byte;
	int fd;

	must(client_create(&heap, 0));
	fd = must(open(format(DEBUGFS_ROOT "/%u/stats", heap.id), O_RDONLY));
	ASSERT_EQ(1, read(fd, &byte, 1));
	client_close(&heap);
	EXPECT_TRUE(eventually(access(format(DEBUGFS_ROOT "/%u", heap.id), F_OK)));
	EXPECT_EQ(-EIO, or_errno(pread(fd, &byte, 1, 0)));
}

TEST_HARNESS_MAIN
