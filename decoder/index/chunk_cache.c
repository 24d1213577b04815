/* Decodes chunks on demand, caches the last few, and looks up items in them. */
#include "decoder/index/index.h"

bool bt_index_failed(struct bt_index *index)
{
	const bool failed = index->failed;

	index->failed = false;
	return failed;
}

const struct bt_thread *bt_index_thread(const struct bt_index *index, uint32_t thread)
{
	return index->threads[thread].thread;
}

uint64_t bt_index_items(const struct bt_index *index, uint32_t thread)
{
	return index->threads[thread].items;
}

static bool copy_batch(void *context, const struct bt_batch *batch)
{
	struct decoded_chunk *decoded = context;
	const struct batch_span span = { decoded->items.count, batch->space, batch->comm,
					 batch->sample ? batch->sample->number : 0 };

	if (!vec_reserve(&decoded->items, batch->count + 1) || !vec_push(&decoded->spans, span))
		return false;
	memcpy(decoded->items.items + span.first, batch->items,
	       batch->count * sizeof(*batch->items));
	decoded->items.count += batch->count;
	return true;
}

static bool fill(struct bt_index *index, struct decoded_chunk *decoded,
		 const struct thread_chunks *history, const struct chunk *chunk)
{
	const struct bt_walk walk = { .visit = copy_batch, .context = decoded };

	decoded->chunk = NULL;
	decoded->items.count = decoded->spans.count = 0;
	if (walk_again(index->recording, &walk, history->thread, &chunk->resume_point,
		       &index->redecoder) < BT_WALK_WINDOW ||
	    decoded->items.count != chunk->count)
		return false;
	decoded->items.items[chunk->count] = chunk == vec_last(&history->chunks)
						     ? (struct bt_item){ .type = BT_ITEM_GAP }
						     : chunk[1].first_item;
	decoded->chunk = chunk;
	return true;
}

const struct decoded_chunk *decoded_chunk_of(struct bt_index *index,
					     const struct thread_chunks *history, uint64_t item)
{
	const struct chunk *chunk = chunk_of(history, item);
	struct decoded_chunk *decoded = index->cache;

	for (size_t i = 1; i < CACHED_CHUNKS && decoded->chunk != chunk; i++)
		if (index->cache[i].chunk == chunk || index->cache[i].last_use < decoded->last_use)
			decoded = &index->cache[i];
	decoded->last_use = ++index->uses;
	if (decoded->chunk == chunk || fill(index, decoded, history, chunk))
		return decoded;
	index->failed = true;
	return NULL;
}

/* Only rows have to be counted from the start of the chunk. */
static uint64_t key_at(const struct decoded_chunk *decoded, enum bt_key key, size_t offset)
{
	const struct bt_item *items = decoded->items.items;
	uint64_t rows = decoded->chunk->keys[BT_KEY_ROW];

	for (size_t i = 1; key == BT_KEY_ROW && i <= offset; i++)
		rows += is_row(&items[i]);
	return key_of(key, &items[offset], rows, span_of(decoded, offset)->sample);
}

uint64_t bt_index_key(struct bt_index *index, uint32_t thread, uint64_t item, enum bt_key key)
{
	const struct decoded_chunk *decoded =
		decoded_chunk_of(index, &index->threads[thread], item);

	return decoded ? key_at(decoded, key, item - decoded->chunk->first) : 0;
}

uint64_t bt_index_rank(struct bt_index *index, uint32_t thread, enum bt_key key, uint64_t value)
{
	const struct thread_chunks *history = &index->threads[thread];
	const size_t chunks = vec_rank(&history->chunks, keys[key], value);
	const struct decoded_chunk *decoded =
		chunks ? decoded_chunk_of(index, history, history->chunks.items[chunks - 1].first)
		       : NULL;
	size_t low = 0, high = decoded ? decoded->items.count : 0;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (key_at(decoded, key, middle) <= value)
			low = middle + 1;
		else
			high = middle;
	}
	return decoded ? decoded->chunk->first + low : 0;
}

struct rewalk {
	const struct bt_walk *walk;
	uint64_t left;
	uint32_t last_insns;
	bool stopped;
};

static bool pass_batch(void *context, const struct bt_batch *whole)
{
	struct rewalk *rewalk = context;
	struct bt_batch batch = *whole;
	struct bt_item last;
	bool cuts;

	batch.count = MIN(batch.count, rewalk->left);
	rewalk->left -= batch.count;
	last = batch.items[batch.count - 1];
	cuts = !rewalk->left && last.insns >= rewalk->last_insns;
	batch.count -= cuts;
	rewalk->stopped = batch.count && !rewalk->walk->visit(rewalk->walk->context, &batch);
	if (cuts && !rewalk->stopped) {
		last.insns = rewalk->last_insns;
		last.kind = BT_KIND_END;
		batch.items = &last;
		batch.count = 1;
		rewalk->stopped = !rewalk->walk->visit(rewalk->walk->context, &batch);
	}
	return rewalk->left && !rewalk->stopped;
}

/* This has its own decoder and bypasses the cache, because the visitor may use the index. */
enum bt_walk_end bt_index_walk(const struct bt_index *index, uint32_t thread, uint64_t end,
			       uint32_t last_insns, const struct bt_walk *walk,
			       struct bt_error *error)
{
	const struct thread_chunks *history = &index->threads[thread];
	const size_t count = end ? vec_rank(&history->chunks, first, end - 1) : 0;
	const size_t first = walk->window && walk->window < count ? count - walk->window : 0;
	struct rewalk rewalk = { .walk = walk, .last_insns = last_insns };
	const struct bt_walk again = { .visit = pass_batch, .context = &rewalk };
	struct pt_redecoder redecoder = { 0 };
	bool failed = false;

	for (size_t i = first; i < count && !rewalk.stopped && !failed; i++) {
		const struct chunk *chunk = &history->chunks.items[i];

		rewalk.left = end - chunk->first;
		failed = walk_again(index->recording, &again, history->thread, &chunk->resume_point,
				    &redecoder) == BT_WALK_FAILED;
		if (walk->progress && !rewalk.stopped)
			rewalk.stopped = !walk->progress(walk->context, i, count);
	}
	pt_redecoder_free(&redecoder);
	if (failed) {
		bt_fail_no_memory(error);
		return BT_WALK_FAILED;
	}
	return rewalk.stopped ? BT_WALK_STOPPED : first ? BT_WALK_WINDOW : BT_WALK_WHOLE;
}
