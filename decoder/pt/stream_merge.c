#include "decoder/pt/stream_merge.h"

#include "decoder/base/pool.h"
#include "decoder/pt/decode.h"
#include "decoder/pt/flow/quick_decoder.h"
#include "decoder/pt/schedule.h"

enum {
	SLOTS_PER_WORKER = 4,
	MAX_SLOTS = 64,
	MAX_CALL_TREE_WORKERS = 16, /* each has its own tables, and more would wait for grafting */
	FEWEST_AHEAD = 3,           /* this many jobs may be ahead, however large they are */
	/*
	 * How much trace may be decoded ahead. A byte of trace becomes over 100 bytes of items, or
	 * about 10 bytes of packed runs.
	 */
	LISTING_BYTES = 96 << 10,
	/*
	 * Its segment hook does most of the work, so more threads help. But where nearly every
	 * branch is a call or a return, a byte of trace becomes 500 bytes of items.
	 */
	CALL_TREE_BYTES = 112 << 10,
	COUNTING_BYTES = 2 << 20,
	JOB_BYTES = 256 << 10, /* a job with this much trace takes no further segment */
	/* Below this, a job takes more segments than there are lanes, to be worth handing over. */
	SMALL_JOB_BYTES = 48 << 10,
	LARGE_BUFFER_ITEMS = 1 << 16,
};

/* Segments that one thread decodes together. */
struct decode_job {
	size_t count;
	size_t taken;
	uint64_t bytes;
	struct pt_segment segments[MAX_TASKS];
	struct decoded_segment outs[MAX_TASKS];
	struct pt_position positions[MAX_TASKS];
	struct heap_entry starts[MAX_TASKS];
};

/* How far a stream has been handed out. */
struct stream_cursor {
	struct stitcher stitcher;
	struct decoded_segment current;
	struct pt_resume_point resume_point;
	bool active; /* has items left, and so is in the heap */
	bool early;
	bool has_prepended_run; /* stitching has put one before the items that the hook saw */
	size_t slice;
	size_t item;
};

struct merger {
	const struct pt_trace *trace;
	const struct merge_request *merge;
	struct schedule schedule;
	struct pool *pool;
	unsigned workers;
	size_t slots;
	size_t job_size; /* the most segments in a job */
	size_t submitted;
	size_t jobs_ahead;
	uint64_t bytes_ahead;
	uint64_t most_bytes_ahead;
	struct shared_cache shared;
	struct decode_cache *caches; /* one for each worker */
	struct decode_job *jobs;
	struct stream_cursor *cursors; /* one for each stream */
	heap_t active;
	VEC(struct decoded_segment) spares;
	enum bt_walk_end end;
};

static void decode(void *context, unsigned worker, size_t slot)
{
	struct merger *merger = context;
	struct decode_job *job = &merger->jobs[slot];
	const struct segment_hook *hook = merger->merge->hook;

	merger->caches[worker].shared =
		merger->merge->cache ? merger->merge->cache : &merger->shared;
	merger->caches[worker].keeps_by_place = merger->merge->keeps_by_place;
	decode_segments(&merger->caches[worker], merger->trace, merger->merge->walk,
			merger->merge->output, job->segments, job->outs, job->count);
	for (struct decoded_segment *out = job->outs; hook && out < job->outs + job->count; out++)
		out->out_of_memory = out->out_of_memory ||
				     !hook->prepare(hook->context, worker, out, &out->prepared);
}

static void finish_hook(const struct merger *merger)
{
	const struct segment_hook *hook = merger->merge->hook;

	if (hook && hook->finish)
		hook->finish(hook->context);
}

static void free_segment(const struct merger *merger, struct decoded_segment *segment)
{
	if (merger->merge->hook && segment->prepared)
		merger->merge->hook->release(segment->prepared);
	decoded_free(segment);
}

