/*
 * Writes rows as an aligned table, as TSV or as JSON lines. Set a row's cells and then end the row.
 * A cell that was not set is shown as unknown.
 *
 * An aligned table holds its first rows back, to choose the widths of its columns. Later rows are
 * written at once, and a wider cell pushes its neighbours aside, so nothing is cut.
 *
 * A history repeats a few rows many times. table_end_cached_row stores a row's formatted text under
 * a key, and table_repeat copies that text. The varying columns, such as the time, are left out of
 * the cached text and filled in for each copy. Their cells keep their values until they are set
 * again.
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
	COLUMN_REMARK, /* text that an aligned table leaves blank, not "-", if unknown */
	COLUMN_LIST,   /* an array in JSON */
};

struct column {
	const char *name;
	const char *title;
	enum column_type type;
	uint8_t width; /* the least width, if more rows follow than were measured */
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
	uint64_t varying;    /* a bit for each varying column */
	uint64_t stale;      /* varying cells that were set since they were last formatted */
	size_t varying_size; /* the total size of the formatted varying cells */
	struct cell {
		struct text value; /* escaped; empty if unknown */
		struct text finished;
		size_t width;
	} cells[MAX_COLUMNS];
	/*
	 * The caller may set a bit for each column to drop if the column stays empty. This applies
	 * only if the table ends before its widths are chosen.
	 */
	uint64_t dispensable;
	/* A bit for each column in which a held row has a value. */
	uint64_t filled;
	size_t max_width; /* a wider cell does not widen its column; the caller may raise this */
	bool sizing;
	/*
	 * The rows held back. Each is a type letter and then its cells, or its remark, as C
	 * strings.
	 */
	struct text held;
	size_t held_rows;
	struct text scratch;
	struct row_cache cache;
};

/* `varying` has a bit for each varying column, of which there can be at most MAX_HOLES. */
void table_begin(struct table *table, struct output *output, enum format format,
		 const struct column *columns, const struct column_choice *chosen,
		 uint64_t varying);
void table_end(struct table *table);

static inline bool table_wants(const struct table *table, unsigned column)
{
	return table->wanted >> column & 1;
}

/* These functions set a cell of the current row. A NULL or empty text means unknown. */
void table_text(struct table *table, unsigned column, const char *text);
void table_append(struct table *table, unsigned column, const char *item); /* to a list */
void table_address(struct table *table, unsigned column, uint64_t address);
void table_number(struct table *table, unsigned column, uint64_t number);

/*
 * Clears a cell and returns it, for the caller to write text that needs no escaping. Returns NULL
 * if the column is not shown.
 */
struct text *table_cell(struct table *table, unsigned column);

void table_end_row(struct table *table);
/* The key must not be cached yet. */
void table_end_cached_row(struct table *table, const struct row_key *key);

/*
 * Writes the cached rows of up to MAX_REPEATED keys, with the current values of the varying cells.
 * Stops at the first key that is not cached, and returns how many rows it wrote.
 */
size_t table_repeat_rows(struct table *table, const struct row_key *keys, size_t count);

static inline bool table_repeat(struct table *table, const struct row_key *key)
{
	return table_repeat_rows(table, key, 1);
}

/*
 * The next two functions let other threads copy cached rows; see row_cache.h for the lock. The
 * cache must have slots, and the table at most one varying column.
 */

/* Makes the cell of a value that needs no escaping, with its separator and padding. */
void table_finish_cell(const struct table *table, unsigned column, const struct text *value,
		       struct text *cell);

struct row_copies {
	struct text *text;          /* receives the rows */
	const struct text *varying; /* the finished cell of the varying column */
	uint32_t *starts;           /* receives each row's offset in `text` */
};

/* Like table_repeat_rows, but changes nothing in the table. */
size_t table_copy_rows(const struct table *table, const struct row_key *keys, size_t count,
		       const struct row_copies *copies);

/* Writes a line of text across an aligned table. Discards the cells that were set. */
void table_remark(struct table *table, const char *remark);

/* Like table_remark, but the line is only indented, because it continues the row above it. */
void table_detail(struct table *table, const char *detail);

#endif
