#include "gdb/dispatch.h"

#include "gdb/commands/backtrace.h"
#include "gdb/commands/break.h"
#include "gdb/commands/breakpoints.h"
#include "gdb/commands/diff.h"
#include "gdb/commands/find.h"
#include "gdb/commands/history.h"
#include "gdb/commands/hit.h"
#include "gdb/commands/hooks.h"
#include "gdb/commands/hot.h"
#include "gdb/commands/load.h"
#include "gdb/commands/motion.h"
#include "gdb/commands/navigate.h"
#include "gdb/commands/record.h"
#include "gdb/commands/replay_mode.h"
#include "gdb/commands/run.h"
#include "gdb/commands/watchpoints.h"
#include "gdb/commands/writes.h"
#include "gdb/session/histories.h"
#include "gdb/session/query.h"

#include <support/util.h>

static const struct command *command_at(size_t index)
{
	static const struct command *const commands[] = {
		&replay_command,      &leave_command,        &goto_command,       &hot_command,
		&find_command,        &last_branch_command,  &hooks_command,      &stop_hook,
		&reverse_hook,        &entry_hook,           &motion_hook,        &line_hook,
		&switch_hook,         &finish_hook,          &return_hook,        &unlock_hook,
		&turn_hook,           &restop_hook,          &disconnection_hook, &connect_command,
		&run_command,         &launch_command,       &start_command,      &stop_command,
		&ended_hook,          &save_command,         &buffer_command,     &live_command,
		&break_command,       &annotate_new_command, &commands_hook,      &hit_command,
		&breakpoints_command, &catch_hook,           &remove_spare_hook,  &writes_command,
		&watch_hook,          &watchpoints_hook,
	};

	return index < ARRAY_SIZE(commands) ? commands[index] : NULL;
}

static void define(const struct channel *channel, const struct command *command,
		   struct text *script)
{
	AUTO_FREE struct text last_lines = { 0 };

	if (command->then)
		text_printf(&last_lines, "if $_btplug_goes_on\n%send\n", command->then);
	channel_script_command(
		channel,
		&(struct script_command){
			command->name, command->help && !command->repeats ? "dont-repeat\n" : "",
			command->input, text_string(&last_lines), command->needs_stop },
		script);
	script->failed |= last_lines.failed;
	text_printf(script, "document %s\n%send\n", command->name,
		    command->help ? command->help : INTERNAL_HELP);
}

void dispatch_define_commands(const struct channel *channel, struct text *script)
{
	/*
	 * Scripts may read these convenience variables before any script has set them. Each name
	 * has the prefix $_btplug_.
	 */
	static const char *const variables[] = { "inferior", "live",     "catchpoint",
						 "is_home",  "spare",    "holds_stepping",
						 "left",     "reversal", "copies" };
	AUTO_FREE struct text help = { 0 };
	AUTO_FREE struct text name = { 0 };
	const struct command *command;
	const struct view *view;

	load_describe(&help);
	define(channel, &(struct command){ .name = "btrace-load", .help = text_string(&help) },
	       script);
	for (size_t i = 0; (view = view_at(i)); i++) {
		text_clear(&help);
		text_clear(&name);
		view_describe(view, "btrace-", 0, &help);
		text_printf(&name, "btrace-%s", view->name);
		define(channel,
		       &(struct command){ .name = text_string(&name),
					  .help = text_string(&help),
					  .repeats = is_history(view) },
		       script);
	}
	for (size_t i = 0; (command = command_at(i)); i++)
		define(channel, command, script);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		text_printf(script, "set $_btplug_%s = 0\n", variables[i]);
	channel_script_support(channel, script);
	script->failed |= help.failed || name.failed;
}

/* A query costs a fork, which the commonest command can do without. */
static bool may_show_source(const struct view *view, const struct request *request)
{
	return view->options & OPTIONS_SOURCE &&
	       (!is_history(view) || request->mode != HISTORY_BRANCHES);
}

/*
 * Adds the folders of GDB's `directory` command after those of --source-path, but not $cdir and
 * $cwd. The request then points into `setting`. Returns false on allocation failure.
 */
static bool add_source_directories(const struct call *call, struct request *request,
				   struct text *setting)
{
	char *rest;

	query_output(call, "show directories", setting);
	text_add_bytes(setting, "", 1);
	if (setting->failed)
		return false;
	rest = setting->bytes.items;
	for (char *folder; (folder = strsep(&rest, ":\n"));) {
		folder += *folder == ' ';
		if (*folder == '/' && !vec_push(&request->source_paths, folder))
			return false;
	}
	return true;
}

