/*
 * history --calls: a row each time a function is entered other than by a plain return. A history
 * can return to callers that were entered before it began, so a first pass finds the outermost
 * depth of each stack, from which the indentation is measured. That pass also prints, for as long
 * as every stack has begun at a program's entry point.
 */
#include "plugin/history/listing.h"
#include "plugin/history/stub_levels.h"

#include <btplug/copy_calls.h>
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
	struct bt_call_follower *follower;          /* of the current pass */
	struct bt_inline_follower *inline_follower; /* in its place, with --inline */
	uint64_t max_depth;                         /* 0 without --depth */
	struct map stubs;                           /* for stub_levels_enter */
	/* Rows are written in groups, which takes half the time of writing them singly. */
	struct call_row rows[MAX_REPEATED];
	struct row_key keys[MAX_REPEATED];
	size_t pending_count;
};

struct row_kind {
	const char *kind;
	const char *remark;
};

static const struct row_kind transfers[] = {
	[BT_TRANSFER_START] = { "start", "  (history starts here)" },
	[BT_TRANSFER_CALL] = { "call", "" },
	[BT_TRANSFER_TAIL_CALL] = { "tail_call", "  (tail call)" },
	[BT_TRANSFER_SIGNAL] = { "signal", "  (signal handler)" },
	[BT_TRANSFER_OUTER_RETURN] = { "return", "  (returned to)" },
	[BT_TRANSFER_UNWIND] = { "unwind", "  (unwound to)" },
	[BT_TRANSFER_SWITCH] = { "switch", "  (switched back to)" },
};

static const struct row_kind inline_entries[] = {
	[BT_INLINE_CALLED] = { "inlined", "  (inlined)" },
	[BT_INLINE_STARTED] = { "inlined_start", "  (inlined, history starts here)" },
	[BT_INLINE_CONTINUED] = { "inlined_continued", "  (inlined, continued)" },
};

