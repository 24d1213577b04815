#include "decoder/pt/schedule.h"

#include "decoder/sideband/selection.h"

#include <support/util.h>

static bool is_wanted(const struct pt_trace *trace, const struct pt_stream *stream,
		      const struct bt_selection *selection)
{
	if (stream->cpu != BT_NO_ID)
		return selection_has_cpu(selection, stream->cpu);
	return selection_has_thread(selection,
				    trace_context(trace, stream, BT_NO_TIME, NULL).thread);
}

/* Moves a stream back by one segment, and gives the time at which that begins. */
static bool step_back(struct schedule *schedule, uint32_t number, uint64_t *time)
{
	const struct pt_stream *stream = &schedule->trace->streams.items[number];
	struct pt_position *position = &schedule->streams[number].position, end;
	struct pt_segment segment;

	if (!segment_seek_back(stream, position))
		return false;
	end = *position;
	schedule->out_of_memory |= !segment_read(schedule->trace, stream, &end, &segment);
	*time = segment.header.time;
	segment_release(&segment);
	return !schedule->out_of_memory;
}

/*
 * Finds where a window begins. Each stream starts at its last segment. Then the stream that starts
 * latest goes back one segment, `window` times in all. What the window misses thus lies before the
 * latest of their starts.
 */
static void place_window(struct schedule *schedule, uint64_t window)
{
	heap_t latest = { 0 };
	uint64_t time;

	for (uint32_t i = 0; i < schedule->trace->streams.count; i++) {
		schedule->streams[i].position =
			(struct pt_position){ schedule->trace->streams.items[i].extents.count, 0 };
		if (schedule->streams[i].wanted && step_back(schedule, i, &time))
			schedule->out_of_memory |= !heap_push(&latest, ~time, i);
	}
	/* Streams without times follow one another, so only a single one can be cut. */
	if (latest.count > 1 && !latest.items[0].key)
		window = UINT64_MAX;
	while (latest.count && window > 1) {
		const uint32_t number = heap_pop(&latest).id;

		if (step_back(schedule, number, &time)) {
			schedule->out_of_memory |= !heap_push(&latest, ~time, number);
			window--;
		}
	}
	vec_each(entry, &latest) {
		struct pt_position before = schedule->streams[entry->id].position;

		if (!segment_seek_back(&schedule->trace->streams.items[entry->id], &before))
			continue;
		schedule->cut = schedule->streams[entry->id].cut = true;
		if (entry->key)
			schedule->whole_from = MAX(schedule->whole_from, ~entry->key);
	}
	vec_free(&latest);
}

static struct schedule_stream *state_of(const struct schedule *schedule, uint32_t number)
{
	return &schedule->streams[number - schedule->first_stream];
}

static bool read_upcoming(struct schedule *schedule, uint32_t number)
{
	const struct pt_stream *stream = &schedule->trace->streams.items[number];
	struct schedule_stream *state = state_of(schedule, number);

	state->upcoming = (struct pt_segment){ 0 };
	if (!segment_seek(stream, &state->position, &schedule->skipped_bytes))
		return false;
	state->upcoming_at = state->position;
	schedule->out_of_memory |=
		!segment_read(schedule->trace, stream, &state->position, &state->upcoming);
	if (state->upcoming.header.time != BT_NO_TIME)
		state->time = MAX(state->time, state->upcoming.header.time);
	schedule->out_of_memory |= !heap_push(&schedule->waiting, state->time, number);
	return !schedule->out_of_memory;
}

static bool begin_schedule(struct schedule *schedule, const struct pt_trace *trace, uint32_t first,
			   size_t count)
{
	*schedule = (struct schedule){ .trace = trace,
				       .streams = calloc(count, sizeof(*schedule->streams)),
				       .first_stream = first,
				       .stream_count = count };
	return schedule->streams != NULL;
}

bool schedule_init_at(struct schedule *schedule, const struct pt_trace *trace, uint32_t stream,
		      struct pt_position position)
{
	if (!begin_schedule(schedule, trace, stream, 1))
		return false;
	state_of(schedule, stream)->position = position;
	return read_upcoming(schedule, stream);
}

bool schedule_init(struct schedule *schedule, const struct pt_trace *trace,
		   const struct bt_selection *selection, uint64_t window)
{
	if (!begin_schedule(schedule, trace, 0, trace->streams.count))
		return false;
	for (size_t i = 0; i < trace->streams.count; i++)
		schedule->streams[i].wanted = is_wanted(trace, &trace->streams.items[i], selection);
	if (window)
		place_window(schedule, window);
	for (uint32_t i = 0; i < trace->streams.count; i++)
		if (schedule->streams[i].wanted)
			read_upcoming(schedule, i);
	return !schedule->out_of_memory;
}

void schedule_free(struct schedule *schedule)
{
	for (size_t i = 0; schedule->streams && i < schedule->stream_count; i++)
		segment_release(&schedule->streams[i].upcoming);
	free(schedule->streams);
	vec_free(&schedule->waiting);
}

bool schedule_next(struct schedule *schedule, struct pt_segment *segment, struct heap_entry *start)
{
	const struct pt_segment *upcoming;

	if (!schedule->waiting.count || schedule->out_of_memory)
		return false;
	*start = heap_pop(&schedule->waiting);
	upcoming = &state_of(schedule, start->id)->upcoming;
	*segment = *upcoming;
	schedule->given_at = state_of(schedule, start->id)->upcoming_at;
	if (read_upcoming(schedule, start->id) && !segment->lost_after) {
		segment->followed = upcoming->header.end == PACKET_PSBEND;
		segment->next = upcoming->header;
	}
	schedule->scheduled_bytes += (uint64_t)(segment->end - segment->begin);
	return true;
}
