/* Tells C++ overloads apart. Symbols are shown without parameters, so several can share a name. */
#ifndef BTPLUG_OVERLOADS_H
#define BTPLUG_OVERLOADS_H

#include <btplug/code.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Returns the symbol at an address with its parameters, as in "f(int)", if its binary has another
 * overload of that name; otherwise NULL. The first call for a binary demangles all its symbols.
 */
const char *bt_space_overload(const struct bt_space *space, uint64_t address);

#ifdef __cplusplus
}
#endif

#endif
