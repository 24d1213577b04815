#include "cli/top/list.h"

#include "plugin/rankings/column_fit.h"

#include <support/util.h>

enum {
	LEAST_NAME_WIDTH = 4,
	FAIR_NAME_WIDTH = 20, /* columns are dropped before a name gets narrower than this */
};

/* The columns that a narrow screen drops, in that order. */
static const uint8_t dispensable[] = {
	FIELD_COMM,  FIELD_INSNS,       FIELD_MISPREDICTS,   FIELD_KIND,   FIELD_DSO,
	FIELD_COUNT, FIELD_NS,          FIELD_NS_MEAN,       FIELD_CYCLES, FIELD_MISPRED,
	FIELD_IPC,   FIELD_CYCLES_MEAN, FIELD_TOTAL_PERCENT,
};

struct layout {
	struct ranking *ranking;
	size_t first; /* the visible rows are those from `first` to before `past` */
	size_t past;
	size_t widths[FIELD_NONE]; /* 0 for a column that is left out */
	struct text cell;
};

void list_arrange(struct list *list, struct top_rankings *rankings, const char *filter)
{
	const struct ranking *ranking = top_rankings_get(rankings, list->tab);

	if (list->is_arranged)
		return;
	top_rankings_arrange(rankings, list->tab, list->order, filter);
	list->is_arranged = true;
	list->selected = 0;
	for (size_t i = 0; list->selected_id && i < ranking->shown.count; i++)
		if (top_rankings_row_id(rankings, list->tab, ranking->shown.items[i]) ==
		    list->selected_id)
			list->selected = i;
}

static void sort_by(struct list *list, struct sort_key order)
{
	*list = (struct list){ list->tab, order, .page = list->page };
}

static void sort_by_neighbour(struct list *list, const struct ranking *ranking, bool to_right)
{
	const struct column_choice *chosen = &ranking->chosen;
	const uint8_t *now = memchr(chosen->ids, ranking->keys->field, chosen->count);
	const size_t index = (size_t)(now - chosen->ids) + (to_right ? 1 : chosen->count - 1);
	const uint8_t field = chosen->ids[index % chosen->count];

	sort_by(list, (struct sort_key){ field, fields[field].type != COLUMN_NUMBER });
}

void list_press(struct list *list, struct top_rankings *rankings, int key)
{
	const struct ranking *ranking = top_rankings_get(rankings, list->tab);

	if (key == '>' || key == PRESS_RIGHT || key == '<' || key == PRESS_LEFT) {
		sort_by_neighbour(list, ranking, key == '>' || key == PRESS_RIGHT);
	} else if (key == 't' && list->tab == TAB_FUNCTIONS) {
		sort_by(list, (struct sort_key){ ranking->keys->field == FIELD_TOTAL_PERCENT
							 ? FIELD_NONE
							 : FIELD_TOTAL_PERCENT,
						 false });
	} else if (key == 'r') {
		sort_by(list, (struct sort_key){ ranking->keys->field, !ranking->keys->ascends });
	} else if (ranking->shown.count) {
		list->selected =
			scrolled(list->selected, ranking->shown.count - 1, list->page, key);
		list->selected_id =
			list->selected ? top_rankings_row_id(rankings, list->tab,
							     ranking->shown.items[list->selected])
				       : 0;
	}
}

bool list_selected_place(const struct list *list, struct top_rankings *rankings,
			 struct bt_place *place)
{
	const struct ranking *ranking = top_rankings_get(rankings, list->tab);

	if (ranking->shown.count)
		*place = top_rankings_place(rankings, list->tab,
					    ranking->shown.items[list->selected]);
	return ranking->shown.count;
}

static const char *cell_text(struct layout *layout, size_t index, enum field field)
{
	const struct value value =
		ranking_cell(layout->ranking, layout->ranking->shown.items[index], field);

	text_clear(&layout->cell);
	text_add_cell(&layout->cell, &value);
	return layout->cell.bytes.count ? text_string(&layout->cell) : "-";
}

static size_t width_of(const char *text)
{
	return text_width(text, strlen(text));
}

static bool can_shrink(enum field field)
{
	return fields[field].type == COLUMN_TEXT && field != FIELD_KIND;
}

