// SPDX-License-Identifier: GPL-2.0
/* Dumps of heaps with objects, from the ioctl to what the commands print. */
#include <signal.h>
#include <sys/prctl.h>

#include "dump/census.h"
#include "lib/harness.h"
#include "lib/objects.h"

#define HEAP	"dump-objects"
#define LINKS	1000

FIXTURE(objects) {
	struct tagheap *heap;
	struct dump dump;
};

FIXTURE_SETUP(objects)
{
	self->heap = got(tagheap_open(HEAP, TAGHEAP_CREATE | TAGHEAP_EXCLUSIVE, 0));
	self->dump = (struct dump){};
}

FIXTURE_TEARDOWN(objects)
{
	dump_free(&self->dump);
	tagheap_close(self->heap);
	tagheap_unlink(HEAP);
	unlink("old.dump");
	unlink("new.dump");
}

#define TAKE() do {								\
	dump_free(&self->dump);							\
	ASSERT_EQ(0, dump_take(&self->dump, tagheap_client(self->heap)))	\
		TH_LOG("%s", self->dump.error);					\
} while (0)

static char output[1 << 14];

/* Run a shell command, with both its streams in @output. Returns its status. */
__printf(1, 2) static int shell(const char *format, ...)
{
	char command[256] = "exec 2>&1; ";
	va_list args;
	FILE *pipe;

	va_start(args, format);
	vsnprintf(strchr(command, '\0'), sizeof(command) - strlen(command), format, args);
	va_end(args);
	pipe = got(popen(command, "r"));
	output[fread(output, 1, sizeof(output) - 1, pipe)] = '\0';
	return WEXITSTATUS(pclose(pipe));
}

__printf(1, 2) static bool shows(const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (!strstr(output, text))
		ksft_print_msg("no '%s' in: %s\n", text, output);
	return strstr(output, text);
}

static bool retains(u64 object, u64 bytes, u64 objects)
{
	return shows("\"retained_bytes\":%llu,\"retained_objects\":%llu,\"object\":\"0x%llx\"",
		     bytes, objects, object);
}

static u32 find(const struct dump *dump, u64 handle)
{
	u32 object = dump_search(dump, handle, 0, dump->nr_objects);

	require(object != DUMP_NONE && dump->objects[object].handle == handle);
	return object;
}

static u64 offset_of(const struct dump *dump, u64 handle)
{
	return (u64)dump->objects[find(dump, handle)].granule * TAGHEAP_MIN_ALIGN;
}

TEST_F(objects, a_leak_report_does_not_mislead)
{
	struct tagheap *heap = self->heap;
	int type = must(tagheap_type_register(heap, "item", 1, 0, 2, TAGHEAP_ARRAY_OF_BYTES));
	u64 filler, a, b, c, d, e, before;

	must(tagheap_frame_push(heap));
	filler = got(tagheap_object_new(heap, type, MiB(1), 0));
	a = got(tagheap_object_new(heap, type, 100, 0));
	b = got(tagheap_object_new(heap, type, 200, 0));
	c = got(tagheap_object_new(heap, type, 300, 0));
	d = got(tagheap_object_new(heap, type, 400, 0));
	e = got(tagheap_object_new(heap, type, 500, 0));
	must(tagheap_object_put(heap, a, 0, b));
	must(tagheap_object_put(heap, a, 1, c));
	must(tagheap_object_put(heap, b, 0, d));
	must(tagheap_object_put(heap, c, 0, d));
	must(tagheap_object_put(heap, d, 0, e));
	must(tagheap_object_put(heap, e, 0, d));
	got(tagheap_object_publish(heap, "top", a));
	must(tagheap_frame_pop(heap, 0));
	ASSERT_FALSE(object_exists(heap, filler));

	ASSERT_EQ(0, shell("tagheap dump " HEAP " - | tagheap retained --json -"));
	EXPECT_TRUE(retains(a, 1500, 5) && retains(b, 200, 1) && retains(c, 300, 1));
	EXPECT_TRUE(retains(d, 900, 2));

	must(tagheap_object_hold(heap, d));
	ASSERT_EQ(0, shell("tagheap dump " HEAP " old.dump && tagheap retained --json old.dump"));
	EXPECT_TRUE(retains(a, 600, 3) && retains(d, 900, 2));
	ASSERT_EQ(0, shell("tagheap path old.dump %llu", d));
	EXPECT_TRUE(shows("kept alive by 2 roots") && shows("global 'top'\n  -> item 0x%llx", a));
	EXPECT_TRUE(shows("[%d] stack 1 frame 0 place 0\n  -> item 0x%llx", getpid(), d));

	TAKE();
	before = offset_of(&self->dump, d);
	must(tagheap_compact(heap));
	for (int i = 0; i < 10; i++)
		got(tagheap_object_new(heap, node_type(heap), 0, 0));
	TAKE();
	ASSERT_NE(before, offset_of(&self->dump, d));
	ASSERT_EQ(0, shell("tagheap dump " HEAP " new.dump && tagheap diff old.dump new.dump"));
	EXPECT_TRUE(shows("Appeared: 0 blocks (0 B) and 10 objects (320 B).\n"
			  "Vanished: 0 blocks (0 B) and 0 objects (0 B).\n"));
	EXPECT_FALSE(strstr(output, "item"));
}

