/* btrace-load. */
#ifndef GDB_LOAD_H
#define GDB_LOAD_H

#include "gdb/session.h"

void load_describe(struct text *help);
enum status load_run(struct call *call);

#endif
