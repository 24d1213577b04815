/* The names that compilers give to the parts that they move out of a function, such as f.cold. */
#ifndef SUPPORT_PART_NAMES_H
#define SUPPORT_PART_NAMES_H

#include <support/util.h>

#include <ctype.h>

/* Returns the length that remains of a name if it ends in ".WORD" or ".WORD.NUMBER", or 0. */
static inline size_t length_before(const char *name, size_t length, const char *word)
{
	const size_t size = strlen(word);
	size_t end = length;

	while (end && isdigit((unsigned char)name[end - 1]))
		end--;
	end = end && end < length && name[end - 1] == '.' ? end - 1 : length;
	return end > size && !memcmp(name + end - size, word, size) ? end - size : 0;
}

/* Returns a name's length without the suffixes that mark a part. BOLT can split a part again. */
static inline size_t whole_name_length(const char *name, size_t length)
{
	static const char *const words[] = { ".cold", ".warm", ".__part", ".eh" };

	for (size_t i = 0; i < ARRAY_SIZE(words);) {
		const size_t shorter = length_before(name, length, words[i]);

		length = shorter ? shorter : length;
		i = shorter ? 0 : i + 1;
	}
	return length;
}

/*
 * Returns true for the name of code that was moved out of a function, and that the function jumps
 * to: f.cold from GCC, f.__part.1 and f.eh from clang's basic-block sections, and f.cold.0 and
 * f.warm from BOLT. GCC's f.part.0 is a function of its own. The name may be NULL.
 */
static inline bool is_part_name(const char *name)
{
	return name && whole_name_length(name, strlen(name)) != strlen(name);
}

#endif
