/*
 * A scrolling list that shows one of top's rankings. Each update makes new rankings, but the list
 * keeps its order and its selection.
 */
#ifndef CLI_TOP_LIST_H
#define CLI_TOP_LIST_H

#include "cli/top/rankings.h"
#include "cli/top/viewport.h"

struct list {
	enum tab tab;
	struct sort_key order; /* its field is FIELD_NONE until the user chooses */
	bool is_arranged;      /* false once the rankings, order or filter have changed */
	size_t first;          /* the first visible row; this and `selected` index ranking.shown */
	size_t selected;
	uint64_t selected_id; /* see top_rankings_row_id; 0 keeps the first row selected */
	size_t page;          /* the number of visible rows */
};

/* Sorts and filters the rows if necessary. Call this function before the others. */
void list_arrange(struct list *list, struct top_rankings *rankings, const char *filter);

/* Handles the keys that move the selection and change the order. */
void list_press(struct list *list, struct top_rankings *rankings, int key);

/* Gives the place in the code of the selected row. Returns false if there are no rows. */
bool list_selected_place(const struct list *list, struct top_rankings *rankings,
			 struct bt_place *place);

/* Returns false on allocation failure. */
bool list_draw(struct list *list, struct top_rankings *rankings, const struct viewport *viewport);

#endif
