/*
 * The processes of a recording, with their command lines and how they ended. Only btplug record
 * stores them. In hardware it knows only the command's own process, and not which thread took a
 * signal.
 */
#ifndef BTPLUG_PROCESSES_H
#define BTPLUG_PROCESSES_H

#include <btplug/perfdata.h>
#include <btplug/recording.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_process {
	struct bt_perf_process facts;
	const char *command; /* that of its last exec, or else its parent's; it may be cut short */
	const char *detail;  /* why it was not recorded or the recorder failed; or "" */
};

/* Returns the processes in the order of their start, and NULL past the last. */
const struct bt_process *bt_recording_process(const struct bt_recording *recording, size_t index);

/*
 * Returns the process that a signal ended, given the thread that took the signal, or NULL. That
 * includes a process that a debugger holds at its crash, whose end is BT_PROCESS_STOPPED.
 */
const struct bt_process *bt_recording_killed_process(const struct bt_recording *recording,
						     int32_t tid);

/*
 * Whether a signal means a fault or an abort, and not a request to end such as SIGPIPE or SIGTERM.
 */
bool bt_signal_is_crash(int signal);

#ifdef __cplusplus
}
#endif

#endif
