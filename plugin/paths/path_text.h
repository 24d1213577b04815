/* A path in a programmer's terms: the source lines that it passes, and what it decides there. */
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

/* Instructions of one line, or without lines of one node, up to a decision. */
struct path_step {
	struct bt_place first;
	struct bt_place last;
	struct bt_line line;
	enum decision decision;
};

typedef VEC(struct path_step) path_steps;

/* These add to a route, and are false if memory is short. */
bool path_steps_add_node(path_steps *steps, const struct bt_path_ranking *ranking, uint32_t node);
bool path_steps_add_path(path_steps *steps, const struct bt_path_ranking *ranking,
			 const struct bt_path *path);

/* "taken" and so on; empty for DECIDES_NOTHING. */
const char *decision_text(enum decision decision);

/* "sort.c:31", or without a line "main+0x1f". */
void text_add_step(struct text *text, const struct path_step *step);

/* "return", "tail call" or "loop". */
const char *path_ending(const struct bt_path_ranking *ranking, const struct bt_path *path);

#endif
