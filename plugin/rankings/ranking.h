/*
 * Sorts, cuts and prints the rows of a ranking. A view only says what is in
 * each cell, so --sort, --fields, --min-percent and -n work alike in all.
 */
#ifndef PLUGIN_RANKINGS_RANKING_H
#define PLUGIN_RANKINGS_RANKING_H

#include "plugin/rankings/columns.h"

enum {
	MAX_SORT_KEYS = 4,
	PAGE_WIDTH = 100,
	COLUMN_GAP = 2,
};

struct ranking;

struct ranking_shape {
	/* Each ends in FIELD_NONE. A table leaves out what the recording cannot fill. */
	const uint8_t *table_columns;
	const uint8_t *fields;       /* of tsv and json */
	const uint8_t *extra_fields; /* on request; may be NULL */
	uint64_t table_rows;         /* without -n */
	bool is_ordered;             /* else rows go by their percent */
	uint8_t untimed_order;       /* a count, for rows that have none of the cycles; or 0 */
	bool has_only_blocks;        /* of a profile */
	/* A text lasts until the next call. */
	struct value (*cell)(struct ranking *ranking, size_t row, enum field field);
};

struct ranking {
	struct job *job;
	const struct ranking_shape *shape;
	bool for_people;
	bool has_own_layout; /* it is for people, who did not ask for --fields */
	struct column_choice chosen;
	size_t room[FIELD_NONE]; /* the width of a column that had to give way; else 0 */
	struct sort_key {
		uint8_t field;
		bool ascends;
	} keys[MAX_SORT_KEYS + 1];
	size_t key_count;

	/* For the view to set. */
	void *data;
	size_t row_count;
	struct text scratch;

	VEC(size_t) shown; /* rows, in order */
	size_t cut;        /* how many more -n would show */
	bool marked[2];    /* an estimate, a bound */
};

/* Checks --fields and --sort, before any work is done. False after telling why. */
bool ranking_begin(struct ranking *ranking, struct job *job, const struct ranking_shape *shape);

/* Leaves a column out of a table, unless --fields asks for it. */
void ranking_omit(struct ranking *ranking, enum field field);

/* Whether it shows a field, or sorts by it. */
bool ranking_uses(const struct ranking *ranking, enum field field);

/* Fills `shown`. */
void ranking_choose_rows(struct ranking *ranking);

struct value ranking_plain_cell(struct ranking *ranking, size_t row, enum field field);

/* The cell, with its mark noted. */
struct value ranking_cell(struct ranking *ranking, size_t row, enum field field);

/* Chooses the rows, and prints them. */
void ranking_print(struct ranking *ranking);

/* Tells a table's reader what was cut or marked, and anyone what is missing. Frees it. */
void ranking_end(struct ranking *ranking, bool complete);

#endif
