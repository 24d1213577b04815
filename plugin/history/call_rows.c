/*
 * history --calls: a row each time a function is entered other than by a plain return. A history
 * can return to callers that were entered before it began, so a first pass finds the outermost
 * depth of each stack, from which the indentation is measured.
 */
#include "plugin/history/listing.h"

#include <btplug/callstack.h>
#include <support/util.h>

#include <inttypes.h>

enum {
	MAX_INDENT = 40 /* in levels; a deeper row shows its depth as a number */
};

struct thread_calls {
	struct bt_callstack *stack;
	VEC(int64_t) outermost; /* the least depth reached in each epoch (see struct bt_depth) */
	int hidden_frames;
};

struct call_row {
	const struct bt_item *item;
	uint64_t address;
	uint64_t depth;
	enum bt_transfer transfer;
};

struct state {
	struct thread_calls *threads;
	struct bt_callstack *model_stack; /* has the cache that all the stacks share */
	uint64_t max_depth;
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

static inline __attribute__((always_inline)) void add_row(struct listing *listing,
							  struct thread_calls *thread,
							  struct call_row row, struct bt_depth at)
{
	struct state *state = listing->state;

	while (unlikely(thread->outermost.count <= at.epoch)) {
		if (!vec_push(&thread->outermost, 0)) {
			listing_fail(listing);
			return;
		}
	}
	thread->outermost.items[at.epoch] = MIN(thread->outermost.items[at.epoch], at.depth);
	row.depth = (uint64_t)(at.depth - thread->outermost.items[at.epoch]);
	if (row.depth >= state->max_depth)
		return;
	if (listing->only_counts) {
		listing->rows++;
		return;
	}
	state->rows[state->pending_count] = row;
	state->keys[state->pending_count] =
		listing_key(listing, row.address, is_call(&row) ? row.item->from : 0, row.depth,
			    row.transfer << 1 | is_wild_branch(&row));
	if (++state->pending_count == MAX_REPEATED)
		flush_pending_rows(listing, state);
}

static void list_calls(struct listing *listing, const struct bt_batch *batch)
{
	struct state *state = listing->state;
	struct thread_calls *thread = state->threads ? &state->threads[batch->thread->index] : NULL;
	struct bt_callstack *stack;

	if (!thread || !state->model_stack ||
	    (!thread->stack && !(thread->stack = bt_callstack_new_sharing(state->model_stack)))) {
		listing_fail(listing);
		return;
	}
	stack = thread->stack;
	for (const struct bt_item *item = batch->items; item < batch->items + batch->count;
	     item++) {
		/*
		 * Only in an LBR sample can a call stack begin at a run, with no pause before it to
		 * give the "start" row.
		 */
		const uint64_t epoch = batch->sample ? bt_callstack_depth(stack).epoch : 0;
		const enum bt_transfer transfer = bt_callstack_apply(stack, batch->space, item);
		struct bt_depth at;

		if (item->type != BT_ITEM_RUN) {
			flush_pending_rows(listing, state);
			listing_show_marker(listing, item);
		}
		if (batch->sample &&
		    bt_callstack_depth(stack).epoch > epoch + (transfer == BT_TRANSFER_START))
			add_row(listing, thread,
				(struct call_row){ item, item->from,
						   .transfer = BT_TRANSFER_START },
				(struct bt_depth){ 0, epoch + 1 });
		if (!transfers[transfer].kind)
			continue;
		/* With --under, the caller of each selected call has a frame but no row. */
		if (transfer == BT_TRANSFER_START)
			thread->hidden_frames = bt_item_has(item, BT_SELECTION_EDGE);
		at = bt_callstack_depth(stack);
		at.depth -= thread->hidden_frames;
		if (!bt_item_has(item, BT_SELECTION_EDGE))
			add_row(listing, thread,
				(struct call_row){ item, item->to, .transfer = transfer }, at);
	}
	if (bt_callstack_failed(stack))
		listing_fail(listing);
	flush_pending_rows(listing, state);
}

static void forget_stacks(struct listing *listing)
{
	const struct state *state = listing->state;

	for (uint32_t i = 0; state->threads && i < listing->job->summary->thread_count; i++) {
		bt_callstack_free(state->threads[i].stack);
		state->threads[i].stack = NULL;
	}
}

static void begin_pass(struct listing *listing)
{
	struct state *state = listing->state;

	forget_stacks(listing);
	if (state->threads)
		return;
	state->threads = calloc(listing->job->summary->thread_count + 1, sizeof(*state->threads));
	state->model_stack = bt_callstack_new();
	state->max_depth = listing->job->request->depth ? listing->job->request->depth : UINT64_MAX;
}

static void release(struct listing *listing)
{
	const struct state *state = listing->state;

	forget_stacks(listing);
	for (uint32_t i = 0; state->threads && i < listing->job->summary->thread_count; i++)
		vec_free(&state->threads[i].outermost);
	free(state->threads);
	bt_callstack_free(state->model_stack);
}

const struct lister call_lister = {
	.table_columns = (const uint8_t[]){ COL_NUMBER, COL_TID, COL_SOURCE, COL_TREE, COL_END },
	.fields = (const uint8_t[]){ COL_TID, COL_DEPTH, COL_SYM, COL_KIND, COL_IP, COL_FROM,
				     COL_FROM_SYM, COL_TIME, COL_SOURCE, COL_SAMPLE, COL_NOTE,
				     COL_END },
	.extra_fields = (const uint8_t[]){ COL_DSO, COL_TREE, COL_END },
	.detail = BT_DETAIL_CALLS,
	.needs_whole_history = true,
	.needs_first_pass = true,
	.state_size = sizeof(struct state),
	.begin_pass = begin_pass,
	.list = list_calls,
	.release = release,
};
