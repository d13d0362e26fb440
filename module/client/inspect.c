// SPDX-License-Identifier: GPL-2.0
/* The ioctls that concern a heap as a whole. */
#include "call.h"
#include "managed/managed.h"

static int get_stats(struct th_call *call, void *argument)
{
	const struct th_holder *holder = &call->client->holder;
	struct th_heap *heap = call->client->heap;
	struct tagheap_stats *arg = argument;

	th_heap_lock_to_look(heap);
	memset_after(arg, 0, size);
	th_heap_stats(heap, arg);
	arg->held = th_holder_held(holder) + holder->pinned;
	arg->quota = holder->quota;
	th_heap_unlock(heap);
	return 0;
}

static int check(struct th_call *call, void *argument)
{
	struct tagheap_check *arg = argument;

	if (arg->reserved)
		return -EOPNOTSUPP;
	return th_heap_check(call->client->heap, arg) ?: th_managed_check(call->client->heap, arg);
}

static int trim(struct th_call *call, void *argument)
{
	struct tagheap_trim *arg = argument;
	s64 trimmed = arg->reserved ? -EOPNOTSUPP : th_user_trim(th_client_user(call->client));

	if (trimmed < 0)
		return trimmed;
	arg->out_bytes = trimmed;
	return 0;
}

const struct th_command th_inspect_commands[TH_GROUP_SIZE] = {
	TH_COMMAND(TAGHEAP_STATS, get_stats, struct tagheap_stats, TH_LOOK, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_CHECK, check, struct tagheap_check, TH_LOOK, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_TRIM, trim, struct tagheap_trim, TH_WRITE, TH_IN_OUT),
};
