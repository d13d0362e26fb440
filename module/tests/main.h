/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_TESTS_MAIN_H
#define _TAGHEAP_TESTS_MAIN_H

#include <kunit/test.h>

/* The module parameter "soak": run at full size, however long that takes. */
extern bool th_test_soak;

#endif /* _TAGHEAP_TESTS_MAIN_H */
