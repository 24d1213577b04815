/*
 * Random programs and their traces, decoded by btplug, by libipt, and known to
 * the simulator that made them. A failure names its seed; PT_SEEDS=FIRST-LAST
 * runs other seeds than the usual ones.
 */
#include "tests/fixture/libipt_insns.h"
#include "tests/fixture/must.h"
#include "tests/fixture/raw_trace.h"
#include "tests/fixture/simulation.h"
#include "tests/unit/unit.h"

#include <btplug/profile.h>
#include <support/util.h>

#include <inttypes.h>
#include <stdarg.h>

enum {
	SEEDS = 300,
	STEPS = 4000,
	SHORT_SEEDS = 24,
	SHORT_STEPS = 150,
	MOST_FAILURES = 3,
	PSB_SIZE = 16,
};

struct trial {
	uint64_t seed;
	char variant[48]; /* of the walk that is being checked */
	bool failed;
	struct simulation sim;
	struct raw_input input;
	struct raw_trace trace;
	item_list items; /* of a whole walk on one thread */
};

#define NAME_VARIANT(trial, ...) snprintf((trial)->variant, sizeof((trial)->variant), __VA_ARGS__)

__attribute__((format(printf, 2, 3))) static void fail(struct trial *trial, const char *format, ...)
{
	char text[1024];
	const int used =
		snprintf(text, sizeof(text), "seed %" PRIu64 ", %s: ", trial->seed, trial->variant);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + used, sizeof(text) - (size_t)used, format, arguments);
	va_end(arguments);
	CU_assertImplementation(CU_FALSE, __LINE__, text, __FILE__, "", CU_FALSE);
	trial->failed = true;
}

static void check_number(struct trial *trial, const char *what, uint64_t actual, uint64_t expected)
{
	if (actual != expected)
		fail(trial, "%s is %" PRIu64 ", not %" PRIu64, what, actual, expected);
}

#define CHECK_EQ(trial, actual, expected) check_number(trial, #actual, actual, expected)

static struct item_text describe_at(const item_list *items, size_t index)
{
	struct item_text result = { "nothing" };

	if (index < items->count) {
		const struct bt_item *item = &items->items[index];
		const struct item_text brief = item_describe(item);

		snprintf(result.text, sizeof(result.text),
			 "%.90s (size %u, flags %#x, cycle_insns %u, cycle_tail %u)", brief.text,
			 item->size, item->flags, item->cycle_insns, item->cycle_tail);
	}
	return result;
}

static void check_items(struct trial *trial, const item_list *actual, const item_list *expected)
{
	const size_t same = items_in_common(actual, expected);

	if (same < MAX(actual->count, expected->count))
		fail(trial, "item %zu, after %s, is %s, not %s", same,
		     describe_at(expected, same - 1).text, describe_at(actual, same).text,
		     describe_at(expected, same).text);
}

static void check_insns(struct trial *trial, const insn_list *actual, const insn_list *expected)
{
	for (size_t i = 0; i < MIN(actual->count, expected->count); i++) {
		if (actual->items[i] != expected->items[i]) {
			fail(trial, "instruction %zu is at %" PRIx64 ", not %" PRIx64, i,
			     actual->items[i], expected->items[i]);
			return;
		}
	}
	check_number(trial, "the number of instructions", actual->count, expected->count);
}

static void walk_whole(struct trial *trial, struct bt_walk walk, item_list *items)
{
	if (raw_trace_walk(&trial->trace, walk, items) != BT_WALK_WHOLE)
		fail(trial, "the walk is not whole: %s", trial->trace.error.message);
}

static struct bt_totals count(struct trial *trial, struct bt_walk walk)
{
	struct bt_totals totals = { 0 };

	CHECK_EQ(trial,
		 bt_history_count(trial->trace.recording, &walk, &totals, &trial->trace.error),
		 BT_WALK_WHOLE);
	return totals;
}

static void begin_trial(struct trial *trial, uint64_t seed, unsigned steps)
{
	/* The workarounds for its errata must not disturb a correct trace. */
	static const struct bt_cpu_model kaby_lake = { 6, 0x9e, 9 };

	*trial = (struct trial){ .seed = seed, .variant = "one job" };
	simulation_run(&trial->sim, seed, steps);
	trial->input = simulation_input(&trial->sim);
	if (seed % 3 == 0 && !trial->input.cpu.family)
		trial->input.cpu = kaby_lake;
	raw_trace_open(&trial->trace, &trial->input);
	walk_whole(trial, (struct bt_walk){ .jobs = 1 }, &trial->items);
}

