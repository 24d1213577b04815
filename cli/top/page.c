#include "cli/top/page.h"

#include "plugin/commands.h"
#include "plugin/rankings/columns.h"

#include <support/util.h>

#include <inttypes.h>
#include <stdio.h>

enum {
	ANNOTATION_HEAD = 3, /* annotate's title, a blank line and the column headings */
	SIDE_STEP = 8,
	RELATIVES_DEPTH = 3,
	MAX_INDENT = 4096,
};

/* The colour escapes that annotate writes. */
static const struct {
	const char *escape;
	enum style style;
} colours[] = {
	{ "\033[0m", STYLE_PLAIN },
	{ "\033[31m", STYLE_HOT },
	{ "\033[32m", STYLE_WARM },
	{ "\033[36m", STYLE_SOURCE },
};

void page_open(struct page *page, enum page_kind kind)
{
	page->kind = kind;
	page->is_filled = page->is_placed = false;
	page->first = 0;
	page->indent = 0;
}

static void name_function(struct page *page, const struct bt_function *function)
{
	SCRATCH_TEXT(whole, &page->function);
	SCRATCH_TEXT(brief, &page->function);

	symbol_value(&whole, &function->entry, true);
	text_add_brief_name(&brief, text_string(&whole));
	text_clear(&page->name);
	text_add_printable(&page->name, text_string(&brief));
	page->function.failed |= page->name.failed;
}

bool page_open_function(struct page *page, struct bt_place place, bool marks_place)
{
	struct bt_function function;
	const char *file;

	if (!bt_function_at(place.space, place.address, &function))
		return false;
	/* In FILE:FUNC, a colon in the path would be taken for the separator. */
	file = strchr(place.binary, ':') ? base_name(place.binary) : place.binary;
	text_clear(&page->function);
	if (!strchr(file, ':'))
		text_printf(&page->function, "%s:", file);
	text_add_hex(&page->function, function.entry.link_address);
	name_function(page, &function);
	page->branch = marks_place ? place.link_address : 0;
	page_open(page, PAGE_INSNS);
	return true;
}

static void cut_into_lines(struct page *page)
{
	struct text *results = &page->captured.results;
	const char *text;

	if (results->bytes.count && page->captured.notes.bytes.count)
		text_add(results, "\n");
	text_add(results, text_string(&page->captured.notes));
	text = text_string(results);
	page->lines.count = 0;
	for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1)
		results->failed |= !vec_push(&page->lines, (size_t)(line - text));
	page->is_filled = true;
}

void page_fill(struct page *page, const struct request *request,
	       const struct bt_recording *recording)
{
	const bool annotates = page->kind == PAGE_INSNS || page->kind == PAGE_LINES;
	static const char *const views[] = {
		[PAGE_INSNS] = "annotate",  [PAGE_LINES] = "annotate",  [PAGE_PATHS] = "paths",
		[PAGE_CALLERS] = "callers", [PAGE_CALLEES] = "callees", [PAGE_INFO] = "info"
	};
	struct request own = *request;

	own.argument = page->kind == PAGE_INFO ? NULL : text_string(&page->function);
	own.mode = page->kind == PAGE_LINES ? HISTORY_LINES : own.mode;
	own.depth = page->kind == PAGE_CALLERS || page->kind == PAGE_CALLEES ? RELATIVES_DEPTH : 0;
	capture_host_clear(&page->captured);
	view_run(view_named(views[page->kind]), &page->captured.host, &own, recording);
	page->pinned = annotates && strstr(text_string(&page->captured.results), "\n\n")
			       ? ANNOTATION_HEAD
			       : 0;
	cut_into_lines(page);
	page->pinned = MIN(page->pinned, page->lines.count);
}

void page_fill_with(struct page *page, const char *text, const char *notes)
{
	capture_host_clear(&page->captured);
	text_add(&page->captured.results, text);
	text_add(&page->captured.notes, notes);
	page->pinned = 0;
	cut_into_lines(page);
}

static const char *line_at(const struct page *page, size_t index)
{
	return page->captured.results.bytes.items + page->lines.items[index];
}

/*
 * If the text begins with a colour escape, skips the escape and returns its style. Otherwise
 * returns `before`.
 */
static enum style read_style(const char **text, enum style before)
{
	for (size_t i = 0; i < ARRAY_SIZE(colours); i++) {
		if (starts_with(*text, colours[i].escape)) {
			*text += strlen(colours[i].escape);
			return colours[i].style;
		}
	}
	return before;
}

