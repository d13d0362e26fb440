// SPDX-License-Identifier: GPL-2.0
/* The objects layer: its model, and the corners that random programs do not reach. */
#include <linux/sizes.h>

#include "main.h"
#include "objects/payload.h"
#include "objects_model.h"

#define OP(name, ...) { .code = TAGHEAP_OBJ_##name, __VA_ARGS__ }

/* Runs a program, and yields its error. */
#define RUN(fixture, ...) ({							\
	struct tagheap_object_op ops_[] = { __VA_ARGS__ };			\
	th_bed_run(&(fixture)->bed, (fixture)->stack, ops_, ARRAY_SIZE(ops_));	\
})

enum { NODE = 1, BYTES, LIST };

static const struct tagheap_type types[] = {
	{ .name = "node", .bytes = 32, .slots = 2 },
	{ .name = "bytes", .bytes = 1, .flags = TAGHEAP_ARRAY_OF_BYTES },
	{ .name = "list", .slots = 1, .flags = TAGHEAP_ARRAY_OF_SLOTS },
};

struct fixture {
	struct th_bed bed;
	struct th_stack *stack;
};

static int set_up(struct kunit *test)
{
	struct fixture *fixture = kvzalloc(sizeof(*fixture), GFP_KERNEL);

	test->priv = fixture;
	KUNIT_ASSERT_NOT_NULL(test, fixture);
	KUNIT_ASSERT_EQ(test, th_bed_init(&fixture->bed, SZ_64M, NULL), 0);
	for (int i = 0; i < ARRAY_SIZE(types); i++)
		KUNIT_ASSERT_EQ(test, th_bed_type(&fixture->bed, &types[i]), i + 1);
	fixture->stack = th_bed_stack(&fixture->bed, 1024);
	KUNIT_ASSERT_NOT_NULL(test, fixture->stack);
	return 0;
}

static void tear_down(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	if (!fixture)
		return;
	KUNIT_EXPECT_STREQ(test, th_bed_check(&fixture->bed) ?: "", "");
	th_bed_destroy(&fixture->bed);
	kvfree(fixture->stack);
	kvfree(fixture);
}

static struct th_object make(struct kunit *test, u32 type, u32 length)
{
	struct fixture *fixture = test->priv;

	KUNIT_ASSERT_EQ(test, RUN(fixture, OP(NEW, .type = type, .number = length)), 0);
	return th_object(&fixture->bed.objects.records,
			 fixture->stack->places[fixture->stack->top - 1]);
}

static void test_programs_match_the_model(struct kunit *test)
{
	u64 traced = 0, moved = 0;

	for (u64 seed = 1; seed <= (th_test_soak ? 200 : 2); seed++) {
		struct th_trial trial = { .seed = seed, .actions = 2500 };

		KUNIT_ASSERT_STREQ_MSG(test, th_trial_run(&trial) ?: "", "", "seed %llu", seed);
		traced += trial.stats.freed_by_tracing;
		moved += trial.stats.moved;
		cond_resched();
	}
	KUNIT_EXPECT_GT(test, traced, 0);
	KUNIT_EXPECT_GT(test, moved, 0);
}

static void test_the_model_misses_the_write_barrier(struct kunit *test)
{
	const char *fault = NULL;

	/* Whether one short trial loses an object is a matter of luck. */
	for (u64 seed = 1; seed <= 10 && !fault; seed++) {
		struct th_trial trial = { .seed = seed, .actions = 10000, .no_barrier = true };

		fault = th_trial_run(&trial);
	}
	KUNIT_EXPECT_STREQ(test, fault ?: "", TH_FAULT_LOST);
}

/* Begin to mark, and do no more than that. */
static void raise_barrier(struct th_bed *bed)
{
	struct th_collector *collector = &bed->objects.collector;

	th_bed_collect(bed);
	for (int budget = 1; !collector->barrier; budget = 1)
		th_collect(&bed->objects, collector->cycles + 1, &budget);
}

static bool is_marked(const struct th_bed *bed, struct th_object object)
{
	return th_group(&bed->objects.records, object.index)->marked & th_index_bit(object.index);
}

#define EXPECT_SHADES(test, object, call) do {				\
	struct th_bed *bed_ = &((struct fixture *)(test)->priv)->bed;	\
	struct th_object object_ = (object);				\
									\
	raise_barrier(bed_);						\
	KUNIT_ASSERT_FALSE(test, is_marked(bed_, object_));		\
	KUNIT_ASSERT_EQ(test, call, 0);					\
	KUNIT_EXPECT_TRUE(test, is_marked(bed_, object_));		\
} while (0)

