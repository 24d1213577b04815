/* The edit distance between names, for suggesting corrections to a mistyped name. */
#ifndef SUPPORT_SPELLING_H
#define SUPPORT_SPELLING_H

#include <support/util.h>

#include <strings.h>

enum {
	MAX_COMPARED = 64 /* characters; the rest of a name is ignored */
};

static inline bool same_letter(const char *a, const char *b)
{
	return strncasecmp(a, b, 1) == 0;
}

/* Counts the insertions, deletions, replacements and adjacent swaps from a to b, ignoring case. */
static inline size_t edit_distance(const char *a, const char *b)
{
	const size_t height = strnlen(a, MAX_COMPARED), width = strnlen(b, MAX_COMPARED);
	size_t rows[3][MAX_COMPARED + 1] = { 0 };

	for (size_t j = 0; j <= width; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= height; i++) {
		const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
		size_t *row = rows[i % 3];

		row[0] = i;
		for (size_t j = 1; j <= width; j++) {
			const size_t replaced = above[j - 1] + !same_letter(a + i - 1, b + j - 1);

			row[j] = MIN(replaced, MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && same_letter(a + i - 1, b + j - 2) &&
			    same_letter(a + i - 2, b + j - 1))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[height % 3][width];
}

#endif
