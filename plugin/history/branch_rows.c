/* The default rows of history: a row for each run, and for each pause in tracing. */
#include "plugin/history/attributed_rows.h"
#include "plugin/history/prepared_rows.h"
#include "plugin/view/process_text.h"

#include <support/util.h>

#include <inttypes.h>

struct branch_rows {
	struct attributed_rows attributed;
	struct prepared_rows prepared;
};

static void set_cycles(struct table *table, const struct bt_item *item)
{
	struct text *cycles = table_cell(table, COL_CYCLES), *ipc = table_cell(table, COL_IPC);
	struct text *over = table_cell(table, COL_CYCLE_INSNS);
	const bool saturated = bt_item_has(item, BT_CYCLES_SATURATED);

	if (!bt_item_has(item, BT_HAS_CYCLES))
		return;
	if (cycles && saturated && table->format == FORMAT_TABLE)
		text_add(cycles, ">");
	if (cycles)
		text_add_decimal(cycles, item->cycles);
	if (over && item->cycle_insns)
		text_add_decimal(over, item->cycle_insns);
	if (ipc && item->cycle_insns && item->cycles && !saturated)
		text_add_fixed(
			ipc, (UINT64_C(100) * item->cycle_insns + item->cycles / 2) / item->cycles,
			2);
}

static void add_fatal_signal(const struct listing *listing, struct text *note)
{
	const struct bt_process *killed =
		bt_recording_killed_process(listing->job->recording, listing->batch->thread->tid);

	text_add(note, note->bytes.count ? "; " : "");
	text_add_process_end(note, killed);
}

static void set_note(struct listing *listing, const struct bt_item *item)
{
	const bool for_people = listing->table.format == FORMAT_TABLE;
	const char *const notes[] = {
		/*
		 * An aligned table would repeat this note on every row, so the message about
		 * missing binaries says it once instead.
		 */
		item->reason == BT_UNCHECKED_NO_CODE && for_people ? ""
								   : bt_reason_text(item->reason),
		item->speculation == BT_SPEC_WRONG_PATH ? "not retired" : "",
		bt_item_has(item, BT_UNCOUNTED_LOOP) ? "in a loop whose rounds leave no trace" : "",
		bt_item_has(item, BT_CYCLES_SATURATED) ? "cycles are a lower bound" : "",
		item->type == BT_ITEM_PAUSE && bt_item_has(item, BT_HAS_CYCLES)
			? "cycles outside tracing"
			: "",
		bt_item_has(item, BT_ABORTED)          ? "transaction aborted"
		: bt_item_has(item, BT_ROLLED_BACK)    ? "rolled back"
		: bt_item_has(item, BT_IN_TRANSACTION) ? "in a transaction"
						       : "",
	};
	struct text *text = &listing->scratch;

	text_clear(text);
	for (size_t i = 0; i < sizeof(notes) / sizeof(*notes); i++) {
		text_add(text, *notes[i] && text->bytes.count ? "; " : "");
		text_add(text, notes[i]);
	}
	if (bt_item_has(item, BT_FATAL_SIGNAL))
		add_fatal_signal(listing, text);
	table_text(&listing->table, COL_NOTE, output_string(&listing->job->output, text));
}

static void set_cells(struct listing *listing, const struct bt_item *item)
{
	struct table *table = &listing->table;
	const bool has_from = bt_item_has(item, BT_HAS_FROM);

	if (has_from)
		listing_place(listing, item->from, COL_FROM, COL_FROM_SYM, COL_FROM_DSO);
	if (bt_item_has(item, BT_HAS_TO))
		listing_place(listing, item->to, COL_TO, COL_TO_SYM, COL_TO_DSO);
	if (bt_item_has(item, BT_HAS_START)) {
		table_address(table, COL_START, item->start);
		table_number(table, COL_INSNS, item->insns);
	}
	listing_source(listing, has_from ? item->from : item->to);
	table_text(table, COL_KIND,
		   bt_item_has(item, BT_FATAL_SIGNAL) && item->kind == BT_KIND_INTERRUPT
			   ? "fatal_signal"
			   : bt_kind_name(item->kind));
	table_text(table, COL_PRED,
		   bt_item_has(item, BT_MISPREDICTED) ? "MISS"
		   : bt_item_has(item, BT_PREDICTED)  ? "ok"
						      : NULL);
	table_text(table, COL_SPEC, bt_speculation_name(item->speculation));
	table_text(table, COL_TX,
		   bt_item_has(item, BT_ABORTED)          ? "abort"
		   : bt_item_has(item, BT_ROLLED_BACK)    ? "rolled_back"
		   : bt_item_has(item, BT_IN_TRANSACTION) ? "in_tx"
							  : NULL);
	set_note(listing, item);
}