/* The first jobs are small, in case the walk is short. Returns false if there is no more trace. */
static bool fill_job(struct merger *merger, struct decode_job *job)
{
	const size_t grown = 1 + 2 * merger->submitted++ / merger->slots;
	const size_t most = MIN(grown, merger->job_size);
	const uint64_t before = merger->schedule.scheduled_bytes;

	for (job->count = job->taken = 0;
	     job->count < most &&
	     merger->schedule.scheduled_bytes - before <
		     (job->count < MAX_LANES ? JOB_BYTES : SMALL_JOB_BYTES) &&
	     schedule_next(&merger->schedule, &job->segments[job->count], &job->starts[job->count]);
	     job->count++) {
		job->positions[job->count] = merger->schedule.given_at;
		job->outs[job->count] = merger->spares.count
						? merger->spares.items[--merger->spares.count]
						: (struct decoded_segment){ 0 };
	}
	job->bytes = merger->schedule.scheduled_bytes - before;
	merger->bytes_ahead += job->bytes;
	merger->jobs_ahead += job->count > 0;
	return job->count;
}

static bool is_far_ahead(const struct merger *merger)
{
	return merger->jobs_ahead >= FEWEST_AHEAD &&
	       merger->bytes_ahead >= merger->most_bytes_ahead;
}

static void submit_jobs(struct merger *merger)
{
	size_t slot;

	while (!is_far_ahead(merger) && pool_free_slot(merger->pool, &slot) &&
	       fill_job(merger, &merger->jobs[slot]))
		pool_submit(merger->pool);
	if (merger->schedule.out_of_memory)
		merger->end = BT_WALK_FAILED;
}

static void count_segment(struct bt_totals *totals, const struct pt_segment *segment,
			  const struct decoded_segment *decoded)
{
	uint64_t insns = 0;

	vec_each(item, &decoded->items)
		insns += item->insns;
	vec_each(slice, &decoded->slices)
		insns += slice->unlisted.insns;
	totals->segments++;
	totals->fast_segments += decoded->fast;
	totals->psb_addresses += segment->header.states_ip;
	totals->segment_instructions += insns;
	totals->max_segment_instructions = MAX(totals->max_segment_instructions, insns);
}

/* Without times, streams follow one another. */
static uint64_t order_of(const struct bt_item *item)
{
	return item->time == BT_NO_TIME ? 0 : item->time;
}

/* Puts a cursor back in the heap, or recycles its buffers if it has no items left. */
static void requeue(struct merger *merger, uint32_t number)
{
	struct stream_cursor *cursor = &merger->cursors[number];
	const struct decoded_segment *current = &cursor->current;

	cursor->active = cursor->slice < current->slices.count;
	if (cursor->active) {
		const uint64_t time = cursor->item < current->items.count
					      ? order_of(&current->items.items[cursor->item])
					      : 0;

		if (!heap_push(&merger->active, time, number))
			merger->end = BT_WALK_FAILED;
		return;
	}
	finish_hook(merger);
	/* Otherwise every buffer would in time be as large as the largest segment needed. */
	if (current->items.capacity > MAX(LARGE_BUFFER_ITEMS, 4 * current->items.count))
		vec_trim(&cursor->current.items);
	decoded_clear(&cursor->current);
	if (merger->spares.count >= merger->slots * merger->job_size ||
	    !vec_push(&merger->spares, cursor->current))
		free_segment(merger, &cursor->current);
	cursor->current = (struct decoded_segment){ 0 };
}

/*
 * Packed runs are delivered at once, since their order does not matter. The items of a sleeping
 * thread can wait for a long time, and would keep a whole cache generation alive.
 */
static void deliver_packed_runs(struct merger *merger, uint32_t number)
{
	struct decoded_segment *current = &merger->cursors[number].current;

	vec_each(slice, &current->slices) {
		if (!slice->packed_size || merger->end != BT_WALK_WHOLE)
			continue;
		if (!merger->merge->visit(
			    merger->merge->context,
			    &(struct slice_part){
				    .context = slice->context,
				    .cpu = merger->trace->streams.items[number].cpu,
				    .packed = { current->payload.data,
						current->packed.items + slice->packed_first,
						slice->packed_size } }))
			merger->end = BT_WALK_STOPPED;
	}
	decoded_release_payload(current);
}

