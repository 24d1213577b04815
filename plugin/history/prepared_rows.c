#include "plugin/history/prepared_rows.h"

#include <support/util.h>

enum {
	/*
	 * The most prepared text of all segments together. The listing's thread makes any further
	 * rows.
	 */
	MAX_TEXT = 16 << 20,
	ALLOWANCE_STEP = 64 << 10,
	/* Whether a run in a transaction was rolled back is known only later. */
	TRANSACTION_FLAGS = BT_IN_TRANSACTION | BT_ABORTED,
};

/* Consecutive items of a segment whose rows are prepared. */
struct span {
	uint32_t first;
	uint32_t past;
	uint32_t first_row; /* an index of `starts` */
};

struct segment_rows {
	struct text text;
	/* The share of MAX_TEXT that `text` may use. It may exceed that by MAX_REPEATED rows. */
	size_t allowance;
	atomic_size_t *text_size; /* of the struct prepared_rows, or NULL before the first use */
	VEC(uint32_t) starts;     /* the offset of each row in `text` */
	VEC(struct span) spans;
	struct text time; /* the time cell of the latest row */
	struct text scratch;
};

static uint64_t shown_ids(const struct table *table, int32_t pid, int32_t tid)
{
	return table_wants(table, COL_TID) || table_wants(table, COL_PID)
		       ? (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid
		       : 0;
}

static void begin_segment(void *prepared)
{
	struct segment_rows *rows = prepared;

	text_clear(&rows->text);
	rows->starts.count = rows->spans.count = 0;
}

static void release(void *prepared)
{
	struct segment_rows *rows = prepared;

	if (rows->text_size)
		*rows->text_size -= rows->allowance;
	text_free(&rows->text);
	text_free(&rows->time);
	text_free(&rows->scratch);
	vec_free(&rows->starts);
	vec_free(&rows->spans);
}

static void set_time(const struct table *table, struct segment_rows *rows, uint64_t time)
{
	text_clear(&rows->scratch);
	if (time != BT_NO_TIME)
		text_add_fixed(&rows->scratch, time, 9);
	table_finish_cell(table, COL_TIME, &rows->scratch, &rows->time);
}

/* Notes that the next `count` rows are those of the items from an index on. */
static bool add_to_spans(struct segment_rows *rows, size_t first, size_t count)
{
	if ((!rows->spans.count || vec_last(&rows->spans)->past != first) &&
	    !vec_push(&rows->spans, (struct span){ (uint32_t)first, (uint32_t)first,
						   (uint32_t)rows->starts.count }))
		return false;
	vec_last(&rows->spans)->past += (uint32_t)count;
	rows->starts.count += count;
	return true;
}

/* The kind of a pause is not known yet, so its row is prepared for the usual kind. */
static struct row_key pause_key(uint64_t context, struct bt_item pause)
{
	pause.kind = BT_KIND_RESUME;
	return branch_row_key(context, &pause);
}

/* Returns false if an item has changed since its row was prepared, so that the row is wrong. */
static bool is_as_prepared(const struct bt_item *item)
{
	return item->type == BT_ITEM_PAUSE ? item->kind == BT_KIND_RESUME
					   : !bt_item_has(item, BT_FATAL_SIGNAL);
}

/* Gives the keys of the next rows that share their time cell, and returns their number. */
static size_t make_keys(uint64_t context, bool shows_time, const struct bt_item *items,
			size_t count, struct row_key *keys)
{
	const uint64_t time = items->time;
	size_t i = 0;

	if (items->type == BT_ITEM_PAUSE)
		keys[i++] = pause_key(context, *items);
	for (; i < MIN(count, MAX_REPEATED) && items[i].type == BT_ITEM_RUN &&
	       !(items[i].flags & TRANSACTION_FLAGS) && (!shows_time || items[i].time == time);
	     i++) {
		__builtin_prefetch(items + i + 2 * (size_t)MAX_REPEATED);
		keys[i] = branch_row_key(context, &items[i]);
	}
	return i;
}

static bool has_room(struct segment_rows *rows)
{
	while (rows->text.bytes.count >= rows->allowance) {
		if (*rows->text_size >= MAX_TEXT)
			return false;
		*rows->text_size += ALLOWANCE_STEP;
		rows->allowance += ALLOWANCE_STEP;
	}
	return true;
}

static bool copy_rows(const struct table *table, uint64_t context,
		      const struct bt_decoded_items *decoded, struct segment_rows *rows)
{
	const bool shows_time = table_wants(table, COL_TIME);
	const struct bt_item *items = decoded->items;
	uint64_t time = items->time;

	if (!vec_reserve(&rows->starts, decoded->count))
		return false;
	if (shows_time)
		set_time(table, rows, time);
	for (size_t at = 0, group = MAX_REPEATED; at < decoded->count && has_room(rows);) {
		struct row_key keys[MAX_REPEATED];
		const size_t wanted = make_keys(context, shows_time, items + at,
						MIN(decoded->count - at, group), keys);
		size_t count;

		if (shows_time && items[at].time != time)
			set_time(table, rows, time = items[at].time);
		count = table_copy_rows(
			table, keys, wanted,
			&(struct row_copies){ &rows->text, &rows->time,
					      rows->starts.items + rows->starts.count });
		if (count && !add_to_spans(rows, decoded->first + at, count))
			return false;
		at += count + (count < wanted || !count);
		/* New rows come in clusters, and the keys after a new row are made in vain. */
		group = count < wanted ? 2 : MIN(2 * group, MAX_REPEATED);
	}
	return !rows->text.failed && !rows->time.failed;
}

static bool prepare(void *own, const struct bt_decoded_items *decoded, void *prepared)
{
	struct prepared_rows *rows = own;
	struct segment_rows *segment = prepared;
	const struct table *table = &rows->listing->table;
	uint64_t context;
	bool ok;

	segment->text_size = &rows->text_size;
	pthread_mutex_lock(&rows->contexts_lock);
	context = map_get(&rows->contexts, (uintptr_t)decoded->space,
			  shown_ids(table, decoded->pid, decoded->tid));
	pthread_mutex_unlock(&rows->contexts_lock);
	pthread_rwlock_rdlock(&rows->cache_lock);
	/* Until a row is cached, the table may still be choosing its widths. */
	ok = !context || !table->cache.slots || copy_rows(table, context, decoded, segment);
	pthread_rwlock_unlock(&rows->cache_lock);
	return ok;
}

static void write_pending(void *context)
{
	struct prepared_rows *rows = context;

	if (rows->pending_size)
		output_write(&rows->listing->job->output, rows->pending, rows->pending_size);
	rows->pending = NULL;
	rows->pending_size = 0;
}

void prepared_rows_begin(struct prepared_rows *rows, struct listing *listing)
{
	const struct table *table = &listing->table;

	prepared_rows_end(rows);
	if (listing->past != UINT64_MAX || !listing_may_repeat(listing, 0) ||
	    table->varying & ~(1U << COL_TIME) || table_wants(table, COL_COMM) ||
	    table_wants(table, COL_CPU))
		return;
	*rows = (struct prepared_rows){ listing,
					{ sizeof(struct segment_rows), begin_segment, prepare,
					  release, write_pending, .context = rows },
					.cache_lock = PTHREAD_RWLOCK_INITIALIZER,
					.contexts_lock = PTHREAD_MUTEX_INITIALIZER };
	listing->table.cache.lock = &rows->cache_lock;
	listing->job->preparer = &rows->preparer;
}

void prepared_rows_end(struct prepared_rows *rows)
{
	if (!rows->listing)
		return;
	rows->listing->table.cache.lock = NULL;
	rows->listing->job->preparer = NULL;
	pthread_rwlock_destroy(&rows->cache_lock);
	pthread_mutex_destroy(&rows->contexts_lock);
	map_free(&rows->contexts);
	*rows = (struct prepared_rows){ 0 };
}

static void share_context(struct prepared_rows *rows, const struct bt_batch *batch)
{
	struct listing *listing = rows->listing;
	const uint64_t ids = shown_ids(&listing->table, batch->thread->pid, batch->thread->tid);

	if (map_get(&rows->contexts, (uintptr_t)batch->space, ids) == listing->context)
		return;
	pthread_mutex_lock(&rows->contexts_lock);
	if (!map_put(&rows->contexts, (uintptr_t)batch->space, ids, listing->context))
		listing_fail(listing);
	pthread_mutex_unlock(&rows->contexts_lock);
}

static void take_rows(struct prepared_rows *rows, const struct segment_rows *segment, size_t first,
		      size_t count)
{
	const char *text = segment->text.bytes.items;
	const size_t start = segment->starts.items[first];
	const size_t end = first + count < segment->starts.count
				   ? segment->starts.items[first + count]
				   : segment->text.bytes.count;

	if (!rows->pending || rows->pending + rows->pending_size != text + start) {
		write_pending(rows);
		rows->pending = text + start;
	}
	rows->pending_size += end - start;
	rows->listing->rows += count;
}

/* Takes the prepared rows of a batch's first items, and returns their number. */
static size_t take_prepared(struct prepared_rows *rows, const struct span *span, size_t first,
			    const struct bt_batch *batch)
{
	size_t count = MIN(span->past - first, batch->count);

	/* A pause is always the first item of its batch, and the end of a thread is the last. */
	if (rows->saw_transaction || !is_as_prepared(batch->items))
		return 0;
	count -= !is_as_prepared(&batch->items[count - 1]);
	take_rows(rows, rows->preparer.prepared, span->first_row + (first - span->first), count);
	return count;
}

static void list_unprepared(struct prepared_rows *rows, const struct bt_batch *batch,
			    batch_lister *list)
{
	write_pending(rows);
	rows->saw_transaction |= bt_item_has(&batch->items[batch->count - 1], BT_IN_TRANSACTION);
	list(rows->listing, batch);
}

void prepared_rows_list(struct prepared_rows *rows, const struct bt_batch *batch,
			batch_lister *list)
{
	const struct segment_rows *segment = rows->preparer.prepared;
	const size_t first = rows->preparer.first;

	if (!segment) {
		list_unprepared(rows, batch, list);
		return;
	}
	share_context(rows, batch);
	for (size_t done = 0; done < batch->count;) {
		const size_t at = first + done, next = vec_rank(&segment->spans, past, at);
		const struct span *span =
			next < segment->spans.count ? &segment->spans.items[next] : NULL;
		struct bt_batch rest = *batch;
		size_t taken = 0;

		rest.items += done;
		rest.count -= done;
		if (span && span->first <= at)
			taken = take_prepared(rows, span, at, &rest);
		if (!taken) {
			if (span && !rows->saw_transaction)
				rest.count = MIN(rest.count, MAX(span->first, at + 1) - at);
			list_unprepared(rows, &rest, list);
		}
		done += taken ? taken : rest.count;
	}
}
