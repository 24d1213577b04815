#include "gdb/proxy/run_control.h"

#include <support/util.h>

#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
	/*
	 * How long a process has to notice LINK_HALT before it is woken. After a Ctrl-C the wait is
	 * longer, so that GDB shows a thread that runs rather than a blocked one.
	 */
	HALT_MILLISECONDS = 1,
	INTERRUPT_MILLISECONDS = 50,
	MAX_WAKE_MILLISECONDS = 1000,
};

/* These stop replies have signals in GDB's numbering. */
#define INTERRUPTED "T02"
#define TRAPPED "T05"
#define KILLED "X09"
#define ENDED_FOR_UNKNOWN_CAUSE "X8f"

/* GDB silently resumes after this stop if it has no breakpoint there. */
#define AT_BREAKPOINT "swbreak:;"

/* What a vCont packet asks of one process. */
struct action {
	char packet[sizeof("C00")]; /* for the gdbserver */
	int64_t tid;
};

void run_control_add_stop(struct text *reply, const char *start, const struct live_process *process)
{
	text_printf(reply, "%sthread:", start);
	thread_id_add(reply, process->pid, process->thread);
	text_add(reply, ";");
}

static void note_end(struct live_process *process, const char *reply)
{
	process->state = PROCESS_GONE;
	process->is_event_a_trap = false;
	text_printf(&process->event, "%s;process:%x", reply, (unsigned)process->pid);
}

/* The gdbserver's stop reply ends with the thread, which is cut off here. */
static void note_stop(struct live_process *process, struct text *reply)
{
	const char *thread = strstr(text_string(reply), "thread:");

	process->state = PROCESS_STOPPED;
	if (!thread)
		return;
	process->thread = (uint32_t)strtoul(thread + strlen("thread:"), NULL, 16);
	reply->bytes.count = (size_t)(thread - reply->bytes.items);
}

struct live_process *run_control_adopt(struct process_tree *tree, int link)
{
	struct live_process *process = link < 0 ? NULL : live_process_new(link, tree->cancel);
	struct link_message message = { 0 };

	while (process && process->state != PROCESS_STOPPED &&
	       live_process_receive(process, &message))
		if (message.header.kind == LINK_STOPPED && *text_string(&message.body) == 'T')
			note_stop(process, &message.body);
	text_free(&message.body);
	if (process && process->state == PROCESS_STOPPED && process->pid > 0)
		return tree_add(tree, process) ? process : NULL;
	live_process_free(process);
	return NULL;
}

/* A child that cannot be adopted runs on by itself, and GDB hears nothing of the fork. */
static void note_fork(struct process_tree *tree, struct live_process *parent, int link)
{
	const struct live_process *child = run_control_adopt(tree, link);

	if (!child) {
		text_add(&parent->event, AT_BREAKPOINT);
		return;
	}
	parent->unreported_child = child->pid;
	text_add(&parent->event, "fork:");
	thread_id_add(&parent->event, child->pid, child->thread);
	text_add(&parent->event, ";");
}

static void note_exec(struct live_process *process)
{
	text_add(&process->event, "exec:");
	text_add_hex_bytes(&process->event, process->program.bytes.items,
			   process->program.bytes.count);
	text_add(&process->event, ";");
	process->has_breakpoints = process->has_settings = false;
	process->resumed = 0;
}

static void read_stop(struct process_tree *tree, struct live_process *process,
		      struct link_message *message)
{
	const bool has_executed = process->state == PROCESS_EXECUTING;
	const enum link_kind kind = message->header.kind;
	struct text *reply = &message->body;

	if (*text_string(reply) != 'T') {
		live_process_await_end(process);
		note_end(process, text_string(reply));
		return;
	}
	note_stop(process, reply);
	process->is_event_a_trap = kind == LINK_STOPPED && !has_executed &&
				   !message->header.value && !strstr(text_string(reply), "watch") &&
				   !strstr(text_string(reply), "syscall");
	snprintf(process->signal, sizeof(process->signal), "%.2s",
		 message->header.value ? text_string(reply) + 1 : "");
	if (kind == LINK_HALTED)
		return;
	/* The registers in the reply are left out, because an exec may change their layout. */
	run_control_add_stop(&process->event, has_executed ? TRAPPED : text_string(reply), process);
	if (has_executed)
		note_exec(process);
	else if (kind == LINK_FORKED)
		note_fork(tree, process, message->fd);
}

