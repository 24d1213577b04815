/*
 * Files without a name, which GDB opens through /proc/self/fd. They leave nothing on disk, even if
 * GDB is killed.
 */
#ifndef GDB_BRIDGE_ANON_FILE_H
#define GDB_BRIDGE_ANON_FILE_H

#include "plugin/text/text.h"

/* Each returns an O_PATH descriptor for the FIFO or the bound socket, or -1 with errno set. */
int anon_fifo(void);
int anon_socket_bind(int socket);

/* Atomically makes `fd` refer to a new file that holds `text`. Returns false on failure. */
bool anon_file_replace(int fd, struct text *text);

#endif
