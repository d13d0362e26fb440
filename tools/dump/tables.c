// SPDX-License-Identifier: GPL-2.0
/*
 * From a dump's tables to a struct dump. The checksum has caught accidents, but
 * anyone can make a right one, so nothing here trusts a number.
 */
#include <endian.h>

#include "tables.h"
#include "work.h"

#define NR_KINDS	(TAGHEAP_DUMP_ROOTS + 1)
#define MOST_COLUMNS	TAGHEAP_DUMP_BLOCK_COLUMNS
#define MOST_ID		(DUMP_NONE - 1)
#define SLAB_BLOCKS	64

/* A table of the file. @at moves through its rows, up to @end. */
struct table {
	const u8 *at, *end;
	u32 rows;
	u16 numbers, names;
};

struct row {
	u64 numbers[MOST_COLUMNS];
	char name[TAGHEAP_NAME_SIZE];
};

/**
 * struct parser - a dump that is being read
 * @dump: the result
 * @tables: by kind; @at is NULL in one that is missing
 * @rows: in them all
 * @done: how many of those have been read
 * @offset: where the last block ended, or where the last object's payload was
 * @object: whose slots are being read
 * @firsts: entry n is the position of the first object whose index is n << @shift or more
 * @shift: 0 unless indexes are sparse, so that most lookups need no search
 * @last_index: the highest one
 */
struct parser {
	struct dump *dump;
	struct table tables[NR_KINDS];
	u64 rows, done;
	u64 offset;
	u32 object;
	u32 *firsts;
	unsigned int shift;
	u32 last_index;
};

/**
 * struct layout - how to read a kind of table. Each function returns a fault, or NULL.
 * @title: for messages
 * @columns: how many numbers this reader knows
 * @most: the largest value of each
 * @take: adds a row to the dump
 * @finish: if set, runs after the last row
 */
struct layout {
	const char *title;
	unsigned int columns;
	u64 most[MOST_COLUMNS];
	const char *(*take)(struct parser *parser, const struct row *row);
	const char *(*finish)(struct parser *parser);
};

static const char no_memory[] = "out of memory";

static __always_inline bool read_number(struct table *table, u64 *number)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 64 && table->at < table->end; shift += 7) {
		u8 byte = *table->at++;

		value |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80) {
			*number = value;
			return shift < 63 || byte <= 1;
		}
	}
	return false;
}

static __always_inline const char *read_row(struct table *table, const struct layout *layout,
					    struct row *row)
{
	u64 number;

	for (unsigned int i = 0; i < table->numbers; i++) {
		if (!read_number(table, &number))
			return "a number has no proper end";
		if (i >= layout->columns)
			continue;
		if (number > layout->most[i])
			return "a number is out of range";
		row->numbers[i] = number;
	}
	for (unsigned int i = 0; i < table->names; i++) {
		if (!read_number(table, &number) || number > table->end - table->at)
			return "a name has no proper end";
		if (!i) {
			if (number >= sizeof(row->name) || memchr(table->at, 0, number))
				return "a name is too long or has a NUL";
			memset(row->name, 0, sizeof(row->name));
			memcpy(row->name, table->at, number);
		}
		table->at += number;
	}
	return NULL;
}

/* Modulo 2^64, so that adding it cannot overflow. */
static u64 signed_number(u64 number)
{
	return number >> 1 ^ -(number & 1);
}