static enum status run_view(struct call *call, const struct view *view)
{
	AUTO_FREE struct text directories = { 0 };
	struct request request = { 0 };
	enum status status;

	if (view_prepare(view, call->host, 0, call->words.items, call->words.count, &request,
			 &status)) {
		if (may_show_source(view, &request) &&
		    !add_source_directories(call, &request, &directories)) {
			host_tell(call->host, "out of memory");
			status = STATUS_UNUSABLE;
		} else if (is_history(view)) {
			status = run_history(call, view, &request);
		} else if (is_backtrace(view)) {
			status = run_backtrace(call, view, &request);
		} else if (histories_prepare(call)) {
			status = is_comparison(view, &request)
					 ? run_comparison(call, view, &request)
					 : view_run(view, call->host, &request,
						    call->histories->shown);
			if (status == STATUS_OK)
				histories_tell_dropped(call);
		} else {
			status = STATUS_UNUSABLE;
		}
	}
	request_free(&request);
	return status;
}

/* Parsing changes the words, so those that btrace-goto call will need are copied first. */
static enum status run_calls(struct call *call, const struct view *view)
{
	word_list typed = { 0 };
	enum status status = STATUS_UNUSABLE;

	if (words_add_all(&typed, &call->words))
		status = run_view(call, view);
	else
		host_tell(call->host, "out of memory");
	if (status == STATUS_OK) {
		words_free(&call->listing->calls_words);
		call->listing->calls_words = typed;
	} else {
		words_free(&typed);
	}
	return status;
}

/* Help is looked for before the options are parsed, so that it needs no recording. */
static bool asks_for_help(const word_list *words)
{
	vec_each(word, words)
		if (!strcmp(*word, "--help") || !strcmp(*word, "-h"))
			return true;
	return false;
}

static enum status run_named(struct call *call)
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
		if (command->help && !command->passes_arguments && asks_for_help(&call->words)) {
			call->host->write(call->host->context, command->help,
					  strlen(command->help));
			return STATUS_OK;
		}
		return command->needs_recording && !histories_prepare(call) ? STATUS_UNUSABLE
									    : command->run(call);
	}
	if (view && !strcmp(view->name, "calls") && !asks_for_help(&call->words))
		return run_calls(call, view);
	return view ? run_view(call, view) : load_run(call);
}

static bool expand_words(word_list *words)
{
	vec_each(word, words) {
		AUTO_FREE struct text path = { 0 };
		char *expanded;

		text_add(&path, *word);
		expand_home(&path);
		if (path.failed || !(expanded = strdup(text_string(&path))))
			return false;
		free(*word);
		*word = expanded;
	}
	return true;
}

/* GDB's echo has already removed the backslashes, so only lines with quotes need parsing. */
static bool split_words(const char *input, word_list *words)
{
	char *lines = strdup(input), *rest = lines;
	bool ok = lines != NULL;

	for (char *line; ok && (line = strsep(&rest, "\n")) && rest;)
		ok = strpbrk(line, "'\"") ? words_split(words, line) : words_add(words, line);
	free(lines);
	return ok && expand_words(words);
}

/* The index and the binaries load lazily, and can report a failed allocation only afterwards. */
static bool has_run_out_of_memory(const struct histories *histories)
{
	struct bt_error error;

	return (histories->index && bt_index_failed(histories->index)) ||
	       (histories->shown && !bt_recording_check(histories->shown, &error));
}

enum status dispatch_command(struct session *session, struct reply *reply)
{
	AUTO_FREE struct text request = { 0 };
	struct call call = session_call(session, reply);
	enum status status = STATUS_UNUSABLE;

	channel_read_request(reply->channel, &request);
	call.name = text_string(&request);
	if (strlen(call.name) < request.bytes.count)
		call.input = call.name + strlen(call.name) + 1;
	if (strcmp(call.name, "btrace-history") != 0)
		text_clear(&session->listing.words);
	else
		session->listing.positions_command = NULL;
	if (!request.failed && split_words(call.input, &call.words))
		status = run_named(&call);
	else
		host_tell(call.host, "out of memory");
	if (has_run_out_of_memory(&session->histories)) {
		host_tell(call.host, "out of memory");
		status = STATUS_UNUSABLE;
	}
	words_free(&call.words);
	return status;
}
