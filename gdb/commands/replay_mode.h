/*
 * Takes GDB into a replay, to another place in it, and out again. The module
 * cannot act on GDB, so all of these work through the command's sequel.
 */
#ifndef GDB_COMMANDS_REPLAY_MODE_H
#define GDB_COMMANDS_REPLAY_MODE_H

#include "gdb/session/call.h"

#include <btplug/index.h>

extern const struct command connect_command, catch_hook, remove_spare_hook;

/* Enters a replay if need be, also one of another process. */
enum status replay_goto(const struct call *call, struct bt_position position);

/* Selects the replay's inferior. There must be one. */
void replay_select_inferior(struct text *followup);

/* These do nothing outside a replay. */
void replay_exit(const struct call *call);

/* GDB 13 takes what the stub can do to hold for vgdb too, and would hang. "off" or "auto". */
void replay_set_reverse_packets(struct text *followup, const char *value);

/* Gives back the settings that only a connected GDB accepts, before it disconnects by itself. */
void replay_restore_locking(const struct call *call);

/* After a change of inferior: any but the replay's has the user's settings for data. */
void replay_switch_settings(const struct call *call);

/* After a stop: brings GDB's settings and its list of libraries up to date. */
void replay_refresh(const struct call *call);

#endif
