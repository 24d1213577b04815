/* The terminal, as cells and keys. Only screen.c knows of ncurses, or that it is missing. */
#ifndef CLI_TOP_SCREEN_H
#define CLI_TOP_SCREEN_H

#include <btplug/error.h>

#include <stddef.h>

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_BAR,
	STYLE_STRONG_BAR,
	STYLE_HOT,
	STYLE_WARM,
	STYLE_SOURCE,
};

/* Any other key is its byte. */
enum press {
	PRESS_NONE = 0,
	PRESS_TAB = '\t',
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 27,
	PRESS_UP = 256,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACKSPACE,
	PRESS_OTHER, /* also a change of size */
};

struct screen_size {
	int rows;
	int columns;
};

struct screen {
	struct screen_size (*size)(void);
	/* Begins a new picture. */
	void (*blank)(void);
	/* Of UTF-8 text, the part that falls on the screen. Returns the column after its end. */
	int (*put)(int row, int column, enum style style, const char *text, size_t size);
	/* From a column to the end of the row. */
	void (*fill)(int row, int column, enum style style);
	/* With `anew`, also what others may have written over. */
	void (*show)(bool redraw);
	/* Waits at most so long. */
	int (*read_key)(int milliseconds);
	/* The signal that has asked to end, such as Ctrl-C's or a hang-up; else 0. */
	int (*exit_signal)(void);
	/* Leaves the terminal as it was. */
	void (*close)(void);
};

/* Whether there is a terminal to take, and the means to. */
bool screen_check(struct bt_error *error);

/* Takes over standard output, with keys from /dev/tty. Once in a process. */
const struct screen *screen_open(bool has_colour, struct bt_error *error);

#endif
