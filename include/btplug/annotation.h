/*
 * The counts and costs of a profile for each instruction of one function, as in perf annotate. Runs
 * that overlap are split into basic blocks, and a run is counted in every basic block that it
 * covers.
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
	uint64_t target; /* the link-time target of a direct branch */
	bool is_target;  /* a jump in this function leads here */
	uint64_t count;
	uint64_t taken;
	uint64_t aborted;
	uint64_t judged; /* this and the next two are as in struct bt_branch */
	uint64_t mispredicted;
	uint64_t led_astray;
	uint64_t sample_weight;

	/*
	 * These describe a whole basic block. They are set on its last instruction, and are zero on
	 * the others.
	 */
	uint32_t block_insns;
	struct bt_cost block_cost;
};

struct bt_annotation;

/* Returns NULL on allocation failure. */
struct bt_annotation *bt_annotation_new(const struct bt_profile *profile,
					const struct bt_function *function, struct bt_error *error);
void bt_annotation_free(struct bt_annotation *annotation);

/* Returns the instructions in address order, followed by those of the function's cold part. */
const struct bt_annotated *bt_annotation_list(const struct bt_annotation *annotation,
					      size_t *count);

#ifdef __cplusplus
}
#endif

#endif
