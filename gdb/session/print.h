/* Lines about branches, as GDB's commands print them outside a table. */
#ifndef GDB_SESSION_PRINT_H
#define GDB_SESSION_PRINT_H

#include "gdb/session/call.h"

/* Prints a line and empties it. Names stay text, whatever they hold. False if GDB has given up. */
bool print_line(const struct call *call, struct text *line);

void text_add_address(struct text *text, const struct bt_space *space, uint64_t address);

/* "main+0x2f -> classify, call" */
void text_add_branch(struct text *text, const struct bt_space *space, uint64_t from, uint64_t to,
		     enum bt_kind kind);

#endif
