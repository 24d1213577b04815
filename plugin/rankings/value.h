/*
 * The value of one cell of a ranking. It can be compared, and printed in a table or as TSV or JSON.
 */
#ifndef PLUGIN_RANKINGS_VALUE_H
#define PLUGIN_RANKINGS_VALUE_H

#include "plugin/rankings/scratch_text.h"

enum value_type {
	VALUE_UNKNOWN,
	VALUE_COUNT,
	VALUE_REAL,
	VALUE_ADDRESS,
	VALUE_TEXT, /* in a list column, a line for each item */
};

struct value {
	enum value_type type;
	/* A real's decimal places in a table. TSV and JSON have two, unless this is 0. */
	uint8_t places;
	char mark;          /* a table's prefix: ~ estimate, > or < bound */
	bool is_identifier; /* a count that users type, so its digits are not grouped */
	union {
		uint64_t count;
		double real;
		const char *text;
	};
};

#define NO_VALUE ((struct value){ .type = VALUE_UNKNOWN })

static inline struct value count_value(uint64_t count)
{
	return (struct value){ VALUE_COUNT, .count = count };
}

static inline struct value identifier_value(uint64_t number)
{
	return (struct value){ VALUE_COUNT, .is_identifier = true, .count = number };
}

static inline struct value count_if(bool known, uint64_t count)
{
	return known ? count_value(count) : NO_VALUE;
}

static inline struct value address_value(uint64_t address)
{
	return (struct value){ VALUE_ADDRESS, .count = address };
}

static inline struct value text_value(const char *text)
{
	return text && *text ? (struct value){ VALUE_TEXT, .text = text } : NO_VALUE;
}

/* The result is unknown if the divisor is 0. */
struct value ratio_value(double dividend, double divisor, uint8_t places);
struct value percent_value(uint64_t part, uint64_t whole);

/* Rounds to the nearest whole percent. `whole` must not be 0. */
static inline uint64_t rounded_percent(uint64_t part, uint64_t whole)
{
	return (100 * part + whole / 2) / whole;
}

/* A median of integers gets a decimal place only if it lies between two of them. */
struct value median_value(double median);

/* Both values must be known, and of the same type. */
int value_compare(const struct value *a, const struct value *b);

/* Adds a count or a real. */
void text_add_value(struct text *text, const struct value *value, bool for_people);

/* Adds a value of any type as a table shows it, or nothing if it is unknown. */
void text_add_cell(struct text *text, const struct value *value);

#endif
