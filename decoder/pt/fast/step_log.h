/*
 * The hot loop only notes the steps that it takes. A stretch of them is then
 * listed as items, added up, or kept in brief, by loops that have no chain of
 * lookups to wait for.
 */
#ifndef DECODER_PT_FAST_STEP_LOG_H
#define DECODER_PT_FAST_STEP_LOG_H

#include "decoder/pt/fast/packed_runs.h"
#include "decoder/pt/fast/tnt_step.h"
#include "decoder/pt/flow/item_builder.h"

enum {
	STEP_LOG_CAPACITY = 1024,
	STEP_LOG_RUNS = STEP_LOG_CAPACITY + MAX_STEP_RUNS,
};

/* Timing packets came before a step. */
struct timing_mark {
	size_t step;
	uint64_t cycles; /* up to the step's moment; 0 unless a CYC timed that */
	uint64_t time;   /* from this step on */
};

struct step_log {
	enum decode_output output;
	bool needs_times; /* else the marks have none */
	uint64_t time;    /* before the first mark */
	uint16_t room;    /* it is full with so many steps and runs together */
	size_t count;
	size_t edge_count;
	size_t mark_count;
	uint64_t work; /* of its steps */
	cache_ref steps[STEP_LOG_CAPACITY];
	struct run_edge
		edges[STEP_LOG_CAPACITY]; /* the runs of the courses that are not fixed, as keys */
	struct timing_mark marks[STEP_LOG_CAPACITY];
};

void step_log_begin(struct step_log *log, const struct item_builder *builder,
		    enum decode_output output);

/* The hot loop keeps the work and the count of steps to itself, so these two are told them. */

static inline bool step_log_is_full(const struct step_log *log, uint64_t work)
{
	return (uint16_t)work >= log->room;
}

/* Before a step. With `stamps`, it takes the flow's waiting cycles. */
static inline void step_log_mark(struct step_log *log, size_t step, struct item_builder *builder,
				 bool stamps)
{
	struct timing_mark *mark = &log->marks[log->mark_count++];

	mark->step = step;
	mark->cycles = stamps ? builder->cycles : 0;
	if (stamps)
		builder->cycles = 0;
	if (log->needs_times)
		mark->time = clock_time(&builder->clock);
}

static inline void step_log_add_edge(struct step_log *log, uint32_t from, uint32_t to)
{
	struct run_edge *edge = &log->edges[log->edge_count++];

	edge->from = from;
	edge->to = to;
}

/* Gives back the cycles of the coming step, which has no moment. False if it had none. */
bool step_log_unstamp(struct step_log *log, struct item_builder *builder);

/* For one that is empty, after a slice may have begun. */
void step_log_reopen(struct step_log *log, const struct item_builder *builder);

/*
 * Empties it. It has led to the node `end`; or, if `lost`, that is its last run, whose
 * target is unknown. False if the segment has too many items, or memory is short.
 */
bool step_log_flush(struct step_log *log, struct item_builder *builder, uint8_t *arena,
		    cache_ref end, bool lost);

/* A stretch, run by run. */
struct expanded_runs {
	uint8_t *arena;
	size_t count;
	cache_ref nodes[STEP_LOG_RUNS + MAX_STEP_RUNS]; /* and then the one that they lead to */
	bool time_varies;                               /* else there is only the first */
	uint64_t times[STEP_LOG_RUNS];
	size_t stamp_count;
	struct cycle_stamp stamps[STEP_LOG_CAPACITY + 1]; /* whose items are indexes of `nodes` */
};

static inline uint64_t expanded_time(const struct expanded_runs *expanded, size_t run)
{
	return expanded->times[expanded->time_varies ? run : 0];
}

static inline size_t expanded_stamps_before(const struct expanded_runs *expanded, size_t run)
{
	const struct {
		const struct cycle_stamp *items;
		size_t count;
	} stamps = { expanded->stamps, expanded->stamp_count };

	return run ? vec_rank(&stamps, item, run - 1) : 0;
}

#endif
