/*
 * Takes GDB into a replay, to another place in it, and out again. The module
 * cannot act on GDB, so all of these work through the command's sequel.
 */
#ifndef GDB_COMMANDS_REPLAY_MODE_H
#define GDB_COMMANDS_REPLAY_MODE_H

#include "gdb/session/session.h"

extern const struct command connect_command, catch_hook, tidy_hook;

/* Enters a replay if need be, also one of another process. */
enum status travel_to(const struct call *call, struct bt_position position);

/* Selects the replay's inferior. There must be one. */
void travel_select(struct text *sequel);

/* These do nothing outside a replay. */
void travel_leave(const struct call *call);

/* GDB 13 takes what the stub can do to hold for vgdb too, and would hang. "off" or "auto". */
void travel_set_reverse_packets(struct text *sequel, const char *value);

/* Gives back the settings that only a connected GDB accepts, before it disconnects by itself. */
void travel_unlock(const struct call *call);

/* After a change of inferior: any but the replay's has the user's settings for data. */
void travel_follow(const struct call *call);

/* After a stop: brings GDB's settings and its list of libraries up to date. */
void travel_catch_up(const struct call *call);

#endif
