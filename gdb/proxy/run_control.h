/*
 * Resumes the processes of a tree, and turns what they report into GDB's stop replies. GDB is in
 * all-stop mode: once a process has an event, the others are halted, and any events that they have
 * by then are kept for later.
 */
#ifndef GDB_PROXY_RUN_CONTROL_H
#define GDB_PROXY_RUN_CONTROL_H

#include "gdb/proxy/tree.h"

#define REVERSAL_SIGNAL "2c" /* SIGPRIO in GDB's numbering, which Linux does not have */

/*
 * Waits for the first stop of a new process, and adds the process to the tree. Returns it or NULL.
 */
struct live_process *run_control_adopt(struct process_tree *tree, int link);

/*
 * Carries out the actions of a vCont packet, such as ";s:p1.2;c:p1.-1", and waits for the next
 * stop. May close the connection to GDB instead of giving a reply.
 */
void run_control_resume(struct process_tree *tree, const char *actions, struct text *reply);

/* Appends a stop reply for the thread in which a process last stopped. */
void run_control_add_stop(struct text *reply, const char *start,
			  const struct live_process *process);

#endif
