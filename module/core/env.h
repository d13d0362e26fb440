/* SPDX-License-Identifier: GPL-2.0 */
/* All that the portable layers take from their surroundings. */
#ifndef _TAGHEAP_ENV_H
#define _TAGHEAP_ENV_H

#ifdef __KERNEL__
#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/log2.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <uapi/linux/tagheap.h>
#else
#include <kernel_shim.h>
#include <linux/tagheap.h>
#endif

/* Lets the compiler drop a later test of the same thing. */
#define th_assume(condition) do { if (!(condition)) __builtin_unreachable(); } while (0)

#endif /* _TAGHEAP_ENV_H */
