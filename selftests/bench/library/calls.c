// SPDX-License-Identifier: GPL-2.0
/* call/<name>: the calls that traces do not make. An allocation counts with its free. */
#include "cases.h"

#define BLOCKS		1000
#define BLOCK_BYTES	64
#define NAMES		100
#define FEW		20

static void *blocks[BLOCKS];
static size_t count, align;
static char names[NAMES][16];

static void free_all(void (*release)(void *block))
{
	for (size_t i = 0; i < count; i++)
		release(blocks[i]);
}

static void plain(void *calls)
{
	const struct bench_allocator *use = calls;

	for (size_t i = 0; i < count; i++)
		blocks[i] = use->alloc(BLOCK_BYTES);
	free_all(use->free);
}

static void aligned(void *calls)
{
	const struct bench_allocator *use = calls;

	for (size_t i = 0; i < count; i++)
		blocks[i] = use->aligned(align, KiB(4));
	free_all(use->free);
}

static void our_calloc(void *unused)
{
	for (size_t i = 0; i < count; i++)
		blocks[i] = tagheap_calloc(heap, 1, BLOCK_BYTES);
	free_all(our_calls.free);
}

static void their_calloc(void *unused)
{
	for (size_t i = 0; i < count; i++)
		blocks[i] = calloc(1, BLOCK_BYTES);
	free_all(free);
}

static void our_cache(void *cache)
{
	for (size_t i = 0; i < count; i++)
		blocks[i] = tagheap_cache_alloc(cache);
	free_all(our_calls.free);
}

static void our_shared(void *unused)
{
	for (size_t i = 0; i < count; i++)
		blocks[i] = tagheap_alloc(heap, BLOCK_BYTES, 0, TAGHEAP_SHARED);
	free_all(our_calls.free);
}

static void our_bulk(void *unused)
{
	tagheap_alloc_bulk(heap, BLOCK_BYTES, TAGHEAP_SHARED, blocks, count);
	tagheap_free_bulk(heap, blocks, count);
}

static void their_bulk(void *unused)
{
	boost_alloc_many(BLOCK_BYTES, blocks, count);
	boost_free_many(blocks, count);
}

static void race_allocations(void)
{
	struct bench_allocator ours = our_calls, boost = boost_calls, glibc = bench_glibc();
	struct tagheap_cache *cache = got(tagheap_cache_create(heap, "bench", BLOCK_BYTES, 0));
	struct bench_job zeroed[] = { { our_calloc }, { their_calloc } };
	struct bench_job cached[] = { { our_cache, cache }, { plain, &glibc } };
	struct bench_job shared[] = { { our_shared }, { plain, &boost } };
	struct bench_job bulk[] = { { our_bulk }, { their_bulk } };
	struct bench_job aligns[] = {
		{ aligned, &ours }, { aligned, &boost }, { aligned, &glibc },
	};

	count = BLOCKS;
	RACE("call/calloc", count, zeroed, "glibc");
	RACE("call/cache", count, cached, "glibc");
	RACE("call/shared", count, shared, "boost");
	RACE("call/bulk-shared", count, bulk, "boost");

	for (align = 64; align <= MiB(2); align *= align < KiB(4) ? 64 : 8) {
		count = align <= KiB(4) ? BLOCKS : FEW;
		RACE(sized_name("call/align/", align), count, aligns, "boost", "glibc");
	}
}

static void our_lookup(void *unused)
{
	for (size_t i = 0; i < NAMES; i++)
		tagheap_lookup(heap, names[i]);
}

static void their_lookup(void *unused)
{
	for (size_t i = 0; i < NAMES; i++)
		boost_find(names[i]);
}

static void race_lookups(void)
{
	struct bench_job jobs[] = { { our_lookup }, { their_lookup } };

	for (size_t i = 0; i < NAMES; i++) {
		snprintf(names[i], sizeof(names[i]), "entry-%zu", i);
		tagheap_publish(heap, names[i], tagheap_alloc(heap, 8, 0, TAGHEAP_SHARED));
		boost_construct(names[i]);
	}
	RACE("call/lookup", NAMES, jobs, "boost");
}

static void our_export(void *bytes)
{
	for (size_t i = 0; i < FEW; i++) {
		void *block = tagheap_aligned_alloc(heap, KiB(4), (size_t)bytes);

		close(tagheap_export(heap, block, 0));
		tagheap_free(heap, block);
	}
}

static void their_export(void *bytes)
{
	for (size_t i = 0; i < FEW; i++)
		close(get_dma_heap_buffer((size_t)bytes));
}

static void race_export(size_t bytes)
{
	struct bench_job jobs[] = {
		{ our_export, (void *)bytes }, { their_export, (void *)bytes },
	};

	RACE(sized_name("call/export/", bytes), FEW, jobs, "dma-heap");
}

void bench_calls(void)
{
	open_both(TAGHEAP_DEFAULT_LIMIT);
	race_allocations();
	race_lookups();
	race_export(KiB(4));
	race_export(MiB(1));
	close_both();
}
