#include "capture/flight.h"

#include <inttypes.h>

#include <support/util.h>

#include "capture/command.h"
#include "capture/pmu/source.h"
#include "capture/pmu/tracer.h"
#include "capture/pmu/trigger.h"

enum {
	KIB = 1024,
};

/* A thread may stay on one CPU, so each CPU's ring is rounded up to hold the whole buffer. */
static uint64_t wanted_ring(const struct capture *capture)
{
	return MIN(2 * capture->buffer_bytes - 1, MIN(pmu_memory_per_cpu(), TRACER_MAX_BUFFER));
}

static void announce(const struct flight *flight)
{
	const struct capture *capture = flight->capture;
	const uint64_t granted = tracer_buffer_bytes(flight->tracer);

	if (tracer_passed_over(flight->tracer))
		fprintf(capture->notes, "btplug: %s\n", tracer_passed_over(flight->tracer));
	fprintf(capture->notes, "btplug: recording with %s, which this machine has\n",
		tracer_name(flight->tracer));
	if (granted < capture->buffer_bytes)
		fprintf(capture->notes, "btplug: each CPU keeps only %" PRIu64 " KiB; %s\n",
			granted / KIB,
			2 * granted > wanted_ring(capture)
				? "the limits are 1 GiB, and an eighth of the memory for all CPUs"
				: "to lock more, raise `ulimit -l` or kernel.perf_event_mlock_kb");
}

bool flight_start(struct flight *flight, struct capture *capture, struct process *process,
		  struct bt_error *error)
{
	const struct tracer_options options = { process->pid, wanted_ring(capture),
						.follows_children = true };

	*flight = (struct flight){ capture, process, .is_over = false };
	/* The trigger's rings come first, because the tracer takes what can still be locked. */
	if (capture->trigger) {
		flight->trigger = trigger_start(process->pid, capture->trigger,
						capture->trigger_count, &flight->has_failed, error);
		if (!flight->trigger)
			return false;
	}
	flight->tracer = tracer_start(&options, error);
	if (!flight->tracer)
		return false;
	capture->has_samples = tracer_has_samples(flight->tracer);
	announce(flight);
	return true;
}

static bool write_until(const struct flight *flight, struct breakpoint_hit *end, int fd,
			struct bt_error *error)
{
	const struct capture *capture = flight->capture;
	struct bt_error why;

	if (!tracer_write_latest(flight->tracer, capture->buffer_bytes, end, fd, error))
		return false;
	if (!capture->skips_cache && !tracer_cache_binaries(flight->tracer, &why))
		capture_note_cache_failure(capture, &why);
	if (end && end->is_missing)
		fprintf(capture->notes,
			"btplug: the processor dropped some trace, so the history ends shortly before that call\n");
	return true;
}

static bool write_history(const void *flight, int fd, struct bt_error *error)
{
	return write_until(flight, NULL, fd, error);
}

static bool write_up_to_trigger(const void *context, int fd, struct bt_error *error)
{
	const struct flight *flight = context;
	struct breakpoint_hit hit = trigger_status(flight->trigger)->hit;

	return write_until(flight, &hit, fd, error);
}

static void take_snapshot(const struct flight *flight)
{
	struct bt_error error;

	if (flight->is_over)
		bt_fail(&error, "the trigger has ended the recording");
	else if (capture_save_snapshot(flight->capture, write_history, flight, &error))
		return;
	fprintf(flight->capture->notes, "btplug: no snapshot: %s\n", error.message);
}

static void end_at_trigger(struct flight *flight)
{
	const uint64_t lost = trigger_status(flight->trigger)->lost_records;

	/* Stop first: the program runs on, and its trace overwrites what led up to the call. */
	tracer_stop(flight->tracer);
	trigger_stop(flight->trigger);
	flight->is_over = true;
	if (flight->has_failed)
		return;
	if (lost)
		fprintf(flight->capture->notes,
			"btplug: the kernel dropped %" PRIu64 " reports of calls, so the recording "
			"may end at another call than the one asked for\n",
			lost);
	flight->has_failed = !capture_save_trigger(flight->capture, write_up_to_trigger, flight,
						   &flight->failure);
}

static void poll_trigger(struct flight *flight)
{
	const struct trigger_status *status = trigger_status(flight->trigger);
	const uint64_t breakpoints = status->breakpoints;

	flight->has_failed = !trigger_poll(flight->trigger, &flight->failure);
	flight->capture->has_found_trigger = status->breakpoints > 0;
	flight->capture->trigger_calls = status->calls;
	if (flight->has_failed)
		capture_tell_failure(flight->capture, &flight->failure);
	if (status->has_fired || flight->has_failed)
		end_at_trigger(flight);
	if (status->breakpoints > breakpoints && !flight->is_following &&
	    !flight->has_told_of_late_breakpoint) {
		fprintf(flight->capture->notes,
			"btplug: a running process has mapped %s; calls in the moment before its "
			"breakpoint was set are not counted\n",
			flight->capture->trigger);
		flight->has_told_of_late_breakpoint = true;
	}
	flight->is_following &= !status->breakpoints && !flight->is_over;
}

static void serve(struct flight *flight)
{
	if (flight->trigger && !flight->is_over)
		poll_trigger(flight);
	if (!flight->is_over)
		tracer_drain(flight->tracer);
}

static void on_status(void *context, pid_t tid, int status)
{
	struct flight *flight = context;

	serve(flight);
	command_resume(tid, status, flight->is_following);
}

/* Returns false when there is nothing more to wait for. */
static bool wait_once(struct flight *flight)
{
	const int fds[PROCESS_MAX_FDS] = { tracer_descriptor(flight->tracer),
					   flight->trigger ? trigger_descriptor(flight->trigger)
							   : -1 };
	const enum process_event event =
		process_wait(flight->process, fds, flight->is_over ? 0 : ARRAY_SIZE(fds));

	serve(flight);
	if (event == PROCESS_SNAPSHOT)
		take_snapshot(flight);
	return event != PROCESS_ENDED && event != PROCESS_INTERRUPTED &&
	       (flight->process->is_child || !flight->is_over);
}

bool flight_record(struct flight *flight, struct bt_error *error)
{
	struct process *process = flight->process;

	process->takes_snapshots = true;
	process->on_status = on_status;
	process->context = flight;
	if (flight->trigger && !trigger_status(flight->trigger)->breakpoints)
		flight->is_following = command_follow(process);
	else
		command_run(process);
	while (wait_once(flight))
		continue;
	if (flight->has_failed) {
		*error = flight->failure;
		return false;
	}
	tracer_stop(flight->tracer);
	return flight->is_over ||
	       atomic_file_write(&flight->capture->output, write_history, flight, error);
}

void flight_free(struct flight *flight)
{
	tracer_free(flight->tracer);
	trigger_free(flight->trigger);
}
