/* btrace-hit: prints the branches that led to the current stop, and how common that path is. */
#ifndef GDB_COMMANDS_HIT_H
#define GDB_COMMANDS_HIT_H

#include "gdb/session/call.h"
#include "gdb/stats/path_counts.h"

enum {
	DEFAULT_PATH_BRANCHES = 3
};

extern const struct command hit_command;

/* The row of an option table for -n, which btrace-break passes on to btrace-hit. */
#define PATH_LENGTH_OPTION(type, member)                                                           \
	{                                                                                          \
		"-n", NULL, "N", "the number of branches in a path",                               \
			OPTION_NUMBER(type, member, 1, MAX_PATH_BRANCHES)                          \
	}

#endif
