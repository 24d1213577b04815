#include "cli/top/data_source.h"

#include "capture/pmu/tracer.h"
#include "plugin/commands.h"
#include "plugin/view/notices.h"

#include <btplug/tail.h>
#include <support/util.h>

#include <fcntl.h>
#include <sys/stat.h>

/*
 * An update reuses the binaries that the previous recording loaded. They accumulate, and a JIT
 * compiler's symbols become stale, so past these limits everything is loaded afresh.
 */
enum {
	MAX_REUSES = 60,
	MAX_NEW_BINARIES = 8,
};

/*
 * Returns whether standard input is perf's pipe format. It peeks with tee and consumes nothing, so
 * that an ordinary perf.data that is piped in can still be opened.
 */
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

static bool open_saved(struct data_source *source, const struct host *host)
{
	const struct bt_summary *summary;
	char *notes;

	source->recording = open_requested(&source->open_notes.host, &source->request);
	summary = source->recording ? bt_recording_summary(source->recording) : NULL;
	if (summary && summary->source != BT_SOURCE_NONE) {
		text_add_printable(&source->name, summary->path);
		return true;
	}
	if (summary)
		tell_no_branches(&source->open_notes.host, summary);
	text_string(&source->open_notes.notes);
	if (source->open_notes.notes.failed)
		host_tell(host, "out of memory");
	notes = source->open_notes.notes.bytes.items;
	for (const char *note; (note = strsep(&notes, "\n")) && *note;)
		host_tell(host, "%s", note);
	return false;
}

bool data_source_open(struct data_source *source, const struct host *host)
{
	struct request *request = &source->request;
	struct bt_error error;

	capture_host_init(&source->open_notes, (struct progress_callback){ 0 });
	if (source->pid) {
		text_printf(&source->name, "process %d", source->pid);
		source->live = live_reader_from_process(source->pid, source->window, &error);
	} else if (reads_stream(request)) {
		text_add_printable(&source->name,
				   request->open.name ? request->open.name : "standard input");
		source->live = live_reader_from_pipe(STDIN_FILENO, source->window, &error);
	} else {
		return open_saved(source, host);
	}
	if (!source->live)
		host_tell(host, "%s", error.message);
	if (!source->live && source->pid && !tracer_probe(&error))
		host_tell(host, "without hardware or permission, record the program first:  "
				"btplug record -- COMMAND && btplug top");
	return source->live;
}

void data_source_close(struct data_source *source)
{
	live_reader_free(source->live);
	bt_recording_close(source->recording);
	capture_host_free(&source->open_notes);
	text_free(&source->name);
}

bool data_source_has_history(const struct data_source *source)
{
	return source->recording &&
	       bt_recording_summary(source->recording)->source != BT_SOURCE_NONE;
}

bool data_source_wants_update(struct data_source *source)
{
	struct live_reader_state now;

	if (!source->live)
		return false;
	now = live_reader_state(source->live);
	return now.has_ended != source->state.has_ended ||
	       (now.changes != source->state.changes && milliseconds_now() >= source->next_update);
}

static size_t count_binaries(const struct bt_recording *recording)
{
	struct bt_binary_status binary;
	size_t count = 0;

	while (bt_recording_binary(recording, count, &binary))
		count++;
	return count;
}

static bool can_reuse_binaries(const struct data_source *source)
{
	return source->recording && source->reuse_count < MAX_REUSES &&
	       count_binaries(source->recording) <= source->first_binaries + MAX_NEW_BINARIES &&
	       !bt_recording_stale_file(source->recording);
}

static void tell_of_update(struct data_source *source)
{
	const struct host *host = &source->open_notes.host;
	const struct bt_summary *summary = bt_recording_summary(source->recording);

	for (size_t i = 0; i < summary->warning_count; i++)
		host_tell(host, "%s.", summary->warnings[i]);
	if (summary->source == BT_SOURCE_NONE && summary->samples)
		host_tell(host, "these samples have no branch stacks; perf record -b adds them.");
}

void data_source_update(struct data_source *source)
{
	struct bt_open_options options = open_options_of(&source->request);
	struct bt_recording *before = source->recording;
	const struct host *host = &source->open_notes.host;
	struct bt_error error;

	source->state = live_reader_state(source->live);
	options.name = text_string(&source->name);
	options.sibling = can_reuse_binaries(source) ? before : NULL;
	capture_host_clear(&source->open_notes);
	if (live_reader_passed_over(source->live))
		host_tell(host, "%s", live_reader_passed_over(source->live));
	if (source->state.has_failed)
		host_tell(host, "%s: %s.", options.name, source->state.failure.message);
	if (!source->state.can_open)
		return;
	source->recording = live_reader_open(source->live, &options, &error);
	bt_recording_close(before);
	if (!source->recording) {
		host_tell(host, "%s", error.message);
		return;
	}
	source->reuse_count = options.sibling ? source->reuse_count + 1 : 0;
	if (!options.sibling)
		source->first_binaries = count_binaries(source->recording);
	tell_of_update(source);
}

void data_source_pace(struct data_source *source, uint64_t began)
{
	const uint64_t cost = milliseconds_now() - began;

	/*
	 * Until there is any history, the delay is skipped, so that the first data appears at once.
	 */
	source->next_update =
		began + MAX(2 * cost, data_source_has_history(source) ? source->delay : 0);
}

static void add_core(struct text *text, const char *core)
{
	text_add(text, ", cycles of ");
	text_add_printable(text, core);
	text_add(text, " alone");
}

void data_source_describe(const struct data_source *source, struct text *text)
{
	const struct bt_summary *summary;

	if (!data_source_has_history(source)) {
		text_add(text, source->state.has_ended ? "no history" : "waiting for history");
		return;
	}
	summary = bt_recording_summary(source->recording);
	text_add(text, summary->synthetic ? "synthetic timings, " : "");
	text_add_grouped(text,
			 summary->source == BT_SOURCE_PT ? summary->trace_bytes : summary->samples);
	text_add(text, summary->source == BT_SOURCE_PT ? " bytes of trace" : " samples");
	if (summary->lost_samples) {
		text_add(text, ", ");
		text_add_grouped(text, summary->lost_samples);
		text_add(text, " lost");
	}
	if (summary->core_count && summary->has_cycles && !source->request.core)
		add_core(text, summary->cores[0]);
	if (source->state.span) {
		text_add(text, ", last ");
		text_add_fixed(text, (source->state.span + 99) / 100, 1);
		text_add(text, " s");
	}
}
