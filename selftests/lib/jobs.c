// SPDX-License-Identifier: GPL-2.0
/* Running jobs in tagheap_bench.ko. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "jobs.h"
#include "trace.h"

double job_run(struct job *job)
{
	static int device = -1;

	if (device < 0 && !system("modprobe " JOB_DEVICE))
		device = open("/dev/" JOB_DEVICE, O_RDWR);
	if (device < 0)
		errx(1, "cannot load and open " JOB_DEVICE);
	if (ioctl(device, JOB_RUN, job))
		err(1, "job %u for peer %u", job->kind, job->peer);
	return (double)job->out_total / (job->out_ops ?: 1);
}

struct job job_for_trace(enum job_kind kind, const char *path, __u64 *peak_live)
{
	static struct job_op *ops;
	struct trace trace;
	struct job job;

	if (trace_load(&trace, path))
		errx(1, "%s", trace.error);
	ops = reallocarray(ops, trace.total, sizeof(*ops));
	if (!ops)
		err(1, "%s", path);

	for (size_t i = 0; i < trace.total; i++) {
		const struct trace_op *op = &trace.ops[i];

		if (op->size > UINT32_MAX || op->align_order >= 32)
			errx(1, "%s: a block is too large for the kernel", path);
		ops[i] = (struct job_op){ op->id, op->size, 1U << op->align_order };
	}
	job = (struct job){
		.kind = kind,
		.peer = JOB_TAGHEAP,
		.live = trace.ids,
		.count = trace.total,
		.ops = (uintptr_t)ops,
	};
	if (peak_live)
		*peak_live = trace.peak_live;
	trace_free(&trace);
	return job;
}
