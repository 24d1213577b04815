/*
 * history --calls: a row each time a function is entered other than by a plain return. A history
 * can return to callers that were entered before it began, so a first pass finds the outermost
 * depth of each stack, from which the indentation is measured. That pass also prints, for as long
 * as every stack has begun at a program's entry point.
 */
#include "plugin/history/listing.h"
#include "plugin/history/stub_levels.h"

#include <btplug/calltree.h>
#include <btplug/modules.h>
#include <support/per_thread.h>
#include <support/util.h>

#include <inttypes.h>

enum {
	MAX_INDENT = 40 /* in levels; a deeper row shows its depth as a number */
};

struct thread_calls {
	VEC(int64_t) outermost; /* the least depth reached in each epoch (see struct bt_depth) */
	int hidden_frames;
	stub_levels levels; /* only with --depth */
};

struct call_row {
	const struct bt_item *item;
	uint64_t address;
	uint64_t depth;
	enum bt_transfer transfer;
};

struct state {
	PER_THREAD(struct thread_calls) threads;
	struct bt_call_listener listener;
	struct bt_call_follower *follower; /* of the current pass */
	uint64_t max_depth;                /* 0 without --depth */
	struct map stubs;                  /* for stub_levels_enter */
	/* Rows are written in groups, which takes half the time of writing them singly. */
	struct call_row rows[MAX_REPEATED];
	struct row_key keys[MAX_REPEATED];
	size_t pending_count;
};

static const struct {
	const char *kind;
	const char *remark;
} transfers[] = {
	[BT_TRANSFER_START] = { "start", "  (history starts here)" },
	[BT_TRANSFER_CALL] = { "call", "" },
	[BT_TRANSFER_TAIL_CALL] = { "tail_call", "  (tail call)" },
	[BT_TRANSFER_SIGNAL] = { "signal", "  (signal handler)" },
	[BT_TRANSFER_OUTER_RETURN] = { "return", "  (returned to)" },
	[BT_TRANSFER_UNWIND] = { "unwind", "  (unwound to)" },
	[BT_TRANSFER_SWITCH] = { "switch", "  (switched back to)" },
};

static void set_names(struct listing *listing, const char *remark, uint64_t address, uint64_t depth)
{
	const struct bt_location location = bt_space_locate(listing->batch->space, address);
	struct text *tree = &listing->scratch;

	table_address(&listing->table, COL_IP, address);
	table_text(&listing->table, COL_SYM, location.symbol);
	table_text(&listing->table, COL_DSO, location.binary);
	text_clear(tree);
	text_add_spaces(tree, 2 * MIN(depth, MAX_INDENT));
	if (depth > MAX_INDENT)
		text_printf(tree, "[%" PRIu64 "] ", depth);
	if (location.symbol)
		text_add_brief_name(tree, location.symbol);
	else
		text_add_place(tree, &location, address);
	text_add(tree, remark);
	table_text(&listing->table, COL_TREE, output_string(&listing->job->output, tree));
}

static bool is_call(const struct call_row *row)
{
	return row->transfer == BT_TRANSFER_CALL || row->transfer == BT_TRANSFER_TAIL_CALL;
}

/* Returns whether a branch led to a place that fits no known frame, and so began a new stack. */
static bool is_wild_branch(const struct call_row *row)
{
	return row->transfer == BT_TRANSFER_START && row->item->type == BT_ITEM_RUN &&
	       row->address == row->item->to;
}

static void write_row(struct listing *listing, const struct call_row *row,
		      const struct row_key *key)
{
	if (!listing_takes_row(listing, row->item) || table_repeat(&listing->table, key))
		return;
	if (is_call(row))
		listing_place(listing, row->item->from, COL_FROM, COL_FROM_SYM, COL_FROM_DSO);
	listing_source(listing, is_call(row) ? row->item->from : row->address);
	set_names(listing,
		  is_wild_branch(row) ? "  (on another stack, or gone astray)"
				      : transfers[row->transfer].remark,
		  row->address, row->depth);
	table_number(&listing->table, COL_DEPTH, row->depth);
	table_text(&listing->table, COL_KIND, transfers[row->transfer].kind);
	listing_end_row(listing, key);
}

static void flush_pending_rows(struct listing *listing, struct state *state)
{
	for (size_t done = 0; done < state->pending_count;) {
		size_t past;

		write_row(listing, &state->rows[done], &state->keys[done]);
		past = ++done;
		if (!listing_may_repeat(listing, state->pending_count))
			continue;
		while (past < state->pending_count &&
		       listing_keeps_cells(listing, state->rows[past].item))
			past++;
		done += listing_repeat(listing, &state->keys[done], past - done);
	}
	state->pending_count = 0;
}

/* A program's entry point has no caller, so the depth of its stack is certain. */
static bool is_entry_point(const struct bt_space *space, uint64_t address)
{
	const struct bt_place place = bt_place_at(space, address);
	struct bt_module module;

	return bt_module_at(&place, &module) && module.entry == address;
}

static void defer_rows(struct listing *listing, struct state *state)
{
	flush_pending_rows(listing, state);
	listing_defer(listing);
}