TEST_F(objects, a_file_is_written_whole_or_not_at_all)
{
	u64 tail;

	make_chain(self->heap, node_type(self->heap), LINKS, &tail);
	EXPECT_NE(0, shell("echo kept >old.dump; ulimit -f 1; trap '' XFSZ; "
			   "tagheap dump " HEAP " old.dump"));
	EXPECT_TRUE(shows("old.dump"));
	EXPECT_EQ(0, shell("cat old.dump*"));
	EXPECT_STREQ("kept\n", output);

	EXPECT_EQ(1, shell("tagheap dump no-such-heap new.dump"));
	EXPECT_EQ(-ENOENT, or_errno(access("new.dump", F_OK)));
	EXPECT_EQ(2, shell("tagheap dump --json " HEAP " -"));
	EXPECT_EQ(0, shell("tagheap dump --json " HEAP " new.dump"));
	EXPECT_TRUE(shows("\"file\":\"new.dump\""));
	EXPECT_EQ(0, shell("tagheap histogram new.dump"));
	EXPECT_TRUE(shows("1,000 objects"));
}

TEST_F(objects, has_types_payloads_and_wide_objects)
{
	const struct dump *dump = &self->dump;
	struct tagheap *heap = self->heap;
	int type = must(tagheap_type_register(heap, "pa\nge", 5000, 256, 3, 0));
	u64 list = got(tagheap_object_new(heap, list_type(heap), 5000, 0));
	u64 page = got(tagheap_object_new(heap, type, 0, 0));
	const struct dump_object *found;
	u32 movable = 0;

	must(tagheap_object_put(heap, list, 4999, page));
	must(tagheap_object_put(heap, page, 2, list));
	TAKE();

	found = &dump->objects[find(dump, page)];
	EXPECT_STREQ("pa\nge", dump->types[found->type].name);
	EXPECT_TRUE(dump->types[found->type].align == 256 && dump->types[found->type].slots == 3);
	EXPECT_TRUE(dump->types[found->type].bytes == 5000 && found->bytes == 5000);
	EXPECT_EQ(find(dump, list), dump->slots[found->slots + 2]);
	EXPECT_EQ(tagheap_offset(heap, tagheap_object_pin(heap, page, NULL)),
		  offset_of(dump, page));

	found = &dump->objects[find(dump, list)];
	EXPECT_EQ(TAGHEAP_ARRAY_OF_SLOTS, dump->types[found->type].flags);
	ASSERT_EQ(5000, found[1].slots - found[0].slots);
	for (u32 slot = 0; slot < 5000; slot++)
		ASSERT_EQ(slot < 4999 ? DUMP_NONE : find(dump, page),
			  dump->slots[found->slots + slot]);

	for (const struct dump_block *b = dump->blocks; b < dump->blocks + dump->nr_blocks; b++)
		movable += b->kind == TAGHEAP_DUMP_MOVABLE && b->payload == offset_of(dump, page) &&
			   dump->owners[b->owner].kind == TAGHEAP_DUMP_MANAGED;
	EXPECT_EQ(1, movable);
}

static bool has_root(const struct dump *dump, u64 object, struct dump_root expected)
{
	expected.object = find(dump, object);
	for (u32 i = 0; i < dump->nr_roots; i++)
		if (!memcmp(&dump->roots[i], &expected, sizeof(expected)))
			return true;
	return false;
}

