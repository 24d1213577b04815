#include "capture/hardware.h"

#include "capture/command.h"
#include "capture/flight.h"
#include "capture/perf_record.h"
#include "capture/pmu/source.h"
#include "capture/process_end.h"

static bool is_present(struct bt_error *error)
{
	for (enum pmu_kind kind = 0; kind < PMU_KINDS; kind++)
		if (pmu_is_present(kind))
			return true;
	return bt_fail(error, PMU_NONE);
}

static enum hardware_outcome record_whole_run(struct capture *capture, struct process *process,
					      struct bt_error *error)
{
	struct perf_record perf;

	if (!perf_record_start(&perf, capture, process->pid, error))
		return HARDWARE_UNAVAILABLE;
	if (*perf.passed_over.message)
		fprintf(capture->notes, "btplug: %s\n", perf.passed_over.message);
	fprintf(capture->notes, "btplug: recording with %s, which this machine has, through perf\n",
		pmu_name(perf.kind));
	process->takes_snapshots = !process->is_child;
	command_run(process);
	for (enum process_event event = PROCESS_ACTIVITY;
	     event != PROCESS_ENDED && event != PROCESS_INTERRUPTED;) {
		event = process_wait(process, NULL, 0);
		if (event == PROCESS_SNAPSHOT)
			fprintf(capture->notes, "btplug: no snapshot: snapshots need --buffer\n");
	}
	return perf_record_finish(&perf, capture, error) ? HARDWARE_RECORDED : HARDWARE_FAILED;
}

static enum hardware_outcome record_latest(struct capture *capture, struct process *process,
					   struct bt_error *error)
{
	struct flight flight;
	enum hardware_outcome outcome = HARDWARE_UNAVAILABLE;

	if (flight_start(&flight, capture, process, error))
		outcome = flight_record(&flight, error) ? HARDWARE_RECORDED : HARDWARE_FAILED;
	else if (flight.has_failed)
		outcome = HARDWARE_FAILED;
	flight_free(&flight);
	return outcome;
}

enum hardware_outcome hardware_record(struct capture *capture, struct bt_error *error)
{
	enum hardware_outcome outcome = HARDWARE_FAILED;
	struct process process;

	if (!is_present(error))
		return HARDWARE_UNAVAILABLE;
	if (capture->pid ? process_watch(&process, capture->pid, error)
			 : command_start(&process, capture, error))
		outcome = (capture->buffer_bytes ? record_latest
						 : record_whole_run)(capture, &process, error);
	if (outcome == HARDWARE_RECORDED && process.is_child && !capture->is_triggered &&
	    !process_end_store(capture, &process, error))
		outcome = HARDWARE_FAILED;
	if (outcome == HARDWARE_RECORDED) {
		capture->status = process.status;
		capture->killed_by = process.killed_by;
	}
	process_close(&process);
	return outcome;
}

const char *hardware_probe(struct capture *capture, struct bt_error *why_none)
{
	struct perf_record perf;
	struct process process;
	bool works;

	if (!is_present(why_none))
		return NULL;
	works = command_start(&process, capture, why_none) &&
		perf_record_start(&perf, capture, process.pid, why_none);
	process_close(&process);
	if (works)
		perf_record_cancel(&perf);
	atomic_file_discard(&capture->output);
	return works ? pmu_name(perf.kind) : NULL;
}
