/*
 * Finds where two runs part. The profiles show which decisions only one side made. A walk of each
 * side then finds when each was first made, and which of them only follow from another.
 *
 * A thread is "alone" from a decision that only its side made, until it executes a branch that the
 * other side also executed, in the same call or an outer one. What a thread does while it is alone
 * is folded under that decision, even inside functions that both sides call.
 */
#include "decoder/base/key_table.h"
#include "decoder/callstack/callstack.h"
#include "decoder/diff/decisions.h"
#include "decoder/diff/sequel.h"
#include "decoder/history/walk.h"

#include <btplug/modules.h>
#include <support/per_thread.h>
#include <support/thunk_names.h>

#define NONE UINT32_MAX

enum {
	/*
	 * Each address space has distinct runs of its own, so their table is emptied at this size,
	 * just before its slots would double.
	 */
	MAX_DISTINCT_RUNS = 1 << 18
};

/* A decision that only the walked side made. */
struct candidate {
	struct branch_use use;
	uint64_t site;
	uint64_t decision;
	uint32_t row;         /* or NONE */
	uint32_t first_under; /* the row that it was first folded under, or NONE */
};

/* A branch instruction in a distinct run. */
struct run_branch {
	uint32_t step;
	uint32_t candidate; /* or NONE */
	bool is_common;     /* the other side executed this branch too */
	bool is_in_runtime;
};

struct distinct_run {
	size_t first_branch;
	uint32_t branch_count;
	bool has_candidate;
};

struct flow_thread {
	struct bt_callstack *stack;
	uint64_t next_item; /* the number after that of its last selected item */
	bool is_alone;
	uint32_t row; /* while alone: the decision that the thread parted at */
	struct bt_depth parted_at;
	VEC(struct sequel_search) searches; /* for the rows that it has just added */
};

struct row {
	struct bt_decision decision;
	uint64_t site;
	uint64_t progress; /* the size of side_walk.common */
	uint64_t insns_since;
	size_t number;
};

struct flow {
	struct bt_diff *diff;
	bool unfold;
	struct coverage *coverages; /* one for each run */
	VEC(struct row) rows;
	struct map old_rows_by_site; /* to an index in `visits` plus 1 */
	VEC(struct first_visit {
		bool has_happened;
		struct bt_diff_moment moment;
	}) visits;
};

struct side_walk {
	struct flow *flow;
	enum bt_side side;
	const struct diff_run *run;
	PER_THREAD(struct flow_thread) threads;
	struct bt_callstack *model_stack; /* has the cache that all the stacks share */
	struct key_table run_keys;
	VEC(struct distinct_run) runs;
	VEC(struct run_branch) branches;
	struct map candidate_numbers;
	VEC(struct candidate) candidates;
	/*
	 * The set of the decisions so far that all runs make outside the runtime. The two sides
	 * have no clock in common, so the size of this set is what orders an old row among the new
	 * rows.
	 */
	struct key_set common;
	uint64_t insns_since; /* run since `common` last grew; breaks its ties */
	struct batch_origin origin;
	const struct bt_space *space; /* of the item that is being passed */
	const struct bt_item *item;
	uint32_t thread;
	bool failed;
};

static size_t new_index(const struct flow *flow)
{
	return flow->diff->runs.count - 1;
}

static bool is_only_on_side(const struct side_walk *walk, const struct decision_keys *keys)
{
	const struct flow *flow = walk->flow;
	const struct diff_run *runs = flow->diff->runs.items;
	const size_t last = new_index(flow);

	for (size_t i = 0; i < last; i++)
		if (walk->side == BT_NEW ? !coverage_lacks(&flow->coverages[i], &runs[i], keys)
					 : !set_has(&flow->coverages[i].made, keys->decision))
			return false;
	return walk->side == BT_NEW || coverage_lacks(&flow->coverages[last], &runs[last], keys);
}

static bool all_runs_made(const struct flow *flow, uint64_t decision)
{
	for (size_t i = 0; i < flow->diff->runs.count; i++)
		if (!set_has(&flow->coverages[i].made, decision))
			return false;
	return true;
}

static bool other_side_reached(const struct side_walk *walk, uint64_t site)
{
	const size_t last = new_index(walk->flow);

	for (size_t i = 0; i <= last; i++)
		if ((i == last) == (walk->side == BT_OLD) &&
		    set_has(&walk->flow->coverages[i].reached, site))
			return true;
	return false;
}