static void begin_exec(struct live_process *process, struct text *native_program)
{
	process->state = PROCESS_EXECUTING;
	live_process_send(process, LINK_ACKNOWLEDGE, NULL, 0);
	if (!native_program->bytes.count)
		return;
	text_printf(&process->note, "neither GDB nor the history can follow process %d into ",
		    process->pid);
	text_add_printable(&process->note, text_string(native_program));
	text_add(&process->note, ". It runs on natively.");
	note_end(process, ENDED_FOR_UNKNOWN_CAUSE);
}

static void read_message(struct process_tree *tree, struct live_process *process)
{
	struct link_message message = { 0 };

	if (!live_process_receive(process, &message)) {
		/* A recorder that has started reports its own end, unless SIGKILL ends it. */
		if (process->state == PROCESS_EXECUTING)
			text_printf(&process->note,
				    "the recorder could not start the new program of process %d.",
				    process->pid);
		note_end(process,
			 process->state == PROCESS_EXECUTING ? ENDED_FOR_UNKNOWN_CAUSE : KILLED);
	} else if (message.header.kind == LINK_PACKET) {
		rsp_send(&tree->rsp, &message.body);
	} else if (message.header.kind == LINK_EXECUTING) {
		begin_exec(process, &message.body);
	} else if (message.header.kind == LINK_PROGRAM) {
		text_clear(&process->program);
		text_add_text(&process->program, &message.body);
	} else {
		read_stop(tree, process, &message);
	}
	text_free(&message.body);
}

/* Finds the first action that applies to a process. Returns false if it is to stay stopped. */
static bool find_action(const char *actions, const struct live_process *process,
			struct action *action)
{
	while (process->is_known && (actions = strchr(actions, ';'))) {
		const int length = (int)strcspn(++actions, ":;");
		const char *rest = actions + length + 1;
		const struct thread_id id =
			actions[length] == ':' ? thread_id_take(&rest) : (struct thread_id){ 0 };

		if (id.pid > 0 && id.pid != process->pid)
			continue;
		snprintf(action->packet, sizeof(action->packet), "%.*s", length, actions);
		/* REVERSAL_SIGNAL has made GDB forget the signal that the process stopped for. */
		if (!strcmp(action->packet + 1, REVERSAL_SIGNAL))
			snprintf(action->packet + 1, sizeof(action->packet) - 1, "%s",
				 *process->signal ? process->signal : "00");
		action->tid = id.tid;
		return true;
	}
	return false;
}

static void tell_process(struct live_process *process, const char *packet)
{
	AUTO_FREE struct text ignored = { 0 };

	if (*packet)
		live_process_ask(process, packet, strlen(packet), &ignored);
}

static void resume_process(struct process_tree *tree, struct live_process *process,
			   const struct action *action)
{
	char selection[sizeof("Hc") + 2 * sizeof(uint32_t)];

	if (!process->has_settings) {
		tell_process(process, text_string(&tree->pass_signals));
		tell_process(process, text_string(&tree->catch_syscalls));
		process->has_settings = true;
	}
	if (action->tid > 0 && action->tid != process->resumed) {
		process->resumed = (uint32_t)action->tid;
		snprintf(selection, sizeof(selection), "Hc%" PRIx32, process->resumed);
		tell_process(process, selection);
	}
	live_process_send(process, LINK_PACKET, action->packet, strlen(action->packet));
	process->state = PROCESS_RUNNING;
	process->is_halting = false;
}

static bool is_running(const struct live_process *process)
{
	return process->state == PROCESS_RUNNING || process->state == PROCESS_EXECUTING;
}

/* Returns the first of the resumed processes, or with `needs_event` the first that has an event. */
static struct live_process *first_resumed(const struct process_tree *tree, const char *actions,
					  bool needs_event)
{
	struct action action;

	vec_each(process, &tree->processes)
		if ((!needs_event || (*process)->event.bytes.count) &&
		    find_action(actions, *process, &action))
			return *process;
	return NULL;
}

/* A process in an exec must not be sent anything, and stops by itself. */
static void halt_all(const struct process_tree *tree)
{
	vec_each(process, &tree->processes) {
		if ((*process)->state != PROCESS_RUNNING || (*process)->is_halting)
			continue;
		live_process_send(*process, LINK_HALT, NULL, 0);
		(*process)->is_halting = true;
	}
}

