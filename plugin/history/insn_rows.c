/*
 * history --insns and --lines: the instructions of each run, and the source lines that those
 * instructions belong to.
 */
#include "plugin/history/listing.h"
#include "plugin/view/source_text.h"

#include <support/per_thread.h>

enum {
	MAX_KNOWN_INSNS = 1 << 20,
	SIZE_BITS = 4,
	SIZE_MASK = (1 << SIZE_BITS) - 1,
};

struct thread_state {
	uint64_t last_line;
	const struct bt_thread *thread;
	const struct bt_space *space; /* NULL unless the last item was an interrupt */
	uint64_t interrupted_at;
};

struct state {
	struct map insns; /* caches the results of cached_insn_info */
	struct bt_disassembler *disassembler;
	struct source_files sources;
	PER_THREAD(struct thread_state) threads;
};

/*
 * Without line information, a whole function counts as one line, so that the listing still shows
 * where execution went.
 */
static uint64_t line_hash(const struct bt_space *space, uint64_t address)
{
	const struct bt_line line = bt_space_line(space, address);
	const struct bt_location location = bt_space_locate(space, address);

	if (line.file)
		return hash_pair(hash_text(line.file), line.number);
	return hash_pair((uintptr_t)location.symbol, (uintptr_t)location.binary + 1);
}

/*
 * Returns an instruction's size in the low SIZE_BITS, and for --lines a hash of its line above
 * them. Returns 0 if the instruction cannot be read.
 */
static uint64_t cached_insn_info(struct listing *listing, uint64_t address, bool is_32bit)
{
	const struct bt_space *space = listing->batch->space;
	struct state *state = listing->state;
	uint64_t known = map_get(&state->insns, address, (uintptr_t)space | is_32bit);
	struct bt_insn insn;

	if (known || !bt_space_insn(space, address, is_32bit, &insn))
		return known;
	known = (listing->lister == &line_lister ? line_hash(space, address) << SIZE_BITS : 0) |
		insn.size;
	if (state->insns.count >= MAX_KNOWN_INSNS)
		map_free(&state->insns);
	map_put(&state->insns, address, (uintptr_t)space | is_32bit, known);
	return known;
}

static void add_row(struct listing *listing, const struct bt_item *run, uint64_t address)
{
	const bool is_32bit = bt_item_has(run, BT_32BIT);
	const struct row_key key = listing_key(listing, address, 0, 0, is_32bit);
	const struct bt_space *space = listing->batch->space;
	struct table *table = &listing->table;
	struct state *state = listing->state;

	if ((listing->filters && !listing_passes_filters(listing, address, address)) ||
	    !listing_takes_row(listing, run) || table_repeat(table, &key))
		return;
	listing_place(listing, address, COL_IP, COL_SYM, COL_DSO);
	listing_source(listing, address);
	if (table_wants(table, COL_ASM) && state->disassembler)
		table_text(table, COL_ASM,
			   bt_disassemble(state->disassembler, space, address, is_32bit));
	if (table_wants(table, COL_TEXT)) {
		const struct bt_line line = bt_space_line(space, address);
		const char *text = source_text(&state->sources, &line);

		if (state->sources.failed)
			listing_fail(listing);
		table_text(table, COL_TEXT, text ? text + strspn(text, " ") : NULL);
	}
	listing_end_row(listing, &key);
}

static void list_run(struct listing *listing, const struct bt_item *run, uint64_t *last_line)
{
	const bool by_line = listing->lister == &line_lister;
	uint64_t address = run->start;

	if (!by_line && !listing->filters && listing->rows + run->insns <= listing->first) {
		listing->rows += run->insns;
		return;
	}
	for (uint32_t i = 0; i < run->insns; i++) {
		const uint64_t known =
			cached_insn_info(listing, address, bt_item_has(run, BT_32BIT));

		if (!by_line || (known | SIZE_MASK) != *last_line)
			add_row(listing, run, address);
		*last_line = known | SIZE_MASK;
		address += known & SIZE_MASK;
	}
}

/*
 * An instruction that faulted never completed, so it has no row. A remark names it, because it is
 * what the user is looking for.
 */
