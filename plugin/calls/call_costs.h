/* How the views of calls show a cost, and what they say about the recording that it comes from. */
#ifndef PLUGIN_CALLS_CALL_COSTS_H
#define PLUGIN_CALLS_CALL_COSTS_H

#include "plugin/rankings/profile_view.h"

#include <btplug/calltree.h>

static inline bool has_call_stacks(const struct bt_summary *summary)
{
	return summary->source == BT_SOURCE_LBR && summary->stack_mode == BT_STACK_CALL_STACK;
}

/* Returns false, after saying why, if the recording's branches cannot give call stacks. */
bool check_call_stacks(const struct job *job);

/* Returns what a call's cost is measured in: cycles, else hardware time, else instructions. */
enum field default_measure(const struct bt_summary *summary);

/* Returns false, after saying why, if the recording lacks the measure that --sort names. */
bool check_measure(const struct job *job, enum field measure);

/* Returns FIELD_CYCLES, FIELD_NS or FIELD_OFF_NS, and for any other field the instructions. */
uint64_t work_measure(const struct bt_work *work, enum field measure);

/* Returns the measure that shares are taken of: samples, else cycles, else instructions. */
uint64_t weight_of(const struct bt_work *work, const struct bt_work *whole);

/*
 * Returns FIELD_INSNS, FIELD_CYCLES, FIELD_IPC, FIELD_NS, FIELD_OFF_NS, or FIELD_PERCENT of
 * `whole`. Any other field is unknown.
 */
struct value work_value(const struct job *job, const struct bt_work *work,
			const struct bt_work *whole, enum field field);

/* Returns a function's FIELD_SYM, FIELD_DSO, FIELD_SOURCE or FIELD_START. */
struct value function_cell(struct ranking *ranking, const struct bt_function *function,
			   enum field field);

/* Returns the line of a call instruction. Inlined library code has the line that called it. */
struct value call_site_cell(struct ranking *ranking, const struct bt_space *space,
			    uint64_t address);

/* Says what the percentages refer to, what samples cannot show, and whether there were gaps. */
void tell_of_tree(const struct ranking *ranking, const struct bt_calltree_counts *counts);

#endif