/* Returns NONE on allocation failure. */
static uint32_t candidate_of(struct side_walk *walk, const struct branch_use *use,
			     const struct decision_keys *keys)
{
	const struct candidate added = { *use, keys->site, keys->decision, NONE, NONE };
	const uint64_t known = map_get(&walk->candidate_numbers, keys->decision, 0);

	if (known)
		return (uint32_t)known - 1;
	return vec_push(&walk->candidates, added) &&
			       map_put(&walk->candidate_numbers, keys->decision, 0,
				       walk->candidates.count)
		       ? (uint32_t)walk->candidates.count - 1
		       : NONE;
}

static uint64_t item_number(const struct side_walk *walk)
{
	return walk->origin.first + origin_index(&walk->origin, walk->item);
}

/* A selection of inlined code can have cut off the start of the run that is being passed. */
static struct bt_diff_moment moment_at(const struct side_walk *walk, uint32_t step)
{
	const struct bt_item *whole = &walk->origin.items[origin_index(&walk->origin, walk->item)];

	for (uint64_t address = whole->start; address < walk->item->start; step++)
		address += insn_or_byte(walk->space, address, bt_item_has(whole, BT_32BIT)).size;
	return (struct bt_diff_moment){ walk->thread, step, item_number(walk) };
}

static void note_visit(struct side_walk *walk, uint64_t site, uint32_t step)
{
	const uint64_t number = map_get(&walk->flow->old_rows_by_site, site, 0);
	struct first_visit *visit = number ? &walk->flow->visits.items[number - 1] : NULL;

	if (visit && !visit->has_happened)
		*visit = (struct first_visit){ true, moment_at(walk, step) };
}

static bool add_branch(void *context, const struct branch_use *use, uint32_t step)
{
	struct side_walk *walk = context;
	const struct decision_keys keys = keys_of(walk->run, use);
	struct run_branch branch = { step, NONE, !keys.site || other_side_reached(walk, keys.site),
				     is_in_runtime(&use->branch) && is_in_runtime(&use->next) };

	if (keys.decision && is_only_on_side(walk, &keys)) {
		if ((branch.candidate = candidate_of(walk, use, &keys)) == NONE)
			return false;
		vec_last(&walk->runs)->has_candidate = true;
	} else if (!branch.is_in_runtime && all_runs_made(walk->flow, keys.decision) &&
		   !set_has(&walk->common, keys.decision)) {
		if (!set_add(&walk->common, keys.decision))
			return false;
		walk->insns_since = 0;
	}
	if (keys.decision)
		note_visit(walk, keys.site, step);
	vec_last(&walk->runs)->branch_count++;
	return vec_push(&walk->branches, branch);
}

/* Returns NULL on allocation failure. */
static const struct distinct_run *
distinct_run_of(struct side_walk *walk, const struct bt_space *space, const struct bt_item *item)
{
	const struct key key = { { (uintptr_t)space, item->start, item->to, item->insns } };
	const size_t known = key_table_find(&walk->run_keys, &key);
	struct bt_place to;

	if (likely(known))
		return &walk->runs.items[known - 1];
	if (walk->runs.count == MAX_DISTINCT_RUNS) {
		key_table_free(&walk->run_keys);
		walk->runs.count = walk->branches.count = 0;
	}
	to = bt_place_at(space, item->to);
	return vec_push(&walk->runs,
			(struct distinct_run){ .first_branch = walk->branches.count }) &&
			       key_table_add(&walk->run_keys, key) &&
			       visit_branches(bt_place_at(space, item->start), item->insns,
					      bt_item_has(item, BT_32BIT),
					      bt_item_has(item, BT_HAS_TO) &&
							      item->kind <= BT_KIND_FAR_JUMP
						      ? &to
						      : NULL,
					      add_branch, walk)
		       ? vec_last(&walk->runs)
		       : NULL;
}

static bool is_start_code(const struct bt_place *place)
{
	struct bt_module module;

	return bt_module_at(place, &module) && function_of(place).entry.address == module.entry;
}

static bool is_named(const struct bt_space *space, const struct bt_frame *callee, const char *name)
{
	const char *caller = callee ? bt_space_locate(space, callee->call_site).symbol : NULL;

	return caller && !strcmp(caller, name);
}

