// SPDX-License-Identifier: GPL-2.0
/*
 * TAGHEAP_DUMP. A snapshot of one instant takes either a barrier in every operation
 * or a heap that stands still. The operations are too hot for the first, so
 * th_heap.dumping makes those who would change a user heap wait in th_heap_lock().
 * The lock itself is dropped after every few rows, for those who only look.
 */
#include <linux/hrtimer.h>
#include <linux/rbtree.h>
#include <linux/sched/signal.h>

#include "client/call.h"
#include "client/directory.h"
#include "heap/registry.h"
#include "image.h"
#include "tables.h"

/* After a dump, the heap runs this many times as long as it stood, however many ask. */
#define RESPITE 3

static int write_heap(struct th_dump *dump, const char *name)
{
	const struct th_heap *heap = dump->heap;
	const u64 row[] = {
		[TAGHEAP_DUMP_HEAP_ID]		= heap->id,
		[TAGHEAP_DUMP_HEAP_FLAGS]	= heap->flags,
		[TAGHEAP_DUMP_HEAP_CREATED]	= heap->created,
		[TAGHEAP_DUMP_HEAP_TAKEN]	= ktime_get_real_ns(),
		[TAGHEAP_DUMP_HEAP_LIMIT]	= heap->limit,
	};

	th_dump_table(dump, TAGHEAP_DUMP_HEAP, ARRAY_SIZE(row), 1);
	return th_dump_row(dump, row, ARRAY_SIZE(row), name);
}

static int write_entries(struct th_dump *dump, const struct th_user *user)
{
	struct rb_node *node;
	int err = 0;

	th_dump_table(dump, TAGHEAP_DUMP_ENTRIES, TAGHEAP_DUMP_ENTRY_COLUMNS, 1);
	for (node = rb_first(&user->directory); node && !err; node = rb_next(node)) {
		const struct th_entry *entry = rb_entry(node, struct th_entry, node);
		const u64 row[] = {
			[TAGHEAP_DUMP_ENTRY_KIND]	= entry->kind,
			[TAGHEAP_DUMP_ENTRY_VALUE]	= entry->kind == TAGHEAP_ENTRY_OBJECT ?
							  (u32)entry->value : entry->value,
		};

		err = th_dump_row(dump, row, ARRAY_SIZE(row), entry->name);
	}
	return err;
}

/* Take dump_lock, once the heap has had its respite. Returns 0 or -EINTR. */
static int await_turn(struct th_heap *heap)
{
	while (!mutex_lock_killable(&heap->dump_lock)) {
		ktime_t after = heap->dump_after;

		if (!ktime_before(ktime_get(), after))
			return 0;
		mutex_unlock(&heap->dump_lock);

		set_current_state(TASK_KILLABLE);
		schedule_hrtimeout_range(&after, current->timer_slack_ns, HRTIMER_MODE_ABS);
		if (fatal_signal_pending(current))
			break;
	}
	return -EINTR;
}

static int walk_user_heap(struct th_dump *dump, const char *name)
{
	struct th_heap *heap = dump->heap;
	ktime_t start, end;
	int err;

	err = await_turn(heap);
	if (err)
		return err;

	th_heap_lock_to_look(heap);
	heap->dumping = true;
	start = ktime_get();
	err = write_heap(dump, name) ?: th_dump_pool(dump) ?: write_entries(dump, th_user(heap)) ?:
	      th_dump_objects(dump);
	heap->dumping = false;
	th_heap_unlock(heap);

	end = ktime_get();
	heap->dump_after = ktime_add_ns(end, RESPITE * ktime_to_ns(ktime_sub(end, start)));
	mutex_unlock(&heap->dump_lock);
	return err;
}

/* Its callers may be interrupts, which cannot wait. */
static int walk_kernel_heap(struct th_dump *dump, const char *name)
{
	int err;

	th_heap_lock_to_look(dump->heap);
	err = write_heap(dump, name) ?: th_dump_pool(dump);
	th_heap_unlock(dump->heap);
	return err;
}

static int attempt(struct th_dump *dump, struct th_heap *heap, struct th_image *image)
{
	struct tagheap_list entry;
	int err;

	th_dump_init(dump, heap, image);
	th_registry_describe(heap, &entry);
	if (th_heap_is_kernel(heap))
		err = walk_kernel_heap(dump, entry.out_name);
	else
		err = walk_user_heap(dump, entry.out_name);
	return err ?: th_dump_seal(dump);
}

/*
 * A walk takes only memory that is at hand. If that runs out, more is found with the
 * heap let go, and the walk starts again; doubling keeps the work in all linear.
 */
static int write_image(struct th_image *image, struct th_heap *heap)
{
	struct th_dump *dump = kvmalloc(sizeof(*dump), TH_GFP_USER);
	int err, shortage = 0;

	if (!dump)
		return -ENOMEM;
	while ((err = attempt(dump, heap, image)) == -ENOMEM && !shortage)
		shortage = th_image_restock(image);
	kvfree(dump);
	return err;
}

static int take_dump(struct th_call *call, void *argument)
{
	struct th_image *image = th_image_create();
	struct tagheap_dump *arg = argument;
	struct file *file;
	u64 bytes;
	int err;

	if (IS_ERR(image))
		return PTR_ERR(image);
	err = write_image(image, call->client->heap);
	file = err ? ERR_PTR(err) : th_image_file(image);
	if (IS_ERR(file)) {
		th_image_destroy(image);
		return PTR_ERR(file);
	}

	bytes = th_image_bytes(image);
	err = th_call_give(call, file, &arg->out_fd);
	if (!err)
		arg->out_bytes = bytes;
	return err;
}

const struct th_command th_dump_commands[TH_GROUP_SIZE] = {
	TH_COMMAND(TAGHEAP_DUMP, take_dump, struct tagheap_dump, TH_LOOK, TH_IN_OUT),
};
