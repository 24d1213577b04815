#include "plugin/history/listing.h"

#include "plugin/view/name_filter.h"

#include <support/util.h>

enum {
	WIDE_SCREEN = 140 /* a row with two brief names needs about this many columns */
};

static const struct column columns[] = {
	[COL_NUMBER] = { "row", "#", COLUMN_NUMBER, 0 },
	[COL_TID] = { "tid", "Tid", COLUMN_NUMBER, 0 },
	[COL_PID] = { "pid", "Pid", COLUMN_NUMBER, 0 },
	[COL_COMM] = { "comm", "Comm", COLUMN_TEXT, 15 },
	[COL_CPU] = { "cpu", "CPU", COLUMN_NUMBER, 0 },
	[COL_SAMPLE] = { "sample", "Sample", COLUMN_NUMBER, 0 },
	[COL_TIME] = { "time", "Time", COLUMN_NUMBER, 0 },
	[COL_NOTE] = { "note", "Note", COLUMN_REMARK, 0 },
	[COL_START] = { "start", "Start", COLUMN_TEXT, 14 },
	[COL_FROM] = { "from", "From address", COLUMN_TEXT, 14 },
	[COL_TO] = { "to", "To address", COLUMN_TEXT, 14 },
	[COL_FROM_SYM] = { "from_sym", "From", COLUMN_TEXT, 26 },
	[COL_TO_SYM] = { "to_sym", "To", COLUMN_TEXT, 26 },
	[COL_FROM_DSO] = { "from_dso", "From binary", COLUMN_TEXT, 20 },
	[COL_TO_DSO] = { "to_dso", "To binary", COLUMN_TEXT, 20 },
	[COL_KIND] = { "kind", "Kind", COLUMN_TEXT, 9 },
	[COL_INSNS] = { "insns", "Insns", COLUMN_NUMBER, 0 },
	[COL_CYCLES] = { "cycles", "Cycles", COLUMN_NUMBER, 0 },
	[COL_CYCLE_INSNS] = { "cycle_insns", "Over", COLUMN_NUMBER, 0 },
	[COL_IPC] = { "ipc", "IPC", COLUMN_NUMBER, 5 },
	[COL_PRED] = { "pred", "Pred", COLUMN_TEXT, 0 },
	[COL_SPEC] = { "spec", "Spec", COLUMN_TEXT, 21 },
	[COL_TX] = { "tx", "Tx", COLUMN_TEXT, 5 },
	[COL_SOURCE] = { "source", "Source", COLUMN_TEXT, 0 },
	[COL_IP] = { "ip", "Address", COLUMN_TEXT, 14 },
	[COL_SYM] = { "sym", "Symbol", COLUMN_TEXT, 24 },
	[COL_DSO] = { "dso", "Binary", COLUMN_TEXT, 20 },
	[COL_ASM] = { "asm", "Instruction", COLUMN_TEXT, 30 },
	[COL_TEXT] = { "text", "Text", COLUMN_REMARK, 0 },
	[COL_DEPTH] = { "depth", "Depth", COLUMN_NUMBER, 0 },
	[COL_TREE] = { "tree", "Function", COLUMN_TEXT, 0 },
};

static bool can_fill(const struct job *job, enum listing_column column)
{
	const struct bt_summary *summary = job->summary;

	switch (column) {
	case COL_NUMBER:
		return job->host->is_debugger;
	case COL_TID:
		return summary->many_threads && job->request->tids.count != 1;
	case COL_INSNS:
		return summary->source == BT_SOURCE_PT ||
		       (summary->source == BT_SOURCE_LBR && summary->stack_mode == BT_STACK_ALL);
	case COL_CYCLES:
	case COL_IPC:
		return summary->has_cycles;
	case COL_CYCLE_INSNS:
		return summary->has_cycles && summary->source == BT_SOURCE_PT;
	case COL_PRED:
		return summary->has_prediction;
	case COL_SPEC:
		return summary->has_speculation;
	case COL_NOTE:
		/*
		 * A software recording has few possible notes, and they are reported after the
		 * table.
		 */
		return summary->source != BT_SOURCE_PT || !summary->software;
	case COL_TIME:
		return summary->has_time && !summary->software;
	default:
		return true;
	}
}

static void add_columns(struct column_choice *choice, const uint8_t *list,
			const struct job *only_fillable_in)
{
	for (; *list != COL_END; list++)
		if (!only_fillable_in || can_fill(only_fillable_in, *list))
			choice->ids[choice->count++] = *list;
}

