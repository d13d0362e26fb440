/* SPDX-License-Identifier: GPL-2.0 */
/* Test data: sizes, patterns and seeded random numbers. */
#ifndef SELFTESTS_DATA_H
#define SELFTESTS_DATA_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define KiB(n) ((__u64)(n) << 10)
#define MiB(n) ((__u64)(n) << 20)
#define GiB(n) ((__u64)(n) << 30)

/* @full with TAGHEAP_SOAK=1 in the environment, otherwise @quick. */
__u64 soak_size(__u64 quick, __u64 full);

/* The number in an environment variable, or @fallback if it is not set. */
__u64 env_number(const char *name, __u64 fallback);

/* Each byte depends on @tag and its position, so a prefix of a pattern is that pattern. */
void pattern_fill(void *data, size_t bytes, __u64 tag);
bool pattern_holds(const void *data, size_t bytes, __u64 tag);

bool all_bytes_are(const void *data, size_t bytes, unsigned char value);

struct rng {
	__u64 state;
};

/* One of many sequences. TAGHEAP_SEED in the environment changes them all. */
struct rng rng_seed(__u64 stream);
__u64 rng_next(struct rng *rng);
__u64 rng_below(struct rng *rng, __u64 bound);
/* From 1 to @max, with every power of two about as likely. */
__u64 rng_size(struct rng *rng, __u64 max);

#endif
