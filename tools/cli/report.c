// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "report.h"

#define GAP		2	/* between columns */
#define NARROWEST_TEXT	8

struct json_object *new_object(void)
{
	return must(json_object_new_object());
}

struct json_object *new_array(void)
{
	return must(json_object_new_array());
}

struct json_object *add_row(struct json_object *array)
{
	struct json_object *row = new_object();

	return must(json_object_array_add(array, row) ? NULL : row);
}

/* Add a row that stays its present holder's too. */
struct json_object *share_row(struct json_object *array, struct json_object *row)
{
	return must(json_object_array_add(array, json_object_get(row)) ? NULL : row);
}

void set_value(struct json_object *object, const char *key, struct json_object *value)
{
	must(json_object_object_add(object, key, value) ? NULL : object);
}

struct json_object *add_array(struct json_object *object, const char *key)
{
	set_value(object, key, new_array());
	return get_value(object, key);
}

struct json_object *add_object(struct json_object *object, const char *key)
{
	set_value(object, key, new_object());
	return get_value(object, key);
}

void set_text(struct json_object *object, const char *key, const char *text)
{
	set_value(object, key, text ? must(json_object_new_string(text)) : NULL);
}

void set_number(struct json_object *object, const char *key, uint64_t number)
{
	set_value(object, key, must(json_object_new_uint64(number)));
}

void set_signed(struct json_object *object, const char *key, int64_t number)
{
	set_value(object, key, must(json_object_new_int64(number)));
}

void set_real(struct json_object *object, const char *key, double number)
{
	set_value(object, key,
		  must(json_object_new_double_s(number, format_label("%.6f", number).text)));
}

void set_flag(struct json_object *object, const char *key, bool flag)
{
	set_value(object, key, must(json_object_new_boolean(flag)));
}

struct json_object *get_value(const struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

const char *get_text(const struct json_object *object, const char *key)
{
	return json_object_get_string(get_value(object, key)) ?: "";
}

uint64_t get_number(const struct json_object *object, const char *key)
{
	return json_object_get_uint64(get_value(object, key));
}

double get_real(const struct json_object *object, const char *key)
{
	return json_object_get_double(get_value(object, key));
}

/* json-c escapes only ASCII's control bytes, and passes on whatever else a string has. */
void print_json(struct json_object *value)
{
	const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);

	for (must((void *)text); *text;) {
		wchar_t character;
		bool safe;
		size_t length = next_character(text, &character, &safe);

		if (!length)
			printf("\\\\x%02x", (unsigned char)*text);
		else if (!safe && character <= 0xffff)
			printf("\\u%04x", (unsigned int)character);
		else
			fwrite(text, 1, length, stdout);
		text += length ?: 1;
	}
	putchar('\n');
}

static struct label format_change(int64_t change, struct label (*format)(uint64_t))
{
	if (change < 0)
		return format_label("-%s", format(-(uint64_t)change).text);
	return format_label("%s%s", change ? "+" : "", format(change).text);
}

struct label format_cell(const struct json_object *row, const struct column *column)
{
	struct json_object *value = get_value(row, column->key);

	if (!value)
		return format_label("-");

	switch (column->format) {
	case CELL_TEXT:
		break;
	case CELL_ID:
		return format_label("%" PRIu64, json_object_get_uint64(value));
	case CELL_COUNT:
		return format_count(json_object_get_uint64(value));
	case CELL_BYTES:
		return format_bytes(json_object_get_uint64(value));
	case CELL_COUNT_CHANGE:
		return format_change(json_object_get_int64(value), format_count);
	case CELL_BYTES_CHANGE:
		return format_change(json_object_get_int64(value), format_bytes);
	case CELL_PERCENT:
		return format_label("%.1f%%", 100 * json_object_get_double(value));
	case CELL_REAL:
		return format_label("%.1f", json_object_get_double(value));
	}
	return escaped(json_object_get_string(value));
}

/* json-c's sort passes no context. */
static const char *sort_key, *second_key;

static int compare_by(const struct json_object *a, const struct json_object *b, const char *key)
{
	double difference;

	if (json_object_is_type(get_value(a, key) ?: get_value(b, key), json_type_string))
		return strcmp(get_text(a, key), get_text(b, key));
	difference = get_real(b, key) - get_real(a, key);
	return (difference > 0) - (difference < 0);
}

static int compare_rows(const void *left, const void *right)
{
	const struct json_object *a = *(struct json_object *const *)left;
	const struct json_object *b = *(struct json_object *const *)right;

	return compare_by(a, b, sort_key) ?: second_key ? compare_by(a, b, second_key) : 0;
}

void sort_rows_by(struct json_object *rows, const char *key, const char *then)
{
	sort_key = key;
	second_key = then;
	json_object_array_sort(rows, compare_rows);
}

void sort_rows(struct json_object *rows, const char *key)
{
	sort_rows_by(rows, key, NULL);
}

static void fit_columns(struct json_object *rows, const struct column *columns, int room,
			int *widths)
{
	struct json_object *row;
	int total = -GAP;

	for (int i = 0; columns[i].title; i++) {
		widths[i] = strlen(columns[i].title);
		for_each_row(row, rows) {
			int width = text_width(format_cell(row, &columns[i]).text);

			if (width > widths[i])
				widths[i] = width;
		}
		total += GAP + widths[i];
	}

	for (; total > room; total--) {
		int *widest = NULL;

		for (int i = 0; columns[i].title; i++)
			if (columns[i].format == CELL_TEXT &&
			    widths[i] > (widest ? *widest : NARROWEST_TEXT))
				widest = &widths[i];
		if (!widest)
			break;
		--*widest;
	}
}

/* The titles, if @row is NULL. */
static void write_row(FILE *to, struct json_object *row, const struct column *columns,
		      const int *widths)
{
	for (int i = 0; columns[i].title; i++) {
		struct label cell = shortened(row ? format_cell(row, &columns[i]).text :
					      columns[i].title, widths[i]);
		int padding = widths[i] - text_width(cell.text);
		int before = columns[i].format == CELL_TEXT ? 0 : padding;

		fprintf(to, "%*s%s%*s", before, "", cell.text,
			columns[i + 1].title ? padding - before + GAP : 0, "");
	}
}

static void emit_table(FILE *to, struct json_object *rows, const struct column *columns, int width,
		       bool styled)
{
	int widths[MAX_COLUMNS];
	struct json_object *row;

	fit_columns(rows, columns, width, widths);
	fputs(styled ? colour(COLOUR_BOLD) : "", to);
	write_row(to, NULL, columns, widths);
	fprintf(to, "%s\n", styled ? colour(COLOUR_RESET) : "");
	for_each_row(row, rows) {
		write_row(to, row, columns, widths);
		fputc('\n', to);
	}
}

void write_table(FILE *to, struct json_object *rows, const struct column *columns, int width)
{
	emit_table(to, rows, columns, width, false);
}

void print_table(struct json_object *rows, const struct column *columns)
{
	emit_table(stdout, rows, columns, isatty(STDOUT_FILENO) ? terminal_columns() : INT_MAX,
		   true);
}

void print_top(struct json_object *rows, const struct column *columns, uint64_t most,
	       uint64_t total)
{
	size_t count = json_object_array_length(rows);

	if (!count || !most)
		return;
	if (count > most)
		json_object_array_del_idx(rows, most, count - most);
	total = total ?: count;
	putchar('\n');
	print_table(rows, columns);
	if (total > most)
		printf("... and %s more; see --top\n", format_count(total - most).text);
}
