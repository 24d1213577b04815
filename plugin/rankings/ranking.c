#include "plugin/rankings/ranking.h"

#include "plugin/rankings/column_fit.h"
#include "plugin/view/fields.h"
#include "plugin/view/name_filter.h"
#include "plugin/view/notices.h"

#include <support/util.h>

static void add_fields(struct column_choice *choice, const uint8_t *list,
		       const struct bt_summary *only_filled_by)
{
	for (; list && *list != FIELD_NONE; list++)
		if ((!only_filled_by || recording_fills(only_filled_by, *list)) &&
		    !memchr(choice->ids, *list, choice->count))
			choice->ids[choice->count++] = *list;
}

static bool add_key(struct ranking *ranking, const struct column_choice *allowed, const char *word,
		    size_t length, struct text *problem)
{
	const bool is_signed = *word == '+' || *word == '-';
	SCRATCH_TEXT(name, &ranking->job->output.text);
	struct column_choice key = { 0 };

	text_add_bytes(&name, word + is_signed, length - is_signed);
	if (ranking->key_count == MAX_SORT_KEYS) {
		text_printf(problem, "--sort takes at most %d fields", MAX_SORT_KEYS);
		return false;
	}
	if (!fields_parse(fields, allowed, text_string(&name), &key, problem))
		return false;
	ranking->keys[ranking->key_count++] =
		(struct sort_key){ *key.ids, is_signed ? *word == '+'
						       : fields[*key.ids].type != COLUMN_NUMBER ||
								 *key.ids == FIELD_RANK ||
								 *key.ids == FIELD_CALL };
	return true;
}

static bool parse_sort(struct ranking *ranking, const struct column_choice *allowed)
{
	SCRATCH_TEXT(problem, &ranking->job->output.text);

	for (const char *word = ranking->job->request->sort; word;) {
		const size_t length = strcspn(word, ",");

		if (!add_key(ranking, allowed, word, length, &problem)) {
			host_tell(ranking->job->host, "%s", text_string(&problem));
			return false;
		}
		word = word[length] ? word + length + 1 : NULL;
	}
	if (!ranking->shape->is_ordered)
		ranking->keys[ranking->key_count++] =
			(struct sort_key){ share_field_of(ranking->shape), false };
	return true;
}

bool ranking_begin(struct ranking *ranking, struct job *job, const struct ranking_shape *shape)
{
	const bool for_people = job->request->format == FORMAT_TABLE;
	struct column_choice allowed = { 0 };

	*ranking = (struct ranking){ job, shape, for_people,
				     .has_own_layout = for_people && !job->request->fields };
	add_fields(&allowed, shape->fields, NULL);
	add_fields(&allowed, shape->extra_fields, NULL);
	add_fields(&ranking->chosen, for_people ? shape->table_columns : shape->fields,
		   for_people ? job->summary : NULL);
	if (!job_choose_columns(job, fields, &allowed, &ranking->chosen) ||
	    !parse_sort(ranking, &allowed))
		return false;
	/* A table has room for only one measure of cost, and cycles are more precise than time. */
	if (job->summary->has_cycles) {
		ranking_omit(ranking, FIELD_NS);
		ranking_omit(ranking, FIELD_NS_MEAN);
	}
	/* Show every sort key, or the order of the rows would make no sense. */
	for (size_t i = 0; ranking->has_own_layout && i < ranking->key_count; i++)
		add_fields(&ranking->chosen,
			   (const uint8_t[]){ ranking->keys[i].field, FIELD_NONE }, NULL);
	return true;
}

static bool sorts_by(const struct ranking *ranking, enum field field)
{
	for (size_t i = 0; i < ranking->key_count; i++)
		if (ranking->keys[i].field == field)
			return true;
	return false;
}

bool ranking_uses(const struct ranking *ranking, enum field field)
{
	return memchr(ranking->chosen.ids, (int)field, ranking->chosen.count) ||
	       sorts_by(ranking, field);
}

void ranking_omit(struct ranking *ranking, enum field field)
{
	struct column_choice *chosen = &ranking->chosen;
	uint8_t *at = memchr(chosen->ids, (int)field, chosen->count);

	if (at && ranking->has_own_layout && !sorts_by(ranking, field))
		memmove(at, at + 1, (size_t)(chosen->ids + --chosen->count - at));
}

struct value ranking_plain_cell(struct ranking *ranking, size_t row, enum field field)
{
	return recording_fills(ranking->job->summary, field)
		       ? ranking->shape->cell(ranking, row, field)
		       : NO_VALUE;
}

struct value ranking_cell(struct ranking *ranking, size_t row, enum field field)
{
	const struct value value = ranking_plain_cell(ranking, row, field);

	if (value.mark && value.type != VALUE_UNKNOWN)
		ranking->marked[value.mark != '~'] = true;
	return ranking->for_people && value.type == VALUE_TEXT && holds_names(field)
		       ? short_name_value(ranking, field, value.text)
		       : value;
}

