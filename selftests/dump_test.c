// SPDX-License-Identifier: GPL-2.0
/* TAGHEAP_DUMP on heaps of blocks: what it holds, its file, its limits, and a heap in use. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "dump/reader.h"
#include "lib/harness.h"

#define USER		1234
#define OTHER_USER	1235
#define FILLER_BYTES	1024

FIXTURE(dump) {
	struct client client;
	struct dump dump;
};

FIXTURE_SETUP(dump)
{
	prctl(PR_SET_NAME, "dum\npy");
	must(client_create(&self->client, 0));
	self->dump = (struct dump){};
}

FIXTURE_TEARDOWN(dump)
{
	dump_free(&self->dump);
	client_close(&self->client);
}

#define TAKE(fd) do {							\
	dump_free(&self->dump);						\
	ASSERT_EQ(0, dump_take(&self->dump, fd))			\
		TH_LOG("%s", self->dump.error);				\
} while (0)

static int dump_fd(int client)
{
	struct tagheap_dump request = {};

	return dev_ioctl(client, TAGHEAP_DUMP, &request) ?: request.out_fd;
}

/* The row with a live block that starts at @offset, or NULL. */
static const struct dump_block *live_at(const struct dump *dump, u64 offset)
{
	for (const struct dump_block *b = dump->blocks; b < dump->blocks + dump->nr_blocks; b++)
		for (u32 i = 0; i < b->count && offset - b->offset < b->bytes; i++)
			if (b->payload + i * b->each == offset && b->live & BIT_ULL(i))
				return b;
	return NULL;
}

static bool has_no_gap(const struct dump *dump)
{
	u64 end = 0;

	for (u32 i = 0; i < dump->nr_blocks; end += dump->blocks[i++].bytes)
		if (dump->blocks[i].offset != end)
			return false;
	return true;
}

/* A child that does not outlive a failed test. */
static pid_t fork_bound(void)
{
	pid_t child = must(fork());

	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return child;
}

static void fill(int client, u32 count)
{
	struct tagheap_op *ops = calloc(count, sizeof(*ops));

	for (u32 i = 0; i < count; i++)
		ops[i] = (struct tagheap_op){ TAGHEAP_OP_ALLOC, .bytes = FILLER_BYTES };
	must(dev_batch(client, ops, count, NULL));
	free(ops);
}

TEST_F(dump, names_the_heap_its_owners_caches_and_entries)
{
	const struct dump *d = &self->dump;
	const struct dump_block *block;
	struct client named;
	u64 shared, cached, start = time(NULL);
	int cache;

	must(client_open(&named, (struct tagheap_open){
		.flags = TAGHEAP_CREATE, .limit = MiB(8), .name = "\"dump\"\377" }));
	cache = must(dev_cache_create(named.fd, "ca\033che", 40, 64));
	cached = must(dev_cache_alloc(named.fd, cache, 0));
	shared = must(dev_alloc(named.fd, 5000, 0, TAGHEAP_SHARED));
	must(dev_entry_set(named.fd, "ta ble", TAGHEAP_ENTRY_BLOCK, shared));
	TAKE(named.fd);
	must(dev_unlink("\"dump\"\377"));
	client_close(&named);

	EXPECT_STREQ("\"dump\"\377", d->name);
	EXPECT_TRUE(d->id == named.id && d->limit == MiB(8) && !d->flags);
	EXPECT_TRUE(d->created / NS_PER_SECOND >= start && d->taken > d->created);
	ASSERT_EQ(2, d->nr_owners);

	block = live_at(d, cached);
	ASSERT_TRUE(block && block->kind == TAGHEAP_DUMP_SLAB && block->cache == 0);
	EXPECT_STREQ("ca\033che", d->caches[0].name);
	EXPECT_EQ(cache, d->caches[0].id);
	EXPECT_TRUE(d->caches[0].bytes == 64 && d->caches[0].align == 64);
	EXPECT_EQ(TAGHEAP_DUMP_CLIENT, d->owners[block->owner].kind);
	EXPECT_EQ(getpid(), d->owners[block->owner].pid);
	EXPECT_STREQ("dum\npy", d->owners[block->owner].command);

	block = live_at(d, shared);
	ASSERT_TRUE(block && d->nr_entries == 1);
	EXPECT_EQ(TAGHEAP_DUMP_SHARED, d->owners[block->owner].kind);
	EXPECT_EQ(shared, d->entries[0].value);
	EXPECT_STREQ("ta ble", d->entries[0].name);
}

