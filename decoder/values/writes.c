/* The search for writes. */
#include "decoder/values/moments.h"
#include "decoder/values/tie.h"

struct searcher {
	struct bt_values *values;
	const struct bt_write_search *search;
	bool is_backward;
	uint64_t limit;
	uint64_t total_size; /* of the ranges */
};

/* The steps of one write, and the first range that they write. */
struct found_write {
	struct step step;
	size_t range;
};

/* Returns the first range that has a byte of `size` at `address`, and `mask` if that is a line. */
static size_t first_range_in(const struct bt_write_search *search, uint64_t address, uint64_t size,
			     uint64_t mask)
{
	for (size_t i = 0; i < search->range_count; i++) {
		const struct bt_memory_range *range = &search->ranges[i];
		const uint64_t start = MAX(range->address, address);
		const uint64_t end = MIN(range->address + range->size, address + size);

		if (start < end &&
		    (size != LINE_SIZE || mask & line_mask(start - address, end - start)))
			return i;
	}
	return SIZE_MAX;
}

static size_t first_range_written(const struct searcher *searcher, const struct line_copy *copies,
				  size_t count, size_t first_fill, size_t end_fill)
{
	size_t first = SIZE_MAX;

	for (const struct line_copy *copy = copies; count--; copy++) {
		const size_t range =
			copy->written ? first_range_in(searcher->search,
						       copy->page->address +
							       (uint64_t)copy->line * LINE_SIZE,
						       LINE_SIZE, copy->written)
				      : SIZE_MAX;

		first = MIN(first, range);
	}
	for (size_t i = first_fill; i < end_fill; i++) {
		const struct fill *fill = &searcher->values->overlay.fills.items[i];
		const size_t range = first_range_in(searcher->search, fill->address, fill->size, 0);

		first = MIN(first, range);
	}
	return first;
}

static bool chunk_may_write(const struct searcher *searcher, uint32_t number)
{
	const struct visited_chunk *chunk = &searcher->values->chunks.items[number];

	return first_range_written(searcher, chunk->copies.items, chunk->copies.count,
				   chunk->first_fill, chunk->end_fill) != SIZE_MAX;
}

static size_t range_of_step(const struct searcher *searcher, const struct step *step)
{
	const struct bt_values *values = searcher->values;
	const uint32_t first = step == values->steps.items ? 0 : step[-1].copies_end;

	if (step->writer == WRITER_NONE)
		return SIZE_MAX;
	return first_range_written(searcher, values->step_copies.items + first,
				   step->copies_end - first, step->fill - (step->fill > 0),
				   step->fill);
}

static bool is_at_limit(const struct searcher *searcher)
{
	const uint64_t moment = bt_values_moment(searcher->values);

	return searcher->is_backward ? moment <= searcher->limit : moment >= searcher->limit;
}

/* Returns the next step of the open chunk in the search's direction, or NULL. */
static const struct step *step_in_chunk(const struct searcher *searcher)
{
	const struct bt_values *values = searcher->values;
	const size_t index = searcher->is_backward ? values->step : values->step - 1;

	return values->has_steps && index < values->steps.count ? &values->steps.items[index]
								: NULL;
}

/* Returns the chunk that comes next, at the edge of a chunk. The result may not exist. */
static uint32_t next_chunk(const struct searcher *searcher)
{
	const struct bt_values *values = searcher->values;

	return searcher->is_backward ? values->chunk + values->has_steps : values->chunk - 1;
}

static bool enter_chunk(const struct searcher *searcher, uint32_t chunk)
{
	struct bt_values *values = searcher->values;

	if (chunk >= values->log.chunk_count || !moments_open_chunk(values, chunk))
		return false;
	moments_go_to_step(values, searcher->is_backward ? 0 : values->steps.count);
	return true;
}

static void pass_step(const struct searcher *searcher)
{
	moments_go_to_step(searcher->values,
			   searcher->values->step - (size_t)(ptrdiff_t)searcher->search->direction);
}

/* Moves up to the next step that writes a range. */
static enum bt_write_found find_step(const struct searcher *searcher)
{
	const struct bt_write_search *search = searcher->search;
	struct bt_values *values = searcher->values;
	const uint32_t count = values->log.chunk_count;

	while (!values->failure && !is_at_limit(searcher)) {
		const struct step *step = step_in_chunk(searcher);
		const uint32_t chunk = next_chunk(searcher);

		if (step && range_of_step(searcher, step) != SIZE_MAX)
			return BT_WRITE_FOUND;
		if (step) {
			pass_step(searcher);
			continue;
		}
		if (chunk >= count)
			break;
		if (search->progress &&
		    !search->progress(search->context,
				      searcher->is_backward ? chunk : count - chunk, count))
			return BT_WRITE_INTERRUPTED;
		if (moments_go_to_chunk(values, chunk + searcher->is_backward) &&
		    chunk_may_write(searcher, chunk))
			enter_chunk(searcher, chunk);
	}
	return BT_WRITE_NONE;
}

static bool is_same_write(const struct step *a, const struct step *b)
{
	return a->slot == b->slot && a->tick == b->tick && a->writer == b->writer &&
	       a->number == b->number && (a->kind == STEP_EVENT) == (b->kind == STEP_EVENT);
}

/* Moves past the steps of the write that comes next. */
static struct found_write pass_write(const struct searcher *searcher)
{
	struct found_write found = { *step_in_chunk(searcher), SIZE_MAX };

