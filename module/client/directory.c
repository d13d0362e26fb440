// SPDX-License-Identifier: GPL-2.0
/* A heap's directory: the names by which its users find what they share. */
#include <linux/rbtree.h>

#include "call.h"
#include "directory.h"
#include "hold.h"
#include "managed/managed.h"

static int compare(const void *name, const struct rb_node *node)
{
	return strcmp(name, rb_entry(node, struct th_entry, node)->name);
}

static bool less(struct rb_node *node, const struct rb_node *other)
{
	return compare(rb_entry(node, struct th_entry, node)->name, other) < 0;
}

/* Find the entry that @arg names, and report what it holds. */
static struct th_entry *look_up(struct th_user *user, struct tagheap_entry *arg)
{
	struct th_entry *entry;

	entry = rb_entry_safe(rb_find(arg->name, &user->directory, compare), struct th_entry, node);
	if (entry) {
		arg->kind = entry->kind;
		arg->value = entry->value;
	}
	return entry;
}

/* Keep what @entry holds from going away. */
static int retain(struct th_client *client, const struct th_entry *entry, struct th_hold **spare)
{
	struct th_user *user = th_client_user(client);
	struct th_claim claim;
	int err;

	if (entry->kind == TAGHEAP_ENTRY_OBJECT)
		return th_global_add(user, entry->value);

	err = th_claim(client, entry->value, &claim);
	if (err)
		return err;
	if (!th_is_shared(user, claim.owner))
		return -EINVAL;
	th_hold_get(user, &claim, spare)->names++;
	return 0;
}

static void let_go(struct th_user *user, const struct th_entry *entry)
{
	struct th_hold *hold;

	if (entry->kind == TAGHEAP_ENTRY_OBJECT) {
		th_global_remove(user, entry->value);
		return;
	}
	hold = th_hold_find(user, entry->value);
	hold->names--;
	th_hold_settle(user, hold);
}

static int set_entry(struct th_call *call, void *argument)
{
	struct th_user *user = th_client_user(call->client);
	struct tagheap_entry *arg = argument;
	struct th_entry *entry;
	struct th_hold *spare;
	int err;

	if (!th_name_valid(arg->name) || arg->kind > TAGHEAP_ENTRY_OBJECT)
		return -EINVAL;
	entry = kzalloc(sizeof(*entry), TH_GFP_USER);
	spare = kzalloc(sizeof(*spare), TH_GFP_USER);
	err = entry && spare ? th_heap_lock_killable(&user->heap) : -ENOMEM;
	if (err)
		goto free;

	entry->kind = arg->kind;
	entry->value = arg->value;
	strscpy(entry->name, arg->name, sizeof(entry->name));
	if (look_up(user, arg))
		err = -EEXIST;
	else if (user->entries == TAGHEAP_MAX_ENTRIES)
		err = -EOVERFLOW;
	else
		err = retain(call->client, entry, &spare);
	if (!err) {
		rb_add(&entry->node, &user->directory, less);
		user->entries++;
		entry = NULL;
	}
	th_heap_unlock(&user->heap);
free:
	kfree(spare);
	kfree(entry);
	return err;
}

static int use_entry(struct th_user *user, struct tagheap_entry *arg, bool remove)
{
	struct th_entry *entry;
	int err;

	err = th_name_valid(arg->name) ? th_heap_lock_killable(&user->heap) : -EINVAL;
	if (err)
		return err;

	entry = look_up(user, arg);
	if (!entry) {
		err = -ENOENT;
	} else if (remove) {
		rb_erase(&entry->node, &user->directory);
		user->entries--;
		let_go(user, entry);
		kfree(entry);
	}
	th_heap_unlock(&user->heap);
	return err;
}

static int get_entry(struct th_call *call, void *argument)
{
	return use_entry(th_client_user(call->client), argument, false);
}

static int remove_entry(struct th_call *call, void *argument)
{
	return use_entry(th_client_user(call->client), argument, true);
}

/* The heap is gone, so every hold that is left is a name's. */
void th_directory_destroy(struct th_user *user)
{
	struct th_entry *entry, *next_entry;
	struct th_hold *hold, *next_hold;

	rbtree_postorder_for_each_entry_safe(entry, next_entry, &user->directory, node)
		kfree(entry);
	rbtree_postorder_for_each_entry_safe(hold, next_hold, &user->holds, node)
		kfree(hold);
}

const struct th_command th_directory_commands[TH_GROUP_SIZE] = {
	TH_COMMAND(TAGHEAP_ENTRY_SET, set_entry, struct tagheap_entry, TH_WRITE, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_ENTRY_GET, get_entry, struct tagheap_entry, TH_READ, TH_IN_OUT),
	TH_COMMAND(TAGHEAP_ENTRY_REMOVE, remove_entry, struct tagheap_entry, TH_WRITE, TH_IN_OUT),
};
