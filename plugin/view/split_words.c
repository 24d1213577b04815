#include "plugin/view/split_words.h"

#include <string.h>

#define HAVE_DECL_BASENAME 1 /* libiberty would declare it otherwise than glibc */
#include <libiberty/libiberty.h>

bool words_add(word_list *words, const char *word)
{
	char *copy = strdup(word);

	if (copy && vec_push(words, copy))
		return true;
	free(copy);
	return false;
}

bool words_split(word_list *words, const char *line)
{
	char **split = line[strspn(line, " \t\n")] ? buildargv(line) : NULL;
	bool ok = true;

	for (char **word = split; ok && word && *word; word++)
		ok = words_add(words, *word);
	freeargv(split);
	return ok;
}

void words_free(word_list *words)
{
	vec_each(word, words)
		free(*word);
	vec_free(words);
}