static void show_interruption(struct listing *listing, struct thread_state *thread,
			      const char *what)
{
	AUTO_FREE struct text text = { 0 };

	if (thread->space && listing->table.format == FORMAT_TABLE &&
	    listing->rows >= listing->first) {
		const struct bt_location location =
			bt_space_locate(thread->space, thread->interrupted_at);
		const struct bt_line line = bt_space_line(thread->space, thread->interrupted_at);

		if (table_wants(&listing->table, COL_TID))
			text_printf(&text, "thread %d: ", thread->thread->tid);
		text_printf(&text, "%s at ", what);
		text_add_place(&text, &location, thread->interrupted_at);
		text_add(&text, line.file ? ", " : "");
		text_add_line(&text, &line);
		text_add(&text, ", which did not complete");
		table_remark(&listing->table, output_string(&listing->job->output, &text));
	}
	thread->space = NULL;
}

static void note_interruption(struct listing *listing, struct thread_state *thread,
			      const struct bt_item *item)
{
	if (item->kind == BT_KIND_SIGNAL)
		show_interruption(listing, thread, "a signal arrived");
	thread->thread = listing->batch->thread;
	thread->space = item->kind == BT_KIND_INTERRUPT && !bt_item_has(item, BT_HAS_TO)
				? listing->batch->space
				: NULL;
	thread->interrupted_at = item->from;
}

static void end_pass(struct listing *listing)
{
	const struct state *state = listing->state;

	vec_each(thread, &state->threads)
		show_interruption(listing, thread, "history ends");
}

static void list_runs(struct listing *listing, const struct bt_batch *batch)
{
	const struct state *state = listing->state;
	struct thread_state *thread =
		state->threads.items ? per_thread_at(&state->threads, batch->thread) : NULL;
	bool joined = false;

	for (const struct bt_item *item = batch->items;
	     thread && item < batch->items + batch->count; item++) {
		note_interruption(listing, thread, item);
		if (bt_item_has(item, BT_HAS_START)) {
			list_run(listing, item, &thread->last_line);
			joined = true;
		} else if (listing_show_marker(listing, item)) {
			thread->last_line = 0;
		} else if (item->reason && item->reason != BT_REJECT_REPEATED && joined) {
			listing_show_break(listing, item, bt_reason_text(item->reason));
			thread->last_line = joined = false;
		}
	}
}

static void begin_pass(struct listing *listing)
{
	struct state *state = listing->state;
	struct bt_error error;

	vec_free(&state->threads);
	state->sources.folders = &listing->job->request->source_paths;
	if (!state->disassembler)
		state->disassembler = bt_disassembler_new(BT_SYNTAX_ATT, &error);
	if (!per_thread_init(&state->threads, listing->job->summary) || !state->disassembler)
		listing_fail(listing);
}

static void release(struct listing *listing)
{
	struct state *state = listing->state;

	map_free(&state->insns);
	bt_disassembler_free(state->disassembler);
	source_files_free(&state->sources);
	vec_free(&state->threads);
}

const struct lister insn_lister = {
	.table_columns = (const uint8_t[]){ COL_NUMBER, COL_TID, COL_IP, COL_SYM, COL_ASM,
					    COL_SOURCE, COL_END },
	.fields = (const uint8_t[]){ COL_IP, COL_SYM, COL_ASM, COL_SOURCE, COL_TID, COL_SAMPLE,
				     COL_NOTE, COL_END },
	.extra_fields = (const uint8_t[]){ COL_DSO, COL_TIME, COL_TEXT, COL_END },
	.state_size = sizeof(struct state),
	.begin_pass = begin_pass,
	.list = list_runs,
	.end_pass = end_pass,
	.release = release,
};

const struct lister line_lister = {
	.table_columns =
		(const uint8_t[]){ COL_NUMBER, COL_TID, COL_SYM, COL_SOURCE, COL_TEXT, COL_END },
	.fields = (const uint8_t[]){ COL_IP, COL_SYM, COL_SOURCE, COL_TEXT, COL_TID, COL_SAMPLE,
				     COL_NOTE, COL_END },
	.extra_fields = (const uint8_t[]){ COL_DSO, COL_TIME, COL_END },
	.state_size = sizeof(struct state),
	.begin_pass = begin_pass,
	.list = list_runs,
	.end_pass = end_pass,
	.release = release,
};
