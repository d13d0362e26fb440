// SPDX-License-Identifier: GPL-2.0
/*
 * usage: wordsize PEER
 * Make a heap and run PEER, which is this program in either word size, as a second
 * client. Between them they use every ioctl, and print what comes back.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/tagheap_dump.h>
#include <linux/tagheap_objects.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define HEAP_FD		9
#define WINDOW		(4 << 20)
#define PAST_32_BITS	((1ULL << 32) + 16)

static int client;

static void print(const char *what, const void *data, size_t bytes)
{
	printf("%s", what);
	for (size_t i = 0; i < bytes; i += sizeof(__u32))
		printf(" %x", *(const __u32 *)(data + i));
	printf("\n");
}

static void call(unsigned long request, const char *name, void *argument, size_t size, int expected)
{
	*(__u32 *)argument = size;
	if ((ioctl(client, request, argument) ? errno : 0) != expected)
		err(1, "%s", name);
}

/* Issue an ioctl that must give @expected as its errno. Returns its argument. */
#define QUIET(expected, request, type, ...) ({					\
	struct type argument_ = { __VA_ARGS__ };				\
										\
	call(TAGHEAP_##request, #request, &argument_, sizeof(argument_), expected); \
	argument_;								\
})

/* The same, and print the argument, which must hold no id or address. */
#define SHOW(expected, request, type, ...) ({					\
	struct type shown_ = QUIET(expected, request, type, __VA_ARGS__);	\
										\
	print(#request, &shown_, sizeof(shown_));				\
	shown_;									\
})

static char *map(int fd, size_t bytes)
{
	char *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		err(1, "mmap");
	return base;
}

static void use_batch(__u32 cache)
{
	struct tagheap_op ops[] = {
		{ .code = TAGHEAP_OP_ALLOC, .bytes = 3000, .align_order = 8 },
		{ .code = TAGHEAP_OP_ALLOC_MANY, .bytes = 16 },
		{ .code = TAGHEAP_OP_ALLOC, .cache = cache },
		{ .code = TAGHEAP_OP_ALLOC, .bytes = PAST_32_BITS },
	};
	struct tagheap_batch batch = QUIET(EDQUOT, BATCH, tagheap_batch, .count = 4,
					   .ops = (uintptr_t)ops);

	printf("BATCH %u\n", batch.out_done);
	print("BATCH", ops, sizeof(ops));
	ops[0] = (struct tagheap_op){ TAGHEAP_OP_RESIZE, .offset = ops[0].offset, .bytes = 9000 };
	ops[1] = (struct tagheap_op){ TAGHEAP_OP_FREE_MANY, .offset = ops[1].offset,
				      .mask = ops[1].mask };
	ops[3] = (struct tagheap_op){ TAGHEAP_OP_FREE, .offset = ops[2].offset };
	ops[2] = (struct tagheap_op){ TAGHEAP_OP_INFO, .offset = ops[2].offset };
	QUIET(0, BATCH, tagheap_batch, .count = 4, .ops = (uintptr_t)ops);
	print("BATCH", ops, sizeof(ops));
}

static void use_objects(void)
{
	__u32 type = SHOW(0, TYPE_REGISTER, tagheap_type, .bytes = 4096, .align = 4096, .slots = 1,
			  .name = "page").id;
	__u32 stack = SHOW(0, STACK_CREATE, tagheap_stack_create, .depth = 8).out_stack;
	char text[8] = "";
	struct tagheap_object_op ops[] = {
		{ TAGHEAP_OBJ_NEW, .type = type },
		{ TAGHEAP_OBJ_PIN },
		{ TAGHEAP_OBJ_WRITE, .address = (uintptr_t)"payload", .bytes = sizeof(text) },
		{ TAGHEAP_OBJ_READ, .address = (uintptr_t)text, .bytes = sizeof(text) },
		{ TAGHEAP_OBJ_READ, .address = (uintptr_t)text, .offset = PAST_32_BITS },
	};
	struct tagheap_run run = QUIET(ERANGE, RUN, tagheap_run, .count = 5, .stack = stack,
				       .ops = (uintptr_t)ops);
	int fd = QUIET(0, OBJECT_EXPORT, tagheap_object_export, .handle = ops[0].handle).out_fd;

	printf("RUN %u, reads '%s', exports '%s'\n", run.out_done, text, map(fd, 4096));
	print("RUN", ops, 2 * sizeof(*ops));
	SHOW(0, TYPE_FIND, tagheap_type, .name = "page");
	SHOW(0, COLLECT, tagheap_collect);
	SHOW(0, COMPACT, tagheap_compact);
	printf("OBJECT_STATS %llu\n", QUIET(0, OBJECT_STATS, tagheap_object_stats).bytes);
	SHOW(0, STACK_DESTROY, tagheap_stack_destroy, .stack = stack);
}

