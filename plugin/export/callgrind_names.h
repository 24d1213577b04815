/*
 * The names in a Callgrind file. The format abbreviates a repeated name to a number, and numbers
 * each kind of name separately.
 */
#ifndef PLUGIN_EXPORT_CALLGRIND_NAMES_H
#define PLUGIN_EXPORT_CALLGRIND_NAMES_H

#include "plugin/text/text.h"

#include <btplug/inlines.h>
#include <support/map.h>

enum name_kind {
	NAME_BINARY,
	NAME_FILE,
	NAME_FUNCTION,
	NAME_KINDS,
};

/* Set `out` and `with_inlined`, and zero the rest. An allocation failure marks `out` as failed. */
struct callgrind_names {
	struct text *out;
	bool with_inlined;
	struct map numbers; /* of the names already written */
	uint64_t counts[NAME_KINDS];
	struct map files; /* by a line's file and directory: the hash of the path */
	struct text scratch;
};

/* The function that the file lists an instruction under. */
struct owner {
	/* As in the functions view, a size of 0 stands for a binary's code outside any function. */
	struct bt_function function;
	const struct bt_source_frame *inlined; /* NULL unless the instruction is an inlined one */
};

/* Returns the function of the binary that contains a place. */
struct bt_function container_of_place(const struct bt_place *place);

/* These return a value that tells files, or functions, apart. */
uint64_t file_identity(struct callgrind_names *names, const struct bt_line *line);
uint64_t owner_identity(const struct owner *owner);

/* Returns a line of the file that a function belongs to. */
struct bt_line owner_line(const struct callgrind_names *names, const struct owner *owner);

/* These write "KEY=(NUMBER)", with the name the first time. */
void add_binary(struct callgrind_names *names, const char *key, const char *binary);
void add_file(struct callgrind_names *names, const char *key, const struct bt_line *line);
void add_function(struct callgrind_names *names, const char *key, const struct owner *owner);

void callgrind_names_free(struct callgrind_names *names);

#endif
