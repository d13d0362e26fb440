/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An ioctl, as its handler sees it. The dispatcher has checked the client's access
 * and copied the argument in, and will copy it out whether or not the handler fails.
 */
#ifndef _TAGHEAP_CALL_H
#define _TAGHEAP_CALL_H

#include "client.h"

#define TH_MAX_ARGUMENT 256	/* bytes */

/**
 * struct th_call - an ioctl that is under way
 * @client: who makes it
 * @file: installed as @fd once the caller is sure to learn the number; or NULL
 * @fd: reserved for @file
 */
struct th_call {
	struct th_client *client;
	struct file *file;
	int fd;
};

/* Whether an argument has outputs. One that has none may be in read-only memory. */
enum th_direction {
	TH_IN,
	TH_IN_OUT,
};

/**
 * struct th_command - one ioctl
 * @run: its handler, which returns 0 or an error
 * @size: of its argument
 * @access: the least enum th_access that it needs
 * @direction: enum th_direction
 */
struct th_command {
	int (*run)(struct th_call *call, void *argument);
	u16 size;
	u8 access;
	u8 direction;
};

/* Ioctl numbers come in groups, and each group has one table. */
#define TH_GROUP_SIZE 16

#define TH_COMMAND(ioctl, handler, type, least, way)					\
	[_IOC_NR(ioctl) % TH_GROUP_SIZE] = {						\
		.run = handler,								\
		.size = sizeof(type) + BUILD_BUG_ON_ZERO(sizeof(type) % sizeof(u64) ||	\
							 sizeof(type) > TH_MAX_ARGUMENT),	\
		.access = least,							\
		.direction = way,							\
	}

extern const struct th_command th_heap_commands[TH_GROUP_SIZE];
extern const struct th_command th_block_commands[TH_GROUP_SIZE];
extern const struct th_command th_directory_commands[TH_GROUP_SIZE];
extern const struct th_command th_inspect_commands[TH_GROUP_SIZE];
extern const struct th_command th_dump_commands[TH_GROUP_SIZE];

int th_call_give(struct th_call *call, struct file *file, __s32 *out_fd);

/* Whether a name field holds a name. */
static inline bool th_name_valid(const char name[TAGHEAP_NAME_SIZE])
{
	return name[0] && memchr(name, '\0', TAGHEAP_NAME_SIZE);
}

#endif /* _TAGHEAP_CALL_H */
