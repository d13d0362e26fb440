/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies of arguments and of chunks of operations. For a few words, the checks and
 * the string instructions of copy_from_user() cost more than an allocation does.
 */
#ifndef _TAGHEAP_WORDS_H
#define _TAGHEAP_WORDS_H

#include <linux/mm.h>
#include <linux/uaccess.h>

#include "core/env.h"

#define TH_FEW_WORDS 32

/*
 * How many of the @left operations at @next to take in one go, up to @most. A chunk
 * stops at the end of a page, so that a fault is that of its first operation.
 */
static inline u32 th_chunk(const void __user *next, u32 left, size_t size, u32 most)
{
	return min(left, clamp_t(u32, (PAGE_SIZE - offset_in_page(next)) / size, 1, most));
}

/*
 * With @probe, fail unless they can also be written, so that a call whose results
 * would be lost changes nothing. @words is at least 1, and at most a page. It is a
 * multiple of @step, a constant: so many are copied in one round of the loop.
 */
static __always_inline int th_words_in(u64 *to, u64 __user *from, size_t words, size_t step,
				       bool probe)
{
	bool many = step > 1 && words > TH_FEW_WORDS;

	th_assume(words);
	if ((many && copy_from_user(to, from, words * sizeof(u64))) ||
	    !user_access_begin(from, words * sizeof(u64)))
		return -EFAULT;
	for (size_t i = 0; !many && i < words; i += step) {
#pragma GCC unroll 8
		for (size_t j = 0; j < step; j++)
			unsafe_get_user(to[i + j], &from[i + j], fault);
	}
	if (probe) {
		unsafe_put_user(to[0], &from[0], fault);
		unsafe_put_user(to[words - 1], &from[words - 1], fault);
	}
	user_access_end();
	return 0;
fault:
	user_access_end();
	return -EFAULT;
}

static __always_inline int th_words_out(u64 __user *to, const u64 *from, size_t words, size_t step)
{
	if (step > 1 && words > TH_FEW_WORDS)
		return copy_to_user(to, from, words * sizeof(u64)) ? -EFAULT : 0;
	if (!user_write_access_begin(to, words * sizeof(u64)))
		return -EFAULT;
	for (size_t i = 0; i < words; i += step) {
#pragma GCC unroll 8
		for (size_t j = 0; j < step; j++)
			unsafe_put_user(from[i + j], &to[i + j], fault);
	}
	user_write_access_end();
	return 0;
fault:
	user_write_access_end();
	return -EFAULT;
}

#endif /* _TAGHEAP_WORDS_H */
