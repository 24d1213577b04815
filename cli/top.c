#include "cli/top.h"

#include "cli/terminal/pager.h"
#include "cli/top/browser.h"
#include "plugin/view/option_values.h"

#include <support/util.h>

#include <signal.h>

enum {
	SHARED_OPTIONS = OPTIONS_INPUT | OPTIONS_SELECT,
	DEFAULT_DELAY_MS = 1000,
	DEFAULT_WINDOW_MS = 30000,
	LEAST_MS = 100,
	MOST_MS = 24 * 3600 * 1000,
};

static bool parse_seconds(const char *text, uint64_t *milliseconds)
{
	char *end;
	const double value = strtod(text, &end) * 1000;

	if (end == text || *end || !(value >= LEAST_MS && value <= MOST_MS))
		return false;
	*milliseconds = (uint64_t)value;
	return true;
}

/* The value of this option, if the word at `*at` is it; a missing one is empty. Moves on to it. */
static const char *value_of(const char *name, char ***at)
{
	const char *rest = starts_with(**at, name) ? **at + strlen(name) : NULL;

	if (!rest || *rest == '=')
		return rest ? rest + 1 : NULL;
	if (*rest)
		return name[1] == '-' ? NULL : rest;
	return (*at)[1] ? *++*at : "";
}

/* Takes top's own options, and leaves `count` words for the views' parser. */
static bool parse_own(struct data_source *source, char **words, size_t *count,
		      struct bt_error *error)
{
	const char *value;
	uint64_t pid;

	for (char **at = words; *at; at++) {
		if ((value = value_of("-p", &at))) {
			if (!parse_number(value, 1, INT32_MAX, &pid))
				return bt_fail(error, "-p needs one process id, not '%s'", value);
			source->pid = (pid_t)pid;
		} else if ((value = value_of("-d", &at)) || (value = value_of("--delay", &at))) {
			if (!parse_seconds(value, &source->delay))
				return bt_fail(error,
					       "--delay needs 0.1 to 86400 seconds, not '%s'",
					       value);
		} else if ((value = value_of("--window", &at))) {
			if (!parse_seconds(value, &source->window))
				return bt_fail(error,
					       "--window needs 0.1 to 86400 seconds, not '%s'",
					       value);
		} else {
			words[(*count)++] = *at;
		}
	}
	return true;
}

static bool parse(struct data_source *source, char **words, struct bt_error *error)
{
	struct request *request = &source->request;
	size_t count = 0;

	if (!parse_own(source, words, &count, error) ||
	    !request_parse(request, SHARED_OPTIONS | OPTIONS_NO_ARGUMENT, words, count, error))
		return false;
	if (request->argument)
		return bt_fail(
			error,
			"top takes no argument such as '%s'; a recording is named with -i, a process with -p",
			request->argument);
	return !source->pid || !request->input ||
	       bt_fail(error, "top follows either a process or a recording, not both");
}

/* What the screen said of a source that failed has gone with the screen. */
static enum status tell_outcome(struct data_source *source, const struct host *host)
{
	const struct live_state *state = &source->state;

	if (!state->has_failed && (!state->has_ended || state->can_open))
		return STATUS_OK;
	host_tell(host, "%s: %s", text_string(&source->name),
		  state->has_failed ? state->failure.message
				    : "it ended before it described an event");
	return STATUS_UNUSABLE;
}

static enum status show(struct data_source *source, const struct host *host)
{
	const struct screen *screen;
	struct bt_error error;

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
	browse(source, screen);
	screen->close();
	/* Ctrl-C is a way to quit. Any other signal is for the parent to see. */
	if (screen->exit_signal() && screen->exit_signal() != SIGINT) {
		signal(screen->exit_signal(), SIG_DFL);
		raise(screen->exit_signal());
	}
	return tell_outcome(source, host);
}

static int run(int argc, char **argv)
{
	struct data_source source = { .delay = DEFAULT_DELAY_MS, .window = DEFAULT_WINDOW_MS };
	struct console console;
	struct bt_error error;
	int status;

	(void)argc;
	console_init(&console, SHELL_PREFIX);
	if (!parse(&source, argv + 1, &error))
		status = subcommand_refuse(&top_subcommand, "%s", error.message);
	else if (source.request.help)
		status = subcommand_print_help(&top_subcommand);
	else
		status = (int)show(&source, &console.host);
	data_source_close(&source);
	request_free(&source.request);
	return status;
}

static void describe_options(struct text *help)
{
	text_add(help,
		 "  -p PID                follow this running process; needs LBR or Intel PT\n"
		 "  -d, --delay SECONDS   live: the time between updates (default 1)\n"
		 "  --window SECONDS      live: how much history to show (default 30)\n");
	options_describe(SHARED_OPTIONS, help);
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
	.describe_options = describe_options,
	.run = run,
};
