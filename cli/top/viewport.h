/* The rows of the screen that a list or a page scrolls in. */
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

/* Where a key moves a position from 0 to `last`; any other key leaves it. */
size_t scrolled(size_t position, size_t last, size_t page, int key);

#endif
