// SPDX-License-Identifier: GPL-2.0
/*
 * Calls on the common clients. Each has the right structure, and each of its fields is
 * mostly plausible and sometimes not. Nothing here writes to the heap through a
 * mapping, so only a fault in the module can damage a worker's data.
 */
#include <linux/tagheap_dump.h>
#include <linux/tagheap_objects.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "debugfs.h"
#include "dump/reader.h"
#include "generator.h"
#include "system.h"

#define MAX_OPS		24
#define COPY_BYTES	KiB(8)

static __u64 edge(struct worker *worker)
{
	return (1ULL << draw(worker, 64)) * draw(worker, 2) + draw(worker, 33) - 16;
}

/* Mostly @value; otherwise a number at or near a power of two, or 0. */
static __u64 mostly(struct worker *worker, __u64 value)
{
	return one_in(worker, 24) ? edge(worker) : value;
}

static __u32 some_flags(struct worker *worker, __u32 known)
{
	return mostly(worker, rng_next(&worker->rng) & rng_next(&worker->rng) & known);
}

static __u32 block_flags(struct worker *worker, __u32 known)
{
	return some_flags(worker, known) & ~(worker->round->reckless ? 0 : TAGHEAP_ZERO);
}

static __u64 some_size(struct worker *worker)
{
	__u64 most = one_in(worker, 8) ? worker->round->limit : KiB(8);

	return mostly(worker, rng_size(&worker->rng, most));
}

static __u64 some_alignment(struct worker *worker)
{
	return mostly(worker, one_in(worker, 3) ? 1 << draw(worker, 18) : 0);
}

static __u64 some_offset(struct worker *worker)
{
	return any_of(worker, worker->round->offsets) + mostly(worker, 0);
}

/* A cache, a stack or a type. */
static __u32 some_id(struct worker *worker)
{
	return mostly(worker, rng_size(&worker->rng, 8));
}

/* Never a guess near a real handle, which might name a worker's own object. */
static __u64 some_handle(struct worker *worker)
{
	return one_in(worker, 24) ? rng_next(&worker->rng) : any_of(worker, worker->round->handles);
}

static __u64 some_address(struct worker *worker, void *valid)
{
	static const __u64 invalid[] = { 0, 1, 1ULL << 63, -4096ULL };

	return one_in(worker, 48) ? any_of(worker, invalid) : (uintptr_t)valid;
}

static void some_name(struct worker *worker, char *name)
{
	if (one_in(worker, 16))
		pattern_fill(name, draw(worker, TAGHEAP_NAME_SIZE + 1), draw(worker, 4));
	else
		name[0] = 'a' + draw(worker, 8);
}

static int some_client(struct worker *worker)
{
	return worker->round->common[one_in(worker, 8) ? COMMON_READER : COMMON_WRITER];
}

static bool is_documented(int err)
{
	static const int errors[] = {
		0, ENOTTY, E2BIG, EOPNOTSUPP, EINVAL, EFAULT, EBADF, ENOTCONN, EISCONN, EROFS,
		EACCES, ENOENT, EEXIST, EBUSY, ENOSPC, EDQUOT, ENOMEM, EOVERFLOW, ESTALE, ENODATA,
		ERANGE, ECANCELED,
	};

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (errors[i] == -err)
			return true;
	return false;
}

/* Issue an ioctl, now and then with a wrong size or under fault injection. */
static int issue(struct worker *worker, int fd, unsigned long request, void *arg, size_t size)
{
	bool inject = worker->fail_nth >= 0 && one_in(worker, 2);
	__u32 roomy[64] = {};
	int err;

	memcpy(roomy, arg, size);
	roomy[0] = one_in(worker, 200) ? draw(worker, sizeof(roomy)) : size;
	if (inject)
		must(dprintf(worker->fail_nth, "%llu", rng_size(&worker->rng, 64)));
	err = counted(worker, dev_call(fd, request, roomy));
	/* If the fault has not come yet, it may hit this write. */
	while (inject && write(worker->fail_nth, "0", 1) < 0)
		;
	memcpy(arg, roomy, size);

	if (!is_documented(err))
		ksft_print_msg("ioctl %#lx: %s\n", request, strerror(-err));
	verify(is_documented(err));
	return err;
}

