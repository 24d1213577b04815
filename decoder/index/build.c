/* Builds an index in one walk of the whole history, and frees it. */
#include "decoder/index/index.h"

enum {
	CHUNK_SAMPLES = 256,
	ITEMS_PER_SAVED_FRAME = 32, /* bounds what deep recursion adds to the index */
	OPEN_FILTERS = 256,
};

struct builder {
	struct bt_index *index;
	const struct bt_walk *walk;
	struct resume_point resume_point;
	struct thread_progress {
		struct bt_callstack *stack;
		uint64_t saved_at;
		uint64_t rows;
	} * threads;
	/* A ring of the latest chunks. Only their filters may still have the full size. */
	struct open_filter {
		const struct thread_chunks *history; /* NULL if this entry is unused */
		size_t chunk;
	} open_filters[OPEN_FILTERS];
	size_t chunk_count;
};

/*
 * Shrinks a chunk's filter unless that was done when the thread's next chunk began. If the chunk is
 * continued after all, the filter stays correct, and only gives more false positives.
 */
static void close_filter(const struct open_filter *open)
{
	if (open->history && open->chunk + 1 == open->history->chunks.count)
		bloom_filter_shrink(&vec_last(&open->history->chunks)->executed);
}

static bool open_filter(struct builder *builder, const struct thread_chunks *history)
{
	struct open_filter *oldest = &builder->open_filters[builder->chunk_count++ % OPEN_FILTERS];

	close_filter(oldest);
	*oldest = (struct open_filter){ history, history->chunks.count - 1 };
	return bloom_filter_init(&vec_last(&history->chunks)->executed);
}

static bool continues(const struct chunk *chunk, const struct resume_point *next, bool is_sample)
{
	if (is_sample)
		return next->first < chunk->resume_point.first + CHUNK_SAMPLES;
	return pt_resume_points_agree(&chunk->resume_point.segment, &next->segment) &&
	       chunk->resume_point.may_have_holes == next->may_have_holes;
}

static bool open_chunk(struct builder *builder, const struct bt_batch *batch)
{
	struct thread_chunks *history = &builder->index->threads[batch->thread->index];
	struct thread_progress *progress = &builder->threads[batch->thread->index];
	struct chunk *chunk;

	history->thread = batch->thread;
	if (history->chunks.count)
		bloom_filter_shrink(&vec_last(&history->chunks)->executed);
	else if (!(progress->stack = bt_callstack_new_sharing(builder->index->stack)))
		return false;
	if (!vec_push(&history->chunks, (struct chunk){ .resume_point = builder->resume_point,
							.first = history->items,
							.first_item = *batch->items,
							.least_depth = INT64_MAX }))
		return false;
	chunk = vec_last(&history->chunks);
	for (enum bt_key key = 0; key < BT_KEY_COUNT; key++)
		chunk->keys[key] = key_of(key, batch->items, progress->rows + is_row(batch->items),
					  batch->sample ? batch->sample->number : 0);
	if (history->items - progress->saved_at >=
	    callstack_frame_total(progress->stack) * ITEMS_PER_SAVED_FRAME) {
		progress->saved_at = history->items;
		if (!(chunk->stack = callstack_save(progress->stack)))
			return false;
	}
	return open_filter(builder, history);
}

static void summarise(struct chunk *chunk, struct thread_progress *progress,
		      const struct bt_batch *batch)
{
	const struct bt_item *end = batch->items + batch->count;
	const struct bloom_filter executed = chunk->executed;
	const int64_t depth = callstack_apply_batch(progress->stack, batch);
	unsigned marks = 0;
	uint64_t rows = 0;

	for (const struct bt_item *item = batch->items; item < end; item++) {
		marks |= marks_of(item);
		rows += is_row(item);
		if (item->type != BT_ITEM_RUN)
			continue;
		bloom_filter_add(executed,
				 bt_item_has(item, BT_HAS_START) ? item->start : item->from,
				 item->from);
		/* The address after a run is a position only if no other run follows on from it. */
		if (batch->sample || item + 1 == end)
			bloom_filter_add(executed, address_after(item), address_after(item));
	}
	chunk->least_depth = MIN(chunk->least_depth, depth);
	chunk->marks |= marks;
	progress->rows += rows;
}

