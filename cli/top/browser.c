#include "cli/top/browser.h"

#include "cli/top/frame.h"
#include "plugin/view/truncation.h"

#include <support/util.h>

enum {
	IDLE_MS = 100,
	FIRST_PROGRESS_MS = 500,
	MAX_FILTER = 200,
	CONTROL_L = 12,
};

struct browser {
	struct frame frame;
	bool has_tried_rankings; /* the rankings have been made, or cannot be made */
	bool has_chosen_tab;     /* the user chose the tab, so it is not switched automatically */
	bool wants_update;
	bool needs_redraw;
	bool quits;
	int typed_ahead; /* a key that was read during long work */
	uint64_t work_began;
	unsigned truncations; /* truncation_count when it was last looked at */
};

/* Shows the progress of decoding, and returns false if the user asks to stop. */
static bool poll_during_work(void *context, uint64_t done, uint64_t total)
{
	struct browser *browser = context;
	struct frame *frame = &browser->frame;

	if (milliseconds_now() - browser->work_began < FIRST_PROGRESS_MS)
		return !frame->screen->exit_signal();
	if (!browser->typed_ahead)
		browser->typed_ahead = frame->screen->read_key(0);
	/* A resize must not take the place of the next real key. */
	if (browser->typed_ahead == PRESS_OTHER)
		browser->typed_ahead = PRESS_NONE;
	if (total)
		frame_draw_progress(frame, (unsigned)(done * 100 / total));
	return !frame->screen->exit_signal() &&
	       (browser->typed_ahead != 'q' || frame->edits_filter);
}

static void rearrange(struct frame *frame)
{
	for (enum tab tab = 0; tab < TAB_COUNT; tab++)
		frame->lists[tab].is_arranged = false;
}

static void drop_rankings(struct browser *browser)
{
	struct frame *frame = &browser->frame;

	top_rankings_free(frame->rankings);
	frame->rankings = NULL;
	browser->has_tried_rankings = false;
	page_drop_recording(&frame->page);
	capture_host_clear(&frame->ranking_notes);
	rearrange(frame);
}

static void update(struct browser *browser)
{
	struct data_source *source = browser->frame.source;

	drop_rankings(browser);
	data_source_update(source);
	/* perf prints its final messages on this terminal, over the screen. */
	browser->needs_redraw |= source->state.has_ended;
	browser->quits |= source->state.has_ended && !source->state.can_open;
	browser->wants_update = false;
}

/*
 * Returns whether a file of the recording has been overwritten. The files are mapped, so reading
 * such a file could crash.
 */
static bool is_stale(struct browser *browser)
{
	struct data_source *source = browser->frame.source;
	const char *path = source->recording ? bt_recording_stale_file(source->recording) : NULL;

	/*
	 * A file that was renamed and then truncated is noticed only by a read, and not by its
	 * path.
	 */
	if (!path && source->recording && browser->truncations != truncation_count())
		path = "The recording or a binary";
	browser->truncations = truncation_count();
	if (path && !source->live) {
		drop_rankings(browser);
		host_tell(&source->open_notes.host, "%s has been overwritten; start top again.",
			  path);
		bt_recording_close(source->recording);
		source->recording = NULL;
	}
	return path;
}

static void make_rankings(struct browser *browser)
{
	struct frame *frame = &browser->frame;
	const struct data_source *source = frame->source;

	browser->has_tried_rankings = true;
	if (data_source_has_history(source))
		frame->rankings = top_rankings_new(&frame->ranking_notes.host, &source->request,
						   source->recording);
	/* Without the binaries there are branches, but no functions. */
	if (frame->rankings && !browser->has_chosen_tab)
		frame->tab =
			!top_rankings_get(frame->rankings, TAB_FUNCTIONS)->row_count &&
					top_rankings_get(frame->rankings, TAB_BRANCHES)->row_count
				? TAB_BRANCHES
				: TAB_FUNCTIONS;
}

/* Computes only what the screen is about to show. */
static void prepare(struct browser *browser)
{
	struct frame *frame = &browser->frame;
	struct data_source *source = frame->source;
	struct page *page = &frame->page;
	/* Code needs its room, and scrolls sideways on a narrow screen. */
	const size_t width = (size_t)MAX(frame->screen->size().columns,
					 lists_relatives(page->now.kind) ? 1 : PAGE_WIDTH);

	if (!page->now.kind && !browser->has_tried_rankings)
		make_rankings(browser);
	if (!page->now.kind && frame->rankings)
		list_arrange(&frame->lists[frame->tab], frame->rankings,
			     text_string(&frame->filter));
	/* The names of relatives are fitted again when the terminal is resized. */
	if (lists_relatives(page->now.kind) && page->captured.host.width != width)
		page->is_filled = false;
	if (!page->now.kind || page->is_filled)
		return;
	page->captured.host.width = width;
	if (page->now.kind == PAGE_HELP)
		frame_fill_help(frame);
	else if (data_source_has_history(source))
		page_fill(page, &source->request, source->recording);
	else
		page_fill_with(page, "", text_string(&source->open_notes.notes));
}

static void edit_filter(struct frame *frame, int key)
{
	struct text *filter = &frame->filter;

	if (key == PRESS_ESCAPE)
		text_clear(filter);
	if (key == PRESS_BACKSPACE)
		while (filter->bytes.count &&
		       !text_width(filter->bytes.items + --filter->bytes.count, 1))
			continue;
	if (key >= ' ' && key < PRESS_UP && filter->bytes.count < MAX_FILTER)
		text_add_bytes(filter, &(char){ (char)key }, 1);
	frame->edits_filter = key != PRESS_ESCAPE && key != PRESS_ENTER;
	rearrange(frame);
}

