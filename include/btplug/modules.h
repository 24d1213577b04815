/* Describes the ELF files that are loaded in an address space, as a debugger needs them. */
#ifndef BTPLUG_MODULES_H
#define BTPLUG_MODULES_H

#include <btplug/code.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Addresses are run-time addresses, and are 0 if the file lacks the structure. */
struct bt_module {
	const char *path; /* where the file was found */
	uint64_t bias;    /* run-time address minus link-time address */
	bool is_x86_64;
	bool is_program;     /* an executable, not a library */
	bool is_interpreter; /* the dynamic linker */
	uint64_t entry;
	uint64_t headers; /* the program headers */
	uint16_t header_count;
	uint64_t dynamic;
	uint64_t debug_slot; /* the address of DT_DEBUG's value */
};

/*
 * Iterates over the modules whose files were found, in address order. Set `cursor` to 0 before the
 * first call. Returns false after the last module.
 */
bool bt_space_next_module(const struct bt_space *space, size_t *cursor, struct bt_module *module);

/* Copies code or read-only data, up to the end of its segment. Returns the number of bytes. */
size_t bt_space_read_constant(const struct bt_space *space, uint64_t address, void *bytes,
			      size_t size);

/*
 * Returns true if two ELF files are the same build, judged by their build ids or, without those, by
 * their bytes. Returns false if either file cannot be opened.
 */
bool bt_same_build(const char *path, const char *other_path);

#ifdef __cplusplus
}
#endif

#endif
