// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/tagheap.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system.h"

#define DEADLINE_NS	(60 * NS_PER_SECOND)
#define CGROUP_ROOT	"/sys/fs/cgroup"
#define DEVICE_GROUP	900

__s64 must_succeed(__s64 result, const char *call, const char *file, int line)
{
	if (result >= 0)
		return result;
	fprintf(stderr, "# %s:%d: %s: %s\n", file, line, call,
		strerror(result == -1 && errno ? errno : -result));
	abort();
}

long or_errno(long result)
{
	return result < 0 ? -errno : result;
}

bool nap_before_deadline(__u64 start)
{
	usleep(2000);
	return now_ns() - start < DEADLINE_NS;
}

static __printf(1, 0) char *read_formatted_path(const char *format, va_list args)
{
	size_t length = 0, room = 0;
	char path[PATH_MAX];
	char *text = NULL;
	ssize_t got = 0;
	int fd;

	vsnprintf(path, sizeof(path), format, args);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;

	do {
		length += got;
		if (length == room) {
			room = 2 * room + BUFSIZ;
			text = realloc(text, room);
			must(text ? 0 : -ENOMEM);
		}
		got = read(fd, text + length, room - length);
	} while (got > 0);
	close(fd);

	if (got < 0) {
		free(text);
		return NULL;
	}
	text[length] = '\0';
	return text;
}

char *file_read(const char *path, ...)
{
	va_list args;
	char *text;

	va_start(args, path);
	text = read_formatted_path(path, args);
	va_end(args);
	return text;
}

__s64 file_figure(const char *name, const char *path, ...)
{
	size_t length = strlen(name);
	__s64 figure = -ENOENT;
	char *text, *rest, *line;
	va_list args;

	va_start(args, path);
	text = read_formatted_path(path, args);
	va_end(args);

	for (rest = text; (line = strsep(&rest, "\n"));) {
		size_t gap;

		if (strncmp(line, name, length))
			continue;
		gap = strspn(line + length, ": \t");
		if (gap || !length) {
			figure = strtoull(line + length + gap, NULL, 10);
			break;
		}
	}
	free(text);
	return figure;
}

int file_write(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	va_list args;
	int written;

	if (fd < 0)
		return -errno;
	va_start(args, format);
	written = or_errno(vdprintf(fd, format, args));
	va_end(args);
	close(fd);
	return written < 0 ? written : 0;
}

int wait_child(pid_t pid)
{
	int status;

	must(waitpid(pid, &status, 0));
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int kill_child(pid_t pid)
{
	must(pid > 0 ? kill(pid, SIGKILL) : -ESRCH);
	return wait_child(pid);
}

static __thread sigjmp_buf access_point;
static __thread bool accessing;

static void on_fault(int number)
{
	if (accessing)
		siglongjmp(access_point, number);
	/* A real crash, which happens again on return. */
	signal(number, SIG_DFL);
}

static int access_signal(char *address, bool write)
{
	int number;

	signal(SIGBUS, on_fault);
	signal(SIGSEGV, on_fault);
	number = sigsetjmp(access_point, true);
	if (!number) {
		accessing = true;
		if (write)
			__atomic_fetch_or(address, 0, __ATOMIC_SEQ_CST);
		else
			__atomic_load_n(address, __ATOMIC_SEQ_CST);
	}
	accessing = false;
	return number;
}

int read_signal(const void *address)
{
	return access_signal((char *)address, false);
}

int write_signal(void *address)
{
	return access_signal(address, true);
}

/* As the udev rule does, give the device to a group; and join that. */
static void join_device_group(void)
{
	must(chown(TAGHEAP_DEVICE, 0, DEVICE_GROUP));
	must(chmod(TAGHEAP_DEVICE, 0660));
	must(setgroups(1, &(gid_t){ DEVICE_GROUP }));
}

void become_user(uid_t uid)
{
	join_device_group();
	must(setresgid(uid, uid, uid));
	must(setresuid(uid, uid, uid));
	/* Or /proc/self would stay root's. */
	must(prctl(PR_SET_DUMPABLE, 1));
}

void act_as_user(uid_t uid)
{
	must(setresuid(0, 0, 0));
	join_device_group();
	must(setresuid(uid, uid, 0));
	must(prctl(PR_SET_DUMPABLE, 1));
}

/* Valid until the next call. */
static const char *cgroup_path(const char *name, const char *file)
{
	static __thread char path[PATH_MAX];

	snprintf(path, sizeof(path), CGROUP_ROOT "/%s/%s", name, file);
	return path;
}

void cgroup_create(const char *name, __u64 limit)
{
	must(mkdir(cgroup_path(name, ""), 0755));
	if (limit)
		must(file_write(cgroup_path(name, "memory.max"), "%llu", limit));
}

void cgroup_enter(const char *name)
{
	must(file_write(cgroup_path(name, "cgroup.procs"), "0"));
}

__u64 cgroup_usage(const char *name)
{
	return must(file_figure("", "%s", cgroup_path(name, "memory.current")));
}

__u64 cgroup_oom_kills(const char *name)
{
	return must(file_figure("oom_kill", "%s", cgroup_path(name, "memory.events")));
}

void cgroup_remove(const char *name)
{
	must(eventually(!rmdir(cgroup_path(name, ""))) ? 0 : -errno);
}

/* Send @fd, or receive a descriptor if it is negative. */
static int pass_fd(int socket, int fd)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(fd))];
	} control = {
		.header.cmsg_len = CMSG_LEN(sizeof(fd)),
		.header.cmsg_level = SOL_SOCKET,
		.header.cmsg_type = SCM_RIGHTS,
	};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ .iov_base = &(char){ 0 }, .iov_len = 1 },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	must(fd < 0 ? recvmsg(socket, &message, MSG_CMSG_CLOEXEC) : sendmsg(socket, &message, 0));
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return must(fd);
}

void send_fd(int socket, int fd)
{
	pass_fd(socket, must(fd));
}

int receive_fd(int socket)
{
	return pass_fd(socket, -1);
}
