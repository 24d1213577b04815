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
static bool step_back(struct plan *plan, uint32_t number, uint64_t *time)
{
	const struct pt_stream *stream = &plan->trace->streams.items[number];
	struct pt_position *position = &plan->streams[number].position, end;
	struct pt_segment segment;

	if (!segment_seek_back(stream, position))
		return false;
	end = *position;
	plan->out_of_memory |= !segment_read(plan->trace, stream, &end, &segment);
	*time = segment.header.time;
	segment_release(&segment);
	return !plan->out_of_memory;
}

/*
 * Each stream starts at its last segment. Then the one that starts latest goes
 * back a segment, `window` times: what is missed lies before all their starts.
 */
static void place_window(struct plan *plan, uint64_t window)
{
	heap_t latest = { 0 };
	uint64_t time;

	for (uint32_t i = 0; i < plan->trace->streams.count; i++) {
		plan->streams[i].position =
			(struct pt_position){ plan->trace->streams.items[i].extents.count, 0 };
		if (plan->streams[i].wanted && step_back(plan, i, &time))
			plan->out_of_memory |= !heap_push(&latest, ~time, i);
	}
	/* Streams without times follow one another, so only a single one can be cut. */
	if (latest.count > 1 && !latest.items[0].key)
		window = UINT64_MAX;
	while (latest.count && window > 1) {
		const uint32_t number = heap_pop(&latest).id;

		if (step_back(plan, number, &time)) {
			plan->out_of_memory |= !heap_push(&latest, ~time, number);
			window--;
		}
	}
	vec_each(entry, &latest) {
		struct pt_position before = plan->streams[entry->id].position;

		if (!segment_seek_back(&plan->trace->streams.items[entry->id], &before))
			continue;
		plan->cut = plan->streams[entry->id].cut = true;
		if (entry->key)
			plan->whole_from = MAX(plan->whole_from, ~entry->key);
	}
	vec_free(&latest);
}

static bool read_upcoming(struct plan *plan, uint32_t number)
{
	const struct pt_stream *stream = &plan->trace->streams.items[number];
	struct plan_stream *state = &plan->streams[number];

	state->upcoming = (struct pt_segment){ 0 };
	if (!segment_seek(stream, &state->position, &plan->skipped_bytes))
		return false;
	state->upcoming_at = state->position;
	plan->out_of_memory |=
		!segment_read(plan->trace, stream, &state->position, &state->upcoming);
	if (state->upcoming.header.time != BT_NO_TIME)
		state->time = MAX(state->time, state->upcoming.header.time);
	plan->out_of_memory |= !heap_push(&plan->waiting, state->time, number);
	return !plan->out_of_memory;
}

static bool begin_plan(struct plan *plan, const struct pt_trace *trace)
{
	*plan = (struct plan){ .trace = trace,
			       .streams = calloc(trace->streams.count, sizeof(*plan->streams)) };
	return plan->streams != NULL;
}

bool plan_init_at(struct plan *plan, const struct pt_trace *trace, uint32_t stream,
		  struct pt_position position)
{
	if (!begin_plan(plan, trace))
		return false;
	plan->streams[stream].position = position;
	return read_upcoming(plan, stream);
}

bool plan_init(struct plan *plan, const struct pt_trace *trace,
	       const struct bt_selection *selection, uint64_t window)
{
	if (!begin_plan(plan, trace))
		return false;
	for (size_t i = 0; i < trace->streams.count; i++)
		plan->streams[i].wanted = is_wanted(trace, &trace->streams.items[i], selection);
	if (window)
		place_window(plan, window);
	for (uint32_t i = 0; i < trace->streams.count; i++)
		if (plan->streams[i].wanted)
			read_upcoming(plan, i);
	return !plan->out_of_memory;
}

void plan_free(struct plan *plan)
{
	for (size_t i = 0; plan->streams && i < plan->trace->streams.count; i++)
		segment_release(&plan->streams[i].upcoming);
	free(plan->streams);
	vec_free(&plan->waiting);
}

bool plan_next(struct plan *plan, struct pt_segment *segment, struct heap_entry *start)
{
	const struct pt_segment *upcoming;

	if (!plan->waiting.count || plan->out_of_memory)
		return false;
	*start = heap_pop(&plan->waiting);
	upcoming = &plan->streams[start->id].upcoming;
	*segment = *upcoming;
	plan->given_at = plan->streams[start->id].upcoming_at;
	if (read_upcoming(plan, start->id) && !segment->lost_after) {
		segment->followed = upcoming->header.end == PACKET_PSBEND;
		segment->next = upcoming->header;
	}
	plan->planned_bytes += (uint64_t)(segment->end - segment->begin);
	return true;
}
