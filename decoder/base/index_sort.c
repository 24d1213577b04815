#include "decoder/base/index_sort.h"

#include <support/huge_pages.h>

#include <string.h>

enum {
	DIGIT_BITS = 11,
	DIGITS = 1 << DIGIT_BITS,
};

static void sort_by_digit(const struct sort_entry *from, struct sort_entry *to, size_t count,
			  unsigned shift)
{
	size_t places[DIGITS] = { 0 };

	for (size_t i = 0; i < count; i++)
		places[from[i].number >> shift & (DIGITS - 1)]++;
	for (size_t digit = 0, before = 0; digit < DIGITS; digit++) {
		before += places[digit];
		places[digit] = before - places[digit];
	}
	for (size_t i = 0; i < count; i++)
		to[places[from[i].number >> shift & (DIGITS - 1)]++] = from[i];
}

bool index_sort(struct sort_entry *items, size_t count)
{
	struct sort_entry *spare, *from = items;
	uint64_t differing = 0;

	for (size_t i = 1; i < count; i++)
		differing |= items[i].number ^ items->number;
	if (!differing)
		return true;
	spare = pages_alloc(count * sizeof(*spare));
	if (!spare)
		return false;
	while (differing) {
		const unsigned shift = (unsigned)__builtin_ctzll(differing);
		struct sort_entry *to = from == items ? spare : items;

		sort_by_digit(from, to, count, shift);
		differing &= ~((uint64_t)(DIGITS - 1) << shift);
		from = to;
	}
	if (from != items)
		memcpy(items, from, count * sizeof(*items));
	pages_free(spare, count * sizeof(*spare));
	return true;
}