static void for_seeds(uint64_t seeds, unsigned steps, void (*check)(struct trial *trial))
{
	char *range = getenv("PT_SEEDS");
	const uint64_t first = range ? strtoull(range, &range, 10) : 1;
	const uint64_t last = !range ? seeds : *range ? strtoull(range + 1, NULL, 10) : first;
	unsigned failures = 0;

	REQUIRE(first <= last);
	for (uint64_t seed = first; seed <= last && failures < MOST_FAILURES; seed++) {
		struct trial trial;

		begin_trial(&trial, seed, steps);
		if (!trial.failed)
			check(&trial);
		failures += trial.failed;
		vec_free(&trial.items);
		raw_trace_close(&trial.trace);
		simulation_free(&trial.sim);
	}
}

static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *asid, uint64_t ip,
		     void *context)
{
	const struct raw_input *input = context;

	(void)asid;
	for (size_t i = 0; i < RAW_TRACE_MAX_CODE; i++) {
		const struct raw_code *code = &input->code[i];
		const uint64_t offset = ip - code->address;

		if (offset < code->size) {
			size = MIN(size, code->size - offset);
			memcpy(buffer, (const uint8_t *)code->bytes + offset, size);
			return (int)size;
		}
	}
	return -pte_nomap;
}

static void add_address(void *context, uint64_t ip)
{
	MUST(vec_push((insn_list *)context, ip));
}

static void decode_with_libipt(struct trial *trial, insn_list *insns)
{
	uint8_t *packets = trial->sim.tracer.out.bytes.items;
	const bool errata = trial->sim.tracer.features.errata;
	const struct pt_config config = {
		.size = sizeof(config),
		.begin = packets,
		.end = packets + trial->input.size,
		.errata = { .bdm70 = errata, .skd022 = errata, .apl11 = errata, .skz84 = errata },
	};
	struct pt_image *image = pt_image_alloc(NULL);
	uint64_t offset = 0;

	MUST(pt_image_set_callback(image, read_code, &trial->input) == 0);

	const int status = libipt_each_insn(&config, image, add_address, insns, &offset);

	if (status < 0)
		fail(trial, "libipt, at byte %" PRIu64 ": %s", offset,
		     pt_errstr(pt_errcode(status)));
	pt_image_free(image);
}

static void expand_runs(struct trial *trial, insn_list *insns)
{
	vec_each(item, &trial->items) {
		uint64_t ip = item->start;

		for (uint32_t i = 0; i < item->insns; i++) {
			const struct program_insn *insn = program_insn_at(&trial->sim.program, ip);

			if (!insn) {
				fail(trial, "%s leaves the code", item_describe(item).text);
				return;
			}
			add_address(insns, ip);
			ip += insn->size;
		}
	}
}

static void check_against_libipt(struct trial *trial)
{
	insn_list libipt = { 0 }, walked = { 0 };

	/* The installed libipt may not read these; the simulator's own record checks them. */
	if (trial->sim.tracer.features.newer_packets)
		return;
	NAME_VARIANT(trial, "libipt against the simulator");
	decode_with_libipt(trial, &libipt);
	check_insns(trial, &libipt, &trial->sim.truth.insns);
	NAME_VARIANT(trial, "the walk against libipt");
	expand_runs(trial, &walked);
	check_insns(trial, &walked, &libipt);
	vec_free(&libipt);
	vec_free(&walked);
}

TEST(pt_property, instructions_equal_libipts)
{
	for_seeds(SEEDS, STEPS, check_against_libipt);
}

static void forget_cycles(item_list *items)
{
	vec_each(item, items) {
		item->cycles = item->cycle_insns = item->cycle_tail = 0;
		item->flags &= (uint16_t)~BT_HAS_CYCLES;
	}
}

static void check_against_truth(struct trial *trial)
{
	forget_cycles(&trial->items);
	forget_cycles(&trial->sim.truth.items);
	check_items(trial, &trial->items, &trial->sim.truth.items);
}

TEST(pt_property, items_equal_what_the_simulator_did)
{
	for_seeds(SEEDS, STEPS, check_against_truth);
}

