// SPDX-License-Identifier: GPL-2.0
/* One breadth-first search, backwards from the target, serves every root. */
#include "paths.h"
#include "work.h"

/* For each slot: its object, and 1 more than the next slot that has its target, or 0. */
struct referrer {
	u32 object;
	u32 next;
};

static void reverse(const struct dump *dump, struct dump_step *steps, struct referrer *referrers)
{
	for (u32 object = 0; object < dump->nr_objects; object++) {
		const struct dump_object *from = &dump->objects[object];

		dump_tick("reversing references", object, dump->nr_objects);
		for (u32 slot = from[0].slots; slot < from[1].slots; slot++) {
			u32 target = dump->slots[slot];

			if (target == DUMP_NONE)
				continue;
			referrers[slot] = (struct referrer){ object, steps[target].referrers };
			steps[target].referrers = slot + 1;
		}
	}
}

static void search(const struct dump *dump, struct dump_step *steps,
		   const struct referrer *referrers, u32 *queue, u32 target, u32 tail)
{
	u32 queued = 1;

	queue[0] = target;
	steps[target].objects = 1;
	steps[target].tail = target;
	for (u32 done = 0; done < queued; done++) {
		const struct dump_step *near = &steps[queue[done]];

		dump_tick("searching", done, dump->nr_objects);
		for (u32 link = near->referrers; link; link = referrers[link - 1].next) {
			u32 object = referrers[link - 1].object;
			struct dump_step *far = &steps[object];

			if (far->objects)
				continue;
			far->objects = near->objects + 1;
			far->slot = link - 1;
			far->tail = far->objects > tail ? near->tail : object;
			queue[queued++] = object;
		}
	}
}

struct dump_step *dump_paths(const struct dump *dump, u32 target, u32 tail)
{
	struct dump_step *steps = dump_array(dump->nr_objects, sizeof(*steps));
	struct referrer *referrers = dump_array(dump->nr_slots, sizeof(*referrers));
	u32 *queue = dump_array(dump->nr_objects, sizeof(*queue));

	if (steps && referrers && queue) {
		reverse(dump, steps, referrers);
		search(dump, steps, referrers, queue, target, tail);
	} else {
		free(steps);
		steps = NULL;
	}
	free(referrers);
	free(queue);
	return steps;
}
