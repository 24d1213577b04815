/* btrace-hit: prints the branches that led to the current stop, and how common that path is. */
#ifndef GDB_COMMANDS_HIT_H
#define GDB_COMMANDS_HIT_H

#include "gdb/session/call.h"

enum {
	DEFAULT_PATH_BRANCHES = 3
};

extern const struct command hit_command;

/* Takes "-n N" from the front of the words at `*next`, if it is there. False if N is wrong. */
bool take_way_length(const struct call *call, size_t *next, uint32_t *length);

#endif
