/*
 * A page is scrolling text that top shows in place of the lists: a view's output with its notes, or
 * the help.
 */
#ifndef CLI_TOP_PAGE_H
#define CLI_TOP_PAGE_H

#include "cli/top/capture_host.h"
#include "cli/top/viewport.h"
#include "plugin/view/options.h"
#include "plugin/view/results.h"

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

static inline bool lists_relatives(enum page_kind kind)
{
	return kind == PAGE_CALLERS || kind == PAGE_CALLEES;
}

/* What a page shows, and where. This holds nothing of a recording, so it outlives an update. */
struct visit {
	enum page_kind kind;
	struct text function; /* the FUNC operand for the views */
	struct text name;     /* of that function, shortened and printable */
	uint64_t branch;      /* the link-time address of the instruction to mark, or 0 */

	size_t first;   /* the first visible line, counted after the pinned lines */
	bool is_placed; /* `first` has been chosen */
	int indent;     /* the number of columns scrolled off to the left */

	uint32_t depth;       /* of a tree of relatives */
	size_t selected;      /* the index of a relative's row */
	uint64_t selected_id; /* of that row's function, or 0 until the user has moved */
};

struct page {
	struct visit now;
	VEC(struct visit) earlier; /* what page_go_back returns to, the latest last */
	bool failed;               /* an allocation failed */

	bool is_filled; /* false once the recording has changed */
	struct capture_host captured;
	struct results results; /* lets one page after another use the same profile and call tree */

	VEC(size_t) lines; /* the offset of each line in the captured results */
	size_t pinned;     /* the number of heading lines, which do not scroll */
	size_t rows;
};

/* The struct must not move after this call. */
void page_init(struct page *page, struct progress_callback callback);

/* Opens another page about the same function, or the help or the description of the recording. */
void page_open(struct page *page, enum page_kind kind);

/*
 * Opens a page about the function that contains a place. Returns false if no known function
 * contains the place.
 */
bool page_open_function(struct page *page, enum page_kind kind, struct bt_place place,
			bool marks_place);

/* Returns to the page before the last one that was opened, or else to the lists. */
void page_go_back(struct page *page);

/* Returns the function of the selected caller or callee, or NULL if the page has none. */
const struct bt_function *page_selected(const struct page *page);

/* Call this before the recording is closed. The page must then be filled again. */
void page_drop_recording(struct page *page);

/* Fills the page with the output of its view. */
void page_fill(struct page *page, const struct request *request,
	       const struct bt_recording *recording);

/* Fills the page with fixed text, when there is no view to run. */
void page_fill_with(struct page *page, const char *text, const char *notes);

void page_press(struct page *page, int key);
void page_draw(struct page *page, const struct viewport *viewport);
void page_free(struct page *page);

#endif
