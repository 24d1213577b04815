#include "gdb/session.h"

#include "gdb/hooks.h"
#include "gdb/inspect.h"
#include "gdb/navigate.h"
#include "gdb/travel.h"

#include <support/util.h>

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

/* The replay cannot outlive its recording. If GDB is still connected, it finds that out. */
static void unload(struct session *session)
{
	stub_reset(&session->stub);
	bt_index_free(session->index);
	bt_recording_close(session->recording);
	session->index = NULL;
	session->recording = NULL;
	session->listed.tid = BT_NO_ID;
}

static void adopt_incoming(struct session *session)
{
	if (!session->incoming)
		return;
	unload(session);
	session->recording = session->incoming;
	session->incoming = NULL;
}

static enum status open_for(struct call *call, struct request *request)
{
	struct session *session = call->session;
	const struct host *host = call->host;
	char symfs[PATH_MAX];
	struct bt_recording *recording;
	struct stat status;

	/* Nothing could interrupt a wait for the other end. */
	if (request->input && (!strcmp(request->input, "-") ||
			       (!stat(request->input, &status) && S_ISFIFO(status.st_mode)))) {
		host_tell(host, "%s: GDB cannot read a recording from a pipe; save it in a file",
			  request->input);
		return STATUS_UNUSABLE;
	}
	request->open.symfs = absolute(request->open.symfs, symfs);
	recording = open_requested(host, request);
	request->open.symfs = NULL;
	if (!recording)
		return STATUS_UNUSABLE;
	travel_leave(call);
	hooks_request(call);
	bt_recording_close(session->incoming);
	session->incoming = recording;
	if (!session_is_replaying(session))
		adopt_incoming(session);
	announce(host, bt_recording_summary(recording));
	if (bt_recording_summary(recording)->source == BT_SOURCE_NONE)
		tell_no_branches(host, bt_recording_summary(recording));
	return STATUS_OK;
}

static enum status load(struct call *call, struct request *request)
{
	const struct host *host = call->host;
	const word_list *words = &call->words;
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
	return open_for(call, request);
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

static const struct command *command_at(size_t index)
{
	static const struct command *const commands[] = {
		&replay_command, &leave_command,      &goto_command,        &hot_command,
		&find_command,   &backtrace_command,  &last_branch_command, &hooks_command,
		&stop_hook,      &reverse_hook,       &entry_hook,          &instruction_hook,
		&line_hook,      &switch_hook,        &finish_hook,         &return_hook,
		&unlock_hook,    &disconnection_hook, &connect_command,
	};

	return index < COUNT_OF(commands) ? commands[index] : NULL;
}

static void define(const struct mailbox *mailbox, const struct command *command,
		   struct text *script)
{
	mailbox_script_command(mailbox, command->name,
			       command->help && !command->repeats ? "dont-repeat\n" : "",
			       command->input, script);
	text_printf(script, "document %s\n%send\n", command->name,
		    command->help ? command->help : INTERNAL_HELP);
}

void session_define_commands(const struct mailbox *mailbox, struct text *script)
{
	AUTO_FREE struct text help = { 0 };
	AUTO_FREE struct text name = { 0 };
	const struct command *command;
	const struct view *view;

	describe_load(&help);
	define(mailbox, &(struct command){ .name = "btrace-load", .help = text_string(&help) },
	       script);
	for (size_t i = 0; (view = view_at(i)); i++) {
		text_clear(&help);
		text_clear(&name);
		view_describe(view, "btrace-", 0, &help);
		text_printf(&name, "btrace-%s", view->name);
		define(mailbox,
		       &(struct command){ .name = text_string(&name),
					  .help = text_string(&help),
					  .repeats = is_history(view) },
		       script);
	}
	for (size_t i = 0; (command = command_at(i)); i++)
		define(mailbox, command, script);
	text_add(script, "set $_btplug_inferior = 0\n");
	mailbox_script_support(mailbox, script);
}

struct bt_walk call_walk(const struct call *call)
{
	return (struct bt_walk){ .progress = call->host->progress, .context = call->host->context };
}

struct bt_index *call_index(const struct call *call)
{
	struct session *session = call->session;
	const struct bt_walk walk = call_walk(call);
	struct bt_error error;

