/* Finds the two calls that `calls --explain` compares. */
#ifndef PLUGIN_CALLS_TYPICAL_CALL_H
#define PLUGIN_CALLS_TYPICAL_CALL_H

#include "plugin/calls/call_costs.h"

struct numbered_call {
	uint64_t number;
	struct bt_work work;
	bool has_ended;
};

struct call_pair {
	struct numbered_call explained;
	struct numbered_call typical;
	/* The finished calls, other than the explained one, of which `typical` is the median. */
	uint64_t other_count;
};

/*
 * Finds the call of --explain, and that of --against or else the first call with the median of
 * `measure`. Reports a failure.
 */
enum status find_call_pair(struct job *job, enum field measure, struct call_pair *pair);

#endif
