#include "decoder/history/walker.h"
#include "decoder/image/insn.h"

#include <btplug/selection_end.h>

/* A thread's last selected run, which may be a part of one that began at `origin`. */
struct last_run {
	struct bt_item run;
	const struct bt_space *space;
	uint64_t origin;
};

struct end_search {
	const struct bt_walk *walk;
	struct batch_origin origin;
	struct bt_selection_end *ends;
	struct last_run *runs;
};

static bool note_batch(void *context, const struct bt_batch *batch)
{
	struct end_search *search = context;
	const struct bt_item *whole = search->origin.items;
	const uint32_t thread = batch->thread->index;

	for (const struct bt_item *run = batch->items; run < batch->items + batch->count; run++) {
		if (run->type != BT_ITEM_RUN || whole->type != BT_ITEM_RUN ||
		    !bt_item_is_retired(run))
			continue;
		search->ends[thread] = (struct bt_selection_end){
			true,
			.closes_run = run->from == whole->from &&
				      (run->kind != BT_KIND_END || whole->kind == BT_KIND_END),
			.position = { thread, 0, search->origin.first }
		};
		search->runs[thread] = (struct last_run){ *run, batch->space, whole->start };
	}
	return true;
}

static bool report_progress(void *context, uint64_t done, uint64_t total)
{
	const struct bt_walk *walk = ((struct end_search *)context)->walk;

	return !walk->progress || walk->progress(walk->context, done, total);
}

static uint32_t last_step(const struct last_run *last)
{
	uint32_t step = last->run.insns - 1;

	for (uint64_t address = last->origin; address < last->run.start; step++)
		address = next_address(last->space, &last->run, address);
	return step;
}

bool bt_selection_ends(const struct bt_recording *recording, const struct bt_walk *walk,
		       struct bt_selection_end *ends, struct bt_error *error)
{
	const uint32_t count = recording->summary.thread_count;
	struct end_search search = { walk, .ends = ends };
	const struct bt_walk own = { .selection = walk->selection,
				     .jobs = walk->jobs,
				     .visit = note_batch,
				     .progress = report_progress,
				     .context = &search };
	struct bt_call_span span;
	enum bt_walk_end end;

	if (!walk->selection.under)
		return bt_fail(error, "the selection names no function");
	if (recording->members.count)
		return bt_fail(error, "a call can be found only in one recording, not in several");
	if (!(search.runs = calloc((size_t)count + 1, sizeof(*search.runs))))
		return bt_fail_no_memory(error);
	memset(ends, 0, count * sizeof(*ends));
	end = walk_filtered(recording, &own,
			    (struct walk_request){ WALK_ORIGINS, .origin = &search.origin }, &span,
			    error);
	for (uint32_t i = 0; i < count; i++) {
		ends[i].has_ended = span.has_ended;
		if (ends[i].exists && !ends[i].closes_run)
			ends[i].position.step = last_step(&search.runs[i]);
	}
	free(search.runs);
	return end == BT_WALK_WHOLE || (end == BT_WALK_STOPPED && bt_fail_cancelled(error));
}
