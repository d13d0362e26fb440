/* SPDX-License-Identifier: GPL-2.0 */
/* Errors, colour, and users' text and figures as a person reads them. */
#ifndef _TAGHEAP_OUTPUT_H
#define _TAGHEAP_OUTPUT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* "tagheap: ..." on standard error. The whole message is escaped, so pass names as they are. */
__attribute__((format(printf, 1, 0))) void vcomplain(const char *format, va_list args);
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);
_Noreturn __attribute__((format(printf, 1, 2))) void die(const char *format, ...);

/* If set, this runs first, to make the message visible. */
extern void (*before_complaint)(void);

/* Returns what an allocator returned, unless that is NULL. */
void *must(void *allocated);

/* A short string, returned by value: printf("%s", format_bytes(n).text). */
struct label {
	char text[320];
};

__attribute__((format(printf, 1, 2))) struct label format_label(const char *format, ...);
struct label format_bytes(uint64_t bytes);	/* 1.50 MiB */
struct label format_count(uint64_t count);	/* 1,500 */
struct label format_counted(uint64_t count, const char *noun);	/* 1 hole, 2 holes */
struct label format_heap(uint32_t id, const char *name);	/* heap 3 (frames), escaped */
struct label format_process(const char *command, uint32_t pid);	/* worker[412], not escaped */

/*
 * Users' text must pass through one of these. UTF-8 stays; control bytes, broken
 * sequences and marks that reorder a line become \xNN. A label holds any name whole.
 */
void put_escaped(const char *text, FILE *to);
struct label escaped(const char *text);

/* Bytes in the character at @text, or 0 if they are not UTF-8; says if it is safe to show. */
size_t next_character(const char *text, wchar_t *character, bool *safe);

/* The terminal columns that escaped text takes, and that text cut to @columns with "...". */
int text_width(const char *text);
struct label shortened(const char *text, int columns);

/* Of standard output; 80 if that is not a terminal. */
int terminal_columns(void);

/* Whether @fd is a terminal that obeys escape sequences. */
bool takes_escapes(int fd);

enum colour {
	COLOUR_RESET,
	COLOUR_BOLD,
	COLOUR_RED,
	COLOUR_GREEN,
};

/* Whether standard output takes colour, and the escape sequence for one or else "". */
bool use_colour(void);
const char *colour(enum colour which);

#endif /* _TAGHEAP_OUTPUT_H */
