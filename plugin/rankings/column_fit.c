#include "plugin/rankings/column_fit.h"

#include <support/util.h>

enum {
	LEAST_NAME_WIDTH = 18 /* a kernel address stays whole */
};

bool holds_names(enum field field)
{
	return field == FIELD_DSO || (field >= FIELD_SYM && field <= FIELD_SOURCE);
}

/* Returns NULL for a column whose cells are shortened one by one. */
static struct short_names *names_of(struct ranking *ranking, enum field field)
{
	struct short_names *names;

	if (field < FIELD_SYM || field > FIELD_SOURCE)
		return NULL;
	names = &ranking->names[field - FIELD_SYM];
	names->of_files = field == FIELD_SOURCE;
	return names;
}

void narrow_column(struct ranking *ranking, enum field field, size_t width, size_t first,
		   size_t past)
{
	struct short_names *names = names_of(ranking, field);

	ranking->room[field] = width;
	if (!names)
		return;
	short_names_free(names);
	for (size_t i = first; i < past; i++) {
		const struct value value =
			ranking_plain_cell(ranking, ranking->shown.items[i], field);

		if (value.type == VALUE_TEXT)
			short_names_add(names, value.text);
	}
	short_names_fit(names, width);
}

struct value short_name_value(struct ranking *ranking, enum field field, const char *name)
{
	const struct short_names *names = names_of(ranking, field);
	const size_t width = ranking->room[field] ? ranking->room[field] : BRIEF_NAME_WIDTH;

	text_clear(&ranking->short_name);
	if (names)
		short_names_print(names, name, width, &ranking->short_name);
	else
		text_add_short_name(&ranking->short_name, name, width);
	return text_value(text_string(&ranking->short_name));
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

/* A path is not a name, but its view also fits it to `room`. */
static bool can_narrow(const struct ranking *ranking, enum field field)
{
	return holds_names(field) || (field == FIELD_PATH && ranking->has_own_layout);
}

/* Returns the width of a row if every column that can be narrowed has at most `most` columns. */
static size_t row_width(const struct ranking *ranking, const size_t *widths, size_t most)
{
	size_t total = 0;

	for (size_t i = 0; i < ranking->chosen.count; i++)
		total += (i ? COLUMN_GAP : 0) + (can_narrow(ranking, ranking->chosen.ids[i])
							 ? MIN(widths[i], most)
							 : widths[i]);
	return total;
}

void fit_columns(struct ranking *ranking)
{
	struct column_choice *chosen = &ranking->chosen;
	const size_t page = host_width(ranking->job->host);
	size_t widths[MAX_COLUMNS], most = MAX(page, LEAST_NAME_WIDTH), kept = 0;

	for (size_t i = 0; i < chosen->count; i++) {
		const uint8_t field = chosen->ids[i];
		size_t width;

		if (holds_names(field))
			narrow_column(ranking, field, SIZE_MAX, 0, ranking->shown.count);
		width = widest_cell(ranking, field);
		if (!width && is_dispensable(field) && ranking->has_own_layout)
			continue;
		widths[kept] = MAX(width, strlen(fields[field].title));
		chosen->ids[kept++] = field;
	}
	chosen->count = kept;
	while (most > LEAST_NAME_WIDTH && row_width(ranking, widths, most) > page)
		most--;
	for (size_t i = 0; i < chosen->count; i++)
		if (can_narrow(ranking, chosen->ids[i]) && widths[i] > most)
			narrow_column(ranking, chosen->ids[i], most, 0, ranking->shown.count);
}
