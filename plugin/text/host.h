/* All that the views know of where they run: the shell, perf or GDB. */
#ifndef PLUGIN_TEXT_HOST_H
#define PLUGIN_TEXT_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As exit statuses. */
enum status {
	STATUS_OK,
	STATUS_UNUSABLE, /* the input, or the output */
	STATUS_USAGE,
};

struct host {
	/* Takes results. False ends the view: the reader has gone, or the host has said why. */
	bool (*write)(void *context, const char *bytes, size_t size);
	/* Takes one printable line that is no result. */
	void (*tell)(void *context, const char *line);
	/* May be NULL. False ends the view. */
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;

	const char *prefix; /* what a user types before a view's name */
	bool is_debugger;   /* a history is its last rows, numbered back from the end */
	bool has_colour;    /* results go to a terminal that is to show it */
	bool knows_columns; /* its user has been told which ones this history cannot fill */
};

#define TELL_PREFIX "btplug: "

/* Tells that and a message, in which any name stays text. */
void host_tell(const struct host *host, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Standard output and standard error, with progress if that is a terminal. */
struct console {
	struct host host;
	int write_error;    /* an errno, or 0 */
	bool may_show_rows; /* on the terminal, where progress must then keep out of their way */
	bool shows_progress;
	uint64_t next_progress; /* milliseconds */
};

void console_init(struct console *console, const char *prefix);
void console_erase_progress(struct console *console);

/* The status to exit with, after a view gave `status`. Reports output that was lost. */
enum status console_finish(struct console *console, enum status status);

/* And one that can do more than print lines. */
bool output_is_terminal(void);

/* On a clock that never steps. */
uint64_t milliseconds_now(void);

#endif
