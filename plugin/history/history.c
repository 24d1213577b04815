/*
 * Chooses the lister for the requested kind of row, and runs the passes over the history that it
 * needs.
 */
#include "plugin/history/history.h"

#include "plugin/history/listing.h"
#include "plugin/view/name_filter.h"

#include <support/util.h>

enum {
	FIRST_WINDOW = 2,
	WINDOW_GROWTH = 4,
};

struct passes {
	struct listing listing;
	struct history_scope *scope; /* or NULL */

	/*
	 * The first row that is certain. Earlier rows may be wrong, because the walk began partway
	 * through the trace.
	 */
	uint64_t exact_from;
};

static bool list_batch(void *context, const struct bt_batch *batch)
{
	struct passes *passes = context;
	struct listing *listing = &passes->listing;

	listing_enter(listing, batch);
	listing->lister->list(listing, batch);
	listing->saw_uncounted_loop |=
		bt_item_has(&batch->items[batch->count - 1], BT_UNCOUNTED_LOOP);
	if (batch->provisional)
		passes->exact_from = listing->rows;
	return true;
}

static bool list_scoped_batch(void *context, const struct bt_batch *batch)
{
	return list_batch(context, batch) && job_goes_on(((struct passes *)context)->listing.job);
}

static bool show_progress(void *context, uint64_t done, uint64_t total)
{
	return job_progress(((struct passes *)context)->listing.job, done, total);
}

static enum bt_walk_end walk_scope(struct passes *passes, uint64_t window)
{
	const struct history_scope *scope = passes->scope;
	const struct lister *lister = passes->listing.lister;
	const struct bt_position at = scope->position;
	const struct bt_walk walk = { .window = window,
				      .visit = list_scoped_batch,
				      .progress = show_progress,
				      .context = passes };
	/*
	 * In the run that contains the position, the instructions so far have executed, but the
	 * branch has not.
	 */
	const bool by_insn = lister == &insn_lister || lister == &line_lister;
	const bool with_run =
		by_insn || lister == &branch_lister || bt_index_point(scope->index, at).past_run;
	struct bt_error error;
	const enum bt_walk_end end =
		bt_index_walk(scope->index, at.thread, at.item + with_run,
			      by_insn ? at.step + 1 : UINT32_MAX, &walk, &error);

	if (end == BT_WALK_FAILED)
		host_tell(passes->listing.job->host, "%s", error.message);
	return end;
}

/*
 * Walks the history once and prints from row `first` on. With UINT64_MAX, it only counts the rows.
 */
static enum bt_walk_end pass(struct passes *passes, uint64_t window, uint64_t first)
{
	struct listing *listing = &passes->listing;
	const struct lister *lister = listing->lister;
	enum bt_walk_end end;

	passes->exact_from = listing->rows = listing->gaps = 0;
	listing->first = first;
	listing->only_counts = first == UINT64_MAX;
	if (lister->begin_pass)
		lister->begin_pass(listing);
	end = passes->scope ? walk_scope(passes, window)
			    : job_walk(listing->job, lister->detail, window, list_batch, passes);
	if (lister->end_pass && end >= BT_WALK_WINDOW)
		lister->end_pass(listing);
	listing->is_first_pass = false;
	return end;
}

/*
 * The last rows need only the end of the trace, so this function widens a window at the end until
 * the window holds enough rows.
 */
static enum bt_walk_end list(struct passes *passes, uint64_t limit)
{
	struct listing *listing = &passes->listing;
	const bool needs_whole_history =
		limit == UINT64_MAX || listing->lister->needs_whole_history;
	const uint64_t skipped = passes->scope ? passes->scope->skipped : 0;
	uint64_t window = needs_whole_history ? 0 : FIRST_WINDOW;
	enum bt_walk_end end;

	if (limit == UINT64_MAX && !table_wants(&listing->table, COL_NUMBER)) {
		end = pass(passes, 0, 0);
		return end >= BT_WALK_WINDOW && listing->only_counts
			       ? pass(passes, 0, listing->deferred)
			       : end;
	}
	while ((end = pass(passes, window, UINT64_MAX)) == BT_WALK_WINDOW &&
	       listing->rows - passes->exact_from <= limit + skipped)
		window *= WINDOW_GROWTH;
	/* A row's depth, and so whether --depth leaves it out, is known only after a pass. */
	if (end >= BT_WALK_WINDOW && listing->job->request->mode == HISTORY_CALLS &&
	    listing->job->request->depth)
		end = pass(passes, window, UINT64_MAX);
	if (end < BT_WALK_WINDOW)
		return end;
	listing->total = listing->rows;
	listing->past = listing->total - MIN(skipped, listing->total);
	if (passes->scope)
		passes->scope->skipped += MIN(limit, listing->past);
	if (skipped && !listing->past) {
		host_tell(listing->job->host, "there are no earlier rows.");
		return BT_WALK_STOPPED;
	}
	return pass(passes, window, listing->past - MIN(limit, listing->past));
}

