#include "cli/top/frame.h"

#include <support/util.h>

#include <stdio.h>

enum {
	LEAST_FRAMED_ROWS = 4, /* a smaller screen has no title and no line of keys */
	ROWS_PER_NOTE = 8,
	MAX_NOTES = 3,
};

static const char help[] =
	"Lists\n"
	"  Enter           annotate the function, or the one that the branch is in\n"
	"  c  e            its callers or its callees, as a tree; also from a function\n"
	"  t               sort functions by their totals, or back\n"
	"  Tab  f  b       functions or branches\n"
	"  Left Right < >  sort by another column; r reverses\n"
	"  /               show only rows whose names contain some text; Esc shows all again\n"
	"A function\n"
	"  Tab             instructions, source lines or paths\n"
	"  n               the next hot row\n"
	"  Left Right      scroll sideways\n"
	"  Esc  q          back to the page before\n"
	"Callers and callees\n"
	"  Enter  c  e     annotate the selected function, or go on to its callers or callees\n"
	"  Tab             callers or callees of the same function\n"
	"  1 to 9          the levels of the tree\n"
	"Anywhere\n"
	"  Up Down k j, PgUp PgDn Space, Home End g G\n"
	"  p               pause or resume a live view; the source is still read\n"
	"  z               reset: forget the live history so far\n"
	"  i               describe the recording, as btplug info does\n"
	"  Ctrl-L          draw the screen again\n"
	"  q  Ctrl-C       quit\n"
	"Functions, each without its callees\n"
	"  Percent         share of the cycles, or of the instructions if there are no cycles\n"
	"  Count           calls\n"
	"  Total%          the same share, but with the callees\n"
	"Branches\n"
	"  Percent, Count  how often the branch was taken\n"
	"  Cycles, IPC     mean of the blocks that end in the branch\n"
	"Both\n"
	"  Mispred%        rate among taken branches\n"
	"  -  ~  > <       unknown, an estimate, bounds\n";

static void add_notes(struct frame *frame, struct text *notes)
{
	text_add_text(notes, &frame->source->open_notes.notes);
	text_add_text(notes, &frame->ranking_notes.notes);
	frame->failed |= notes->failed;
}

bool frame_failed(const struct frame *frame)
{
	return frame->failed || frame->filter.failed || frame->source->name.failed ||
	       frame->page.failed || capture_host_failed(&frame->page.captured) ||
	       (frame->rankings && top_rankings_failed(frame->rankings));
}

void frame_fill_help(struct frame *frame)
{
	AUTO_FREE struct text notes = { 0 };

	add_notes(frame, &notes);
	page_fill_with(&frame->page, help, text_string(&notes));
}

static const char *state_of(const struct frame *frame)
{
	if (!frame->source->live)
		return "";
	return frame->is_paused                 ? "PAUSED  "
	       : frame->source->state.has_ended ? "ENDED  "
						: "LIVE  ";
}

static const char *title_of(const struct frame *frame)
{
	static const char *const pages[] = { [PAGE_INSNS] = "Instructions",
					     [PAGE_LINES] = "Source lines",
					     [PAGE_PATHS] = "Paths",
					     [PAGE_CALLERS] = "Callers of ",
					     [PAGE_CALLEES] = "Callees of ",
					     [PAGE_INFO] = "Recording",
					     [PAGE_HELP] = "Help" };

	if (frame->page.now.kind)
		return pages[frame->page.now.kind];
	return frame->tab == TAB_FUNCTIONS ? "Functions" : "Branches";
}

static void add_position(struct frame *frame, struct text *title)
{
	const struct ranking *ranking = top_rankings_get(frame->rankings, frame->tab);
	const size_t count = ranking->shown.count;

	text_printf(title, " %zu/%zu", count ? frame->lists[frame->tab].selected + 1 : 0, count);
	if (frame->filter.bytes.count) {
		text_add(title, " with '");
		text_add_printable(title, text_string(&frame->filter));
		text_add(title, "'");
	}
	text_printf(title, " by %s%s", ranking->keys->ascends ? "+" : "",
		    fields[ranking->keys->field].title);
}

