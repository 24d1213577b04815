/*
 * The remote target of btrace-run under the software recorder. Valgrind's gdbserver knows one
 * process and one program. The proxy sits between GDB and the gdbservers of a process tree, and
 * reports forks and execs, so that GDB follows them as its settings say. The proxy has a thread of
 * its own, and serves one connection.
 */
#ifndef GDB_PROXY_PROXY_H
#define GDB_PROXY_PROXY_H

#include <stdbool.h>
#include <sys/types.h>

struct proxy;

/*
 * Takes ownership of the link to a recorder that has reached its first stop. Returns NULL with
 * errno set on failure.
 */
struct proxy *proxy_start(int link);

/* Disconnects GDB and the processes, which run on. This and the next function accept NULL. */
void proxy_free(struct proxy *proxy);

/* Returns whether GDB still debugs that process, or for a `pid` of 0 any process. */
bool proxy_has_process(struct proxy *proxy, pid_t pid);

/* Makes the next resume stop at once, without running anything. `proxy` must not be NULL. */
void proxy_repeat_stop(struct proxy *proxy);

/* Returns the N in /proc/self/fd/N, to which GDB connects. `proxy` must not be NULL. */
int proxy_socket(const struct proxy *proxy);

#endif
