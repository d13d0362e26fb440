// SPDX-License-Identifier: GPL-2.0
#include <sys/syscall.h>

#include "library.h"

#define PATTERN_BYTES 256

/* Only a block's ends have a pattern, which is enough to see two blocks overlap. */
static size_t marked(const struct churn_block *block)
{
	return block->bytes / 2 < PATTERN_BYTES ? block->bytes / 2 : PATTERN_BYTES;
}

static void *tail(const struct churn_block *block)
{
	return (char *)block->data + block->bytes - marked(block);
}

static void verify(const struct churn_block *block)
{
	require(pattern_holds(block->data, marked(block), block->tag));
	require(pattern_holds(tail(block), marked(block), ~block->tag));
}

static void release(struct churn *churn, struct churn_block *block)
{
	verify(block);
	require(!tagheap_free(churn->heap, block->data));
	block->data = NULL;
}

void churn_step(struct churn *churn)
{
	struct churn_block *block =
		&churn->blocks[rng_below(&churn->rng, ARRAY_SIZE(churn->blocks))];
	size_t bytes = churn->least + rng_size(&churn->rng, churn->most - churn->least);

	if (block->data && rng_below(&churn->rng, 4)) {
		release(churn, block);
		return;
	}
	if (!block->data) {
		block->data = got(tagheap_malloc(churn->heap, bytes));
	} else {
		verify(block);
		block->data = got(tagheap_realloc(churn->heap, block->data, bytes));
		require(pattern_holds(block->data, bytes < marked(block) ? bytes : marked(block),
				      block->tag));
	}
	block->bytes = bytes;
	block->tag = rng_next(&churn->rng);
	pattern_fill(block->data, marked(block), block->tag);
	pattern_fill(tail(block), marked(block), ~block->tag);
}

void churn_end(struct churn *churn)
{
	for (size_t i = 0; i < ARRAY_SIZE(churn->blocks); i++)
		if (churn->blocks[i].data)
			release(churn, &churn->blocks[i]);
}

bool waits_on_futex(pid_t pid)
{
	return file_figure("", "/proc/%d/syscall", pid) == SYS_futex;
}

void shared_mutex_init(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	must(-pthread_mutex_init(mutex, &attributes));
}
