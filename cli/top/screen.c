#include "cli/top/screen.h"

#ifndef HAVE_NCURSES

bool screen_check(struct bt_error *error)
{
	return bt_fail(error, "top needs ncurses, which was missing when btplug was built; "
			      "install libncurses-dev, and run make again");
}

const struct screen *screen_open(bool has_colour, struct bt_error *error)
{
	(void)has_colour;
	screen_check(error);
	return NULL;
}

#else

#include "cli/terminal/exit_signals.h"
#include "plugin/text/host.h"

#include <support/util.h>

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <wchar.h>

enum {
	ESCAPE_DELAY_MS = 50,
	KEY_DELETE = 127,
	KEY_CONTROL_H = 8,
};

/* This state is global because ncurses itself has one current screen per process. */
static SCREEN *terminal;
static FILE *keyboard;
static volatile sig_atomic_t received_signal;
static attr_t attributes[] = {
	[STYLE_PLAIN] = A_NORMAL,  [STYLE_STRONG] = A_BOLD,
	[STYLE_BAR] = A_REVERSE,   [STYLE_STRONG_BAR] = A_REVERSE | A_BOLD | A_UNDERLINE,
	[STYLE_HOT] = A_BOLD,      [STYLE_WARM] = A_NORMAL,
	[STYLE_SOURCE] = A_NORMAL,
};

static void blank(void)
{
	erase();
}

static struct screen_size measure(void)
{
	return (struct screen_size){ LINES, COLS };
}

/*
 * Decodes a character and returns its size in bytes. A character that the locale cannot show
 * becomes a question mark.
 */
static size_t read_character(const char *text, size_t size, wchar_t *character)
{
	mbstate_t state = { 0 };
	size_t length = mbrtowc(character, text, size, &state);

	if (length && length <= size && wcwidth(*character) > 0)
		return length;
	*character = L'?';
	for (length = 1; length < size && (text[length] & 0xc0) == 0x80;)
		length++;
	return length;
}

static int put(int row, int column, enum style style, const char *text, size_t size)
{
	attrset((int)attributes[style]);
	for (size_t done = 0; done < size;) {
		wchar_t character;

		done += read_character(text + done, size - done, &character);
		if (column >= 0 && column + wcwidth(character) <= COLS)
			mvaddnwstr(row, column, &character, 1);
		column += wcwidth(character);
	}
	return column;
}

static void fill(int row, int column, enum style style)
{
	while (column < COLS)
		column = put(row, column, style, " ", 1);
}

static void show(bool redraw)
{
	if (redraw)
		clearok(curscr, TRUE);
	refresh();
}

static int translate(int key)
{
	static const struct {
		int key;
		enum press press;
	} named[] = {
		{ ERR, PRESS_NONE },
		{ KEY_UP, PRESS_UP },
		{ KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },
		{ KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP },
		{ KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },
		{ KEY_END, PRESS_END },
		{ KEY_ENTER, PRESS_ENTER },
		{ KEY_BTAB, PRESS_TAB },
		{ KEY_BACKSPACE, PRESS_BACKSPACE },
		{ KEY_DELETE, PRESS_BACKSPACE },
		{ KEY_CONTROL_H, PRESS_BACKSPACE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(named); i++)
		if (named[i].key == key)
			return (int)named[i].press;
	return key < KEY_MIN ? key : PRESS_OTHER;
}

static int read_key(int milliseconds)
{
	struct pollfd keys = { .fd = fileno(keyboard), .events = POLLIN };
	const int key = getch();

	if (key != ERR || !milliseconds)
		return translate(key);
	/* Under nohup no SIGHUP arrives, so only poll reveals that the terminal has gone. */
	if (poll(&keys, 1, milliseconds) > 0 && keys.revents & (POLLHUP | POLLERR))
		received_signal = SIGHUP;
	return translate(getch());
}

static void note_exit_signal(int number)
{
	received_signal = number;
}

static int exit_signal(void)
{
	return received_signal;
}

static void close_screen(void)
{
	endwin();
	delscreen(terminal);
	fclose(keyboard);
}

static void choose_colours(void)
{
	static const short colours[] = {
		[STYLE_HOT] = COLOR_RED, [STYLE_WARM] = COLOR_GREEN, [STYLE_SOURCE] = COLOR_CYAN
	};

	if (!has_colors() || start_color() == ERR || use_default_colors() == ERR)
		return;
	for (int style = STYLE_HOT; style <= STYLE_SOURCE; style++)
		if (init_pair((short)style, colours[style], -1) != ERR)
			attributes[style] = COLOR_PAIR(style);
}

bool screen_check(struct bt_error *error)
{
	return output_is_terminal() ||
	       bt_fail(error, "top needs a terminal that can move its cursor; "
			      "for a file or a pipe, use btplug functions or btplug branches");
}

const struct screen *screen_open(bool has_colour, struct bt_error *error)
{
	static const struct screen screen = { measure, blank,    put,         fill,
					      show,    read_key, exit_signal, close_screen };
	const char *kind = getenv("TERM");

	keyboard = fopen("/dev/tty", "re");
	if (!keyboard) {
		bt_fail_os(error, errno, "top cannot read keys from /dev/tty");
		return NULL;
	}
	setlocale(LC_CTYPE, "");
	catch_exit_signals(note_exit_signal);
	terminal = newterm(NULL, stdout, keyboard);
	if (!terminal) {
		bt_fail(error, "top does not know this terminal: TERM is '%s'", kind ? kind : "");
		fclose(keyboard);
		return NULL;
	}
	cbreak();
	noecho();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	if (has_colour)
		choose_colours();
	return &screen;
}

#endif
