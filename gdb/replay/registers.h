/*
 * The registers in the remote protocol. Their order is GDB's default for x86-64 Linux, so a GDB
 * that cannot parse the target description gets all of them but the upper halves of ymm.
 */
#ifndef GDB_REPLAY_REGISTERS_H
#define GDB_REPLAY_REGISTERS_H

#include "gdb/replay/frames.h"
#include "plugin/text/text.h"

#include <btplug/values.h>

/* A reply must have the same size throughout a connection. */
enum register_set {
	REGISTERS_GENERAL, /* up to the PC */
	REGISTERS_DEFAULT,
	REGISTERS_DESCRIBED, /* all that registers_describe lists */
};

/* Appends the target description, which is XML. */
void registers_describe(struct text *xml);

/* These append the reply to a g packet. What is not known is marked as unavailable. */
void registers_add_recorded(struct text *reply, enum register_set set,
			    const struct bt_registers *registers);
void registers_add_fake(struct text *reply, enum register_set set, struct registers registers);

#endif
