/*
 * history --format brstack and brstacksym, which print a line for each branch stack in exactly
 * perf's format. From PT, the stacks are built as an LBR of the requested depth would hold them,
 * and each entry has the cycles attributed to the code since the previous entry.
 *
 * With --perfscript, the text is that of "perf script --show-mmap-events -F ip,brstack".
 */
#include "plugin/history/attributed_rows.h"

#include <btplug/modules.h>
#include <support/per_thread.h>
#include <support/util.h>

#include <inttypes.h>
#include <linux/perf_event.h>

enum {
	DEFAULT_DEPTH = 32
};

/* A ring buffer of a thread's most recent branches. */
struct ring {
	struct bt_stack_entry *entries;
	uint64_t added;
	uint64_t shown;  /* `added` when the last stack was printed */
	uint64_t insns;  /* since the last period ended */
	uint64_t cycles; /* since the last entry */
	const struct bt_space *space;
	const struct bt_thread *thread;
};

struct state {
	struct attributed_rows attributed;
	PER_THREAD(struct ring) rings;
	uint32_t depth;
	const struct bt_space *described; /* the space whose mappings were printed last */
};

static void add_address(struct listing *listing, const struct bt_space *space, uint64_t address)
{
	struct text *out = &listing->job->output.text;
	struct bt_location location;

	if (listing->job->request->format == FORMAT_BRSTACK) {
		text_add_hex(out, address);
		return;
	}
	location = bt_space_locate(space, address);
	text_add_printable(out, location.symbol ? location.symbol : "[unknown]");
	if (location.symbol) {
		text_add(out, "+");
		text_add_hex(out, location.offset);
	}
}

static void add_entry(struct listing *listing, const struct bt_space *space,
		      const struct bt_stack_entry *entry)
{
	const char *speculation = bt_speculation_name(entry->speculation);
	struct text *out = &listing->job->output.text;

	text_add_bytes(out, " ", listing->job->request->format == FORMAT_BRSTACK);
	add_address(listing, space, entry->from);
	text_add(out, "/");
	add_address(listing, space, entry->to);
	text_add(out, entry->predicted                          ? "/P"
		      : entry->mispredicted || entry->not_taken ? "/M"
								: "/-");
	text_add(out, entry->not_taken ? "N" : "");
	text_add(out, entry->in_transaction ? "/X" : "/-");
	text_add(out, entry->aborted ? "/A/" : "/-/");
	text_add_decimal(out, entry->cycles);
	text_add(out, "/");
	text_add(out, bt_stack_entry_type(entry));
	text_add(out, "/");
	text_add(out, speculation ? speculation : "-");
	text_add(out, " ");
}

static void add_mappings(struct text *out, const struct bt_space *space,
			 const struct bt_thread *thread)
{
	struct bt_mapping mapping;

	for (size_t i = 0; bt_space_mapping(space, i, &mapping); i++) {
		text_printf(out,
			    "PERF_RECORD_MMAP2 %" PRId32 "/%" PRId32 ": [0x%" PRIx64 "(0x%" PRIx64
			    ") @ %#" PRIx64 " 00:00 0 0]: r-xp ",
			    thread->pid, thread->tid, mapping.start, mapping.end - mapping.start,
			    mapping.file_offset);
		text_add_printable(out, mapping.binary);
		text_add(out, "\n");
	}
}

/*
 * A stack's line does not name its process, and llvm-profgen takes a binary's load address from the
 * latest mapping. The mappings are therefore printed again whenever the address space changes.
 */
static void begin_line(struct listing *listing, const struct bt_space *space,
		       const struct bt_thread *thread, uint64_t ip)
{
	struct state *state = listing->state;
	struct text *out = &listing->job->output.text;
	const struct request *request = listing->job->request;

	if (request->perfscript && space != state->described)
		add_mappings(out, space, thread);
	state->described = space;
	/* The only field that goes with a stack is ip. */
	if (request->perfscript || request->fields)
		text_printf(out, " %16" PRIx64, ip);
}

static void end_line(struct listing *listing)
{
	text_add(&listing->job->output.text, "\n");
	output_pace(&listing->job->output);
}

static void print_sample(struct listing *listing, const struct bt_batch *batch)
{
	const struct bt_sample *sample = batch->sample;

	if (listing->rows++ < listing->first)
		return;
	begin_line(listing, batch->space, batch->thread,
		   sample->has_ip || !sample->entry_count ? sample->ip : sample->entries[0].to);
	for (size_t i = 0; i < sample->entry_count; i++)
		add_entry(listing, batch->space, &sample->entries[i]);
	end_line(listing);
}

