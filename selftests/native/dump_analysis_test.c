// SPDX-License-Identifier: GPL-2.0
/* The analyses of a dump against brute force, on seeded random graphs. */
#include "dump/census.h"
#include "dump/dominators.h"
#include "dump/paths.h"
#include "lib/data.h"
#include "lib/dump_builder.h"
#include "lib/harness.h"

/* Last, because it defines only what is still missing. */

#define MOST_OBJECTS	80
#define MOST_SLOTS	5
#define MOST_ROOTS	6
#define CLIENTS		2
#define FAR		(MOST_OBJECTS + 1)

/* Objects and roots are by position, as in the dump that is made of this. */
struct model {
	u32 count, nr_roots;
	struct { u64 bytes; u32 slots, targets[MOST_SLOTS]; } objects[MOST_OBJECTS];
	struct { u32 object, holder; } roots[MOST_ROOTS];
};

/* References that stay near make deep trees, with many ways round. */
static void make_model(struct model *model, struct rng *rng)
{
	u32 count = 1 + rng_below(rng, MOST_OBJECTS), width = 1 + rng_below(rng, MOST_SLOTS);
	u32 reach = 1 + rng_size(rng, count);

	model->count = count;
	model->nr_roots = rng_size(rng, MOST_ROOTS + 1) - 1;
	for (u32 i = 0; i < count; i++) {
		model->objects[i].bytes = rng_size(rng, MiB(100)) - 1;
		model->objects[i].slots = rng_below(rng, 8) ? width : rng_below(rng, width);
		for (u32 slot = 0; slot < model->objects[i].slots; slot++)
			model->objects[i].targets[slot] = !rng_below(rng, 6) ? DUMP_NONE :
				(i + 2 * count - reach + rng_below(rng, 2 * reach + 2)) % count;
	}
	/* The dump puts global roots first. */
	for (u32 i = 0, globals = rng_below(rng, 3); i < model->nr_roots; i++) {
		model->roots[i].object = rng_below(rng, count);
		model->roots[i].holder = i < globals ? DUMP_DIRECTORY :
					 DUMP_EXPORTS + rng_below(rng, 1 + CLIENTS);
	}
}

static int read_model(struct dump *dump, const struct model *model, struct rng *rng)
{
	u32 indexes[MOST_OBJECTS], spread = rng_size(rng, U32_MAX / MOST_OBJECTS);
	struct builder b = {};
	struct image image;
	int result;

	builder_row(&b, TAGHEAP_DUMP_HEAP, "", 1);
	builder_row(&b, TAGHEAP_DUMP_TYPES, "node", 1);
	for (u32 id = 0; id < CLIENTS; id++)
		builder_row(&b, TAGHEAP_DUMP_OWNERS, "client", id, TAGHEAP_DUMP_CLIENT);
	for (u32 i = 0; i < model->count; i++)
		indexes[i] = (i ? indexes[i - 1] : 0) + rng_size(rng, spread);
	for (u32 i = 0; i < model->count; i++) {
		const u32 *targets = model->objects[i].targets;
		u32 named[MOST_SLOTS];

		for (u32 slot = 0; slot < model->objects[i].slots; slot++)
			named[slot] = targets[slot] == DUMP_NONE ? 0 : indexes[targets[slot]];
		builder_object(&b, indexes[i], 1, model->objects[i].bytes, 0, named,
			       model->objects[i].slots);
	}
	for (u32 i = 0; i < model->nr_roots; i++) {
		u32 index = indexes[model->roots[i].object], holder = model->roots[i].holder;

		if (holder == DUMP_DIRECTORY)
			builder_row(&b, TAGHEAP_DUMP_ENTRIES, "", TAGHEAP_ENTRY_OBJECT, index);
		else if (holder == DUMP_EXPORTS)
			builder_row(&b, TAGHEAP_DUMP_ROOTS, NULL, TAGHEAP_DUMP_EXPORT, index, 0);
		else
			builder_row(&b, TAGHEAP_DUMP_ROOTS, NULL, TAGHEAP_DUMP_PIN, index,
				    holder - DUMP_OWNERS);
	}
	image = builder_finish(&b);
	result = image_read(image, dump);
	free(image.data);
	return result;
}

static void mark(const struct model *model, u32 object, u32 without, bool *marks)
{
	if (object == DUMP_NONE || object == without || marks[object])
		return;
	marks[object] = true;
	for (u32 slot = 0; slot < model->objects[object].slots; slot++)
		mark(model, model->objects[object].targets[slot], without, marks);
}

/* What is reachable once @without has gone; that is numbered as dump_dominator.what. */
static struct dump_tally reachable(const struct model *model, u32 without)
{
	bool marks[MOST_OBJECTS] = {};
	struct dump_tally tally = {};

	for (u32 i = 0; i < model->nr_roots; i++)
		if (model->count + i != without)
			mark(model, model->roots[i].object, without, marks);
	for (u32 i = 0; i < model->count; i++) {
		tally.count += marks[i];
		tally.bytes += marks[i] * model->objects[i].bytes;
	}
	return tally;
}

