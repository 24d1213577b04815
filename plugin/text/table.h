/*
 * Writes rows as a table for people, as TSV or as JSON lines. Set a row's
 * cells, then end it; a cell that was not set is unknown.
 *
 * A table for people holds its first rows back to size its columns. After
 * those it streams, and a wider cell pushes its neighbours aside: nothing is cut.
 *
 * A history repeats few rows many times. A row that is ended under a key is kept
 * as finished text, with holes for its varying cells, and table_repeat copies it.
 */
#ifndef PLUGIN_TEXT_TABLE_H
#define PLUGIN_TEXT_TABLE_H

#include "plugin/text/output.h"
#include "plugin/text/row_cache.h"

enum format {
	FORMAT_TABLE,
	FORMAT_TSV,
	FORMAT_JSON,
	FORMAT_BRSTACK,
	FORMAT_BRSTACKSYM,
	FORMAT_DOT,
	FORMAT_SVG,
};

enum column_type {
	COLUMN_TEXT,
	COLUMN_NUMBER,
	COLUMN_REMARK, /* text that a table leaves blank where there is none */
	COLUMN_LIST,   /* an array in JSON */
};

struct column {
	const char *name;
	const char *title;
	enum column_type type;
	uint8_t width; /* what to allow for rows that were not seen when sizing */
};

enum {
	MAX_COLUMNS = 64,
	MAX_REPEATED = 32,
};

/* Indexes into a view's columns, in the order of printing. */
struct column_choice {
	uint8_t ids[MAX_COLUMNS];
	size_t count;
};

struct table {
	struct output *output;
	enum format format;
	const struct column *columns;
	struct column_choice chosen;
	uint64_t wanted;     /* a bit for each chosen column */
	uint64_t varying;    /* likewise: holes in a kept row, whose cells last until they are set
				again */
	uint64_t stale;      /* varying cells that have been set since they were last finished */
	size_t varying_size; /* of those cells together, finished */
	struct cell {
		struct text value; /* escaped; empty if unknown */
		struct text finished;
		size_t width;
	} cells[MAX_COLUMNS];
	uint64_t dispensable; /* for the caller to set: left out of a short table that never fills
				 them */
	uint64_t filled;
	bool sizing;
	struct text held; /* each row: its cells, or a remark, as strings after a letter */
	size_t held_rows;
	struct text scratch;
	struct row_cache cache;
};

void table_begin(struct table *table, struct output *output, enum format format,
		 const struct column *columns, const struct column_choice *chosen,
		 uint64_t varying);
void table_end(struct table *table);

static inline bool table_wants(const struct table *table, unsigned column)
{
	return table->wanted >> column & 1;
}

/* NULL, or an empty text, is unknown. */
void table_text(struct table *table, unsigned column, const char *text);
void table_append(struct table *table, unsigned column, const char *item); /* to a list */
void table_address(struct table *table, unsigned column, uint64_t address);
void table_number(struct table *table, unsigned column, uint64_t number);

/* The emptied cell, to write a number into; NULL if the column is not wanted. */
struct text *table_cell(struct table *table, unsigned column);

void table_end_row(struct table *table);
void table_end_cached_row(struct table *table, const struct row_key *key);

/*
 * Writes the rows that were kept under up to MAX_REPEATED keys, with the varying cells as they
 * are now. Returns how many: it stops at a key that has none.
 */
size_t table_repeat_rows(struct table *table, const struct row_key *keys, size_t count);

static inline bool table_repeat(struct table *table, const struct row_key *key)
{
	return table_repeat_rows(table, key, 1);
}

/* A line across a table for people. It drops the cells that were set. */
void table_remark(struct table *table, const char *remark);

#endif
