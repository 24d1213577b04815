#include "capture/software/software.h"

#include <string.h>

#include <btplug/processes.h>

#include "capture/software/flight_server.h"
#include "capture/software/launch.h"
#include "capture/software/process_table.h"
#include "capture/software/spool_output.h"

enum {
	MAX_NOTES = 10,
	MAX_SHOWN_COMMAND = 60,
};

static void note_line(void *notes, const char *line)
{
	fprintf(notes, "btplug: recorder: %s\n", line);
}

/* The caller of software_record reports the signal of the first process. */
static void tell_end(const struct capture *capture, const struct bt_process *process)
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
	else if (facts->end == BT_PROCESS_SIGNALED && facts->parent &&
		 bt_signal_is_crash(facts->code))
		fprintf(notes,
			"btplug: %s was ended by signal %d (%s); btplug backtrace --pid %d%s%s shows where\n",
			name, facts->code, strsignal(facts->code), facts->pid,
			is_default ? "" : " -i ", is_default ? "" : output);
}

static bool is_noteworthy(const struct bt_perf_process *facts)
{
	return facts->end == BT_PROCESS_RECORDER_FAILED || facts->flags & BT_PROCESS_UNRECORDED ||
	       (facts->end == BT_PROCESS_SIGNALED && bt_signal_is_crash(facts->code));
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
	if (spool->header->values.omitted_images)
		fprintf(capture->notes,
			"btplug: to bound the file, the values of %u more processes were left out\n",
			spool->header->values.omitted_images);
	if (cut_short)
		fprintf(capture->notes,
			"btplug: the history of %zu %s cut short: killed or still running\n",
			cut_short, cut_short == 1 ? "process is" : "processes is");
	vec_free(&table);
	return is_built;
}

/* Runs the command, and collects the spool. Returns the command's status, or -1. */
static int run_command(struct spool *spool, struct flight_server *server, struct capture *capture,
		       struct bt_error *error)
{
	const bool is_bounded = capture->buffer_bytes != 0;
	const struct process_options options = {
		.signals = &capture->signals,
		.messages_fd = -1,
		.killed_by = &capture->killed_by,
		.on_snapshot = is_bounded ? flight_server_request_snapshot : NULL,
		.context = server,
	};
	struct recorder_launch call;
	bool is_collected;
	int status;

	spool->header->values.log_bytes = capture->value_bytes;
	if (!recorder_launch_init(&call, spool, false, error) ||
	    (is_bounded && !flight_server_start(server, spool, capture, error)))
		return -1;
	status = process_run(call.words, capture->command, &options, error);
	/* This stops the recording of processes that outlive the command. */
	spool->header->closed = 1;
	is_collected = is_bounded ? flight_server_stop(server, error) : spool_collect(spool, error);
	spool->has_ended = true;
	spool->exit_status = status;
	spool->killed_by = capture->killed_by;
	return is_collected ? status : -1;
}

static bool write_output(const struct spool *spool, struct capture *capture, struct bt_error *error)
{
	const struct spool_output output = { spool, capture };

	if (!spool->header->write_error && !tell_ends(spool, capture, error))
		return false;
	if (spool->header->write_error || spool->entry_count)
		return atomic_file_write(&capture->output, spool_output_write, &output, error);
	capture->status =
		spool->exit_status > STATUS_CANNOT_RUN ? spool->exit_status : STATUS_CANNOT_RUN;
	return bt_fail(error,
		       "the software recorder cannot run %s: it takes x86-64 programs "
		       "that are not setuid, and their scripts",
		       capture->command[0]);
}

bool software_record(struct capture *capture, struct bt_error *error)
{
	struct flight_server server = { 0 };
	struct spool spool;
	const int status = spool_create(&spool, &capture->output, error)
				   ? run_command(&spool, &server, capture, error)
				   : -1;
	const bool recorded =
		status >= 0 && (capture->is_triggered || write_output(&spool, capture, error));

	if (recorded)
		capture->status = status;
	flight_server_free(&server);
	spool_destroy(&spool);
	return recorded;
}
