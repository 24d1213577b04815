/*
 * top's two rankings, of functions and of branches, made from one profile. They stay in memory, so
 * sorting, filtering and scrolling decode nothing, and only the visible rows are formatted.
 */
#ifndef CLI_TOP_RANKINGS_H
#define CLI_TOP_RANKINGS_H

#include "plugin/rankings/ranking.h"

enum tab {
	TAB_FUNCTIONS,
	TAB_BRANCHES,
	TAB_COUNT,
};

struct top_rankings;

/*
 * Profiles the recording, and sends any notes about the rows to the host. Returns NULL after
 * reporting an error, or if the host cancelled the work.
 */
struct top_rankings *top_rankings_new(const struct host *host, const struct request *request,
				      const struct bt_recording *recording);
void top_rankings_free(struct top_rankings *rankings);

/* Returns whether an allocation failed while rows were chosen or formatted. */
bool top_rankings_failed(const struct top_rankings *rankings);

/*
 * Returns a tab's ranking. Its `chosen` holds the columns, its first key the order, and `shown` the
 * rows.
 */
struct ranking *top_rankings_get(struct top_rankings *rankings, enum tab tab);

/*
 * Sorts by `order` if the tab has that column, and keeps only the rows in which a name contains
 * `filter`.
 */
void top_rankings_arrange(struct top_rankings *rankings, enum tab tab, struct sort_key order,
			  const char *filter);

/* Returns a hash that identifies a row's function or branch across updates. */
uint64_t top_rankings_row_id(const struct top_rankings *rankings, enum tab tab, size_t row);

/* Returns the entry of a row's function, or the source of its branch. */
struct bt_place top_rankings_place(const struct top_rankings *rankings, enum tab tab, size_t row);

#endif