	while (!is_at_limit(searcher)) {
		const struct step *step = step_in_chunk(searcher);
		size_t range;

		if (!step && enter_chunk(searcher, next_chunk(searcher)))
			continue;
		if (!step || !is_same_write(step, &found.step))
			break;
		if (step->kind == STEP_INSN)
			found.step.address = step->address;
		range = range_of_step(searcher, step);
		found.range = MIN(found.range, range);
		pass_step(searcher);
	}
	return found;
}

/* The found bytes are those of all the ranges before the write, and then those after it. */
static void read_ranges(const struct searcher *searcher, bool is_after)
{
	struct bt_values *values = searcher->values;
	size_t offset = is_after ? searcher->total_size : 0;

	for (size_t i = 0; i < searcher->search->range_count; i++) {
		const struct bt_memory_range *range = &searcher->search->ranges[i];

		bt_values_read(values, range->address, range->size,
			       values->found_bytes.items + offset,
			       values->found_known.items + offset);
		offset += range->size;
	}
}

/*
 * Chooses the range to report, from `first` on. Returns false if the write is not to be reported.
 */
static bool choose_range(const struct searcher *searcher, size_t first, struct bt_write *write)
{
	const struct bt_write_search *search = searcher->search;
	const uint8_t *bytes = searcher->values->found_bytes.items;
	const bool *known = searcher->values->found_known.items;
	const size_t total = searcher->total_size;

	for (size_t i = 0, offset = 0; i < search->range_count;
	     offset += search->ranges[i++].size) {
		const size_t size = search->ranges[i].size;

		write->range = i;
		write->before = (struct bt_bytes){ bytes + offset, known + offset };
		write->after = (struct bt_bytes){ bytes + total + offset, known + total + offset };
		if (i >= first && (!search->changes_only ||
				   memcmp(write->before.bytes, write->after.bytes, size) != 0 ||
				   memcmp(write->before.known, write->after.known, size) != 0))
			return true;
	}
	return false;
}

/*
 * A position past the last instruction of a stint has the state at which the thread was diverted.
 */
static void place_write(struct bt_values *values, const struct step *step, struct bt_write *write)
{
	const uint64_t moment = bt_values_moment(values);
	const bool precedes_diversion =
		step->writer == BT_WRITER_INSTRUCTION || step->writer == BT_WRITER_SYSCALL;
	struct log_place place;

	write->position = (struct bt_position){ .thread = BT_ANY_THREAD };
	write->has_position = false;
	if (tie_place_at_tick(values, step->slot, step->tick, &place)) {
		const struct stint *stint = stint_of(values, place);

		place.tick += precedes_diversion && place.tick == stint->end_tick &&
			      place.tick < stint->first_tick;
		write->has_position = tie_find_position(values, place, &write->position);
		write->position.thread = tie_thread(values, place);
	}
	bt_values_restore(values, moment);
}

/* While other threads run during a system call, its buffer is unknown. At the call it is known. */
static void read_before_call(const struct searcher *searcher, const struct bt_write *write)
{
	struct bt_values *values = searcher->values;
	const uint64_t moment = bt_values_moment(values);

	if (write->writer == BT_WRITER_SYSCALL && write->has_position &&
	    memchr(write->before.known, false, searcher->search->ranges[write->range].size) &&
	    bt_values_seek(values, write->position) == BT_SEEK_DONE)
		read_ranges(searcher, false);
	bt_values_restore(values, moment);
}

static bool reserve_found(struct searcher *searcher)
{
	struct bt_values *values = searcher->values;

	for (size_t i = 0; i < searcher->search->range_count; i++)
		if (searcher->search->ranges[i].size > REGISTER_PAGES ||
		    (searcher->total_size += searcher->search->ranges[i].size) > REGISTER_PAGES)
			return values_fail_no_memory(values);
	return (vec_reserve(&values->found_bytes, 2 * searcher->total_size + 1) &&
		vec_reserve(&values->found_known, 2 * searcher->total_size + 1)) ||
	       values_fail_no_memory(values);
}

enum bt_write_found bt_values_find_write(struct bt_values *values,
					 const struct bt_write_search *search,
					 struct bt_write *write)
{
	const bool is_backward = search->direction == BT_BACKWARD;
	struct searcher searcher = { .values = values,
				     .search = search,
				     .is_backward = is_backward,
				     .limit = search->has_limit ? search->limit
					      : is_backward     ? 0
								: BT_MOMENT_END };
	enum bt_write_found result = BT_WRITE_NONE;

	if (!reserve_found(&searcher) || is_at_limit(&searcher))
		return BT_WRITE_NONE;
	while ((result = find_step(&searcher)) == BT_WRITE_FOUND) {
		struct found_write found;

		read_ranges(&searcher, is_backward);
		found = pass_write(&searcher);
		read_ranges(&searcher, !is_backward);
		if (!choose_range(&searcher, found.range, write))
			continue;
		write->writer = found.step.writer;
		write->number = found.step.number;
		write->address = found.step.address;
		place_write(values, &found.step, write);
		read_before_call(&searcher, write);
		return values->failure ? BT_WRITE_NONE : BT_WRITE_FOUND;
	}
	/* Passing over a whole chunk can overshoot the limit. */
	if (result == BT_WRITE_NONE && search->has_limit)
		bt_values_restore(values, search->limit);
	return result;
}
