/*
 * Runs or watches the process that is being recorded. Statuses are a shell's: 128 + N for signal N.
 */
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
 * Blocks the signals that would end the caller, so that a recording is always completed. While the
 * caller waits for a child, they are forwarded to it. At other times they stay pending.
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
	/* If not NULL, process_run calls this for SIGUSR2 and does not forward that signal. */
	void (*on_snapshot)(void *context);
	void *context;
	/* Puts the child in a session of its own, where the terminal's signals do not reach it. */
	bool is_helper;
};

/*
 * Runs the words of prefix followed by those of command; both end with NULL.
 * Returns the status, or -1 if no process could be made.
 */
int process_run(const char *const prefix[], const char *const command[],
		const struct process_options *options, struct bt_error *error);

/* A child, or another process that is only watched. process_close frees it. */
struct process {
	pid_t pid;
	bool is_child;
	int gate;    /* the pipe on which a child waits before exec; -1 once it is released */
	int signals; /* a signalfd */
	int exit_fd; /* a pidfd of a watched process, or -1 */
	bool takes_snapshots; /* SIGUSR2 is reported, not forwarded */
	/* If not NULL, gets every wait status, including those of threads under ptrace. */
	void (*on_status)(void *context, pid_t tid, int status);
	void *context;
	bool has_ended;
	int status; /* of a child that has ended */
	int killed_by;
};

/* Forks a child that waits for process_release before it runs `argv`. */
bool process_fork(struct process *process, const char *const argv[],
		  const struct process_options *options, struct bt_error *error);
void process_release(struct process *process);

/* Watches a running process, given its id or that of any of its threads. */
bool process_watch(struct process *process, pid_t pid, struct bt_error *error);

enum process_event {
	PROCESS_ENDED,
	PROCESS_INTERRUPTED, /* the caller got a signal to end, and the process is only watched */
	PROCESS_SNAPSHOT,    /* the caller got SIGUSR2 */
	PROCESS_ACTIVITY,    /* a descriptor may be readable */
};

enum {
	PROCESS_MAX_FDS = 2
};

/* Waits for the process or for any of `count` descriptors, and forwards signals to a child. */
enum process_event process_wait(struct process *process, const int fds[], size_t count);

/* Notes a wait status that the caller has collected itself. */
void process_note_status(struct process *process, int status);

/* Kills a child that has not ended. A watched process is left alone. */
void process_close(struct process *process);

#endif
