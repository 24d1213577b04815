#include "gdb/commands/run.h"

#include "gdb/commands/hooks.h"
#include "gdb/commands/record.h"
#include "gdb/commands/replay_mode.h"
#include "gdb/session/histories.h"
#include "gdb/session/machine_interface.h"
#include "gdb/session/query.h"
#include "gdb/session/recording_state.h"
#include "gdb/session/replay_state.h"
#include "gdb/session/run_settings.h"

#include <support/util.h>

#include <errno.h>

enum {
	POLL_MICROSECONDS = 2000
};

struct run_options {
	bool software;
	bool values;
	bool no_values;
};

static const struct option_spec options[] = {
	{ "--software", NULL, NULL, "use the software recorder",
	  OPTION_FLAG(struct run_options, software) },
	{ "--values", NULL, NULL, "record values, and so in software",
	  OPTION_FLAG(struct run_options, values) },
	{ "--no-values", NULL, NULL, "record branches only",
	  OPTION_FLAG(struct run_options, no_values) },
	{ 0 },
};

/* An option that comes a second time is the program's. */
static bool is_own_option(const word_list *words, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (!strcmp(words->items[i], words->items[index]))
			return false;
	for (const struct option_spec *option = options; option->name; option++)
		if (!strcmp(words->items[index], option->name))
			return true;
	return false;
}

/* The options come first, and "--" may follow them. The rest is for the program. */
static bool parse_arguments(const struct call *call, struct run_options *settings, size_t *first)
{
	const word_list *words = &call->words;
	struct option_parser parser = { .tables = { { options, settings, 0 } },
					.style = OPTIONS_COME_FIRST | OPTIONS_PASS_UNKNOWN };
	struct bt_error error;
	size_t count = 0;

	while (count < words->count && is_own_option(words, count))
		count++;
	count += count < words->count && !strcmp(words->items[count], "--");
	if (!options_parse(&parser, words->items, count, &error) ||
	    (settings->values && settings->no_values &&
	     !bt_fail(&error, "give either --values or --no-values, not both"))) {
		call_usage_error(call, error.message);
		return false;
	}
	*first = parser.first_operand;
	return true;
}

/*
 * The processes of an earlier run cannot outlast its recording. "info inferiors" lists each in the
 * form "  2    process 123 ...", with a star before the selected one.
 */
static void kill_other_inferiors(const struct call *call)
{
	AUTO_FREE struct text shown = { 0 };

	if (!proxy_has_process(call->recorder->proxy, 0))
		return;
	query_output(call, "info inferiors", &shown);
	for (const char *line = text_string(&shown); (line = strstr(line, "\n  "));) {
		char *rest;
		const unsigned long number = strtoul(++line, &rest, 10);

		rest += strspn(rest, " ");
		if (starts_with(rest, "process ") &&
		    proxy_has_process(call->recorder->proxy,
				      (pid_t)strtol(rest + strlen("process "), NULL, 10)))
			text_printf(&call->reply->followup_script,
				    "set $_btplug_back = $_inferior\n"
				    "pipe inferior 0x%lx | cat >/dev/null\n"
				    "kill\n"
				    "pipe inferior $_btplug_back | cat >/dev/null\n",
				    number);
	}
}

static enum status run_run(struct call *call)
{
	AUTO_FREE struct text target = { 0 };
	AUTO_FREE struct text program = { 0 };
	struct run_options settings = { 0 };
	size_t first;

	if (!parse_arguments(call, &settings, &first))
		return STATUS_USAGE;
	query_output(call, "info target", &target);
	query_program(call, text_string(&target), &program);
	if (!reply_check_text(call->reply, &program) || reply_is_cancelled(call->reply))
		return STATUS_UNUSABLE;
	if (!program.bytes.count) {
		host_tell(call->host,
			  "there is no program to run; name one with GDB's file command");
		return STATUS_UNUSABLE;
	}
	if (query_contains(call, "show non-stop", " is on")) {
		host_tell(call->host,
			  "btrace-run does not work in non-stop mode; run \"set non-stop off\"");
		return STATUS_UNUSABLE;
	}
	call->recorder->wants_software = settings.software || settings.values;
	call->recorder->declines_values = settings.no_values;
	replay_exit(call);
	hooks_request(call);
	kill_other_inferiors(call);
	/* A core file cannot be killed like a process, so unload it. */
	if (strstr(text_string(&target), "Local core dump file:"))
		text_add(&call->reply->followup_script, "core-file\n");
	call_pass_on(call, call->words.count > first ? "set args" : "", first);
	return STATUS_OK;
}

