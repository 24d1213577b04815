/* The state of everything that top shows, and its layout on a screen of any size. */
#ifndef CLI_TOP_FRAME_H
#define CLI_TOP_FRAME_H

#include "cli/top/data_source.h"
#include "cli/top/list.h"
#include "cli/top/page.h"

struct frame {
	const struct screen *screen;
	struct data_source *source;
	bool is_paused;

	struct top_rankings *rankings;     /* NULL if there is no history, or until they are made */
	struct capture_host ranking_notes; /* the messages from making the rankings */
	struct list lists[TAB_COUNT];
	enum tab tab;
	struct text filter;
	bool edits_filter;

	struct page page;   /* hides the lists, unless its kind is PAGE_NONE */
	const char *remark; /* replaces the line of keys until the next key press, or NULL */
	bool failed;        /* an allocation failed while drawing */
};

/* Returns whether any allocation failed, so that the screen may be incomplete. */
bool frame_failed(const struct frame *frame);

void frame_draw(struct frame *frame, bool redraw);

/* Draws the progress over the line of keys, and leaves the rest of the screen as it is. */
void frame_draw_progress(struct frame *frame, unsigned percent);

/* Fills the page with the list of keys, followed by every note. */
void frame_fill_help(struct frame *frame);

#endif
