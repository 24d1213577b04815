/*
 * Takes GDB into a replay, to another place in it, and out again. The module
 * cannot act on GDB, so all of these work through the command's sequel.
 */
#ifndef GDB_TRAVEL_H
#define GDB_TRAVEL_H

#include "gdb/session.h"

/* GDB holds on to an inferior while it reports a stop there, so that one is removed later, by these
 * lines. */
#define REMOVE_SPARE                                                                               \
	"if $_btplug_spare\nremove-inferiors $_btplug_spare\n" IN_C(                               \
		"set $_btplug_spare = 0x0\n") "end\n"

extern const struct command connect_command, catch_hook;

/* Enters a replay if need be, also one of another process. */
enum status travel_to(const struct call *call, struct bt_position position);

/* Selects the replay's inferior. There must be one. */
void travel_select(struct text *sequel);

/* These do nothing outside a replay. */
void travel_leave(const struct call *call);

/* Gives back the settings that only a connected GDB accepts, before it disconnects by itself. */
void travel_unlock(const struct call *call);

/* After a change of inferior: any but the replay's has the user's settings for data. */
void travel_follow(const struct call *call);

/* After a stop: brings GDB's settings and its list of libraries up to date. */
void travel_catch_up(const struct call *call);

#endif
