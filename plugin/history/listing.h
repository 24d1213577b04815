/*
 * A listing is the history view at work. A lister turns batches into its rows
 * and may see the same history several times: the last N rows are found by
 * counting them in a quiet pass, and then skipping all that come before.
 */
#ifndef PLUGIN_HISTORY_LISTING_H
#define PLUGIN_HISTORY_LISTING_H

#include "plugin/view/job.h"
#include "plugin/view/place_text.h"

enum listing_column {
	COL_NUMBER,
	COL_TID,
	COL_PID,
	COL_COMM,
	COL_CPU,
	COL_SAMPLE,
	COL_TIME,
	COL_NOTE,
	COL_START,
	COL_FROM,
	COL_TO,
	COL_FROM_SYM,
	COL_TO_SYM,
	COL_FROM_DSO,
	COL_TO_DSO,
	COL_KIND,
	COL_INSNS,
	COL_CYCLES,
	COL_CYCLE_INSNS,
	COL_IPC,
	COL_PRED,
	COL_SPEC,
	COL_TX,
	COL_SOURCE,
	COL_IP,
	COL_SYM,
	COL_DSO,
	COL_ASM,
	COL_TEXT,
	COL_DEPTH,
	COL_TREE,
	COL_END, /* of a list of columns */
};

struct listing {
	struct job *job;
	const struct lister *lister;
	void *state; /* the lister's */
	struct table table;
	struct text scratch;

	bool only_counts;
	uint64_t rows;       /* so far in this pass */
	uint64_t first;      /* the first to print */
	uint64_t past;       /* the first not to print any more */
	uint64_t total;      /* if a quiet pass has counted them */
	uint64_t rows_after; /* that the numbers count, and no pass sees */
	bool marks_last;
	uint64_t gaps;
	bool saw_source;
	bool saw_uncounted_loop; /* whose rounds leave no trace */

	const struct bt_batch *batch;
	uint64_t context; /* a small number for all that the batch says of its rows */
	struct map contexts;
	uint64_t time; /* in its cell */
};

struct lister {
	/* Each ends in COL_END. A table leaves out what the recording cannot fill. */
	const uint8_t *table_columns; /* NULL if it writes plain lines */
	const uint8_t *fields;        /* of tsv and json */
	const uint8_t *extra_fields;  /* on request */
	enum bt_detail detail;
	bool needs_whole_history; /* its last rows depend on all history before them */
	bool needs_first_pass;    /* a quiet one */
	size_t state_size;        /* it begins as zeroes */

	/* All but `list` may be NULL. */
	void (*begin_pass)(struct listing *listing);
	void (*list)(struct listing *listing, const struct bt_batch *batch);
	void (*end_pass)(struct listing *listing);
	void (*release)(struct listing *listing);
};

extern const struct lister branch_lister, insn_lister, line_lister, call_lister, packet_lister,
	psb_lister, brstack_lister;

/* Chooses the columns and begins the table. False after telling why. */
bool listing_begin(struct listing *listing);
void listing_enter(struct listing *listing, const struct bt_batch *batch);

static inline void listing_fail(struct listing *listing)
{
	listing->job->output.text.failed = true;
}

void listing_set_varying(struct listing *listing, const struct bt_item *item);

/* Counts a row, and returns whether it is to be printed. */
static inline bool listing_takes_row(struct listing *listing, const struct bt_item *item)
{
	if (listing->rows >= listing->past)
		listing->first = UINT64_MAX;
	if (listing->rows++ < listing->first)
		return false;
	if (item->time != listing->time || table_wants(&listing->table, COL_NUMBER))
		listing_set_varying(listing, item);
	return true;
}

/* Whether so many more rows would all be printed, with no cell of their own but the time. */
static inline bool listing_may_repeat(const struct listing *listing, size_t count)
{
	return !(listing->table.varying & ~(1U << COL_TIME | 1U << COL_SAMPLE)) &&
	       listing->rows >= listing->first && listing->rows + count <= listing->past;
}

/* Whether an item's row has the same varying cells as the last. */
static inline bool listing_keeps_cells(const struct listing *listing, const struct bt_item *item)
{
	return !table_wants(&listing->table, COL_TIME) || item->time == listing->time;
}

/* As table_repeat_rows, for rows of which those two hold. */
static inline size_t listing_repeat(struct listing *listing, const struct row_key *keys,
				    size_t count)
{
	const size_t repeated = table_repeat_rows(&listing->table, keys, count);

	listing->rows += repeated;
	return repeated;
}

/* For a row that depends on these, on `bits` (at most 32) and on its batch. */
static inline struct row_key listing_key(const struct listing *listing, uint64_t a, uint64_t b,
					 uint64_t c, uint32_t bits)
{
	return (struct row_key){ { a, b, c, listing->context << 32 | bits } };
}

/* Adds what the batch says, and ends the row. */
void listing_end_row(struct listing *listing, const struct row_key *key);

/* Sets the columns for an address: it, its symbol and its binary. */
void listing_place(struct listing *listing, uint64_t address, unsigned address_column,
		   unsigned symbol_column, unsigned binary_column);
void listing_source(struct listing *listing, uint64_t address);

/* Shows a gap or the start of a sample, which are not counted as rows. Returns whether the item is
 * one. */
bool listing_show_marker(struct listing *listing, const struct bt_item *item);

/* Shows that what follows does not join what came before. */
void listing_show_break(struct listing *listing, const struct bt_item *item, const char *why);

/* After the last pass. */
void listing_tell_notes(const struct listing *listing);

#endif
