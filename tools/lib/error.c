// SPDX-License-Identifier: GPL-2.0
/* Each thread's latest failure, in words. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "internal.h"

#define MESSAGE_SIZE 256

static __thread char message[MESSAGE_SIZE];
static __thread enum tagheap_cause cause;

const char *tagheap_error(void)
{
	return *message ? message : "no error";
}

enum tagheap_cause tagheap_error_cause(void)
{
	return cause;
}

bool thl_is_refusal(int err)
{
	return err == ENOSPC || err == EDQUOT || err == ENOMEM;
}

/* A name may hold any bytes, and the message may go to a terminal or a log. */
static void keep_printable(char *text)
{
	for (size_t left = strlen(text), length; left; text += length, left -= length) {
		wchar_t wide;

		length = mbrtowc(&wide, text, left, &(mbstate_t){});
		if (length > left || !iswprint(wide)) {
			*text = '?';
			length = 1;
		}
	}
}

int thl_fail(int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	keep_printable(message);
	cause = TAGHEAP_CAUSE_NONE;
	errno = err;
	return -1;
}

static const char *meaning(int err)
{
	switch (err) {
	case ENOTTY:
	case E2BIG:
		return "the tagheap module is older than this library";
	case EOPNOTSUPP:
		return "unknown flag";
	case EINVAL:
		return "an argument has a wrong value";
	case EBADF:
		return "not a heap descriptor";
	case EPERM:
		return "this needs CAP_SYS_ADMIN";
	case EROFS:
		return "this client is read-only";
	case EACCES:
		return "it is another client's";
	case ENOENT:
		return "it does not exist";
	case EEXIST:
		return "the name is taken";
	case EBUSY:
		return "it is still named, exported or in use";
	case ENOSPC:
		return "the heap has reached its limit";
	case EDQUOT:
		return "this client's quota is used up";
	case ENOMEM:
		return "out of memory";
	case EOVERFLOW:
		return "a count is past its limit";
	default:
		return strerror(err);
	}
}

/* The heap records only its latest refusal, so believe that only if it fits @err. */
static enum tagheap_cause find_cause(struct tagheap *heap, int err)
{
	struct tagheap_stats stats = { .size = sizeof(stats) };

	if (err == EDQUOT)
		return TAGHEAP_CAUSE_QUOTA;
	if (!thl_is_refusal(err))
		return TAGHEAP_CAUSE_NONE;
	if (heap)
		thl_ioctl(heap, TAGHEAP_STATS, &stats);
	if (err == ENOSPC)
		return stats.last_cause == TAGHEAP_CAUSE_FRAGMENTATION ? stats.last_cause :
									 TAGHEAP_CAUSE_LIMIT;
	if (stats.last_cause == TAGHEAP_CAUSE_CGROUP ||
	    stats.last_cause == TAGHEAP_CAUSE_CONTIGUITY)
		return stats.last_cause;
	return TAGHEAP_CAUSE_MEMORY;
}

static const char *reason(int err, enum tagheap_cause why)
{
	switch (why) {
	case TAGHEAP_CAUSE_FRAGMENTATION:
		return "fragmentation: the heap has enough free bytes, but not in one hole";
	case TAGHEAP_CAUSE_CGROUP:
		return "the cgroup of the heap's creator has reached its memory limit";
	case TAGHEAP_CAUSE_CONTIGUITY:
		return "no physically contiguous range of that size is to be had";
	default:
		return meaning(err);
	}
}

/* @heap is NULL if none has been joined. */
int thl_fail_ioctl(struct tagheap *heap, int err, const char *format, ...)
{
	enum tagheap_cause why = find_cause(heap, err);
	char action[MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(action, sizeof(action), format, args);
	va_end(args);

	if (heap && heap->fork_error)
		return thl_fail(ENOTCONN, "cannot %s: this child could not open %s after fork: %s",
				action, TAGHEAP_DEVICE, strerror(heap->fork_error));
	thl_fail(err, "cannot %s: %s", action, reason(err, why));
	cause = why;
	return -1;
}

int thl_fail_block(struct tagheap *heap, int err, const char *verb, const void *block)
{
	if (err == EFAULT)
		return thl_fail(EINVAL, "cannot %s %p: it is not in the heap", verb, block);
	if (err == ENOENT)
		return thl_fail(err, "cannot %s %p: no live block starts there", verb, block);
	return thl_fail_ioctl(heap, err, "%s %p", verb, block);
}

int thl_copy_name(char to[TAGHEAP_NAME_SIZE], const char *name)
{
	size_t length = name ? strlen(name) : 0;

	if (!length || length >= TAGHEAP_NAME_SIZE)
		return thl_fail(EINVAL, "a name must have 1 to %d bytes, not %zu",
				TAGHEAP_NAME_SIZE - 1, length);
	memset(to, 0, TAGHEAP_NAME_SIZE);
	memcpy(to, name, length);
	return 0;
}
