// SPDX-License-Identifier: GPL-2.0
/*
 * Passing a new message from one process to another, which looks at it and lets go.
 * Each side makes at least one system call for each message, and touches each page.
 *
 * handover/: the two take turns, of BURST messages each.
 * lockstep/: they take turns of one, so each message also costs two wake-ups.
 *
 * Both ways copy the message or use it in place, whichever costs them less.
 */
#include <linux/futex.h>
#include <math.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "bench/lib/bench.h"
#include "lib/objects.h"

#define BURST		32
#define MESSAGES	512
#define MOST_BYTES	KiB(64)

/* Whose turn it is. */
enum { SENDER, RECEIVER };

struct channel {
	void (*send)(struct channel *channel, __u32 number);
	void (*receive)(struct channel *channel, __u32 number);
	size_t bytes;
	__u32 burst;
	__u32 *turn;
	pid_t receiver;
	struct tagheap *heap;
	char *base;
	int type;
	__u64 pinned, offset;
	int sockets[2];
};

static char copy[MOST_BYTES];
static size_t page_size;

static void stamp(char *message, size_t bytes, __u32 number)
{
	for (size_t at = 0; at < bytes; at += page_size)
		memcpy(message + at, &number, sizeof(number));
}

static void verify(const char *message, size_t bytes, __u32 number)
{
	for (size_t at = 0; at < bytes; at += page_size)
		require(!memcmp(message + at, &number, sizeof(number)));
}

/* Each side has the ring on top of its stack. A message is freed by the one that replaces it. */
static void send_copied_object(struct channel *channel, __u32 number)
{
	stamp(copy, channel->bytes, number);
	require(!run_ops(channel->heap, OP(NEW, .type = channel->type, .number = channel->bytes),
			 OP(WRITE, .address = (uintptr_t)copy, .bytes = channel->bytes),
			 OP(PUT, .number = number % BURST)));
}

static struct tagheap_object_op get_message(__u32 number)
{
	return OP(GET, .flags = TAGHEAP_OBJ_KEEP, .number = number % BURST);
}

static void receive_copied_object(struct channel *channel, __u32 number)
{
	require(!run_ops(channel->heap, get_message(number),
			 OP(READ, .address = (uintptr_t)copy, .bytes = channel->bytes), OP(POP)));
	verify(copy, channel->bytes, number);
}

/* The call that publishes one message also makes the next. */
static void send_pinned_object(struct channel *channel, __u32 number)
{
	struct tagheap_object_op ops[] = {
		OP(UNPIN, .handle = channel->pinned), OP(PUT, .number = number % BURST),
		OP(NEW, .type = channel->type, .number = channel->bytes), OP(PIN),
	};

	if (!channel->pinned) {
		require(tagheap_run(channel->heap, &ops[2], 2) == 2);
		ops[0].handle = ops[3].handle;
		channel->offset = ops[3].offset;
	}
	stamp(channel->base + channel->offset, channel->bytes, number);
	require(tagheap_run(channel->heap, ops, 4) == 4);
	channel->pinned = ops[3].handle;
	channel->offset = ops[3].offset;
}

/* The call that pins one message also lets go of the last. */
static void receive_pinned_object(struct channel *channel, __u32 number)
{
	struct tagheap_object_op ops[] = {
		get_message(number), OP(PIN), OP(POP), OP(UNPIN, .handle = channel->pinned),
	};
	size_t count = channel->pinned ? 4 : 3;

	require(tagheap_run(channel->heap, ops, count) == count);
	verify(channel->base + ops[1].offset, channel->bytes, number);
	channel->pinned = ops[1].handle;
}

static void send_copied_memfd(struct channel *channel, __u32 number)
{
	int fd = must(memfd_create("message", 0));

	stamp(copy, channel->bytes, number);
	require(write(fd, copy, channel->bytes) == channel->bytes);
	send_fd(channel->sockets[SENDER], fd);
	close(fd);
}

static void receive_copied_memfd(struct channel *channel, __u32 number)
{
	int fd = receive_fd(channel->sockets[RECEIVER]);

	require(pread(fd, copy, channel->bytes, 0) == channel->bytes);
	close(fd);
	verify(copy, channel->bytes, number);
}

