#include "plugin/export/html/report.h"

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
	if (field == FIELD_PERCENT && value.type == VALUE_REAL)
		text_printf(report->out, "<td class=\"n bar\" style=\"--share:%u%%\">",
			    (unsigned)(value.real + 0.5));
	else
		text_printf(report->out, "<td class=%s>", class_of(field));
	report_value(report, value);
	text_add(report->out, "</td>");
}

void report_table(struct report *report, struct ranking *ranking,
		  bool (*own_cell)(struct report *report, struct ranking *ranking, size_t row,
				   enum field field))
{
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
