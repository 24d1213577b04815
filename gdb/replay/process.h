/*
 * What GDB needs to take an address space for a process: the program, an
 * auxiliary vector that says where it was loaded, and the dynamic linker's list
 * of libraries. No other memory that a program can write to is served.
 */
#ifndef GDB_REPLAY_PROCESS_H
#define GDB_REPLAY_PROCESS_H

#include "plugin/text/text.h"

#include <btplug/modules.h>

/* All zeroes is an empty one. */
struct process {
	const struct bt_space *space;
	struct bt_module program;
	struct text path; /* the program's */
	struct text auxv;
	struct text link_map;
};

/* False if the program's file was not found. */
bool find_program(const struct bt_space *space, struct bt_module *program);

/* Whether a space is of this process's program, and not of one before or after an exec. */
bool process_owns(const struct process *process, const struct bt_space *space);

/* The space must have a program. False if memory is short. */
bool process_describe(struct process *process, const struct bt_space *space);
void process_free(struct process *process);

/* Returns how many bytes there are at the address, up to `size`. */
size_t process_read(const struct process *process, uint64_t address, void *bytes, size_t size);

#endif
