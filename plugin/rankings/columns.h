/* The columns of all rankings, and the cells that several of them fill alike. */
#ifndef PLUGIN_RANKINGS_COLUMNS_H
#define PLUGIN_RANKINGS_COLUMNS_H

#include "plugin/rankings/value.h"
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
	FIELD_FROM_SYM,
	FIELD_TO_SYM,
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
	FIELD_NONE, /* ends a list */
};

extern const struct column fields[FIELD_NONE];

bool recording_fills(const struct bt_summary *summary, enum field field);

/* Beside code, a blank says "nothing here", and leaves the eye to the rows that have something. */
bool is_blank(const struct value *value, enum field field);

/* Cycles, time, IPC and what qualifies them; unknown for any other field. */
struct value cost_value(const struct bt_cost *cost, enum field field);

/* These give a figure the mark that its cost calls for; unknown if nothing was timed. */
struct value cycles_value(const struct bt_cost *cost, struct value value);
struct value ipc_value(const struct bt_cost *cost, double insns, double cycles);

/* The share of the profile's cycles, or without any, of its instructions. */
struct value weight_value(const struct bt_counts *counts, const struct bt_cost *cost,
			  uint64_t insns);

/* A text in these lasts until `scratch` changes. People get some name for any place. */
struct value symbol_value(struct text *scratch, const struct bt_place *place, bool for_people);
struct value function_value(struct text *scratch, const struct bt_place *place, bool for_people);

/* The binary, the source line or the symbol; unknown for any other field. */
struct value place_value(struct text *scratch, const struct bt_place *place, enum field field,
			 bool for_people);

#endif
