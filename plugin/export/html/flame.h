/*
 * Draws a flame graph as nested boxes, with callers above their callees. The graph can be read
 * without script. The script adds zoom and search to every graph on the page.
 */
#ifndef PLUGIN_EXPORT_HTML_FLAME_H
#define PLUGIN_EXPORT_HTML_FLAME_H

#include "plugin/export/html/report.h"

struct flame_box {
	const char *name;   /* whole */
	uint32_t depth;     /* 0 in the top row */
	uint64_t weight;    /* with its callees */
	const char *colour; /* in CSS; NULL chooses one from the name */
	const char *note;   /* follows the weight on hover; may be NULL */
	size_t section;     /* the box links to "#fN", unless this is 0 */
};

enum {
	MAX_FLAME_DEPTH = 200 /* browsers flatten elements that are nested over 512 deep */
};

/* The boxes are in preorder, and `total` is the weight of the full width. Uses only report->out. */
void flame_draw(struct report *report, const struct flame_box *boxes, size_t count, uint64_t total);

/*
 * These begin and end a page that has flame graphs. The beginning allows the script and no other,
 * and stops inside the title element. The end has the script.
 */
void flame_page_begin(struct text *out);
void flame_page_end(struct text *out);

#endif
