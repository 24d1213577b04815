/*
 * Files without a name, which GDB reaches by way of /proc/self/fd. Nothing is
 * left behind, however GDB ends.
 */
#ifndef GDB_BRIDGE_ANON_FILE_H
#define GDB_BRIDGE_ANON_FILE_H

#include "plugin/text/text.h"

/* These give a descriptor that serves as a path only, or -1 and errno. */
int anon_fifo(void);
int anon_socket_bind(int socket);

/* Makes `fd` an unnamed file that holds a text. */
bool anon_file_replace(int fd, struct text *text);

#endif
