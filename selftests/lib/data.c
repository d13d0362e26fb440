// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "data.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

__u64 env_number(const char *name, __u64 fallback)
{
	const char *text = getenv(name);

	return text && *text ? strtoull(text, NULL, 0) : fallback;
}

__u64 soak_size(__u64 quick, __u64 full)
{
	return env_number("TAGHEAP_SOAK", 0) ? full : quick;
}

/* The finalizer of SplitMix64. */
static __u64 mix(__u64 value)
{
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

void pattern_fill(void *data, size_t bytes, __u64 tag)
{
	__u64 word = mix(tag + GOLDEN_RATIO);

	for (; bytes >= sizeof(word); bytes -= sizeof(word), data += sizeof(word)) {
		memcpy(data, &word, sizeof(word));
		word += GOLDEN_RATIO;
	}
	memcpy(data, &word, bytes);
}

bool pattern_holds(const void *data, size_t bytes, __u64 tag)
{
	__u64 word = mix(tag + GOLDEN_RATIO);

	for (; bytes >= sizeof(word); bytes -= sizeof(word), data += sizeof(word)) {
		if (memcmp(data, &word, sizeof(word)))
			return false;
		word += GOLDEN_RATIO;
	}
	return !memcmp(data, &word, bytes);
}

bool all_bytes_are(const void *data, size_t bytes, unsigned char value)
{
	return !bytes || (*(const unsigned char *)data == value &&
			  !memcmp(data, data + 1, bytes - 1));
}

struct rng rng_seed(__u64 stream)
{
	return (struct rng){ mix(mix(env_number("TAGHEAP_SEED", 1)) + stream) };
}

__u64 rng_next(struct rng *rng)
{
	rng->state += GOLDEN_RATIO;
	return mix(rng->state);
}

__u64 rng_below(struct rng *rng, __u64 bound)
{
	return rng_next(rng) % bound;
}

__u64 rng_size(struct rng *rng, __u64 max)
{
	__u64 low = 1ULL << rng_below(rng, 64 - __builtin_clzll(max));
	__u64 size = low + rng_below(rng, low);

	return size < max ? size : max;
}
