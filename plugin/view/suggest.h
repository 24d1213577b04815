/*
 * The name that a user probably meant. Begin with { .typed = WORD }, offer
 * each name that would have been right, and end the message with the hint.
 */
#ifndef PLUGIN_VIEW_SUGGEST_H
#define PLUGIN_VIEW_SUGGEST_H

#include <stddef.h>

struct suggestion {
	const char *typed;
	const char *name; /* the nearest so far, the first of equals; NULL if none is near */
	size_t distance;
	char hint[96];
};

/* A name is near if it is a slip or two away, or begins with what was typed. NULL is ignored. */
void suggestion_offer(struct suggestion *suggestion, const char *name);

/* " (did you mean NAME?)", or "" if no name was near. */
const char *suggestion_hint(struct suggestion *suggestion);

#endif
