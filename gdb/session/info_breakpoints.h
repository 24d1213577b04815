/* Reads GDB's breakpoints by parsing the output of "info breakpoints". */
#ifndef GDB_SESSION_INFO_BREAKPOINTS_H
#define GDB_SESSION_INFO_BREAKPOINTS_H

#include "gdb/session/call.h"

struct breakpoint_location {
	uint32_t number; /* from 1 if the breakpoint has several locations, else 0 */
	uint64_t address;
	uint64_t inferior; /* 0 if GDB has only one inferior */
	struct text what;
};

struct breakpoint {
	uint32_t number;
	bool is_code; /* false for a watchpoint, catchpoint or dprintf */
	bool is_watchpoint;
	bool is_hardware; /* GDB leaves it to the target, and does not single-step for it */
	bool watches_reads;
	bool is_enabled;
	bool matches_type; /* it is a catchpoint for exceptions of some types only */
	uint64_t inferior; /* of a watchpoint; 0 if GDB has only one inferior */
	uint64_t hits;
	struct text what;
	struct text condition;
	struct text commands; /* one per line */
	VEC(struct breakpoint_location) locations;
};

typedef VEC(struct breakpoint) breakpoint_list;

/* Fills an empty list. Returns false after reporting an error, or if the command was cancelled. */
bool breakpoints_query(const struct call *call, breakpoint_list *list);
void breakpoints_free(breakpoint_list *list);

/* Returns NULL if there is no breakpoint with that number. */
struct breakpoint *breakpoints_find(const breakpoint_list *list, uint64_t number);

#endif
