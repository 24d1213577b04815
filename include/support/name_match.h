/* Compares the name that a user gives for a function with a demangled name. */
#ifndef SUPPORT_NAME_MATCH_H
#define SUPPORT_NAME_MATCH_H

#include <stdbool.h>

/*
 * Returns whether `wanted` is `name` or a short form of it. A short form may lack outer scopes, ABI
 * tags and a compiler's suffix such as ".isra.0". It may leave out a list of template arguments,
 * give it as "<>", or give only some words of it, as in "<..int..>". So what a table shows for a
 * function also names it.
 */
bool name_matches(const char *wanted, const char *name);

#endif
