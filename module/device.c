// SPDX-License-Identifier: GPL-2.0
/* /dev/tagheap: each open is a client, and each ioctl goes to its entry in a table. */
#include <linux/compat.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/nospec.h>

#include "client/call.h"
#include "client/words.h"
#include "compat.h"
#include "device.h"
#include "managed/managed.h"

/* From the range for local use. Only a fixed minor lets an open load the module. */
#define TAGHEAP_MINOR 247

MODULE_ALIAS_MISCDEV(TAGHEAP_MINOR);
MODULE_ALIAS("devname:tagheap");

static const struct th_command *const groups[] = {
	th_heap_commands,
	th_block_commands,
	th_directory_commands,
	th_inspect_commands,
	th_object_commands,
	th_dump_commands,
};

/**
 * th_call_give() - hand a new file to the caller
 * @call: the call, which takes over @file
 * @file: a file or an ERR_PTR()
 * @out_fd: set to its number
 *
 * Return: 0 or an error, which the handler returns at once.
 */
int th_call_give(struct th_call *call, struct file *file, __s32 *out_fd)
{
	if (IS_ERR(file))
		return PTR_ERR(file);
	call->fd = get_unused_fd_flags(O_CLOEXEC);
	if (call->fd < 0) {
		fput(file);
		return call->fd;
	}
	call->file = file;
	*out_fd = call->fd;
	return 0;
}

static void finish_giving(struct th_call *call, int err)
{
	if (err) {
		put_unused_fd(call->fd);
		fput(call->file);
	} else {
		fd_install(call->fd, call->file);
	}
}

/* The caller's argument has @size bytes, and we know @known. */
static noinline int check_size(const void __user *argument, u32 size, u32 known)
{
	int zeroed;

	if (size < known)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;
	zeroed = check_zeroed_user(argument + known, size - known);
	return zeroed > 0 ? 0 : zeroed ?: -E2BIG;
}

/* @known is the command's size. Where it is a constant, the argument is copied with no loop. */
static __always_inline int dispatch(struct file *file, const struct th_command *command,
				    u64 __user *user, u32 known)
{
	size_t words = known / sizeof(u64), step = __builtin_constant_p(known) ? words : 1;
	u64 argument[TH_MAX_ARGUMENT / sizeof(u64)] __uninitialized;
	struct th_call call = { file->private_data };
	enum th_access access;
	u32 size;
	int err;

	if (get_user(size, (u32 __user *)user))
		return -EFAULT;
	if (unlikely(size != known)) {
		err = check_size(user, size, known);
		if (err)
			return err;
	}
	if (th_words_in(argument, user, words, step, command->direction == TH_IN_OUT))
		return -EFAULT;

	access = th_client_access(call.client);
	if (unlikely(access < command->access))
		return access == TH_UNJOINED ? -ENOTCONN : -EROFS;

	err = command->run(&call, argument);
	if (command->direction == TH_IN_OUT && th_words_out(user, argument, words, step))
		err = -EFAULT;
	if (unlikely(call.file))
		finish_giving(&call, err);
	return err;
}

static __always_inline const struct th_command *command_for(unsigned int number)
{
	return &groups[number / TH_GROUP_SIZE][number % TH_GROUP_SIZE];
}

static long device_ioctl(struct file *file, unsigned int ioctl, unsigned long address)
{
	unsigned int number = ioctl - TAGHEAP_IOCTL(0);
	u64 __user *user = (u64 __user *)address;
	const struct th_command *command;

	if (unlikely(number >= ARRAY_SIZE(groups) * TH_GROUP_SIZE))
		return -ENOTTY;
	if (ioctl == TAGHEAP_ALLOC)
		return dispatch(file, command_for(_IOC_NR(TAGHEAP_ALLOC)), user,
				sizeof(struct tagheap_alloc));
	if (ioctl == TAGHEAP_FREE)
		return dispatch(file, command_for(_IOC_NR(TAGHEAP_FREE)), user,
				sizeof(struct tagheap_free));

	command = command_for(array_index_nospec(number, ARRAY_SIZE(groups) * TH_GROUP_SIZE));
	return likely(command->run) ? dispatch(file, command, user, command->size) : -ENOTTY;
}

static int device_open(struct inode *inode, struct file *file)
{
	file->private_data = th_client_create();
	return file->private_data ? nonseekable_open(inode, file) : -ENOMEM;
}

static int device_release(struct inode *inode, struct file *file)
{
	th_client_destroy(file->private_data);
	return 0;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

struct miscdevice th_device = {
	.minor = TAGHEAP_MINOR,
	.name = "tagheap",
	.fops = &device_fops,
};
