/* Describes the ELF files that are loaded in an address space, as a debugger needs them. */
#ifndef BTPLUG_MODULES_H
#define BTPLUG_MODULES_H

#include <btplug/place.h>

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
	uint64_t code;       /* the first executable segment */
};

/*
 * Iterates over the modules whose files were found, in address order. Set `cursor` to 0 before the
 * first call. Returns false after the last module.
 */
bool bt_space_next_module(const struct bt_space *space, size_t *cursor, struct bt_module *module);

/* Finds the module that contains a place. Returns false if its file is missing. */
bool bt_module_at(const struct bt_place *place, struct bt_module *module);

/* Returns whether a place is in a stub through which its module calls another module. */
bool bt_is_in_plt(const struct bt_place *place);

/* A mapping of code, as the recording states it. */
struct bt_mapping {
	const char *binary; /* the recorded path */
	uint64_t start;
	uint64_t end;
	uint64_t file_offset; /* of `start` */
};

/* Gets a mapping, whether or not its file was found. Returns false past the last mapping. */
bool bt_space_mapping(const struct bt_space *space, size_t index, struct bt_mapping *mapping);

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
