#include "gdb/commands/run.h"

#include "gdb/commands/hooks.h"
#include "gdb/commands/record.h"
#include "gdb/commands/replay_mode.h"
#include "gdb/session/histories.h"
#include "gdb/session/info_target.h"
#include "gdb/session/query.h"
#include "gdb/session/recording_state.h"
#include "gdb/session/replay_state.h"

#include <support/util.h>

enum {
	POLL_MICROSECONDS = 2000,
	EXIT_POLLS = 500,
};

struct run_settings {
	bool software;
};

static const struct option_spec options[] = {
	{ "--software", NULL, NULL, "use the software recorder",
	  OPTION_FLAG(struct run_settings, software) },
	{ 0 },
};

/* Only the first word can be an option, and "--" may follow it. The rest is for the program. */
static bool parse_arguments(const struct call *call, struct run_settings *settings, size_t *first)
{
	const word_list *words = &call->words;
	const size_t count =
		words->count > 1 && !strcmp(words->items[1], "--") ? 2 : MIN(words->count, 1);
	struct option_parser parser = { .tables = { { options, settings, 0 } },
					.style = OPTIONS_COME_FIRST | OPTIONS_PASS_UNKNOWN };
	struct bt_error error;

	if (!options_parse(&parser, words->items, count, &error)) {
		call_usage_error(call, error.message);
		return false;
	}
	*first = parser.first_operand;
	return true;
}

static enum status run_run(struct call *call)
{
	AUTO_FREE struct text target = { 0 };
	AUTO_FREE struct text mode = { 0 };
	AUTO_FREE struct text program = { 0 };
	struct run_settings settings = { 0 };
	size_t first;

	if (!parse_arguments(call, &settings, &first))
		return STATUS_USAGE;
	query_output(call, "info target", &target);
	target_add_program(&program, text_string(&target));
	if (!reply_check_text(call->reply, &program) || reply_is_cancelled(call->reply))
		return STATUS_UNUSABLE;
	if (!program.bytes.count) {
		host_tell(call->host,
			  "there is no program to run; name one with GDB's file command");
		return STATUS_UNUSABLE;
	}
	query_output(call, "show non-stop", &mode);
	if (strstr(text_string(&mode), " is on")) {
		host_tell(call->host,
			  "btrace-run does not work in non-stop mode; run \"set non-stop off\"");
		return STATUS_UNUSABLE;
	}
	call->recorder->wants_software = settings.software;
	replay_exit(call);
	hooks_request(call);
	/* A core file cannot be killed like a process, so unload it. */
	if (strstr(text_string(&target), "Local core dump file:"))
		text_add(&call->reply->followup_script, "core-file\n");
	call_pass_on(call, call->words.count > first ? "set args" : "echo", first);
	return STATUS_OK;
}

static bool starts_variable(const char *line)
{
	const size_t length = strcspn(line, "= \t\n");

	return length && line[length] == '=';
}

/*
 * Returns the length of the first variable in the output of "show environment". A value can
 * contain newlines. A variable from GDB's own environment is matched exactly; any other ends
 * before the next line that starts with NAME=.
 */
static size_t variable_length(const char *shown)
{
	size_t length = strcspn(shown, "\n");

	for (char *const *own = environ; *own; own++)
		if (starts_with(shown, *own) && shown[strlen(*own)] == '\n')
			return strlen(*own);
	while (shown[length] && shown[length + 1] && !starts_variable(shown + length + 1))
		length += 1 + strcspn(shown + length + 1, "\n");
	return length;
}

/* Splits the text in place. The list points into the text and ends with NULL. */
static bool split_environment(struct text *shown, word_list *variables)
{
	char *rest = *text_string(shown) ? shown->bytes.items : NULL;
	bool ok = true;

	for (size_t length; ok && rest && *rest; rest += length) {
		length = variable_length(rest);
		ok = vec_push(variables, rest);
		if (rest[length])
			rest[length++] = '\0';
	}
	return ok && vec_push(variables, NULL);
}

static const char *unless_empty(struct text *text)
{
	return text->bytes.count ? text_string(text) : NULL;
}

static bool launch(const struct call *call, struct bt_error *error)
{
	AUTO_FREE struct text program = { 0 };
	AUTO_FREE struct text arguments = { 0 };
	AUTO_FREE struct text folder = { 0 };
	AUTO_FREE struct text terminal = { 0 };
	AUTO_FREE struct text environment = { 0 };
	AUTO_FREE struct text configuration = { 0 };
	word_list variables = { 0 };
	bool launched;

	target_add_program(&program, call->input);
	query_setting(call, "args", &arguments);
	query_setting(call, "cwd", &folder);
	query_setting(call, "inferior-tty", &terminal);
	query_output(call, "show environment", &environment);
	query_output(call, "show configuration", &configuration);
	if (reply_is_cancelled(call->reply))
		return bt_fail_cancelled(error);
	expand_home(&folder);
	if (program.failed || folder.failed)
		return bt_fail_no_memory(error);
	launched =
		(split_environment(&environment, &variables) || bt_fail_no_memory(error)) &&
		live_launch(&call->recorder->live,
			    &(struct debuggee_options){
				    text_string(&program), text_string(&arguments), variables.items,
				    unless_empty(&folder), unless_empty(&terminal),
				    call->recorder->buffer_bytes ? call->recorder->buffer_bytes
								 : DEFAULT_SOFTWARE_BUFFER,
				    .lacks_xml = strstr(text_string(&configuration),
							"--without-expat") != NULL },
			    error);
	vec_free(&variables);
	histories_restart_live(call);
	return launched;
}

