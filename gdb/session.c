#include "gdb/session.h"

#include "plugin/commands.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static void describe_load(struct text *help)
{
	text_add(
		help,
		"Load a recording for the other btrace-* commands.\n"
		"Usage: btrace-load [FILE] [OPTIONS]\n\n"
		"FILE is a perf.data with Intel PT or branch stacks; the default is ./perf.data. It takes\n"
		"the place of the recording that was loaded before. No program needs to be running.\n\nOptions:\n");
	options_describe(OPTIONS_CODE, help);
	text_add(help, "\nExample: btrace-load perf.data --symfs ./binaries\n");
}

static void define(const struct mailbox *mailbox, const char *name, struct text *help,
		   struct text *script)
{
	text_printf(script, "define btrace-%s\n  dont-repeat\n", name);
	mailbox_script_command(mailbox, name, script);
	text_printf(script, "end\ndocument btrace-%s\n%send\n", name, text_string(help));
	text_clear(help);
}

void session_define_commands(const struct mailbox *mailbox, struct text *script)
{
	AUTO_FREE struct text help = { 0 };
	const struct view *view;

	describe_load(&help);
	define(mailbox, "load", &help, script);
	for (size_t i = 0; (view = view_at(i)); i++) {
		view_describe(view, "btrace-", 0, &help);
		define(mailbox, view->name, &help, script);
	}
	mailbox_script_support(mailbox, script);
}

static void announce(const struct host *host, const struct bt_summary *summary)
{
	AUTO_FREE struct text line = { 0 };

	text_add(&line, "Loaded ");
	text_add_printable(&line, summary->path);
	text_add(&line, ": ");
	text_add_grouped(&line,
			 summary->source == BT_SOURCE_PT ? summary->trace_bytes : summary->samples);
	text_add(&line, summary->source == BT_SOURCE_PT ? " bytes of Intel PT" : " samples");
	text_add(&line, summary->source == BT_SOURCE_LBR ? " with branch stacks" : "");
	text_add(&line, summary->software ? " from the software recorder.\n" : ".\n");
	host->write(host->context, line.bytes.items, line.bytes.count);
}

/* Binaries are read when first needed, and by then GDB may be in another folder. */
static const char *absolute(const char *path, char buffer[PATH_MAX])
{
	return path && realpath(path, buffer) ? buffer : path;
}

static enum status open_for(struct session *session, const struct host *host,
			    struct request *request)
{
	char symfs[PATH_MAX];
	struct bt_recording *recording;
	struct stat status;

	request->open.symfs = absolute(request->open.symfs, symfs);
	/* Nothing could interrupt a wait for the other end. */
	if (request->input && (!strcmp(request->input, "-") ||
			       (!stat(request->input, &status) && S_ISFIFO(status.st_mode)))) {
		host_tell(host, "%s: GDB cannot read a recording from a pipe; save it in a file",
			  request->input);
		return STATUS_UNUSABLE;
	}
	recording = open_requested(host, request);
	request->open.symfs = NULL;
	if (!recording)
		return STATUS_UNUSABLE;
	session_free(session);
	session->recording = recording;
	announce(host, bt_recording_summary(recording));
	if (bt_recording_summary(recording)->source == BT_SOURCE_NONE)
		tell_no_branches(host, bt_recording_summary(recording));
	return STATUS_OK;
}

static enum status load(struct session *session, const struct host *host, word_list *words,
			struct request *request)
{
	AUTO_FREE struct text help = { 0 };
	struct bt_error error;

	if (!request_parse(request, OPTIONS_INPUT, words->items, words->count, &error) ||
	    (request->argument && request->input &&
	     !bt_fail(&error, "only one recording can be loaded"))) {
		host_tell(host, "%s; see help btrace-load", error.message);
		return STATUS_USAGE;
	}
	if (request->help) {
		describe_load(&help);
		host->write(host->context, help.bytes.items, help.bytes.count);
		return STATUS_OK;
	}
	if (request->argument)
		request->input = request->argument;
	return open_for(session, host, request);
}

static enum status show(struct session *session, const struct host *host, const struct view *view,
			const struct request *request)
{
	const char *stale = session->recording ? bt_recording_stale_file(session->recording) : NULL;

	if (stale) {
		host_tell(host, "%s has been overwritten since it was read; run btrace-load again",
			  stale);
		session_free(session);
		return STATUS_UNUSABLE;
	}
	if (session->recording)
		return view_run(view, host, request, session->recording);
	host_tell(host, "no recording is loaded; run btrace-load FILE first");
	return STATUS_UNUSABLE;
}

/* GDB's own commands take ~/ for the home folder. */
static void expand_home(word_list *words)
{
	const char *home = getenv("HOME");

	vec_each(word, words) {
		struct text path = { 0 };

		if (!home || strncmp(*word, "~/", 2) != 0)
			continue;
		text_printf(&path, "%s%s", home, *word + 1);
		if (*text_string(&path)) {
			free(*word);
			*word = path.bytes.items;
		}
	}
}

enum status session_run(struct session *session, const struct host *host, const char *name,
			word_list *words)
{
	const struct view *view = view_named(name);
	struct request request = { 0 };
	enum status status;

	expand_home(words);
	if (!view)
		status = load(session, host, words, &request);
	else if (view_prepare(view, host, 0, words->items, words->count, &request, &status))
		status = show(session, host, view, &request);
	request_free(&request);
	return status;
}

void session_free(struct session *session)
{
	bt_recording_close(session->recording);
	session->recording = NULL;
}
