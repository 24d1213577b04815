/*
 * Splits a line into words at white space, with quotes and backslashes for grouping. Unlike a
 * shell, it expands nothing, and a backslash escapes the next character inside quotes too.
 */
#ifndef PLUGIN_VIEW_SPLIT_WORDS_H
#define PLUGIN_VIEW_SPLIT_WORDS_H

#include <support/vec.h>

/* The list owns its strings. Zero-initialize to get an empty one. */
typedef VEC(char *) word_list;

/* These functions append to the list, and return false on allocation failure. */
bool words_split(word_list *words, const char *line);
bool words_add(word_list *words, const char *word);
bool words_add_all(word_list *words, const word_list *more);
void words_free(word_list *words);

#endif
