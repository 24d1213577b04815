#include "plugin/text/host.h"

#include "plugin/text/text.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
	FIRST_PROGRESS_MS = 1000,
	NEXT_PROGRESS_MS = 200,
	MAX_SCREEN_WIDTH = 10000,
	MAX_MESSAGE = 4096,
	MAX_ESCAPE = sizeof("\\xff") - 1,
};

void host_tell(const struct host *host, const char *format, ...)
{
	char message[MAX_MESSAGE];
	/* No message can outgrow this buffer, so reporting one never allocates. */
	char buffer[sizeof(TELL_PREFIX) + MAX_ESCAPE * sizeof(message)];
	struct text line = { .bytes = { buffer, 0, sizeof(buffer) } };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	text_add(&line, TELL_PREFIX);
	text_add_printable(&line, message);
	host->tell(host->context, text_string(&line));
}

void host_note(const struct host *host, const char *format, ...)
{
	char note[MAX_MESSAGE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(note, sizeof(note), format, arguments);
	va_end(arguments);
	if (host->shown_notes) {
		if (map_get(host->shown_notes, hash_text(note), 0))
			return;
		/* If this fails, the note is merely shown again. */
		map_put(host->shown_notes, hash_text(note), 0, 1);
	}
	host_tell(host, "%s", note);
}

uint64_t milliseconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void console_erase_progress(struct console *console)
{
	if (console->shows_progress)
		fputs("\r\033[K", stderr);
	console->shows_progress = false;
}

static bool write_out(void *context, const char *bytes, size_t size)
{
	struct console *console = context;

	/* While rows keep appearing, the user needs no progress line. */
	if (console->may_show_rows) {
		console_erase_progress(console);
		console->next_progress = milliseconds_now() + FIRST_PROGRESS_MS;
	}
	while (size && !console->write_error) {
		const ssize_t written = write(STDOUT_FILENO, bytes, size);

		if (written >= 0) {
			bytes += written;
			size -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, -1);
		} else if (errno != EINTR) {
			console->write_error = errno;
		}
	}
	return !console->write_error;
}

static void tell(void *context, const char *line)
{
	console_erase_progress(context);
	fprintf(stderr, "%s\n", line);
}

static bool show_progress(void *context, uint64_t done, uint64_t total)
{
	struct console *console = context;
	const uint64_t now = milliseconds_now();

	if (now >= console->next_progress && total) {
		fprintf(stderr, "\rbtplug: decoding, %u%%\033[K", (unsigned)(done * 100 / total));
		console->shows_progress = true;
		console->next_progress = now + NEXT_PROGRESS_MS;
	}
	return true;
}

bool output_is_terminal(void)
{
	const char *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
}

static bool wants_colour(void)
{
	const char *refusal = getenv("NO_COLOR");

	return output_is_terminal() && !(refusal && *refusal);
}

/* The reader of a pipe, such as less or grep, may write to the terminal too. */
static bool may_reach_terminal(int fd)
{
	struct stat status;

	return isatty(fd) || fstat(fd, &status) || S_ISFIFO(status.st_mode) ||
	       S_ISSOCK(status.st_mode);
}

size_t terminal_width(void)
{
	struct winsize size;

	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

/* As in ls and git, COLUMNS overrides the terminal, and also applies to a pipe or a file. */
static size_t screen_width(void)
{
	const char *columns = getenv("COLUMNS");
	const long given = columns ? strtol(columns, NULL, 10) : 0;

	return given > 0 && given <= MAX_SCREEN_WIDTH ? (size_t)given : terminal_width();
}

void console_init(struct console *console, const char *prefix)
{
	*console = (struct console){
		.host = { write_out, tell, isatty(STDERR_FILENO) ? show_progress : NULL, console,
			  .prefix = prefix, .has_colour = wants_colour(), .width = screen_width() },
		.may_show_rows = may_reach_terminal(STDOUT_FILENO),
		.next_progress = milliseconds_now() + FIRST_PROGRESS_MS,
	};
}

enum status console_finish(struct console *console, enum status status)
{
	console_erase_progress(console);
	/* A closed pipe is not an error: a reader such as head has all that it wants. */
	if (!console->write_error || console->write_error == EPIPE)
		return status;
	host_tell(&console->host, "cannot write the output: %s", strerror(console->write_error));
	return STATUS_UNUSABLE;
}
