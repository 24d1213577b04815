/* The commands of live debugging. */
#ifndef GDB_COMMANDS_LIVE_COMMANDS_H
#define GDB_COMMANDS_LIVE_COMMANDS_H

#include "gdb/session/session.h"

/* run.c */
extern const struct command run_command, launch_command, ended_hook;

/* control.c */
extern const struct command start_command, stop_command, save_command, buffer_command, live_command;

/* annotate.c */
extern const struct command break_command, annotate_new_command, commands_hook;

/* hit.c */
extern const struct command hit_command;

/* table.c */
extern const struct command breakpoints_command;

enum {
	DEFAULT_WAY_BRANCHES = 3,
	DEFAULT_SOFTWARE_BUFFER = 32 << 20,
};

/* Lines that give back the setting that recording in hardware has changed, if it has. */
#define RESTORE_STEPPING                                                                           \
	"if $_btplug_holds_stepping\n"                                                             \
	"eval \"set displaced-stepping %s\", $_btplug_stepping\n"                                  \
	"set $_btplug_holds_stepping = 0x0\nend\n"

/* Takes "-n N" from the front of the words at `*next`, if it is there. False if N is wrong. */
bool take_way_length(const struct call *call, size_t *next, uint32_t *length);

#endif
