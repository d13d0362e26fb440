// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "idmap.h"
#include "trace.h"

#define HEADER_NUMBERS	4
#define MAX_WORDS	4
#define NUMBER_STARTS	"0123456789+-"

struct block {
	uint64_t size;
	uint32_t next_spare;
	bool live;
};

struct reader {
	struct trace *trace;
	FILE *file;
	const char *path;
	uint32_t line;
	bool after_cr;
	bool begun;		/* an earlier line had words */
	char text[TRACE_MAX_LINE + 1];
	char *words[MAX_WORDS];
	unsigned int nr_words;
	unsigned int header;	/* numbers seen there */

	struct idmap names;	/* from the file's live ids to ours */
	struct block *blocks;	/* by id */
	uint32_t spare;		/* the id to use next */
	uint64_t live;
};

static __attribute__((format(printf, 2, 3))) int fail(struct reader *r, const char *format, ...)
{
	char what[2 * TRACE_MAX_LINE], line[16] = "";
	va_list args;

	va_start(args, format);
	vsnprintf(what, sizeof(what), format, args);
	va_end(args);
	if (r->line)
		snprintf(line, sizeof(line), ":%u", r->line);
	snprintf(r->trace->error, sizeof(r->trace->error), "%.512s%s: %s", r->path, line, what);
	return -1;
}

/* Make room for one more in an array that doubles at each power of two. */
static bool make_room(void *array_address, size_t used, size_t each)
{
	void *array;

	if (used & (used - 1))
		return true;
	memcpy(&array, array_address, sizeof(array));
	array = reallocarray(array, 2 * used ?: 1, each);
	return array && memcpy(array_address, &array, sizeof(array));
}

static bool new_block(struct reader *r, uint32_t *id)
{
	if (r->spare == NO_ID) {
		if (!make_room(&r->blocks, r->trace->ids, sizeof(*r->blocks)))
			return false;
		*id = r->trace->ids++;
	} else {
		*id = r->spare;
		r->spare = r->blocks[*id].next_spare;
	}
	r->blocks[*id] = (struct block){ .live = true };
	return true;
}

static int append(struct reader *r, struct trace_op op)
{
	struct trace *trace = r->trace;

	if (!make_room(&trace->ops, trace->total, sizeof(*trace->ops)) ||
	    !make_room(&trace->lines, trace->total, sizeof(*trace->lines)))
		return fail(r, "out of memory");
	trace->lines[trace->total] = r->line;
	trace->ops[trace->total++] = op;
	return 0;
}

static int apply(struct reader *r, uint64_t key, struct trace_op op)
{
	struct trace *trace = r->trace;
	struct block *block;

	if (trace->count == TRACE_MAX_OPS)
		return fail(r, "more than %u operations", TRACE_MAX_OPS);

	if (op.kind == TRACE_FREE)
		op.id = idmap_remove(&r->names, key);
	else
		op.id = op.kind == TRACE_RESIZE ? idmap_get(&r->names, key) : NO_ID;
	if (op.id == NO_ID && op.kind == TRACE_FREE)
		return fail(r, "free of id %" PRIu64 ", which is not live", key);

	/* A live id that is allocated again leaks its block, as an overwritten pointer does. */
	if (op.id == NO_ID) {
		op.kind = TRACE_ALLOC;
		if (!new_block(r, &op.id) || idmap_set(&r->names, key, op.id))
			return fail(r, "out of memory");
	}

	block = &r->blocks[op.id];
	if (__builtin_add_overflow(r->live - block->size, op.size, &r->live))
		return fail(r, "more than 2^64 bytes are live");
	block->size = op.size;
	if (op.kind == TRACE_FREE) {
		*block = (struct block){ .next_spare = r->spare };
		r->spare = op.id;
	} else if (!op.size) {
		op.size = 1;
	}

	trace->count++;
	if (r->live > trace->peak_live) {
		trace->peak_live = r->live;
		trace->peak_op = trace->count;
	}
	return append(r, op);
}

static int get_word(struct reader *r, unsigned int index, const char *what, uint64_t *value)
{
	const char *word;

	*value = 0;
	if (index >= r->nr_words)
		return fail(r, "the %s is missing", what);
	word = r->words[index];
	for (const char *c = word; *c; c++) {
		if (*c < '0' || *c > '9')
			return fail(r, "the %s '%s' is not a plain decimal number", what, word);
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *c - '0', value))
			return fail(r, "the %s %s does not fit 64 bits", what, word);
	}
	return 0;
}

static int parse_op(struct reader *r, enum trace_kind kind, unsigned int most_words)
{
	struct trace_op op = { .kind = kind };
	uint64_t key, align = 1;

	if (r->nr_words > most_words)
		return fail(r, "unexpected '%s' after the operation", r->words[most_words]);
	if (kind == TRACE_FREE && r->nr_words == 2 && !strcmp(r->words[1], "-1")) {
		r->trace->null_frees++;
		return 0;
	}
	if (get_word(r, 1, "id", &key) ||
	    (kind != TRACE_FREE && get_word(r, 2, "size", &op.size)) ||
	    (r->nr_words == 4 && get_word(r, 3, "alignment", &align)))
		return -1;
	if (!align || align & (align - 1))
		return fail(r, "the alignment %" PRIu64 " is not a power of two", align);
	op.align_order = __builtin_ctzll(align);
	return apply(r, key, op);
}

