/*
 * A host is the place where a view runs: the shell, perf or GDB. Views print, report and show
 * progress only through struct host, so the same code serves all three. The console is the host for
 * a process's standard output and standard error.
 */
#ifndef PLUGIN_TEXT_HOST_H
#define PLUGIN_TEXT_HOST_H

#include <support/map.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The outcome of a command. The values are the exit statuses. */
enum status {
	STATUS_OK,
	STATUS_UNUSABLE, /* the input cannot be used, or the output cannot be written */
	STATUS_USAGE,
	STATUS_GROWN, /* diff --fail-above found too much growth */
};

struct bt_function;
struct results;

struct host {
	/*
	 * Writes results. Returns false to stop the view, because the reader has gone or the host
	 * has reported an error.
	 */
	bool (*write)(void *context, const char *bytes, size_t size);
	/* Shows a message, such as a warning or an error: one printable line. */
	void (*tell)(void *context, const char *line);
	/* Reports progress, and returns false to stop the view. May be NULL. */
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;

	const char *prefix; /* what a user types before a view's name */
	bool is_debugger;   /* history lists the last rows, numbered back from the end */
	bool has_colour;    /* results may contain colour escapes */
	size_t width;       /* the columns of the screen, or 0 if results do not go to one */
	/* What host_note has shown, in a host that runs many views; else NULL. */
	struct map *shown_notes;
	struct results *results; /* likewise, what earlier views have computed */
	/* Gets the function of each row of a table of callers or callees, in order. May be NULL. */
	void (*take_row)(void *context, const struct bt_function *function);
};

enum {
	PAGE_WIDTH = 100
};

/* Returns the number of columns that a table should fit. */
static inline size_t host_width(const struct host *host)
{
	return host->width ? host->width : PAGE_WIDTH;
}

#define TELL_PREFIX "btplug: "

/* Shows a message after TELL_PREFIX, with control characters and invalid UTF-8 escaped. */
void host_tell(const struct host *host, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Shows a note that holds for the whole recording as host_tell does, but only once in a session. */
void host_note(const struct host *host, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/*
 * Writes results to standard output and messages to standard error. Shows progress if standard
 * error is a terminal.
 */
struct console {
	struct host host;
	int write_error; /* an errno, or 0 */
	/* Results may appear on the terminal, so the progress line must not mix with them. */
	bool may_show_rows;
	bool shows_progress;
	uint64_t next_progress; /* when progress is next due, in milliseconds */
};

void console_init(struct console *console, const char *prefix);
void console_erase_progress(struct console *console);

/* Returns the status to exit with after a view returned `status`. Reports any write error. */
enum status console_finish(struct console *console, enum status status);

/* Returns whether standard output is a terminal, other than TERM=dumb. */
bool output_is_terminal(void);

/* Returns the columns of the terminal on standard output, or 0 if there is none. */
size_t terminal_width(void);

/* Returns the time on the monotonic clock. */
uint64_t milliseconds_now(void);

#endif