TEST_F(objects, has_every_kind_of_root)
{
	/* Owners are in the order that they came. */
	enum { WRITER, COLLECTOR, READER };
	struct tagheap *heap = self->heap, *reader;
	int type = must(tagheap_type_register(heap, "page", getpagesize(), getpagesize(), 1, 0));
	u64 head, tail, page = got(tagheap_object_new(heap, type, 0, 0));
	const struct dump *dump = &self->dump;

	/* Pins that lie leaves apart. */
	must(tagheap_frame_push(heap));
	make_chain(heap, node_type(heap), 5000, &tail);
	head = got(tagheap_object_new(heap, node_type(heap), 0, 0));
	reader = attach_to(heap, TAGHEAP_READ_ONLY);
	got(tagheap_object_pin(reader, head, NULL));
	got(tagheap_object_pin(reader, tail, NULL));
	got(tagheap_object_pin(reader, tail, NULL));
	must(tagheap_frame_pop(heap, 0));

	must(tagheap_object_export(heap, page, 0));
	got(tagheap_object_publish(heap, "page", page));
	ASSERT_EQ(0, run_ops(heap, OP(ENTER), OP(ENTER, .number = 40), OP(PUSH, .handle = head),
			     OP(DUP), OP(STORE, .number = 33)));
	TAKE();

	EXPECT_EQ(7, dump->nr_roots);
	EXPECT_TRUE(has_root(dump, page, (struct dump_root){ TAGHEAP_DUMP_GLOBAL, 0, DUMP_NONE }));
	EXPECT_TRUE(has_root(dump, page, (struct dump_root){ TAGHEAP_DUMP_EXPORT, 0, COLLECTOR }));
	EXPECT_TRUE(has_root(dump, head, (struct dump_root){ TAGHEAP_DUMP_PIN, 0, READER }));
	EXPECT_TRUE(has_root(dump, tail, (struct dump_root){ TAGHEAP_DUMP_PIN, 0, READER }));
	EXPECT_TRUE(has_root(dump, page, (struct dump_root){ TAGHEAP_DUMP_STACK, 0, WRITER, 1 }));
	EXPECT_TRUE(has_root(dump, head,
			     (struct dump_root){ TAGHEAP_DUMP_STACK, 0, WRITER, 1, 2, 33 }));
	EXPECT_TRUE(has_root(dump, head,
			     (struct dump_root){ TAGHEAP_DUMP_STACK, 0, WRITER, 1, 2, 40 }));
	tagheap_close(reader);
}

/* Move the chain from one of @holders to the other for ever, and leave garbage of every sort. */
static void juggle(struct tagheap *heap, const u64 *holders, u64 *passes)
{
	struct rng rng = rng_seed(1);
	int bytes = bytes_type(heap), node = node_type(heap);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (u64 pass = 0;; pass++, increment(*passes)) {
		struct tagheap *other = attach_to(heap, 0);
		u64 tail, blob;
		uint64_t chain;

		must(tagheap_frame_push(heap));
		must(tagheap_object_get(heap, holders[pass % 2], 0, &chain));
		must(tagheap_object_put(heap, holders[pass % 2], 0, 0));
		must(tagheap_object_put(heap, holders[!(pass % 2)], 0, chain));
		must(tagheap_frame_pop(heap, 0));

		make_chain(other, node, rng_size(&rng, 500), &tail);
		blob = got(tagheap_object_new(other, bytes, rng_size(&rng, KiB(256)), 0));
		must(tagheap_object_put(other, blob, 0, blob));
		got(tagheap_object_pin(other, tail, NULL));
		if (!rng_below(&rng, 3))
			must(tagheap_compact(heap));
		tagheap_close(other);
	}
}

TEST_F(objects, keeps_what_is_reachable_while_the_graph_changes)
{
	struct tagheap *heap = self->heap;
	int link = must(tagheap_type_register(heap, "link", 16, 0, 1, 0));
	u64 *passes = shared_variable(u64), holders[2], tail;
	const struct dump *dump = &self->dump;
	pid_t juggler;

	must(tagheap_frame_push(heap));
	holders[0] = got(tagheap_object_new(heap, link, 0, 0));
	make_chain(heap, link, LINKS, &tail);
	ASSERT_EQ(0, run_ops(heap, OP(PUT)));
	holders[1] = got(tagheap_object_new(heap, link, 0, 0));
	got(tagheap_object_publish(heap, "one", holders[0]));
	got(tagheap_object_publish(heap, "other", holders[1]));
	must(tagheap_frame_pop(heap, 0));
	juggler = in_child(juggle(heap, holders, passes));

	for (u64 round = 0; round < soak_size(20, 2000) || load(*passes) < 3; round++) {
		u32 *held_by, reachable = 0;

		ASSERT_EQ(0, waitpid(juggler, NULL, WNOHANG));
		TAKE();
		held_by = got(dump_holders(dump));
		for (u32 i = 0; i < dump->nr_objects; i++)
			reachable += dump->types[dump->objects[i].type].id == link &&
				     held_by[i] != DUMP_NOBODY;
		free(held_by);
		ASSERT_EQ(LINKS + 2, reachable);
	}
	EXPECT_EQ(-SIGKILL, kill_child(juggler));
	EXPECT_EQ(0, tagheap_check(heap));
}

TEST_HARNESS_MAIN
