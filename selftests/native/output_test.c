// SPDX-License-Identifier: GPL-2.0
/* How the command reads sizes, and shows figures and users' text. */
#include <kernel_shim.h>
#include <kselftest_harness.h>
#include <locale.h>

#include "command.h"
#include "lib/data.h"
#include "report.h"

TEST(sizes)
{
	static const char *const good[] = {
		"67108864", "0x4000000", "64M", "64m", "64MiB", "64mib", "64MB", "64 MiB", "65536k",
		"0.0625G", "67108864B",
	}, *const bad[] = {
		"", "M", "-1", "+1", " 1", "1.5", "1,5M", "1e6", "64X", "64MM", "64iB", "16E",
		"inf", "18446744073709551616", "0.0000001k", "1.2.3M",
	};
	uint64_t bytes;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		EXPECT_TRUE(parse_size(good[i], &bytes) && bytes == MiB(64))
			TH_LOG("'%s'", good[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_FALSE(parse_size(bad[i], &bytes))
			TH_LOG("'%s'", bad[i]);
	}
}

#define EXPECT_LABEL(expected, call) do {	\
	struct label label_ = (call);		\
						\
	EXPECT_STREQ(expected, label_.text);	\
} while (0)

TEST(figures)
{
	EXPECT_LABEL("1023 B", format_bytes(1023));
	EXPECT_LABEL("1.00 KiB", format_bytes(1024));
	EXPECT_LABEL("10.0 KiB", format_bytes(10239));
	EXPECT_LABEL("1.00 MiB", format_bytes(MiB(1) - 1));
	EXPECT_LABEL("16.0 EiB", format_bytes(U64_MAX));
	EXPECT_LABEL("1,000,001", format_count(1000001));
	EXPECT_LABEL("1 hole", format_counted(1, "hole"));
	EXPECT_LABEL("0 holes", format_counted(0, "hole"));
}

TEST(names_stay_text)
{
	ASSERT_NE(NULL, setlocale(LC_CTYPE, "C.UTF-8"));
	EXPECT_LABEL("<a href=\"x\">%s\u5806", escaped("<a href=\"x\">%s\u5806"));
	EXPECT_LABEL("\\x1b[2J\\x0a\\x7f", escaped("\033[2J\n\177"));
	EXPECT_LABEL("\\xc2\\x9b", escaped("\xc2\x9b"));
	EXPECT_LABEL("\\xe2\\x80\\xaez", escaped("\xe2\x80\xaez"));
	EXPECT_LABEL("\\xff\\xed\\xa0\\x80\\xe5\\xa0", escaped("\xff\xed\xa0\x80\xe5\xa0"));
	EXPECT_LABEL("\u5806\u5806...", shortened("\u5806\u5806\u5806\u5806\u5806", 8));
}

TEST(tables_fit_and_line_up)
{
	static const struct column columns[] = {
		{ "NAME", "name", CELL_TEXT },
		{ "CHANGE", "change", CELL_BYTES_CHANGE },
		{},
	};
	struct json_object *rows = new_array(), *row;
	char text[256];
	FILE *to = fmemopen(text, sizeof(text), "w");

	ASSERT_NE(NULL, setlocale(LC_CTYPE, "C.UTF-8"));
	row = add_row(rows);
	set_text(row, "name", "\u5806\t");
	set_signed(row, "change", -2048);
	row = add_row(rows);
	set_text(row, "name", "a name that is too long");
	set_signed(row, "change", 5);
	add_row(rows);
	sort_rows(rows, "change");
	write_table(to, rows, columns, 21);
	fclose(to);
	json_object_put(rows);
	EXPECT_STREQ("NAME           CHANGE\n"
		     "a name ...       +5 B\n"
		     "-                   -\n"
		     "\u5806\\x09      -2.00 KiB\n", text);
}

TEST_HARNESS_MAIN
