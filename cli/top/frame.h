/* All that top shows, and how that is laid out on a screen of any size. */
#ifndef CLI_TOP_FRAME_H
#define CLI_TOP_FRAME_H

#include "cli/top/data_source.h"
#include "cli/top/list.h"
#include "cli/top/page.h"

struct frame {
	const struct screen *screen;
	struct data_source *source;
	bool is_paused;

	struct top_rankings
		*rankings; /* NULL if there is none to make, or it is still to be made */
	struct capture_host ranking_notes; /* its notes are the board's */
	struct list lists[TAB_COUNT];
	enum tab tab;
	struct text filter;
	bool edits_filter;

	struct page page;   /* unless it is PAGE_NONE, it hides the lists */
	const char *remark; /* in place of the keys, until the next one; or NULL */
	bool failed;        /* an allocation failed while drawing */
};

/* Returns whether any allocation failed, so that the screen may be incomplete. */
bool frame_failed(const struct frame *frame);

void frame_draw(struct frame *frame, bool redraw);

/* In place of the keys, over the last picture. */
void frame_draw_progress(struct frame *frame, unsigned percent);

/* Fills the page with every key, and every note. */
void frame_fill_help(struct frame *frame);

#endif
