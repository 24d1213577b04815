/*
 * Makes a recorded address space look like a process to GDB. That takes the program, an auxiliary
 * vector that says where the program was loaded, and the dynamic linker's list of libraries. That
 * list is made up, because the real one is in memory that only a replay with values has.
 */
#ifndef GDB_REPLAY_PROCESS_H
#define GDB_REPLAY_PROCESS_H

#include "plugin/text/text.h"

#include <btplug/modules.h>
#include <btplug/values.h>

/* Zero-initialize to get an empty one. */
struct process {
	const struct bt_space *space;
	struct bt_module program;
	struct text path; /* of the program's file */
	struct text auxv;
	struct text link_map;
};

/* Finds the main executable of an address space. Returns false if its file was not found. */
bool find_program(const struct bt_space *space, struct bt_module *program);

/* Returns whether an address space runs this process's program. An exec changes the program. */
bool process_owns(const struct process *process, const struct bt_space *space);

/*
 * Fills in `process` from a space that has a program. `values` may be NULL. Returns false on
 * allocation failure.
 */
bool process_describe(struct process *process, const struct bt_space *space,
		      struct bt_values *values);
void process_free(struct process *process);

/* Reads the list of libraries, or the program's pointer to it. Returns the size read, or 0. */
size_t process_read_link_map(const struct process *process, uint64_t address, void *bytes,
			     size_t size);

#endif
