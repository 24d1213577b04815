/* The columns of all rankings, and the functions for cells that several rankings share. */
#ifndef PLUGIN_RANKINGS_COLUMNS_H
#define PLUGIN_RANKINGS_COLUMNS_H

#include "plugin/rankings/value.h"
#include "plugin/text/short_name.h"
#include "plugin/view/job.h"

#include <btplug/profile.h>

enum field {
	FIELD_RANK,
	FIELD_PERCENT,
	FIELD_COMM,
	FIELD_DSO,
	FIELD_TO_DSO,
	FIELD_START,
	FIELD_END,
	FIELD_FROM,
	FIELD_TO,
	FIELD_IP,
	FIELD_SYM,
	FIELD_SCOPED_SYM,
	FIELD_FROM_SYM,
	FIELD_TO_SYM,
	FIELD_CALLER,
	FIELD_INLINED_IN,
	FIELD_SOURCE,
	FIELD_KIND,
	FIELD_COUNT,
	FIELD_INSNS,
	FIELD_ABORTED,
	FIELD_TARGET_PERCENT,
	FIELD_TAKEN,
	FIELD_MISPRED,
	FIELD_MISPREDICTS,
	FIELD_CYCLES,
	FIELD_CYCLES_MEAN,
	FIELD_CYCLES_MEDIAN,
	FIELD_CYCLES_MAX,
	FIELD_IPC,
	FIELD_TIMED,
	FIELD_ESTIMATED,
	FIELD_SATURATED,
	FIELD_NS,
	FIELD_NS_MEAN,
	FIELD_WRONG_PATH,
	FIELD_SPEC,
	FIELD_SPEC_WRONG_PATH,
	FIELD_NON_SPEC_CORRECT_PATH,
	FIELD_SPEC_CORRECT_PATH,
	FIELD_DEPTH,
	FIELD_ITERATIONS,
	FIELD_CYCLES_PER_ITERATION,
	FIELD_TRIPS_MEAN,
	FIELD_TRIPS_MEDIAN,
	FIELD_TRIPS_MIN,
	FIELD_TRIPS_MAX,
	FIELD_TRIPS,
	FIELD_PATH,
	FIELD_BLOCKS,
	FIELD_LINES,
	FIELD_DECISIONS,
	FIELD_IS_TARGET,
	FIELD_ASM,
	FIELD_TEXT,
	FIELD_TOTAL_PERCENT,
	FIELD_TOTAL_INSNS,
	FIELD_TOTAL_CYCLES,
	FIELD_TOTAL_NS,
	FIELD_CALL,
	FIELD_TID,
	FIELD_OFF_NS,
	FIELD_NOTE,
	FIELD_NONE, /* ends a list */
};

extern const struct column fields[FIELD_NONE];

/* Returns whether the recording has the data that a field needs. */
bool recording_fills(const struct bt_summary *summary, enum field field);

/*
 * Returns whether a cell beside code should stay empty. Leaving out zeroes and unknown values makes
 * the rows that matter stand out.
 */
bool is_blank(const struct value *value, enum field field);

/*
 * Returns a field that comes from a cost: cycles, time, IPC or their qualifiers. Any other field is
 * unknown.
 */
struct value cost_value(const struct bt_cost *cost, enum field field);

/*
 * These mark a value as an estimate or a bound, as its cost requires. The result is unknown if no
 * execution has cycles.
 */
struct value cycles_value(const struct bt_cost *cost, struct value value);
struct value ipc_value(const struct bt_cost *cost, double insns, double cycles);

/* Returns the percentage of the profile's cycles, or of its instructions if it has no cycles. */
struct value weight_value(const struct bt_counts *counts, const struct bt_cost *cost,
			  uint64_t insns);

/*
 * The text that these return is valid until `scratch` changes. With `for_people`, a place without a
 * symbol is named by its binary and address, and a line has its whole path. ranking_cell shortens
 * these.
 */
struct value symbol_value(struct text *scratch, const struct bt_place *place, bool for_people);
struct value function_value(struct text *scratch, const struct bt_place *place, bool for_people);
struct value line_value(struct text *scratch, const struct bt_line *line, bool for_people);

/* Returns the binary, source line or symbol of a place. Any other field is unknown. */
struct value place_value(struct text *scratch, const struct bt_place *place, enum field field,
			 bool for_people);

#endif