static char *map(int fd, size_t bytes, int protection)
{
	char *message = mmap(NULL, bytes, protection, MAP_SHARED | MAP_POPULATE, fd, 0);

	require(message != MAP_FAILED);
	return message;
}

static void send_mapped_memfd(struct channel *channel, __u32 number)
{
	int fd = must(memfd_create("message", 0));
	char *message;

	must(ftruncate(fd, channel->bytes));
	message = map(fd, channel->bytes, PROT_READ | PROT_WRITE);
	stamp(message, channel->bytes, number);
	munmap(message, channel->bytes);
	send_fd(channel->sockets[SENDER], fd);
	close(fd);
}

static void receive_mapped_memfd(struct channel *channel, __u32 number)
{
	int fd = receive_fd(channel->sockets[RECEIVER]);
	char *message = map(fd, channel->bytes, PROT_READ);

	verify(message, channel->bytes, number);
	munmap(message, channel->bytes);
	close(fd);
}

static void give_turn(struct channel *channel, __u32 side)
{
	store(*channel->turn, side);
	syscall(SYS_futex, channel->turn, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static void await_turn(struct channel *channel, __u32 side)
{
	while (load(*channel->turn) != side)
		syscall(SYS_futex, channel->turn, FUTEX_WAIT, !side, NULL, NULL, 0);
}

static void send_all(void *arg)
{
	struct channel *channel = arg;

	for (__u32 number = 0; number < MESSAGES;) {
		do {
			channel->send(channel, number++);
		} while (number % channel->burst);
		give_turn(channel, RECEIVER);
		await_turn(channel, SENDER);
	}
}

static void receive_all(struct channel *channel)
{
	for (__u32 number = 0;; number %= MESSAGES) {
		await_turn(channel, RECEIVER);
		do {
			channel->receive(channel, number++);
		} while (number % channel->burst);
		give_turn(channel, SENDER);
	}
}

static double measure(struct channel channel)
{
	struct bench_job job = { send_all, &channel };
	uint64_t ring;

	channel.turn = shared_variable(__u32);
	channel.heap = got(tagheap_open(NULL, 0, 0));
	channel.base = tagheap_base(channel.heap);
	channel.type = must(tagheap_type_register(channel.heap, "message", 1, 0, 0,
						  TAGHEAP_ARRAY_OF_BYTES));
	ring = got(tagheap_object_new(channel.heap, list_type(channel.heap), BURST, 0));
	must(socketpair(AF_UNIX, SOCK_DGRAM, 0, channel.sockets));
	channel.receiver = in_child(require(!tagheap_object_hold(channel.heap, ring));
				    receive_all(&channel));

	bench_race(&job, 1, MESSAGES);
	require(kill_child(channel.receiver) == -SIGKILL);
	require(object_figures(channel.heap).objects <= BURST + 2);
	close(channel.sockets[SENDER]);
	close(channel.sockets[RECEIVER]);
	tagheap_close(channel.heap);
	return job.cost;
}

static void race(const char *family, __u32 burst)
{
	static const size_t sizes[] = { 200, MOST_BYTES };

	page_size = getpagesize();
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const struct channel channels[] = {
			{ send_copied_object, receive_copied_object, sizes[i], burst },
			{ send_pinned_object, receive_pinned_object, sizes[i], burst },
			{ send_copied_memfd, receive_copied_memfd, sizes[i], burst },
			{ send_mapped_memfd, receive_mapped_memfd, sizes[i], burst },
		};
		const char *name = bench_name("%s/%zu", family, sizes[i]);

		if (bench_picked(name))
			bench_report(name, "memfd",
				     fmin(measure(channels[0]), measure(channels[1])),
				     fmin(measure(channels[2]), measure(channels[3])));
	}
}

static void handover(void)
{
	race("handover", BURST);
}

static void lockstep(void)
{
	race("lockstep", 1);
}

BENCH_MAIN({ .prefix = "handover/", .units = BENCH_INSN | BENCH_EMULATED_NS, .run = handover },
	   { .prefix = "lockstep/", .units = BENCH_INSN | BENCH_EMULATED_NS, .run = lockstep })
