/*
 * The hooks that run before one of GDB's commands moves in a replay. They tell the stub which
 * command it is, because the remote protocol only says "step" or "continue".
 */
#ifndef GDB_COMMANDS_MOTION_H
#define GDB_COMMANDS_MOTION_H

#include "gdb/replay/replay.h"
#include "gdb/session/call.h"

extern const struct command motion_hook, line_hook, finish_hook, return_hook;

/* Appends the lines by which a hook announces its command. */
void motion_add_hook_lines(struct text *script, enum motion motion);

#endif
