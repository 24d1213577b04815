/*
 * A profile laid over one function's instructions. Runs that overlap are split
 * into basic blocks, and each counts in all that it covers.
 */
#ifndef BTPLUG_ANNOTATION_H
#define BTPLUG_ANNOTATION_H

#include <btplug/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_annotated {
	struct bt_place place;
	enum bt_kind kind;
	uint64_t target; /* link-time, of a direct branch */
	bool is_target;  /* of a jump in this function */
	uint64_t count;
	uint64_t taken;
	uint64_t aborted;
	uint64_t judged; /* these three as in struct bt_branch */
	uint64_t mispredicted;
	uint64_t led_astray;
	uint64_t sample_weight;

	/* On the last instruction of a basic block, for all of it; else zeroes. */
	uint32_t block_insns;
	struct bt_cost block_cost;
};

struct bt_annotation;

struct bt_annotation *bt_annotation_new(const struct bt_profile *profile,
					const struct bt_function *function, struct bt_error *error);
void bt_annotation_free(struct bt_annotation *annotation);

/* By address, and then those of the function's cold part. */
const struct bt_annotated *bt_annotation_list(const struct bt_annotation *annotation,
					      size_t *count);

#ifdef __cplusplus
}
#endif

#endif
