/*
 * The entry points that perf script --dlfilter calls. perf is slow to make samples from PT, and
 * they lack instruction counts. So unless one of perf's options selects or synthesizes samples, the
 * hook decodes the file itself and ends the process before perf starts decoding.
 */
#include "perfhook/perf_output.h"
#include "perfhook/sample_feed.h"
#include "plugin/commands.h"
#include "plugin/view/malloc_tuning.h"
#include "plugin/view/truncation.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	HIDE_SAMPLE = 1
};

struct dl_functions perf_dlfilter_fns;

struct hook {
	struct console console;
	word_list arguments;
	word_list perf_words;
	bool only_calls;
	const struct view *view;
	struct request request;
	struct text fields; /* made from -F */
	struct sample_feed samples;
};

static struct hook hook;

/* This must be exit and not _exit, because perf waits for its pager in an exit handler. */
static _Noreturn void finish(enum status status)
{
	exit((int)console_finish(&hook.console, status));
}

static _Noreturn void finish_out_of_memory(void)
{
	host_tell(&hook.console.host, "out of memory");
	finish(STATUS_UNUSABLE);
}

static void read_request(void *perf)
{
	const struct host *host = &hook.console.host;
	int count = 0;
	char **given =
		perf_dlfilter_fns.arguments ? perf_dlfilter_fns.arguments(perf, &count) : NULL;
	enum status status;
	bool named;

	for (int i = 0; given && i < count; i++)
		if (!words_split(&hook.arguments, given[i]))
			finish_out_of_memory();
	named = hook.arguments.count && *hook.arguments.items[0] != '-';
	hook.view = view_named(named ? hook.arguments.items[0] : "history");
	if (!hook.view) {
		host_tell(host, "there is no view '%s'; see btplug --help",
			  hook.arguments.items[0]);
		finish(STATUS_USAGE);
	}
	if (!view_prepare(hook.view, host, OPTIONS_CODE, hook.arguments.items + named,
			  hook.arguments.count - named, &hook.request, &status))
		finish(status);
}

/* Returns whether perf will read a file and not a pipe, by the same rules as perf. */
static bool reads_file(const char *input)
{
	struct stat status;

	if (!input && !fstat(STDIN_FILENO, &status) && S_ISFIFO(status.st_mode))
		return false;
	return !input ||
	       (strcmp(input, "-") != 0 && !stat(input, &status) && !S_ISFIFO(status.st_mode));
}

int start(void **data, void *perf)
{
	struct request *request = &hook.request;
	struct perf_options options;
	struct bt_error error;
	bool decodes;

	(void)data;
	fflush(stdout);
	set_malloc_thresholds();
	console_init(&hook.console, "btplug ");
	read_request(perf);
	if (!read_own_command_line(&hook.perf_words))
		finish_out_of_memory();
	options = perf_options_parse(&hook.perf_words);
	hook.only_calls = !options.chooses_itrace;
	if (!request->open.symfs)
		request->open.symfs = options.symfs;
	if (!request->open.vmlinux)
		request->open.vmlinux = options.vmlinux;
	if (!request->open.kallsyms)
		request->open.kallsyms = options.kallsyms;
	decodes = request->input || (!options.affects_samples && reads_file(options.input));
	if (!perf_output_apply(&options, hook.view, decodes, request, &hook.fields, &error)) {
		host_tell(&hook.console.host, "%s", error.message);
		finish(bt_error_code_of(&error) == BT_ERROR_NO_MEMORY ? STATUS_UNUSABLE
								      : STATUS_USAGE);
	}
	if (decodes) {
		request->input = request->input ? request->input : options.input;
		truncation_guard_begin(NULL);
		finish(view_run_requested(hook.view, &hook.console.host, request));
	}
	if (!perf_dlfilter_fns.locate || !perf_dlfilter_fns.locate_ip || !perf_dlfilter_fns.attr)
		bt_fail(&error,
			"this perf's dlfilter interface lacks functions that btplug needs; use perf 5.14 or later");
	else if ((hook.samples.feed = bt_feed_new(&error)))
		return 0;
	host_tell(&hook.console.host, "%s", error.message);
	finish(STATUS_UNUSABLE);
}

int filter_event(void *data, const struct dl_sample *sample, void *perf)
{
	(void)data;
	if (sample->size >= sizeof(*sample))
		sample_feed_add(&hook.samples, sample, perf);
	return HIDE_SAMPLE;
}

static void tell_what_perf_left_out(const struct bt_recording *recording)
{
	const struct host *host = &hook.console.host;
	struct bt_totals totals;
	struct bt_error error;

	if (hook.only_calls)
		host_tell(
			host,
			"by default perf script delivers only calls; add --itrace=b for every branch.");
	if (bt_history_count(recording, &(struct bt_walk){ 0 }, &totals, &error) && totals.gaps)
		host_tell(
			host,
			"the gaps are where perf could not decode; --itrace=e says why. perf's --symfs needs each binary at its full recorded path.");
}

int stop(void *data, void *perf)
{
	const struct bt_open_options options = open_options_of(&hook.request);
	enum status status = STATUS_UNUSABLE;
	struct bt_recording *recording;
	struct bt_error error;

	(void)data, (void)perf;
	if (!hook.samples.feed)
		return 0;
	fflush(stdout);
	truncation_guard_begin(NULL);
	recording = bt_feed_finish(hook.samples.feed, &options, &error);
	if (recording)
		status = view_run(hook.view, &hook.console.host, &hook.request, recording);
	else
		host_tell(&hook.console.host, "%s", error.message);
	if (recording && bt_recording_summary(recording)->source == BT_SOURCE_SAMPLES)
		tell_what_perf_left_out(recording);
	bt_recording_close(recording);
	truncation_guard_end();
	sample_feed_free(&hook.samples);
	request_free(&hook.request);
	text_free(&hook.fields);
	words_free(&hook.arguments);
	words_free(&hook.perf_words);
	/* perf ignores this function's result, so a failure has to exit. */
	status = console_finish(&hook.console, status);
	if (status != STATUS_OK)
		exit((int)status);
	return 0;
}

const char *filter_description(const char **long_description)
{
	static char text[1024];
	AUTO_FREE struct text views = { 0 };
	const struct view *view;

	for (size_t i = 0; (view = view_at(i)); i++)
		text_printf(&views, "%s%s", i ? ", " : "", view->name);
	snprintf(text, sizeof(text),
		 "Choose a view with --dlarg 'VIEW [OPTIONS]': %s. The default is history.\n"
		 "--dlarg 'VIEW --help' gives its options.",
		 views.failed ? "see btplug --help" : text_string(&views));
	*long_description = text;
	return "Branch history from Intel PT and LBR, exact and fast (btplug)";
}