/* Row numbers count branches, so a PTWRITE counts as a row only in a trace without branches. */
static void list_ptwrite(struct listing *listing, const struct bt_item *item)
{
	const bool is_row = listing->job->summary->lacks_branches;
	struct table *table = &listing->table;
	AUTO_FREE struct text text = { 0 };

	if (is_row ? !listing_takes_row(listing, item) : listing->rows < listing->first)
		return;
	if (!is_row && table->format == FORMAT_TABLE) {
		text_printf(&text, "ptwrite 0x%" PRIx64, item->payload);
		table_remark(table, output_string(&listing->job->output, &text));
		return;
	}
	listing_set_varying(listing, item);
	set_cycles(table, item);
	if (bt_item_has(item, BT_HAS_FROM)) {
		listing_place(listing, item->from, COL_FROM, COL_FROM_SYM, COL_FROM_DSO);
		listing_source(listing, item->from);
	}
	text_add_hex(&text, item->payload);
	table_text(table, COL_KIND, "ptwrite");
	table_text(table, COL_NOTE, output_string(&listing->job->output, &text));
	listing_end_row(listing, NULL);
}

static void list_item(struct listing *listing, const struct bt_item *item)
{
	struct row_key key;

	if (item->type == BT_ITEM_PTWRITE) {
		list_ptwrite(listing, item);
		return;
	}
	if ((item->type != BT_ITEM_RUN && listing_show_marker(listing, item)) ||
	    (listing->filters &&
	     !listing_passes_filters(listing,
				     bt_item_has(item, BT_HAS_FROM) ? item->from : item->to,
				     bt_item_has(item, BT_HAS_TO) ? item->to : item->from)) ||
	    !listing_takes_row(listing, item))
		return;
	key = branch_row_key(listing->context, item);
	if (listing->job->summary->has_cycles)
		set_cycles(&listing->table, item);
	if (table_repeat(&listing->table, &key))
		return;
	set_cells(listing, item);
	/* The key does not hold the signal's number. */
	listing_end_row(listing, bt_item_has(item, BT_FATAL_SIGNAL) ? NULL : &key);
}

/*
 * The fast path. Lists runs while their rows are cached and no varying cell changes, and returns
 * how many it listed.
 */
static size_t repeat_runs(struct listing *listing, const struct bt_item *items, size_t count)
{
	size_t done = 0, alike, repeated;

	do {
		const size_t most = MIN(count - done, MAX_REPEATED);
		const struct bt_item *item = items + done;
		struct row_key keys[MAX_REPEATED];

		for (alike = 0; alike < most && item->type == BT_ITEM_RUN &&
				listing_keeps_cells(listing, item);
		     alike++) {
			__builtin_prefetch(item + 2 * (size_t)MAX_REPEATED);
			keys[alike] = branch_row_key(listing->context, item++);
		}
		done += repeated = listing_repeat(listing, keys, alike);
	} while (repeated == MAX_REPEATED);

	return done;
}

static void list_branches(struct listing *listing, const struct bt_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		list_item(listing, &batch->items[i]);
		if (listing_may_repeat(listing, batch->count))
			i += repeat_runs(listing, batch->items + i + 1, batch->count - i - 1);
	}
}

static struct prepared_rows *prepared_rows_of(const struct listing *listing)
{
	return &((struct branch_rows *)listing->state)->prepared;
}

static void begin_pass(struct listing *listing)
{
	listing->job->wants_ptwrites = true;
	attributed_rows_begin(listing, false, list_branches);
	prepared_rows_begin(prepared_rows_of(listing), listing);
}

static void list(struct listing *listing, const struct bt_batch *batch)
{
	struct prepared_rows *prepared = prepared_rows_of(listing);

	if (prepared->listing)
		prepared_rows_list(prepared, batch, attributed_rows_list);
	else
		attributed_rows_list(listing, batch);
}

static void release(struct listing *listing)
{
	prepared_rows_end(prepared_rows_of(listing));
	attributed_rows_release(listing);
}

const struct lister branch_lister = {
	.table_columns = (const uint8_t[]){ COL_NUMBER, COL_TID, COL_FROM_SYM, COL_TO_SYM, COL_KIND,
					    COL_INSNS, COL_CYCLES, COL_CYCLE_INSNS, COL_IPC,
					    COL_PRED, COL_SPEC, COL_SOURCE, COL_NOTE, COL_END },
	.fields = (const uint8_t[]){ COL_TID, COL_FROM, COL_TO, COL_FROM_SYM, COL_TO_SYM, COL_KIND,
				     COL_INSNS, COL_CYCLES, COL_IPC, COL_PRED, COL_SPEC, COL_TIME,
				     COL_SOURCE, COL_TX, COL_SAMPLE, COL_NOTE, COL_END },
	.extra_fields =
		(const uint8_t[]){ COL_START, COL_FROM_DSO, COL_TO_DSO, COL_CYCLE_INSNS, COL_END },
	.state_size = sizeof(struct branch_rows),
	.begin_pass = begin_pass,
	.list = list,
	.end_pass = attributed_rows_end,
	.release = release,
};
