/* Describes a path in a programmer's terms: its source lines, and the direction of each branch. */
#ifndef PLUGIN_PATHS_PATH_TEXT_H
#define PLUGIN_PATHS_PATH_TEXT_H

#include "plugin/text/text.h"

#include <btplug/paths.h>

enum decision {
	DECIDES_NOTHING,
	DECIDES_TAKEN,
	DECIDES_NOT_TAKEN,
	DECIDES_TARGET, /* of an indirect jump */
};

/*
 * Consecutive instructions of one source line, up to a branch decision. Without line information, a
 * step is one node.
 */
struct path_step {
	struct bt_place first;
	struct bt_place last;
	struct bt_line line;
	enum decision decision;
};

typedef VEC(struct path_step) path_steps;

/*
 * These append to `steps`, and return false on allocation failure. With `charges_library`, inlined
 * library code has the line that called it.
 */
bool path_steps_add_node(path_steps *steps, const struct bt_path_ranking *ranking, uint32_t node,
			 bool charges_library);
bool path_steps_add_path(path_steps *steps, const struct bt_path_ranking *ranking,
			 const struct bt_path *path, bool charges_library);

/* Returns "taken", "not taken" or "indirect", or "" for DECIDES_NOTHING. */
const char *decision_text(enum decision decision);

/*
 * Adds "sort.c:31", or "main+0x1f" if the step has no line. A decision in library code that was
 * charged to a line also has its own line, as in "sort.cc:31 (stl_vector.h:386)".
 */
void text_add_step(struct text *text, const struct path_step *step);

/* Returns "return", "tail call" or "loop". */
const char *path_ending(const struct bt_path_ranking *ranking, const struct bt_path *path);

/* Returns the copy that a node belongs to, or NULL if the ranking is of a whole function. */
const struct bt_copy *path_copy(const struct bt_path_ranking *ranking, uint32_t node);

#endif
