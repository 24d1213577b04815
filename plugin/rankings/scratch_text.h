/*
 * A local text whose allocation failure cannot go unnoticed. A text that fails only becomes
 * shorter, so whatever is built from it would otherwise be silently incomplete.
 */
#ifndef PLUGIN_RANKINGS_SCRATCH_TEXT_H
#define PLUGIN_RANKINGS_SCRATCH_TEXT_H

#include "plugin/text/text.h"

struct scratch_link {
	struct text *scratch;
	struct text *owner;
};

static inline void scratch_text_end(const struct scratch_link *link)
{
	link->owner->failed |= link->scratch->failed;
	text_free(link->scratch);
}

/* Declares an empty text. At the end of its scope it is freed, and a failure passes to `owner`. */
#define SCRATCH_TEXT(name, owner)                                                                  \
	struct text name = { 0 };                                                                  \
	__attribute__((cleanup(scratch_text_end), unused))                                         \
	const struct scratch_link name##_link = { &(name), owner }

#endif