#define CALL_ON(worker, fd, request, arg) issue(worker, fd, request, arg, sizeof(*(arg)))
#define CALL(worker, request, arg) CALL_ON(worker, some_client(worker), request, arg)
#define TRY(worker, request, type, ...) CALL(worker, request, (&(struct type){ __VA_ARGS__ }))

static void tell_offset(struct worker *worker, __u64 offset)
{
	any_of(worker, worker->round->offsets) = offset;
}

static void allocate(struct worker *worker)
{
	struct tagheap_alloc arg = {
		.flags = block_flags(worker, TAGHEAP_ZERO | TAGHEAP_SHARED),
		.bytes = some_size(worker),
		.align = some_alignment(worker),
	};

	if (!CALL(worker, TAGHEAP_ALLOC, &arg))
		tell_offset(worker, arg.out_offset);
}

static void release(struct worker *worker)
{
	TRY(worker, TAGHEAP_FREE, tagheap_free, .offset = some_offset(worker),
	    .reserved = mostly(worker, 0));
}

static void resize(struct worker *worker)
{
	struct tagheap_resize arg = {
		.flags = block_flags(worker, TAGHEAP_ZERO),
		.offset = some_offset(worker),
		.bytes = some_size(worker),
	};

	if (!CALL(worker, TAGHEAP_RESIZE, &arg))
		tell_offset(worker, arg.out_offset);
}

static void use_cache(struct worker *worker)
{
	struct tagheap_cache_create create = {
		.bytes = some_size(worker), .align = some_alignment(worker)
	};
	struct tagheap_cache_alloc alloc = {
		.flags = block_flags(worker, TAGHEAP_ZERO), .cache = some_id(worker)
	};

	some_name(worker, create.name);
	if (one_in(worker, 8))
		CALL(worker, TAGHEAP_CACHE_CREATE, &create);
	else if (one_in(worker, 7))
		TRY(worker, TAGHEAP_CACHE_DESTROY, tagheap_cache_destroy, .cache = some_id(worker));
	else if (!CALL(worker, TAGHEAP_CACHE_ALLOC, &alloc))
		tell_offset(worker, alloc.out_offset);
}

static struct tagheap_op some_block_op(struct worker *worker)
{
	struct tagheap_op op = { .code = mostly(worker, 1 + draw(worker, TAGHEAP_OP_FREE_MANY)) };

	if (op.code == TAGHEAP_OP_ALLOC || op.code == TAGHEAP_OP_ALLOC_MANY) {
		op.flags = block_flags(worker, TAGHEAP_ZERO | TAGHEAP_SHARED);
		op.cache = one_in(worker, 8) ? some_id(worker) : 0;
		op.align_order = mostly(worker, op.cache ? 0 : draw(worker, 8));
	} else {
		op.offset = some_offset(worker);
	}
	if (op.code == TAGHEAP_OP_FREE_MANY)
		op.mask = mostly(worker, draw(worker, 8) | 1);
	else if (!op.cache)
		op.bytes = some_size(worker);
	return op;
}

/* As a library would, go on after the operation that failed. */
static void run_batch(struct worker *worker)
{
	__u32 count = 1 + draw(worker, MAX_OPS);
	struct tagheap_op ops[MAX_OPS];

	for (__u32 i = 0; i < count; i++)
		ops[i] = some_block_op(worker);
	for (__u32 at = 0; at < count; at++) {
		struct tagheap_batch arg = {
			.ops = some_address(worker, ops + at),
			.count = one_in(worker, 64) ? TAGHEAP_MAX_BATCH + 1 : count - at,
		};

		CALL(worker, TAGHEAP_BATCH, &arg);
		count_reached(worker, arg.out_done, count - at);
		for (; arg.out_done--; at++)
			tell_offset(worker, ops[at].offset);
	}
}

static void use_directory(struct worker *worker)
{
	static const unsigned long requests[] = {
		TAGHEAP_ENTRY_SET, TAGHEAP_ENTRY_SET, TAGHEAP_ENTRY_GET, TAGHEAP_ENTRY_REMOVE,
	};
	struct tagheap_entry arg = { .kind = mostly(worker, draw(worker, 2)) };

	arg.value = arg.kind == TAGHEAP_ENTRY_BLOCK ? some_offset(worker) : some_handle(worker);
	some_name(worker, arg.name);
	CALL(worker, any_of(worker, requests), &arg);
}

