/* Processes that load one binary at different addresses share its decoded code. */
#include "decoder/history/walk.h"
#include "tests/fixture/code_file.h"
#include "tests/fixture/must.h"
#include "tests/fixture/simulation.h"
#include "tests/fixture/walked.h"
#include "tests/unit/unit.h"

#include <btplug/profile.h>
#include <support/util.h>

#include <unistd.h>

enum {
	SEEDS = 100,
	STEPS = 4000,
	FIRST_PID = 100,
	SECOND_PID = 200,
};

static void begin_process(struct perf_builder *file, int32_t pid)
{
	file->pid = file->tid = pid;
	file->cpu = BT_NO_ID;
	file->time = 1;
	pb_comm(file, "a", true);
}

static void store(struct perf_builder *file, struct pt_builder *pt)
{
	pb_trace(file, 0, pt->bytes.items, pt->bytes.count);
	ptb_free(pt);
	*pt = (struct pt_builder){ 0 };
}

/*
 * The first process only starts, so the shared texts have its addresses and not the simulation's.
 */
static void write_simulation(struct perf_builder *file, const struct simulation *sim,
			     const struct code_file *codes)
{
	const struct program_region *regions = sim->program.regions;
	struct pt_builder pt = { 0 };

	pb_open(file, NULL);
	file->has_cycles = sim->tracer.cycles;
	pb_pt_event(file, false, false);
	begin_process(file, FIRST_PID);
	for (size_t i = 0; i < PROGRAM_REGIONS; i++)
		pb_mmap(file, (PROGRAM_REGIONS - i) << 24, regions[i].bytes.count, CODE_FILE_OFFSET,
			codes[i].path);
	ptb_psb_at(&pt, 1 << 24);
	ptb_disable_at(&pt, 1 << 24);
	store(file, &pt);
	begin_process(file, SECOND_PID);
	for (size_t i = 0; i < PROGRAM_REGIONS; i++)
		pb_mmap(file, regions[i].address, regions[i].bytes.count, CODE_FILE_OFFSET,
			codes[i].path);
	pb_trace(file, 0, sim->tracer.out.bytes.items, sim->tracer.out.bytes.count);
	pb_finish(file);
}

static bool collect(void *context, const struct bt_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		struct bt_item item = batch->items[i];

		item.time = BT_NO_TIME;
		MUST(vec_push((item_list *)context, item));
	}
	return true;
}

static item_list items_of(const struct bt_recording *recording, struct bt_walk walk)
{
	item_list items = { 0 };
	struct bt_error error;

	walk.visit = collect;
	walk.context = &items;
	EXPECT_EQ(bt_history_walk(recording, &walk, &error), BT_WALK_WHOLE);
	return items;
}

/* Adds up the branches with their run-time addresses, which must be those of the second process. */
static uint64_t branch_checksum(const struct bt_recording *recording, bool libipt_only)
{
	const struct bt_walk walk = { .jobs = 1, .libipt_only = libipt_only };
	struct bt_error error;
	struct bt_profile *profile = bt_profile_new(recording, &walk, &error);
	const struct bt_counts *counts;
	uint64_t sum = 0;

	MUST(profile);
	counts = bt_profile_counts(profile);
	for (size_t i = 0; i < counts->branch_count; i++)
		sum += counts->branches[i].count *
		       hash_pair(counts->branches[i].from.address, counts->branches[i].to.address);
	bt_profile_free(profile);
	return sum;
}

static bool agrees_with_libipt(const struct bt_recording *recording)
{
	item_list fast = items_of(recording, (struct bt_walk){ .jobs = 1 });
	item_list slow = items_of(recording, (struct bt_walk){ .jobs = 1, .libipt_only = true });
	const bool same = fast.count > STEPS / 100 && fast.count == slow.count &&
			  items_in_common(&fast, &slow) == fast.count &&
			  branch_checksum(recording, false) == branch_checksum(recording, true);

	vec_free(&fast);
	vec_free(&slow);
	return same;
}

TEST(pt_shared_text, a_process_has_its_own_addresses_in_code_that_another_loaded_first)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct code_file codes[PROGRAM_REGIONS];
		struct perf_builder file;
		struct simulation sim;
		struct walked walked;

		simulation_run(&sim, seed, STEPS);
		for (size_t i = 0; i < PROGRAM_REGIONS; i++)
			codes[i] = code_file_of(sim.program.regions[i].bytes.items,
						sim.program.regions[i].bytes.count);
		write_simulation(&file, &sim, codes);
		walked_open(&walked, file.path, NULL, 0);
		REQUIRE(walked.recording);
		/* The workarounds for errata depend on a processor model, which this file lacks. */
		if (!sim.tracer.features.errata)
			EXPECT_EQ(agrees_with_libipt(walked.recording) ? 0 : seed, 0);
		walked_close(&walked);
		pb_close(&file);
		for (size_t i = 0; i < PROGRAM_REGIONS; i++)
			close(codes[i].fd);
		simulation_free(&sim);
	}
}

struct handed_runs {
	uint64_t distinct;
	uint64_t executions;
	uint64_t start;
};

static bool note_run(void *context, const struct counted_run *counted)
{
	struct handed_runs *handed = context;

	handed->distinct++;
	handed->executions += counted->count;
	handed->start = counted->run.start;
	return true;
}

static bool ignore_batch(void *context, const struct bt_batch *batch)
{
	(void)context;
	return batch;
}

