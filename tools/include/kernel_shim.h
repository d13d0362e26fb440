/* SPDX-License-Identifier: GPL-2.0 */
/* The few kernel interfaces that the portable layers use, for user space. */
#ifndef _TAGHEAP_KERNEL_SHIM_H
#define _TAGHEAP_KERNEL_SHIM_H

#include <assert.h>
#include <errno.h>
#include <linux/const.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s8 s8;
typedef __s64 s64;
#define gfp_t unsigned int

#define S8_MAX		127
#define U32_MAX		(~0U)
#define U64_MAX		(~0ULL)
#define GFP_KERNEL	0

#define noinline	__attribute__((__noinline__))
#define __aligned(n)	__attribute__((__aligned__(n)))
#define __packed	__attribute__((__packed__))
#define likely(x)	__builtin_expect(!!(x), 1)
#define unlikely(x)	__builtin_expect(!!(x), 0)
#define OPTIMIZER_HIDE_VAR(x) __asm__("" : "+r"(x))

#define ARRAY_SIZE(arr)		(sizeof(arr) / sizeof((arr)[0]))
#define BIT(n)			(1UL << (n))
#define BIT_ULL(n)		(1ULL << (n))
#define DIV_ROUND_UP		__KERNEL_DIV_ROUND_UP
#define round_up(x, y)		((((x) - 1) | ((typeof(x))((y) - 1))) + 1)
#define round_down(x, y)	((x) & ~(typeof(x))((y) - 1))
#define min(a, b)		({ typeof(a) a_ = (a); typeof(b) b_ = (b); a_ < b_ ? a_ : b_; })
#define max(a, b)		({ typeof(a) x_ = (a); typeof(b) y_ = (b); x_ > y_ ? x_ : y_; })
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define max_t(type, a, b)	max((type)(a), (type)(b))
#define clamp_t(type, x, lo, hi) min_t(type, max_t(type, x, lo), hi)
#define container_of(p, type, member) ((type *)((char *)(p) - offsetof(type, member)))

/* In user space, one thread uses a pool. */
#define READ_ONCE(x)		(x)
#define WRITE_ONCE(x, v)	((x) = (v))
#define smp_load_acquire(p)	(*(p))		/* so neither of these ... */
#define smp_store_release(p, v)	(*(p) = (v))	/* ... needs a barrier */

#define __ffs64(x)		((unsigned int)__builtin_ctzll(x))
#define fls64(x)		({ u64 v_ = (x); v_ ? 64 - __builtin_clzll(v_) : 0; })
#define __fls(x)		((unsigned int)(63 ^ __builtin_clzll(x)))
#define hweight64(x)		((unsigned int)__builtin_popcountll(x))
#define order_base_2(x)		fls64((x) - 1)

static inline u32 ror32(u32 word, unsigned int shift)
{
	return word >> (shift & 31) | word << (-shift & 31);
}

static inline u64 ror64(u64 word, unsigned int shift)
{
	return word >> (shift & 63) | word << (-shift & 63);
}

#define kzalloc(size, gfp)	((void)(gfp), calloc(1, size))
#define kvzalloc		kzalloc
#define kfree			free
#define kvfree			free
#define cond_resched()		((void)0)

struct list_head {
	struct list_head *next, *prev;
};

#define list_entry			container_of
#define list_first_entry(head, type, m)	list_entry((head)->next, type, m)
#define list_for_each_entry(pos, head, m)					\
	for (pos = list_first_entry(head, typeof(*pos), m); &pos->m != (head);	\
	     pos = list_first_entry(&pos->m, typeof(*pos), m))

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	head->next = head;
	head->prev = head;
}

static inline bool list_empty(const struct list_head *head)
{
	return head->next == head;
}

static inline void list_add(struct list_head *entry, struct list_head *head)
{
	entry->next = head->next;
	entry->prev = head;
	head->next->prev = entry;
	head->next = entry;
}

static inline void list_add_tail(struct list_head *entry, struct list_head *head)
{
	list_add(entry, head->prev);
}

static inline void list_del(struct list_head *entry)
{
	entry->prev->next = entry->next;
	entry->next->prev = entry->prev;
}

static inline void list_move(struct list_head *entry, struct list_head *head)
{
	list_del(entry);
	list_add(entry, head);
}

#define prefetch			__builtin_prefetch
#define check_mul_overflow		__builtin_mul_overflow

#endif /* _TAGHEAP_KERNEL_SHIM_H */
