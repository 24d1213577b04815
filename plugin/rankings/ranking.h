/*
 * Sorts, limits and prints the rows of a ranking. A view supplies only the value of each cell, so
 * --sort, --fields, --min-percent and -n work the same way in every view.
 */
#ifndef PLUGIN_RANKINGS_RANKING_H
#define PLUGIN_RANKINGS_RANKING_H

#include "plugin/rankings/columns.h"

enum {
	MAX_SORT_KEYS = 4,
	COLUMN_GAP = 2,
};

struct ranking;

/* The constant description of one view's ranking. */
struct ranking_shape {
	/*
	 * Each list ends in FIELD_NONE. A table omits the columns that the recording has no data
	 * for.
	 */
	const uint8_t *table_columns;
	const uint8_t *fields;       /* the default for TSV and JSON */
	const uint8_t *extra_fields; /* only with --fields; may be NULL */
	uint64_t table_rows;         /* a table's default number of rows */
	bool is_ordered;             /* if false, rows are sorted by Percent */
	uint8_t untimed_order;       /* the field that orders rows without cycles, or 0 */
	unsigned omissions;          /* what the view's profile may lack: see results_profile */
	/* Returns the value of a cell, with names whole. Text is valid until the next call. */
	struct value (*cell)(struct ranking *ranking, size_t row, enum field field);
	uint8_t share_field; /* if not 0, this takes Percent's place in sorting and --min-percent */
};

static inline uint8_t share_field_of(const struct ranking_shape *shape)
{
	return shape->share_field ? shape->share_field : FIELD_PERCENT;
}

struct ranking {
	struct job *job;
	const struct ranking_shape *shape;
	/* The format is a table, not TSV or JSON. */
	bool for_people;
	bool has_own_layout; /* a table without --fields */
	struct column_choice chosen;
	size_t room[FIELD_NONE]; /* the width of a narrowed column, or else 0 */
	/* For each column from FIELD_SYM to FIELD_SOURCE, the names in its visible rows. */
	struct short_names names[FIELD_SOURCE - FIELD_SYM + 1];
	struct text short_name; /* the latest shortened cell */
	struct map name_counts; /* by the hash of a symbol, how many rows of a table have it */
	struct sort_key {
		uint8_t field;
		bool ascends;
	} keys[MAX_SORT_KEYS + 1];
	size_t key_count;

	/* The view sets these. */
	void *data;
	size_t row_count;
	struct text scratch;

	VEC(size_t) shown; /* the indexes of the rows to show, in order */
	size_t cut;        /* the number of rows that the limit left out */
	bool marked[2];    /* whether an estimate, and a bound, was shown */
};

/* Checks --fields and --sort, before any work is done. Reports a mistake and returns false. */
bool ranking_begin(struct ranking *ranking, struct job *job, const struct ranking_shape *shape);

/* Leaves a column out of a table, unless --fields asks for it. */
void ranking_omit(struct ranking *ranking, enum field field);

/* Returns whether the ranking shows a field or sorts by it. */
bool ranking_uses(const struct ranking *ranking, enum field field);

/* Applies --min-percent, --sort and -n, and fills in `shown`. */
void ranking_choose_rows(struct ranking *ranking);

/* Returns a cell that is only compared, not shown. */
struct value ranking_plain_cell(struct ranking *ranking, size_t row, enum field field);

/*
 * Returns a cell to show, and notes its mark so that ranking_end can explain it. In a table, a name
 * is shortened as column_fit.h describes.
 */
struct value ranking_cell(struct ranking *ranking, size_t row, enum field field);

/* Chooses the rows, and prints them. */
void ranking_print(struct ranking *ranking);

/*
 * Frees the ranking. If `complete`, it first tells the user about missing binaries, and for a table
 * about omitted rows and marks.
 */
void ranking_end(struct ranking *ranking, bool complete);

#endif