static void tell_log_line(void *host, const char *line)
{
	host_tell(host, "recorder: %s", line);
}

static void tell_log(const struct call *call, bool all)
{
	struct spool *spool = &call->recorder->live.debuggee->spool;
	struct bt_error ignored;

	if (spool_collect(spool, &ignored))
		recorder_relay_log(spool, all, tell_log_line, &call->reply->host);
}

static bool wait_until_ready(const struct call *call)
{
	struct debuggee *debuggee = call->recorder->live.debuggee;

	while (!debuggee_is_ready(debuggee) && !debuggee_has_ended(debuggee) &&
	       call->host->progress(call->host->context, 0, 0))
		usleep(POLL_MICROSECONDS);
	if (debuggee_is_ready(debuggee))
		return true;
	tell_log(call, true);
	host_tell(
		call->host,
		"the software recorder could not start the program; it takes x86-64 programs that are not setuid");
	live_free(&call->recorder->live);
	histories_restart_live(call);
	return false;
}

/*
 * GDB would try to read the libraries through vgdb, and warn that vgdb cannot transfer files. It
 * warns only once, so the warning is provoked here, while the output is discarded.
 *
 * The qAttached packet is turned off because vgdb reports the program as attached, and GDB would
 * then leave it running on quit. vgdb may inherit the output pipe, so the pipe's reader runs in
 * the background.
 */
static void connect_to(const struct debuggee *debuggee, struct text *followup)
{
	text_printf(followup,
		    "with language c -- set $_btplug_sysroot = $_gdb_setting_str(\"sysroot\")\n"
		    "pipe set sysroot / | cat >/dev/null\n"
		    "pipe -d @@@ -- with remote query-attached-packet off -- "
		    "target remote | exec vgdb --vgdb-prefix=%s --pid=%d 2>/dev/null "
		    "@@@ exec 3<&0; cat <&3 >/dev/null &\n"
		    "pipe eval \"set sysroot %%s\", $_btplug_sysroot | cat >/dev/null\n"
		    "set $_btplug_live = $_inferior\n",
		    debuggee->vgdb_prefix, debuggee->pid);
}

static enum status run_launch(struct call *call)
{
	struct bt_error why;
	struct text *followup = &call->reply->followup_script;

	if (!call->recorder->wants_software && live_probe(&call->recorder->live, &why)) {
		text_printf(followup, "with suppress-cli-notifications on -- starti\n%s\n",
			    start_command.name);
		return STATUS_OK;
	}
	if (!call->recorder->has_told_source && !call->recorder->wants_software)
		host_tell(call->host, "recording in software, without cycles or prediction: %s",
			  why.message);
	call->recorder->has_told_source |= !call->recorder->wants_software;
	if (!launch(call, &why)) {
		host_tell(call->host, "%s", why.message);
		return STATUS_UNUSABLE;
	}
	if (!wait_until_ready(call))
		return STATUS_UNUSABLE;
	call->recorder->is_recording = true;
	histories_hold_files(call, call->input);
	connect_to(call->recorder->live.debuggee, followup);
	return STATUS_OK;
}

/*
 * GDB learns of an exit just before the recorder ends, so wait briefly. After a detach it runs on.
 */
static enum status after_end(struct call *call)
{
	struct debuggee *debuggee = call->recorder->live.debuggee;

	text_add(&call->reply->followup_script, "set $_btplug_live = 0x0\n" RESTORE_STEPPING);
	if (call->replay->stub.has_vgdb_connection)
		replay_set_reverse_packets(&call->reply->followup_script, "auto");
	call->replay->stub.has_vgdb_connection = false;
	for (unsigned i = 0; debuggee && i < EXIT_POLLS && !debuggee_has_ended(debuggee); i++)
		usleep(POLL_MICROSECONDS);
	if (call->recorder->live.pid)
		histories_hold_files(call, call->input);
	if (debuggee && debuggee_has_ended(debuggee)) {
		tell_log(call, false);
		debuggee_end(debuggee);
	}
	return STATUS_OK;
}

const struct command run_command = {
	"btrace-run", run_run,
	"Run the program with its branches recorded.\n"
	"Usage: btrace-run [--software] [--] [ARGS]\n\n"
	"ARGS, the environment and the folder are as for run. The hardware records if it can, and\n"
	"else the software recorder, which --software asks for. At every stop, and after the\n"
	"program has ended, the btrace-* views show its history, and reverse-* commands enter it.\n\n"
	"Example: btrace-run --verbose <input.txt\n",
	.passes_arguments = true,
	.then = "if $_thread\nwith confirm off -- kill\nend\n" PASSED_ON
		"_btplug-launch\ncontinue\n"
};

const struct command launch_command = { "_btplug-launch", run_launch, .input = "info target" };
const struct command ended_hook = { "_btplug-ended", after_end, .input = "info target" };
