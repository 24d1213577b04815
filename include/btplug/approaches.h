/*
 * The sequences of taken branches that led to a place, across functions. A
 * signal handler has its own, and is no part of those that it interrupts.
 *
 * A struct bt_walk is used as in profile.h.
 */
#ifndef BTPLUG_APPROACHES_H
#define BTPLUG_APPROACHES_H

#include <btplug/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
	BT_MAX_APPROACH = 64
};

struct bt_approach_step {
	struct bt_place from;
	struct bt_place to;
	enum bt_kind kind;
};

/* It is also `struct bt_step`, except beside index.h, which has an enum of that name. */
#ifndef BTPLUG_INDEX_H
#define bt_step bt_approach_step
#endif

struct bt_approach {
	const uint32_t *steps; /* oldest first */
	uint64_t count;
	uint64_t mispredicted; /* in all of them */
	struct bt_cost cost;   /* of the runs that its branches closed */
};

struct bt_approach_ranking {
	const struct bt_approach_step *steps;
	const struct bt_approach *approaches; /* the most frequent first */
	size_t approach_count;
	uint64_t complete; /* the counts of all approaches */
	uint64_t too_long; /* arrivals with fewer branches before them in view */
	uint64_t gaps;     /* in the history */
};

struct bt_approaches;

/* Each has `length` branches, from 1 to BT_MAX_APPROACH. */
struct bt_approaches *bt_approaches_new(const struct bt_recording *recording,
					const struct bt_walk *walk, const struct bt_places *goal,
					uint32_t length, struct bt_error *error);
void bt_approaches_free(struct bt_approaches *approaches);
const struct bt_approach_ranking *bt_approaches_ranking(const struct bt_approaches *approaches);

#ifdef __cplusplus
}
#endif

#endif