static void use_dump(void)
{
	struct tagheap_dump dump = QUIET(0, DUMP, tagheap_dump);
	char magic[8];

	if (read(dump.out_fd, magic, sizeof(magic)) != sizeof(magic) ||
	    lseek(dump.out_fd, 0, SEEK_END) != (off_t)dump.out_bytes)
		errx(1, "the dump is short");
	print("DUMP", magic, sizeof(magic));
}

static void be_peer(void)
{
	struct tagheap_attach joined = QUIET(0, ATTACH, tagheap_attach, .fd = HEAP_FD);
	char *base = map(HEAP_FD, WINDOW);
	__u64 note = SHOW(0, ENTRY_GET, tagheap_entry, .name = "note").value, block;
	__u32 cache;

	printf("ATTACH %llu, reads '%s'\n", joined.out_span, base + note);
	SHOW(0, QUOTA, tagheap_quota, .bytes = 1 << 20);
	SHOW(EDQUOT, ALLOC, tagheap_alloc, .bytes = PAST_32_BITS);
	block = SHOW(0, ALLOC, tagheap_alloc, .bytes = 100, .align = 65536).out_offset;
	block = SHOW(0, RESIZE, tagheap_resize, .offset = block, .bytes = 65536).out_offset;
	SHOW(0, INFO, tagheap_info, .offset = block);
	SHOW(ENOENT, FREE, tagheap_free, .offset = block + (1ULL << 32));

	strcpy(base + block, "exported");
	printf("EXPORT %s\n", map(QUIET(0, EXPORT, tagheap_export, .offset = block).out_fd, 65536));

	cache = SHOW(0, CACHE_CREATE, tagheap_cache_create, .bytes = 40, .name = "c").out_cache;
	block = SHOW(0, CACHE_ALLOC, tagheap_cache_alloc, .cache = cache).out_offset;
	use_batch(cache);
	SHOW(0, FREE, tagheap_free, .offset = block);
	SHOW(0, CACHE_DESTROY, tagheap_cache_destroy, .cache = cache);
	SHOW(0, STATS, tagheap_stats);
	use_objects();
	use_dump();
	strcpy(base + note, "answer");
}

static void be_host(const char *peer)
{
	struct tagheap_open heap = QUIET(0, OPEN, tagheap_open, .flags = TAGHEAP_CREATE,
					 .minimum = WINDOW, .limit = 8ULL << 30, .name = "words");
	struct tagheap_list list = QUIET(0, LIST, tagheap_list, .after = heap.out_id - 1);
	__u64 note = SHOW(0, ALLOC, tagheap_alloc, .bytes = 16, .flags = TAGHEAP_SHARED).out_offset;
	char *base;
	int status;

	QUIET(0, UNLINK, tagheap_unlink, .name = "words");
	printf("OPEN %llu %u\n", heap.out_span, heap.out_flags);
	print("LIST", &list.out_flags, sizeof(list) - offsetof(struct tagheap_list, out_flags));
	if (dup2(QUIET(0, DESCRIPTOR, tagheap_descriptor).out_fd, HEAP_FD) < 0)
		err(1, "dup2");
	base = map(HEAP_FD, WINDOW);
	strcpy(base + note, "question");
	SHOW(0, ENTRY_SET, tagheap_entry, .value = note, .name = "note");

	fflush(stdout);
	if (!fork()) {
		execlp(peer, peer, NULL);
		err(1, "%s", peer);
	}
	if (wait(&status) < 0 || status)
		errx(1, "%s failed", peer);

	SHOW(0, ENTRY_REMOVE, tagheap_entry, .name = "note");
	SHOW(0, TRIM, tagheap_trim);
	SHOW(0, CHECK, tagheap_check);
	printf("the peer wrote '%s'\n", base + note);
}

int main(int argc, char **argv)
{
	fprintf(stderr, "%zu bits\n", 8 * sizeof(void *));
	client = open(TAGHEAP_DEVICE, O_RDWR | O_CLOEXEC);
	if (client < 0)
		err(1, TAGHEAP_DEVICE);
	if (argc > 1)
		be_host(argv[1]);
	else
		be_peer();
	return 0;
}