/* Returns whether the start of a stack has a row. */
static bool begin_stack(struct listing *listing, struct thread_calls *thread,
			const struct bt_call_event *event)
{
	/* With --under, the caller of each selected call has a frame but no row. */
	const bool is_hidden =
		!event->is_before_branch && bt_item_has(event->item, BT_SELECTION_EDGE);

	if (listing->is_first_pass && !listing->only_counts &&
	    (event->is_before_branch || !is_entry_point(listing->batch->space, event->item->to)))
		defer_rows(listing, listing->state);
	thread->hidden_frames = is_hidden;
	/* In a trace, a stack begins at a run only where a selection cuts the history. */
	return event->is_before_branch ? listing->batch->sample != NULL : !is_hidden;
}

/* Returns whether --depth, --dso and --symbols keep a row. */
static bool keeps_row(struct listing *listing, struct thread_calls *thread,
		      const struct call_row *row)
{
	struct state *state = listing->state;
	uint64_t level = 0;

	if (state->max_depth &&
	    !stub_levels_enter(&thread->levels, &state->stubs, listing->batch->space, row->transfer,
			       row->address, row->depth, &level))
		listing_fail(listing);
	return (!state->max_depth || level < state->max_depth) &&
	       (!listing->filters ||
		listing_passes_filters(listing, is_call(row) ? row->item->from : row->address,
				       row->address));
}

static bool add_row(void *context, const struct bt_calling_thread *caller,
		    const struct bt_call_event *event)
{
	struct listing *listing = context;
	struct state *state = listing->state;
	struct thread_calls *thread = per_thread_at(&state->threads, caller->thread);
	const struct bt_item *item = event->item;
	struct call_row *row;
	uint64_t level;
	int64_t depth, *outermost;

	if (unlikely(event->transfer == BT_TRANSFER_START) && !begin_stack(listing, thread, event))
		return true;
	while (unlikely(thread->outermost.count <= event->depth.epoch))
		if (!vec_push(&thread->outermost, 0))
			return false;
	depth = event->depth.depth - thread->hidden_frames;
	outermost = &thread->outermost.items[event->depth.epoch];
	*outermost = MIN(*outermost, depth);
	level = (uint64_t)(depth - *outermost);
	row = &state->rows[state->pending_count];
	*row = (struct call_row){ item, event->is_before_branch ? item->from : item->to, level,
				  event->transfer };
	if (unlikely(state->max_depth || listing->filters) && !keeps_row(listing, thread, row))
		return true;
	if (listing->only_counts) {
		listing->rows++;
		return true;
	}
	state->keys[state->pending_count] =
		listing_key(listing, row->address, is_call(row) ? item->from : 0, level,
			    row->transfer << 1 | is_wild_branch(row));
	if (++state->pending_count == MAX_REPEATED)
		flush_pending_rows(listing, state);
	return true;
}

/* A marker is no row, so a later pass could not tell that an earlier one has shown it. */
static bool add_marker(void *context, struct bt_calling_thread *thread,
		       const struct bt_batch *batch, const struct bt_item *item)
{
	struct listing *listing = context;

	(void)thread;
	(void)batch;
	defer_rows(listing, listing->state);
	listing_show_marker(listing, item);
	return true;
}

static void list_calls(struct listing *listing, const struct bt_batch *batch)
{
	struct state *state = listing->state;

	if (!state->follower || !bt_call_follower_add(state->follower, batch))
		listing_fail(listing);
	flush_pending_rows(listing, state);
}

static void begin_pass(struct listing *listing)
{
	const struct job *job = listing->job;
	struct state *state = listing->state;

	bt_call_follower_free(state->follower);
	state->listener = (struct bt_call_listener){ .interrupt = add_marker,
						     .context = listing,
						     .transfer = add_row };
	state->max_depth = job->request->depth;
	state->follower = state->threads.items || per_thread_init(&state->threads, job->summary)
				  ? bt_call_follower_new(job->recording, &state->listener)
				  : NULL;
}

static void release(struct listing *listing)
{
	struct state *state = listing->state;

	bt_call_follower_free(state->follower);
	vec_each(thread, &state->threads) {
		vec_free(&thread->outermost);
		vec_free(&thread->levels);
	}
	vec_free(&state->threads);
	map_free(&state->stubs);
}

const struct lister call_lister = {
	.table_columns = (const uint8_t[]){ COL_NUMBER, COL_TID, COL_SOURCE, COL_TREE, COL_END },
	.fields = (const uint8_t[]){ COL_TID, COL_DEPTH, COL_SYM, COL_KIND, COL_IP, COL_FROM,
				     COL_FROM_SYM, COL_TIME, COL_SOURCE, COL_SAMPLE, COL_NOTE,
				     COL_END },
	.extra_fields = (const uint8_t[]){ COL_DSO, COL_TREE, COL_END },
	.detail = BT_DETAIL_CALLS,
	.needs_whole_history = true,
	.state_size = sizeof(struct state),
	.begin_pass = begin_pass,
	.list = list_calls,
	.release = release,
};
