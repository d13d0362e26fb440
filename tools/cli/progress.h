/* SPDX-License-Identifier: GPL-2.0 */
/* Signs of life during long work, and the clock. */
#ifndef _TAGHEAP_PROGRESS_H
#define _TAGHEAP_PROGRESS_H

#include <stdint.h>

/*
 * Shows how far work is, on a terminal's standard error, once it has taken half
 * a second. Each call reads the clock. @total is 0 if unknown. End it before printing.
 */
void progress(const char *what, uint64_t done, uint64_t total);
/* The same for one long call that tells nothing: a thread shows the time that has passed. */
void progress_begin(const char *what);
void progress_end(void);

uint64_t now_ns(void);

#endif /* _TAGHEAP_PROGRESS_H */