/* Touch a dma-buf after a few more calls, which may have freed what it shows. */
static void use_dma_buf(struct worker *worker, int fd, __u64 bytes)
{
	char *start = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);

	must(start == MAP_FAILED ? -errno : 0);
	close(fd);
	for (int i = 0; i < 4; i++)
		(one_in(worker, 2) ? release : resize)(worker);
	verify(!read_signal(start + draw(worker, bytes)));
	munmap(start, bytes);
}

static void export_block(struct worker *worker)
{
	struct tagheap_alloc block = {
		.flags = block_flags(worker, TAGHEAP_SHARED),
		.bytes = getpagesize() + draw(worker, KiB(16)),
		.align = getpagesize(),
	};
	struct tagheap_export arg = { .flags = some_flags(worker, TAGHEAP_READ_ONLY) };

	if (one_in(worker, 2) && !CALL(worker, TAGHEAP_ALLOC, &block))
		tell_offset(worker, arg.offset = block.out_offset);
	else
		arg.offset = some_offset(worker);
	if (!CALL(worker, TAGHEAP_EXPORT, &arg))
		use_dma_buf(worker, arg.out_fd, arg.out_bytes);
}

static void inspect(struct worker *worker)
{
	TRY(worker, TAGHEAP_INFO, tagheap_info, .offset = some_offset(worker));
	TRY(worker, TAGHEAP_STATS, tagheap_stats);
	TRY(worker, TAGHEAP_LIST, tagheap_list, .after = mostly(worker, 0));
}

static void check(struct worker *worker)
{
	verify(heap_is_sound(worker->round->heap.fd));
	counted(worker, 0);
}

static void trim(struct worker *worker)
{
	TRY(worker, TAGHEAP_TRIM, tagheap_trim, .reserved = mostly(worker, 0));
}

static void set_quota(struct worker *worker)
{
	TRY(worker, TAGHEAP_QUOTA, tagheap_quota,
	    .bytes = mostly(worker, draw(worker, worker->round->limit)));
}

/* The old client is closed under whichever calls the other workers have in flight. */
static void replace_client(struct worker *worker)
{
	enum common_client which = draw(worker, COMMON_CLIENTS);
	int fd = round_join(worker->round, which == COMMON_READER ? TAGHEAP_READ_ONLY : 0);

	must(counted(worker, dup2(fd, worker->round->common[which])));
	close(fd);
}

/* A new client joins this heap or another, or fails to. */
static void visit(struct worker *worker)
{
	struct tagheap_descriptor descriptor = { .flags = some_flags(worker, TAGHEAP_READ_ONLY) };
	struct tagheap_open open = {
		.flags = mostly(worker, draw(worker, TAGHEAP_CREATED) & ~TAGHEAP_KERNEL),
		.minimum = one_in(worker, 2) ? draw(worker, KiB(128)) : 0,
		.limit = some_size(worker),
		.policy = mostly(worker, 0),
		.id = one_in(worker, 4) ? worker->round->heap.id : 0,
	};
	struct tagheap_unlink unlink = {};
	int fd = must(dev_open());

	some_name(worker, open.name);
	if (one_in(worker, 2)) {
		CALL_ON(worker, fd, TAGHEAP_OPEN, &open);
	} else if (!CALL(worker, TAGHEAP_DESCRIPTOR, &descriptor)) {
		CALL_ON(worker, fd, TAGHEAP_ATTACH, (&(struct tagheap_attach){
			.fd = one_in(worker, 8) ? fd : descriptor.out_fd }));
		close(descriptor.out_fd);
	}
	CALL_ON(worker, fd, TAGHEAP_ALLOC, (&(struct tagheap_alloc){ .bytes = 100 }));

	memcpy(unlink.name, open.name, sizeof(unlink.name));
	dev_ioctl(fd, TAGHEAP_UNLINK, &unlink);
	close(fd);
}

static void drop_window(struct worker *worker)
{
	if (worker->window)
		must(counted(worker, munmap(worker->window, worker->window_bytes)));
	worker->window = NULL;
}

