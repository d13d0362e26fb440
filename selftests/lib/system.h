/* SPDX-License-Identifier: GPL-2.0 */
/* Files, processes, users and cgroups. Where no error is returned, one fails the test. */
#ifndef SELFTESTS_SYSTEM_H
#define SELFTESTS_SYSTEM_H

#include <kselftest.h>
#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>
#include <unistd.h>
#include <time.h>

#define NS_PER_SECOND 1000000000ULL

/* The result of a step that only prepares a test. If it is negative, the process aborts. */
#define must(call) must_succeed(call, #call, __FILE__, __LINE__)
__s64 must_succeed(__s64 result, const char *call, const char *file, int line);

/* The result of a call into libc, with -errno in place of -1. */
long or_errno(long result);

static inline __u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* Wait for @condition, and tell whether it came. The deadline only ends a hang. */
#define eventually(condition) ({			\
	__u64 start_ = now_ns();			\
	bool met_;					\
	do {						\
		met_ = (condition);			\
	} while (!met_ && nap_before_deadline(start_));	\
	met_;						\
})
bool nap_before_deadline(__u64 start);

/* The file's text, to be freed; NULL if it cannot be read. */
__printf(1, 2) char *file_read(const char *path, ...);
/* The number after @name at the start of a line; -ENOENT if there is none. */
__printf(2, 3) __s64 file_figure(const char *name, const char *path, ...);
/* Returns 0 or -errno. */
__printf(2, 3) int file_write(const char *path, const char *format, ...);

/* Wait for a child: its exit status, or minus the signal that ended it. */
int wait_child(pid_t pid);
/* Kill a child and wait for it, with the same result. */
int kill_child(pid_t pid);

/* The signal that an access raises, or 0. A write puts back the byte that it read. */
int read_signal(const void *address);
int write_signal(void *address);

/* Become this user for good, with no capabilities but allowed to open the device. */
void become_user(uid_t uid);
/* Act as such a user until the next call; 0 is root again. */
void act_as_user(uid_t uid);

/* Memory cgroups, named from the root, which is "". A @limit of 0 sets none. */
void cgroup_create(const char *name, __u64 limit);
void cgroup_enter(const char *name);
__u64 cgroup_usage(const char *name);
__u64 cgroup_oom_kills(const char *name);
void cgroup_remove(const char *name);
/* What a usage may be off by: each processor charges 64 pages ahead. */
#define CGROUP_SLACK (512ULL * getpagesize())

/* Pass a descriptor over a Unix socket. */
void send_fd(int socket, int fd);
int receive_fd(int socket);

#endif
