// SPDX-License-Identifier: GPL-2.0
/* The command table, option parsing and --help. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "output.h"

#define LONG_ONLY	256	/* getopt's value for an option with no letter, plus its index */

/* The linker defines these, unless no command is linked in. */
#define SECTION_EDGE(name, symbol) \
	extern const struct command *const name[] __asm__(symbol) __attribute__((weak))
SECTION_EDGE(commands, "__start_tagheap_commands");
SECTION_EDGE(commands_end, "__stop_tagheap_commands");

static const struct command *current;

void usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vcomplain(format, args);
	va_end(args);
	fprintf(stderr, "Try 'tagheap %s%s--help'.\n", current ? current->name : "",
		current ? " " : "");
	exit(EXIT_USAGE);
}

bool parse_number(const char *text, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*text) && !*end && !errno;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	long double value;
	static const char units[] = "kmgtpe";
	size_t digits = strspn(text, "0123456789.");
	const char *unit;
	char *end;

	if (parse_number(text, bytes))
		return true;
	value = strtold(text, &end);
	if (!digits || end != text + digits)
		return false;

	end += *end == ' ';
	unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
	if (unit) {
		value *= 1ULL << 10 * (unit - units + 1);
		end += tolower((unsigned char)end[1]) == 'i' ? 2 : 1;
	}
	if ((*end && strcasecmp(end, "b")) || value >= 0x1p64L)
		return false;
	*bytes = value;
	/* Only a unit can be divided, and what is not 0 must not become 0. */
	return *bytes == value || (unit && *bytes);
}

static void print_option(char letter, const char *name, const char *argument, const char *help)
{
	int width = printf(letter ? "  -%c, " : "      ", letter);

	width += printf("--%s %s", name, argument ?: "");
	printf("%*s %s\n", width < 24 ? 24 - width : 0, "", help);
}

static void print_command_help(const struct option_spec *options)
{
	printf("Usage: tagheap %s [OPTION]...%s%s\n%c%s.\n", current->name,
	       current->operands ? " " : "", current->operands ?: "",
	       toupper(current->summary[0]), current->summary + 1);
	if (current->details)
		printf("\n%s", current->details);
	printf("\nOptions:\n");
	for (const struct option_spec *o = options; o->name; o++)
		print_option(o->letter, o->name, o->argument, o->help);
	print_option('h', "help", NULL, "show this help");
	printf("\nExamples:\n%s", current->examples);
}

static int parse_choice(const struct option_spec *option, const char *text)
{
	char list[256] = "";

	for (int i = 0; option->choices[i]; i++) {
		size_t length = strlen(list);

		if (!strcasecmp(text, option->choices[i]))
			return i;
		snprintf(list + length, sizeof(list) - length, " %s", option->choices[i]);
	}
	usage_error("--%s: '%s' is not one of:%s", option->name, text, list);
}

static void set_option(const struct option_spec *option, const char *text)
{
	switch (option->type) {
	case OPTION_FLAG:
		*option->flag = true;
		break;
	case OPTION_TEXT:
		*option->text = text;
		break;
	case OPTION_SIZE:
		if (!parse_size(text, option->number))
			usage_error("--%s: '%s' is not a size such as 4096, 64M or 1.5GiB",
				    option->name, text);
		break;
	case OPTION_NUMBER:
		if (!parse_number(text, option->number))
			usage_error("--%s: '%s' is not a whole number", option->name, text);
		break;
	case OPTION_CHOICE:
		*option->choice = parse_choice(option, text);
		break;
	}
}

