/*
 * The terminal as a grid of cells and a source of keys. Only screen.c uses ncurses, or knows
 * whether btplug was built without it.
 */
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

/* The special keys. Any other key is represented by its byte. */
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
	PRESS_OTHER, /* any other special key, or a resize */
};

struct screen_size {
	int rows;
	int columns;
};

struct screen {
	struct screen_size (*size)(void);
	/* Clears the screen's buffer, to draw it again. */
	void (*blank)(void);
	/*
	 * Draws the part of UTF-8 text that fits on the screen. Returns the column after the text.
	 */
	int (*put)(int row, int column, enum style style, const char *text, size_t size);
	/* Fills a row with spaces, from a column to its end. */
	void (*fill)(int row, int column, enum style style);
	/*
	 * Shows the buffer. With `redraw`, repaints every cell, in case another program wrote to
	 * the terminal.
	 */
	void (*show)(bool redraw);
	/* Returns the next key, or PRESS_NONE after the timeout. */
	int (*read_key)(int milliseconds);
	/* Returns the exit signal that has arrived, such as SIGINT or SIGHUP, or 0. */
	int (*exit_signal)(void);
	/* Restores the terminal to its earlier state. */
	void (*close)(void);
};

/* Fails unless standard output is a terminal and btplug was built with ncurses. */
bool screen_check(struct bt_error *error);

/*
 * Takes over standard output, and reads keys from /dev/tty. Call it once per process. Returns NULL
 * on failure.
 */
const struct screen *screen_open(bool has_colour, struct bt_error *error);

#endif
