#include "capture/software/software.h"

#include <string.h>

#include "capture/software/launch.h"
#include "capture/software/spool_to_perf.h"

static void note_line(void *notes, const char *line)
{
	fprintf(notes, "btplug: recorder: %s\n", line);
}

/* If a process did not finish, Valgrind may have given up, and any line may say why. */
static void relay_log(const struct spool *spool, FILE *notes)
{
	const int32_t unfinished = spool->header->unfinished;

	recorder_relay_log(spool, unfinished > 0, note_line, notes);
	if (unfinished > 0 && spool->entry_count > 0)
		fprintf(notes,
			"btplug: the history of %d %s cut short: killed, failed or still running\n",
			unfinished, unfinished == 1 ? "process is" : "processes is");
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
	const int status = recorder_launch_init(&call, spool, NULL, error)
				   ? process_run(call.words, capture->command, &options, error)
				   : -1;

	/* This stops the recording of processes that outlive the command. */
	spool->header->closed = 1;
	if (status < 0 || !spool_collect(spool, error))
		return false;
	relay_log(spool, capture->notes);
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