static void read_options(int argc, char **argv, const struct option_spec *options, size_t count)
{
	struct option *longs = must(calloc(count + 2, sizeof(*longs)));
	char *letters = must(calloc(count + 2, 2));
	char *end = stpcpy(letters, current->runs_program ? "+:h" : ":h");
	int key;

	for (size_t i = 0; i < count; i++) {
		const struct option_spec *o = &options[i];

		longs[i] = (struct option){ o->name, !!o->argument, NULL,
					    o->letter ?: LONG_ONLY + i };
		if (o->letter)
			end += sprintf(end, "%c%s", o->letter, o->argument ? ":" : "");
	}
	longs[count] = (struct option){ "help", no_argument, NULL, 'h' };

	optind = 0;
	while ((key = getopt_long(argc, argv, letters, longs, NULL)) != -1) {
		if (key == 'h') {
			print_command_help(options);
			exit(EXIT_SUCCESS);
		}
		if (key == ':')
			usage_error("%s needs a value", argv[optind - 1]);
		if (key == '?' && optopt && optopt < LONG_ONLY && !strchr(letters, optopt))
			usage_error("unknown option '-%c'", optopt);
		if (key == '?')
			usage_error("unknown option '%s'", argv[optind - 1]);
		for (size_t i = 0; i < count; i++)
			if (longs[i].val == key)
				set_option(&options[i], optarg);
	}
	free(letters);
	free(longs);
}

char **parse_options(int argc, char **argv, const struct option_spec *options)
{
	size_t count = 0;

	while (options[count].name)
		count++;
	read_options(argc, argv, options, count);
	if (argc - optind < current->least)
		usage_error("%s needs %s", current->name, current->operands);
	if (argc - optind > current->most)
		usage_error("unexpected '%s'", argv[optind + current->most]);
	return argv + optind;
}

/* The command that follows @name in the alphabet, or NULL. */
static const struct command *command_after(const char *name)
{
	const struct command *next = NULL;

	for (const struct command *const *c = commands; c < commands_end; c++)
		if (strcmp((*c)->name, name) > 0 && (!next || strcmp((*c)->name, next->name) < 0))
			next = *c;
	return next;
}

static void print_help(FILE *to)
{
	static const char *const headings[NR_GROUPS] = {
		[GROUP_LOOK]	= "Look at heaps",
		[GROUP_MANAGE]	= "Manage heaps",
		[GROUP_DUMP]	= "Take a dump, and analyse it anywhere",
		[GROUP_TRACE]	= "Work with allocation traces",
	};

	fputs("Usage: tagheap COMMAND [OPTION]... [OPERAND]...\n"
	      "Explain a heap: who holds it, why it is full and what grew.\n", to);
	for (enum command_group group = 0; group < NR_GROUPS; group++) {
		fprintf(to, "\n%s:\n", headings[group]);
		for (const struct command *c = command_after(""); c; c = command_after(c->name))
			if (c->group == group)
				fprintf(to, "  %-11s %s\n", c->name, c->summary);
	}
	fputs("\nA HEAP is a name or an id from 'tagheap list'. BYTES may be 4096, 64M or 1.5GiB.\n"
	      "'tagheap COMMAND --help' explains a command. --version has the version.\n"
	      "\nExamples:\n"
	      "  tagheap status frames\n"
	      "  tagheap map frames --by owner\n"
	      "  tagheap record -o ls.rep -- ls -l && tagheap replay --native ls.rep\n", to);
}

static int dispatch(int argc, char **argv)
{
	bool help;

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts("tagheap " TAGHEAP_VERSION);
		return EXIT_SUCCESS;
	}
	help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
	if (help && argc == 2) {
		print_help(stdout);
		return EXIT_SUCCESS;
	}

	for (const struct command *const *c = commands; c < commands_end; c++) {
		if (strcmp((*c)->name, argv[1 + help]))
			continue;
		current = *c;
		if (help)
			return current->run(2, (char *[]){ argv[2], "--help", NULL });
		return current->run(argc - 1, argv + 1);
	}
	usage_error("unknown command '%s'", argv[1 + help]);
}

int run_command(int argc, char **argv)
{
	int status;

	/* Names are UTF-8 whatever the user's locale, and JSON must be. */
	setlocale(LC_CTYPE, "C.UTF-8");
	status = dispatch(argc, argv);
	if (fflush(stdout) || ferror(stdout))
		die("cannot write to standard output: %m");
	return status;
}
