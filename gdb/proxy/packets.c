#include "gdb/proxy/packets.h"

#include "gdb/proxy/run_control.h"

#include <support/util.h>

#include <inttypes.h>
#include <signal.h>

struct request {
	struct process_tree *tree;
	const char *packet;
	size_t size;
	const char *rest; /* of the packet, after its name */
};

static void ask(struct live_process *process, const char *packet, struct text *reply)
{
	live_process_ask(process, packet, strlen(packet), reply);
}

/* The gdbserver has escaped binary data, and rsp_send will do so again. */
static void unescape(struct text *reply)
{
	char *bytes = reply->bytes.items;
	size_t kept = 0;

	for (size_t i = 0; i < reply->bytes.count; i++) {
		const bool is_escape = bytes[i] == '}' && i + 1 < reply->bytes.count;

		i += is_escape;
		bytes[kept++] = (char)(is_escape ? bytes[i] ^ 0x20 : bytes[i]);
	}
	reply->bytes.count = kept;
}

static void forward(const struct request *request, struct text *reply)
{
	struct live_process *process = tree_find(request->tree, request->tree->selected);

	if (!process) {
		text_add(reply, "E01");
		return;
	}
	live_process_ask(process, request->packet, request->size, reply);
	while (*text_string(reply) == 'O' && strcmp(text_string(reply), "OK") != 0) {
		rsp_send(&request->tree->rsp, reply);
		live_process_next_answer(process, reply);
	}
	unescape(reply);
}

/*
 * Forwards a packet whose name is followed by a thread id. Returns that thread's process or NULL.
 */
static struct live_process *ask_about_thread(const struct request *request, struct text *reply)
{
	const char *rest = request->rest;
	const struct thread_id id = thread_id_take(&rest);
	struct live_process *process =
		tree_find(request->tree, id.pid > 0 ? id.pid : request->tree->selected);
	AUTO_FREE struct text packet = { 0 };

	if (!process) {
		text_add(reply, "E01");
		return NULL;
	}
	text_printf(&packet, "%.*s%" PRIx32 "%s", (int)(request->rest - request->packet),
		    request->packet, id.tid > 0 ? (uint32_t)id.tid : process->thread, rest);
	reply->failed |= packet.failed;
	ask(process, text_string(&packet), reply);
	return process;
}

static void forward_to_thread(const struct request *request, struct text *reply)
{
	ask_about_thread(request, reply);
}

static void answer_ok(struct text *reply)
{
	text_clear(reply);
	text_add(reply, "OK");
}

/* For GDB, a process lives until its end has been reported. */
static void check_thread(const struct request *request, struct text *reply)
{
	const struct live_process *process = ask_about_thread(request, reply);

	if (process && process->state == PROCESS_GONE)
		answer_ok(reply);
}

static void select_thread(const struct request *request, struct text *reply)
{
	const struct live_process *process = ask_about_thread(request, reply);

	if (process)
		request->tree->selected = process->pid;
}

static void select_resumed(const struct request *request, struct text *reply)
{
	const char *rest = request->rest;

	request->tree->resumed = thread_id_take(&rest);
	answer_ok(reply);
}

static void add_listed(struct text *reply, pid_t pid, uint32_t tid)
{
	text_add(reply, reply->bytes.count ? "," : "m");
	thread_id_add(reply, pid, tid);
}

static void list_threads(const struct request *request, struct text *reply)
{
	AUTO_FREE struct text answer = { 0 };

	vec_each(process, &request->tree->processes) {
		if (!(*process)->is_known)
			continue;
		ask(*process, "qfThreadInfo", &answer);
		if (*text_string(&answer) != 'm')
			add_listed(reply, (*process)->pid, (*process)->thread);
		for (; *text_string(&answer) == 'm'; ask(*process, "qsThreadInfo", &answer))
			add_listed(reply, (*process)->pid,
				   (uint32_t)strtoul(text_string(&answer) + 1, NULL, 16));
	}
	if (!reply->bytes.count)
		text_add(reply, "l");
}

static void report_stop(const struct request *request, struct text *reply)
{
	const struct live_process *process = tree_find(request->tree, request->tree->selected);

	if (process)
		run_control_add_stop(reply, "T05", process);
	else
		text_add(reply, "E01");
}

/*
 * GDB removes a parent's breakpoints from its child, which has none here. And until GDB has heard
 * of an exec or an end, its breakpoints are meant for a program that is gone.
 */
static void change_breakpoint(const struct request *request, struct text *reply)
{
	struct live_process *process = tree_find(request->tree, request->tree->selected);

	if (process &&
	    (process->state == PROCESS_GONE || strstr(text_string(&process->event), ";exec:") ||
	     (*request->packet == 'z' && !process->has_breakpoints))) {
		answer_ok(reply);
		return;
	}
	if (process)
		process->has_breakpoints = true;
	forward(request, reply);
}

static void keep_setting(const struct request *request, struct text *reply)
{
	struct process_tree *tree = request->tree;
	struct text *setting = starts_with(request->packet, "QPassSignals") ? &tree->pass_signals
									    : &tree->catch_syscalls;

	text_clear(setting);
	text_add(setting, request->packet);
	vec_each(process, &tree->processes)
		(*process)->has_settings = false;
	answer_ok(reply);
	reply->failed |= setting->failed;
}