static bool launch(const struct call *call, struct bt_error *error)
{
	struct recording_state *recorder = call->recorder;
	struct run_settings settings = { 0 };
	bool launched = run_settings_query(call, call->input, &settings, error);

	if (launched) {
		settings.options.buffer_bytes =
			recorder->buffer_bytes ? recorder->buffer_bytes : DEFAULT_SOFTWARE_BUFFER;
		settings.options.value_bytes =
			recorder->declines_values ? 0 : value_log_bytes(recorder);
		proxy_free(recorder->proxy);
		recorder->proxy = NULL;
		launched = live_launch(&recorder->live, &settings.options, error);
		histories_restart_live(call);
	}
	run_settings_free(&settings);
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

static bool start_proxy(const struct call *call)
{
	struct debuggee *debuggee = call->recorder->live.debuggee;

	while (!debuggee_is_ready(debuggee) && !debuggee_has_ended(debuggee) &&
	       call->host->progress(call->host->context, 0, 0))
		usleep(POLL_MICROSECONDS);
	if (debuggee_is_ready(debuggee)) {
		call->recorder->proxy = proxy_start(debuggee->link);
		debuggee->link = -1;
		if (call->recorder->proxy)
			return true;
		host_tell(call->host, "cannot connect GDB to the recorder: %s", strerror(errno));
	} else {
		tell_log(call, true);
		host_tell(
			call->host,
			"the software recorder could not start the program; it takes x86-64 programs that are not setuid");
	}
	live_free(&call->recorder->live);
	histories_restart_live(call);
	return false;
}

/*
 * GDB would try to read the libraries through the proxy, and warn that it cannot transfer files.
 * GDB warns only once, so the warning is provoked here, while the output is discarded.
 */
static void connect_to(const struct proxy *proxy, struct text *followup)
{
	text_printf(followup,
		    "with language c -- set $_btplug_sysroot = $_gdb_setting_str(\"sysroot\")\n"
		    "pipe set sysroot / | cat >/dev/null\n"
		    "pipe target remote /proc/self/fd/%d | cat >/dev/null\n"
		    "pipe eval \"set sysroot %%s\", $_btplug_sysroot | cat >/dev/null\n"
		    "set $_btplug_live = $_inferior\n",
		    proxy_socket(proxy));
}

/*
 * No hook announces MI's -exec-continue --reverse, so the proxy answers it with SIGPRIO. Only a
 * catchpoint's commands can then move GDB to the replay's inferior for good.
 */
static void catch_reversal(const struct call *call)
{
	if (!uses_machine_interface() ||
	    (query_value(call, "$_btplug_reversal") &&
	     query_contains(call, "info breakpoints $_btplug_reversal", "keep y")))
		return;
	text_add(&call->reply->followup_script, "set $_btplug_bpnum = $bpnum\n"
						"pipe catch signal SIGPRIO | cat >/dev/null\n"
						"set $_btplug_reversal = $bpnum\n"
						"set $bpnum = $_btplug_bpnum\n"
						"commands $_btplug_reversal\n"
						"set exec-direction forward\nreverse-continue\n"
						"end\n");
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
	if (!start_proxy(call))
		return STATUS_UNUSABLE;
	call->recorder->is_recording = true;
	histories_hold_files(call, call->input);
	connect_to(call->recorder->proxy, followup);
	catch_reversal(call);
	return STATUS_OK;
}

/* The selected inferior has no process, but another one may still be recorded. */
static enum status after_end(struct call *call)
{
	const struct recording_state *recorder = call->recorder;

	if (recorder->live.debuggee ? proxy_has_process(recorder->proxy, 0)
				    : query_value(call, "$_btplug_live - $_inferior") != 0)
		return STATUS_OK;
	text_add(&call->reply->followup_script, "set $_btplug_live = 0x0\n" RESTORE_STEPPING);
	if (recorder->live.pid)
		histories_hold_files(call, call->input);
	if (recorder->live.debuggee) {
		tell_log(call, false);
		debuggee_has_ended(recorder->live.debuggee); /* reaps the first process */
	}
	return STATUS_OK;
}

const struct command run_command = {
	"btrace-run", run_run,
	"Run the program with its branches recorded.\n"
	"Usage: btrace-run [--software] [--values | --no-values] [--] [ARGS]\n\n"
	"ARGS, the environment, the folder, the exec-wrapper and the following of forks are as for\n"
	"run. The hardware records if it can, and else the software recorder, which --software asks\n"
	"for. At every stop, and after the program has ended, the btrace-* views show its history,\n"
	"and reverse-* commands enter it.\n\n"
	"The software recorder also keeps registers and memory, so that variables and watchpoints\n"
	"work in reverse. --values asks for that even where there is hardware; --no-values saves\n"
	"the time and the memory.\n\n"
	"Example: btrace-run --verbose <input.txt\n",
	.passes_arguments = true,
	.then = "if $_thread\nwith confirm off -- kill\nend\n" PASSED_ON
		"_btplug-launch\ncontinue\n"
};

const struct command launch_command = { "_btplug-launch", run_launch, .input = "info target" };
const struct command ended_hook = { "_btplug-ended", after_end, .input = "info target" };
