/* Splits a line as a shell would, by spaces, quotes and backslashes, and expands nothing. */
#ifndef PLUGIN_VIEW_SPLIT_WORDS_H
#define PLUGIN_VIEW_SPLIT_WORDS_H

#include <support/vec.h>

/* Owns its strings. All zeroes is empty. */
typedef VEC(char *) word_list;

/* Adds to the list. False if memory is short. */
bool words_split(word_list *words, const char *line);
bool words_add(word_list *words, const char *word);
void words_free(word_list *words);

#endif