/* The resolver may have no symbol, but it is what ".plt" jumps to. */
static bool is_called_by_stub(const struct bt_callstack *stack, size_t index,
			      const struct bt_place *site)
{
	const char *name = function_of(site).name;

	return bt_is_in_plt(site) || (name && is_stub_name(name)) ||
	       (bt_callstack_frame(stack, index)->entered_by == BT_TRANSFER_TAIL_CALL &&
		is_named(site->space, bt_callstack_frame(stack, index + 1), ".plt"));
}

/* Returns false on allocation failure. */
static bool read_callers(const struct side_walk *walk, struct bt_decision *decision,
			 const struct bt_callstack *stack)
{
	uint64_t sites[BT_MAX_DECISION_CALLERS];
	const struct bt_frame *frame;
	uint64_t *kept;

	for (size_t i = 0; (frame = bt_callstack_frame(stack, i)) && frame->call_site; i++) {
		const struct bt_place site = bt_place_at(walk->space, frame->call_site);

		if (is_called_by_stub(stack, i, &site))
			continue;
		decision->has_more_callers = decision->caller_count == BT_MAX_DECISION_CALLERS;
		if (decision->has_more_callers)
			break;
		sites[decision->caller_count++] = site.address;
		if (!is_in_runtime(&site) && !is_start_code(&site))
			decision->own_caller_count = decision->caller_count;
	}
	decision->caller_space = walk->space;
	if (!decision->caller_count)
		return true;
	kept = arena_alloc(&walk->flow->diff->callers, decision->caller_count * sizeof(*sites));
	if (kept)
		decision->callers = memcpy(kept, sites, decision->caller_count * sizeof(*sites));
	return kept;
}

static bool add_row(struct side_walk *walk, const struct bt_batch *batch,
		    const struct run_branch *branch)
{
	struct candidate *candidate = &walk->candidates.items[branch->candidate];
	struct flow_thread *thread = per_thread_at(&walk->threads, batch->thread);
	struct flow *flow = walk->flow;
	struct row row = { .site = candidate->site,
			   .progress = walk->common.count,
			   .insns_since = walk->insns_since + branch->step,
			   .number = flow->rows.count };

	row.decision = (struct bt_decision){
		.only = walk->side,
		.kind = candidate->use.kind,
		.is_taken = candidate->use.is_taken,
		.is_in_runtime = branch->is_in_runtime,
		.branch = candidate->use.branch,
		.next = candidate->use.next,
		.is_of_old_build =
			walk->side == BT_OLD && is_rebuilt(walk->run, &candidate->use.branch),
		.tid = batch->thread->tid,
		.has_moment = walk->side == BT_NEW,
		.moment = moment_at(walk, branch->step),
	};
	row.decision.is_sequel_called =
		find_sequel(walk->run, &candidate->use, &row.decision.sequel) == SEQUEL_FUNCTION;
	if (!read_callers(walk, &row.decision, thread->stack) || !vec_push(&flow->rows, row) ||
	    !vec_push(&thread->searches,
		      (struct sequel_search){ row.number, .skipped = branch->step + 1 }))
		return false;
	candidate->row = (uint32_t)row.number;
	return true;
}

/* A path in the runtime can vary by chance, so it must not hide the program's own decisions. */
static bool stays_alone(const struct side_walk *walk, const struct flow_thread *thread,
			const struct run_branch *branch)
{
	const struct bt_depth now = bt_callstack_depth(thread->stack);

	if (!branch->is_common)
		return true;
	return now.epoch == thread->parted_at.epoch && now.depth > thread->parted_at.depth &&
	       (branch->is_in_runtime ||
		!walk->flow->rows.items[thread->row].decision.is_in_runtime);
}

static bool pass_branch(struct side_walk *walk, const struct bt_batch *batch,
			struct flow_thread *thread, const struct run_branch *branch)
{
	struct candidate *candidate =
		branch->candidate == NONE ? NULL : &walk->candidates.items[branch->candidate];
	const struct bt_depth now = bt_callstack_depth(thread->stack);

	thread->is_alone = thread->is_alone && stays_alone(walk, thread, branch);
	if (thread->is_alone && now.depth < thread->parted_at.depth)
		thread->parted_at = now;
	if (!candidate)
		return true;
	if (candidate->row == NONE && (!thread->is_alone || walk->flow->unfold) &&
	    !add_row(walk, batch, branch))
		return false;
	if (!thread->is_alone) {
		thread->is_alone = true;
		thread->row = candidate->row;
		thread->parted_at = now;
	} else if (candidate->first_under == NONE) {
		candidate->first_under = thread->row;
	}
	return true;
}

