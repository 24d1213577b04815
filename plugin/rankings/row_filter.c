#include "plugin/rankings/row_filter.h"

#include "plugin/view/name_filter.h"

#include <support/util.h>

static bool has_field(const uint8_t *list, enum field field)
{
	while (list && *list != FIELD_NONE && *list != field)
		list++;
	return list && *list == field;
}

static bool any_cell_passes(struct ranking *ranking, size_t row, const uint8_t *candidates,
			    bool (*passes)(const struct job *job, const char *name))
{
	/* Without a filter, even a row that has no name passes. */
	if (passes(ranking->job, NULL))
		return true;
	for (const uint8_t *field = candidates; *field != FIELD_NONE; field++) {
		const struct value value =
			has_field(ranking->shape->fields, *field) ||
					has_field(ranking->shape->extra_fields, *field)
				? ranking_plain_cell(ranking, row, *field)
				: NO_VALUE;

		if (value.type == VALUE_TEXT && passes(ranking->job, value.text))
			return true;
	}
	return false;
}

bool row_passes_filters(struct ranking *ranking, size_t row)
{
	static const uint8_t binaries[] = { FIELD_DSO, FIELD_TO_DSO, FIELD_NONE };
	static const uint8_t symbols[] = { FIELD_SYM, FIELD_SCOPED_SYM, FIELD_FROM_SYM,
					   FIELD_TO_SYM, FIELD_NONE };
	const bool for_people = ranking->for_people;
	bool passes;

	/* The cells of TSV have whole paths, and nothing but the name. */
	ranking->for_people = false;
	passes = any_cell_passes(ranking, row, binaries, dso_passes) &&
		 any_cell_passes(ranking, row, symbols, symbol_passes);
	ranking->for_people = for_people;
	return passes;
}