static const struct variant {
	const char *name;
	struct bt_walk walk;
} variants[] = {
	{ "one job", { .jobs = 1 } },
	{ "two jobs", { .jobs = 2 } },
	{ "five jobs", { .jobs = 5 } },
	{ "libipt_only", { .jobs = 1, .libipt_only = true } },
};

static void check_variants(struct trial *trial)
{
	item_list items = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		NAME_VARIANT(trial, "%s", variants[i].name);
		walk_whole(trial, variants[i].walk, &items);
		check_items(trial, &items, &trial->items);
	}
	vec_free(&items);
}

TEST(pt_property, items_are_the_same_with_any_jobs_and_through_libipt)
{
	for_seeds(SEEDS, STEPS, check_variants);
}

static struct bt_totals add_up(item_list *items)
{
	struct bt_totals sum = { 0 };

	vec_each(item, items) {
		if (item->type == BT_ITEM_RUN) {
			sum.instructions += item->insns;
			sum.branches += bt_item_has(item, BT_HAS_FROM | BT_HAS_TO);
			sum.cycles += item->cycles;
		} else if (item->type == BT_ITEM_PAUSE) {
			sum.pauses += item->kind != BT_KIND_START;
			sum.signals += item->kind == BT_KIND_SIGNAL;
			sum.paused_cycles += item->cycles;
		} else {
			sum.gaps++;
		}
	}
	return sum;
}

static void check_totals(struct trial *trial)
{
	const struct bt_totals walked = add_up(&trial->items);

	for (size_t i = 0; i < ARRAY_SIZE(variants) && !trial->failed; i++) {
		NAME_VARIANT(trial, "%s", variants[i].name);

		const struct bt_totals totals = count(trial, variants[i].walk);

		CHECK_EQ(trial, totals.threads, 1);
		CHECK_EQ(trial, totals.instructions, walked.instructions);
		CHECK_EQ(trial, totals.branches, walked.branches);
		CHECK_EQ(trial, totals.cycles, walked.cycles);
		CHECK_EQ(trial, totals.paused_cycles, walked.paused_cycles);
		CHECK_EQ(trial, totals.pauses, walked.pauses);
		CHECK_EQ(trial, totals.signals, walked.signals);
		CHECK_EQ(trial, totals.gaps, walked.gaps);
		CHECK_EQ(trial, totals.reasons[BT_GAP_OVERFLOW], walked.gaps);
		CHECK_EQ(trial, totals.segments, trial->sim.tracer.psb_count);
	}
}

TEST(pt_property, counting_agrees_with_the_walk)
{
	for_seeds(SEEDS, STEPS, check_totals);
}

static void check_cycles(struct trial *trial)
{
	const struct pt_tracer *tracer = &trial->sim.tracer;
	const uint64_t least = tracer->cycles - tracer->lost_cycles - tracer->waiting_cycles;
	const item_list *truth = &trial->sim.truth.items;
	const uint64_t cycles = add_up(&trial->items).cycles;

	if (cycles < least || cycles > tracer->cycles)
		fail(trial, "%" PRIu64 " cycles, not from %" PRIu64 " to %" PRIu64, cycles, least,
		     tracer->cycles);
	CHECK_EQ(trial, trial->items.count, truth->count);
	for (size_t i = 0; i < truth->count && !trial->failed; i++) {
		const struct bt_item *item = &trial->items.items[i];

		if (item->type == BT_ITEM_PAUSE && item->cycles != truth->items[i].cycles)
			fail(trial, "item %zu is %s, not of %" PRIu64 " cycles", i,
			     item_describe(item).text, truth->items[i].cycles);
	}
}

TEST(pt_property, cycles_are_the_sums_of_cyc_packets)
{
	for_seeds(SEEDS, STEPS, check_cycles);
}

/* Counted so that a walk cannot pass by calling everything provisional. */
static unsigned settled_windows;

