/* Helpers for the lines that GDB commands print outside tables. */
#ifndef GDB_SESSION_PRINT_H
#define GDB_SESSION_PRINT_H

#include "gdb/session/call.h"
#include "plugin/view/place_text.h"

/*
 * Prints a line with control characters escaped, and clears it. Returns false if the command was
 * cancelled.
 */
bool print_line(const struct call *call, struct text *line);

/* Appends a branch in the form "main+0x2f -> classify, call". */
void text_add_branch(struct text *text, const struct bt_space *space, uint64_t from, uint64_t to,
		     enum bt_kind kind);

#endif
