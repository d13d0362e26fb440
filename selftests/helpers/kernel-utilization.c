// SPDX-License-Identifier: GPL-2.0
/*
 * usage: kernel-utilization MINIMUM TRACE...
 * Print each trace's utilization in a kernel heap that starts with MINIMUM bytes.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/jobs.h"

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: kernel-utilization MINIMUM TRACE...");

	for (int i = 2; i < argc; i++) {
		__u64 live;
		struct job job = job_for_trace(JOB_FOOTPRINT, argv[i], &live);

		job.size = strtoul(argv[1], NULL, 0);
		printf("%.4f %s\n", live / job_run(&job), argv[i]);
	}
	return 0;
}