static void check_windows(struct trial *trial)
{
	static const uint64_t windows[] = { 1, 2, 7, UINT32_MAX };
	const item_list *whole = &trial->items;
	item_list items = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(windows) && !trial->failed; i++) {
		const struct bt_walk walk = { .jobs = 1 + i % 2, .window = windows[i] };
		const enum bt_walk_end end = raw_trace_walk(&trial->trace, walk, &items);
		const size_t kept =
			end == BT_WALK_WINDOW ? MIN(items.count, whole->count) : whole->count;
		const item_list tail = { whole->items + whole->count - kept, kept, 0 };

		NAME_VARIANT(trial, "window %" PRIu64, walk.window);
		check_items(trial, &items, &tail);
		settled_windows += walk.window == 7 && items.count;
		if (walk.window >= trial->sim.tracer.psb_count)
			CHECK_EQ(trial, end, BT_WALK_WHOLE);
		if (2 * walk.window + 2 < trial->sim.tracer.psb_count)
			CHECK_EQ(trial, end, BT_WALK_WINDOW);
	}
	vec_free(&items);
}

TEST(pt_property, a_window_is_the_end_of_the_whole_walk)
{
	for_seeds(SEEDS, STEPS, check_windows);
	CU_ASSERT(getenv("PT_SEEDS") || settled_windows > SEEDS / 2);
}

static void check_fast_path(struct trial *trial)
{
	const struct simulation *sim = &trial->sim;

	if (!sim->features.overflow_rate && !sim->tracer.features.transactions)
		CHECK_EQ(trial, count(trial, variants[0].walk).fast_segments,
			 sim->tracer.psb_count);
	CHECK_EQ(trial, count(trial, (struct bt_walk){ .libipt_only = true }).fast_segments, 0);
}

TEST(pt_property, everyday_traces_never_leave_the_fast_path)
{
	for_seeds(SEEDS, STEPS, check_fast_path);
}

/* A run that the cut left open is the beginning of the one that the whole trace has. */
static bool is_beginning_of(const struct bt_item *cut, const struct bt_item *whole)
{
	/* TNT bits prove an indirect branch before them, even if the cut takes its deferred TIP. */
	const bool lacks_target = !bt_item_has(cut, BT_HAS_TO) && cut->kind == whole->kind &&
				  cut->from == whole->from;

	return (cut->kind == BT_KIND_END || lacks_target) && whole->type == BT_ITEM_RUN &&
	       cut->start == whole->start && cut->insns <= whole->insns;
}

static void check_prefix(struct trial *trial, item_list *items)
{
	const item_list *whole = &trial->items;

	forget_cycles(items);

	size_t same = items_in_common(items, whole);

	if (same + 1 == items->count && same < whole->count)
		same += is_beginning_of(&items->items[same], &whole->items[same]);
	if (same < items->count)
		check_items(trial, items, whole);
}

static void check_cuts(struct trial *trial)
{
	struct raw_input input = trial->input;
	item_list items = { 0 };
	size_t longest = 0;

	forget_cycles(&trial->items);
	for (input.size = 0; input.size <= trial->input.size && !trial->failed; input.size++) {
		const struct bt_walk walk = { .jobs = 1, .libipt_only = trial->seed % 2 };
		struct raw_trace trace;

		NAME_VARIANT(trial, "cut at byte %zu", input.size);
		raw_trace_open(&trace, &input);
		if (raw_trace_walk(&trace, walk, &items) != BT_WALK_WHOLE && input.size >= PSB_SIZE)
			fail(trial, "%s", trace.error.message);
		check_prefix(trial, &items);
		if (items.count < longest)
			fail(trial, "%zu items, but fewer bytes gave %zu", items.count, longest);
		longest = items.count;
		raw_trace_close(&trace);
	}
	vec_free(&items);
}

TEST(pt_property, a_trace_cut_at_any_byte_gives_a_prefix)
{
	for_seeds(SHORT_SEEDS, SHORT_STEPS, check_cuts);
}

static void check_profile(struct trial *trial)
{
	const struct bt_totals totals = count(trial, (struct bt_walk){ 0 });
	struct bt_profile *profile =
		bt_profile_new(trial->trace.recording, &(struct bt_walk){ 0 }, &trial->trace.error);
	uint64_t cycles = 0;

	REQUIRE(profile);
	vec_each(item, &trial->items)
		cycles += item->type == BT_ITEM_RUN ? item->cycles : 0;
	CHECK_EQ(trial, bt_profile_counts(profile)->insns, totals.instructions);
	CHECK_EQ(trial, bt_profile_counts(profile)->retired, totals.branches);
	CHECK_EQ(trial, bt_profile_counts(profile)->cycles, cycles);
	bt_profile_free(profile);
}

TEST(pt_property, a_profile_loses_no_instruction_branch_or_cycle)
{
	for_seeds(SEEDS, STEPS, check_profile);
}