/* Some of these matter only if the marker stops at one place, which the model seldom hits. */
static void test_every_store_passes_the_barrier(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct th_objects *objects = &fixture->bed.objects;
	struct th_object a = make(test, NODE, 0), b = make(test, NODE, 0);
	u64 handle = th_object_handle(b);
	int budget = TH_SLICE;

	EXPECT_SHADES(test, a, RUN(fixture, OP(SWAP)));
	EXPECT_SHADES(test, a, RUN(fixture, OP(SWAP)));
	EXPECT_SHADES(test, b, RUN(fixture, OP(DUP)));
	EXPECT_SHADES(test, b, (th_stack_forget(objects, fixture->stack, b.index), 0));
	EXPECT_SHADES(test, b, RUN(fixture, OP(PUT)));
	EXPECT_SHADES(test, b, RUN(fixture, OP(GET, .flags = TAGHEAP_OBJ_KEEP)));
	EXPECT_SHADES(test, b, RUN(fixture, OP(CAS, .number = 1)));
	EXPECT_SHADES(test, b, RUN(fixture, OP(ENTER, .number = 1), OP(PUSH, .handle = handle)));
	EXPECT_SHADES(test, b, RUN(fixture, OP(STORE)));
	EXPECT_SHADES(test, b, RUN(fixture, OP(LOAD)));
	EXPECT_SHADES(test, b, RUN(fixture, OP(LEAVE, .flags = TAGHEAP_OBJ_KEEP)));
	EXPECT_SHADES(test, b, th_object_pin(objects, b, &budget));
	KUNIT_EXPECT_TRUE(test, is_marked(&fixture->bed, make(test, NODE, 0)));
}

static void test_a_handle_stays_stale_when_its_leaf_returns(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct th_objects *objects = &fixture->bed.objects;
	u64 handle = th_object_handle(make(test, NODE, 0));

	KUNIT_ASSERT_EQ(test, RUN(fixture, OP(POP)), 0);
	th_bed_finish(th_tables_shrink(objects, &budget));
	KUNIT_EXPECT_EQ(test, objects->records.leaves.filled, 0);
	KUNIT_EXPECT_EQ(test, RUN(fixture, OP(PUSH, .handle = handle)), -ESTALE);

	KUNIT_EXPECT_EQ(test, make(test, BYTES, 5).index, (u32)handle);
	KUNIT_EXPECT_EQ(test, RUN(fixture, OP(PUSH, .handle = handle)), -ESTALE);
}

static void test_generations_never_wrap(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct th_objects *objects = &fixture->bed.objects;
	u32 index = make(test, NODE, 0).index;

	th_group(&objects->records, index)->generation = U32_MAX - 1;
	KUNIT_EXPECT_EQ(test, th_object_handle(make(test, NODE, 0)),
			(u64)U32_MAX << 32 | (index + 1));
	KUNIT_EXPECT_EQ(test, make(test, NODE, 0).index, index + TH_PLACES);

	/* The worn leaf is passed over while it is spare, and after it has gone. */
	KUNIT_ASSERT_EQ(test, RUN(fixture, OP(POP), OP(POP), OP(POP)), 0);
	KUNIT_EXPECT_EQ(test, make(test, NODE, 0).index, index + TH_PLACES);
	KUNIT_EXPECT_EQ(test, make(test, BYTES, 0).index, index + 2 * TH_PLACES);
	th_bed_finish(th_tables_shrink(objects, &budget));
	KUNIT_EXPECT_EQ(test, objects->records.leaves.filled, 2);
	KUNIT_EXPECT_EQ(test, make(test, LIST, 3).index, index + 3 * TH_PLACES);
}

static void test_a_pin_finishes_a_move(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct th_objects *objects = &fixture->bed.objects;
	struct th_object object;
	int budget;

	make(test, BYTES, SZ_4K);
	object = make(test, BYTES, SZ_1M);
	KUNIT_ASSERT_EQ(test, RUN(fixture, OP(SWAP), OP(POP)), 0);
	for (budget = 1; !objects->compactor.moving; budget = 1)
		KUNIT_ASSERT_FALSE(test, th_compact(objects, 1, &budget));

	KUNIT_EXPECT_EQ(test, th_object_pin(objects, object, &budget), -EAGAIN);
	budget = SZ_4M;
	KUNIT_ASSERT_EQ(test, th_object_pin(objects, object, &budget), 0);
	KUNIT_EXPECT_EQ(test, objects->compactor.moved, SZ_1M);
	KUNIT_EXPECT_EQ(test, th_payload_offset(objects, object.record), 0);
	KUNIT_EXPECT_EQ(test, th_bytes(objects->owner->held), SZ_1M);
}

