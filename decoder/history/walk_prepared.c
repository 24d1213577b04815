/* Runs a public struct bt_preparer as a segment hook. */
#include "decoder/base/pool.h"
#include "decoder/history/walk.h"
#include "decoder/sideband/selection.h"

#include <btplug/prepare.h>

struct prepared_walk {
	const struct bt_walk *walk;
	struct bt_preparer *preparer;
	struct segment_hook hook;
};

struct prepared {
	void (*release)(void *prepared);
	max_align_t data[];
};

static bool prepare_slice(const struct bt_preparer *preparer, const struct decoded_segment *segment,
			  const struct slice *slice, struct prepared *prepared)
{
	const size_t past = slice_end(segment, slice);
	/* Stitching may replace the first pause, and the run after it that a PSB has cut. */
	const size_t first = MAX(slice->first, decoded_past_markers(segment, 1) + 1);

	return first >= past ||
	       preparer->prepare(preparer->context,
				 &(struct bt_decoded_items){
					 slice->context.thread->pid, slice->context.thread->tid,
					 slice->context.space, segment->items.items + first,
					 past - first, first },
				 prepared->data);
}

static bool prepare(void *context, unsigned worker, const struct decoded_segment *segment,
		    void **result)
{
	const struct prepared_walk *own = context;
	const struct bt_preparer *preparer = own->preparer;
	struct prepared *prepared =
		*result ? *result : calloc(1, sizeof(*prepared) + preparer->size);

	(void)worker;
	if (!prepared)
		return false;
	*result = prepared;
	prepared->release = preparer->release;
	preparer->begin_segment(prepared->data);
	vec_each(slice, &segment->slices)
		if (selection_has_thread(&own->walk->selection, slice->context.thread) &&
		    !prepare_slice(preparer, segment, slice, prepared))
			return false;
	return true;
}

static void release(void *result)
{
	struct prepared *prepared = result;

	prepared->release(prepared->data);
	free(prepared);
}

static void finish(void *context)
{
	const struct bt_preparer *preparer = ((const struct prepared_walk *)context)->preparer;

	preparer->finish(preparer->context);
}

static bool visit(void *context, const struct bt_batch *batch)
{
	const struct prepared_walk *own = context;
	const struct prepared *prepared = own->hook.current.data;

	own->preparer->prepared = prepared ? prepared->data : NULL;
	own->preparer->first = prepared ? (size_t)(batch->items - own->hook.current.items) : 0;
	return own->walk->visit(own->walk->context, batch);
}

static bool report_progress(void *context, uint64_t done, uint64_t total)
{
	const struct bt_walk *walk = ((const struct prepared_walk *)context)->walk;

	return walk->progress(walk->context, done, total);
}

enum bt_walk_end bt_history_walk_prepared(const struct bt_recording *recording,
					  const struct bt_walk *walk, struct bt_preparer *preparer,
					  struct bt_error *error)
{
	struct prepared_walk own = { walk,
				     preparer,
				     { prepare, release, .context = &own, .finish = finish } };
	struct bt_walk hooked = *walk;
	enum bt_walk_end end;

	preparer->prepared = NULL;
	if ((walk->jobs ? walk->jobs : available_cores()) == 1)
		return bt_history_walk(recording, walk, error);
	hooked.visit = visit;
	hooked.progress = walk->progress ? report_progress : NULL;
	hooked.context = &own;
	end = walk_recording(recording, &hooked,
			     (struct walk_request){ WALK_BATCHES, .hook = &own.hook }, error);
	preparer->prepared = NULL;
	return end;
}