static void draw_bar(struct frame *frame, int row, struct text *text)
{
	const int end = frame->screen->put(row, 0, STYLE_BAR, text_string(text), text->bytes.count);

	frame->screen->fill(row, end, STYLE_BAR);
	frame->failed |= text->failed;
}

/* The most important parts come first, because a narrow screen cuts off the end. */
static void draw_title(struct frame *frame)
{
	AUTO_FREE struct text title = { 0 };

	text_printf(&title, "%s%s", state_of(frame), title_of(frame));
	if (lists_relatives(frame->page.now.kind))
		text_add_text(&title, &frame->page.now.name);
	if (!frame->page.now.kind && frame->rankings)
		add_position(frame, &title);
	text_add(&title, " | ");
	data_source_describe(frame->source, &title);
	text_printf(&title, " | %s", text_string(&frame->source->name));
	draw_bar(frame, 0, &title);
}

static void add_keys(const struct frame *frame, struct text *line)
{
	const enum page_kind page = frame->page.now.kind;

	text_add(line, page ? "? help  q back" : "? help  q quit");
	if (!page)
		text_printf(line, "  Enter annotate  Tab %s  < > sort  / find",
			    frame->tab == TAB_FUNCTIONS ? "branches" : "functions");
	else if (page <= PAGE_PATHS)
		text_printf(line, "  Tab %s%s",
			    page == PAGE_INSNS   ? "source lines"
			    : page == PAGE_LINES ? "paths"
						 : "instructions",
			    page == PAGE_PATHS ? "" : "  n next hot row");
	else if (page <= PAGE_CALLEES)
		text_printf(line, "  Enter annotate  Tab %s  1-9 levels",
			    page == PAGE_CALLERS ? "callees" : "callers");
	if (frame->source->live)
		text_add(line, frame->is_paused ? "  p resume  z reset" : "  p pause  z reset");
	if (page <= PAGE_CALLEES)
		text_add(line, "  c callers  e callees");
}

static void draw_keys(struct frame *frame, int row)
{
	AUTO_FREE struct text line = { 0 };

	if (frame->edits_filter) {
		text_add(&line, "Find: ");
		text_add_printable(&line, text_string(&frame->filter));
		text_add(&line, "_");
	} else if (frame->remark) {
		text_add(&line, frame->remark);
	} else {
		add_keys(frame, &line);
	}
	draw_bar(frame, row, &line);
}

/*
 * Draws the notes at the bottom of the viewport, and shrinks the viewport. The help page shows the
 * notes that do not fit.
 */
static void draw_notes(struct frame *frame, struct viewport *viewport)
{
	const int room =
		frame->rankings ? MIN(viewport->rows / ROWS_PER_NOTE, MAX_NOTES) : viewport->rows;
	AUTO_FREE struct text notes = { 0 };
	const char *note;
	int count = 0;

	add_notes(frame, &notes);
	for (note = text_string(&notes); *note && count < room; note = strchr(note, '\n') + 1)
		count++;
	viewport->rows -= count;
	note = text_string(&notes);
	for (int i = 0; i < count; i++, note = strchr(note, '\n') + 1)
		viewport->screen->put(viewport->top + viewport->rows + i, 0, STYLE_SOURCE, note,
				      strcspn(note, "\n"));
}

void frame_draw(struct frame *frame, bool redraw)
{
	const struct screen_size size = frame->screen->size();
	struct viewport viewport = { frame->screen, 0, MAX(size.rows, 1), MAX(size.columns, 1) };

	frame->screen->blank();
	if (size.rows >= LEAST_FRAMED_ROWS) {
		draw_title(frame);
		draw_keys(frame, size.rows - 1);
		viewport.top++;
		viewport.rows -= 2;
	}
	if (frame->page.now.kind) {
		page_draw(&frame->page, &viewport);
	} else {
		draw_notes(frame, &viewport);
		if (frame->rankings &&
		    !list_draw(&frame->lists[frame->tab], frame->rankings, &viewport))
			frame->failed = true;
	}
	frame->screen->show(redraw);
}

void frame_draw_progress(struct frame *frame, unsigned percent)
{
	AUTO_FREE struct text line = { 0 };

	text_printf(&line, "decoding, %u%%  q stops", percent);
	draw_bar(frame, frame->screen->size().rows - 1, &line);
	frame->screen->show(false);
}
