/*
 * The values from the inside.
 *
 * The first visit to a chunk of the log undoes it as one epoch of the overlay. The copies of that
 * epoch then move the state across the chunk, and say which bytes the chunk writes. To stop inside
 * a chunk, it is undone again in steps, with an epoch for each instruction and each event.
 *
 * Time within a thread is counted in ticks before the end. Each instruction that the trace counts
 * takes one tick, and so does each change of stint, so every position has a tick of its own.
 */
#ifndef DECODER_VALUES_VALUES_H
#define DECODER_VALUES_VALUES_H

#include "decoder/values/records.h"

#define NO_TICK UINT64_MAX
#define NO_CHUNK UINT32_MAX

enum step_kind {
	STEP_INSN, /* one attempt: a string instruction has a step for each iteration */
	STEP_REST, /* the later part of an instruction that began in the chunk before */
	STEP_LEAVE,
	STEP_EVENT,
};

struct step {
	uint64_t tick; /* before the step */
	uint64_t address;
	uint32_t copies_end; /* its copies follow those of the step before it in the array */
	uint32_t slot;
	uint32_t fill; /* 1 more than the index of its fill, or 0 */
	uint16_t number;
	uint8_t kind;
	uint8_t writer; /* enum bt_writer_kind, or WRITER_NONE */
};

struct visited_chunk {
	struct line_copies copies;
	size_t first_fill;
	size_t end_fill;
};

/* Consecutive items of a thread's history that have no gap. */
struct span {
	uint64_t first_item;
	uint64_t end_item;
	uint64_t first_tick;
	uint64_t end_tick;
};

/* How the items of a stint correspond to ticks. It is worked out from the end, as far as needed. */
struct stint_tie {
	uint32_t thread; /* bt_thread.index, or BT_ANY_THREAD if the history lacks the stint */
	uint64_t first_item;
	uint64_t end_item;
	VEC(struct span) spans; /* newest first */
	uint64_t next_item;     /* the items before this have no span yet */
	uint64_t next_tick;     /* at that item, or NO_TICK after a gap */
};

struct stint {
	uint64_t time;
	uint64_t end_time;
	uint64_t end_tick;   /* after its last instruction */
	uint64_t first_tick; /* NO_TICK until its start has been visited */
	uint32_t slot;
	int32_t tid;
	uint32_t leave_chunk; /* of the first STEP_LEAVE at end_tick, or NO_CHUNK */
	struct stint_tie *tie;
};

/* What the visits have found of the threads that used one slot. All lists are newest first. */
struct slot {
	bool is_used;
	VEC(struct stint) stints;
	VEC(struct slot_chunk {
		uint64_t first_tick;
		uint32_t chunk;
	}) chunks;
	VEC(struct slot_syscall {
		uint64_t tick;
		uint32_t number;
	}) syscalls;
};

struct bt_values {
	struct bt_index *index;
	struct bt_values_summary summary;
	const char *failure;
	struct value_log log;
	struct overlay overlay;
	struct record_plans plans;

	VEC(struct visited_chunk) chunks; /* newest first */
	VEC(struct slot) slots;
	uint64_t instructions; /* in the visited chunks */

	/* The moment is after undoing `chunk` whole chunks, and `step` steps of the next. */
	uint32_t chunk;
	size_t step;
	bool has_steps;
	VEC(struct step) steps; /* newest first */
	struct line_copies step_copies;

	VEC(uint8_t) found_bytes;
	VEC(bool) found_known;
};

#define VALUES_LACK_MEMORY "there is not enough memory for the values"

/* Keeps the first failure, and returns false. */
static inline bool values_fail(struct bt_values *values, const char *failure)
{
	if (!values->failure)
		values->failure = failure;
	return false;
}

static inline bool values_fail_no_memory(struct bt_values *values)
{
	return values_fail(values, VALUES_LACK_MEMORY);
}

#endif