static void check_retained(struct __test_metadata *_metadata, const struct model *model,
			   const struct dump *dump)
{
	struct dump_tally all = reachable(model, DUMP_NONE);
	struct dump_tree tree = dump_dominators(dump);

	ASSERT_EQ(1 + model->nr_roots + all.count, tree.count);
	ASSERT_EQ(all.bytes, tree.nodes[0].bytes);
	for (u32 i = 1; i < tree.count; i++) {
		struct dump_tally left = reachable(model, tree.nodes[i].what);

		ASSERT_EQ(all.bytes - left.bytes, tree.nodes[i].bytes);
		ASSERT_EQ(all.count - left.count, tree.nodes[i].objects);
		ASSERT_LT(tree.nodes[i].parent, i);
	}
	free(tree.nodes);
}

static void check_holders(struct __test_metadata *_metadata, const struct model *model,
			  const struct dump *dump)
{
	u32 *holders = dump_holders(dump), expected[MOST_OBJECTS] = {};

	for (u32 holder = DUMP_DIRECTORY; holder < DUMP_OWNERS + CLIENTS; holder++) {
		bool marks[MOST_OBJECTS] = {};

		for (u32 i = 0; i < model->nr_roots; i++)
			if (model->roots[i].holder == holder)
				mark(model, model->roots[i].object, DUMP_NONE, marks);
		for (u32 i = 0; i < model->count; i++)
			if (marks[i])
				expected[i] = expected[i] == DUMP_NOBODY ? holder : DUMP_SEVERAL;
	}
	for (u32 i = 0; i < model->count; i++)
		ASSERT_EQ(expected[i], holders[i]);
	free(holders);
}

static void find_lengths(const struct model *model, u32 target, u32 *lengths)
{
	for (u32 i = 0; i < model->count; i++)
		lengths[i] = i == target ? 1 : FAR;
	for (u32 round = 0; round < model->count; round++) {
		for (u32 i = 0; i < model->count; i++) {
			const u32 *targets = model->objects[i].targets;

			for (u32 slot = 0; slot < model->objects[i].slots; slot++)
				if (targets[slot] != DUMP_NONE)
					lengths[i] = min(lengths[i], lengths[targets[slot]] + 1);
		}
	}
}

static void check_paths(struct __test_metadata *_metadata, const struct model *model,
			const struct dump *dump, u32 target, u32 tail)
{
	struct dump_step *steps = dump_paths(dump, target, tail);
	u32 lengths[MOST_OBJECTS];

	find_lengths(model, target, lengths);
	for (u32 start = 0; start < model->count; start++) {
		u32 object = start;

		ASSERT_EQ(lengths[start] % FAR, steps[start].objects);
		for (u32 left = steps[start].objects; left; left--) {
			u32 slot = steps[object].slot - dump->objects[object].slots;

			ASSERT_EQ(left, lengths[object]);
			if (left == min(tail, lengths[start]))
				ASSERT_EQ(object, steps[start].tail);
			if (left == 1)
				break;
			ASSERT_LT(slot, model->objects[object].slots);
			object = model->objects[object].targets[slot];
		}
	}
	free(steps);
}

TEST(analyses_agree_with_brute_force)
{
	for (u64 round = 0; round < soak_size(2000, 200000); round++) {
		struct rng rng = rng_seed(round);
		struct model model;
		struct dump dump;

		make_model(&model, &rng);
		ASSERT_EQ(0, read_model(&dump, &model, &rng))
			TH_LOG("round %llu: %s", round, dump.error);
		check_retained(_metadata, &model, &dump);
		check_holders(_metadata, &model, &dump);
		check_paths(_metadata, &model, &dump, rng_below(&rng, model.count),
			    rng_size(&rng, 8));
		dump_free(&dump);
	}
}

/* Its last link leads back to its second, so compression too has the whole way to go. */
TEST(a_long_chain_needs_no_stack)
{
	u32 count = soak_size(300000, 10000000);
	struct dump_step *steps;
	struct builder b = {};
	struct dump_tree tree;
	struct image image;
	struct dump dump;

	builder_row(&b, TAGHEAP_DUMP_HEAP, "", 1);
	builder_row(&b, TAGHEAP_DUMP_TYPES, "link", 1);
	builder_row(&b, TAGHEAP_DUMP_ENTRIES, "first", TAGHEAP_ENTRY_OBJECT, 1);
	for (u32 index = 1; index <= count; index++)
		builder_object(&b, index, 1, 10, 0, (u32[]){ index < count ? index + 1 : 2, 0 }, 2);
	image = builder_finish(&b);
	ASSERT_EQ(0, image_read(image, &dump));

	tree = dump_dominators(&dump);
	ASSERT_EQ(count + 2, tree.count);
	for (u32 i = 2; i < tree.count; i++)
		ASSERT_EQ(10ULL * (count - tree.nodes[i].what), tree.nodes[i].bytes);
	steps = dump_paths(&dump, count - 1, 3);
	EXPECT_EQ(count, steps[0].objects);
	EXPECT_EQ(count - 3, steps[0].tail);

	free(steps);
	free(tree.nodes);
	free(image.data);
	dump_free(&dump);
}

TEST_HARNESS_MAIN
