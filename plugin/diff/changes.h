/*
 * Turns the two costs of each function or line into a change: scales samples, finds what kind of
 * change it is, and puts the largest first. There is one old run, so a side is also a run's index.
 */
#ifndef PLUGIN_DIFF_CHANGES_H
#define PLUGIN_DIFF_CHANGES_H

#include "plugin/diff/comparison.h"

/* What both recordings can show, and how their numbers compare. */
struct basis {
	bool has_cycles;
	bool has_prediction;
	bool is_sampled; /* at least one side is */
	enum measure measure;
	struct bt_diff_cost totals[BT_SIDE_COUNT];
	uint64_t samples[BT_SIDE_COUNT]; /* 0 for a trace */
};

/* Returns false after reporting an error, or if the user cancelled. */
bool basis_read(struct basis *basis, const struct comparison *comparison);

/* Returns an old cost as it is to be compared: with samples, scaled to the new totals. */
struct bt_diff_cost comparable_cost(const struct basis *basis, struct bt_diff_cost cost);

uint64_t measure_of(const struct bt_diff_cost *cost, enum measure measure);

struct change {
	const struct bt_diff_row *row;
	struct bt_diff_cost old, new; /* with samples, `old` is scaled to the totals of `new` */
	bool is_noise;                /* within sampling error */
	uint64_t size;                /* of the change in the basis's measure */
};

typedef VEC(struct change) change_list;

/* Leaves out rows that have not changed. Returns false on allocation failure. */
bool changes_list(change_list *changes, const struct basis *basis, const struct bt_diff_rows *rows);

/* Returns a few words, such as "more calls" or "dearer", or NULL. */
const char *change_text(const struct change *change, bool is_of_line);

/* Calls cannot be counted for inlined copies, or for code in no known function. */
static inline bool has_count(const struct bt_diff_row *row, enum bt_side side)
{
	return !row->costs[side].is_inlined && (row->name || row->has_entry);
}

/* Returns a row's unshortened function, named as in the exports. Valid until `scratch` changes. */
const char *row_name(struct text *scratch, const struct bt_diff_row *row);

/* Appends "+1,250" or "-3". Without `for_people`, there is no plus sign and no grouping. */
void text_add_difference(struct text *text, uint64_t old, uint64_t new, bool for_people);

/* Appends "1,000 to 1,250 instructions (+25.00%)". */
void text_add_growth(struct text *text, uint64_t old, uint64_t new, const char *unit);

#endif
