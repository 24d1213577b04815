/* The commands that start, stop, limit and save a live history, and return to its process. */
#ifndef GDB_COMMANDS_RECORD_H
#define GDB_COMMANDS_RECORD_H

#include "gdb/session/call.h"

extern const struct command start_command, stop_command, save_command, buffer_command, live_command;

/* Script lines that restore displaced-stepping, if recording in hardware has turned it off. */
#define RESTORE_STEPPING                                                                           \
	"if $_btplug_holds_stepping\n"                                                             \
	"eval \"set displaced-stepping %s\", $_btplug_stepping\n"                                  \
	"set $_btplug_holds_stepping = 0x0\nend\n"

#endif
