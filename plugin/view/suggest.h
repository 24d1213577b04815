/*
 * Suggests the name that a user probably meant. Start with { .typed = WORD }, offer each valid
 * name, and end the error message with the hint.
 */
#ifndef PLUGIN_VIEW_SUGGEST_H
#define PLUGIN_VIEW_SUGGEST_H

#include <stddef.h>

struct suggestion {
	const char *typed;
	const char *name; /* the nearest name so far, the first on a tie, or NULL */
	size_t distance;
	char hint[96];
};

/*
 * Considers a name. The name is near if its edit distance is small, or if it begins with what was
 * typed. NULL is ignored.
 */
void suggestion_offer(struct suggestion *suggestion, const char *name);

/* Returns " (did you mean NAME?)", or "" if no name was near. */
const char *suggestion_hint(struct suggestion *suggestion);

#endif