static void take_segment(struct merger *merger, struct decode_job *job)
{
	const struct bt_walk *walk = merger->merge->walk;
	const struct segment_hook *hook = merger->merge->hook;
	const size_t index = job->taken++;
	const uint32_t number = job->starts[index].id;
	struct stream_cursor *cursor = &merger->cursors[number];

	if (!index)
		pool_wait(merger->pool);
	if (job->taken == job->count) {
		pool_collect(merger->pool);
		merger->jobs_ahead--;
		merger->bytes_ahead -= job->bytes;
	}
	if (merger->merge->totals)
		count_segment(merger->merge->totals, &job->segments[index], &job->outs[index]);
	segment_release(&job->segments[index]);
	cursor->current = job->outs[index];
	cursor->resume_point =
		(struct pt_resume_point){ number, job->positions[index], cursor->stitcher };
	/*
	 * A stream whose beginning the window leaves out is not exact until a run and a cycle
	 * interval have begun in it.
	 */
	cursor->early = merger->schedule.streams[number].cut && merger->trace->has_cycles &&
			!cursor->stitcher.has_stamp && !detail_is_quick(walk->detail);
	if (cursor->current.out_of_memory ||
	    !stitch(&cursor->stitcher, &cursor->current, merger->trace->has_cycles,
		    !hook || !hook->ignores_cycle_insns)) {
		merger->end = BT_WALK_FAILED;
		return;
	}
	cursor->has_prepended_run = cursor->current.slices.count > job->outs[index].slices.count;
	deliver_packed_runs(merger, number);
	cursor->slice = 0;
	cursor->item = cursor->current.slices.count ? cursor->current.slices.items[0].first : 0;
	requeue(merger, number);
	if (walk->progress &&
	    !walk->progress(walk->context, merger->schedule.scheduled_bytes, merger->trace->bytes))
		merger->end = BT_WALK_STOPPED;
}

/*
 * Delivers the earliest cursor's items, up to the end of the slice or another stream's next item.
 */
static void deliver_next(struct merger *merger, struct heap_entry limit)
{
	const uint32_t number = heap_pop(&merger->active).id;
	struct stream_cursor *cursor = &merger->cursors[number];
	const struct decoded_segment *current = &cursor->current;
	struct slice *slice = &current->slices.items[cursor->slice];
	const size_t end = slice_end(current, slice);
	const struct segment_hook *hook = merger->merge->hook;
	struct slice_part part = {
		.context = slice->context,
		.cpu = merger->trace->streams.items[number].cpu,
		.items = current->items.items + cursor->item,
		.count = end - MIN(cursor->item, end),
		.resume_point = &cursor->resume_point,
		.first = cursor->item,
		.unlisted = slice->unlisted,
		.cut = merger->trace->per_cpu ? merger->schedule.cut
					      : merger->schedule.streams[number].cut,
	};

	if (part.count && cursor->item >= cursor->has_prepended_run)
		part.prepared = (struct prepared_segment){
			current->prepared, current->items.items + cursor->has_prepended_run
		};
	if (merger->active.count && heap_before(merger->active.items[0], limit))
		limit = merger->active.items[0];
	if (part.count && !(hook && hook->keeps_slices_whole) &&
	    !heap_before((struct heap_entry){ order_of(&part.items[part.count - 1]), number },
			 limit))
		for (part.count = 1;
		     cursor->item + part.count < end &&
		     heap_before((struct heap_entry){ order_of(&part.items[part.count]), number },
				 limit);)
			part.count++;
	part.early =
		cursor->early || (part.count && order_of(part.items) < merger->schedule.whole_from);
	slice->unlisted = (struct unlisted_totals){ 0 };

	cursor->item += part.count;
	cursor->slice += cursor->item >= end;
	if (!merger->merge->visit(merger->merge->context, &part))
		merger->end = BT_WALK_STOPPED;
	requeue(merger, number);
}