bool listing_begin(struct listing *listing)
{
	static const uint8_t everywhere[] = { COL_PID, COL_COMM, COL_CPU, COL_END };
	const struct lister *lister = listing->lister;
	struct job *job = listing->job;
	const bool for_people = job->request->format == FORMAT_TABLE;
	struct column_choice allowed = { 0 }, chosen = { 0 };
	uint64_t varying = 1U << COL_NUMBER | 1U << COL_TIME | 1U << COL_SAMPLE;

	listing->time = BT_NO_TIME;
	listing->filters = filters_rows(job->request);
	if (!lister->table_columns)
		return true;
	add_columns(&allowed, lister->fields, NULL);
	add_columns(&allowed, lister->extra_fields, NULL);
	add_columns(&allowed, everywhere, NULL);
	add_columns(&chosen, for_people ? lister->table_columns : lister->fields,
		    for_people ? job : NULL);
	if (!job_choose_columns(job, columns, &allowed, &chosen))
		return false;
	if (job->summary->has_cycles)
		varying |= 1U << COL_CYCLES | 1U << COL_CYCLE_INSNS | 1U << COL_IPC;
	if (job->summary->source != BT_SOURCE_LBR)
		varying &= ~(UINT64_C(1) << COL_SAMPLE);
	table_begin(&listing->table, &job->output, job->request->format, columns, &chosen, varying);
	if (!job->request->fields)
		listing->table.dispensable = 1U << COL_NOTE | 1U << COL_SOURCE | 1U << COL_TEXT;
	return true;
}

static uint64_t intern(struct listing *listing, uint64_t a, uint64_t b)
{
	uint64_t number = map_get(&listing->contexts, a, b);

	if (!number && !map_put(&listing->contexts, a, b, number = listing->contexts.count + 1))
		listing_fail(listing);
	return number;
}

void listing_enter(struct listing *listing, const struct bt_batch *batch)
{
	const struct table *table = &listing->table;

	listing->batch = batch;
	if (listing->only_counts)
		return;
	/* Threads share cached rows, unless the rows name the thread. */
	listing->context = intern(listing, (uintptr_t)batch->space,
				  table_wants(table, COL_TID) || table_wants(table, COL_PID)
					  ? (uintptr_t)batch->thread
					  : 0);
	if (table_wants(table, COL_COMM))
		listing->context = intern(listing, listing->context, (uintptr_t)batch->comm);
	if (table_wants(table, COL_CPU))
		listing->context = intern(listing, listing->context, (uint32_t)batch->cpu);
	if (batch->sample)
		table_number(&listing->table, COL_SAMPLE, batch->sample->number);
}

enum filter_bit {
	PASSES_DSO = 1 << 0,
	PASSES_SYMBOLS = 1 << 1,
	IS_CACHED = 1 << 2,
};

static uint64_t filter_bits_at(struct listing *listing, uint64_t address)
{
	const struct bt_space *space = listing->batch->space;
	uint64_t bits = map_get(&listing->filter_bits, address, (uintptr_t)space);
	struct bt_location location;

	if (bits)
		return bits;
	location = bt_space_locate(space, address);
	bits = IS_CACHED | (dso_passes(listing->job, location.binary) ? PASSES_DSO : 0) |
	       (symbol_passes(listing->job, location.symbol) ? PASSES_SYMBOLS : 0);
	/* The map is only a cache, so a failure to store is harmless. */
	map_put(&listing->filter_bits, address, (uintptr_t)space, bits);
	return bits;
}

bool listing_passes_filters(struct listing *listing, uint64_t from, uint64_t to)
{
	return (filter_bits_at(listing, from) | filter_bits_at(listing, to)) ==
	       (IS_CACHED | PASSES_DSO | PASSES_SYMBOLS);
}

/* The result for a name is cached by the name's pointer, with UINT64_MAX as the address. */
static uint64_t filter_bits_of_name(struct listing *listing, uint64_t address, const char *name)
{
	uint64_t bits;

	if (!name)
		return filter_bits_at(listing, address);
	bits = map_get(&listing->filter_bits, (uintptr_t)name, UINT64_MAX);
	if (!bits) {
		bits = IS_CACHED | (symbol_passes(listing->job, name) ? PASSES_SYMBOLS : 0);
		map_put(&listing->filter_bits, (uintptr_t)name, UINT64_MAX, bits);
	}
	return bits | (filter_bits_at(listing, address) & PASSES_DSO);
}

bool listing_passes_names(struct listing *listing, uint64_t from, const char *from_name,
			  uint64_t to, const char *to_name)
{
	return (filter_bits_of_name(listing, from, from_name) |
		filter_bits_of_name(listing, to, to_name)) ==
	       (IS_CACHED | PASSES_DSO | PASSES_SYMBOLS);
}

static void set_time(struct listing *listing, uint64_t time)
{
	struct text *cell = time == listing->time ? NULL : table_cell(&listing->table, COL_TIME);

	if (cell && time != BT_NO_TIME)
		text_add_fixed(cell, time, 9);
	listing->time = time;
}

void listing_set_varying(struct listing *listing, const struct bt_item *item)
{
	struct text *number = table_cell(&listing->table, COL_NUMBER);

	set_time(listing, item->time);
	if (number) {
		const bool marked = listing->marks_last && listing->rows == listing->total &&
				    listing->table.format == FORMAT_TABLE;

		text_add(number, marked ? "=> -" : "-");
		text_add_decimal(number, listing->rows_after + listing->total - listing->rows + 1);
	}
}