static void resume(const struct request *request, struct text *reply)
{
	run_control_resume(request->tree, request->rest, reply);
}

/*
 * GDB 13 sends these older packets once a replay has told it that there is no vCont. They do not
 * say which process steps if all are resumed.
 */
static void resume_selected(const struct request *request, struct text *reply)
{
	struct process_tree *tree = request->tree;
	const bool is_all = tree->resumed.pid <= 0;
	AUTO_FREE struct text actions = { 0 };

	text_printf(&actions, ";%s:", request->packet);
	thread_id_add(&actions, is_all ? tree->last_stopped : (pid_t)tree->resumed.pid,
		      (uint32_t)MAX(tree->resumed.tid, 0));
	text_add(&actions, is_all ? ";c" : "");
	reply->failed |= actions.failed;
	run_control_resume(tree, text_string(&actions), reply);
}

/*
 * GDB sends this only for MI's -exec-continue --reverse, which no hook announces. The process stays
 * where it is, and btrace-run has set a catchpoint for the signal that enters the replay.
 */
static void ask_to_reverse(const struct request *request, struct text *reply)
{
	const struct live_process *process = tree_find(request->tree, request->tree->last_stopped);

	if (process)
		run_control_add_stop(reply, "T" REVERSAL_SIGNAL, process);
	else
		text_add(reply, "E01");
}

/* Returns the process that ";PID" names, or the selected one without that. */
static struct live_process *named_process(const struct request *request)
{
	return tree_find(request->tree, *request->rest == ';' ? strtoll(request->rest + 1, NULL, 16)
							      : request->tree->selected);
}

static void detach(const struct request *request, struct text *reply)
{
	struct live_process *process = named_process(request);

	if (!process) {
		text_add(reply, "E01");
		return;
	}
	ask(process, "QCatchSyscalls:0", reply);
	tree_remove(request->tree, process);
	answer_ok(reply);
}

static void kill_process(const struct request *request, struct text *reply)
{
	struct live_process *process = named_process(request);

	if (!process) {
		text_add(reply, "E01");
		return;
	}
	if (process->state != PROCESS_GONE)
		kill(process->pid, SIGKILL);
	live_process_await_end(process);
	tree_remove(request->tree, process);
	answer_ok(reply);
}

static void list_features(const struct request *request, struct text *reply)
{
	forward(request, reply);
	text_add(reply, ";swbreak+;ReverseStep+;ReverseContinue+;" RSP_PROCESS_TREE_FEATURES);
}

static void stop_acknowledging(const struct request *request, struct text *reply)
{
	request->tree->rsp.acknowledges = false;
	answer_ok(reply);
}

/* Any other packet is forwarded to the selected process. */
static const struct {
	const char *name;
	void (*answer)(const struct request *request, struct text *reply);
	const char *fixed_reply;
} packets[] = {
	{ "vCont?", NULL, "vCont;c;C;s;S" },
	{ "vCont", resume, NULL },
	{ "c", resume_selected, NULL },
	{ "C", resume_selected, NULL },
	{ "s", resume_selected, NULL },
	{ "S", resume_selected, NULL },
	{ "b", ask_to_reverse, NULL },
	{ "Z", change_breakpoint, NULL },
	{ "z", change_breakpoint, NULL },
	{ "Hg", select_thread, NULL },
	{ "Hc", select_resumed, NULL },
	{ "T", check_thread, NULL },
	{ "qThreadExtraInfo,", forward_to_thread, NULL },
	{ "qGetTLSAddr:", forward_to_thread, NULL },
	{ "qfThreadInfo", list_threads, NULL },
	{ "qsThreadInfo", NULL, "l" },
	{ "?", report_stop, NULL },
	{ "QPassSignals:", keep_setting, NULL },
	{ "QCatchSyscalls:", keep_setting, NULL },
	{ "D", detach, NULL },
	{ "vKill", kill_process, NULL },
	{ "qSupported", list_features, NULL },
	{ "QStartNoAckMode", stop_acknowledging, NULL },
	{ "qAttached", NULL, "0" }, /* so that GDB kills the process when it quits */
	{ "qC", NULL, "" },         /* the gdbserver's answer would lack the pid */
};

void packets_answer(struct process_tree *tree, const char *packet, size_t size)
{
	struct request request = { tree, packet, size, packet };
	AUTO_FREE struct text reply = { 0 };
	size_t i = 0;

	while (i < ARRAY_SIZE(packets) && !starts_with(packet, packets[i].name))
		i++;
	if (i == ARRAY_SIZE(packets)) {
		forward(&request, &reply);
	} else if (packets[i].answer) {
		request.rest += strlen(packets[i].name);
		packets[i].answer(&request, &reply);
	} else {
		text_add(&reply, packets[i].fixed_reply);
	}
	/* GDB 13 aborts at its next stop if a process ends while it steps off a breakpoint. */
	if (tree->processes.count == 1 && tree->processes.items[0]->has_died_stopped)
		rsp_hang_up(&tree->rsp);
	else
		rsp_send(&tree->rsp, &reply);
}
