#include "plugin/view/suggest.h"

#include <support/spelling.h>

#include <stdio.h>

enum {
	SHORTEST_STEM = 3, /* a shorter prefix would match too many names */
	LETTERS_PER_SLIP = 3,
	MAX_SLIPS = 3,
};

/* Every option begins with dashes, so they do not help to tell which option was meant. */
static const char *undashed(const char *name)
{
	return name + strspn(name, "-");
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
	const char *typed = undashed(suggestion->typed);
	const size_t length = strlen(typed), allowed = MIN(length / LETTERS_PER_SLIP, MAX_SLIPS);
	size_t distance;

	if (!name || !length)
		return;
	distance = edit_distance(typed, undashed(name));
	if (length >= SHORTEST_STEM && starts_with(undashed(name), typed))
		distance = MIN(distance, 1);
	if (distance <= allowed && (!suggestion->name || distance < suggestion->distance)) {
		suggestion->name = name;
		suggestion->distance = distance;
	}
}

const char *suggestion_hint(struct suggestion *suggestion)
{
	if (!suggestion->name)
		return "";
	snprintf(suggestion->hint, sizeof(suggestion->hint), " (did you mean %s?)",
		 suggestion->name);
	return suggestion->hint;
}
