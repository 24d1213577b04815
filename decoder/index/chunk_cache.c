/* Decodes chunks again, and looks items up in them. */
#include "decoder/index/index.h"

bool bt_index_failed(struct bt_index *index)
{
	const bool failed = index->failed;

	index->failed = false;
	return failed;
}

const struct bt_thread *bt_index_thread(const struct bt_index *index, uint32_t thread)
{
	return index->tracks[thread].thread;
}

uint64_t bt_index_items(const struct bt_index *index, uint32_t thread)
{
	return index->tracks[thread].items;
}

static bool copy_batch(void *context, const struct bt_batch *batch)
{
	struct page *page = context;
	const struct part part = { page->items.count, batch->space, batch->comm,
				   batch->sample ? batch->sample->number : 0 };

	if (!vec_reserve(&page->items, batch->count + 1) || !vec_push(&page->parts, part))
		return false;
	memcpy(page->items.items + part.first, batch->items, batch->count * sizeof(*batch->items));
	page->items.count += batch->count;
	return true;
}

static bool fill(struct bt_index *index, struct page *page, const struct track *track,
		 const struct chunk *chunk)
{
	const struct bt_walk walk = { .visit = copy_batch, .context = page };

	page->chunk = NULL;
	page->items.count = page->parts.count = 0;
	if (walk_again(index->recording, &walk, track->thread, &chunk->resume_point,
		       &index->rereader) < BT_WALK_WINDOW ||
	    page->items.count != chunk->count)
		return false;
	page->items.items[chunk->count] = chunk == vec_last(&track->chunks)
						  ? (struct bt_item){ .type = BT_ITEM_GAP }
						  : chunk[1].opening;
	page->chunk = chunk;
	return true;
}

const struct page *page_of(struct bt_index *index, const struct track *track, uint64_t item)
{
	const struct chunk *chunk = chunk_of(track, item);
	struct page *page = index->pages;

	for (size_t i = 1; i < CACHED_PAGES && page->chunk != chunk; i++)
		if (index->pages[i].chunk == chunk || index->pages[i].last_use < page->last_use)
			page = &index->pages[i];
	page->last_use = ++index->uses;
	if (page->chunk == chunk || fill(index, page, track, chunk))
		return page;
	index->failed = true;
	return NULL;
}

/* Goes through a page's keys as far as an item, or until one is above a value. */
static size_t scan_keys(const struct page *page, enum bt_key key, size_t last, uint64_t *value)
{
	const struct bt_item *items = page->items.items;
	const struct part *part = page->parts.items;
	const uint64_t limit = *value;
	uint64_t rows = page->chunk->keys[BT_KEY_ROW] - is_row(items);
	size_t offset = 0;

	for (; offset <= last; offset++) {
		part += part != vec_last(&page->parts) && part[1].first == offset;
		rows += is_row(&items[offset]);
		*value = key_of(key, &items[offset], rows, part->sample);
		if (*value > limit)
			break;
	}
	return offset;
}

uint64_t bt_index_key(struct bt_index *index, uint32_t thread, uint64_t item, enum bt_key key)
{
	const struct page *page = page_of(index, &index->tracks[thread], item);
	uint64_t value = UINT64_MAX;

	if (!page)
		return 0;
	scan_keys(page, key, item - page->chunk->first, &value);
	return value;
}

uint64_t bt_index_rank(struct bt_index *index, uint32_t thread, enum bt_key key, uint64_t value)
{
	const struct track *track = &index->tracks[thread];
	const size_t chunks = vec_rank(&track->chunks, keys[key], value);
	const struct page *page =
		chunks ? page_of(index, track, track->chunks.items[chunks - 1].first) : NULL;

	return page ? page->chunk->first + scan_keys(page, key, page->items.count - 1, &value) : 0;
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

/* It decodes by itself and leaves the pages alone, because the visitor may use the index. */
enum bt_walk_end bt_index_walk(const struct bt_index *index, uint32_t thread, uint64_t end,
			       uint32_t last_insns, const struct bt_walk *walk,
			       struct bt_error *error)
{
	const struct track *track = &index->tracks[thread];
	const size_t count = end ? vec_rank(&track->chunks, first, end - 1) : 0;
	const size_t first = walk->window && walk->window < count ? count - walk->window : 0;
	struct rewalk rewalk = { .walk = walk, .last_insns = last_insns };
	const struct bt_walk again = { .visit = pass_batch, .context = &rewalk };
	struct pt_rereader rereader = { 0 };
	bool failed = false;

	for (size_t i = first; i < count && !rewalk.stopped && !failed; i++) {
		const struct chunk *chunk = &track->chunks.items[i];

		rewalk.left = end - chunk->first;
		failed = walk_again(index->recording, &again, track->thread, &chunk->resume_point,
				    &rereader) == BT_WALK_FAILED;
		if (walk->progress && !rewalk.stopped)
			rewalk.stopped = !walk->progress(walk->context, i, count);
	}
	pt_rereader_free(&rereader);
	if (failed) {
		bt_fail_no_memory(error);
		return BT_WALK_FAILED;
	}
	return rewalk.stopped ? BT_WALK_STOPPED : first ? BT_WALK_WINDOW : BT_WALK_WHOLE;
}
