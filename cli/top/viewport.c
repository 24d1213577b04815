#include "cli/top/viewport.h"

#include <support/util.h>

size_t scrolled(size_t position, size_t last, size_t page, int key)
{
	switch (key) {
	case PRESS_UP:
	case 'k':
		return position - MIN(position, 1);
	case PRESS_DOWN:
	case 'j':
		return MIN(position + 1, last);
	case PRESS_PAGE_UP:
		return position - MIN(position, MAX(page, 1));
	case PRESS_PAGE_DOWN:
	case ' ':
		return MIN(position + MAX(page, 1), last);
	case PRESS_HOME:
	case 'g':
		return 0;
	case PRESS_END:
	case 'G':
		return last;
	default:
		return position;
	}
}
