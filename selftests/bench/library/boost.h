/* SPDX-License-Identifier: GPL-2.0 */
/* One Boost.Interprocess segment at a time, for C. Any failure ends the program. */
#ifndef _TAGHEAP_BENCH_BOOST_H
#define _TAGHEAP_BENCH_BOOST_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void boost_create(size_t bytes);
void boost_destroy(void);
/* Open and close the segment, as another process would. */
void boost_visit(void);

void *boost_alloc(size_t bytes);
void *boost_aligned(size_t align, size_t bytes);
void *boost_resize(void *block, size_t bytes);
void boost_free(void *block);
void boost_alloc_many(size_t bytes, void **blocks, size_t count);
void boost_free_many(void **blocks, size_t count);

void boost_construct(const char *name);
void *boost_find(const char *name);

#ifdef __cplusplus
}
#endif

#endif /* _TAGHEAP_BENCH_BOOST_H */