static void set_list(struct table *table, enum field field, const char *lines)
{
	SCRATCH_TEXT(item, &table->output->text);

	while (*lines) {
		const size_t length = strcspn(lines, "\n");

		text_clear(&item);
		text_add_bytes(&item, lines, length);
		table_append(table, field, text_string(&item));
		lines += length + (lines[length] != '\0');
	}
}

static void set_cell(struct table *table, enum field field, struct value value)
{
	if (value.type == VALUE_TEXT)
		fields[field].type == COLUMN_LIST ? set_list(table, field, value.text)
						  : table_text(table, field, value.text);
	else if (value.type == VALUE_ADDRESS)
		table_address(table, field, value.count);
	else if (value.type != VALUE_UNKNOWN)
		text_add_value(table_cell(table, field), &value, table->format == FORMAT_TABLE);
}

void ranking_print(struct ranking *ranking)
{
	struct job *job = ranking->job;
	const struct column_choice *chosen = &ranking->chosen;
	struct column titled[FIELD_NONE];
	struct table table;

	memcpy(titled, fields, sizeof(titled));
	if (memchr(chosen->ids, FIELD_CYCLES_MEAN, chosen->count))
		titled[FIELD_CYCLES].title = "Total";
	ranking_choose_rows(ranking);
	if (ranking->for_people)
		fit_columns(ranking);
	table_begin(&table, &job->output, job->request->format, titled, chosen, 0);
	if (ranking->has_own_layout)
		table.max_width = SIZE_MAX;
	for (size_t i = 0; i < ranking->shown.count && job_goes_on(job); i++) {
		for (const uint8_t *field = chosen->ids; field < chosen->ids + chosen->count;
		     field++)
			set_cell(&table, *field,
				 ranking_cell(ranking, ranking->shown.items[i], *field));
		table_end_row(&table);
	}
	table_end(&table);
}

static void tell_left_out(const struct ranking *ranking)
{
	const struct bt_summary *summary = ranking->job->summary;
	bool lacks_cycles = false, lacks_prediction = false;
	const char *way = "perf record -b gets them on Intel Skylake and later";

	for (const uint8_t *field = ranking->shape->table_columns; *field != FIELD_NONE; field++) {
		lacks_cycles |= *field == FIELD_IPC || *field == FIELD_CYCLES_MEAN;
		lacks_prediction |= *field == FIELD_MISPRED || *field == FIELD_MISPREDICTS;
	}
	lacks_cycles &= !summary->has_cycles;
	lacks_prediction &= !summary->has_prediction;
	if (summary->software)
		way = "btplug record gets them on a CPU with PT or LBR";
	else if (summary->source == BT_SOURCE_PT && !lacks_prediction)
		way = "perf record -e intel_pt/cyc/u gets them";
	else if (!lacks_cycles)
		way = "perf record -b gets it";
	if (lacks_cycles || lacks_prediction)
		host_note(ranking->job->host, "this recording has no %s%s%s; %s.",
			  lacks_cycles ? "cycles" : "",
			  lacks_cycles && lacks_prediction ? " or " : "",
			  lacks_prediction ? "prediction" : "", way);
}

static void tell_reader(const struct ranking *ranking)
{
	const struct host *host = ranking->job->host;

	if (ranking->cut && !ranking->job->request->has_limit)
		host_tell(host, "the first %zu of %zu rows; -n N or --all shows more.",
			  ranking->shown.count, ranking->shown.count + ranking->cut);
	if (ranking->marked[0])
		host_tell(
			host,
			"~ is an estimate: a longer interval was measured, and divided by instruction counts.");
	if (ranking->marked[1])
		host_tell(host, "> and < are bounds: the hardware's cycle counter was saturated.");
	if (ranking->shown.count && ranking->has_own_layout &&
	    ranking->job->summary->source != BT_SOURCE_SAMPLES)
		tell_left_out(ranking);
}

void ranking_end(struct ranking *ranking, bool complete)
{
	struct job *job = ranking->job;
	struct bt_error error;

	job->output.text.failed |= ranking->scratch.failed || ranking->short_name.failed ||
				   !bt_recording_check(job->recording, &error);
	output_flush(&job->output);
	if (complete && job_goes_on(job)) {
		if (ranking->row_count && !ranking->shown.count && !ranking->cut)
			host_tell(
				job->host, "no rows: none %s.",
				filters_rows(job->request)
					? "passes the filters; --dso and --symbols take whole names"
					: "has the share that --min-percent asks for");
		if (ranking->for_people)
			tell_reader(ranking);
		/*
		 * Skip this for views of one function. Their lookup opens every binary, including
		 * missing ones that never ran.
		 */
		if (!ranking->shape->is_ordered)
			job_tell_missing(job);
	}
	text_free(&ranking->scratch);
	text_free(&ranking->short_name);
	for (size_t i = 0; i < ARRAY_SIZE(ranking->names); i++)
		short_names_free(&ranking->names[i]);
	map_free(&ranking->name_counts);
	vec_free(&ranking->shown);
}
