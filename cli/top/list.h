/* One of a board's rankings on the screen. It outlasts the boards, of which each update makes one.
 */
#ifndef CLI_TOP_LIST_H
#define CLI_TOP_LIST_H

#include "cli/top/rankings.h"
#include "cli/top/viewport.h"

struct list {
	enum tab tab;
	struct sort_key order; /* of FIELD_NONE until the user chooses */
	bool is_arranged;      /* false when the board, the order or the filter has changed */
	size_t first;          /* in sight; these two index the ranking's `shown` */
	size_t selected;
	uint64_t selected_id; /* the identity of the selected row; 0 to stay on the first */
	size_t page;          /* rows in sight */
};

/* Call it before the others. */
void list_arrange(struct list *list, struct top_rankings *rankings, const char *filter);

/* Takes the keys that move and sort. */
void list_press(struct list *list, struct top_rankings *rankings, int key);

/* False if there are no rows. */
bool list_selected_place(const struct list *list, struct top_rankings *rankings,
			 struct bt_place *place);

/* Returns false on allocation failure. */
bool list_draw(struct list *list, struct top_rankings *rankings, const struct viewport *viewport);

#endif
