// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <kernel_shim.h>
#include <unistd.h>

#include "refusal.h"
#include "verify.h"

#define GRANULE		TAGHEAP_MIN_ALIGN
#define SAMPLE		(4 << 10)
#define SAMPLE_PERIOD	(1 << 20)

/* Each word of a block holds its own position plus the block's @seed. */
struct live_block {
	uint64_t offset;
	uint64_t size;
	uint64_t seed;
	uint64_t align;
};

#define fail(verifier, ...) ((verifier)->error = format_label(__VA_ARGS__), false)

static uint64_t whole_granules(uint64_t bytes)
{
	return (bytes + GRANULE - 1) & -(uint64_t)GRANULE;
}

static uint64_t *word_at(const struct verifier *verifier, const struct live_block *block,
			 uint64_t at)
{
	return (uint64_t *)(verifier->allocator->base + block->offset + at);
}

/* The end of the next stretch below @to that holds the pattern; *@at is moved to its start. */
static uint64_t next_stretch(uint64_t *at, uint64_t to)
{
	if (*at < VERIFY_WHOLE)
		return min_t(uint64_t, to, VERIFY_WHOLE);
	if (*at % SAMPLE_PERIOD >= SAMPLE)
		*at = round_up(*at, SAMPLE_PERIOD);
	return min(to, round_down(*at, SAMPLE_PERIOD) + SAMPLE);
}

static void fill(const struct verifier *verifier, const struct live_block *block, uint64_t at,
		 uint64_t to)
{
	uint64_t seed = block->seed, *words = word_at(verifier, block, 0);

	while (at < to)
		for (uint64_t end = next_stretch(&at, to); at < end; at += sizeof(*words))
			words[at / sizeof(*words)] = seed + at;
}

static bool intact(struct verifier *verifier, const struct live_block *block, uint64_t at,
		   uint64_t to)
{
	while (at < to)
		for (uint64_t end = next_stretch(&at, to); at < end; at += sizeof(uint64_t))
			if (*word_at(verifier, block, at) != block->seed + at)
				return fail(verifier, "the block at 0x%" PRIx64
					    " has lost its contents, %" PRIu64 " bytes in",
					    block->offset, at);
	return true;
}

static void widen_bitmap(struct verifier *verifier, size_t words)
{
	uint64_t *taken = must(calloc(words, sizeof(*taken)));

	if (verifier->words)
		memcpy(taken, verifier->taken, verifier->words * sizeof(*taken));
	free(verifier->taken);
	verifier->taken = taken;
	verifier->words = words;
}

/* Flip the bits of @block's bytes from @from to @to. Returns whether any was set. */
static bool flip(struct verifier *verifier, const struct live_block *block, uint64_t from,
		 uint64_t to)
{
	uint64_t bit = (block->offset + from) / GRANULE, end = (block->offset + to) / GRANULE;
	uint64_t seen = 0;

	if (end > verifier->words * 64)
		widen_bitmap(verifier, 2 * DIV_ROUND_UP(end, 64));
	while (bit < end) {
		uint64_t count = min(end - bit, 64 - bit % 64);
		uint64_t mask = U64_MAX >> (64 - count) << bit % 64;

		seen |= verifier->taken[bit / 64] & mask;
		verifier->taken[bit / 64] ^= mask;
		bit += count;
	}
	return seen;
}

/* Take @block's bytes from @from on. */
static bool claim(struct verifier *verifier, const struct live_block *block, uint64_t from)
{
	uint64_t end = verifier->allocator->end;
	const char *fault;

	if (block->offset % block->align)
		fault = "is misaligned";
	else if (block->size > end || block->offset > end - block->size)
		fault = "lies outside the heap";
	else if (flip(verifier, block, from, whole_granules(block->size)))
		fault = "overlaps a live one";
	else
		return true;
	return fail(verifier, "the block at 0x%" PRIx64 " %s", block->offset, fault);
}

static bool explain(struct verifier *verifier, const struct trace_op *op, int err)
{
	struct tagheap_stats stats = verifier->allocator->stats(verifier->allocator);

	if (op->kind == TRACE_FREE)
		return fail(verifier, "the free was refused: %s", strerror(err));
	return fail(verifier, "a request for %s bytes was refused: %s (%s live, limit %s)",
		    format_count(op->size).text,
		    stats.last_cause ? describe_cause(stats.last_cause)->meaning : strerror(err),
		    format_bytes(verifier->live).text, format_bytes(stats.limit).text);
}

static uint64_t filled_bytes(uint64_t size)
{
	if (size <= VERIFY_WHOLE)
		return size;
	return VERIFY_WHOLE + (size - VERIFY_WHOLE) / (SAMPLE_PERIOD / SAMPLE);
}

/*
 * Every operation is a resize, from or to nothing if need be. What stays in place
 * is not looked at again, so a block that grows in small steps costs linear time.
 */
bool verifier_step(struct verifier *verifier, const struct trace_op *op)
{
	struct live_block *block = &verifier->blocks[op->id], old = *block;
	uint64_t had = whole_granules(old.size), has = whole_granules(op->size);
	uint64_t kept = op->size < old.size ? has : had, stayed;
	int err;

	verifier->filled += filled_bytes(op->size) - filled_bytes(old.size);
	/* A move makes all that it copies resident. */
	if (op->size <= TAGHEAP_MAX_LIMIT && verifier->filled + kept > verifier->memory)
		return fail(verifier, "with %s live, this machine has too little memory to go on",
			    format_bytes(verifier->live).text);
	if (!intact(verifier, &old, kept, had))
		return false;
	err = verifier->allocator->step(verifier->allocator, op, &block->offset);
	if (err)
		return explain(verifier, op, err);

	if (op->kind == TRACE_ALLOC) {
		block->seed = ++verifier->serial * 0x9e3779b97f4a7c15ULL;
		block->align = max_t(uint64_t, BIT_ULL(op->align_order), GRANULE);
	}
	block->size = op->size;
	verifier->live += op->size - old.size;

	stayed = block->offset == old.offset ? kept : 0;
	flip(verifier, &old, stayed, had);
	if (!claim(verifier, block, stayed) || !intact(verifier, block, stayed, kept))
		return false;
	fill(verifier, block, kept, has);
	return true;
}

void verifier_init(struct verifier *verifier, struct allocator *allocator, uint32_t ids)
{
	*verifier = (struct verifier){
		.allocator = allocator,
		.blocks = must(calloc(ids ?: 1, sizeof(*verifier->blocks))),
		.memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / 4 * 3,
	};
}

void verifier_destroy(struct verifier *verifier)
{
	free(verifier->blocks);
	free(verifier->taken);
}
