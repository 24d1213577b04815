/* btrace-load. */
#ifndef GDB_LOAD_H
#define GDB_LOAD_H

#include "gdb/session.h"

void load_describe(struct text *help);
enum status load_run(struct call *call);

/*
 * Offers a history the files that GDB has, in the output of "info target", for
 * binaries that are not where they were recorded.
 */
void load_offer_files(struct session *session, struct history *history, const char *target);

#endif
