#include "plugin/view/split_words.h"

#include <ctype.h>
#include <string.h>

bool words_add(word_list *words, const char *word)
{
	char *copy = strdup(word);

	if (copy && vec_push(words, copy))
		return true;
	free(copy);
	return false;
}

/* Copies the word at the start of `line` without its quoting, and returns the rest of the line. */
static const char *copy_word(char *word, const char *line)
{
	for (char quote = '\0'; *line && (quote || !isspace((unsigned char)*line)); line++) {
		if (*line == '\\') {
			if (line[1])
				*word++ = *++line;
		} else if (*line == quote) {
			quote = '\0';
		} else if (!quote && (*line == '\'' || *line == '"')) {
			quote = *line;
		} else {
			*word++ = *line;
		}
	}
	*word = '\0';
	return line;
}

/* libiberty's buildargv does the same, but ends the process when an allocation fails. */
bool words_split(word_list *words, const char *line)
{
	char *word = malloc(strlen(line) + 1);
	bool ok = word != NULL;

	while (ok && *line) {
		if (isspace((unsigned char)*line)) {
			line++;
		} else {
			line = copy_word(word, line);
			ok = words_add(words, word);
		}
	}
	free(word);
	return ok;
}

bool words_add_all(word_list *words, const word_list *more)
{
	vec_each(word, more)
		if (!words_add(words, *word))
			return false;
	return true;
}

void words_free(word_list *words)
{
	vec_each(word, words)
		free(*word);
	vec_free(words);
}
