#include "plugin/rankings/column_fit.h"

#include <btplug/inlines.h>
#include <btplug/overloads.h>
#include <support/util.h>

enum {
	LEAST_NAME_WIDTH = 18, /* a kernel address stays whole */
	LEAST_BINARY_WIDTH = 10,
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

/* Appends "libstdc++" for libstdc++.so.6.0.30, if the whole name does not fit. */
static void add_binary_name(struct text *text, const char *name, size_t width)
{
	const char *suffix = strlen(name) > width ? strstr(name, ".so") : NULL;
	SCRATCH_TEXT(stem, text);

	/* The end of "PATH#BUILD" tells builds apart. */
	text_add_bytes(&stem, name,
		       suffix && !strchr(suffix, '#') ? (size_t)(suffix - name) : strlen(name));
	text_add_short_name(text, text_string(&stem), width);
}

/* Rust's symbols tell the instances of a generic function apart only by a hash. */
static const char *type_arguments_of(const struct bt_function *function)
{
	struct bt_source_frames frames;

	bt_space_source_frames(function->entry.space, function->entry.address, &frames);
	for (size_t i = 0; i < frames.count; i++)
		if (!strcmp(frames.frames[i]->name, function->name))
			return frames.frames[i]->type_arguments;
	return NULL;
}

struct value distinct_name_value(struct ranking *ranking, const struct bt_function *function)
{
	const char *overload, *arguments;

	if (map_get(&ranking->name_counts, hash_text(function->name), 0) <= 1)
		return text_value(function->name);
	overload = bt_space_overload(function->entry.space, function->entry.address);
	/* The symbol at an inlined function's address is that of the function around it. */
	if (overload && starts_with(overload, function->name))
		return text_value(overload);
	arguments = type_arguments_of(function);
	if (!arguments)
		return text_value(function->name);
	text_clear(&ranking->scratch);
	text_printf(&ranking->scratch, "%s%s", function->name, arguments);
	return text_value(text_string(&ranking->scratch));
}

static void count_names(struct ranking *ranking)
{
	struct map counts = { 0 };

	vec_each(row, &ranking->shown) {
		const struct value name = ranking_plain_cell(ranking, *row, FIELD_SYM);
		const uint64_t hash =
			name.type == VALUE_TEXT ? hash_text(name.text + strspn(name.text, " ")) : 0;

		ranking->scratch.failed |=
			!map_put(&counts, hash, 0, map_get(&counts, hash, 0) + 1);
	}
	map_free(&ranking->name_counts);
	ranking->name_counts = counts;
}

struct value short_name_value(struct ranking *ranking, enum field field, const char *name)
{
	const struct short_names *names = names_of(ranking, field);
	const size_t width = ranking->room[field] ? ranking->room[field] : BRIEF_NAME_WIDTH;

	text_clear(&ranking->short_name);
	if (names)
		short_names_print(names, name, width, &ranking->short_name);
	else
		add_binary_name(&ranking->short_name, name, width);
	return text_value(text_string(&ranking->short_name));
}

/* Returns whether a column may be dropped when no row has a value in it. */
static bool is_dispensable(enum field field)
{
	return field == FIELD_SOURCE || field == FIELD_INLINED_IN || field == FIELD_KIND ||
	       field == FIELD_PERCENT || field == FIELD_INSNS || field == FIELD_TOTAL_PERCENT ||
	       field == FIELD_TOTAL_INSNS || field == FIELD_COUNT;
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

/* Returns the width of the column at an index, if names have `most` columns and binaries half. */
static size_t narrowed_width(const struct ranking *ranking, const size_t *widths, size_t index,
			     size_t most)
{
	const enum field field = ranking->chosen.ids[index];

	if (field == FIELD_DSO)
		most = MAX(most / 2, LEAST_BINARY_WIDTH);
	return can_narrow(ranking, field) ? MIN(widths[index], most) : widths[index];
}

static size_t row_width(const struct ranking *ranking, const size_t *widths, size_t most)
{
	size_t total = 0;

	for (size_t i = 0; i < ranking->chosen.count; i++)
		total += (i ? COLUMN_GAP : 0) + narrowed_width(ranking, widths, i, most);
	return total;
}

void fit_columns(struct ranking *ranking)
{
	struct column_choice *chosen = &ranking->chosen;
	const size_t page = host_width(ranking->job->host);
	size_t widths[MAX_COLUMNS] = { 0 }, most = MAX(page, LEAST_NAME_WIDTH), kept = 0;

	for (size_t i = 0; i < chosen->count; i++) {
		const uint8_t field = chosen->ids[i];
		size_t width;

		if (field == FIELD_SYM)
			count_names(ranking);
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
	for (size_t i = 0; i < chosen->count; i++) {
		const size_t width = narrowed_width(ranking, widths, i, most);

		if (width < widths[i])
			narrow_column(ranking, chosen->ids[i], width, 0, ranking->shown.count);
	}
}