/* The header's values are ignored. They stand one to a line, or all on the first. */
static int parse_header(struct reader *r)
{
	bool fits = r->header ? r->nr_words == 1 && r->header < HEADER_NUMBERS : true;

	for (unsigned int i = 0; i < r->nr_words; i++)
		fits &= !r->words[i][strspn(r->words[i], "0123456789+-.")];
	if (!fits || r->trace->count || r->trace->null_frees)
		return fail(r, "no operation letter: expected a, r or f before '%s'", r->words[0]);
	r->header += r->nr_words;
	return 0;
}

/* Only a first line can be, and not if it may be an operation that is misspelt. */
static bool is_title(const struct reader *r)
{
	if (r->begun)
		return false;
	for (unsigned int i = 0; i < r->nr_words && i < 3; i++)
		if (strchr(NUMBER_STARTS, r->words[i][0]))
			return false;
	return r->nr_words > 1 || r->words[0][1];
}

static int parse_line(struct reader *r)
{
	const char *word = r->words[0];

	if (is_title(r))
		return 0;
	switch (word[1] ? 0 : word[0]) {
	case 'a':
	case 'A':
		return parse_op(r, TRACE_ALLOC, 4);
	case 'r':
	case 'R':
		return parse_op(r, TRACE_RESIZE, 3);
	case 'f':
	case 'F':
		return parse_op(r, TRACE_FREE, 2);
	}
	if (strchr(NUMBER_STARTS, word[0]))
		return parse_header(r);
	return fail(r, "'%s' is not a, r or f; a comment must start with #", word);
}

/* Split the next line into words. Returns 1, 0 after the last, or -1. */
static int read_line(struct reader *r)
{
	bool comment = false, in_word = false;
	size_t length = 0;
	int c = getc_unlocked(r->file);

	if (c == '\n' && r->after_cr)
		c = getc_unlocked(r->file);
	if (c == EOF)
		return 0;
	if (++r->line == UINT32_MAX)
		return fail(r, "too many lines");

	for (r->nr_words = 0; c != '\n' && c != '\r' && c != EOF; c = getc_unlocked(r->file)) {
		if (!c)
			return fail(r, "a NUL byte: this is compressed, UTF-16 or not a trace");
		comment |= c == '#' || (!in_word && r->nr_words == MAX_WORDS && is_title(r));
		if (comment || c == ' ' || c == '\t') {
			length += in_word;
			in_word = false;
			continue;
		}
		if (length >= TRACE_MAX_LINE)
			return fail(r, "the line is longer than %d bytes", TRACE_MAX_LINE);
		if (!in_word && r->nr_words == MAX_WORDS)
			return fail(r, "too many words; a comment must start with #");
		if (!in_word)
			r->words[r->nr_words++] = r->text + length;
		in_word = true;
		r->text[length++] = c;
		r->text[length] = '\0';

		/* A byte order mark. */
		if (length == 3 && r->line == 1 && !strcmp(r->text, "\xef\xbb\xbf")) {
			length = 0;
			r->nr_words = 0;
			in_word = false;
		}
	}
	r->after_cr = c == '\r';
	return 1;
}

static int read_all(struct reader *r)
{
	for (;; r->begun |= r->nr_words) {
		int more = read_line(r);

		if (!more || ferror_unlocked(r->file))
			break;
		if (more < 0 || (r->nr_words && parse_line(r)))
			return -1;
	}

	r->line = 0;
	if (ferror(r->file))
		return fail(r, "%m");
	if (!r->trace->count && !r->trace->null_frees)
		return fail(r, "the trace has no operations");

	for (uint32_t id = 0; id < r->trace->ids; id++) {
		struct trace_op op = { .id = id, .kind = TRACE_FREE };

		if (r->blocks[id].live && append(r, op))
			return -1;
	}
	return 0;
}

int trace_read(struct trace *trace, FILE *file, const char *name)
{
	struct reader r = { .trace = trace, .file = file, .path = name, .spare = NO_ID };
	int err;

	*trace = (struct trace){};
	err = read_all(&r);
	idmap_clear(&r.names);
	free(r.blocks);
	if (err)
		trace_free(trace);
	return err;
}

int trace_load(struct trace *trace, const char *path)
{
	FILE *file;
	int err;

	if (!strcmp(path, "-"))
		return trace_read(trace, stdin, "standard input");

	file = fopen(path, "re");
	if (!file) {
		*trace = (struct trace){};
		return fail(&(struct reader){ .trace = trace, .path = path }, "%m");
	}
	err = trace_read(trace, file, path);
	fclose(file);
	return err;
}

void trace_free(struct trace *trace)
{
	free(trace->ops);
	free(trace->lines);
	memset(trace, 0, offsetof(struct trace, error));
}
