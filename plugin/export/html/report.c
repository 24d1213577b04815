#include "plugin/export/html/report.h"

#include "plugin/rankings/column_fit.h"

void report_text(struct report *report, const char *text)
{
	SCRATCH_TEXT(printable, report->out);

	text_add_printable(&printable, text);
	vec_each(byte, &printable.bytes) {
		const char *entity = *byte == '<'   ? "&lt;"
				     : *byte == '>' ? "&gt;"
				     : *byte == '&' ? "&amp;"
				     : *byte == '"' ? "&quot;"
						    : NULL;

		text_add_bytes(report->out, entity ? entity : byte, entity ? strlen(entity) : 1);
	}
}

void report_note(struct report *report, const char *text)
{
	text_add(report->out, "<p class=note>");
	report_text(report, text);
	text_add(report->out, "</p>\n");
}

void report_value(struct report *report, struct value value)
{
	SCRATCH_TEXT(text, report->out);

	text_add_cell(&text, &value);
	report_text(report, value.type == VALUE_UNKNOWN ? "-" : text_string(&text));
}

void report_name(struct report *report, const char *shown, const char *whole)
{
	const bool is_whole = !strcmp(shown, whole);

	if (!is_whole) {
		text_add(report->out, "<span title=\"");
		report_text(report, whole);
		text_add(report->out, "\">");
	}
	report_text(report, shown);
	text_add(report->out, is_whole ? "" : "</span>");
}

void report_function_name(struct report *report, const struct bt_function *function)
{
	SCRATCH_TEXT(scratch, report->out);
	SCRATCH_TEXT(shown, report->out);
	const char *whole = whole_name(&scratch, function);

	short_names_print(&report->names, whole, REPORT_NAME_WIDTH, &shown);
	report_name(report, text_string(&shown), whole);
}

void report_fit_names(struct ranking *ranking)
{
	for (enum field field = FIELD_SYM; field <= FIELD_SOURCE; field++)
		if (ranking_uses(ranking, field))
			narrow_column(ranking, field,
				      field == FIELD_SYM ? REPORT_NAME_WIDTH
							 : REPORT_NAME_WIDTH * 2 / 3,
				      0, ranking->shown.count);
}

size_t report_section_of(const struct report *report, const struct bt_place *entry)
{
	for (size_t i = 0; i < report->featured.count; i++)
		if (!bt_place_compare(&report->featured.items[i]->function.entry, entry))
			return i + 1;
	return 0;
}

void report_rank(struct report *report, struct ranking *ranking, const struct ranking_shape *shape,
		 void *data, size_t row_count, uint64_t limit)
{
	report->request.has_limit = true;
	report->request.limit = limit;
	ranking_begin(ranking, report->job, shape);
	ranking->data = data;
	ranking->row_count = row_count;
	if (!report->counts->aborted)
		ranking_omit(ranking, FIELD_ABORTED);
	ranking_choose_rows(ranking);
}

static const char *class_of(enum field field)
{
	return fields[field].type == COLUMN_NUMBER ? "n" : "t";
}

void report_headings(struct report *report, const struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->chosen.count; i++)
		text_printf(report->out, "<th class=%s>%s</th>", class_of(ranking->chosen.ids[i]),
			    fields[ranking->chosen.ids[i]].title);
}

void report_cell(struct report *report, struct ranking *ranking, size_t row, enum field field,
		 bool is_sparse)
{
	const struct value value = ranking_cell(ranking, row, field);

	if (is_sparse && is_blank(&value, field)) {
		text_add(report->out, "<td></td>");
		return;
	}
	if (field == share_field_of(ranking->shape) && value.type == VALUE_REAL)
		text_printf(report->out, "<td class=\"n bar\" style=\"--share:%u%%\">",
			    (unsigned)(value.real + 0.5));
	else
		text_printf(report->out, "<td class=%s>", class_of(field));
	if (value.type == VALUE_TEXT && holds_names(field))
		report_name(report, value.text, ranking_plain_cell(ranking, row, field).text);
	else
		report_value(report, value);
	text_add(report->out, "</td>");
}

void report_table(struct report *report, struct ranking *ranking,
		  bool (*own_cell)(struct report *report, struct ranking *ranking, size_t row,
				   enum field field))
{
	report_fit_names(ranking);
	text_add(report->out, "<div class=scroll><table><thead><tr>");
	report_headings(report, ranking);
	text_add(report->out, "</tr></thead><tbody>\n");
	vec_each(row, &ranking->shown) {
		text_add(report->out, "<tr>");
		for (size_t i = 0; i < ranking->chosen.count; i++)
			if (!own_cell || !own_cell(report, ranking, *row, ranking->chosen.ids[i]))
				report_cell(report, ranking, *row, ranking->chosen.ids[i], false);
		text_add(report->out, "</tr>\n");
		output_pace(&report->job->output);
	}
	text_add(report->out, "</tbody></table></div>\n");
}
