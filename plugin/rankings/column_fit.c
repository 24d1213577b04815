#include "plugin/rankings/column_fit.h"

#include <support/util.h>

enum {
	LEAST_NAME_WIDTH = 18 /* a kernel address stays whole */
};

static const char dots[] = "...";

static bool holds_names(enum field field)
{
	return field == FIELD_DSO || field == FIELD_PATH ||
	       (field >= FIELD_SYM && field <= FIELD_SOURCE);
}

/* Returns whether a column may be dropped when no row has a value in it. */
static bool is_dispensable(enum field field)
{
	return field == FIELD_SOURCE || field == FIELD_INLINED_IN || field == FIELD_KIND ||
	       field == FIELD_PERCENT || field == FIELD_INSNS;
}

static size_t widest_cell(struct ranking *ranking, enum field field)
{
	SCRATCH_TEXT(cell, &ranking->job->output.text);
	size_t width = 0;

	vec_each(row, &ranking->shown) {
		const struct value value = ranking_cell(ranking, *row, field);

		text_clear(&cell);
		text_add_cell(&cell, &value);
		width = MAX(width, text_width(cell.bytes.items, cell.bytes.count));
	}
	return width;
}

void fit_columns(struct ranking *ranking)
{
	struct column_choice *chosen = &ranking->chosen;
	size_t widths[MAX_COLUMNS], total = 0, kept = 0;

	for (size_t i = 0; i < chosen->count; i++) {
		const uint8_t field = chosen->ids[i];
		const size_t width = widest_cell(ranking, field);

		if (!width && is_dispensable(field))
			continue;
		widths[kept] = MAX(width, strlen(fields[field].title));
		total += widths[kept] + COLUMN_GAP;
		chosen->ids[kept++] = field;
	}
	chosen->count = kept;
	for (; total > PAGE_WIDTH + COLUMN_GAP; total--) {
		size_t widest = 0, most = LEAST_NAME_WIDTH;

		for (size_t i = 0; i < chosen->count; i++) {
			if (holds_names(chosen->ids[i]) && widths[i] > most) {
				widest = i;
				most = widths[i];
			}
		}
		if (most == LEAST_NAME_WIDTH)
			return;
		ranking->room[chosen->ids[widest]] = --widths[widest];
	}
}

void text_add_ending(struct text *text, const char *name, size_t width)
{
	size_t left = text_width(name, strlen(name));

	if (left > width) {
		text_add(text, dots);
		for (; left + strlen(dots) > width || !text_width(name, 1); name++)
			left -= text_width(name, 1);
		/*
		 * If the name was already shortened in the middle, keep only what follows that cut.
		 */
		if (strstr(name, dots) && !strchr(name, ' '))
			name = strstr(name, dots);
		name += strspn(name, ".");
	}
	text_add(text, name);
}
