// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#include "output.h"
#include "progress.h"

void (*before_complaint)(void);

void vcomplain(const char *format, va_list args)
{
	char message[8192];

	vsnprintf(message, sizeof(message), format, args);
	if (before_complaint)
		before_complaint();
	progress_end();
	fflush(stdout);
	fputs("tagheap: ", stderr);
	put_escaped(message, stderr);
	fputc('\n', stderr);
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vcomplain(format, args);
	va_end(args);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vcomplain(format, args);
	va_end(args);
	exit(EXIT_FAILURE);
}

void *must(void *allocated)
{
	if (!allocated)
		die("out of memory");
	return allocated;
}

struct label format_label(const char *format, ...)
{
	struct label label;
	va_list args;

	va_start(args, format);
	vsnprintf(label.text, sizeof(label.text), format, args);
	va_end(args);
	return label;
}

struct label format_bytes(uint64_t bytes)
{
	const char *unit = "KMGTPE";
	double value = bytes / 1024.0;

	if (bytes < 1024)
		return format_label("%" PRIu64 " B", bytes);
	for (; value >= 1023.5; unit++)
		value /= 1024;
	return format_label("%.*f %ciB", (value < 9.995) + (value < 99.95), value, *unit);
}

struct label format_count(uint64_t count)
{
	if (count < 1000)
		return format_label("%" PRIu64, count);
	return format_label("%s,%03" PRIu64, format_count(count / 1000).text, count % 1000);
}

struct label format_counted(uint64_t count, const char *noun)
{
	return format_label("%s %s%s", format_count(count).text, noun, count == 1 ? "" : "s");
}

struct label format_heap(uint32_t id, const char *name)
{
	if (!*name)
		return format_label("heap %u", id);
	return format_label("heap %u (%s)", id, escaped(name).text);
}

struct label format_process(const char *command, uint32_t pid)
{
	return pid ? format_label("%s[%u]", command, pid) : format_label("%s[?]", command);
}

static bool reorders_text(wchar_t c)
{
	return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

size_t next_character(const char *text, wchar_t *character, bool *safe)
{
	size_t length = mbrtowc(character, text, strnlen(text, 4), &(mbstate_t){});

	if (length > 4 || *character > 0x10ffff)
		length = 0;
	*safe = length && iswprint(*character) && !reorders_text(*character);
	return length;
}

/* Show the character at *@text, or else its first byte, in @piece and step over that. */
static void escape_next(const char **text, char piece[static 5])
{
	wchar_t character;
	bool safe;
	int length = next_character(*text, &character, &safe);

	if (safe)
		snprintf(piece, 5, "%.*s", length, *text);
	else
		snprintf(piece, 5, "\\x%02x", (unsigned char)**text);
	*text += safe ? length : 1;
}

void put_escaped(const char *text, FILE *to)
{
	char piece[5];

	while (*text) {
		escape_next(&text, piece);
		fputs(piece, to);
	}
}

struct label escaped(const char *text)
{
	struct label label = {};
	char *end = label.text;

	while (*text && end < label.text + sizeof(label.text) - 8) {
		escape_next(&text, end);
		end += strlen(end);
	}
	strcpy(end, *text ? "..." : "");
	return label;
}

/* The width of as much of *@text as fits @columns, which is stepped over. */
static int measure(const char **text, int columns)
{
	int width = 0;

	while (**text) {
		wchar_t character;
		bool safe;
		size_t length = next_character(*text, &character, &safe);
		int more = safe ? wcwidth(character) : 1;

		if (width + more > columns)
			break;
		width += more;
		*text += length ?: 1;
	}
	return width;
}

int text_width(const char *text)
{
	return measure(&text, INT32_MAX);
}

struct label shortened(const char *text, int columns)
{
	const char *end = text;

	if (text_width(text) <= columns)
		return format_label("%s", text);
	measure(&end, columns - 3);
	return format_label("%.*s...", (int)(end - text), text);
}

int terminal_columns(void)
{
	struct winsize size;

	return !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : 80;
}

bool takes_escapes(int fd)
{
	return isatty(fd) && strcmp(getenv("TERM") ?: "", "dumb");
}

bool use_colour(void)
{
	const char *no_color = getenv("NO_COLOR") ?: "";

	return !no_color[0] && takes_escapes(STDOUT_FILENO);
}

const char *colour(enum colour which)
{
	static const char *const sequences[] = {
		[COLOUR_RESET]	= "\033[0m",
		[COLOUR_BOLD]	= "\033[1m",
		[COLOUR_RED]	= "\033[31m",
		[COLOUR_GREEN]	= "\033[32m",
	};

	return use_colour() ? sequences[which] : "";
}
