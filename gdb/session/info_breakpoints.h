/* GDB's breakpoints, as "info breakpoints" lists them. */
#ifndef GDB_SESSION_INFO_BREAKPOINTS_H
#define GDB_SESSION_INFO_BREAKPOINTS_H

#include "gdb/session/call.h"

struct breakpoint_location {
	uint32_t number; /* from 1 if the breakpoint has several; else 0 */
	uint64_t address;
	uint64_t inferior; /* 0 if GDB has only one */
	struct text what;
};

struct breakpoint {
	uint32_t number;
	bool is_code; /* and no watchpoint, catchpoint or dprintf */
	bool is_enabled;
	uint64_t hits;
	struct text what;
	struct text commands; /* a line each */
	VEC(struct breakpoint_location) locations;
};

typedef VEC(struct breakpoint) breakpoint_list;

/* Adds to an empty list. False after telling why, or if GDB has given the command up. */
bool breakpoints_query(const struct call *call, breakpoint_list *list);
void breakpoints_free(breakpoint_list *list);

/* NULL if there is none. */
struct breakpoint *breakpoints_find(const breakpoint_list *list, uint64_t number);

#endif
