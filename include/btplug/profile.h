/*
 * A profile counts how often each block and branch of a recording ran, and what it cost. A run
 * continues across a pause or a signal handler, but never across a gap or into the next sample.
 * Wrong-path and repeated branch stack entries did not retire, so no `count` includes them.
 *
 * A function here that takes a struct bt_walk uses only its selection, jobs and progress callback.
 * It fails if an allocation fails, or if the progress callback cancels the walk.
 */
#ifndef BTPLUG_PROFILE_H
#define BTPLUG_PROFILE_H

#include <btplug/history.h>
#include <btplug/place.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The cycles and time of some executions. The first six members cover only the executions whose
 * cycles are known.
 */
struct bt_cost {
	uint64_t timed; /* executions whose cycles are known */
	uint64_t cycles;
	uint64_t insns; /* the instructions that took those cycles */
	uint64_t max_cycles;
	uint64_t estimated; /* executions given a share of a longer interval */
	uint64_t saturated; /* executions whose cycles are a lower bound */

	uint64_t clocked; /* executions with a duration from PT's clock */
	uint64_t nanoseconds;
};

void bt_cost_add(struct bt_cost *sum, const struct bt_cost *cost);

/* All runs with the same start and end. Blocks can overlap, unlike basic blocks. */
struct bt_block {
	struct bt_place start;
	/* The last instruction, which is a branch unless the history stopped there. */
	struct bt_place end;
	uint32_t insns;
	bool is_32bit;
	uint64_t count;
	uint64_t taken;   /* executions that ended in a taken branch */
	uint64_t aborted; /* executions in a transaction that aborted */
	struct bt_cost cost;
	double median_cycles;
};

/* All taken branches with the same source, target and thread name. */
struct bt_branch {
	const char *comm; /* the thread's name, or NULL if unknown */
	struct bt_place from;
	struct bt_place to;
	enum bt_kind kind;
	uint64_t count;
	/* The sum of `count` over all branches with this source and thread name. */
	uint64_t source_count;
	uint64_t aborted;
	uint64_t judged; /* executions whose prediction is known */
	uint64_t mispredicted;
	uint64_t speculation[BT_SPEC_CORRECT_PATH + 1];
	uint64_t led_astray; /* wrong-path entries that directly followed */
	struct bt_cost cost; /* of the blocks that end in this branch */
};

/* An address that was sampled, or where a signal handler began. */
struct bt_spot {
	struct bt_place place;
	uint64_t sample_weight; /* the sum of the periods of the samples here */
	uint64_t signals;       /* signal handlers that began here */
};

/* Blocks are sorted by `start`, branches by `from` and spots by `place`. */
struct bt_counts {
	const struct bt_block *blocks;
	size_t block_count;
	const struct bt_branch *branches;
	size_t branch_count;
	const struct bt_spot *spots;
	size_t spot_count;

	uint64_t insns;   /* the sum over all blocks */
	uint64_t cycles;  /* the sum over all blocks */
	uint64_t retired; /* the sum of the counts of all branches */
	uint64_t aborted; /* executions of blocks and branches in aborted transactions */
	uint64_t gaps;
};

struct bt_profile;

struct bt_profile *bt_profile_new(const struct bt_recording *recording, const struct bt_walk *walk,
				  struct bt_error *error);
/* Parts that a profile can leave out, which saves time and memory. */
enum bt_profile_omission {
	BT_WITHOUT_BRANCHES = 1 << 0,  /* no branches are listed, and `retired` is 0 */
	BT_WITHOUT_DURATIONS = 1 << 1, /* no execution is `clocked` */
	BT_WITHOUT_MEDIANS = 1 << 2,   /* every block's `median_cycles` is 0 */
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