static void print_ring(struct listing *listing, struct ring *ring, uint64_t count)
{
	const uint32_t depth = ((const struct state *)listing->state)->depth;

	ring->shown = ring->added;
	if (!count || listing->rows++ < listing->first)
		return;
	begin_line(listing, ring->space, ring->thread, ring->entries[(ring->added - 1) % depth].to);
	for (uint64_t i = 1; i <= count; i++)
		add_entry(listing, ring->space, &ring->entries[(ring->added - i) % depth]);
	end_line(listing);
}

/* Without a period, every branch is printed once, so the remaining branches make a short stack. */
static void empty_ring(struct listing *listing, struct ring *ring)
{
	if (!listing->job->request->period)
		print_ring(listing, ring, ring->added - ring->shown);
	ring->added = ring->shown = ring->cycles = 0;
}

static struct bt_stack_entry entry_of(const struct bt_item *run, uint64_t cycles)
{
	static const uint8_t types[BT_KIND_EXEC + 1] = {
		[BT_KIND_COND] = PERF_BR_COND,         [BT_KIND_JUMP] = PERF_BR_UNCOND,
		[BT_KIND_IND_JUMP] = PERF_BR_IND,      [BT_KIND_CALL] = PERF_BR_CALL,
		[BT_KIND_IND_CALL] = PERF_BR_IND_CALL, [BT_KIND_RET] = PERF_BR_RET,
		[BT_KIND_SYSCALL] = PERF_BR_SYSCALL,   [BT_KIND_SYSRET] = PERF_BR_SYSRET,
		[BT_KIND_FAR_JUMP] = PERF_BR_IND,      [BT_KIND_INTERRUPT] = PERF_BR_IRQ,
	};

	return (struct bt_stack_entry){
		.from = run->from,
		.to = run->to,
		.in_transaction = bt_item_has(run, BT_IN_TRANSACTION),
		.aborted = bt_item_has(run, BT_ABORTED),
		.cycles = (uint16_t)MIN(cycles, UINT16_MAX),
		.type = types[run->kind] & 15U,
	};
}

/*
 * If a period ends on the branch itself, its stack includes the branch. If it ends earlier in the
 * run, the stack does not.
 */
static void add_run(struct listing *listing, struct ring *ring, const struct bt_item *run)
{
	const uint32_t depth = ((const struct state *)listing->state)->depth;
	const uint64_t period = listing->job->request->period;

	for (ring->insns += run->insns; period && ring->insns > period; ring->insns -= period)
		print_ring(listing, ring, MIN(ring->added, depth));
	ring->cycles += run->cycles;
	if (bt_item_has(run, BT_HAS_TO)) {
		ring->entries[ring->added++ % depth] = entry_of(run, ring->cycles);
		ring->cycles = 0;
	}
	if (period ? ring->insns == period : ring->added - ring->shown == depth) {
		print_ring(listing, ring, MIN(ring->added, depth));
		ring->insns = 0;
	}
}

static void list_stacks(struct listing *listing, const struct bt_batch *batch)
{
	const struct state *state = listing->state;
	struct ring *ring = state->rings.items ? per_thread_at(&state->rings, batch->thread) : NULL;

	if (batch->sample) {
		print_sample(listing, batch);
		return;
	}
	if (!ring ||
	    (!ring->entries && !(ring->entries = calloc(state->depth, sizeof(*ring->entries))))) {
		listing_fail(listing);
		return;
	}
	for (const struct bt_item *item = batch->items; item < batch->items + batch->count;
	     item++) {
		if (item->type == BT_ITEM_RUN) {
			ring->space = batch->space;
			ring->thread = batch->thread;
			add_run(listing, ring, item);
		} else if (listing_show_marker(listing, item) || item->kind != BT_KIND_RESUME) {
			empty_ring(listing, ring);
		}
	}
}

static void end_pass(struct listing *listing)
{
	const struct state *state = listing->state;

	attributed_rows_end(listing);
	vec_each(ring, &state->rings) {
		empty_ring(listing, ring);
		ring->insns = 0;
	}
}

static void begin_pass(struct listing *listing)
{
	struct state *state = listing->state;

	attributed_rows_begin(listing, true, list_stacks);
	state->depth = listing->job->request->depth ? listing->job->request->depth : DEFAULT_DEPTH;
	if (!state->rings.items && !per_thread_init(&state->rings, listing->job->summary))
		listing_fail(listing);
}

static void release(struct listing *listing)
{
	struct state *state = listing->state;

	vec_each(ring, &state->rings)
		free(ring->entries);
	vec_free(&state->rings);
	attributed_rows_release(listing);
}

/* Where a stack built from PT ends depends on all the history before it. */
const struct lister brstack_lister = {
	.needs_whole_history = true,
	.state_size = sizeof(struct state),
	.begin_pass = begin_pass,
	.list = attributed_rows_list,
	.end_pass = end_pass,
	.release = release,
};
