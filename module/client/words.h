/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies of a few words from and to user space. For these sizes, the checks and
 * the string instructions of copy_from_user() cost more than an allocation does.
 */
#ifndef _TAGHEAP_WORDS_H
#define _TAGHEAP_WORDS_H

#include <linux/uaccess.h>

/*
 * With @probe, fail unless they can also be written, so that a call whose results
 * would be lost changes nothing. @words is at least 1, and at most a page.
 */
static __always_inline int th_words_in(u64 *to, u64 __user *from, size_t words, bool probe)
{
	size_t i = 0;

	if (!user_access_begin(from, words * sizeof(u64)))
		return -EFAULT;
	do {
		unsafe_get_user(to[i], &from[i], fault);
	} while (++i < words);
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

static __always_inline int th_words_out(u64 __user *to, const u64 *from, size_t words)
{
	if (!user_write_access_begin(to, words * sizeof(u64)))
		return -EFAULT;
	for (size_t i = 0; i < words; i++)
		unsafe_put_user(from[i], &to[i], fault);
	user_write_access_end();
	return 0;
fault:
	user_write_access_end();
	return -EFAULT;
}

#endif /* _TAGHEAP_WORDS_H */