static struct handed_runs count_runs(const struct bt_recording *recording,
				     struct bt_selection selection)
{
	const struct bt_walk walk = { .selection = selection, .jobs = 1, .visit = ignore_batch };
	struct handed_runs handed = { 0 };
	struct run_counter *counter = run_counter_new(
		&(struct run_counter_options){ .take = note_run, .context = &handed });
	struct bt_error error;

	MUST(counter &&
	     walk_recording(recording, &walk,
			    (struct walk_request){ WALK_RUN_COUNTS, .run_counter = counter },
			    &error) == BT_WALK_WHOLE &&
	     run_counter_flush(counter));
	run_counter_free(counter);
	return handed;
}

/* Writes a recording in which three processes run one loop, each at its own address. */
static struct code_file write_three_loops(struct perf_builder *file)
{
	/* nop; je to the nop */
	const struct code_file code = code_file_of("\x90\x74\xfd", 3);

	pb_open(file, NULL);
	pb_pt_event(file, false, false);
	for (int32_t pid = FIRST_PID; pid <= 3 * FIRST_PID; pid += FIRST_PID) {
		const uint64_t address = (uint64_t)pid << 20;
		struct pt_builder pt = { 0 };

		begin_process(file, pid);
		pb_mmap(file, address, 0x1000, CODE_FILE_OFFSET, code.path);
		ptb_psb_at(&pt, address);
		for (int packet = 0; packet < 10; packet++)
			ptb_tnt(&pt, "TTTTTT");
		ptb_disable_at(&pt, address);
		store(file, &pt);
	}
	pb_finish(file);
	return code;
}

TEST(pt_shared_text, a_loop_in_three_processes_is_one_run_of_the_graph)
{
	const int32_t last = 3 * FIRST_PID;
	struct handed_runs all, of_last;
	struct perf_builder file;
	const struct code_file code = write_three_loops(&file);
	struct walked walked;

	walked_open(&walked, file.path, NULL, 0);
	REQUIRE(walked.recording);
	all = count_runs(walked.recording, (struct bt_selection){ 0 });
	of_last = count_runs(walked.recording,
			     (struct bt_selection){ .pids = &last, .pid_count = 1 });
	EXPECT_EQ(all.distinct, 1);
	EXPECT_EQ(all.executions, 3 * of_last.executions);
	EXPECT_EQ(of_last.start, (uint64_t)last << 20);
	walked_close(&walked);
	pb_close(&file);
	close(code.fd);
}

static bool count_question(void *context, const struct bt_space *space, uint64_t start)
{
	(void)space;
	(void)start;
	++*(uint64_t *)context;
	return true;
}

/* `keeps_run` is asked once for each block that is decoded. */
static uint64_t blocks_decoded(const struct bt_recording *recording, bool keeps_by_place)
{
	uint64_t questions = 0;
	const struct bt_walk walk = { BT_DETAIL_CALLS, .jobs = 1, .visit = ignore_batch,
				      .keeps_run = count_question, .keeps_context = &questions };
	struct bt_error error;

	EXPECT_EQ(walk_recording(
			  recording, &walk,
			  (struct walk_request){ WALK_BATCHES, .keeps_by_place = keeps_by_place },
			  &error),
		  BT_WALK_WHOLE);
	return questions;
}

TEST(pt_shared_text, a_filter_of_runs_shares_code_only_if_it_goes_by_place)
{
	struct perf_builder file;
	const struct code_file code = write_three_loops(&file);
	struct walked walked;

	walked_open(&walked, file.path, NULL, 0);
	REQUIRE(walked.recording);
	EXPECT_EQ(blocks_decoded(walked.recording, true), 1);
	EXPECT_EQ(blocks_decoded(walked.recording, false), 3);
	walked_close(&walked);
	pb_close(&file);
	close(code.fd);
}

TEST(pt_shared_text, a_direct_jump_out_of_a_file_reaches_what_each_process_has_there)
{
	/* The jump leads 0x1000 bytes on, to a syscall in one process and to a nop in the other. */
	const struct code_file jump = code_file_of("\xe9\xfb\x0f\0\0", 5);
	const struct code_file targets[] = { code_file_of("\x0f\x05", 2),
					     code_file_of("\x90\x0f\x05", 3) };
	struct perf_builder file;
	struct walked walked;

	pb_open(&file, NULL);
	pb_pt_event(&file, false, false);
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		const uint64_t address = (i + 1) << 16;
		struct pt_builder pt = { 0 };

		begin_process(&file, i ? SECOND_PID : FIRST_PID);
		pb_mmap(&file, address, 0x1000, CODE_FILE_OFFSET, jump.path);
		pb_mmap(&file, address + 0x1000, 0x1000, CODE_FILE_OFFSET, targets[i].path);
		ptb_psb_off(&pt);
		ptb_enable(&pt, address);
		ptb_bare(&pt, ppt_tip_pgd);
		store(&file, &pt);
	}
	pb_finish(&file);
	walked_open(&walked, file.path, NULL, 0);
	EXPECT_TEXT(walked_walk(&walked, (struct bt_walk){ .jobs = 1 }),
		    "100/a: start >10000; 10000+1 jump 10000>11000; 11000+1 syscall 11000; "
		    "200/a: start >20000; 20000+1 jump 20000>21000; 21000+2 syscall 21001");
	EXPECT_EQ(walked.totals.fast_segments, 2);
	walked_close(&walked);
	pb_close(&file);
	close(jump.fd);
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
		close(targets[i].fd);
}
