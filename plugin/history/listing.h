/*
 * A listing is the state of one execution of the history view, and a lister turns batches of items
 * into one kind of row. A lister may see the same history several times: to print the last N rows,
 * one pass only counts the rows, and the next pass skips all but the last N.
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
	COL_END, /* ends a list of columns */
};

struct listing {
	struct job *job;
	const struct lister *lister;
	void *state; /* belongs to the lister */
	struct table table;
	struct text scratch;

	bool filters;           /* --dso or --symbols was given */
	struct map filter_bits; /* caches the filters that each address passes */

	bool only_counts;
	bool is_first_pass;
	uint64_t deferred;   /* the row at which listing_defer stopped the printing */
	uint64_t rows;       /* counted so far in this pass */
	uint64_t first;      /* the first row to print */
	uint64_t past;       /* the row after the last row to print */
	uint64_t total;      /* the number of rows, once a pass has counted them */
	uint64_t rows_after; /* rows after the replay's position, which row numbers include */
	bool marks_last;     /* put => on the last row, which is the replay's position */
	uint64_t gaps;
	bool saw_source;
	bool saw_uncounted_loop; /* a loop of direct branches ran, whose iterations PT omits */

	const struct bt_batch *batch;
	/*
	 * Identifies the properties of the batch that rows show, such as its thread. It is part of
	 * each row's key in the row cache.
	 */
	uint64_t context;
	struct map contexts;
	uint64_t time; /* the value in the time cell */
};

struct lister {
	/*
	 * Each list ends in COL_END. An aligned table omits columns that the recording cannot fill.
	 */
	const uint8_t *table_columns; /* NULL if the lister writes plain lines */
	const uint8_t *fields;        /* the default columns of TSV and JSON */
	const uint8_t *extra_fields;  /* available through --fields */
	enum bt_detail detail;
	bool needs_whole_history; /* the last rows depend on all the history before them */
	size_t state_size;        /* the state is zero-initialized */

	/* All but `list` may be NULL. */
	void (*begin_pass)(struct listing *listing);
	void (*list)(struct listing *listing, const struct bt_batch *batch);
	void (*end_pass)(struct listing *listing);
	void (*release)(struct listing *listing);
};

extern const struct lister branch_lister, insn_lister, line_lister, call_lister,
	inlined_call_lister, packet_lister, psb_lister, brstack_lister;

/* Chooses the columns and begins the table. Returns false after reporting an error. */
bool listing_begin(struct listing *listing);
/* Makes `batch` the batch to which the following rows belong. */
void listing_enter(struct listing *listing, const struct bt_batch *batch);

/* Records an allocation failure, which stops the walk and is reported when the job ends. */
static inline void listing_fail(struct listing *listing)
{
	listing->job->output.text.failed = true;
}

/*
 * A lister calls this when its next row depends on later history. If this is the first pass, the
 * rest of it only counts, and another pass prints from that row on.
 */
static inline void listing_defer(struct listing *listing)
{
	if (!listing->is_first_pass || listing->only_counts)
		return;
	listing->deferred = listing->rows;
	listing->first = UINT64_MAX;
	listing->only_counts = true;
}

/* Sets the time and row number cells for an item's row. */
void listing_set_varying(struct listing *listing, const struct bt_item *item);

/*
 * Returns whether --dso and --symbols keep a row with these two addresses, which may be equal. Call
 * it only if `filters` is set.
 */
bool listing_passes_filters(struct listing *listing, uint64_t from, uint64_t to);
/* Likewise, but a name that is not NULL takes the place of the symbol at its address. */
bool listing_passes_names(struct listing *listing, uint64_t from, const char *from_name,
			  uint64_t to, const char *to_name);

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

/*
 * Returns whether the next `count` rows will all be printed, and have no varying cell other than
 * the time and the sample.
 */
static inline bool listing_may_repeat(const struct listing *listing, size_t count)
{
	return !listing->filters &&
	       !(listing->table.varying & ~(1U << COL_TIME | 1U << COL_SAMPLE)) &&
	       listing->rows >= listing->first && listing->rows + count <= listing->past;
}

/* Returns whether an item's row has the same varying cells as the previous row. */
static inline bool listing_keeps_cells(const struct listing *listing, const struct bt_item *item)
{
	return !table_wants(&listing->table, COL_TIME) || item->time == listing->time;
}

/*
 * Like table_repeat_rows, and counts the rows. listing_may_repeat and listing_keeps_cells must be
 * true for them.
 */
static inline size_t listing_repeat(struct listing *listing, const struct row_key *keys,
				    size_t count)
{
	const size_t repeated = table_repeat_rows(&listing->table, keys, count);

	listing->rows += repeated;
	return repeated;
}

/* Returns the cache key of a row that depends only on these arguments and on the current batch. */
static inline struct row_key listing_key(const struct listing *listing, uint64_t a, uint64_t b,
					 uint64_t c, uint32_t bits)
{
	return (struct row_key){ { a, b, c, listing->context << 32 | bits } };
}

/*
 * Sets the thread, CPU and command cells and ends the row. The row is cached unless `key` is NULL.
 */
void listing_end_row(struct listing *listing, const struct row_key *key);

/* Sets the cells of an address, its symbol and its binary. */
void listing_place(struct listing *listing, uint64_t address, unsigned address_column,
		   unsigned symbol_column, unsigned binary_column);

/* These set the source cell, to a line or to that of an address. */
void listing_line(struct listing *listing, struct bt_line line);
void listing_source(struct listing *listing, uint64_t address);

/*
 * Shows a gap or the start of a sample, neither of which counts as a row. Returns false for any
 * other item.
 */
bool listing_show_marker(struct listing *listing, const struct bt_item *item);

/* Shows that history is missing between the previous row and the next. */
void listing_show_break(struct listing *listing, const struct bt_item *item, const char *why);

/* Explains an empty or incomplete listing. Call it after the last pass. */
void listing_tell_notes(const struct listing *listing);

#endif
