// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "command.h"
#include "debugfs.h"

#define MOUNT_POINT	"/sys/kernel/debug"
#define ROOT		MOUNT_POINT "/tagheap"
#define MOUNT_COMMAND	"mount -t debugfs none " MOUNT_POINT
#define BLANKS		"\n "
#define MAX_FIELDS	16

const char *debugfs_obstacle(void)
{
	struct statfs mounted;

	if (!access(ROOT, X_OK))
		return NULL;
	if (statfs(MOUNT_POINT, &mounted))
		return "there is no " MOUNT_POINT ". Use a kernel with CONFIG_DEBUG_FS";
	if (mounted.f_type != DEBUGFS_MAGIC)
		return "debugfs is not mounted. As root, run '" MOUNT_COMMAND "'";
	if (access(MOUNT_POINT, X_OK))
		return "only root may read " MOUNT_POINT ". Run this as root";
	return "there is no " ROOT ". Load the module, on a kernel booted without debugfs=off";
}

/* NULL if the heap has gone, or has no such file. */
static FILE *open_file(uint32_t heap, const char *file)
{
	struct label path = format_label(ROOT "/%u/%s", heap, file);
	FILE *opened = fopen(path.text, "re");

	if (!opened && errno != ENOENT && errno != EIO)
		die("%s: %m", path.text);
	return opened;
}

/* A quote inside a name is escaped, so the next one ends it. */
static char *next_field(char **line)
{
	char *field = *line + strspn(*line, BLANKS), *end = field + (*field == '"');

	end += strcspn(end, *field == '"' ? "\"" : BLANKS);
	*line = end + !!*end;
	*end = '\0';
	return end == field ? NULL : field;
}

static const char *unescape(char *text)
{
	char *to = text;

	for (const char *from = text; *from; to++) {
		int length = 0;

		if (*from == '\\' && sscanf(from, "\\x%2hhx%n", to, &length) == 1)
			from += length;
		else
			*to = *from++;
	}
	*to = '\0';
	return text;
}

static void set_field(struct json_object *object, const char *key, char *field)
{
	uint64_t number;

	if (*field == '"')
		set_text(object, key, field[1] ? unescape(field + 1) : NULL);
	else if (parse_number(field, &number))
		set_number(object, key, number);
	else
		set_text(object, key, strcmp(field, "none") ? field : NULL);
}

void debugfs_rows(uint32_t heap, const char *file,
		  bool (*take)(struct json_object *row, void *arg), void *arg)
{
	char header[BUFSIZ] = "", line[BUFSIZ], *keys[MAX_FIELDS + 1] = {}, *rest;
	FILE *from = open_file(heap, file);
	struct json_object *row;

	if (!from)
		return;
	rest = fgets(header, sizeof(header), from) ?: header;
	for (size_t i = 0; i < MAX_FIELDS; i++)
		keys[i] = next_field(&rest);

	for (row = new_object(); (rest = fgets(line, sizeof(line), from));) {
		for (char **key = keys; *key; key++)
			set_field(row, *key, next_field(&rest) ?: "none");
		if (take(row, arg)) {
			json_object_put(row);
			row = new_object();
		}
	}
	json_object_put(row);
	fclose(from);
}

static bool keep_row(struct json_object *row, void *rows)
{
	return share_row(rows, row);
}

struct json_object *debugfs_table(uint32_t heap, const char *file)
{
	struct json_object *rows = new_array();

	debugfs_rows(heap, file, keep_row, rows);
	return rows;
}

void debugfs_pairs(uint32_t heap, const char *file, struct json_object *object)
{
	FILE *from = open_file(heap, file);
	char line[BUFSIZ], *rest;

	if (!from)
		return;
	while ((rest = fgets(line, sizeof(line), from))) {
		char *key = next_field(&rest), *field = next_field(&rest);

		if (field)
			set_field(object, key, field);
	}
	fclose(from);
}

void debugfs_print(uint32_t heap, const char *file)
{
	FILE *from = open_file(heap, file);
	int c;

	if (!from)
		die("heap %u has no file '%s' in debugfs", heap, file);
	printf("%s$ cat " ROOT "/%u/%s%s\n", colour(COLOUR_BOLD), heap, file, colour(COLOUR_RESET));
	while ((c = getc(from)) != EOF)
		putchar(c);
	putchar('\n');
	fclose(from);
}
