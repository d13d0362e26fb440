/* SPDX-License-Identifier: GPL-2.0 */
/* Running jobs in tagheap_bench.ko. Any failure ends the program. */
#ifndef SELFTESTS_JOBS_H
#define SELFTESTS_JOBS_H

#include "bench/driver/job.h"

/* Loads the module if need be. Returns the total for each operation. */
double job_run(struct job *job);

/* A job of @kind that replays a trace file. Sets @peak_live, if that is not NULL. */
struct job job_for_trace(enum job_kind kind, const char *path, __u64 *peak_live);

#endif
