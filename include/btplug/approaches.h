/*
 * The branch paths that lead to a place, as `btplug paths --to` shows them. An "approach" is the
 * sequence of the last few taken branches before execution arrived at the place, and it can cross
 * functions. A signal handler has sequences of its own, and its branches are not part of the
 * sequence that it interrupts.
 *
 * A struct bt_walk is used as described in profile.h.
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

/*
 * This type is also called `struct bt_step`, unless index.h, which has an enum of that name, was
 * included first.
 */
#ifndef BTPLUG_INDEX_H
#define bt_step bt_approach_step
#endif

struct bt_approach {
	const uint32_t *steps; /* indexes into the ranking's steps, oldest first */
	uint64_t count;
	uint64_t mispredicted; /* the sum over all occurrences */
	struct bt_cost cost;   /* of the runs that end in these branches */
};

struct bt_approach_ranking {
	const struct bt_approach_step *steps;
	const struct bt_approach *approaches; /* the most frequent first */
	size_t approach_count;
	uint64_t complete; /* the sum of the counts of all approaches, and `left_out` */
	uint64_t too_long; /* arrivals that too few recorded branches precede */
	uint64_t gaps;     /* the number of gaps in the history */
	/*
	 * If there are too many distinct approaches to keep in memory, `approaches` has exactly
	 * those that occurred at least `least_count` times, and `left_out` adds up the counts of
	 * the others. Otherwise both are 0.
	 */
	uint64_t least_count;
	uint64_t left_out;
};

struct bt_approaches;

/*
 * Counts the sequences of `length` branches, from 1 to BT_MAX_APPROACH, that lead to any place in
 * `goal`. Returns NULL on failure.
 */
struct bt_approaches *bt_approaches_new(const struct bt_recording *recording,
					const struct bt_walk *walk, const struct bt_places *goal,
					uint32_t length, struct bt_error *error);
void bt_approaches_free(struct bt_approaches *approaches);
const struct bt_approach_ranking *bt_approaches_ranking(const struct bt_approaches *approaches);

#ifdef __cplusplus
}
#endif

#endif
