#include "plugin/view/option_values.h"

#include <support/util.h>

#include <ctype.h>

enum {
	BILLION = 1000000000,
	MAX_ID_RANGE = 1 << 16,
};

bool take_ids(const struct option_use *use)
{
	id_list *ids = use->member;
	char *text = use->value;

	for (char *last; (last = strsep(&text, ","));) {
		const char *first = strsep(&last, "-");
		uint64_t low, high;

		if (!parse_number(first, 0, INT32_MAX, &low) ||
		    !parse_number(last ? last : first, low, MIN(low + MAX_ID_RANGE, INT32_MAX),
				  &high))
			return false;
		for (; low <= high; low++)
			if (!vec_push(ids, (int32_t)low))
				return bt_fail_no_memory(use->error);
	}
	return true;
}

/*
 * Parses a decimal fraction into billionths. A double would lose the nanoseconds of a long uptime.
 */
bool parse_billionths(char *text, uint64_t *value)
{
	const char *whole = strsep(&text, ".");
	uint64_t unit = BILLION;

	if (!parse_number(whole, 0, UINT64_MAX / BILLION - 1, value))
		return false;
	for (*value *= BILLION; text && *text; text++) {
		if (!isdigit((unsigned char)*text) || !(unit /= 10))
			return false;
		*value += (uint64_t)(*text - '0') * unit;
	}
	return true;
}

static bool parse_seconds(char *text, struct time_span *span)
{
	char *start = strsep(&text, ",");

	*span = (struct time_span){ .range = { 0, UINT64_MAX } };
	return (!*start || parse_billionths(start, &span->range.first)) &&
	       (!text || !*text || parse_billionths(text, &span->range.last));
}

static bool parse_percent_span(char *text, struct time_span *span)
{
	struct bt_time_range *range = &span->range;
	uint64_t share, slice = 1;

	span->relative = true;
	if (!parse_billionths(strsep(&text, "%"), &share) || !text)
		return false;
	share /= 100;
	if (*text == '-') {
		text++;
		if (!parse_billionths(strsep(&text, "%"), &range->last) || !text || *text)
			return false;
		*range = (struct bt_time_range){ share, range->last / 100 };
	} else if (share > BILLION ||
		   (*text && (*text != '/' || !parse_number(text + 1, 1, BILLION, &slice)))) {
		return false;
	} else {
		*range = (struct bt_time_range){ (slice - 1) * share, slice * share };
	}
	return range->last <= BILLION;
}

bool parse_times(char *text, struct request *request)
{
	const bool relative = strchr(text, '%');
	const size_t before = request->times.count;

	for (char *word; (word = strsep(&text, relative ? ", " : " "));) {
		struct time_span span;

		if (*word &&
		    (!(relative ? parse_percent_span : parse_seconds)(word, &span) ||
		     span.range.first > span.range.last || !vec_push(&request->times, span)))
			return false;
	}
	return request->times.count > before;
}

bool take_cpu_model(const struct option_use *use)
{
	struct bt_cpu_model *cpu = use->member;
	char *text = use->value;
	const char *family = strsep(&text, "/"), *model = strsep(&text, "/");
	uint64_t numbers[3] = { 0 };

	if (!model || !parse_number(family, 1, UINT16_MAX, &numbers[0]) ||
	    !parse_number(model, 0, UINT8_MAX, &numbers[1]) ||
	    (text && !parse_number(text, 0, UINT8_MAX, &numbers[2])))
		return false;
	*cpu = (struct bt_cpu_model){ (uint16_t)numbers[0], (uint8_t)numbers[1],
				      (uint8_t)numbers[2] };
	return true;
}

bool parse_code_file(char *text, bool is_elf, struct bt_code_file *code)
{
	char *colon = strrchr(text, ':');

	*code = (struct bt_code_file){ .path = text, .is_elf = is_elf };
	code->has_address = colon && parse_number(colon + 1, 0, UINT64_MAX, &code->address);
	if (code->has_address)
		*colon = '\0';
	return *text && (code->has_address || is_elf);
}

bool take_percentage(const struct option_use *use)
{
	double *percent = use->member;
	char *text = use->value;
	char *number = strsep(&text, "%");
	uint64_t billionths;

	if ((text && *text) || !parse_billionths(number, &billionths))
		return false;
	*percent = (double)billionths / BILLION;
	return *percent <= 100;
}

bool parse_buffer_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "KMG";
	const uint64_t min = 128 << 10, max = UINT64_C(64) << 30;
	const char *suffix = text + strspn(text, "0123456789");
	const char *unit = *suffix ? strchr(units, toupper((unsigned char)*suffix)) : NULL;
	const unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;

	if (*suffix && (!unit || (suffix[1] && strcasecmp(suffix + 1, "B") != 0 &&
				  strcasecmp(suffix + 1, "iB") != 0)))
		return false;
	*bytes = strtoull(text, NULL, 10);
	if (*bytes > max >> shift)
		return false;
	*bytes <<= shift;
	return *bytes >= min;
}
