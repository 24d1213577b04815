#include "cli/top/data_source.h"

#include "capture/pmu/tracer.h"
#include "plugin/commands.h"
#include "plugin/view/notices.h"

#include <btplug/tail.h>
#include <support/util.h>

#include <fcntl.h>
#include <sys/stat.h>

/* Shared binaries pile up, and a JIT compiler's names grow stale, so now and then all start anew.
 */
enum {
	MAX_SHARERS = 60,
	MAX_NEW_BINARIES = 8,
};

/* Reads nothing, so that a whole file that is piped in can still be opened as one. */
static bool input_is_stream(void)
{
	char start[BT_STREAM_HEADER_SIZE];
	struct stat status;
	ssize_t size;
	int copy[2];

	if (fstat(STDIN_FILENO, &status) != 0 || !S_ISFIFO(status.st_mode))
		return !fstat(STDIN_FILENO, &status) && S_ISSOCK(status.st_mode);
	if (pipe2(copy, O_CLOEXEC) != 0)
		return true;
	size = tee(STDIN_FILENO, copy[1], sizeof(start), 0);
	if (size > 0)
		size = read(copy[0], start, (size_t)size);
	close(copy[0]);
	close(copy[1]);
	return size < 0 || (size > 0 && bt_may_be_stream(start, (size_t)size));
}

/* A named pipe can be opened only once, so it becomes standard input. */
static void adopt_named_pipe(struct request *request)
{
	struct stat status;

	if (stat(request->input, &status) == 0 && S_ISFIFO(status.st_mode)) {
		AUTO_CLOSE const int fd = open(request->input, O_RDONLY | O_CLOEXEC);

		if (fd >= 0 && dup2(fd, STDIN_FILENO) >= 0) {
			request->open.name = request->input;
			request->input = "-";
		}
	}
}

static bool reads_stream(struct request *request)
{
	if (!request->input || request->open.raw_pt || request->more_inputs.count)
		return false;
	if (strcmp(request->input, "-") != 0)
		adopt_named_pipe(request);
	return !strcmp(request->input, "-") && input_is_stream();
}

static bool open_saved(struct subject *subject, const struct host *host)
{
	const struct bt_summary *summary;
	char *notes;

	subject->recording = open_requested(&subject->opening.host, &subject->request);
	summary = subject->recording ? bt_recording_summary(subject->recording) : NULL;
	if (summary && summary->source != BT_SOURCE_NONE) {
		text_add_printable(&subject->name, summary->path);
		return true;
	}
	if (summary)
		tell_no_branches(&subject->opening.host, summary);
	text_string(&subject->opening.notes);
	notes = subject->opening.notes.bytes.items;
	for (const char *note; (note = strsep(&notes, "\n")) && *note;)
		host_tell(host, "%s", note);
	return false;
}

bool subject_open(struct subject *subject, const struct host *host)
{
	struct request *request = &subject->request;
	struct bt_error error;

	transcript_init(&subject->opening, (struct watcher){ 0 });
	if (subject->pid) {
		text_printf(&subject->name, "process %d", subject->pid);
		subject->live = live_from_process(subject->pid, subject->window, &error);
	} else if (reads_stream(request)) {
		text_add_printable(&subject->name,
				   request->open.name ? request->open.name : "standard input");
		subject->live = live_from_pipe(STDIN_FILENO, subject->window, &error);
	} else {
		return open_saved(subject, host);
	}
	if (!subject->live)
		host_tell(host, "%s", error.message);
	if (!subject->live && subject->pid && !tracer_probe(&error))
		host_tell(host, "a recording needs neither hardware nor permission: "
				"btplug record -- COMMAND && btplug top");
	return subject->live;
}

void subject_close(struct subject *subject)
{
	live_free(subject->live);
	bt_recording_close(subject->recording);
	transcript_free(&subject->opening);
	text_free(&subject->name);
}

bool subject_has_history(const struct subject *subject)
{
	return subject->recording &&
	       bt_recording_summary(subject->recording)->source != BT_SOURCE_NONE;
}

bool subject_wants_update(struct subject *subject)
{
	struct live_state now;

	if (!subject->live)
		return false;
	now = live_state(subject->live);
	return now.has_ended != subject->state.has_ended ||
	       (now.changes != subject->state.changes &&
		milliseconds_now() >= subject->next_update);
}

static size_t count_binaries(const struct bt_recording *recording)
{
	struct bt_binary_status binary;
	size_t count = 0;

	while (bt_recording_binary(recording, count, &binary))
		count++;
	return count;
}

static bool can_share(const struct subject *subject)
{
	return subject->recording && subject->sharers < MAX_SHARERS &&
	       count_binaries(subject->recording) <= subject->first_binaries + MAX_NEW_BINARIES &&
	       !bt_recording_stale_file(subject->recording);
}

static void tell_of_update(struct subject *subject)
{
	const struct host *host = &subject->opening.host;
	const struct bt_summary *summary = bt_recording_summary(subject->recording);

	for (size_t i = 0; i < summary->warning_count; i++)
		host_tell(host, "%s.", summary->warnings[i]);
	if (summary->source == BT_SOURCE_NONE && summary->samples)
		host_tell(host, "these samples have no branch stacks; perf record -b adds them.");
}

void subject_update(struct subject *subject)
{
	struct bt_open_options options = open_options_of(&subject->request);
	struct bt_recording *before = subject->recording;
	const struct host *host = &subject->opening.host;
	struct bt_error error;

	subject->state = live_state(subject->live);
	options.name = text_string(&subject->name);
	options.sibling = can_share(subject) ? before : NULL;
	transcript_clear(&subject->opening);
	if (subject->state.has_failed)
		host_tell(host, "%s: %s.", options.name, subject->state.failure.message);
	if (!subject->state.can_open)
		return;
	subject->recording = live_open(subject->live, &options, &error);
	bt_recording_close(before);
	if (!subject->recording) {
		host_tell(host, "%s", error.message);
		return;
	}
	subject->sharers = options.sibling ? subject->sharers + 1 : 0;
	if (!options.sibling)
		subject->first_binaries = count_binaries(subject->recording);
	tell_of_update(subject);
}

void subject_pace(struct subject *subject, uint64_t began)
{
	const uint64_t cost = milliseconds_now() - began;

	/* The first history is shown as soon as it comes. */
	subject->next_update =
		began + MAX(2 * cost, subject_has_history(subject) ? subject->delay : 0);
}

static void add_core(struct text *text, const char *core)
{
	text_add(text, ", cycles of ");
	text_add_printable(text, core);
	text_add(text, " alone");
}

void subject_describe(const struct subject *subject, struct text *text)
{
	const struct bt_summary *summary;

	if (!subject_has_history(subject)) {
		text_add(text, subject->state.has_ended ? "no history" : "waiting for history");
		return;
	}
	summary = bt_recording_summary(subject->recording);
	text_add(text, summary->synthetic ? "synthetic timings, " : "");
	text_add_grouped(text,
			 summary->source == BT_SOURCE_PT ? summary->trace_bytes : summary->samples);
	text_add(text, summary->source == BT_SOURCE_PT ? " bytes of trace" : " samples");
	if (summary->lost_samples) {
		text_add(text, ", ");
		text_add_grouped(text, summary->lost_samples);
		text_add(text, " lost");
	}
	if (summary->core_count && summary->has_cycles && !subject->request.core)
		add_core(text, summary->cores[0]);
	if (subject->state.span) {
		text_add(text, ", last ");
		text_add_fixed(text, (subject->state.span + 99) / 100, 1);
		text_add(text, " s");
	}
}