/* `name` is that of an inlined function, or else NULL. */
static void set_names(struct listing *listing, const char *name, const char *remark,
		      uint64_t address, uint64_t depth)
{
	struct bt_location location = bt_space_locate(listing->batch->space, address);
	struct text *tree = &listing->scratch;

	location.symbol = name ? name : location.symbol;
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
	set_names(listing, NULL,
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

static bool is_within_depth(struct listing *listing, struct thread_calls *thread,
			    const struct call_row *row)
{
	struct state *state = listing->state;
	uint64_t level = 0;

	if (!stub_levels_enter(&thread->levels, &state->stubs, listing->batch->space, row->transfer,
			       row->address, row->depth, &level))
		listing_fail(listing);
	return level < state->max_depth;
}

static bool passes_filters(struct listing *listing, const struct call_row *row)
{
	return listing_passes_filters(listing, is_call(row) ? row->item->from : row->address,
				      row->address);
}

/* Returns the depth of a row below the outermost of its epoch, which the thread must know. */
static inline uint64_t row_depth(struct thread_calls *thread, const struct bt_call_event *event)
{
	const int64_t depth = event->depth.depth - thread->hidden_frames;
	int64_t *outermost = &thread->outermost.items[event->depth.epoch];

	if (unlikely(depth < *outermost))
		*outermost = depth;
	return (uint64_t)(depth - *outermost);
}

/* Returns false if a transfer has no row, or on allocation failure, which it records. */
static bool make_row(struct listing *listing, struct thread_calls *thread,
		     const struct bt_call_event *event, struct call_row *row)
{
	const struct bt_item *item = event->item;

	if (unlikely(event->transfer == BT_TRANSFER_START) && !begin_stack(listing, thread, event))
		return false;
	while (unlikely(thread->outermost.count <= event->depth.epoch)) {
		if (!vec_push(&thread->outermost, 0)) {
			listing_fail(listing);
			return false;
		}
	}
	*row = (struct call_row){ item, event->is_before_branch ? item->from : item->to,
				  row_depth(thread, event), event->transfer };
	return true;
}

static inline struct row_key key_of(const struct listing *listing, const struct call_row *row)
{
	return listing_key(listing, row->address, is_call(row) ? row->item->from : 0, row->depth,
			   row->transfer << 1 | is_wild_branch(row));
}

static __attribute__((noinline)) bool
add_any_row(struct listing *listing, struct thread_calls *thread, const struct bt_call_event *event)
{
	struct state *state = listing->state;
	struct call_row row;

	if (!make_row(listing, thread, event, &row) ||
	    (state->max_depth && !is_within_depth(listing, thread, &row)) ||
	    (listing->filters && !passes_filters(listing, &row)))
		return true;
	if (listing->only_counts) {
		listing->rows++;
		return true;
	}
	state->rows[state->pending_count] = row;
	state->keys[state->pending_count] = key_of(listing, &row);
	if (++state->pending_count == MAX_REPEATED)
		flush_pending_rows(listing, state);
	return true;
}

/* The usual row is that of a call, in a listing without filters. It needs no further call. */
static bool add_row(void *context, const struct bt_calling_thread *caller,
		    const struct bt_call_event *event)
{
	struct listing *listing = context;
	struct state *state = listing->state;
	struct thread_calls *thread = per_thread_at(&state->threads, caller->thread);
	const size_t index = state->pending_count;
	struct call_row row = { event->item, event->item->to, .transfer = event->transfer };

	if (unlikely(!is_call(&row) || event->is_before_branch || index == MAX_REPEATED - 1 ||
		     event->depth.epoch >= thread->outermost.count || state->max_depth ||
		     listing->filters || listing->only_counts))
		return add_any_row(listing, thread, event);
	row.depth = row_depth(thread, event);
	state->rows[index] = row;
	state->keys[index] = key_of(listing, &row);
	state->pending_count++;
	return true;
}

static void write_inlined_row(struct listing *listing, const struct call_row *row,
			      const struct bt_inline_event *event)
{
	/* The kinds of inlined row follow those of the transfers. */
	const struct row_key key =
		listing_key(listing, row->address, (uintptr_t)event->inlined, row->depth,
			    2 * (uint32_t)ARRAY_SIZE(transfers) + event->entry);
	struct table *table = &listing->table;

	if (!listing_takes_row(listing, row->item) || table_repeat(table, &key))
		return;
	table_text(table, COL_FROM_SYM,
		   event->caller ? event->caller->name
				 : bt_space_locate(listing->batch->space, row->address).symbol);
	listing_line(listing, event->inlined->call);
	set_names(listing, event->inlined->name, inline_entries[event->entry].remark, row->address,
		  row->depth);
	table_number(table, COL_DEPTH, row->depth);
	table_text(table, COL_KIND, inline_entries[event->entry].kind);
	listing_end_row(listing, &key);
}

/* An end of a call that is in inlined code goes by the name of the inlined function. */
static bool passes_filters_inlined(struct listing *listing, const struct call_row *row,
				   const struct bt_inline_event *event)
{
	const uint64_t from = is_call(row) && !event->inlined ? row->item->from : row->address;

	return listing_passes_names(listing, from, event->caller ? event->caller->name : NULL,
				    row->address, event->inlined ? event->inlined->name : NULL);
}

static bool add_row_among_inlined(void *context, const struct bt_inline_event *event)
{
	struct listing *listing = context;
	struct state *state = listing->state;
	struct thread_calls *thread = per_thread_at(&state->threads, listing->batch->thread);
	struct call_row row;
	struct row_key key;

	if (!make_row(listing, thread, &event->call, &row))
		return true;
	row.depth += event->inlined_depth;
	row.address = event->inlined ? event->address : row.address;
	if ((state->max_depth && !is_within_depth(listing, thread, &row)) ||
	    (listing->filters && !passes_filters_inlined(listing, &row, event)))
		return true;
	key = key_of(listing, &row);
	if (event->inlined)
		write_inlined_row(listing, &row, event);
	else
		write_row(listing, &row, &key);
	return true;
}

/* A marker is no row, so a later pass could not tell that an earlier one has shown it. */
static bool show_marker(void *context, const struct bt_item *item)
{
	struct listing *listing = context;

	defer_rows(listing, listing->state);
	listing_show_marker(listing, item);
	return true;
}

static bool add_marker(void *context, struct bt_calling_thread *thread,
		       const struct bt_batch *batch, const struct bt_item *item)
{
	(void)thread;
	(void)batch;
	return show_marker(context, item);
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

static void list_inlined_calls(struct listing *listing, const struct bt_batch *batch)
{
	const struct state *state = listing->state;

	if (!state->inline_follower || !bt_inline_follower_add(state->inline_follower, batch))
		listing_fail(listing);
}

static void begin_inlined_pass(struct listing *listing)
{
	const struct bt_inline_listener listener = { add_row_among_inlined, show_marker, listing };
	const struct job *job = listing->job;
	struct state *state = listing->state;

	bt_inline_follower_free(state->inline_follower);
	state->max_depth = job->request->depth;
	state->inline_follower =
		state->threads.items || per_thread_init(&state->threads, job->summary)
			? bt_inline_follower_new(&listener)
			: NULL;
}

static void release(struct listing *listing)
{
	struct state *state = listing->state;

	bt_call_follower_free(state->follower);
	bt_inline_follower_free(state->inline_follower);
	vec_each(thread, &state->threads) {
		vec_free(&thread->outermost);
		vec_free(&thread->levels);
	}
	vec_free(&state->threads);
	map_free(&state->stubs);
}

static const uint8_t table_columns[] = { COL_NUMBER, COL_TID, COL_SOURCE, COL_TREE, COL_END };
static const uint8_t fields[] = { COL_TID,    COL_DEPTH,  COL_SYM,      COL_KIND,
				  COL_IP,     COL_FROM,   COL_FROM_SYM, COL_TIME,
				  COL_SOURCE, COL_SAMPLE, COL_NOTE,     COL_END };
static const uint8_t extra_fields[] = { COL_DSO, COL_TREE, COL_END };

const struct lister call_lister = {
	table_columns,
	fields,
	extra_fields,
	.detail = BT_DETAIL_CALLS,
	.needs_whole_history = true,
	.state_size = sizeof(struct state),
	.begin_pass = begin_pass,
	.list = list_calls,
	.release = release,
};

const struct lister inlined_call_lister = {
	table_columns,
	fields,
	extra_fields,
	.detail = BT_DETAIL_FULL,
	.needs_whole_history = true,
	.state_size = sizeof(struct state),
	.begin_pass = begin_inlined_pass,
	.list = list_inlined_calls,
	.release = release,
};
