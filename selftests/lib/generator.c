// SPDX-License-Identifier: GPL-2.0
/* The generator's rounds and threads. */
#include <fcntl.h>

#include "generator.h"
#include "system.h"

#define ROUND_CALLS 600	/* of each worker, on average */

void take_step(struct worker *worker, const struct step *steps)
{
	unsigned int total = 0, pick;

	for (const struct step *step = steps; step->weight; step++)
		total += step->weight;
	for (pick = draw(worker, total); pick >= steps->weight; steps++)
		pick -= steps->weight;
	steps->take(worker);
}

__s64 counted(struct worker *worker, __s64 result)
{
	worker->tally.operations++;
	worker->tally.calls++;
	worker->tally.failures += result < 0;
	return result;
}

void count_reached(struct worker *worker, __u32 done, __u32 count)
{
	verify(done <= count);
	worker->tally.operations += done && done == count ? done - 1 : done;
}

int round_join(const struct round *round, __u32 flags)
{
	int fd = must(dev_open());

	must(dev_try(fd, TAGHEAP_OPEN, tagheap_open, .id = round->heap.id, .flags = flags));
	return fd;
}

static void *work(void *arg)
{
	struct worker *worker = arg;

	if (!worker->fail_nth)
		worker->fail_nth = must(open("/proc/thread-self/fail-nth", O_WRONLY));
	worker->model.fd = round_join(worker->round, 0);
	while (worker->tally.calls < worker->goal) {
		model_step(worker);
		stray_step(worker);
	}
	stray_end(worker);
	model_end(worker);
	close(worker->fail_nth);
	return NULL;
}

/* Most heaps are small enough to be full for much of their round. */
static void round_open(struct round *round, struct rng *rng)
{
	struct tagheap_open how = { .limit = KiB(128) + rng_size(rng, MiB(1)) * 16 };

	if (!rng_below(rng, 4))
		how.minimum = rng_size(rng, how.limit / 2);
	if (!rng_below(rng, 4))
		how.flags = TAGHEAP_CONTIGUOUS;
	if (!rng_below(rng, 4))
		how.policy = rng_below(rng, TAGHEAP_IMPLICIT + 1);

	*round = (struct round){ .limit = how.limit, .reckless = !rng_below(rng, 4) };
	must(client_open(&round->heap, how));
	round->common[COMMON_WRITER] = round_join(round, 0);
	round->common[COMMON_READER] = round_join(round, TAGHEAP_READ_ONLY);
}

static void round_close(struct round *round)
{
	verify(heap_is_sound(round->heap.fd));
	for (int i = 0; i < COMMON_CLIENTS; i++)
		close(round->common[i]);
	verify(eventually(dev_stats(round->heap.fd).clients == 1));
	verify(heap_is_sound(round->heap.fd));
	client_close(&round->heap);
	verify(eventually(!heap_exists(round->heap.id)));
}

struct tally generate(__u64 operations, bool inject)
{
	struct rng rng = rng_seed(inject);
	struct tally total = {};

	for (; total.operations < operations; total.rounds++) {
		__u64 goal = 1 + rng_below(&rng, 2 * ROUND_CALLS);
		struct worker workers[WORKERS];
		struct round round;

		round_open(&round, &rng);
		for (struct worker *worker = workers; worker < workers + WORKERS; worker++) {
			*worker = (struct worker){
				.round = &round,
				.rng = rng_seed(rng_next(&rng)),
				.goal = goal,
				.fail_nth = inject ? 0 : -1,
			};
			must(-pthread_create(&worker->thread, NULL, work, worker));
		}
		for (struct worker *worker = workers; worker < workers + WORKERS; worker++) {
			pthread_join(worker->thread, NULL);
			total.operations += worker->tally.operations;
			total.calls += worker->tally.calls;
			total.failures += worker->tally.failures;
		}
		round_close(&round);
	}
	ksft_print_msg("seed %llu: %llu operations, %llu calls, %llu failed, %llu heaps\n",
		       env_number("TAGHEAP_SEED", 1), total.operations, total.calls, total.failures,
		       total.rounds);
	return total;
}
