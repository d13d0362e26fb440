/* SPDX-License-Identifier: GPL-2.0 */
/* The causes of refusals, in plain words. */
#ifndef _TAGHEAP_REFUSAL_H
#define _TAGHEAP_REFUSAL_H

#include <linux/tagheap.h>

/**
 * struct cause - why a request was refused
 * @name: as debugfs and --json have it
 * @meaning: a clause
 * @remedy: a sentence
 */
struct cause {
	const char *name;
	const char *meaning;
	const char *remedy;
};

const struct cause *describe_cause(enum tagheap_cause cause);
const struct cause *cause_named(const char *name);

#endif /* _TAGHEAP_REFUSAL_H */
