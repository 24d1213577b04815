/*
 * The hot loop only notes the steps that it takes. A stretch of them is then
 * listed as items, added up, or kept in brief, by loops that have no chain of
 * lookups to wait for.
 */
#ifndef DECODER_PT_FAST_STEP_LOG_H
#define DECODER_PT_FAST_STEP_LOG_H

#include "decoder/pt/fast/tnt_step.h"
#include "decoder/pt/flow/item_builder.h"

enum {
	STRETCH_ROOM = 1024,
	STRETCH_RUNS = STRETCH_ROOM + MAX_STEP_RUNS,
};

/* Timing packets came before a step. */
struct mark {
	size_t step;
	uint64_t cycles; /* up to the step's moment; 0 unless a CYC timed that */
	uint64_t time;   /* from this step on */
};

struct stretch {
	enum counting counting;
	bool needs_times; /* else the marks have none */
	uint64_t time;    /* before the first mark */
	uint16_t room;    /* it is full with so many steps and runs together */
	size_t count;
	size_t hop_count;
	size_t mark_count;
	uint64_t work; /* of its steps */
	memo_ref courses[STRETCH_ROOM];
	struct hop hops[STRETCH_ROOM]; /* the runs of the courses that are not fixed, as keys */
	struct mark marks[STRETCH_ROOM];
};

void stretch_begin(struct stretch *stretch, const struct flow *flow, enum counting counting);

/* The hot loop keeps the work and the count of steps to itself, so these two are told them. */

static inline bool stretch_is_full(const struct stretch *stretch, uint64_t work)
{
	return (uint16_t)work >= stretch->room;
}

/* Before a step. With `stamps`, it takes the flow's waiting cycles. */
static inline void stretch_mark(struct stretch *stretch, size_t step, struct flow *flow,
				bool stamps)
{
	struct mark *mark = &stretch->marks[stretch->mark_count++];

	mark->step = step;
	mark->cycles = stamps ? flow->cycles : 0;
	if (stamps)
		flow->cycles = 0;
	if (stretch->needs_times)
		mark->time = clock_time(&flow->clock);
}

static inline void stretch_hop(struct stretch *stretch, uint32_t from, uint32_t to)
{
	struct hop *hop = &stretch->hops[stretch->hop_count++];

	hop->from = from;
	hop->to = to;
}

/* Gives back the cycles of the coming step, which has no moment. False if it had none. */
bool stretch_unstamp(struct stretch *stretch, struct flow *flow);

/* For one that is empty, after a slice may have begun. */
void stretch_reopen(struct stretch *stretch, const struct flow *flow);

/*
 * Empties it. It has led to the node `end`; or, if `lost`, that is its last run, whose
 * target is unknown. False if the segment has too many items, or memory is short.
 */
bool stretch_digest(struct stretch *stretch, struct flow *flow, uint8_t *arena, memo_ref end,
		    bool lost);

/* A stretch, run by run. */
struct spelt {
	uint8_t *arena;
	size_t count;
	memo_ref nodes[STRETCH_RUNS + MAX_STEP_RUNS]; /* and then the one that they lead to */
	bool time_varies;                             /* else there is only the first */
	uint64_t times[STRETCH_RUNS];
	size_t stamp_count;
	struct stamp stamps[STRETCH_ROOM + 1]; /* whose items are indexes of `nodes` */
};

static inline uint64_t spelt_time(const struct spelt *spelt, size_t run)
{
	return spelt->times[spelt->time_varies ? run : 0];
}

static inline size_t spelt_stamps_before(const struct spelt *spelt, size_t run)
{
	const struct {
		const struct stamp *items;
		size_t count;
	} stamps = { spelt->stamps, spelt->stamp_count };

	return run ? vec_rank(&stamps, item, run - 1) : 0;
}

#endif
