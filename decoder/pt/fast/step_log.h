/*
 * The hot loop only logs the steps that it takes. When the log is flushed, its steps are listed as
 * items, added up or packed. That is done in separate loops, which are fast because no lookup in
 * them depends on the one before.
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

/* The time from a step on. */
struct time_mark {
	size_t step;
	uint64_t time;
};

struct step_log {
	enum decode_output output;
	const uint64_t *shifts; /* of the shared texts, as in struct relocation */
	bool needs_times;       /* otherwise it has no marks */
	uint64_t time;          /* before the first mark */
	uint16_t room;          /* the log is full at this many steps plus runs */
	size_t count;
	size_t edge_count;
	size_t mark_count;
	/* Two sums in one: steps plus runs in the low 16 bits, and instructions above them. */
	uint64_t work;
	cache_ref steps[STEP_LOG_CAPACITY];
	/*
	 * The source and target, as keys, of each run that ends in an indirect branch or a return.
	 */
	struct run_edge edges[STEP_LOG_CAPACITY];
	struct time_mark marks[STEP_LOG_CAPACITY + 1];
	uint64_t cycle_sum;
	/* By step: the cycles up to its timed branch, or 0 unless a CYC timed it. */
	uint64_t cycles[STEP_LOG_CAPACITY + 1];
};

void step_log_begin(struct step_log *log, const struct item_builder *builder,
		    enum decode_output output, const uint64_t *shifts);

/* The hot loop keeps `work` and `count` in registers, so the next three functions take them. */

static inline bool step_log_is_full(const struct step_log *log, uint64_t work)
{
	return (uint16_t)work >= log->room;
}

/* Gives the coming step the builder's pending cycles, and `more` that it does not have yet. */
static inline void step_log_take_cycles(struct step_log *log, size_t step,
					struct item_builder *builder, uint64_t more)
{
	log->cycle_sum += log->cycles[step] = builder->cycles + more;
	builder->cycles = 0;
}

/* Notes the time of the coming step, in place of any that it has. */
static inline void step_log_note_time(struct step_log *log, size_t step,
				      struct item_builder *builder)
{
	if (!log->needs_times)
		return;
	log->mark_count += !log->mark_count || log->marks[log->mark_count - 1].step != step;
	log->marks[log->mark_count - 1] = (struct time_mark){ step, clock_time(&builder->clock) };
}

static inline void step_log_add_edge(struct step_log *log, uint32_t from, uint32_t to)
{
	struct run_edge *edge = &log->edges[log->edge_count++];

	edge->from = from;
	edge->to = to;
}

/*
 * Returns the cycles of the coming step to the builder, because the step has no timed branch.
 * Returns false if it had no cycles.
 */
bool step_log_return_cycles(struct step_log *log, struct item_builder *builder);

/* Prepares an empty log again, after a new slice may have begun. */
void step_log_reopen(struct step_log *log, const struct item_builder *builder);

/*
 * Empties the log into the builder. `end` is the node that the steps led to or, if `lost`, the last
 * run, whose target is unknown. Returns false if the segment has too many items, or on allocation
 * failure.
 */
bool step_log_flush(struct step_log *log, struct item_builder *builder, uint8_t *arena,
		    cache_ref end, bool lost);

/* The steps of a log, expanded into their runs. */
struct expanded_runs {
	uint8_t *arena;
	const uint64_t *shifts;
	size_t count;
	cache_ref nodes[STEP_LOG_RUNS + MAX_STEP_RUNS]; /* the runs, then the node they lead to */
	bool time_varies;                               /* otherwise only times[0] is set */
	uint64_t times[STEP_LOG_RUNS];
	size_t stamp_count;
	struct cycle_stamp stamps[STEP_LOG_CAPACITY + 1]; /* their `item` is an index of `nodes` */
};

static inline uint64_t expanded_time(const struct expanded_runs *expanded, size_t run)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.UndefReturn): each run has a time. */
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
