/* A profile's instructions and cycles by function, each without its callees. */
#ifndef BTPLUG_FUNCTIONS_H
#define BTPLUG_FUNCTIONS_H

#include <btplug/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_function_cost {
	/* Of size 0 for all of a binary's code that is in no known function. */
	struct bt_function function;
	const char *inlined; /* the part of it that was inlined from this function, or NULL */
	uint64_t calls;      /* with tail calls and signals; 0 for those two kinds of row */
	uint64_t insns;
	struct bt_cost cost;
};

struct bt_functions;

/* With `inlined`, code goes to the innermost function that was inlined there. */
struct bt_functions *bt_functions_new(const struct bt_profile *profile, bool inlined,
				      struct bt_error *error);
void bt_functions_free(struct bt_functions *functions);
const struct bt_function_cost *bt_functions_list(const struct bt_functions *functions,
						 size_t *count);

#ifdef __cplusplus
}
#endif

#endif
