/* Random access must find what one sequential walk does. */
#include "tests/fixture/raw_trace.h"
#include "tests/fixture/simulation.h"
#include "tests/fixture/walked.h"
#include "tests/unit/unit.h"

#include <btplug/index.h>
#include <support/util.h>

enum {
	PROBES = 60
};

/* One thread, as a walk gives it. */
struct sequence {
	uint32_t thread;
	struct bt_callstack *stack;
	item_list items;
	VEC(struct stack_top {
		size_t size;
		struct bt_frame frame;
	}) tops; /* before each item */
	VEC(struct stop {
		struct bt_position position;
		uint64_t address;
	}) stops;
};

static bool note_batch(void *context, const struct bt_batch *batch)
{
	struct sequence *sequence = context;

	for (size_t i = 0; batch->thread->index == sequence->thread && i < batch->count; i++) {
		const struct bt_frame *top = bt_callstack_frame(sequence->stack, 0);

		REQUIRE(vec_push(&sequence->items, batch->items[i]) &&
			vec_push(&sequence->tops,
				 (struct stack_top){ bt_callstack_size(sequence->stack),
						     top ? *top : (struct bt_frame){ 0 } }));
		bt_callstack_apply(sequence->stack, batch->space, &batch->items[i]);
	}
	return true;
}

static bool collect(void *context, const struct bt_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		REQUIRE(vec_push((item_list *)context, batch->items[i]));
	return true;
}

static void check_items(struct bt_index *index, const struct sequence *sequence)
{
	item_list again = { 0 };
	const struct bt_walk walk = { .visit = collect, .context = &again };
	struct bt_error error;

	EXPECT_EQ(bt_index_items(index, sequence->thread), sequence->items.count);
	EXPECT_EQ(bt_index_walk(index, sequence->thread, sequence->items.count, UINT32_MAX, &walk,
				&error),
		  BT_WALK_WHOLE);
	EXPECT_EQ(items_in_common(&again, &sequence->items), sequence->items.count);
	vec_free(&again);
}

static void check_steps(struct bt_index *index, struct sequence *sequence)
{
	uint64_t insns = 0, stepped = 0;
	struct bt_position at;
	size_t left;

	vec_each(item, &sequence->items)
		insns += item->insns;
	for (bool more = bt_index_place(index, sequence->thread, 0, BT_FORWARD, &at); more;
	     more = bt_index_step(index, &at, BT_FORWARD, NULL)) {
		const struct bt_point point = bt_index_point(index, at);

		REQUIRE(vec_push(&sequence->stops, (struct stop){ at, point.address }));
		stepped += !point.past_run;
	}
	EXPECT_EQ(stepped, insns);
	for (left = sequence->stops.count; left > 1 && bt_index_step(index, &at, BT_BACKWARD, NULL);
	     left--)
		REQUIRE(bt_position_equal(at, sequence->stops.items[left - 2].position));
	CU_ASSERT(left <= 1);
}

static void check_search(struct bt_index *index, const struct sequence *sequence, size_t from,
			 uint64_t address, enum bt_direction direction)
{
	const struct bt_search search = { direction, .addresses = &address, .address_count = 1 };
	const struct stop *stops = sequence->stops.items;
	struct bt_position at = stops[from].position;
	const enum bt_found found = bt_index_search(index, &at, &search);

	do
		from += (size_t)direction;
	while (from < sequence->stops.count && stops[from].address != address);
	EXPECT_EQ(found, from < sequence->stops.count ? BT_FOUND_ADDRESS : BT_FOUND_NOTHING);
	CU_ASSERT(from >= sequence->stops.count || bt_position_equal(at, stops[from].position));
}

static void check_stack(struct bt_index *index, const struct sequence *sequence,
			struct bt_position at)
{
	const size_t item = at.item + bt_index_point(index, at).past_run;
	const struct bt_callstack *stack = bt_index_stack(index, at);

	REQUIRE(stack && bt_callstack_size(stack));
	if (item == sequence->tops.count || !sequence->tops.items[item].size)
		return;
	EXPECT_EQ(bt_callstack_size(stack), sequence->tops.items[item].size);
	EXPECT_EQ(bt_callstack_frame(stack, 0)->serial, sequence->tops.items[item].frame.serial);
	EXPECT_EQ(bt_callstack_frame(stack, 0)->entry, sequence->tops.items[item].frame.entry);
}

