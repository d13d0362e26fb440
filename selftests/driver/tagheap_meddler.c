// SPDX-License-Identifier: GPL-2.0
/*
 * Brings about what no process can: a lock that stays held, and damaged books.
 * Each parameter takes "FD WHAT", where FD is a client of the writer's.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>

#include "managed/managed.h"

static struct file *held_file;
static struct mutex *held_lock;
static DECLARE_COMPLETION(taken);
static DECLARE_COMPLETION(released);

static struct file *parse(const char *value, char what[8])
{
	int fd;

	return sscanf(value, "%d %7s", &fd, what) == 2 ? fget(fd) : NULL;
}

static void set_dumping(struct th_heap *heap, bool dumping)
{
	if (heap && held_lock == &heap->dump_lock) {
		guard(mutex)(&heap->mutex);
		heap->dumping = dumping;
	}
}

static void keep(struct work_struct *work)
{
	struct th_client *client = held_file->private_data;

	guard(mutex)(held_lock);
	set_dumping(client->heap, true);
	complete(&taken);
	wait_for_completion(&released);
	set_dumping(client->heap, false);
}

static DECLARE_WORK(keeper, keep);

static struct mutex *lock_named(struct th_client *client, const char *what)
{
	if (!strcmp(what, "join"))
		return &client->join_lock;
	if (!strcmp(what, "tables"))
		return &th_managed(client->heap)->tables_lock;
	if (!strcmp(what, "grow"))
		return &client->heap->grow_lock;
	return !strcmp(what, "dump") ? &client->heap->dump_lock : &client->heap->mutex;
}

/* Let go of the last lock, and take the one that @value names, if any. */
static int hold(const char *value, const struct kernel_param *parameter)
{
	char what[8];

	if (held_file) {
		complete(&released);
		flush_work(&keeper);
		fput(held_file);
	}
	held_file = parse(value, what);
	if (held_file) {
		held_lock = lock_named(held_file->private_data, what);
		queue_work(system_long_wq, &keeper);
		wait_for_completion(&taken);
	}
	return 0;
}

module_param_call(hold, hold, NULL, NULL, 0200);

/* Miscount the holes or the objects. The same again mends it. */
static int damage(const char *value, const struct kernel_param *parameter)
{
	struct th_heap *heap;
	char what[8];
	struct file *file = parse(value, what);

	if (!file)
		return -EBADF;
	heap = ((struct th_client *)file->private_data)->heap;
	mutex_lock(&heap->mutex);
	if (!strcmp(what, "holes"))
		heap->pool.blocks.holes ^= 1;
	else
		th_managed(heap)->objects.live.objects ^= 1;
	mutex_unlock(&heap->mutex);
	fput(file);
	return 0;
}

module_param_call(damage, damage, NULL, NULL, 0200);

MODULE_DESCRIPTION("Holds the locks of tagheap, and damages its books, for tests");
MODULE_LICENSE("GPL");
