/* The ELF files of an address space, as a debugger needs to know them. */
#ifndef BTPLUG_MODULES_H
#define BTPLUG_MODULES_H

#include <btplug/code.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Addresses are run-time ones, and 0 where the file has no such thing. */
struct bt_module {
	const char *path; /* where it was found */
	uint64_t bias;    /* run-time less link-time address */
	bool is_x86_64;
	bool is_program;     /* and not a library */
	bool is_interpreter; /* the dynamic linker */
	uint64_t entry;
	uint64_t headers; /* the program headers */
	uint16_t header_count;
	uint64_t dynamic;
	uint64_t debug_slot; /* the value of DT_DEBUG */
};

/*
 * The modules that were found, by address. `cursor` begins as 0 and is moved
 * on; false past the last.
 */
bool bt_space_next_module(const struct bt_space *space, size_t *cursor, struct bt_module *module);

/* Copies code or read-only data, as far as one segment goes, and returns how many bytes. */
size_t bt_space_read_constant(const struct bt_space *space, uint64_t address, void *bytes,
			      size_t size);

/* Whether two ELF files are one build: by their build ids, or lacking those by their bytes. */
bool bt_same_build(const char *path, const char *other_path);

#ifdef __cplusplus
}
#endif

#endif
