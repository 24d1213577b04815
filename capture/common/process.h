/* Runs the command that is being recorded. Statuses are a shell's: 128 + N for signal N. */
#ifndef CAPTURE_COMMON_PROCESS_H
#define CAPTURE_COMMON_PROCESS_H

#include <limits.h>
#include <signal.h>

#include <btplug/error.h>

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

/* The signal handling that the caller inherited, which its children inherit in turn. */
struct signal_state {
	sigset_t mask;
	struct sigaction on_child;
};

/*
 * Blocks the signals that would end the caller, so that a recording is always completed.
 * process_run forwards them to its child. At other times they stay pending.
 */
void process_hold_signals(struct signal_state *saved);

/* Returns 0 if a shell could run name. Otherwise sets error and returns the shell's status. */
int process_check_program(const char *name, struct bt_error *error);

/* Does the same, and gives the path of the file that the shell would run. */
int process_find_program(const char *name, char path[PATH_MAX], struct bt_error *error);

struct process_options {
	const struct signal_state *signals;
	int messages_fd; /* if not -1, takes the child's output, and the child gets no input */
	int *killed_by;  /* if not NULL, gets the signal that ended the child, or 0 */
};

/*
 * Runs the words of prefix followed by those of command; both end with NULL.
 * Returns the status, or -1 if no process could be made.
 */
int process_run(const char *const prefix[], const char *const command[],
		const struct process_options *options, struct bt_error *error);

#endif