TEST_F(dump, has_every_block_and_agrees_with_the_statistics)
{
	struct tagheap_stats seen = {}, stats;
	struct rng rng = rng_seed(0);
	int fd = self->client.fd;
	u64 offsets[1500];

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		offsets[i] = must(dev_alloc(fd, rng_size(&rng, KiB(16)),
					    BIT(rng_below(&rng, 12)), 0));
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i += 3)
		must(dev_free(fd, offsets[i]));
	TAKE(fd);
	stats = dev_stats(fd);

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		const struct dump_block *block = live_at(&self->dump, offsets[i]);

		ASSERT_EQ(dev_block_size(fd, offsets[i]), block ? (s64)block->each : -ENOENT);
	}
	for (u32 i = 0; i < self->dump.nr_blocks; i++) {
		const struct dump_block *block = &self->dump.blocks[i];

		seen.used += dump_block_used(block);
		seen.blocks += hweight64(block->live);
		seen.slabs += block->kind == TAGHEAP_DUMP_SLAB;
	}
	EXPECT_TRUE(has_no_gap(&self->dump));
	EXPECT_EQ(stats.used, seen.used);
	EXPECT_EQ(stats.blocks, seen.blocks);
	EXPECT_EQ(stats.slabs, seen.slabs);
}

TEST_F(dump, has_more_caches_than_one_hold_of_the_lock_writes)
{
	struct client second;

	must(client_attach(&second, self->client.heap_fd));
	for (int i = 0; i < 2 * TAGHEAP_MAX_CACHES; i++)
		must(dev_cache_create(i % 2 ? second.fd : self->client.fd,
				      "a name that is as long as any name can be, which is 63 bytes...",
				      TAGHEAP_MAX_CACHE_BYTES, TAGHEAP_MAX_CACHE_BYTES));
	TAKE(second.fd);
	EXPECT_EQ(2 * TAGHEAP_MAX_CACHES, self->dump.nr_caches);
	client_close(&second);
}

TEST_F(dump, is_the_same_whatever_the_payload)
{
	static u8 first[4096], second[4096];
	u64 offset = must(dev_alloc(self->client.fd, KiB(64), 0, TAGHEAP_ZERO));
	int before = must(dump_fd(self->client.fd)), after, differing = 0;
	ssize_t bytes;

	memset(self->client.base + offset, 0xff, KiB(64));
	after = must(dump_fd(self->client.fd));
	bytes = read(before, first, sizeof(first));
	ASSERT_EQ(bytes, read(after, second, sizeof(second)));
	ASSERT_TRUE(bytes > 0 && bytes < 512);
	for (ssize_t i = 0; i < bytes; i++)
		differing += first[i] != second[i];
	/* The low bytes of the time, and the checksum. */
	EXPECT_LE(differing, 9 + 4);
}

TEST_F(dump, file_is_read_only_and_seekable_and_outlives_the_heap)
{
	struct tagheap_dump request = {};
	char magic[8];
	FILE *file;
	int fd;

	fill(self->client.fd, 3000);
	must(dev_ioctl(self->client.fd, TAGHEAP_DUMP, &request));
	client_close(&self->client);
	fd = request.out_fd;

	EXPECT_EQ(FD_CLOEXEC, fcntl(fd, F_GETFD));
	EXPECT_EQ(-EBADF, or_errno(write(fd, "", 1)));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0));
	EXPECT_EQ(-EFAULT, or_errno(syscall(SYS_read, fd, NULL, 1)));
	EXPECT_EQ(request.out_bytes, lseek(fd, 0, SEEK_END));
	EXPECT_EQ(0, read(fd, magic, sizeof(magic)));
	EXPECT_EQ(3, pread(fd, magic, sizeof(magic), request.out_bytes - 3));
	EXPECT_EQ(0, pread(fd, magic, sizeof(magic), GiB(8)));
	EXPECT_EQ(8, pread(fd, magic, sizeof(magic), 0));
	EXPECT_EQ(0, memcmp(magic, TAGHEAP_DUMP_MAGIC, sizeof(magic)));

	EXPECT_EQ(0, lseek(fd, 0, SEEK_SET));
	file = fdopen(fd, "r");
	ASSERT_EQ(0, dump_read(&self->dump, file));
	EXPECT_GE(self->dump.nr_blocks, 3000);
	fclose(file);
}

TEST_F(dump, takes_any_client_that_has_joined)
{
	int lone = must(dev_open());
	struct client reader;

	EXPECT_EQ(-ENOTCONN, dump_fd(lone));
	must(client_attach(&reader, must(dev_descriptor(self->client.fd, TAGHEAP_READ_ONLY))));
	act_as_user(USER);
	TAKE(reader.fd);
	act_as_user(0);
	EXPECT_EQ(2, self->dump.nr_owners);
	client_close(&reader);
}

TEST_F(dump, shows_no_pid_from_outside_the_namespace)
{
	pid_t child;

	must(or_errno(unshare(CLONE_NEWPID)));
	child = fork_bound();
	if (!child)
		_exit(dump_take(&self->dump, self->client.fd) || self->dump.owners[0].pid);
	EXPECT_EQ(0, wait_child(child));
}

