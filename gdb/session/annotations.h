/*
 * What btrace-break has added to the commands of breakpoints. The module remembers this so that
 * it can add an annotation again after the user has replaced a breakpoint's commands.
 */
#ifndef GDB_SESSION_ANNOTATIONS_H
#define GDB_SESSION_ANNOTATIONS_H

#include <support/vec.h>

#include <stdint.h>

struct annotation {
	uint32_t number;   /* of the breakpoint */
	uint32_t branches; /* the value of -n */
	bool continues;    /* --continue */
};

struct annotations {
	VEC(struct annotation) list;
	/* For the breakpoint that GDB is about to create. Its number is the highest one so far. */
	struct annotation next;
};

#endif
