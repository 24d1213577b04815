/*
 * Takes GDB into a replay, to another position in it, and out again. The module cannot call into
 * GDB, so these functions append GDB commands to the reply's follow-up script.
 *
 * The scripts keep their state in convenience variables: $_btplug_inferior is the replay's
 * inferior, or 0; $_btplug_home is the inferior to return to, or 0 if the replay did not need one
 * of its own; $_btplug_spare is an ended replay's inferior that has yet to be removed; and
 * $_btplug_is_home is set while the catchpoint at the end of a live history returns to the
 * process.
 */
#ifndef GDB_COMMANDS_REPLAY_MODE_H
#define GDB_COMMANDS_REPLAY_MODE_H

#include "gdb/session/call.h"

#include <btplug/index.h>

extern const struct command connect_command, catch_hook, remove_spare_hook;

/*
 * Goes to a position. Starts a replay if there is none, or if the position is in another process.
 */
enum status replay_goto(const struct call *call, struct bt_position position);

/* Selects the replay's inferior, which must exist. */
void replay_select_inferior(struct text *followup);

/* Ends the replay and restores the user's settings and inferior. Does nothing outside a replay. */
void replay_exit(const struct call *call);

/*
 * Restores scheduler-locking and exec-direction, which GDB accepts only while it is connected.
 * Call this before GDB disconnects. Does nothing outside a replay.
 */
void replay_restore_locking(const struct call *call);

/* Call this after a change of inferior. Only the replay's inferior gets the replay's settings. */
void replay_switch_settings(const struct call *call);

/* Opens the values again if the live process has been written to, or says why they are gone. */
void replay_renew_values(const struct call *call);

/* Call this after a stop in the replay, to update GDB's settings and its list of libraries. */
void replay_refresh(const struct call *call);

#endif
