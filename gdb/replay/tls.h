/*
 * Finds thread-local storage in recorded memory. The ABI fixes the place of the program's own
 * block. Those of libraries are in glibc's tables, whose layout glibc describes for debuggers in
 * the symbols below.
 */
#ifndef GDB_REPLAY_TLS_H
#define GDB_REPLAY_TLS_H

#include "gdb/replay/process.h"

#include <btplug/values.h>

enum tls_symbol {
	TLS_LINKER_STATE,
	TLS_SLOT_LIST_FIELD,
	TLS_STATIC_OFFSET_FIELD,
	TLS_SYMBOL_COUNT
};

extern const char *const tls_symbol_names[TLS_SYMBOL_COUNT];

struct tls_lookup {
	struct bt_values *values;
	const struct process *process;
	const uint64_t *symbols; /* the address of each enum tls_symbol, or 0 */
	uint64_t fs_base;
};

/*
 * Returns the address of a thread's block for the module at an entry of the process's link map, or
 * 0 if the thread has no such block yet.
 */
uint64_t tls_block(const struct tls_lookup *lookup, uint64_t link_map_entry);

#endif