/* Returns the page that a key opens for the selected row, or PAGE_NONE. */
static enum page_kind page_for_key(int key)
{
	return key == PRESS_ENTER ? PAGE_INSNS
	       : key == 'c'       ? PAGE_CALLERS
	       : key == 'e'       ? PAGE_CALLEES
				  : PAGE_NONE;
}

/* `place` is NULL for a row that stands for no function. */
static void open_function(struct frame *frame, enum page_kind kind, const struct bt_place *place,
			  bool marks_place)
{
	if (!place || !page_open_function(&frame->page, kind, *place, marks_place))
		frame->remark =
			"No function is known there; i lists the binaries that are missing.";
}

static void open_listed_function(struct frame *frame, enum page_kind kind)
{
	struct bt_place place;

	if (frame->rankings &&
	    list_selected_place(&frame->lists[frame->tab], frame->rankings, &place))
		open_function(frame, kind, &place, frame->tab == TAB_BRANCHES);
}

static void press_in_list(struct browser *browser, int key)
{
	struct frame *frame = &browser->frame;

	browser->has_chosen_tab |= key == PRESS_TAB || key == 'f' || key == 'b';
	if (key == 'q')
		browser->quits = true;
	else if (page_for_key(key))
		open_listed_function(frame, page_for_key(key));
	else if (key == PRESS_TAB)
		frame->tab = frame->tab == TAB_FUNCTIONS ? TAB_BRANCHES : TAB_FUNCTIONS;
	else if (key == 'f' || key == 'b')
		frame->tab = key == 'f' ? TAB_FUNCTIONS : TAB_BRANCHES;
	else if (key == '/')
		frame->edits_filter = true;
	else if (key == PRESS_ESCAPE)
		edit_filter(frame, key);
	else if (frame->rankings)
		list_press(&frame->lists[frame->tab], frame->rankings, key);
}

static void press_in_page(struct frame *frame, int key)
{
	struct page *page = &frame->page;
	const enum page_kind wanted = page_for_key(key);
	const struct bt_function *selected = page_selected(page);

	if (key == 'q' || key == PRESS_ESCAPE || key == PRESS_BACKSPACE)
		page_go_back(page);
	else if (wanted && selected)
		open_function(frame, wanted, selected->size ? &selected->entry : NULL, false);
	else if (lists_relatives(wanted) && page->now.kind <= PAGE_CALLEES &&
		 wanted != page->now.kind)
		page_open(page, wanted);
	else
		page_press(page, key);
}

static void press(struct browser *browser, int key)
{
	struct frame *frame = &browser->frame;
	struct live_reader *live = frame->source->live;

	frame->remark = NULL;
	if (key == CONTROL_L) {
		browser->needs_redraw = true;
	} else if (frame->edits_filter) {
		edit_filter(frame, key);
	} else if (key == 'p' && live) {
		frame->is_paused = !frame->is_paused;
	} else if (key == 'z' && live) {
		live_reader_reset(live);
		browser->wants_update = true;
	} else if (key == '?' || key == 'h' || key == 'i') {
		page_open(&frame->page, key == 'i' ? PAGE_INFO : PAGE_HELP);
	} else if (!frame->page.now.kind) {
		press_in_list(browser, key);
	} else {
		press_in_page(frame, key);
	}
}

/*
 * There are no updates while the help is open, because an update would discard the notes of the
 * rankings, which the help shows.
 */
static bool should_update(struct browser *browser)
{
	const struct frame *frame = &browser->frame;

	return !frame->is_paused && frame->page.now.kind != PAGE_HELP &&
	       data_source_wants_update(frame->source);
}

/* Waits for a key, an update or an exit signal. Returns the key, or PRESS_NONE. */
static int await_key(struct browser *browser)
{
	const struct screen *screen = browser->frame.screen;
	int key = browser->typed_ahead;

	browser->typed_ahead = PRESS_NONE;
	while (!key && !browser->wants_update && !screen->exit_signal()) {
		browser->wants_update = should_update(browser);
		key = screen->read_key(browser->wants_update ? 0 : IDLE_MS);
	}
	return key;
}

static void show(struct browser *browser)
{
	const bool updates = browser->wants_update;

	browser->work_began = milliseconds_now();
	if (updates)
		update(browser);
	prepare(browser);
	frame_draw(&browser->frame, browser->needs_redraw);
	browser->needs_redraw = false;
	if (updates)
		data_source_pace(browser->frame.source, browser->work_began);
}

bool browse(struct data_source *source, const struct screen *screen)
{
	struct browser browser = { .frame = { .screen = screen, .source = source } };
	const struct progress_callback callback = { poll_during_work, &browser };
	struct frame *frame = &browser.frame;
	bool failed;

	capture_host_init(&frame->ranking_notes, callback);
	page_init(&frame->page, callback);
	for (enum tab tab = 0; tab < TAB_COUNT; tab++)
		frame->lists[tab] = (struct list){ tab, .order.field = FIELD_NONE };
	frame_draw(frame, false);
	for (show(&browser); !browser.quits && !frame_failed(frame);) {
		const int key = await_key(&browser);

		if (screen->exit_signal())
			break;
		if (is_stale(&browser) && source->live)
			browser.wants_update = true;
		else if (key)
			press(&browser, key);
		if (!browser.quits)
			show(&browser);
	}
	failed = frame_failed(frame);
	top_rankings_free(frame->rankings);
	capture_host_free(&frame->ranking_notes);
	page_free(&frame->page);
	text_free(&frame->filter);
	return !failed;
}
