/* btrace-load: opens the recording that the other commands show. */
#ifndef GDB_COMMANDS_LOAD_H
#define GDB_COMMANDS_LOAD_H

#include "gdb/session/call.h"

void load_describe(struct text *help);
enum status load_run(struct call *call);

#endif