static const struct lister *choose_lister(const struct job *job, enum status *status)
{
	static const struct lister *const listers[] = {
		[HISTORY_BRANCHES] = &branch_lister, [HISTORY_INSNS] = &insn_lister,
		[HISTORY_LINES] = &line_lister,      [HISTORY_CALLS] = &call_lister,
		[HISTORY_PACKETS] = &packet_lister,  [HISTORY_PSB] = &psb_lister,
	};
	const struct request *request = job->request;
	const bool as_stacks = request->format >= FORMAT_BRSTACK;

	*status = STATUS_USAGE;
	if (as_stacks && (request->mode != HISTORY_BRANCHES ||
			  (request->fields && strcmp(request->fields, "ip") != 0))) {
		host_tell(
			job->host,
			"--format brstack and brstacksym list branches in fixed fields; leave out --insns, --lines, --calls, -q, and any --fields but ip");
	} else if (!as_stacks &&
		   (request->period || (request->depth && request->mode != HISTORY_CALLS))) {
		host_tell(
			job->host,
			"--period and --depth go with --format brstack or brstacksym, and --depth also with --calls");
	} else if (as_stacks && request->under && job->summary->source == BT_SOURCE_LBR) {
		host_tell(job->host,
			  "a recorded branch stack is shown whole, so --under does not apply");
	} else if (filters_rows(request) && as_stacks) {
		host_tell(job->host, "--dso and --symbols do not go with branch stacks");
	} else if (request->inlined && request->mode != HISTORY_CALLS) {
		host_tell(job->host, "--inline goes with --calls");
	} else if (request->perfscript && request->format != FORMAT_BRSTACK) {
		host_tell(job->host, "--perfscript goes with --format brstack");
	} else if (job->summary->source != BT_SOURCE_PT &&
		   (request->mode >= HISTORY_PACKETS || request->period)) {
		host_tell(job->host, "-q, -qq and --period need Intel PT packets, and %s has none",
			  job->summary->path);
		*status = STATUS_UNUSABLE;
	} else {
		return as_stacks          ? &brstack_lister
		       : request->inlined ? &inlined_call_lister
					  : listers[request->mode];
	}
	return NULL;
}

/* A branch row has the same number wherever the replay's position is. */
static void number_in_scope(struct listing *listing, const struct history_scope *scope)
{
	const uint32_t thread = scope->position.thread;
	const uint64_t last = bt_index_items(scope->index, thread) - 1;

	listing->marks_last = listing->job->request->mode != HISTORY_CALLS;
	if (listing->lister == &branch_lister)
		listing->rows_after =
			bt_index_key(scope->index, thread, last, BT_KEY_ROW) -
			bt_index_key(scope->index, thread, scope->position.item, BT_KEY_ROW);
}

bool history_takes_scope(const struct job *job)
{
	return !job_selects(job) && !filters_rows(job->request) &&
	       job->request->mode < HISTORY_PACKETS && job->request->format < FORMAT_BRSTACK;
}

enum status view_history(struct job *job)
{
	return view_history_in(job, NULL);
}

enum status view_history_in(struct job *job, struct history_scope *scope)
{
	const struct request *request = job->request;
	const uint64_t limit = request->has_limit       ? request->limit
			       : job->host->is_debugger ? DEBUGGER_ROWS
							: UINT64_MAX;
	enum status status;
	struct passes passes = {
		.listing = { .job = job,
			     .lister = choose_lister(job, &status),
			     .is_first_pass = true,
			     .past = UINT64_MAX },
		.scope = scope,
	};
	struct listing *listing = &passes.listing;
	enum bt_walk_end end = BT_WALK_FAILED;

	if (!listing->lister)
		return status;
	if (!listing_begin(listing))
		return STATUS_USAGE;
	if (scope)
		number_in_scope(listing, scope);
	listing->state = calloc(1, listing->lister->state_size + 1);
	if (listing->state)
		end = list(&passes, limit);
	else
		listing_fail(listing);
	if (listing->lister->table_columns)
		table_end(&listing->table);
	output_flush(&job->output);
	if (end >= BT_WALK_WINDOW && job_goes_on(job))
		listing_tell_notes(listing);
	if (listing->state && listing->lister->release)
		listing->lister->release(listing);
	free(listing->state);
	map_free(&listing->contexts);
	map_free(&listing->filter_bits);
	text_free(&listing->scratch);
	return end == BT_WALK_FAILED ? STATUS_UNUSABLE : STATUS_OK;
}