/* Returns the width of a row if every name is cut to `most` columns. */
static size_t total_width(const struct layout *layout, size_t most)
{
	size_t total = 0;

	for (enum field field = 0; field < FIELD_NONE; field++)
		if (layout->widths[field])
			total += COLUMN_GAP + (can_shrink(field) ? MIN(layout->widths[field], most)
								 : layout->widths[field]);
	return total - COLUMN_GAP;
}

static void narrow(struct layout *layout, enum field field, size_t width)
{
	if (holds_names(field))
		narrow_column(layout->ranking, field, width, layout->first, layout->past);
}

static void measure(struct layout *layout)
{
	const struct column_choice *chosen = &layout->ranking->chosen;

	for (const uint8_t *field = chosen->ids; field < chosen->ids + chosen->count; field++) {
		size_t *width = &layout->widths[*field];

		narrow(layout, *field, SIZE_MAX);
		*width = strlen(fields[*field].title);
		for (size_t i = layout->first; i < layout->past; i++) {
			const size_t own = width_of(cell_text(layout, i, *field));

			*width = MAX(*width, own);
		}
	}
}

static void fit(struct layout *layout, size_t room)
{
	size_t most = room;

	for (size_t i = 0;
	     i < ARRAY_SIZE(dispensable) && total_width(layout, FAIR_NAME_WIDTH) > room; i++)
		if (dispensable[i] != layout->ranking->keys->field)
			layout->widths[dispensable[i]] = 0;
	while (most > LEAST_NAME_WIDTH && total_width(layout, most) > room)
		most--;
	for (enum field field = 0; field < FIELD_NONE; field++) {
		if (can_shrink(field) && layout->widths[field] > MAX(most, LEAST_NAME_WIDTH)) {
			layout->widths[field] = MAX(most, LEAST_NAME_WIDTH);
			narrow(layout, field, layout->widths[field]);
		}
	}
}

static void draw_cell(struct layout *layout, const struct viewport *viewport, int row, int column,
		      enum style style, enum field field, size_t width, const char *text)
{
	AUTO_FREE struct text clipped = { 0 };

	if (fields[field].type == COLUMN_NUMBER) {
		viewport_put(viewport, row, column + (int)(width - width_of(text)), style, text);
		return;
	}
	text_add_clipped(&clipped, text, width);
	viewport_put(viewport, row, column, style, text_string(&clipped));
	layout->cell.failed |= clipped.failed;
}

static void draw_rows(const struct list *list, struct layout *layout,
		      const struct viewport *viewport, int heading_rows)
{
	const struct ranking *ranking = layout->ranking;
	const struct column_choice *chosen = &ranking->chosen;
	int column = 0;

	if (layout->past > layout->first)
		viewport->screen->fill(viewport->top + heading_rows +
					       (int)(list->selected - list->first),
				       0, STYLE_BAR);
	for (const uint8_t *field = chosen->ids; field < chosen->ids + chosen->count; field++) {
		const size_t width = layout->widths[*field];

		if (!width)
			continue;
		if (heading_rows)
			draw_cell(layout, viewport, 0, column,
				  *field == ranking->keys->field ? STYLE_STRONG_BAR : STYLE_STRONG,
				  *field, width, fields[*field].title);
		for (size_t i = layout->first; i < layout->past; i++)
			draw_cell(layout, viewport, heading_rows + (int)(i - layout->first), column,
				  i == list->selected ? STYLE_BAR : STYLE_PLAIN, *field, width,
				  cell_text(layout, i, *field));
		column += (int)width + COLUMN_GAP;
	}
}

bool list_draw(struct list *list, struct top_rankings *rankings, const struct viewport *viewport)
{
	struct layout layout = { .ranking = top_rankings_get(rankings, list->tab) };
	const size_t count = layout.ranking->shown.count;
	const int heading_rows = viewport->rows > 1;

	list->page = (size_t)(viewport->rows - heading_rows);
	list->first = MIN(list->first, count - MIN(count, list->page));
	list->first = MIN(list->first, list->selected);
	if (list->selected >= list->first + list->page)
		list->first = list->selected + 1 - list->page;
	layout.first = list->first;
	layout.past = MIN(count, list->first + list->page);
	measure(&layout);
	fit(&layout, (size_t)viewport->columns);
	draw_rows(list, &layout, viewport, heading_rows);
	text_free(&layout.cell);
	return !layout.cell.failed;
}