/* Reads what GDB and the running processes send, or wakes those processes after the timeout. */
static void poll_once(struct process_tree *tree, int milliseconds)
{
	const size_t count = tree->processes.count;
	struct pollfd *waits = calloc(count + 2, sizeof(*waits));
	int ready;

	if (!waits) {
		rsp_hang_up(&tree->rsp);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		const struct live_process *process = tree->processes.items[i];

		waits[i] = (struct pollfd){ is_running(process) ? process->link : -1, POLLIN, 0 };
	}
	waits[count] = (struct pollfd){ tree->rsp.client, POLLIN, 0 };
	waits[count + 1] = (struct pollfd){ tree->cancel, POLLIN, 0 };
	ready = poll(waits, count + 2, milliseconds);
	for (size_t i = 0; i < count; i++) {
		if (waits[i].revents)
			read_message(tree, tree->processes.items[i]);
		else if (!ready && waits[i].fd >= 0)
			live_process_wake(tree->processes.items[i]);
	}
	if (waits[count + 1].revents)
		rsp_hang_up(&tree->rsp);
	else if (waits[count].revents && tree->rsp.client >= 0)
		rsp_receive(&tree->rsp);
	free(waits);
}

static bool is_any_running(const struct process_tree *tree)
{
	vec_each(process, &tree->processes)
		if (is_running(*process))
			return true;
	return false;
}

static void wait_until_all_stop(struct process_tree *tree, const char *actions)
{
	int timeout = -1;

	while (tree->rsp.client >= 0 && is_any_running(tree)) {
		if (tree->rsp.interrupted || first_resumed(tree, actions, true)) {
			halt_all(tree);
			if (timeout >= 0)
				timeout = MIN(2 * timeout, MAX_WAKE_MILLISECONDS);
			else
				timeout = tree->rsp.interrupted ? INTERRUPT_MILLISECONDS
								: HALT_MILLISECONDS;
		}
		poll_once(tree, timeout);
	}
}

static void report_event(struct process_tree *tree, struct live_process *process,
			 struct text *reply)
{
	struct live_process *child = tree_find(tree, process->unreported_child);
	const bool is_lost = process->note.bytes.count != 0;

	if (is_lost)
		tree_tell(tree, text_string(&process->note));
	text_add_text(reply, &process->event);
	text_clear(&process->event);
	process->unreported_child = 0;
	if (child)
		child->is_known = true;
	if (process->state == PROCESS_GONE)
		tree_remove(tree, process);
	/* The exit status of a lost process is unknown, so hang up rather than invent one. */
	if (is_lost && !tree->processes.count)
		rsp_hang_up(&tree->rsp);
}

/* GDB may delete the breakpoint, or give up the step, before it hears of a trap that is kept. */
static void mark_kept_traps(const struct process_tree *tree)
{
	vec_each(process, &tree->processes) {
		if ((*process)->event.bytes.count && (*process)->is_event_a_trap)
			text_add(&(*process)->event, AT_BREAKPOINT);
		(*process)->is_event_a_trap = false;
	}
}

/*
 * A Ctrl-C that coincides with an event stays pending, because GDB may resume silently, as it does
 * when a condition is false. Only a process that is to get a signal runs before that stop.
 */
void run_control_resume(struct process_tree *tree, const char *actions, struct text *reply)
{
	struct live_process *const first = first_resumed(tree, actions, false);
	struct live_process *process;
	struct action action;

	if (!first) {
		text_add(reply, "E01");
		return;
	}
	if (atomic_exchange(&tree->repeats_stop, false)) {
		text_printf(reply, "T%s", *first->signal ? first->signal : "00");
		run_control_add_stop(reply, "", first);
		return;
	}
	vec_each(each, &tree->processes)
		if ((*each)->state == PROCESS_STOPPED && !(*each)->event.bytes.count &&
		    find_action(actions, *each, &action) &&
		    (!tree->rsp.interrupted || action.packet[1]))
			resume_process(tree, *each, &action);
	wait_until_all_stop(tree, actions);
	process = first_resumed(tree, actions, true);
	tree->selected = tree->last_stopped = (process ? process : first)->pid;
	if (process) {
		report_event(tree, process, reply);
	} else {
		tree->rsp.interrupted = false;
		run_control_add_stop(reply, INTERRUPTED, first);
	}
	mark_kept_traps(tree);
}