static int compare(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

static int compare_owners(const void *a, const void *b)
{
	return compare(((const struct dump_owner *)a)->id, ((const struct dump_owner *)b)->id);
}

static int compare_caches(const void *left, const void *right)
{
	const struct dump_cache *a = left, *b = right;

	return compare(a->owner, b->owner) ?: compare(a->id, b->id);
}

static int compare_types(const void *a, const void *b)
{
	return compare(((const struct dump_type *)a)->id, ((const struct dump_type *)b)->id);
}

static const char *sort_unique(void *array, u32 count, size_t size, comparison_fn_t order)
{
	qsort(array, count, size, order);
	for (u32 i = 1; i < count; i++)
		if (!order(array + (i - 1) * size, array + i * size))
			return "two rows have one id";
	return NULL;
}

static __always_inline u32 position(const void *key, const void *array, u32 count, size_t size,
				    comparison_fn_t order)
{
	const void *found = bsearch(key, array, count, size, order);

	return found ? (found - array) / size : DUMP_NONE;
}

static u32 find_owner(struct parser *parser, u32 id)
{
	struct dump *dump = parser->dump;
	u32 listed = parser->tables[TAGHEAP_DUMP_OWNERS].rows;
	struct dump_owner key = { .id = id };
	u32 owner = position(&key, dump->owners, listed, sizeof(key), compare_owners);

	if (owner != DUMP_NONE)
		return owner;
	dump->owners[listed].id = DUMP_NONE;
	dump->nr_owners = listed + 1;
	return listed;
}

static __always_inline u32 find_object(const struct parser *parser, u64 index)
{
	const u32 *first;

	if (index > parser->last_index)
		return DUMP_NONE;
	first = &parser->firsts[index >> parser->shift];
	if (parser->shift)
		return dump_search(parser->dump, index, first[0], first[1]);
	return first[0] < first[1] ? first[0] : DUMP_NONE;
}

static const char *take_heap(struct parser *parser, const struct row *row)
{
	struct dump *dump = parser->dump;

	dump->id = row->numbers[TAGHEAP_DUMP_HEAP_ID];
	dump->flags = row->numbers[TAGHEAP_DUMP_HEAP_FLAGS];
	dump->created = row->numbers[TAGHEAP_DUMP_HEAP_CREATED];
	dump->taken = row->numbers[TAGHEAP_DUMP_HEAP_TAKEN];
	dump->limit = row->numbers[TAGHEAP_DUMP_HEAP_LIMIT];
	memcpy(dump->name, row->name, sizeof(row->name));
	return NULL;
}

static const char *finish_heap(struct parser *parser)
{
	return parser->tables[TAGHEAP_DUMP_HEAP].rows == 1 ? NULL : "there must be exactly one row";
}

static const char *take_owner(struct parser *parser, const struct row *row)
{
	struct dump_owner *owner = &parser->dump->owners[parser->dump->nr_owners++];
	u64 kind = row->numbers[TAGHEAP_DUMP_OWNER_KIND];

	owner->id = row->numbers[TAGHEAP_DUMP_OWNER_ID];
	owner->kind = kind <= TAGHEAP_DUMP_MANAGED ? kind : TAGHEAP_DUMP_UNKNOWN;
	owner->pid = row->numbers[TAGHEAP_DUMP_OWNER_PID];
	memcpy(owner->command, row->name, sizeof(row->name));
	return NULL;
}

static const char *finish_owners(struct parser *parser)
{
	struct dump *dump = parser->dump;

	return sort_unique(dump->owners, dump->nr_owners, sizeof(*dump->owners), compare_owners);
}

static const char *take_cache(struct parser *parser, const struct row *row)
{
	struct dump_cache *cache = &parser->dump->caches[parser->dump->nr_caches++];

	cache->owner = find_owner(parser, row->numbers[TAGHEAP_DUMP_CACHE_OWNER]);
	cache->id = row->numbers[TAGHEAP_DUMP_CACHE_ID];
	cache->bytes = row->numbers[TAGHEAP_DUMP_CACHE_BYTES];
	cache->align = row->numbers[TAGHEAP_DUMP_CACHE_ALIGN];
	memcpy(cache->name, row->name, sizeof(row->name));
	return cache->id ? NULL : "its id is 0";
}

static const char *finish_caches(struct parser *parser)
{
	struct dump *dump = parser->dump;

	return sort_unique(dump->caches, dump->nr_caches, sizeof(*dump->caches), compare_caches);
}

static const char *take_block(struct parser *parser, const struct row *row)
{
	struct dump *dump = parser->dump;
	struct dump_block *block = &dump->blocks[dump->nr_blocks++];
	struct dump_cache key = { .id = row->numbers[TAGHEAP_DUMP_BLOCK_CACHE] };
	u64 free = row->numbers[TAGHEAP_DUMP_BLOCK_FREE], all;

	block->offset = parser->offset + row->numbers[TAGHEAP_DUMP_BLOCK_GAP];
	block->bytes = row->numbers[TAGHEAP_DUMP_BLOCK_BYTES];
	block->kind = row->numbers[TAGHEAP_DUMP_BLOCK_KIND];
	block->payload = block->offset;
	block->owner = DUMP_NONE;
	block->cache = DUMP_NONE;
	parser->offset = block->offset + block->bytes;
	if (!block->bytes || parser->offset > DUMP_MAX_BYTES)
		return "it is empty, or lies past the end of any heap";
	if (block->kind == TAGHEAP_DUMP_HOLE)
		return NULL;

	block->payload += row->numbers[TAGHEAP_DUMP_BLOCK_LEAD];
	block->each = row->numbers[TAGHEAP_DUMP_BLOCK_EACH];
	block->count = row->numbers[TAGHEAP_DUMP_BLOCK_COUNT];
	if (!block->count || !block->each ||
	    block->payload + block->count * block->each > parser->offset)
		return "its blocks do not fit in it";
	if (block->kind != TAGHEAP_DUMP_SLAB && (block->count > 1 || free || key.id))
		return "it is cut up, but is not a slab";
	all = U64_MAX >> (SLAB_BLOCKS - block->count);
	if (free & ~all)
		return "a block beyond its last is free";

	block->live = all & ~free;
	block->owner = find_owner(parser, row->numbers[TAGHEAP_DUMP_BLOCK_OWNER]);
	key.owner = block->owner;
	block->cache = position(&key, dump->caches, dump->nr_caches, sizeof(key), compare_caches);
	return NULL;
}

static const char *finish_blocks(struct parser *parser)
{
	parser->offset = 0;
	return NULL;
}

static const char *take_type(struct parser *parser, const struct row *row)
{
	struct dump_type *type = &parser->dump->types[parser->dump->nr_types++];

	type->id = row->numbers[TAGHEAP_DUMP_TYPE_ID];
	type->bytes = row->numbers[TAGHEAP_DUMP_TYPE_BYTES];
	type->align = row->numbers[TAGHEAP_DUMP_TYPE_ALIGN];
	type->slots = row->numbers[TAGHEAP_DUMP_TYPE_SLOTS];
	type->flags = row->numbers[TAGHEAP_DUMP_TYPE_FLAGS];
	memcpy(type->name, row->name, sizeof(row->name));
	return parser->dump->nr_types <= DUMP_MAX_TYPES ? NULL : "there are too many";
}

static const char *finish_types(struct parser *parser)
{
	struct dump *dump = parser->dump;

	return sort_unique(dump->types, dump->nr_types, sizeof(*dump->types), compare_types);
}

static const char *take_object(struct parser *parser, const struct row *row)
{
	struct dump *dump = parser->dump;
	struct dump_object *object = &dump->objects[dump->nr_objects++];
	struct dump_type key = { .id = row->numbers[TAGHEAP_DUMP_OBJECT_TYPE] };
	u32 type = position(&key, dump->types, dump->nr_types, sizeof(key), compare_types);
	u64 index = parser->last_index + row->numbers[TAGHEAP_DUMP_OBJECT_STEP];
	u64 bytes = row->numbers[TAGHEAP_DUMP_OBJECT_BYTES];
	u64 slots_end = object->slots + row->numbers[TAGHEAP_DUMP_OBJECT_SLOTS];

	parser->offset += signed_number(row->numbers[TAGHEAP_DUMP_OBJECT_MOVE]);
	dump->payload += bytes;
	if (index == parser->last_index || index > U32_MAX)
		return "its index is repeated or out of range";
	if (type == DUMP_NONE)
		return "it has no type";
	if (parser->offset >= DUMP_MAX_BYTES || parser->offset % TAGHEAP_MIN_ALIGN)
		return "its offset is impossible";
	if (dump->payload > DUMP_MAX_BYTES)
		return "the objects are larger than any heap";
	if (slots_end > parser->tables[TAGHEAP_DUMP_SLOTS].rows)
		return "its slots are missing";

	parser->last_index = index;
	object->handle = row->numbers[TAGHEAP_DUMP_OBJECT_GENERATION] << 32 | index;
	object->bytes = bytes;
	object->type = type;
	object->granule = parser->offset / TAGHEAP_MIN_ALIGN;
	object[1].slots = slots_end;
	return NULL;
}

static const char *finish_objects(struct parser *parser)
{
	const struct dump *dump = parser->dump;
	u64 entries, entry = 0;

	if (dump->objects[dump->nr_objects].slots != parser->tables[TAGHEAP_DUMP_SLOTS].rows)
		return "some slots belong to no object";

	while (parser->last_index >> parser->shift > 4ULL * dump->nr_objects)
		parser->shift++;
	entries = (parser->last_index >> parser->shift) + 2ULL;
	parser->firsts = dump_array(entries, sizeof(*parser->firsts));
	if (!parser->firsts)
		return no_memory;
	for (u32 i = 0; i < dump->nr_objects; i++)
		while (entry <= dump_index(&dump->objects[i]) >> parser->shift)
			parser->firsts[entry++] = i;
	while (entry < entries)
		parser->firsts[entry++] = dump->nr_objects;
	return NULL;
}

/* Only stores the target's index: a loop that does nothing else overlaps its cache misses. */
static const char *take_slot(struct parser *parser, const struct row *row)
{
	struct dump *dump = parser->dump;
	u64 target = row->numbers[TAGHEAP_DUMP_SLOT_TARGET];

	while (dump->nr_slots == dump->objects[parser->object + 1].slots)
		parser->object++;
	if (target)
		target = dump_index(&dump->objects[parser->object]) + signed_number(target - 1);
	dump->slots[dump->nr_slots++] = target;
	return target <= U32_MAX ? NULL : "its target is out of range";
}

static const char *finish_slots(struct parser *parser)
{
	struct dump *dump = parser->dump;
	u32 milestones = dump->nr_objects / DUMP_MILESTONE + 2;

	for (u32 i = 0; i < dump->nr_slots; i++)
		dump->slots[i] = find_object(parser, dump->slots[i]);

	dump->milestones = dump_array(milestones, sizeof(*dump->milestones));
	if (!dump->milestones)
		return no_memory;
	for (u32 i = 0; i < milestones; i++)
		dump->milestones[i] =
			dump->objects[min(i * DUMP_MILESTONE, dump->nr_objects)].slots;
	return NULL;
}

static const char *add_root(struct parser *parser, struct dump_root root, u64 index)
{
	root.object = find_object(parser, index);
	parser->dump->roots[parser->dump->nr_roots++] = root;
	return root.object != DUMP_NONE ? NULL : "its object is missing";
}

static const char *take_entry(struct parser *parser, const struct row *row)
{
	struct dump *dump = parser->dump;
	struct dump_root root = { TAGHEAP_DUMP_GLOBAL, .owner = DUMP_NONE };
	struct dump_entry *entry;
	u64 value = row->numbers[TAGHEAP_DUMP_ENTRY_VALUE];

	root.place = dump->nr_entries++;
	entry = &dump->entries[root.place];
	entry->kind = row->numbers[TAGHEAP_DUMP_ENTRY_KIND];
	entry->value = entry->kind == TAGHEAP_ENTRY_BLOCK ? value : find_object(parser, value);
	memcpy(entry->name, row->name, sizeof(row->name));
	return entry->kind == TAGHEAP_ENTRY_BLOCK ? NULL : add_root(parser, root, value);
}

static const char *take_root(struct parser *parser, const struct row *row)
{
	struct dump_root root = {
		.kind = row->numbers[TAGHEAP_DUMP_ROOT_KIND],
		.owner = find_owner(parser, row->numbers[TAGHEAP_DUMP_ROOT_OWNER]),
		.stack = row->numbers[TAGHEAP_DUMP_ROOT_STACK],
		.frame = row->numbers[TAGHEAP_DUMP_ROOT_FRAME],
		.place = row->numbers[TAGHEAP_DUMP_ROOT_PLACE],
	};

	if (root.kind == TAGHEAP_DUMP_GLOBAL)
		return "a global root belongs in the directory";
	return add_root(parser, root, row->numbers[TAGHEAP_DUMP_ROOT_OBJECT]);
}

static const struct layout layouts[NR_KINDS] = {
	[TAGHEAP_DUMP_HEAP] = {
		"heap", TAGHEAP_DUMP_HEAP_COLUMNS,
		{ U32_MAX, U32_MAX, U64_MAX, U64_MAX, DUMP_MAX_BYTES },
		take_heap, finish_heap,
	},
	[TAGHEAP_DUMP_OWNERS] = {
		"owners", TAGHEAP_DUMP_OWNER_COLUMNS,
		{ MOST_ID, U32_MAX, U32_MAX },
		take_owner, finish_owners,
	},
	[TAGHEAP_DUMP_CACHES] = {
		"caches", TAGHEAP_DUMP_CACHE_COLUMNS,
		{ MOST_ID, U32_MAX, DUMP_MAX_BYTES, DUMP_MAX_BYTES },
		take_cache, finish_caches,
	},
	[TAGHEAP_DUMP_BLOCKS] = {
		"blocks", TAGHEAP_DUMP_BLOCK_COLUMNS,
		{ DUMP_MAX_BYTES, DUMP_MAX_BYTES, TAGHEAP_DUMP_MOVABLE, MOST_ID, DUMP_MAX_BYTES,
		  DUMP_MAX_BYTES, SLAB_BLOCKS, U64_MAX, U32_MAX },
		take_block, finish_blocks,
	},
	[TAGHEAP_DUMP_ENTRIES] = {
		"entries", TAGHEAP_DUMP_ENTRY_COLUMNS,
		{ TAGHEAP_ENTRY_OBJECT, DUMP_MAX_BYTES },
		take_entry,
	},
	[TAGHEAP_DUMP_TYPES] = {
		"types", TAGHEAP_DUMP_TYPE_COLUMNS,
		{ U32_MAX, DUMP_MAX_BYTES, DUMP_MAX_BYTES, U32_MAX, U32_MAX },
		take_type, finish_types,
	},
	[TAGHEAP_DUMP_OBJECTS] = {
		"objects", TAGHEAP_DUMP_OBJECT_COLUMNS,
		{ U32_MAX, U32_MAX, U32_MAX, DUMP_MAX_BYTES, U32_MAX, U64_MAX },
		take_object, finish_objects,
	},
	[TAGHEAP_DUMP_SLOTS] = {
		"slots", TAGHEAP_DUMP_SLOT_COLUMNS,
		{ U64_MAX },
		take_slot, finish_slots,
	},
	[TAGHEAP_DUMP_ROOTS] = {
		"roots", TAGHEAP_DUMP_ROOT_COLUMNS,
		{ TAGHEAP_DUMP_EXPORT, U32_MAX, MOST_ID, U32_MAX, U32_MAX, U32_MAX },
		take_root,
	},
};

/* Inlined, so that each kind gets a loop of its own. */
static __always_inline int read_table(struct parser *parser, enum tagheap_dump_table_kind kind)
{
	const struct layout *layout = &layouts[kind];
	struct table table = parser->tables[kind];
	const char *fault = NULL;
	struct row row = {};

	for (u32 i = 0; i < table.rows; i++) {
		dump_tick("reading", parser->done++, parser->rows);
		fault = read_row(&table, layout, &row) ?: layout->take(parser, &row);
		if (fault)
			return dump_fail(parser->dump, "damaged: %s table, row %u: %s",
					 layout->title, i + 1, fault);
	}
	if (table.at != table.end)
		fault = "it is longer than its rows";
	else if (layout->finish)
		fault = layout->finish(parser);
	if (fault == no_memory)
		return dump_fail(parser->dump, no_memory);
	return fault ? dump_fail(parser->dump, "damaged: %s table: %s", layout->title, fault) : 0;
}

static int find_tables(struct parser *parser, const u8 *at, const u8 *end, u32 count)
{
	struct dump *dump = parser->dump;

	while (count--) {
		struct tagheap_dump_table head;
		struct table table;
		u64 bytes, rows;
		u32 kind;

		if (end - at < sizeof(head))
			return dump_fail(dump, "damaged: a table is missing");
		memcpy(&head, at, sizeof(head));
		at += sizeof(head);
		kind = le32toh(head.kind);
		bytes = le64toh(head.bytes);
		rows = le64toh(head.rows);
		if (bytes > end - at)
			return dump_fail(dump, "damaged: a table runs past the end");
		table = (struct table){
			at, at + bytes, rows, le16toh(head.numbers), le16toh(head.names)
		};
		at += bytes;
		if (kind < TAGHEAP_DUMP_HEAP || kind >= NR_KINDS)
			continue;

		if (parser->tables[kind].at)
			return dump_fail(dump, "damaged: two %s tables", layouts[kind].title);
		/* A column takes a byte at least, so memory is bounded by the file's size. */
		if (!table.numbers || rows >= DUMP_MAX_ROWS ||
		    rows * (table.numbers + table.names) > bytes)
			return dump_fail(dump, "damaged: %s table: it cannot have %llu rows",
					 layouts[kind].title, rows);
		parser->tables[kind] = table;
		parser->rows += rows;
	}
	return at == end ? 0 : dump_fail(dump, "damaged: it goes on after its last table");
}

static int allocate(struct dump *dump, const struct table *tables)
{
	size_t entries = tables[TAGHEAP_DUMP_ENTRIES].rows;
	size_t roots = tables[TAGHEAP_DUMP_ROOTS].rows + entries;

	if (roots >= DUMP_MAX_ROWS)
		return dump_fail(dump, "damaged: it cannot have %zu roots", roots);
	dump->owners = dump_array(tables[TAGHEAP_DUMP_OWNERS].rows + 1, sizeof(*dump->owners));
	dump->caches = dump_array(tables[TAGHEAP_DUMP_CACHES].rows, sizeof(*dump->caches));
	dump->blocks = dump_array(tables[TAGHEAP_DUMP_BLOCKS].rows, sizeof(*dump->blocks));
	dump->entries = dump_array(entries, sizeof(*dump->entries));
	dump->types = dump_array(tables[TAGHEAP_DUMP_TYPES].rows, sizeof(*dump->types));
	dump->objects = dump_array(tables[TAGHEAP_DUMP_OBJECTS].rows + 1, sizeof(*dump->objects));
	dump->slots = dump_array(tables[TAGHEAP_DUMP_SLOTS].rows, sizeof(*dump->slots));
	dump->roots = dump_array(roots, sizeof(*dump->roots));
	if (dump->owners && dump->caches && dump->blocks && dump->entries && dump->types &&
	    dump->objects && dump->slots && dump->roots)
		return 0;
	return dump_fail(dump, no_memory);
}

int dump_read_tables(struct dump *dump, const u8 *tables, size_t bytes, u32 count)
{
	struct parser parser = { .dump = dump };
	int err;

	/* Each table comes after those that it refers to. */
	err = find_tables(&parser, tables, tables + bytes, count) ?:
	      allocate(dump, parser.tables) ?:
	      read_table(&parser, TAGHEAP_DUMP_HEAP) ?:
	      read_table(&parser, TAGHEAP_DUMP_OWNERS) ?:
	      read_table(&parser, TAGHEAP_DUMP_CACHES) ?:
	      read_table(&parser, TAGHEAP_DUMP_BLOCKS) ?:
	      read_table(&parser, TAGHEAP_DUMP_TYPES) ?:
	      read_table(&parser, TAGHEAP_DUMP_OBJECTS) ?:
	      read_table(&parser, TAGHEAP_DUMP_SLOTS) ?:
	      read_table(&parser, TAGHEAP_DUMP_ENTRIES) ?:
	      read_table(&parser, TAGHEAP_DUMP_ROOTS);
	free(parser.firsts);
	return err;
}
