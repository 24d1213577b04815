#include "plugin/export/html/flame.h"

enum {
	GRAPH_COLUMNS = 180, /* about as many characters fit across the page */
	ZOOMED_NAME_WIDTH = 60,
	MEDIUM_NAME_WIDTH = 28,
};

static void add_attribute(struct report *report, const char *name, const char *value)
{
	text_printf(report->out, " %s=\"", name);
	report_text(report, value);
	text_add(report->out, "\"");
}

/*
 * A narrow box has a shorter label, whose end the browser clips. The script swaps in a longer
 * label when there is room.
 */
static void add_label(struct report *report, const struct short_names *names,
		      const struct flame_box *box, uint64_t total)
{
	const size_t room = (size_t)(GRAPH_COLUMNS * (double)box->weight / (double)total);
	SCRATCH_TEXT(zoomed, report->out);
	SCRATCH_TEXT(medium, report->out);
	SCRATCH_TEXT(label, report->out);

	short_names_print(names, box->name, ZOOMED_NAME_WIDTH, &zoomed);
	if (zoomed.bytes.count > room)
		text_add_uncut_name(&label, box->name, room);
	if (label.bytes.count >= zoomed.bytes.count)
		text_clear(&label);
	if (label.bytes.count)
		text_add_uncut_name(&medium, box->name, MEDIUM_NAME_WIDTH);
	if (box->colour)
		text_printf(report->out, "<a style=\"background:%s\"", box->colour);
	else
		text_printf(report->out, "<a style=\"--hue:%u\"",
			    (unsigned)(hash_text(box->name) % 43) + 8);
	if (box->section)
		text_printf(report->out, " href=\"#f%zu\"", box->section);
	text_add(report->out, " title=\"");
	report_text(report, box->name);
	text_add(report->out, ": ");
	report_value(report, percent_value(box->weight, total));
	text_add(report->out, "%, ");
	text_add_grouped(report->out, box->weight);
	text_add(report->out, box->note ? "; " : "");
	report_text(report, box->note ? box->note : "");
	text_add(report->out, "\"");
	if (label.bytes.count)
		add_attribute(report, "data-long", text_string(&zoomed));
	if (medium.bytes.count > label.bytes.count && medium.bytes.count < zoomed.bytes.count)
		add_attribute(report, "data-medium", text_string(&medium));
	text_add(report->out, ">");
	report_text(report, text_string(label.bytes.count ? &label : &zoomed));
	text_add(report->out, "</a>");
}

void flame_draw(struct report *report, const struct flame_box *boxes, size_t count, uint64_t total)
{
	uint64_t weights[MAX_FLAME_DEPTH + 1] = { total }; /* of the boxes that are open */
	struct short_names names = { 0 };
	uint32_t open = 0;

	for (size_t i = 0; i < count; i++)
		short_names_add(&names, boxes[i].name);
	short_names_fit(&names, ZOOMED_NAME_WIDTH);
	text_add(report->out, "<div class=flame><div>\n");
	for (size_t i = 0; i < count; i++) {
		const struct flame_box *box = &boxes[i];

		for (; open > box->depth; open--)
			text_add(report->out, "</div>\n");
		if (box->depth > open || box->depth >= MAX_FLAME_DEPTH || !box->weight)
			continue;
		/* Widths are rounded down, so that a row never wraps. */
		text_add(report->out, "<div style=\"width:");
		text_add_fixed(report->out,
			       (uint64_t)(10000 * (double)box->weight / (double)weights[open]), 2);
		text_add(report->out, "%\">");
		add_label(report, &names, box, total);
		weights[++open] = box->weight;
	}
	for (; open; open--)
		text_add(report->out, "</div>\n");
	text_add(report->out, "</div></div>\n");
	short_names_free(&names);
}
