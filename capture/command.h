/*
 * Starts the command that a hardware source records, as a child of btplug, and stops it until the
 * source has attached. The command therefore has its own environment, signals and core file.
 *
 * The command is stopped with ptrace, at its first instruction. Where ptrace is forbidden, or
 * would cost the program its setuid privileges, the command waits before exec instead.
 */
#ifndef CAPTURE_COMMAND_H
#define CAPTURE_COMMAND_H

#include "capture/common/capture.h"

/* If exec fails, this sets the capture's status. Call process_close even on failure. */
bool command_start(struct process *process, struct capture *capture, struct bt_error *error);

/* Lets the command run freely. Does nothing to a process that is only watched. */
void command_run(struct process *process);

/*
 * Lets the command run, but stops it and its descendants at every system call, so that a
 * breakpoint can be set in newly mapped code before that code runs. Pass each wait status to
 * command_resume. Returns false, and runs the command freely, if ptrace cannot be used.
 */
bool command_follow(struct process *process);

/* Resumes a thread that has stopped. Unless `keeps_following`, the thread is let go for good. */
void command_resume(pid_t tid, int status, bool keeps_following);

#endif
