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
	TREE_ROWS = 60,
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

void page_init(struct page *page, struct progress_callback callback)
{
	*page = (struct page){ .now.depth = RELATIVES_DEPTH, .results.is_kept = true };
	capture_host_init(&page->captured, callback);
	page->captured.host.results = &page->results;
}

static void free_visit(struct visit *visit)
{
	text_free(&visit->function);
	text_free(&visit->name);
}

/* Changes what the current visit shows, and starts at its top. */
static void turn_to(struct page *page, enum page_kind kind)
{
	const struct visit *now = &page->now;

	page->now =
		(struct visit){ kind, now->function, now->name, now->branch, .depth = now->depth };
	page->is_filled = false;
}

void page_open(struct page *page, enum page_kind kind)
{
	struct visit *now = &page->now;
	const struct visit left = *now;

	if (left.kind && left.kind < PAGE_INFO) {
		if (!vec_push(&page->earlier, left)) {
			page->failed = true;
			return;
		}
		now->function = now->name = (struct text){ 0 };
		text_add_text(&now->function, &left.function);
		text_add_text(&now->name, &left.name);
		page->failed |= now->function.failed || now->name.failed;
	}
	turn_to(page, kind);
}

void page_go_back(struct page *page)
{
	if (!page->earlier.count) {
		turn_to(page, PAGE_NONE);
		return;
	}
	free_visit(&page->now);
	page->now = page->earlier.items[--page->earlier.count];
	page->is_filled = false;
}

static void name_function(struct visit *visit, const struct bt_function *function)
{
	SCRATCH_TEXT(whole, &visit->name);
	SCRATCH_TEXT(brief, &visit->name);

	symbol_value(&whole, &function->entry, true);
	text_add_brief_name(&brief, text_string(&whole));
	text_clear(&visit->name);
	text_add_printable(&visit->name, text_string(&brief));
}

bool page_open_function(struct page *page, enum page_kind kind, struct bt_place place,
			bool marks_place)
{
	struct visit *now = &page->now;
	struct bt_function function;
	const char *file;

	if (!bt_function_at(place.space, place.address, &function))
		return false;
	page_open(page, kind);
	/* In FILE:FUNC, a colon in the path would be taken for the separator. */
	file = strchr(place.binary, ':') ? base_name(place.binary) : place.binary;
	text_clear(&now->function);
	if (!strchr(file, ':'))
		text_printf(&now->function, "%s:", file);
	text_add_hex(&now->function, function.entry.link_address);
	name_function(now, &function);
	now->branch = marks_place ? place.link_address : 0;
	page->failed |= now->function.failed || now->name.failed;
	return true;
}

const struct bt_function *page_selected(const struct page *page)
{
	return page->now.selected < page->captured.rows.count
		       ? &page->captured.rows.items[page->now.selected]
		       : NULL;
}

static uint64_t id_of(const struct bt_function *function)
{
	const struct bt_place *entry = &function->entry;

	return hash_pair(entry->binary ? hash_text(entry->binary) : 0, entry->link_address) | 1;
}

/* A live update can move the selected function to another row. */
static void follow_selection(struct page *page)
{
	const size_t count = page->captured.rows.count;
	struct visit *now = &page->now;

	if (!count)
		return;
	now->selected = MIN(now->selected, count - 1);
	for (size_t i = 0; i < count && id_of(page_selected(page)) != now->selected_id; i++)
		if (id_of(&page->captured.rows.items[i]) == now->selected_id)
			now->selected = i;
}

void page_drop_recording(struct page *page)
{
	results_free(&page->results);
	page->captured.rows.count = 0;
	page->is_filled = false;
}

/* A view's notes quote its operand, which is an address that the user never typed. */
static void add_notes(struct page *page, struct text *text)
{
	const char *rest = text_string(&page->captured.notes);
	const char *operand = text_string(&page->now.function);

	for (const char *found; *operand && (found = strstr(rest, operand));
	     rest = found + strlen(operand)) {
		text_add_bytes(text, rest, (size_t)(found - rest));
		text_add_text(text, &page->now.name);
	}
	text_add(text, rest);
}

static void cut_into_lines(struct page *page)
{
	struct text *results = &page->captured.results;
	const char *text;

	if (results->bytes.count && page->captured.notes.bytes.count)
		text_add(results, "\n");
	add_notes(page, results);
	text = text_string(results);
	page->lines.count = 0;
	for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1)
		results->failed |= !vec_push(&page->lines, (size_t)(line - text));
	page->is_filled = true;
}

