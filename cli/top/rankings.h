/*
 * The two rankings of one profile. They stay at hand, so that sorting, filtering
 * and scrolling decode nothing, and only the rows in sight are ever formatted.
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

/* Tells the host what a reader should know of the rows. NULL after telling why, or if it was ended.
 */
struct top_rankings *top_rankings_new(const struct host *host, const struct request *request,
				      const struct bt_recording *recording);
void top_rankings_free(struct top_rankings *rankings);

/* Returns whether an allocation failed while rows were chosen or formatted. */
bool top_rankings_failed(const struct top_rankings *rankings);

/* Its `chosen` are the columns, its first key is the order, and `shown` the rows. */
struct ranking *top_rankings_get(struct top_rankings *rankings, enum tab tab);

/* By `order` if the tab has that column, and with only the rows in which a name holds `filter`. */
void top_rankings_arrange(struct top_rankings *rankings, enum tab tab, struct sort_key order,
			  const char *filter);

/* The same for the same function or branch in another board. */
uint64_t top_rankings_row_id(const struct top_rankings *rankings, enum tab tab, size_t row);

/* A function's entry, or a branch's source. */
struct bt_place top_rankings_place(const struct top_rankings *rankings, enum tab tab, size_t row);

#endif
