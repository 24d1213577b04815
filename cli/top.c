#include "cli/top.h"

#include "cli/terminal/pager.h"
#include "cli/top/browser.h"
#include "plugin/view/truncation.h"

#include <support/util.h>

#include <signal.h>

enum {
	SHARED_OPTIONS = OPTIONS_INPUT | OPTIONS_SELECT | OPTIONS_SOURCE,
	DEFAULT_DELAY_MS = 1000,
	DEFAULT_WINDOW_MS = 30000,
	LEAST_MS = 100,
	MOST_MS = 24 * 3600 * 1000,
};

/* Stores a number of seconds, which may have a fraction, in milliseconds. */
static bool take_seconds(const struct option_use *use)
{
	char *end;
	const double milliseconds = strtod(use->value, &end) * 1000;

	if (*end || !(milliseconds >= LEAST_MS && milliseconds <= MOST_MS))
		return bt_fail(use->error, "%s needs 0.1 to 86400 seconds, not '%s'",
			       use->option->name, use->value);
	*(uint64_t *)use->member = (uint64_t)milliseconds;
	return true;
}

static const struct option_spec options[] = {
	{ "-p", NULL, "PID", "follow this running process; needs LBR or Intel PT",
	  OPTION_NUMBER(struct data_source, pid, 1, INT32_MAX) },
	{ "--delay", "-d", "SECONDS", "live: the time between updates (default 1)",
	  OPTION_CUSTOM(struct data_source, delay, take_seconds) },
	{ "--window", NULL, "SECONDS", "live: how much history to show (default 30)",
	  OPTION_CUSTOM(struct data_source, window, take_seconds) },
	{ 0 },
};

static bool parse(struct data_source *source, char **words, size_t count, struct bt_error *error)
{
	const struct option_table own = { options, .settings = source };
	struct request *request = &source->request;

	if (!request_parse_with(request, SHARED_OPTIONS | OPTIONS_NO_ARGUMENT, own, words, count,
				error))
		return false;
	if (request->argument)
		return bt_fail(
			error,
			"top takes no argument such as '%s'; a recording is named with -i, a process with -p",
			request->argument);
	return !source->pid || !request->input ||
	       bt_fail(error, "top follows either a process or a recording, not both");
}

/*
 * Repeats the error of a live source that failed, because the message disappeared with the screen.
 */
static enum status tell_outcome(struct data_source *source, const struct host *host)
{
	const struct live_reader_state *state = &source->state;

	if (!state->has_failed && (!state->has_ended || state->can_open))
		return STATUS_OK;
	host_tell(host, "%s: %s", text_string(&source->name),
		  state->has_failed ? state->failure.message
				    : "the stream ended before its header was complete");
	return STATUS_UNUSABLE;
}

static enum status show(struct data_source *source, const struct host *host)
{
	const struct screen *screen;
	struct bt_error error;
	bool is_complete;

	if (!screen_check(&error)) {
		host_tell(host, "%s", error.message);
		return STATUS_UNUSABLE;
	}
	if (!data_source_open(source, host))
		return STATUS_UNUSABLE;
	screen = screen_open(host->has_colour, &error);
	if (!screen) {
		host_tell(host, "%s", error.message);
		return STATUS_UNUSABLE;
	}
	is_complete = browse(source, screen);
	screen->close();
	/*
	 * Ctrl-C is a normal way to quit. Any other signal is raised again, so that the parent sees
	 * it.
	 */
	if (screen->exit_signal() && screen->exit_signal() != SIGINT) {
		signal(screen->exit_signal(), SIG_DFL);
		raise(screen->exit_signal());
	}
	if (is_complete)
		return tell_outcome(source, host);
	host_tell(host, "out of memory");
	return STATUS_UNUSABLE;
}

static int run(int argc, char **argv)
{
	struct data_source source = { .delay = DEFAULT_DELAY_MS, .window = DEFAULT_WINDOW_MS };
	struct console console;
	struct bt_error error;
	int status;

	truncation_guard_begin(NULL);
	console_init(&console, SHELL_PREFIX);
	if (!parse(&source, argv + 1, (size_t)argc - 1, &error))
		status = subcommand_fail_parse(&top_subcommand, &error);
	else if (source.request.help)
		status = subcommand_print_help(&top_subcommand);
	else
		status = (int)show(&source, &console.host);
	data_source_close(&source);
	request_free(&source.request);
	return status;
}

const struct subcommand top_subcommand = {
	.name = "top",
	.usage = "[-p PID | -i FILE] [OPTIONS]",
	.summary = "Browse hot functions and branches, live or in a recording.",
	.details =
		"Fills the terminal with cycles, IPC and mispredicts. Enter annotates a function, ? lists\n"
		"the keys and q quits. It updates live from a process, or from a pipe, as in:\n"
		"perf record -b -o - -- COMMAND | btplug top -i -\n",
	.example = "-p 1234",
	.options = { { .options = options }, { view_options, .groups = SHARED_OPTIONS } },
	.run = run,
};