static void run(struct merger *merger)
{
	const struct heap_entry never = { UINT64_MAX, UINT32_MAX };

	while (submit_jobs(merger), merger->end == BT_WALK_WHOLE) {
		size_t slot;
		struct decode_job *job =
			pool_oldest(merger->pool, &slot) ? &merger->jobs[slot] : NULL;
		const struct heap_entry start =
			job && !merger->cursors[job->starts[job->taken].id].active
				? job->starts[job->taken]
				: never;

		if (job && (!merger->active.count || heap_before(start, merger->active.items[0])))
			take_segment(merger, job);
		else if (merger->active.count)
			deliver_next(merger, start);
		else
			break;
	}
}

static void merger_free(struct merger *merger)
{
	pool_free(merger->pool);
	finish_hook(merger);
	for (size_t i = 0; merger->caches && i < merger->workers; i++)
		cache_free(&merger->caches[i]);
	for (size_t i = 0; merger->jobs && i < merger->slots; i++) {
		for (struct decode_job *job = &merger->jobs[i]; job->taken < job->count;
		     job->taken++) {
			segment_release(&job->segments[job->taken]);
			free_segment(merger, &job->outs[job->taken]);
		}
	}
	for (size_t i = 0; merger->cursors && i < merger->trace->streams.count; i++)
		free_segment(merger, &merger->cursors[i].current);
	vec_each(spare, &merger->spares)
		free_segment(merger, spare);
	vec_free(&merger->spares);
	vec_free(&merger->active);
	free(merger->cursors);
	free(merger->jobs);
	free(merger->caches);
	shared_cache_free(&merger->shared);
	schedule_free(&merger->schedule);
}

static void count_leftovers(const struct merger *merger, struct bt_totals *totals)
{
	totals->skipped_bytes = merger->schedule.skipped_bytes;
	for (size_t i = 0; i < merger->trace->streams.count; i++)
		if (!merger->cursors[i].stitcher.was_enabled)
			totals->paused_cycles += merger->cursors[i].stitcher.spare_cycles;
}

enum bt_walk_end pt_merge(const struct pt_trace *trace, const struct merge_request *merge,
			  struct bt_error *error)
{
	/* Reading a PSB+ takes less time than handing it to a thread. */
	const unsigned wanted = merge->walk->detail == BT_DETAIL_PSB ? 1
				: merge->walk->jobs                  ? merge->walk->jobs
								     : available_cores();
	const bool lists = merge->output == OUTPUT_ITEMS || merge->output == OUTPUT_CALLS ||
			   output_has_call_costs(merge->output);
	const bool builds_tree = merge->hook && output_has_call_costs(merge->output);
	const unsigned most = builds_tree ? MAX_CALL_TREE_WORKERS : MAX_DECODING_THREADS;
	struct merger merger = { .trace = trace, .merge = merge, .workers = MIN(wanted, most) };

	shared_cache_init(&merger.shared, merge->cache_cap);
	merger.slots = merger.workers == 1 ? 1 : (size_t)merger.workers * SLOTS_PER_WORKER;
	merger.slots = MIN(merger.slots, MAX_SLOTS);
	merger.most_bytes_ahead = builds_tree ? CALL_TREE_BYTES
				  : lists     ? LISTING_BYTES
					      : COUNTING_BYTES;
	/* Interleaving would not help a listing, which waits on writing items, not on the cache. */
	merger.job_size = lists ? 1 : MAX_TASKS;
	merger.caches = calloc(merger.workers, sizeof(*merger.caches));
	merger.jobs = calloc(merger.slots, sizeof(*merger.jobs));
	merger.cursors = calloc(trace->streams.count, sizeof(*merger.cursors));
	merger.pool = pool_new(merger.workers, merger.slots, decode, &merger);
	if (merger.caches && merger.jobs && merger.cursors && merger.pool &&
	    schedule_init(&merger.schedule, trace, &merge->walk->selection, merge->walk->window)) {
		merger.end = BT_WALK_WHOLE;
		run(&merger);
		if (merge->totals)
			count_leftovers(&merger, merge->totals);
	}
	if (merger.end == BT_WALK_FAILED)
		bt_fail_no_memory(error);
	if (merger.end == BT_WALK_WHOLE && merger.schedule.cut)
		merger.end = BT_WALK_WINDOW;
	merger_free(&merger);
	return merger.end;
}