static bool is_hot(const struct page *page, size_t index)
{
	const char *line = line_at(page, index);

	return read_style(&line, STYLE_PLAIN) == STYLE_HOT;
}

/* A row that is coloured hot or warm begins with its percentage. */
static size_t hottest_line(const struct page *page)
{
	size_t hottest = SIZE_MAX;
	double most = 0;

	for (size_t i = page->pinned; i < page->lines.count; i++) {
		const char *line = line_at(page, i);
		const enum style style = read_style(&line, STYLE_PLAIN);
		const double share =
			style == STYLE_HOT || style == STYLE_WARM ? strtod(line, NULL) : 0;

		if (share > most) {
			most = share;
			hottest = i - page->pinned;
		}
	}
	return hottest;
}

/*
 * Returns whether a line is the marked instruction. Its address stands between its figures and its
 * assembly.
 */
static bool is_marked(const struct page *page, size_t index)
{
	const char *line = line_at(page, index);
	char address[24];
	const int size = snprintf(address, sizeof(address), " %" PRIx64 "  ", page->branch);
	const char *found = memmem(line, strcspn(line, "\n"), address, (size_t)size);

	return page->kind == PAGE_INSNS && page->branch && found &&
	       read_style(&line, STYLE_PLAIN) != STYLE_SOURCE && found[size] >= 'a';
}

static size_t last_first(const struct page *page)
{
	const size_t count = page->lines.count - page->pinned;

	return count - MIN(count, page->rows);
}

/* Returns the first wanted line from `from` on, counted after the pinned lines, or SIZE_MAX. */
static size_t find_line(const struct page *page, size_t from,
			bool (*is_wanted)(const struct page *page, size_t index))
{
	for (size_t i = from; page->pinned + i < page->lines.count; i++)
		if (is_wanted(page, page->pinned + i))
			return i;
	return SIZE_MAX;
}

static void bring_into_sight(struct page *page, size_t line)
{
	if (line != SIZE_MAX)
		page->first = line < page->rows * 2 / 3 ? 0 : line - page->rows / 3;
}

static void show_next_hot_line(struct page *page)
{
	const size_t next = find_line(page, page->first + page->rows, is_hot);

	bring_into_sight(page, next != SIZE_MAX ? next : find_line(page, 0, is_hot));
}

void page_press(struct page *page, int key)
{
	if (key == PRESS_TAB && page->kind <= PAGE_PATHS)
		page_open(page, page->kind == PAGE_PATHS ? PAGE_INSNS : page->kind + 1);
	else if (key == PRESS_LEFT)
		page->indent = MAX(page->indent - SIDE_STEP, 0);
	else if (key == PRESS_RIGHT)
		page->indent = MIN(page->indent + SIDE_STEP, MAX_INDENT);
	else if (key == 'n')
		show_next_hot_line(page);
	else
		page->first = scrolled(page->first, last_first(page), page->rows, key);
}

static void draw_line(const struct page *page, const struct viewport *viewport, int row,
		      size_t index, enum style fixed)
{
	const char *text = line_at(page, index);
	enum style style = STYLE_PLAIN;
	int column = -page->indent;

	if (fixed == STYLE_BAR)
		viewport->screen->fill(viewport->top + row, 0, fixed);
	while (style = read_style(&text, style), *text != '\n') {
		const size_t size = 1 + strcspn(text + 1, "\033\n");

		column = viewport->screen->put(viewport->top + row, column, fixed ? fixed : style,
					       text, size);
		text += size;
	}
}

void page_draw(struct page *page, const struct viewport *viewport)
{
	int row = 0;

	/* Skip the blank line between the title and the headings, to save a row. */
	for (size_t i = 0; i < page->pinned && viewport->rows > ANNOTATION_HEAD; i++)
		if (*line_at(page, i) != '\n')
			draw_line(page, viewport, row++, i, STYLE_STRONG);
	page->rows = (size_t)(viewport->rows - row);
	if (!page->is_placed)
		bring_into_sight(page, page->kind == PAGE_INSNS && page->branch
					       ? find_line(page, 0, is_marked)
					       : hottest_line(page));
	page->is_placed = true;
	page->first = MIN(page->first, last_first(page));
	for (size_t i = page->pinned + page->first; i < page->lines.count && row < viewport->rows;
	     i++)
		draw_line(page, viewport, row++, i, is_marked(page, i) ? STYLE_BAR : STYLE_PLAIN);
}

void page_free(struct page *page)
{
	capture_host_free(&page->captured);
	text_free(&page->function);
	text_free(&page->name);
	vec_free(&page->lines);
}
