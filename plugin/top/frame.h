/* All that top shows, and how that is laid out on a screen of any size. */
#ifndef PLUGIN_TOP_FRAME_H
#define PLUGIN_TOP_FRAME_H

#include "plugin/top/list.h"
#include "plugin/top/page.h"
#include "plugin/top/subject.h"

struct frame {
	const struct screen *screen;
	struct subject *subject;
	bool is_paused;

	struct board *board;        /* NULL if there is none to make, or it is still to be made */
	struct transcript counting; /* its notes are the board's */
	struct list lists[TAB_COUNT];
	enum tab tab;
	struct text filter;
	bool edits_filter;

	struct page page;   /* unless it is PAGE_NONE, it hides the lists */
	const char *remark; /* in place of the keys, until the next one; or NULL */
};

void frame_draw(struct frame *frame, bool anew);

/* In place of the keys, over the last picture. */
void frame_draw_progress(const struct frame *frame, unsigned percent);

/* Fills the page with every key, and every note. */
void frame_fill_help(struct frame *frame);

#endif
