// SPDX-License-Identifier: GPL-2.0
/*
 * A producer publishes 8 MB frames and 200-byte messages through a ring of objects.
 * Any process may be killed at any moment, and started again: nothing leaks, and no
 * item changes while it is read.
 *
 *	cc ring.c -o ring $(pkg-config --cflags --libs tagheap)
 *	./ring create
 *	./ring produce &
 *	./ring consume &		# as many as you like
 *	./ring watch &			# the same, but read-only
 *	kill %1 %2 %3; ./ring drop
 */
#include <err.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <tagheap_objects.h>
#include <unistd.h>

#define HEAP_NAME	"ring"
#define SLOTS		8
#define FRAME_EVERY	4
#define FRAME_BYTES	8000000
#define MESSAGE_BYTES	200

/* The ring's payload. Item n is in slot n % SLOTS, until a later one takes its place. */
struct ring {
	uint32_t published;	/* how many items there have been; a futex */
};

static struct tagheap *heap;
static uint64_t ring_object;

static void check(bool success)
{
	if (!success)
		errx(1, "%s", tagheap_error());
}

static void create(void)
{
	int type = tagheap_type_register(heap, "ring", sizeof(struct ring), 0, SLOTS, 0);

	check(type > 0);
	ring_object = tagheap_object_new(heap, type, 0, TAGHEAP_OBJ_ZERO);
	check(ring_object && tagheap_object_publish(heap, "ring", ring_object));
}

/* The pin lasts as long as this process, so the futex never moves. */
static struct ring *find_ring(void)
{
	struct ring *ring;

	ring_object = tagheap_object_lookup(heap, "ring");
	check(ring_object);
	ring = tagheap_object_pin(heap, ring_object, NULL);
	check(ring);
	return ring;
}

/* An item is filled before anyone can find it, and never written again. */
static void publish(int type, uint32_t number)
{
	uint32_t words = (number % FRAME_EVERY ? MESSAGE_BYTES : FRAME_BYTES) / sizeof(uint64_t);
	uint64_t item, *data;

	check(!tagheap_frame_push(heap));
	item = tagheap_object_new(heap, type, words, 0);
	check(item);
	data = tagheap_object_pin(heap, item, NULL);
	check(data);
	for (uint32_t i = 0; i < words; i++)
		data[i] = number;
	check(!tagheap_object_unpin(heap, item));

	/* This frees the item that was there, unless a consumer still has it. */
	check(!tagheap_object_put(heap, ring_object, number % SLOTS, item));
	check(!tagheap_frame_pop(heap, 0));
}

static void produce(void)
{
	int type = tagheap_type_register(heap, "item", sizeof(uint64_t), 0, 0,
					 TAGHEAP_ARRAY_OF_BYTES);
	struct ring *ring = find_ring();

	check(type > 0);
	for (uint32_t number = ring->published;; usleep(10000)) {
		publish(type, number++);
		__atomic_store_n(&ring->published, number, __ATOMIC_RELEASE);
		syscall(SYS_futex, &ring->published, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
	}
}

/* One system call follows the ring's slot and pins what is there. */
static void verify(uint32_t slot)
{
	struct tagheap_object_op ops[] = {
		TAGHEAP_OBJ(PUSH, .handle = ring_object),
		TAGHEAP_OBJ(GET, .number = slot),
		TAGHEAP_OBJ(PIN),
		TAGHEAP_OBJ(POP),
	};
	const struct tagheap_object_op *pin = &ops[2];
	const uint64_t *data;
	uint64_t number;

	check(tagheap_run(heap, ops, 4) == 4);
	data = tagheap_pointer(heap, pin->offset);
	number = data[0];
	for (size_t i = 0; i < pin->bytes / sizeof(*data); i++)
		if (data[i] != number || number % SLOTS != slot)
			errx(1, "the item in slot %u changed while it was read", slot);
	check(!tagheap_object_unpin(heap, pin->handle));

	printf("%s %llu\n", pin->bytes == FRAME_BYTES ? "frame" : "message",
	       (unsigned long long)number);
	fflush(stdout);
}

static void consume(void)
{
	struct ring *ring = find_ring();

	for (uint32_t next = 0;;) {
		uint32_t published = __atomic_load_n(&ring->published, __ATOMIC_ACQUIRE);

		if (published - next > SLOTS)
			next = published - SLOTS;
		if (next == published)
			syscall(SYS_futex, &ring->published, FUTEX_WAIT, published, NULL, NULL, 0);
		else
			verify(next++ % SLOTS);
	}
}

static void drop(void)
{
	check(!tagheap_unpublish(heap, "ring") && !tagheap_unlink(HEAP_NAME));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		unsigned int flags;
		void (*run)(void);
	} roles[] = {
		{ "create", TAGHEAP_CREATE, create },
		{ "produce", 0, produce },
		{ "consume", 0, consume },
		{ "watch", TAGHEAP_READ_ONLY, consume },
		{ "drop", 0, drop },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(roles) / sizeof(*roles); i++) {
		if (strcmp(argv[1], roles[i].name))
			continue;
		heap = tagheap_open(HEAP_NAME, roles[i].flags, 0);
		check(heap);
		roles[i].run();
		tagheap_close(heap);
		return 0;
	}
	errx(2, "usage: ring create | produce | consume | watch | drop");
}