	if (!session->index && !(session->index = bt_index_new(session->recording, &walk, &error)))
		host_tell(call->host, "%s", error.message);
	return session->index;
}

bool call_take_flag(struct call *call, const char *name)
{
	word_list *words = &call->words;

	for (size_t i = 0; i < words->count; i++) {
		if (strcmp(words->items[i], name) != 0)
			continue;
		free(words->items[i]);
		memmove(words->items + i, words->items + i + 1,
			(--words->count - i) * sizeof(char *));
		return true;
	}
	return false;
}

enum status call_misused(const struct call *call, const char *problem)
{
	host_tell(call->host, "%s; see help %s", problem, call->name);
	return STATUS_USAGE;
}

static bool has_recording(const struct call *call)
{
	struct session *session = call->session;
	const char *stale;

	adopt_incoming(session);
	stale = session->recording ? bt_recording_stale_file(session->recording) : NULL;
	if (stale) {
		host_tell(call->host,
			  "%s has been overwritten since it was read; run btrace-load again",
			  stale);
		unload(session);
	} else if (!session->recording) {
		host_tell(call->host, "no recording is loaded; run btrace-load FILE first");
	}
	return session->recording != NULL;
}

static enum status run_view(struct call *call, const struct view *view)
{
	struct request request = { 0 };
	enum status status;

	if (!view) {
		status = load(call, &request);
	} else if (view_prepare(view, call->host, 0, call->words.items, call->words.count, &request,
				&status)) {
		if (!has_recording(call))
			status = STATUS_UNUSABLE;
		else if (is_history(view))
			status = run_history(call, view, &request);
		else
			status = view_run(view, call->host, &request, call->session->recording);
	}
	request_free(&request);
	return status;
}

static enum status dispatch(struct call *call)
{
	const struct command *command;

	for (size_t i = 0; (command = command_at(i)); i++) {
		if (strcmp(command->name, call->name) != 0)
			continue;
		if (command->help &&
		    (call_take_flag(call, "--help") || call_take_flag(call, "-h"))) {
			call->host->write(call->host->context, command->help,
					  strlen(command->help));
			return STATUS_OK;
		}
		return command->needs_recording && !has_recording(call) ? STATUS_UNUSABLE
									: command->run(call);
	}
	return starts_with(call->name, "btrace-")
		       ? run_view(call, view_named(call->name + strlen("btrace-")))
		       : STATUS_USAGE;
}

/* echo has taken the backslashes out, so only a quoted word is left to split. */
static bool split_words(const char *input, word_list *words)
{
	char *lines = strdup(input), *rest = lines;
	bool ok = lines != NULL;

	for (char *line; ok && (line = strsep(&rest, "\n")) && rest;)
		ok = strpbrk(line, "'\"") ? words_split(words, line) : words_add(words, line);
	free(lines);
	expand_home(words);
	return ok;
}

enum status session_run(struct session *session, struct reply *reply)
{
	AUTO_FREE struct text request = { 0 };
	struct call call = { session, reply, &reply->host, .input = "" };
	enum status status = STATUS_UNUSABLE;

	mailbox_read_request(session->mailbox, &request);
	call.name = text_string(&request);
	if (strlen(call.name) < request.bytes.count)
		call.input = call.name + strlen(call.name) + 1;
	if (strcmp(call.name, "btrace-history") != 0)
		text_clear(&session->listed.words);
	if (split_words(call.input, &call.words))
		status = dispatch(&call);
	else
		host_tell(call.host, "out of memory");
	if (session->index && bt_index_failed(session->index)) {
		host_tell(call.host, "out of memory");
		status = STATUS_UNUSABLE;
	}
	words_free(&call.words);
	return status;
}

static int stub_descriptor(void *context)
{
	return wire_descriptor(&((const struct session *)context)->stub.wire);
}

/* A file that was overwritten must not be read. The next command says what happened. */
static void serve_stub(void *context)
{
	struct session *session = context;
	const uint64_t now = milliseconds_now();

	if (now >= session->next_check && session_is_replaying(session)) {
		session->next_check = now + 1;
		if (bt_recording_stale_file(session->recording))
			wire_hang_up(&session->stub.wire);
	}
	stub_serve(&session->stub);
}

void session_init(struct session *session, struct mailbox *mailbox)
{
	*session = (struct session){ .mailbox = mailbox, .markers = -1 };
	wire_init(&session->stub.wire);
	mailbox->guest = (struct guest){ stub_descriptor, serve_stub, session };
}

void session_free(struct session *session)
{
	unload(session);
	bt_recording_close(session->incoming);
	text_free(&session->given_program);
	wire_close(&session->stub.wire);
	close_descriptor(&session->markers);
	text_free(&session->listed.words);
}
