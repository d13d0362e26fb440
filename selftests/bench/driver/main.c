// SPDX-License-Identifier: GPL-2.0
/* The half of the kernel benchmarks that runs in the kernel. Only root can open its device. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "job.h"

static int (*const runners[JOB_KINDS])(struct job *job) = {
	[JOB_TRACE]	= job_trace,
	[JOB_FOOTPRINT]	= job_trace,
	[JOB_CACHE]	= job_cache,
	[JOB_CALL]	= job_call,
	[JOB_WORST]	= job_worst,
	[JOB_SMP]	= job_smp,
};

static long bench_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct job __user *user = (void __user *)argument;
	struct job job;
	int err;

	if (command != JOB_RUN)
		return -ENOTTY;
	if (copy_from_user(&job, user, sizeof(job)))
		return -EFAULT;
	if (job.kind >= JOB_KINDS || !job.live || !job.count)
		return -EINVAL;
	err = runners[job.kind](&job);
	return err ?: copy_to_user(user, &job, sizeof(job)) ? -EFAULT : 0;
}

static const struct file_operations bench_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = bench_ioctl,
};

static struct miscdevice bench_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = JOB_DEVICE,
	.fops = &bench_fops,
};

module_misc_device(bench_device);

MODULE_DESCRIPTION("Benchmarks of tagheap's kernel API");
MODULE_LICENSE("GPL");
