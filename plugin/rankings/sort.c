/* Chooses the rows that a ranking shows, and their order. */
#include "plugin/rankings/row_filter.h"

#include <support/util.h>

struct sorted_row {
	size_t row;
	struct value keys[MAX_SORT_KEYS + 1];
	uint64_t last_resort;
};

typedef VEC(struct sorted_row) sorted_rows;

/* Unknown values sort last in both directions. */
static int by_keys(const void *left, const void *right, void *context)
{
	const struct sorted_row *a = left, *b = right;
	const struct ranking *ranking = context;

	for (size_t i = 0; i < ranking->key_count; i++) {
		int order = COMPARE(b->keys[i].type, a->keys[i].type);

		if (!order && a->keys[i].type != VALUE_UNKNOWN)
			order = ranking->keys[i].ascends ? value_compare(&a->keys[i], &b->keys[i])
							 : value_compare(&b->keys[i], &a->keys[i]);
		if (order)
			return order;
	}
	return a->last_resort != b->last_resort ? COMPARE(b->last_resort, a->last_resort)
						: COMPARE(a->row, b->row);
}

static bool is_above_share(struct ranking *ranking, size_t row)
{
	const double least = ranking->job->request->min_percent;
	const struct value share =
		least > 0 ? ranking_plain_cell(ranking, row, share_field_of(ranking->shape))
			  : NO_VALUE;

	return least <= 0 || (share.type == VALUE_REAL && share.real >= least);
}

static bool read_keys(struct ranking *ranking, struct sorted_row *row)
{
	for (size_t i = 0; i < ranking->key_count; i++) {
		struct value *key = &row->keys[i];

		*key = ranking_plain_cell(ranking, row->row, ranking->keys[i].field);
		if (key->type == VALUE_UNKNOWN &&
		    ranking->keys[i].field == share_field_of(ranking->shape) &&
		    ranking->shape->untimed_order)
			row->last_resort =
				ranking_plain_cell(ranking, row->row, ranking->shape->untimed_order)
					.count;
		if (key->type == VALUE_TEXT && !(key->text = strdup(key->text))) {
			*key = NO_VALUE;
			return false;
		}
	}
	return true;
}

static void keep_first(const struct ranking *ranking, sorted_rows *rows, size_t count)
{
	for (; rows->count > count; rows->count--)
		for (size_t i = 0; i < ranking->key_count; i++)
			if (vec_last(rows)->keys[i].type == VALUE_TEXT)
				free((char *)vec_last(rows)->keys[i].text);
}

static void keep_best(struct ranking *ranking, sorted_rows *rows, size_t count)
{
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), by_keys, ranking);
	keep_first(ranking, rows, count);
}

/*
 * At most twice the limit of rows is kept in memory. Most rows are rejected by one comparison with
 * the last row that is within the limit.
 */
void ranking_choose_rows(struct ranking *ranking)
{
	const struct request *request = ranking->job->request;
	const uint64_t limit = request->has_limit    ? request->limit
			       : ranking->for_people ? ranking->shape->table_rows
						     : UINT64_MAX;
	sorted_rows rows = { 0 };
	size_t candidates = 0;
	bool ok = true, has_cut = false;

	for (size_t i = 0; ok && i < ranking->row_count; i++) {
		if (!is_above_share(ranking, i) || !row_passes_filters(ranking, i))
			continue;
		candidates++;
		ok = vec_push(&rows, (struct sorted_row){ .row = i }) &&
		     read_keys(ranking, vec_last(&rows));
		if (has_cut && by_keys(vec_last(&rows), &rows.items[limit - 1], ranking) > 0) {
			keep_first(ranking, &rows, rows.count - 1);
		} else if (rows.count / 2 >= limit) {
			keep_best(ranking, &rows, limit);
			has_cut = limit;
		}
	}
	keep_best(ranking, &rows, limit);
	vec_each(row, &rows)
		ok = ok && vec_push(&ranking->shown, row->row);
	ranking->cut = candidates - ranking->shown.count;
	ranking->job->output.text.failed |= !ok;
	keep_first(ranking, &rows, 0);
	vec_free(&rows);
}