static void test_an_object_is_freed_in_mid_move(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct th_objects *objects = &fixture->bed.objects;

	make(test, BYTES, SZ_4K);
	make(test, BYTES, SZ_1M);
	KUNIT_ASSERT_EQ(test, RUN(fixture, OP(SWAP), OP(POP)), 0);
	for (int budget = 1; !objects->compactor.moved; budget = 1)
		KUNIT_ASSERT_FALSE(test, th_compact(objects, 1, &budget));

	KUNIT_ASSERT_EQ(test, RUN(fixture, OP(POP)), 0);
	th_bed_compact(&fixture->bed);
	KUNIT_EXPECT_LT(test, objects->compactor.moved, SZ_1M);
	KUNIT_EXPECT_EQ(test, th_bytes(fixture->bed.pool.blocks.free), SZ_64M);
}

static void test_compaction_packs_slabs(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct th_objects *objects = &fixture->bed.objects;
	u32 count = 2000, kept = count / 10;

	make(test, LIST, count);
	for (u32 i = 0; i < count; i++)
		KUNIT_ASSERT_EQ(test, RUN(fixture, OP(NEW, .type = NODE), OP(PUT, .number = i)), 0);
	for (u32 i = 0; i < count; i++)
		if (i % 10)
			KUNIT_ASSERT_EQ(test, RUN(fixture, OP(PUSH), OP(PUT, .number = i)), 0);
	KUNIT_EXPECT_GE(test, th_bytes(objects->owner->held), (count - 10) * 32);

	th_bed_compact(&fixture->bed);
	KUNIT_EXPECT_LT(test, th_bytes(objects->owner->held), (kept + TH_SLAB_OBJECTS) * 32);
	KUNIT_EXPECT_EQ(test, fixture->bed.pool.blocks.holes, 1);
}

static void test_bookkeeping_is_small(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	u32 count = 10000;

	make(test, NODE, 0);
	for (u32 i = 1; i < count; i++)
		KUNIT_ASSERT_EQ(test, RUN(fixture, OP(NEW, .type = NODE), OP(SWAP), OP(PUT)), 0);
	KUNIT_EXPECT_LE(test, th_tables_bytes(&fixture->bed.objects), count * (18 + 2 * 4));
}

/* Break @field, expect the checker's words, and mend it. */
#define EXPECT_FAULT(test, field, value, fault) do {					\
	struct fixture *fixture_ = (test)->priv;					\
	u64 sound_ = (field);								\
											\
	(field) = (value);								\
	KUNIT_EXPECT_STREQ(test, th_bed_check(&fixture_->bed) ?: "", fault);		\
	(field) = sound_;								\
} while (0)