static void set_id(struct table *table, unsigned column, int32_t id)
{
	if (id >= 0)
		table_number(table, column, (uint64_t)id);
}

void listing_end_row(struct listing *listing, const struct row_key *key)
{
	const struct bt_batch *batch = listing->batch;
	struct table *table = &listing->table;

	set_id(table, COL_TID, batch->thread->tid);
	set_id(table, COL_PID, batch->thread->pid);
	set_id(table, COL_CPU, batch->cpu);
	table_text(table, COL_COMM, batch->comm);
	if (key)
		table_end_cached_row(table, key);
	else
		table_end_row(table);
}

/* A row has two names, which share the columns that a wide screen has to spare. */
static size_t name_width(const struct host *host)
{
	return BRIEF_NAME_WIDTH + (MAX(host_width(host), WIDE_SCREEN) - WIDE_SCREEN) / 2;
}

void listing_place(struct listing *listing, uint64_t address, unsigned address_column,
		   unsigned symbol_column, unsigned binary_column)
{
	struct table *table = &listing->table;
	struct bt_location location;

	table_address(table, address_column, address);
	if (!table_wants(table, symbol_column) && !table_wants(table, binary_column))
		return;
	location = bt_space_locate(listing->batch->space, address);
	text_clear(&listing->scratch);
	if (table->format == FORMAT_TABLE &&
	    (location.has_code || !table_wants(table, address_column)))
		text_add_place_within(&listing->scratch, &location, address,
				      name_width(listing->job->host));
	else
		text_add_symbol(&listing->scratch, &location);
	table_text(table, symbol_column, output_string(&listing->job->output, &listing->scratch));
	table_text(table, binary_column, location.binary);
}

void listing_line(struct listing *listing, struct bt_line line)
{
	listing->saw_source |= line.file != NULL;
	text_clear(&listing->scratch);
	(listing->table.format == FORMAT_TABLE ? text_add_line
					       : text_add_line_field)(&listing->scratch, &line);
	table_text(&listing->table, COL_SOURCE,
		   output_string(&listing->job->output, &listing->scratch));
}

void listing_source(struct listing *listing, uint64_t address)
{
	if (table_wants(&listing->table, COL_SOURCE))
		listing_line(listing, bt_space_line(listing->batch->space, address));
}

static void remark(struct listing *listing, struct text *text)
{
	if (table_wants(&listing->table, COL_TID) && listing->batch->thread->tid >= 0)
		text_printf(text, " (thread %d)", listing->batch->thread->tid);
	table_remark(&listing->table, output_string(&listing->job->output, text));
}

void listing_show_break(struct listing *listing, const struct bt_item *item, const char *why)
{
	AUTO_FREE struct text text = { 0 };
	struct table *table = &listing->table;

	if (listing->rows < listing->first || !listing->lister->table_columns)
		return;
	if (table->format == FORMAT_TABLE) {
		text_printf(&text, "%s: history lost", why);
		remark(listing, &text);
		return;
	}
	set_time(listing, item->time);
	table_cell(table, COL_CYCLES);
	table_cell(table, COL_CYCLE_INSNS);
	table_cell(table, COL_IPC);
	table_text(table, COL_KIND, "gap");
	table_text(table, COL_NOTE, why);
	listing_end_row(listing, NULL);
}

static void show_gap(struct listing *listing, const struct bt_item *gap)
{
	AUTO_FREE struct text why = { 0 };

	text_add(&why, bt_reason_text(gap->reason));
	if (bt_item_has(gap, BT_HAS_FROM)) {
		const struct bt_location location =
			bt_space_locate(listing->batch->space, gap->from);

		text_add(&why, " at ");
		text_add_place(&why, &location, gap->from);
		if (location.binary && !location.has_code)
			text_printf(&why, " in %s", base_name(location.binary));
	}
	listing_show_break(listing, gap, output_string(&listing->job->output, &why));
}

static void show_sample(struct listing *listing, const struct bt_item *item)
{
	struct text *text = &listing->scratch;

	text_clear(text);
	text_add(text, "sample ");
	text_add_decimal(text, listing->batch->sample->number);
	if (bt_item_has(item, BT_HAS_FROM)) {
		const struct bt_location location =
			bt_space_locate(listing->batch->space, item->from);

		text_add(text, ", taken at ");
		text_add_place(text, &location, item->from);
	}
	remark(listing, text);
}

bool listing_show_marker(struct listing *listing, const struct bt_item *item)
{
	const bool shown = listing->rows >= listing->first && listing->lister->table_columns;

	listing->gaps += item->type == BT_ITEM_GAP;
	if (shown && item->type == BT_ITEM_GAP)
		show_gap(listing, item);
	/* TSV and JSON need no marker, because each row has a sample field. */
	if (shown && item->type == BT_ITEM_SAMPLE && listing->table.format == FORMAT_TABLE &&
	    listing->batch->count > 1 && listing->past)
		show_sample(listing, item);
	return item->type == BT_ITEM_GAP || item->type == BT_ITEM_SAMPLE;
}
