/* A viewport is the range of screen rows in which a list or a page scrolls. */
#ifndef CLI_TOP_VIEWPORT_H
#define CLI_TOP_VIEWPORT_H

#include "cli/top/screen.h"

#include <string.h>

struct viewport {
	const struct screen *screen;
	int top;
	int rows;
	int columns;
};

static inline int viewport_put(const struct viewport *viewport, int row, int column,
			       enum style style, const char *text)
{
	return viewport->screen->put(viewport->top + row, column, style, text, strlen(text));
}

/*
 * Returns the position, from 0 to `last`, after a movement key. Any other key leaves the position
 * unchanged.
 */
size_t scrolled(size_t position, size_t last, size_t page, int key);

#endif
