#include "gdb/session.h"

#include "gdb/ask.h"
#include "gdb/backtrace.h"
#include "gdb/histories.h"
#include "gdb/hooks.h"
#include "gdb/inspect.h"
#include "gdb/live/commands.h"
#include "gdb/load.h"
#include "gdb/navigate.h"
#include "gdb/travel.h"

#include <support/util.h>

#include <inttypes.h>

void expand_home(struct text *path)
{
	const char *home = getenv("HOME");
	struct text whole = { 0 };

	if (!home || !starts_with(text_string(path), "~/"))
		return;
	text_printf(&whole, "%s%s", home, text_string(path) + 1);
	text_free(path);
	*path = whole;
}

static void expand_words(word_list *words)
{
	vec_each(word, words) {
		struct text path = { 0 };

		text_add(&path, *word);
		expand_home(&path);
		if (*text_string(&path)) {
			free(*word);
			*word = path.bytes.items;
		} else {
			text_free(&path);
		}
	}
}

static const struct command *command_at(size_t index)
{
	static const struct command *const commands[] = {
		&replay_command,      &leave_command,        &goto_command,
		&hot_command,         &find_command,         &backtrace_command,
		&last_branch_command, &hooks_command,        &stop_hook,
		&reverse_hook,        &entry_hook,           &instruction_hook,
		&line_hook,           &switch_hook,          &finish_hook,
		&return_hook,         &unlock_hook,          &disconnection_hook,
		&connect_command,     &run_command,          &launch_command,
		&start_command,       &stop_command,         &ended_hook,
		&save_command,        &buffer_command,       &live_command,
		&break_command,       &annotate_new_command, &commands_hook,
		&hit_command,         &breakpoints_command,  &catch_hook,
		&tidy_hook,
	};

	return index < COUNT_OF(commands) ? commands[index] : NULL;
}

static void define(const struct mailbox *mailbox, const struct command *command,
		   struct text *script)
{
	AUTO_FREE struct text last_lines = { 0 };

	if (command->then)
		text_printf(&last_lines, "if $_btplug_goes_on\n%send\n", command->then);
	mailbox_script_command(
		mailbox,
		&(struct script_command){ command->name,
					  command->help && !command->repeats ? "dont-repeat\n" : "",
					  command->input, text_string(&last_lines) },
		script);
	text_printf(script, "document %s\n%send\n", command->name,
		    command->help ? command->help : INTERNAL_HELP);
}

void session_define_commands(const struct mailbox *mailbox, struct text *script)
{
	/* Those that scripts may read before any has set them. */
	static const char *const variables[] = { "inferior", "live",  "catchpoint",
						 "is_home",  "spare", "holds_stepping",
						 "left" };
	AUTO_FREE struct text help = { 0 };
	AUTO_FREE struct text name = { 0 };
	const struct command *command;
	const struct view *view;

	load_describe(&help);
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
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		text_printf(script, "set $_btplug_%s = 0\n", variables[i]);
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

void call_pass_on(const struct call *call, const char *command, size_t first)
{
	/* A word with \n in it has become two lines, so they are counted where they were typed. */
	const uint64_t count = ask_value(call, "$_btplug_word");
	struct text *sequel = &call->reply->sequel;

	text_printf(sequel, "pipe with language c -- set $_btplug_passed = \"%s", command);
	for (uint64_t i = first; i < count; i++)
		text_printf(sequel, " $\" \"arg%" PRIu64, i);
	text_add(sequel, "\" | cat >/dev/null\nset $_btplug_goes_on = 0x1\n");
}

static enum status run_view(struct call *call, const struct view *view)
{
	struct request request = { 0 };
	enum status status;

	if (view_prepare(view, call->host, 0, call->words.items, call->words.count, &request,
			 &status)) {
		if (is_history(view)) {
			status = run_history(call, view, &request);
		} else if (histories_prepare(call)) {
			status = view_run(view, call->host, &request, call->session->recording);
			if (status == STATUS_OK)
				histories_tell_dropped(call);
		} else {
			status = STATUS_UNUSABLE;
		}
	}
	request_free(&request);
	return status;
}

static enum status dispatch(struct call *call)
{
	const struct view *view = starts_with(call->name, "btrace-")
					  ? view_named(call->name + strlen("btrace-"))
					  : NULL;
	const struct command *command;

	for (size_t i = 0; (command = command_at(i)); i++) {
		if (strcmp(command->name, call->name) != 0)
			continue;
		if (command->then)
			text_add(&call->reply->script, "set $_btplug_goes_on = 0x0\n");
		if (command->help && !command->has_foreign_words &&
		    (call_take_flag(call, "--help") || call_take_flag(call, "-h"))) {
			call->host->write(call->host->context, command->help,
					  strlen(command->help));
			return STATUS_OK;
		}
		return command->needs_recording && !histories_prepare(call) ? STATUS_UNUSABLE
									    : command->run(call);
	}
	return view ? run_view(call, view) : load_run(call);
}

/* echo has taken the backslashes out, so only a quoted word is left to split. */
static bool split_words(const char *input, word_list *words)
{
	char *lines = strdup(input), *rest = lines;
	bool ok = lines != NULL;

	for (char *line; ok && (line = strsep(&rest, "\n")) && rest;)
		ok = strpbrk(line, "'\"") ? words_split(words, line) : words_add(words, line);
	free(lines);
	expand_words(words);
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

static int tracer_descriptor_of(void *context)
{
	const struct tracer *tracer = ((const struct session *)context)->live.tracer;

	return tracer ? tracer_descriptor(tracer) : -1;
}

static void serve_tracer(void *context)
{
	tracer_drain(((struct session *)context)->live.tracer);
}

void session_init(struct session *session, struct mailbox *mailbox)
{
	*session = (struct session){ .mailbox = mailbox, .markers = -1 };
	wire_init(&session->stub.wire);
	mailbox->guests[0] = (struct guest){ stub_descriptor, serve_stub, session };
	mailbox->guests[1] = (struct guest){ tracer_descriptor_of, serve_tracer, session };
}

void session_free(struct session *session)
{
	histories_free(session);
	vec_free(&session->annotations);
	text_free(&session->given_program);
	text_free(&session->displays);
	wire_close(&session->stub.wire);
	close_descriptor(&session->markers);
	text_free(&session->listed.words);
}
