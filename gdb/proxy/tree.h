/* The processes that GDB debugs through the proxy, and the proxy's connection to GDB. */
#ifndef GDB_PROXY_TREE_H
#define GDB_PROXY_TREE_H

#include "gdb/proxy/process.h"
#include "gdb/replay/rsp.h"

#include <pthread.h>

/* In a thread id of the remote protocol, 0 stands for any and -1 for all. */
struct thread_id {
	int64_t pid;
	int64_t tid;
};

struct process_tree {
	struct rsp_connection rsp;
	int cancel; /* an eventfd that ends the proxy's thread */
	VEC(struct live_process *) processes;
	pthread_mutex_t lock; /* held to change `processes`, and by other threads to read it */
	pid_t selected;       /* by Hg or by the last stop; most packets are for this process */
	pid_t last_stopped;
	_Atomic bool
		repeats_stop; /* the next resume is to report the last stop's signal, and no more */
	struct thread_id resumed; /* selected by Hc */
	/* GDB's latest packets of these kinds, which every new program has to be sent. */
	struct text pass_signals;
	struct text catch_syscalls;
};

/* Takes ownership of a process. Returns false, having freed it, on allocation failure. */
bool tree_add(struct process_tree *tree, struct live_process *process);

/* Also removes a child that GDB has not been told of. */
void tree_remove(struct process_tree *tree, struct live_process *process);
void tree_clear(struct process_tree *tree);

/* Returns the process with that pid, or NULL. */
struct live_process *tree_find(const struct process_tree *tree, int64_t pid);

/* Parses "pPID.TID", "pPID" or "TID", and advances past it. A missing part is 0. */
struct thread_id thread_id_take(const char **text);
void thread_id_add(struct text *text, pid_t pid, uint32_t tid);

/* Makes GDB print a line while it waits for a stop. */
void tree_tell(struct process_tree *tree, const char *line);

#endif
