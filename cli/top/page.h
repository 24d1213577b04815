/*
 * A page is scrolling text that top shows in place of the lists: a view's output with its notes, or
 * the help.
 */
#ifndef CLI_TOP_PAGE_H
#define CLI_TOP_PAGE_H

#include "cli/top/capture_host.h"
#include "cli/top/viewport.h"
#include "plugin/view/options.h"

#include <btplug/place.h>

enum page_kind {
	PAGE_NONE,
	PAGE_INSNS, /* this kind and the next two show one function */
	PAGE_LINES,
	PAGE_PATHS,
	PAGE_CALLERS, /* this kind and the next show the same function's relatives */
	PAGE_CALLEES,
	PAGE_INFO,
	PAGE_HELP,
};

struct page {
	enum page_kind kind;
	bool is_filled; /* false once the recording has changed */
	struct capture_host captured;
	struct text function; /* the FUNC operand for the views */
	struct text name;     /* of that function, shortened and printable */
	uint64_t branch;      /* the link-time address of the instruction to mark, or 0 */

	VEC(size_t) lines; /* the offset of each line in the captured results */
	size_t pinned;     /* the number of heading lines, which do not scroll */
	size_t first;      /* the first visible line, counted after the pinned lines */
	bool is_placed;    /* `first` has been chosen */
	size_t rows;
	int indent; /* the number of columns scrolled off to the left */
};

void page_open(struct page *page, enum page_kind kind);

/*
 * Opens the annotation of the function that contains a place. Returns false if no known function
 * contains the place.
 */
bool page_open_function(struct page *page, struct bt_place place, bool marks_place);

/* Fills the page with the output of its view. */
void page_fill(struct page *page, const struct request *request,
	       const struct bt_recording *recording);

/* Fills the page with fixed text, when there is no view to run. */
void page_fill_with(struct page *page, const char *text, const char *notes);

void page_press(struct page *page, int key);
void page_draw(struct page *page, const struct viewport *viewport);
void page_free(struct page *page);

#endif