void page_fill(struct page *page, const struct request *request,
	       const struct bt_recording *recording)
{
	const enum page_kind kind = page->now.kind;
	const bool annotates = kind == PAGE_INSNS || kind == PAGE_LINES;
	static const char *const views[] = {
		[PAGE_INSNS] = "annotate",  [PAGE_LINES] = "annotate",  [PAGE_PATHS] = "paths",
		[PAGE_CALLERS] = "callers", [PAGE_CALLEES] = "callees", [PAGE_INFO] = "info"
	};
	struct request own = *request;

	own.argument = kind == PAGE_INFO ? NULL : text_string(&page->now.function);
	own.mode = kind == PAGE_LINES ? HISTORY_LINES : own.mode;
	if (lists_relatives(kind)) {
		own.depth = page->now.depth;
		own.has_limit = true;
		own.limit = own.depth > 1 ? TREE_ROWS : UINT64_MAX;
	}
	capture_host_clear(&page->captured);
	view_run(view_named(views[kind]), &page->captured.host, &own, recording);
	if (own.depth > 1 && page->captured.rows.count == TREE_ROWS)
		host_tell(&page->captured.host,
			  "these are the costliest %d rows; the key 1 lists the whole first level.",
			  TREE_ROWS);
	follow_selection(page);
	page->pinned = annotates && strstr(text_string(&page->captured.results), "\n\n")
			       ? ANNOTATION_HEAD
			       : page->captured.rows.count > 0;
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
 * Returns whether a line is the selected relative or the marked instruction, whose address stands
 * between its figures and its assembly.
 */
static bool is_marked(const struct page *page, size_t index)
{
	const char *line = line_at(page, index);
	char address[24];
	const int size = snprintf(address, sizeof(address), " %" PRIx64 "  ", page->now.branch);
	const char *found = memmem(line, strcspn(line, "\n"), address, (size_t)size);

	if (page_selected(page))
		return index == page->pinned + page->now.selected;
	return page->now.kind == PAGE_INSNS && page->now.branch && found &&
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
		page->now.first = line < page->rows * 2 / 3 ? 0 : line - page->rows / 3;
}

static void show_next_hot_line(struct page *page)
{
	const size_t next = find_line(page, page->now.first + page->rows, is_hot);

	bring_into_sight(page, next != SIZE_MAX ? next : find_line(page, 0, is_hot));
}

/* Past the last row the page scrolls on, so that the notes below the table can be read. */
static void move_selection(struct page *page, int key)
{
	const size_t last = page->captured.rows.count - 1;
	struct visit *now = &page->now;

	now->selected = scrolled(now->selected, last, page->rows, key);
	now->selected_id = id_of(page_selected(page));
	if (now->selected == last)
		now->first = last_first(page);
}

static void keep_selection_in_sight(struct page *page)
{
	struct visit *now = &page->now;

	now->first = MIN(now->first, now->selected);
	if (now->selected >= now->first + page->rows)
		now->first = now->selected + 1 - page->rows;
}

static void set_depth(struct page *page, uint32_t depth)
{
	page->now.depth = depth;
	page->is_filled = false;
}

void page_press(struct page *page, int key)
{
	const enum page_kind kind = page->now.kind;

	if (key == PRESS_TAB && kind <= PAGE_PATHS)
		turn_to(page, kind == PAGE_PATHS ? PAGE_INSNS : kind + 1);
	else if (key == PRESS_TAB && lists_relatives(kind))
		turn_to(page, kind == PAGE_CALLERS ? PAGE_CALLEES : PAGE_CALLERS);
	else if (key >= '1' && key <= '9' && lists_relatives(kind))
		set_depth(page, (uint32_t)(key - '0'));
	else if (key == PRESS_LEFT)
		page->now.indent = MAX(page->now.indent - SIDE_STEP, 0);
	else if (key == PRESS_RIGHT)
		page->now.indent = MIN(page->now.indent + SIDE_STEP, MAX_INDENT);
	else if (key == 'n')
		show_next_hot_line(page);
	else if (page_selected(page))
		move_selection(page, key);
	else
		page->now.first = scrolled(page->now.first, last_first(page), page->rows, key);
}

static void draw_line(const struct page *page, const struct viewport *viewport, int row,
		      size_t index, enum style fixed)
{
	const char *text = line_at(page, index);
	enum style style = STYLE_PLAIN;
	int column = -page->now.indent;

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
	if (!page->now.is_placed)
		bring_into_sight(page, page->now.kind == PAGE_INSNS && page->now.branch
					       ? find_line(page, 0, is_marked)
					       : hottest_line(page));
	page->now.is_placed = true;
	page->now.first = MIN(page->now.first, last_first(page));
	if (page_selected(page))
		keep_selection_in_sight(page);
	for (size_t i = page->pinned + page->now.first;
	     i < page->lines.count && row < viewport->rows; i++)
		draw_line(page, viewport, row++, i, is_marked(page, i) ? STYLE_BAR : STYLE_PLAIN);
}

void page_free(struct page *page)
{
	capture_host_free(&page->captured);
	results_free(&page->results);
	free_visit(&page->now);
	vec_each(visit, &page->earlier)
		free_visit(visit);
	vec_free(&page->earlier);
	vec_free(&page->lines);
}
