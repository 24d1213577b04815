#include "plugin/rankings/value.h"

#include <support/util.h>

struct value ratio_value(double dividend, double divisor, uint8_t places)
{
	return divisor > 0 ? (struct value){ VALUE_REAL, places, .real = dividend / divisor }
			   : NO_VALUE;
}

struct value percent_value(uint64_t part, uint64_t whole)
{
	return ratio_value(100 * (double)part, (double)whole, 2);
}

struct value median_value(double median)
{
	return (struct value){ VALUE_REAL, median < 0x1p53 && (double)(uint64_t)median != median,
			       .real = median };
}

int value_compare(const struct value *a, const struct value *b)
{
	if (a->type == VALUE_TEXT)
		return strcmp(a->text, b->text);
	return a->type == VALUE_REAL ? COMPARE(a->real, b->real) : COMPARE(a->count, b->count);
}

/* This avoids printf, whose decimal point depends on the locale of the host program. */
void text_add_value(struct text *text, const struct value *value, bool for_people)
{
	static const double scales[] = { 1, 10, 100 };
	const unsigned places = for_people || !value->places ? value->places : 2;

	text_add_bytes(text, &value->mark, for_people && value->mark);
	if (value->type == VALUE_REAL)
		text_add_fixed(text, (uint64_t)MIN(value->real * scales[places] + 0.5, 0x1p63),
			       places);
	else
		(for_people && !value->is_identifier ? text_add_grouped
						     : text_add_decimal)(text, value->count);
}

void text_add_cell(struct text *text, const struct value *value)
{
	if (value->type == VALUE_TEXT)
		text_add_printable(text, value->text);
	else if (value->type == VALUE_ADDRESS)
		text_add_hex(text, value->count);
	else if (value->type != VALUE_UNKNOWN)
		text_add_value(text, value, true);
}