static bool add_batch(void *context, const struct bt_batch *batch)
{
	struct builder *builder = context;
	struct thread_chunks *history = &builder->index->threads[batch->thread->index];
	struct chunk *chunk;

	if (!history->chunks.count ||
	    !continues(vec_last(&history->chunks), &builder->resume_point, batch->sample))
		builder->index->failed = !open_chunk(builder, batch);
	if (builder->index->failed)
		return false;
	chunk = vec_last(&history->chunks);
	chunk->resume_point.end = builder->resume_point.end;
	chunk->count += batch->count;
	history->items += batch->count;
	summarise(chunk, &builder->threads[batch->thread->index], batch);
	builder->index->failed = bt_callstack_failed(builder->threads[batch->thread->index].stack);
	return !builder->index->failed;
}

static bool pass_progress(void *context, uint64_t done, uint64_t total)
{
	const struct bt_walk *walk = ((const struct builder *)context)->walk;

	return !walk->progress || walk->progress(walk->context, done, total);
}

static bool build(struct bt_index *index, const struct bt_walk *options, struct bt_error *error)
{
	const uint32_t thread_count = index->recording->summary.thread_count;
	struct builder builder = { .index = index,
				   .walk = options,
				   .threads = calloc(thread_count + 1, sizeof(*builder.threads)) };
	const struct bt_walk walk = { .jobs = options->jobs,
				      .visit = add_batch,
				      .progress = pass_progress,
				      .context = &builder };
	enum bt_walk_end end;

	if (!builder.threads)
		return bt_fail_no_memory(error);
	end = walk_recording(
		index->recording, &walk,
		(struct walk_request){ WALK_RESUME_POINTS, .resume_point = &builder.resume_point },
		error);
	for (size_t i = 0; end == BT_WALK_WHOLE && i < OPEN_FILTERS; i++)
		close_filter(&builder.open_filters[i]);
	for (uint32_t i = 0; i < thread_count; i++)
		bt_callstack_free(builder.threads[i].stack);
	free(builder.threads);
	if (end == BT_WALK_STOPPED)
		return index->failed ? bt_fail_no_memory(error) : bt_fail_cancelled(error);
	return end == BT_WALK_WHOLE;
}

struct bt_index *bt_index_new(const struct bt_recording *recording, const struct bt_walk *walk,
			      struct bt_error *error)
{
	struct bt_index *index;

	if (recording->summary.source != BT_SOURCE_PT &&
	    recording->summary.source != BT_SOURCE_LBR) {
		bt_fail(error, "%s has neither a trace nor branch stacks", recording->summary.path);
		return NULL;
	}
	index = calloc(1, sizeof(*index));
	if (index) {
		index->recording = recording;
		index->threads =
			calloc(recording->summary.thread_count + 1, sizeof(*index->threads));
		index->stack = bt_callstack_new();
	}
	if (index && index->threads && index->stack ? build(index, walk, error)
						    : bt_fail_no_memory(error))
		return index;
	bt_index_free(index);
	return NULL;
}

void bt_index_free(struct bt_index *index)
{
	if (!index)
		return;
	for (uint32_t i = 0; index->threads && i < index->recording->summary.thread_count; i++) {
		vec_each(chunk, &index->threads[i].chunks) {
			bloom_filter_free(&chunk->executed);
			stack_state_free(chunk->stack);
		}
		vec_free(&index->threads[i].chunks);
	}
	for (size_t i = 0; i < CACHED_CHUNKS; i++) {
		vec_free(&index->cache[i].items);
		vec_free(&index->cache[i].spans);
	}
	pt_redecoder_free(&index->redecoder);
	bt_callstack_free(index->stack);
	free(index->threads);
	free(index);
}
