/* Finds the code that stands between a call and its callee when a name is bound at run time. */
#ifndef DECODER_IMAGE_DYNAMIC_LINKING_H
#define DECODER_IMAGE_DYNAMIC_LINKING_H

#include <btplug/place.h>

/* The path may be NULL. */
bool is_dynamic_linker(const char *path);

/* Returns true for the jump by which a PLT enters the resolver, which may have no symbol. */
bool enters_lazy_resolver(const struct bt_space *space, uint64_t from, uint64_t to);

/*
 * Visits the implementations that an ifunc chooses among: the functions whose addresses its
 * resolver loads. So the resolver need not be in the history. One function may be visited several
 * times.
 */
void ifunc_visit_implementations(const struct bt_function *resolver,
				 void (*visit)(void *context, const struct bt_function *function),
				 void *context);

#endif