TEST_F(dump, open_ones_are_limited_for_each_user)
{
	int last = -1;

	act_as_user(USER);
	for (int i = 0; i < TAGHEAP_MAX_DUMPS; i++)
		last = must(dump_fd(self->client.fd));
	EXPECT_EQ(-EOVERFLOW, dump_fd(self->client.fd));
	act_as_user(OTHER_USER);
	EXPECT_LE(0, dump_fd(self->client.fd));
	act_as_user(USER);
	close(last);
	EXPECT_LE(0, dump_fd(self->client.fd));
	act_as_user(0);
}

TEST_F(dump, is_charged_and_reclaims_until_the_cgroup_is_full)
{
	int disk = must(open("/dev/vda", O_RDONLY)), taken = 0, fd;
	char page[4096];

	/* A dump takes about 11 bytes for each block. */
	fill(self->client.fd, 20000);
	cgroup_create("dump", MiB(2));
	cgroup_enter("dump");
	for (u64 cached = 0; cached < MiB(3); cached += sizeof(page))
		must(read(disk, page, sizeof(page)));
	while ((fd = dump_fd(self->client.fd)) >= 0)
		taken++;
	cgroup_enter("");

	EXPECT_EQ(-ENOMEM, fd);
	EXPECT_GE(taken, 4);
	EXPECT_LE(taken, 10);
	EXPECT_EQ(0, cgroup_oom_kills("dump"));
	cgroup_remove("dump");
	must(dev_alloc(self->client.fd, 16, 0, 0));
	EXPECT_TRUE(heap_is_sound(self->client.fd));
}

/*
 * Pass a token between two caches for ever. One of them has it at every instant.
 * This takes the dumper's processor whenever it can, so it does get between two rows.
 */
static void juggle(int fd, const int *caches, u64 token, u64 *passes)
{
	struct rng rng = rng_seed(1);
	u64 other = must(dev_alloc(fd, 1, 0, 0));

	must(or_errno(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 })));
	for (;; __atomic_add_fetch(passes, 1, __ATOMIC_RELAXED)) {
		u64 next = must(dev_cache_alloc(fd, caches[!(*passes % 2)], 0));

		must(dev_free(fd, token));
		token = next;
		other = must(dev_resize(fd, other, rng_size(&rng, KiB(64)), 0));
		usleep(200);
	}
}

TEST_F(dump, shows_one_instant_of_a_heap_that_changes)
{
	u64 *passes = mmap(NULL, sizeof(*passes), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int fd = self->client.fd, caches[2];
	u64 anchors[2];
	cpu_set_t cpu = {};
	pid_t juggler;

	CPU_SET(sched_getcpu(), &cpu);
	must(or_errno(sched_setaffinity(0, sizeof(cpu), &cpu)));
	/* A slab of each cache at either end of the heap. */
	for (int i = 0; i < 2; i++) {
		fill(fd, 3000 * i);
		caches[i] = must(dev_cache_create(fd, "token", 64, 0));
		anchors[i] = must(dev_cache_alloc(fd, caches[i], 0));
	}
	juggler = fork_bound();
	if (!juggler)
		juggle(fd, caches, must(dev_cache_alloc(fd, caches[0], 0)), passes);

	for (u64 round = 0; round < soak_size(40, 5000); round++) {
		u64 passed = __atomic_load_n(passes, __ATOMIC_RELAXED);
		int tokens = -2;

		ASSERT_TRUE(eventually(__atomic_load_n(passes, __ATOMIC_RELAXED) > passed));
		TAKE(fd);
		for (int i = 0; i < 2; i++)
			tokens += hweight64(live_at(&self->dump, anchors[i])->live);
		ASSERT_TRUE(tokens == 1 || tokens == 2);
		ASSERT_TRUE(has_no_gap(&self->dump));
	}
	EXPECT_EQ(-SIGKILL, kill_child(juggler));
	EXPECT_TRUE(heap_is_sound(fd));
}

/* Whether a dumper dies walking, waiting or resting, the heap is let go. */
TEST_F(dump, dumpers_neither_starve_a_writer_nor_strand_it_when_killed)
{
	int fd = self->client.fd;
	struct rng rng = rng_seed(2);

	fill(fd, 5000);
	for (u64 round = 0; round < soak_size(8, 500); round++) {
		pid_t dumpers[3];

		for (size_t i = 0; i < ARRAY_SIZE(dumpers); i++) {
			dumpers[i] = fork_bound();
			while (!dumpers[i])
				close(must(dump_fd(fd)));
		}
		for (u64 writes = rng_below(&rng, 30); writes--; usleep(1000))
			must(dev_free(fd, must(dev_alloc(fd, 16, 0, 0))));
		for (size_t i = 0; i < ARRAY_SIZE(dumpers); i++)
			ASSERT_EQ(-SIGKILL, kill_child(dumpers[i]));
	}
	EXPECT_TRUE(heap_is_sound(fd));
	TAKE(fd);
}

TEST_HARNESS_MAIN
