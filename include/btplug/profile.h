/*
 * A profile counts a recording's blocks and branches. Runs join across pauses,
 * and across a signal handler, but never across a gap or a sample. Wrong-path
 * and repeated entries are not retired, and are in no `count`.
 *
 * Whatever here takes a struct bt_walk uses its selection, jobs and progress.
 * It fails if memory is short, or if the progress callback ends the walk.
 */
#ifndef BTPLUG_PROFILE_H
#define BTPLUG_PROFILE_H

#include <btplug/history.h>
#include <btplug/place.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Executions whose cycles are unknown are in none of the first six. */
struct bt_cost {
	uint64_t timed; /* executions */
	uint64_t cycles;
	uint64_t insns; /* that took those cycles */
	uint64_t max_cycles;
	uint64_t estimated; /* executions with a share of a longer interval */
	uint64_t saturated; /* executions whose cycles are a lower bound */

	uint64_t clocked; /* executions with a share of PT's time */
	uint64_t nanoseconds;
};

void bt_cost_add(struct bt_cost *sum, const struct bt_cost *cost);

/* A run from one start to one end, however many others overlap it. */
struct bt_block {
	struct bt_place start;
	struct bt_place end; /* its last instruction: a branch, unless history stopped there */
	uint32_t insns;
	bool is_32bit;
	uint64_t count;
	uint64_t taken;   /* times that it did end in a branch */
	uint64_t aborted; /* times in a transaction that aborted */
	struct bt_cost cost;
	double median_cycles;
};

struct bt_branch {
	const char *comm; /* NULL if unknown */
	struct bt_place from;
	struct bt_place to;
	enum bt_kind kind;
	uint64_t count;
	uint64_t source_count; /* of all this command's branches from the same place */
	uint64_t aborted;
	uint64_t judged; /* times that the prediction is known */
	uint64_t mispredicted;
	uint64_t speculation[BT_SPEC_CORRECT_PATH + 1];
	uint64_t led_astray; /* wrong-path entries that came right after it */
	struct bt_cost cost; /* of the blocks that it closed */
};

/* A place that execution was seen at without a branch. */
struct bt_spot {
	struct bt_place place;
	uint64_t sample_weight; /* the periods of the samples taken there */
	uint64_t signals;       /* handlers that began there */
};

/* Each array is in the order of its first place. */
struct bt_counts {
	const struct bt_block *blocks;
	size_t block_count;
	const struct bt_branch *branches;
	size_t branch_count;
	const struct bt_spot *spots;
	size_t spot_count;

	uint64_t insns;   /* of all blocks */
	uint64_t cycles;  /* likewise */
	uint64_t retired; /* the counts of all branches */
	uint64_t aborted; /* executions of blocks and branches in aborted transactions */
	uint64_t gaps;
};

struct bt_profile;

struct bt_profile *bt_profile_new(const struct bt_recording *recording, const struct bt_walk *walk,
				  struct bt_error *error);
/* What a profile can do without, and be made the sooner. */
enum bt_profile_omission {
	BT_WITHOUT_BRANCHES = 1 << 0,  /* it has none, and `retired` is 0 */
	BT_WITHOUT_DURATIONS = 1 << 1, /* no execution is `clocked` */
};

struct bt_profile *bt_profile_new_without(const struct bt_recording *recording,
					  const struct bt_walk *walk, unsigned omissions,
					  struct bt_error *error);

void bt_profile_free(struct bt_profile *profile);
const struct bt_counts *bt_profile_counts(const struct bt_profile *profile);

#ifdef __cplusplus
}
#endif

#endif
