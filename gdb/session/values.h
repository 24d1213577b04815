/* Opens the registers and memory that the shown history has for a process. */
#ifndef GDB_SESSION_VALUES_H
#define GDB_SESSION_VALUES_H

#include "gdb/session/call.h"

#include <btplug/values.h>

/* Returns whether values were recorded for the process at a position. */
bool values_are_recorded(const struct call *call, struct bt_position position);

/*
 * Returns the values of the process at a position, for the caller to free. Returns NULL if none
 * were recorded, or after reporting why they are unusable. The index must exist.
 */
struct bt_values *values_open(const struct call *call, struct bt_position position);

#endif
