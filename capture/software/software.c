#include "capture/software/software.h"

#include <string.h>

#include "capture/software/launch.h"
#include "capture/software/process_table.h"
#include "capture/software/spool_to_perf.h"

enum {
	MAX_NOTES = 10,
	MAX_SHOWN_COMMAND = 60,
};

static void note_line(void *notes, const char *line)
{
	fprintf(notes, "btplug: recorder: %s\n", line);
}

/* A signal that dumps core. Pipelines and timeouts end processes with the others all the time. */
static bool is_crash(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

/* The caller of software_record reports the signal of the first process. */
static void tell_end(const struct capture *capture, const struct recorded_process *process)
{
	const struct bt_perf_process *facts = &process->facts;
	const char *output = capture->name ? capture->name : capture->output.path;
	const bool is_default = !strcmp(output, "perf.data");
	FILE *notes = capture->notes;
	char name[MAX_SHOWN_COMMAND + sizeof("process 2147483647 (...)")];

	snprintf(name, sizeof(name), "process %d (%.*s%s)", facts->pid, MAX_SHOWN_COMMAND,
		 process->command, strlen(process->command) > MAX_SHOWN_COMMAND ? "..." : "");
	if (facts->end == BT_PROCESS_RECORDER_FAILED)
		fprintf(notes,
			"btplug: the recorder failed in %s, through no fault of the program: %s\n",
			name, process->detail);
	else if (facts->flags & BT_PROCESS_UNRECORDED)
		fprintf(notes, "btplug: %s is not recorded: %s\n", name, process->detail);
	else if (facts->end == BT_PROCESS_SIGNALED && process->detail[0])
		fprintf(notes, "btplug: %s got signal %d (%s): %s\n", name, facts->code,
			strsignal(facts->code), process->detail);
	else if (facts->end == BT_PROCESS_SIGNALED && facts->parent && is_crash(facts->code))
		fprintf(notes,
			"btplug: %s was ended by signal %d (%s); btplug backtrace --pid %d%s%s shows where\n",
			name, facts->code, strsignal(facts->code), facts->pid,
			is_default ? "" : " -i ", is_default ? "" : output);
}

static bool is_noteworthy(const struct bt_perf_process *facts)
{
	return facts->end == BT_PROCESS_RECORDER_FAILED || facts->flags & BT_PROCESS_UNRECORDED ||
	       (facts->end == BT_PROCESS_SIGNALED && is_crash(facts->code));
}

static bool tell_ends(const struct spool *spool, const struct capture *capture,
		      struct bt_error *error)
{
	process_table table = { 0 };
	const bool is_built = process_table_build(&table, spool, error);
	size_t noteworthy = 0, cut_short = 0;
	bool has_failure = false;

	vec_each(process, &table)
		has_failure |= process->facts.end == BT_PROCESS_RECORDER_FAILED;
	/* If Valgrind gave up, any of its lines may say why. */
	recorder_relay_log(spool, has_failure || !table.count, note_line, capture->notes);
	vec_each(process, &table) {
		if (!is_noteworthy(&process->facts))
			cut_short += !!(process->facts.flags & BT_PROCESS_CUT_SHORT);
		else if (++noteworthy <= MAX_NOTES)
			tell_end(capture, process);
	}
	if (noteworthy > MAX_NOTES)
		fprintf(capture->notes,
			"btplug: %zu more crashed or were not recorded; btplug info lists them\n",
			noteworthy - MAX_NOTES);
	if (cut_short)
		fprintf(capture->notes,
			"btplug: the history of %zu %s cut short: killed or still running\n",
			cut_short, cut_short == 1 ? "process is" : "processes is");
	vec_free(&table);
	return is_built;
}

static bool convert_all(const void *spool, int fd, struct bt_error *error)
{
	return spool_to_perf(spool, NULL, fd, error);
}

static bool record_through(struct spool *spool, struct capture *capture, struct bt_error *error)
{
	const struct process_options options = { &capture->signals, -1,
						 .killed_by = &capture->killed_by };
	struct recorder_launch call;
	const int status = recorder_launch_init(&call, spool, false, error)
				   ? process_run(call.words, capture->command, &options, error)
				   : -1;

	/* This stops the recording of processes that outlive the command. */
	spool->header->closed = 1;
	spool->has_ended = true;
	spool->exit_status = status;
	spool->killed_by = capture->killed_by;
	if (status < 0 || !spool_collect(spool, error) ||
	    (!spool->header->write_error && !tell_ends(spool, capture, error)))
		return false;
	if (spool->header->write_error)
		return bt_fail_os(error, spool->header->write_error, "cannot write %s",
				  capture->output.path);
	if (spool->entry_count == 0) {
		capture->status = status > STATUS_CANNOT_RUN ? status : STATUS_CANNOT_RUN;
		return bt_fail(error,
			       "the software recorder cannot run %s: it takes x86-64 programs "
			       "that are not setuid, and their scripts",
			       capture->command[0]);
	}
	if (!atomic_file_write(&capture->output, convert_all, spool, error))
		return false;
	capture->status = status;
	return true;
}

bool software_record(struct capture *capture, struct bt_error *error)
{
	struct spool spool;
	const bool recorded = spool_create(&spool, &capture->output, error) &&
			      record_through(&spool, capture, error);

	spool_destroy(&spool);
	return recorded;
}