static bool pass_run(struct side_walk *walk, const struct bt_batch *batch,
		     struct flow_thread *thread, const struct bt_item *item)
{
	const struct distinct_run *run = distinct_run_of(walk, batch->space, item);
	uint32_t counted = 0;

	if (!run)
		return false;
	if (likely(!run->has_candidate && !thread->is_alone))
		return true;
	callstack_enter_run(thread->stack, item);
	for (uint32_t i = 0; i < run->branch_count; i++) {
		const struct run_branch *branch = &walk->branches.items[run->first_branch + i];

		if (thread->is_alone)
			walk->flow->rows.items[thread->row].decision.folded_insns +=
				branch->step + 1 - counted;
		counted = branch->step + 1;
		if (!pass_branch(walk, batch, thread, branch))
			return false;
	}
	return true;
}

/* Nothing is joined across the items that the selection has left out. */
static void skip_to_item(struct flow_thread *thread, const struct bt_batch *batch, uint64_t number)
{
	static const struct bt_item gap = { .time = BT_NO_TIME, .type = BT_ITEM_GAP };

	if (number > thread->next_item) {
		thread->is_alone = false;
		thread->searches.count = 0;
		bt_callstack_apply(thread->stack, batch->space, &gap);
	}
	thread->next_item = number + 1;
}

static void follow_sequels(const struct side_walk *walk, struct flow_thread *thread)
{
	size_t kept = 0;

	vec_each(search, &thread->searches)
		if (sequel_follow(search, &walk->flow->rows.items[search->row].decision,
				  walk->space, walk->item))
			thread->searches.items[kept++] = *search;
	thread->searches.count = kept;
}

static bool pass_batch(struct side_walk *walk, const struct bt_batch *batch)
{
	struct flow_thread *thread = per_thread_at(&walk->threads, batch->thread);

	if (!thread->stack && !(thread->stack = bt_callstack_new_sharing(walk->model_stack)))
		return false;
	walk->thread = batch->thread->index;
	walk->space = batch->space;
	for (const struct bt_item *item = batch->items; item < batch->items + batch->count;
	     item++) {
		walk->item = item;
		skip_to_item(thread, batch, item_number(walk));
		if (item->type == BT_ITEM_GAP || item->kind == BT_KIND_START)
			thread->is_alone = false;
		if (item->type == BT_ITEM_RUN && bt_item_has(item, BT_HAS_START) &&
		    !pass_run(walk, batch, thread, item))
			return false;
		follow_sequels(walk, thread);
		walk->insns_since += item->insns;
		bt_callstack_apply(thread->stack, batch->space, item);
	}
	return !bt_callstack_failed(thread->stack);
}

static bool visit(void *context, const struct bt_batch *batch)
{
	struct side_walk *walk = context;

	walk->failed = !pass_batch(walk, batch);
	return !walk->failed;
}

static bool show_progress(void *context, uint64_t done, uint64_t total)
{
	const struct bt_walk *given = &((const struct side_walk *)context)->run->input.walk;

	return !given->progress || given->progress(given->context, done, total);
}

static bool walk_history(struct side_walk *walk, struct bt_error *error)
{
	const struct bt_diff_run *input = &walk->run->input;
	const struct bt_walk options = { .selection = input->walk.selection,
					 .jobs = input->walk.jobs,
					 .visit = visit,
					 .progress = show_progress,
					 .context = walk };
	enum bt_walk_end end;

	walk->model_stack = bt_callstack_new();
	if (!walk->model_stack ||
	    !per_thread_init(&walk->threads, bt_recording_summary(input->recording)))
		return bt_fail_no_memory(error);
	end = walk_recording(input->recording, &options,
			     (struct walk_request){ WALK_ORIGINS, .origin = &walk->origin }, error);
	if (end == BT_WALK_STOPPED)
		return (walk->failed ? bt_fail_no_memory : bt_fail_cancelled)(error);
	return end != BT_WALK_FAILED;
}

