/*
 * Answers GDB's packets. The proxy answers those about the process tree itself, and passes the
 * others to the gdbserver of one process, which knows only of threads.
 */
#ifndef GDB_PROXY_PACKETS_H
#define GDB_PROXY_PACKETS_H

#include "gdb/proxy/tree.h"

/* `packet` ends with a NUL that `size` does not count, and may contain others. */
void packets_answer(struct process_tree *tree, const char *packet, size_t size);

#endif
