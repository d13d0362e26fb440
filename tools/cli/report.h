/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A command gathers its figures as JSON objects, with users' text in them as it
 * is. It then prints them with print_json(), or as tables, which both escape it.
 */
#ifndef _TAGHEAP_REPORT_H
#define _TAGHEAP_REPORT_H

#include <json.h>

#include "output.h"

struct json_object *new_object(void);
struct json_object *new_array(void);
struct json_object *add_row(struct json_object *array);
struct json_object *share_row(struct json_object *array, struct json_object *row);
struct json_object *add_array(struct json_object *object, const char *key);
struct json_object *add_object(struct json_object *object, const char *key);

/* Takes over the reference to @value. NULL, also as a text, is JSON's null. */
void set_value(struct json_object *object, const char *key, struct json_object *value);
void set_text(struct json_object *object, const char *key, const char *text);
void set_number(struct json_object *object, const char *key, uint64_t number);
void set_signed(struct json_object *object, const char *key, int64_t number);
void set_real(struct json_object *object, const char *key, double number);
void set_flag(struct json_object *object, const char *key, bool flag);

/* What is missing is NULL, "" or 0. */
struct json_object *get_value(const struct json_object *object, const char *key);
const char *get_text(const struct json_object *object, const char *key);
uint64_t get_number(const struct json_object *object, const char *key);
double get_real(const struct json_object *object, const char *key);

#define for_each_row(row, rows)							\
	for (size_t row##_at = 0; (row = json_object_array_get_idx(rows, row##_at)); row##_at++)

/* One line of valid UTF-8. A byte that is not UTF-8 becomes the four characters \xNN. */
void print_json(struct json_object *value);

enum cell_format {
	CELL_TEXT,
	CELL_ID,		/* 1500 */
	CELL_COUNT,		/* 1,500 */
	CELL_BYTES,		/* 1.46 KiB */
	CELL_COUNT_CHANGE,	/* +1,500 */
	CELL_BYTES_CHANGE,	/* -1.46 KiB */
	CELL_PERCENT,		/* 12.5%, from 0.125 */
	CELL_REAL,		/* 12.5 */
};

/* An array of up to MAX_COLUMNS of these ends with {}. */
struct column {
	const char *title;
	const char *key;
	enum cell_format format;
};

#define MAX_COLUMNS 12

/* "-" if @row has no such value. */
struct label format_cell(const struct json_object *row, const struct column *column);

/* Text rises and numbers fall. */
void sort_rows(struct json_object *rows, const char *key);
void sort_rows_by(struct json_object *rows, const char *key, const char *then);

/* On a terminal, long text is cut so that rows fit. */
void print_table(struct json_object *rows, const struct column *columns);
/* The same, with no colour, cut to @width. */
void write_table(FILE *to, struct json_object *rows, const struct column *columns, int width);
/* A blank line and the first @most of @rows, if any. @total is 0 if none was left out. */
void print_top(struct json_object *rows, const struct column *columns, uint64_t most,
	       uint64_t total);

#endif /* _TAGHEAP_REPORT_H */
