/* Builds an index in one walk of the whole history, and frees it. */
#include "decoder/index/index.h"

enum {
	CHUNK_SAMPLES = 256,
	ITEMS_PER_SAVED_FRAME = 32, /* bounds what deep recursion adds to the index */
	INDEX_IN_MEMORY = 4 << 20,  /* bytes */
	OPEN_FILTERS = 256,
	FILTER_WORDS = 2048,
	/* The filters are most of the index, so a thread's consecutive chunks share one. */
	MIN_FILTER_ITEMS = 1 << 15,
	MAX_FILTER_ITEMS = 1 << 19, /* a search decodes them all if the filter has its address */
};

/* A filter that still has its full size, and whose words are not yet in the arena. */
struct open_filter {
	struct bloom_filter *filter; /* NULL if this entry is unused */
	uint64_t *words;
};

struct builder {
	struct bt_index *index;
	const struct bt_walk *walk;
	struct bt_error failure; /* if the index has failed */
	struct resume_point resume_point;
	struct thread_progress {
		struct bt_callstack *stack;
		uint64_t saved_at;
		uint64_t rows;
		struct open_filter *open; /* the entry that its last filter was given */
		uint64_t filter_first;    /* the first item of that filter */
		size_t filter_used; /* its used words once it had MIN_FILTER_ITEMS; 0 until then */
	} * threads;
	struct open_filter open_filters[OPEN_FILTERS]; /* a ring of the latest filters */
	size_t filter_count;
};

static void *allocate(struct builder *builder, size_t size)
{
	return file_arena_alloc(&builder->index->arena, size, &builder->failure);
}

/*
 * Moves a filter to the arena, in as few words as it needs. If its chunk is continued after all,
 * the filter stays correct, and only gives more false positives.
 */
static bool close_filter(struct builder *builder, struct open_filter *open)
{
	struct bloom_filter stored;

	if (!open->filter)
		return true;
	stored.mask = bloom_filter_needed_words(*open->filter) - 1;
	stored.words = allocate(builder, (stored.mask + 1) * sizeof(*stored.words));
	if (!stored.words)
		return false;
	bloom_filter_merge(stored, *open->filter);
	*open->filter = stored;
	open->filter = NULL;
	return true;
}

/* Chunks that run the same code again add hardly any false positives, so they go on sharing. */
static bool can_share(struct thread_progress *progress, uint64_t items)
{
	size_t used;

	if (items < MIN_FILTER_ITEMS || items >= MAX_FILTER_ITEMS)
		return items < MIN_FILTER_ITEMS;
	used = bloom_filter_used_words(*progress->open->filter);
	if (!progress->filter_used)
		progress->filter_used = used;
	return used <= MIN(progress->filter_used + progress->filter_used / 4, FILTER_WORDS / 2);
}

/* Returns the filter for a thread's next chunk, or NULL on failure. */
static struct bloom_filter *next_filter(struct builder *builder,
					const struct thread_chunks *history,
					struct thread_progress *progress)
{
	struct bloom_filter *last =
		history->chunks.count ? vec_last(&history->chunks)->executed : NULL;
	struct open_filter *open = progress->open;

	if (!last || open->filter != last)
		open = &builder->open_filters[builder->filter_count++ % OPEN_FILTERS];
	else if (can_share(progress, history->items - progress->filter_first))
		return last;
	if (!close_filter(builder, open) ||
	    (!open->words && !(open->words = malloc(FILTER_WORDS * sizeof(*open->words)))) ||
	    !(open->filter = allocate(builder, sizeof(*open->filter))))
		return NULL;
	memset(open->words, 0, FILTER_WORDS * sizeof(*open->words));
	*open->filter = (struct bloom_filter){ open->words, FILTER_WORDS - 1 };
	progress->open = open;
	progress->filter_first = history->items;
	progress->filter_used = 0;
	return open->filter;
}

/* The arena cannot free the smaller arrays, which together are less than the last one. */
static bool reserve_chunk(struct builder *builder, struct thread_chunks *history)
{
	const size_t count = history->chunks.count, capacity = MAX(2 * count, 1);
	struct chunk *grown;

	if (count < history->chunks.capacity)
		return true;
	if (!(grown = allocate(builder, capacity * sizeof(*grown))))
		return false;
	if (count)
		memcpy(grown, history->chunks.items, count * sizeof(*grown));
	history->chunks.items = grown;
	history->chunks.capacity = capacity;
	return true;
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
	struct bloom_filter *executed;
	struct chunk *chunk;
	void *room;

	history->thread = batch->thread;
	if ((!progress->stack &&
	     !(progress->stack = bt_callstack_new_sharing(builder->index->stack))) ||
	    !(executed = next_filter(builder, history, progress)) ||
	    !reserve_chunk(builder, history))
		return false;
	chunk = &history->chunks.items[history->chunks.count++];
	*chunk = (struct chunk){ .resume_point = builder->resume_point,
				 .first = history->items,
				 .first_item = *batch->items,
				 .least_depth = INT64_MAX,
				 .executed = executed };
	for (enum bt_key key = 0; key < BT_KEY_COUNT; key++)
		chunk->keys[key] = key_of(key, batch->items, progress->rows + is_row(batch->items),
					  batch->sample ? batch->sample->number : 0);
	if (history->items - progress->saved_at <
	    callstack_frame_total(progress->stack) * ITEMS_PER_SAVED_FRAME)
		return true;
	progress->saved_at = history->items;
	if (!(room = allocate(builder, checkpoint_size(progress->stack))))
		return false;
	chunk->stack = callstack_save(progress->stack, room);
	return true;
}

static void summarise(struct chunk *chunk, struct thread_progress *progress,
		      const struct bt_batch *batch)
{
	const struct bt_item *end = batch->items + batch->count;
	const struct bloom_filter executed = *chunk->executed;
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
	/* Only the arena can fail for another reason. */
	bt_fail_no_memory(&builder.failure);
	end = walk_recording(
		index->recording, &walk,
		(struct walk_request){ WALK_RESUME_POINTS, .resume_point = &builder.resume_point },
		error);
	for (size_t i = 0; i < OPEN_FILTERS; i++) {
		if (end == BT_WALK_WHOLE && !index->failed)
			index->failed = !close_filter(&builder, &builder.open_filters[i]);
		free(builder.open_filters[i].words);
	}
	for (uint32_t i = 0; i < thread_count; i++)
		bt_callstack_free(builder.threads[i].stack);
	free(builder.threads);
	if (index->failed) {
		*error = builder.failure;
		return false;
	}
	return end == BT_WALK_STOPPED ? bt_fail_cancelled(error) : end == BT_WALK_WHOLE;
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
		index->arena.memory_limit = INDEX_IN_MEMORY;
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
	file_arena_free(&index->arena);
	for (size_t i = 0; i < CACHED_CHUNKS; i++) {
		vec_free(&index->cache[i].items);
		vec_free(&index->cache[i].spans);
	}
	pt_redecoder_free(&index->redecoder);
	bt_callstack_free(index->stack);
	free(index->threads);
	free(index);
}
