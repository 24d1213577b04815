/* Text that scrolls over the lists: a view's output with its notes, or the help. */
#ifndef CLI_TOP_PAGE_H
#define CLI_TOP_PAGE_H

#include "cli/top/capture_host.h"
#include "cli/top/viewport.h"
#include "plugin/view/options.h"

#include <btplug/place.h>

enum page_kind {
	PAGE_NONE,
	PAGE_INSNS, /* these three are of a function */
	PAGE_LINES,
	PAGE_PATHS,
	PAGE_INFO,
	PAGE_HELP,
};

struct page {
	enum page_kind kind;
	bool is_filled; /* false when the recording has changed */
	struct capture_host captured;
	struct text function; /* as the views take it */
	uint64_t branch;      /* the link-time address of the instruction to mark, or 0 */

	VEC(size_t) lines; /* where each begins in the results */
	size_t pinned;     /* lines that head the rest */
	size_t first;      /* in sight, counted after those */
	bool is_placed;    /* `first` has been chosen */
	size_t rows;
	int indent; /* columns that are scrolled out of sight */
};

void page_open(struct page *page, enum page_kind kind);

/* Opens the annotation of the function that holds a place. False if none is known to. */
bool page_open_function(struct page *page, struct bt_place place, bool marks_place);

/* Runs the page's view. */
void page_fill(struct page *page, const struct request *request,
	       const struct bt_recording *recording);

/* Or shows these, where there is no view to run. */
void page_fill_with(struct page *page, const char *text, const char *notes);

void page_press(struct page *page, int key);
void page_draw(struct page *page, const struct viewport *viewport);
void page_free(struct page *page);

#endif
