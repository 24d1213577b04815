/*
 * The flight recorder in hardware. A tracer keeps the latest history of a process and its
 * children in memory. That history is written at SIGUSR2, at the trigger, or at the end.
 */
#ifndef CAPTURE_FLIGHT_H
#define CAPTURE_FLIGHT_H

#include "capture/common/capture.h"

struct flight {
	struct capture *capture;
	struct process *process;
	struct tracer *tracer;
	struct trigger *trigger; /* NULL without one */
	bool is_over;            /* the trigger has ended the recording, or has failed */
	bool is_following;       /* the command stops at each system call; see command_follow */
	bool has_told_of_late_breakpoint;
	bool has_failed;
	struct bt_error failure;
};

/*
 * Attaches to a process that has not been let run yet. Call flight_free even on failure. A failure
 * sets `has_failed` if the trigger has been refused.
 */
bool flight_start(struct flight *flight, struct capture *capture, struct process *process,
		  struct bt_error *error);

/* Lets a child run to its end. A watched process is recorded until a signal or the trigger. */
bool flight_record(struct flight *flight, struct bt_error *error);

void flight_free(struct flight *flight);

#endif