static void map_window(struct worker *worker)
{
	size_t page = getpagesize(), pages = worker->round->limit / page;
	off_t offset = rng_size(&worker->rng, pages) / 2 * page;

	drop_window(worker);
	worker->window_bytes = (1 + draw(worker, pages)) * page;
	worker->window = mmap(NULL, worker->window_bytes, PROT_READ | PROT_WRITE,
			      one_in(worker, 16) ? MAP_PRIVATE : MAP_SHARED,
			      worker->round->heap.heap_fd, offset);
	if (counted(worker, worker->window == MAP_FAILED ? -errno : 0)) {
		verify(errno == EINVAL);
		worker->window = NULL;
	}
}

/* Pages come and go under these accesses, so SIGBUS is as good as success. */
static void use_window(struct worker *worker)
{
	size_t page = getpagesize(), pages = worker->window_bytes / page;
	size_t cut = draw(worker, pages ?: 1) * page, rest = worker->window_bytes - cut;
	char *at = worker->window + cut, *room;

	if (!worker->window || one_in(worker, 16)) {
		map_window(worker);
	} else if (one_in(worker, 8)) {
		must(counted(worker, madvise(at, rest, MADV_DONTNEED)));
	} else if (one_in(worker, 8)) {
		/* Keep only the tail, somewhere else. */
		room = mmap(NULL, rest, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		verify(mremap(at, rest, rest, MREMAP_MAYMOVE | MREMAP_FIXED, room) == room);
		must(counted(worker, cut ? munmap(worker->window, cut) : 0));
		worker->window = room;
		worker->window_bytes = rest;
	} else {
		verify((one_in(worker, 2) ? read_signal(at) : write_signal(at)) != SIGSEGV);
		worker->tally.operations++;
	}
}

static void read_debugfs(struct worker *worker)
{
	static const char *const files[] = {
		"stats", "freelists", "slabs", "map", "clients", "failures", "types", "collector",
		"../heaps",
	};
	char *text = debugfs_read(worker->round->heap.id, any_of(worker, files));

	verify(text);
	free(text);
	counted(worker, 0);
}

static void take_dump(struct worker *worker)
{
	struct tagheap_dump arg = {};
	struct dump dump;
	FILE *file;

	if (CALL(worker, TAGHEAP_DUMP, &arg))
		return;
	file = fdopen(arg.out_fd, "r");
	if (dump_read(&dump, file))
		ksft_exit_fail_msg("dump: %s\n", dump.error);
	dump_free(&dump);
	fclose(file);
}

static void use_type(struct worker *worker)
{
	struct tagheap_type arg = {
		.bytes = one_in(worker, 8) ? 0 : some_size(worker),
		.align = some_alignment(worker),
		.slots = mostly(worker, rng_size(&worker->rng, 40)),
		.flags = some_flags(worker, TAGHEAP_ARRAY_OF_BYTES | TAGHEAP_ARRAY_OF_SLOTS),
	};

	some_name(worker, arg.name);
	if (one_in(worker, 4))
		arg.id = some_id(worker);
	CALL(worker, one_in(worker, 3) ? TAGHEAP_TYPE_FIND : TAGHEAP_TYPE_REGISTER, &arg);
}

static void use_stack(struct worker *worker)
{
	if (one_in(worker, 4))
		TRY(worker, TAGHEAP_STACK_DESTROY, tagheap_stack_destroy, .stack = some_id(worker));
	else
		TRY(worker, TAGHEAP_STACK_CREATE, tagheap_stack_create,
		    .depth = mostly(worker, 1 + draw(worker, 200)));
}

static struct tagheap_object_op some_object_op(struct worker *worker, char *buffer)
{
	struct tagheap_object_op op = {
		.code = one_in(worker, 5) ? TAGHEAP_OBJ_NEW :
					    mostly(worker, 1 + draw(worker, TAGHEAP_OBJ_INFO)),
	};

	switch (op.code) {
	case TAGHEAP_OBJ_NEW:
		op.type = some_id(worker);
		op.number = one_in(worker, 3) ? mostly(worker, draw(worker, 40)) : 0;
		op.flags = some_flags(worker, TAGHEAP_OBJ_ZERO);
		break;
	case TAGHEAP_OBJ_READ:
	case TAGHEAP_OBJ_WRITE:
		op.address = some_address(worker, buffer);
		op.offset = mostly(worker, draw(worker, 8));
		op.bytes = rng_size(&worker->rng, COPY_BYTES);
		break;
	case TAGHEAP_OBJ_LEAVE:
		op.flags = some_flags(worker, TAGHEAP_OBJ_KEEP);
		break;
	case TAGHEAP_OBJ_PUSH:
	case TAGHEAP_OBJ_UNPIN:
	case TAGHEAP_OBJ_CAS:
		op.handle = one_in(worker, 4) ? 0 : some_handle(worker);
		break;
	case TAGHEAP_OBJ_DUP:
	case TAGHEAP_OBJ_LOAD ... TAGHEAP_OBJ_PUT:
	case TAGHEAP_OBJ_ENTER:
		op.number = mostly(worker, draw(worker, 3));
	}
	return op;
}

static void run_program(struct worker *worker)
{
	__u32 count = 1 + draw(worker, MAX_OPS), stack = some_id(worker);
	struct tagheap_object_op ops[MAX_OPS];
	char buffer[COPY_BYTES];

	for (__u32 i = 0; i < count; i++)
		ops[i] = some_object_op(worker, buffer);
	for (__u32 at = 0; at < count; at++) {
		struct tagheap_run arg = {
			.ops = some_address(worker, ops + at), .count = count - at, .stack = stack
		};

		if (CALL(worker, TAGHEAP_RUN, &arg) == -ENOENT && one_in(worker, 3))
			break;
		count_reached(worker, arg.out_done, count - at);
		for (; arg.out_done--; at++)
			if (ops[at].code == TAGHEAP_OBJ_NEW || ops[at].code == TAGHEAP_OBJ_PIN)
				any_of(worker, worker->round->handles) = ops[at].handle;
	}
}

static void export_object(struct worker *worker)
{
	struct tagheap_object_export arg = {
		.flags = some_flags(worker, TAGHEAP_READ_ONLY), .handle = some_handle(worker)
	};

	if (!CALL(worker, TAGHEAP_OBJECT_EXPORT, &arg))
		use_dma_buf(worker, arg.out_fd, arg.out_bytes);
}

static void tidy(struct worker *worker)
{
	if (one_in(worker, 2))
		TRY(worker, TAGHEAP_COLLECT, tagheap_collect, .reserved = mostly(worker, 0));
	else
		TRY(worker, TAGHEAP_COMPACT, tagheap_compact, .reserved = mostly(worker, 0));
	TRY(worker, TAGHEAP_OBJECT_STATS, tagheap_object_stats);
}

/* These leave nothing behind but what the heap holds, wherever a kill stops them. */
static const struct step calls[] = {
	{ allocate, 60 },
	{ release, 100 },
	{ resize, 50 },
	{ use_cache, 40 },
	{ run_batch, 8 },
	{ use_directory, 30 },
	{ export_block, 4 },
	{ inspect, 10 },
	{ check, 3 },
	{ trim, 10 },
	{ set_quota, 1 },
	{ read_debugfs, 4 },
	{ take_dump, 2 },
	{ use_type, 10 },
	{ use_stack, 10 },
	{ run_program, 20 },
	{ export_object, 4 },
	{ tidy, 6 },
	{}
};

static void call(struct worker *worker)
{
	take_step(worker, calls);
}

static void kill_stray_child(struct worker *worker)
{
	if (worker->child)
		verify(kill_child(worker->child) == -SIGKILL);
	worker->child = 0;
}

/* What the child does is not counted. */
static void fork_stray_child(struct worker *worker)
{
	if (worker->child)
		return;
	worker->child = must(counted(worker, fork()));
	if (worker->child)
		return;

	must(prctl(PR_SET_PDEATHSIG, SIGKILL));
	worker->fail_nth = -1;
	for (;;)
		call(worker);
}

void stray_step(struct worker *worker)
{
	static const struct step steps[] = {
		{ call, 1000 },
		{ use_window, 80 },
		{ visit, 10 },
		{ replace_client, 6 },
		{ fork_stray_child, 1 },
		{ kill_stray_child, 20 },
		{}
	};

	take_step(worker, steps);
}

void stray_end(struct worker *worker)
{
	kill_stray_child(worker);
	drop_window(worker);
}