/* Gives each row of the walked side its count. Returns false on allocation failure. */
static bool count_rows(const struct side_walk *walk)
{
	struct map counts = { 0 }; /* each starts at 1, because a map cannot hold 0 */
	bool ok = true;

	vec_each(candidate, &walk->candidates)
		ok = ok && (candidate->row == NONE || map_put(&counts, candidate->decision, 0, 1));
	count_decisions(walk->run, &counts);
	vec_each(candidate, &walk->candidates)
		if (ok && candidate->row != NONE)
			walk->flow->rows.items[candidate->row].decision.count =
				map_get(&counts, candidate->decision, 0) - 1;
	map_free(&counts);
	return ok;
}

static bool walk_side(struct flow *flow, enum bt_side side, struct bt_error *error)
{
	struct side_walk walk = { flow, side, .run = run_of_side(flow->diff, side) };
	const bool ok =
		walk_history(&walk, error) && (count_rows(&walk) || bt_fail_no_memory(error));

	vec_each(candidate, &walk.candidates)
		if (candidate->row == NONE && candidate->first_under != NONE)
			flow->rows.items[candidate->first_under].decision.folded_decisions++;
	vec_each(thread, &walk.threads) {
		bt_callstack_free(thread->stack);
		vec_free(&thread->searches);
	}
	vec_free(&walk.threads);
	bt_callstack_free(walk.model_stack);
	key_table_free(&walk.run_keys);
	vec_free(&walk.runs);
	vec_free(&walk.branches);
	map_free(&walk.candidate_numbers);
	vec_free(&walk.candidates);
	set_free(&walk.common);
	return ok;
}

/* Asks the walk of the new run for its first visit to the branch of each old row. */
static bool watch_old_rows(struct flow *flow)
{
	vec_each(row, &flow->rows)
		if (!vec_push(&flow->visits, (struct first_visit){ 0 }) ||
		    !map_put(&flow->old_rows_by_site, row->site, 0, flow->visits.count))
			return false;
	return true;
}

static int by_first_occurrence(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->decision.is_in_runtime != b->decision.is_in_runtime)
		return COMPARE(a->decision.is_in_runtime, b->decision.is_in_runtime);
	if (a->progress != b->progress)
		return COMPARE(a->progress, b->progress);
	if (a->insns_since != b->insns_since)
		return COMPARE(a->insns_since, b->insns_since);
	return a->decision.only != b->decision.only ? COMPARE(b->decision.only, a->decision.only)
						    : COMPARE(a->number, b->number);
}

static bool list_decisions(struct flow *flow)
{
	vec_sort(&flow->rows, by_first_occurrence);
	vec_each(row, &flow->rows) {
		if (row->decision.only == BT_OLD) {
			const struct first_visit *first =
				&flow->visits
					 .items[map_get(&flow->old_rows_by_site, row->site, 0) - 1];

			row->decision.has_moment = first->has_happened;
			row->decision.moment = first->moment;
		}
		if (!vec_push(&flow->diff->decisions, row->decision))
			return false;
	}
	return true;
}

static bool read_coverages(struct flow *flow)
{
	bool ok = flow->coverages && align_lines(flow->diff);

	for (size_t i = 0; ok && i < flow->diff->runs.count; i++)
		ok = coverage_read(&flow->coverages[i], &flow->diff->runs.items[i]);
	return ok;
}

bool bt_diff_flow(struct bt_diff *diff, bool unfold, struct bt_decisions *decisions,
		  struct bt_error *error)
{
	struct flow flow = { diff, unfold,
			     .coverages = calloc(diff->runs.count, sizeof(struct coverage)) };
	bool ok;

	diff->decisions.count = 0;
	arena_free(&diff->callers);
	ok = (read_coverages(&flow) || bt_fail_no_memory(error)) &&
	     walk_side(&flow, BT_OLD, error) &&
	     (watch_old_rows(&flow) || bt_fail_no_memory(error)) &&
	     walk_side(&flow, BT_NEW, error) && (list_decisions(&flow) || bt_fail_no_memory(error));

	*decisions = (struct bt_decisions){ diff->decisions.items, diff->decisions.count };
	for (size_t i = 0; flow.coverages && i < diff->runs.count; i++)
		coverage_free(&flow.coverages[i]);
	free(flow.coverages);
	vec_free(&flow.rows);
	map_free(&flow.old_rows_by_site);
	vec_free(&flow.visits);
	return ok;
}
