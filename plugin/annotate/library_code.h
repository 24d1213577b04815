/* Finds the user's line behind library code that was inlined, such as that of std::string. */
#ifndef PLUGIN_ANNOTATE_LIBRARY_CODE_H
#define PLUGIN_ANNOTATE_LIBRARY_CODE_H

#include <btplug/inlines.h>

/*
 * `line` is the line of the instruction at `place`. If it is inlined library code, this replaces it
 * with the innermost call outside a library, and returns the name of the library function that
 * holds the instruction. Otherwise it returns NULL. The search stops at the inlined copy `within`,
 * or at the containing function if that is NULL.
 */
const char *charge_library_code(const struct bt_place *place, const struct bt_source_frame *within,
				struct bt_line *line);

#endif
