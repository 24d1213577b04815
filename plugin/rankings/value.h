/* What a cell of a ranking holds: enough to sort by, and to print for people or for programs. */
#ifndef PLUGIN_RANKINGS_VALUE_H
#define PLUGIN_RANKINGS_VALUE_H

#include "plugin/text/text.h"

enum value_type {
	VALUE_UNKNOWN,
	VALUE_COUNT,
	VALUE_REAL,
	VALUE_ADDRESS,
	VALUE_TEXT, /* in a list column, a line for each item */
};

struct value {
	enum value_type type;
	uint8_t places; /* of a real in a table; programs get two */
	char mark;      /* before it in a table: ~ an estimate, > or < a bound */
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

/* Unknown if the divisor is 0. */
struct value ratio_value(double dividend, double divisor, uint8_t places);
struct value percent_value(uint64_t part, uint64_t whole);

/* To the nearest whole percent. `whole` is not 0. */
static inline uint64_t rounded_percent(uint64_t part, uint64_t whole)
{
	return (100 * part + whole / 2) / whole;
}

/* Whole, or with the half that lies between two. */
struct value median_value(double median);

/* Of two known values of one type. */
int value_compare(const struct value *a, const struct value *b);

/* Of a count or a real. */
void text_add_value(struct text *text, const struct value *value, bool for_people);

/* Of any type, as people get it; nothing if it is unknown. */
void text_add_cell(struct text *text, const struct value *value);

#endif
