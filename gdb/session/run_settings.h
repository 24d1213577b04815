/* Reads the settings of GDB with which its run command would start a program. */
#ifndef GDB_SESSION_RUN_SETTINGS_H
#define GDB_SESSION_RUN_SETTINGS_H

#include "capture/software/debuggee.h"
#include "gdb/session/call.h"

/* Zero-initialize before use. */
struct run_settings {
	struct debuggee_options options; /* points into the members below */
	struct text program, arguments, wrapper, folder, terminal, environment;
	word_list variables;
};

/* Gets the path of the program, or nothing if GDB has none. `target` is as below. */
void query_program(const struct call *call, const char *target, struct text *program);

/*
 * Sets all options but the sizes of buffers. `target` is the output of "info target". Call
 * run_settings_free even if this fails.
 */
bool run_settings_query(const struct call *call, const char *target, struct run_settings *settings,
			struct bt_error *error);
void run_settings_free(struct run_settings *settings);

#endif
