/* The instructions and cycles of a profile, added up by function. Callees are not included. */
#ifndef BTPLUG_FUNCTIONS_H
#define BTPLUG_FUNCTIONS_H

#include <btplug/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_function_cost {
	/* A size of 0 stands for all of a binary's code that is in no known function. */
	struct bt_function function;
	/*
	 * If not NULL, the row covers only the code that was inlined from the function of this
	 * name.
	 */
	const char *inlined;
	/*
	 * Includes tail calls and signal deliveries. It is 0 in a row of inlined code or of size 0.
	 */
	uint64_t calls;
	uint64_t insns;
	struct bt_cost cost;
	const char *scoped_inlined; /* `inlined` with its scopes, as in struct bt_source_frame */
};

struct bt_functions;

/*
 * With `inlined`, an instruction is counted for the innermost inlined function that contains it.
 * Returns NULL on allocation failure.
 */
struct bt_functions *bt_functions_new(const struct bt_profile *profile, bool inlined,
				      struct bt_error *error);
void bt_functions_free(struct bt_functions *functions);
const struct bt_function_cost *bt_functions_list(const struct bt_functions *functions,
						 size_t *count);

#ifdef __cplusplus
}
#endif

#endif
