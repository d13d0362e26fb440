/* SPDX-License-Identifier: GPL-2.0 */
/* How a command joins the tool, and reads its command line. */
#ifndef _TAGHEAP_COMMAND_H
#define _TAGHEAP_COMMAND_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define EXIT_USAGE 2

/* The headings of "tagheap --help". */
enum command_group {
	GROUP_LOOK,
	GROUP_MANAGE,
	GROUP_DUMP,
	GROUP_TRACE,
	NR_GROUPS,
};

/**
 * struct command - a subcommand
 * @name: as typed
 * @group: where --help lists it
 * @operands: for the usage line, such as "HEAP FILE"
 * @least: fewest operands
 * @most: most operands; INT_MAX for any number
 * @runs_program: options end at the first operand
 * @summary: a phrase of up to 64 columns
 * @details: whole lines for its --help, or NULL
 * @examples: whole lines, each indented by two spaces
 * @run: starts with parse_options(), and returns the exit status
 */
struct command {
	const char *name;
	enum command_group group;
	const char *operands;
	int least;
	int most;
	bool runs_program;
	const char *summary;
	const char *details;
	const char *examples;
	int (*run)(int argc, char **argv);
};

/* The linker gathers the table, so a command needs no mention outside its own file. */
#define REGISTER_COMMAND(definition)					\
	static const struct command *const definition##_entry		\
	__attribute__((used, section("tagheap_commands"))) = &(definition)

enum option_type {
	OPTION_FLAG,
	OPTION_TEXT,
	OPTION_SIZE,
	OPTION_NUMBER,
	OPTION_CHOICE,
};

/* Made by the macros below. An array of them ends with {}. */
struct option_spec {
	enum option_type type;
	char letter;			/* or 0 */
	const char *name;
	const char *argument;
	const char *help;
	union {
		bool *flag;
		const char **text;
		uint64_t *number;
		int *choice;
	};
	const char *const *choices;	/* ends with NULL */
};

#define OPT_FLAG(l, name, to, help)	 { OPTION_FLAG, l, name, NULL, help, .flag = (to) }
#define OPT_TEXT(l, name, arg, to, help) { OPTION_TEXT, l, name, arg, help, .text = (to) }
#define OPT_SIZE(l, name, to, help)	 { OPTION_SIZE, l, name, "BYTES", help, .number = (to) }
#define OPT_NUMBER(l, name, to, help)	 { OPTION_NUMBER, l, name, "N", help, .number = (to) }
#define OPT_CHOICE(l, name, arg, to, list, help) \
	{ OPTION_CHOICE, l, name, arg, help, .choice = (to), .choices = (list) }
#define OPT_JSON(to)			 OPT_FLAG(0, "json", to, "print JSON")

#define DEFAULT_ROWS 20
#define OPT_TOP(to, what) OPT_NUMBER('n', "top", to, "show at most N " what " (default 20)")

/* Returns the operands, ended by NULL. Exits after --help or a mistake. */
char **parse_options(int argc, char **argv, const struct option_spec *options);

/* 4096, 64M, 64MiB, 64m or 1.5G; every unit is a power of 1024. */
bool parse_size(const char *text, uint64_t *bytes);
/* Decimal, or hexadecimal after 0x. */
bool parse_number(const char *text, uint64_t *number);

_Noreturn __attribute__((format(printf, 1, 2))) void usage_error(const char *format, ...);

/* All of the tool. */
int run_command(int argc, char **argv);

#endif /* _TAGHEAP_COMMAND_H */