static void test_the_checker_names_each_fault(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct th_objects *objects = &fixture->bed.objects;
	struct th_object node = make(test, NODE, 0), large = make(test, BYTES, SZ_4K);
	struct th_record *record = node.record;
	u32 other = make(test, BYTES, SZ_4K).record->payload;
	int budget = TH_SLICE;
	s64 offset;

	EXPECT_FAULT(test, record->count, 2, "the counts do not match the references");
	EXPECT_FAULT(test, record->count, 0, "an object with no reference was not freed");
	EXPECT_FAULT(test, record->words[1], large.index, "the counts do not match the references");
	EXPECT_FAULT(test, record->words[1], node.index + 1, "a reference leads to no object");
	EXPECT_FAULT(test, record->type, 9, "an object has no type");
	EXPECT_FAULT(test, record->generation, 2, "a generation was never given out");
	EXPECT_FAULT(test, record->life, TH_HUSK, "a sweep has left garbage behind");
	EXPECT_FAULT(test, record->home, TH_NOWHERE, "a payload is missing");
	EXPECT_FAULT(test, record->payload, record->payload + 1, "a payload is not allocated");
	EXPECT_FAULT(test, record->pins, 1, "a slab and a record disagree on a pin");
	EXPECT_FAULT(test, large.record->payload, other, "a payload is not its object's");
	EXPECT_FAULT(test, *th_object_length(large), SZ_8K, "a payload does not suit its type");
	EXPECT_FAULT(test, node.leaf->live, 2, "a leaf's count of records is wrong");
	EXPECT_FAULT(test, objects->live.bytes, 0, "the totals of the objects are wrong");
	EXPECT_FAULT(test, objects->live.objects, 0, "the totals of the objects are wrong");
	EXPECT_FAULT(test, objects->slots, 0, "the totals of the objects are wrong");
	EXPECT_FAULT(test, objects->pinned, 1, "the totals of the objects are wrong");
	EXPECT_FAULT(test, *th_object_length(large), 0, "a payload is missing");
	EXPECT_FAULT(test, objects->types[BYTES]->order, 20, "a payload does not suit its type");
	EXPECT_FAULT(test, th_payload_slab(objects, record)->pins, 2,
		     "a slab and a record disagree on a pin");
	EXPECT_FAULT(test, fixture->stack->depth, 1, "a stack has overflowed");

	offset = th_alloc_block(objects->owner, SZ_4K, 0, TH_QUICK);
	KUNIT_EXPECT_STREQ(test, th_bed_check(&fixture->bed) ?: "", "a payload has no object");
	th_free(objects->owner, offset);

	KUNIT_ASSERT_EQ(test, th_object_pin(objects, node, &budget), 0);
	EXPECT_FAULT(test, record->life, TH_DOOMED, "a pinned object was freed");
}

static void test_counts_stop_at_their_limits(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct th_objects *objects = &fixture->bed.objects;
	struct th_stack deep = { .depth = TAGHEAP_MAX_PLACES };
	struct th_object node = make(test, NODE, 0);
	struct th_lack lack = { TH_LACK_RECORD };
	int budget = TH_SLICE;

	KUNIT_EXPECT_EQ(test, th_stack_add(objects, &deep), -EOVERFLOW);

	for (u32 i = 0; i < TAGHEAP_MAX_PINS; i++)
		KUNIT_ASSERT_EQ(test, th_object_pin(objects, node, &budget), 0);
	KUNIT_EXPECT_EQ(test, th_object_pin(objects, node, &budget), -EOVERFLOW);
	KUNIT_EXPECT_EQ(test, RUN(fixture, OP(READ, .bytes = 1)), -EOVERFLOW);

	objects->records.vacant = TH_MAX_LEAVES;
	KUNIT_EXPECT_EQ(test, th_tables_plan(objects, &lack, U64_MAX), -EOVERFLOW);
	lack = (struct th_lack){ TH_LACK_VECTOR, .size = 2ULL * TAGHEAP_MAX_WIDE_SLOTS };
	KUNIT_EXPECT_EQ(test, th_tables_plan(objects, &lack, U64_MAX), -EOVERFLOW);
}

static void test_a_missing_slot_is_out_of_range(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	make(test, NODE, 0);
	make(test, NODE, 0);
	KUNIT_EXPECT_EQ(test, RUN(fixture, OP(PUT, .number = 2)), -ERANGE);
	KUNIT_EXPECT_EQ(test, RUN(fixture, OP(CAS, .number = 2)), -ERANGE);
	KUNIT_EXPECT_EQ(test, RUN(fixture, OP(LOAD)), -ERANGE);
	KUNIT_EXPECT_EQ(test, RUN(fixture, OP(STORE)), -ERANGE);
	KUNIT_EXPECT_EQ(test, fixture->stack->top, 2);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(test_programs_match_the_model),
	KUNIT_CASE(test_the_model_misses_the_write_barrier),
	KUNIT_CASE(test_every_store_passes_the_barrier),
	KUNIT_CASE(test_a_handle_stays_stale_when_its_leaf_returns),
	KUNIT_CASE(test_generations_never_wrap),
	KUNIT_CASE(test_a_pin_finishes_a_move),
	KUNIT_CASE(test_an_object_is_freed_in_mid_move),
	KUNIT_CASE(test_compaction_packs_slabs),
	KUNIT_CASE(test_bookkeeping_is_small),
	KUNIT_CASE(test_the_checker_names_each_fault),
	KUNIT_CASE(test_counts_stop_at_their_limits),
	KUNIT_CASE(test_a_missing_slot_is_out_of_range),
	{}
};

static struct kunit_suite suite = {
	.name = "tagheap_objects",
	.init = set_up,
	.exit = tear_down,
	.test_cases = cases,
};

kunit_test_suite(suite);
