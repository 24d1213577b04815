/* C++ functions are named without their parameters, so several can have one name. */
#ifndef BTPLUG_OVERLOADS_H
#define BTPLUG_OVERLOADS_H

#include <btplug/code.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The symbol at an address with its parameters, "f(int)", if its binary has one of the
 * same name with others; else NULL. The first call for a binary demangles all its symbols.
 */
const char *bt_space_overload(const struct bt_space *space, uint64_t address);

#ifdef __cplusplus
}
#endif

#endif