/* Returns how many positions the thread has. */
static size_t check_thread(const struct bt_recording *recording, struct bt_index *index,
			   uint32_t thread)
{
	struct sequence sequence = { .thread = thread, .stack = bt_callstack_new() };
	const struct bt_walk walk = { .visit = note_batch, .context = &sequence };
	struct random random = { thread + 1 };
	struct bt_error error;
	size_t count;

	REQUIRE(sequence.stack && bt_history_walk(recording, &walk, &error) == BT_WALK_WHOLE);
	check_items(index, &sequence);
	check_steps(index, &sequence);
	count = sequence.stops.count;
	for (unsigned i = 0; count && i < PROBES; i++) {
		const size_t from = random_below(&random, (uint32_t)count);

		check_stack(index, &sequence, sequence.stops.items[from].position);
		check_search(index, &sequence, from,
			     sequence.stops.items[random_below(&random, (uint32_t)count)].address,
			     i % 2 ? BT_FORWARD : BT_BACKWARD);
	}
	bt_callstack_free(sequence.stack);
	vec_free(&sequence.items);
	vec_free(&sequence.tops);
	vec_free(&sequence.stops);
	return count;
}

static size_t check_recording(const struct bt_recording *recording)
{
	struct bt_error error;
	struct bt_index *index =
		recording ? bt_index_new(recording, &(struct bt_walk){ 0 }, &error) : NULL;
	size_t positions = 0;

	REQUIRE(index);
	for (uint32_t i = 0; i < bt_recording_summary(recording)->thread_count; i++)
		positions += check_thread(recording, index, i);
	CU_ASSERT_FALSE(bt_index_failed(index));
	bt_index_free(index);
	return positions;
}

TEST(index, random_programs_with_signals_and_gaps)
{
	size_t positions = 0;

	for (uint64_t seed = 1; seed <= 60; seed++) {
		struct raw_input input = { 0 };
		struct raw_trace trace;
		struct simulation sim;

		simulation_run(&sim, seed, 4000);
		input.packets = sim.tracer.out.bytes.items;
		input.size = sim.tracer.out.bytes.count;
		for (size_t i = 0; i < PROGRAM_REGIONS; i++)
			input.code[i] = (struct raw_code){ sim.program.regions[i].address,
							   sim.program.regions[i].bytes.items,
							   sim.program.regions[i].bytes.count };
		raw_trace_open(&trace, &input);
		positions += check_recording(trace.recording);
		raw_trace_close(&trace);
		simulation_free(&sim);
	}
	CU_ASSERT(positions > 100000);
}

/* Three threads take turns on two CPUs, so that each is in both streams, and twice in a segment. */
TEST(index, threads_that_move_between_cpus)
{
	/* 1000 nop; 1001 je 1000; 1003 syscall; 1005 jmp 1000 */
	static const char code[] = "\x90\x74\xfd\x0f\x05\xeb\xf9";
	const unsigned turns = 40;
	struct perf_builder file;
	struct walked walked;

	pb_open(&file, NULL);
	pb_pt_event(&file, true, false);
	file.time = 1;
	pb_comm(&file, "a", true);
	pb_fork(&file, 100, 101);
	pb_fork(&file, 100, 102);
	for (file.cpu = 0; file.cpu < 2; file.cpu++) {
		struct pt_builder pt = { 0 };

		for (unsigned turn = (unsigned)file.cpu; turn < turns; turn += 2) {
			file.time = UINT64_C(100) * (turn + 1);
			file.tid = 100 + (int32_t)(turn % 3);
			pb_switch(&file, false);
			if (turn % 14 < 2) {
				ptb_bare(&pt, ppt_psb);
				ptb_value(&pt, ppt_tsc, file.time);
				ptb_bare(&pt, ppt_psbend);
			}
			ptb_value(&pt, ppt_tsc, file.time + 1);
			ptb_enable(&pt, 0x1005);
			ptb_tnt(&pt, "TN");
			ptb_bare(&pt, ppt_tip_pgd);
		}
		pb_trace(&file, 0, pt.bytes.items, pt.bytes.count);
		ptb_free(&pt);
	}
	pb_finish(&file);
	walked_open(&walked, file.path, code, sizeof(code) - 1);
	EXPECT_EQ(check_recording(walked.recording), turns * 6);
	walked_close(&walked);
	pb_close(&file);
}
