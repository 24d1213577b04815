#include "plugin/view/fields.h"

#include "plugin/view/suggest.h"

static bool choose(const struct column *columns, const struct column_choice *allowed,
		   const char *name, bool removes, struct column_choice *chosen)
{
	for (size_t i = 0; i < allowed->count; i++) {
		uint8_t *at = memchr(chosen->ids, allowed->ids[i], chosen->count);

		if (strcmp(columns[allowed->ids[i]].name, name) != 0)
			continue;
		if (at && removes)
			memmove(at, at + 1, (size_t)(chosen->ids + --chosen->count - at));
		else if (!at && !removes)
			chosen->ids[chosen->count++] = allowed->ids[i];
		return true;
	}
	return false;
}

static void refuse(const struct column *columns, const struct column_choice *allowed,
		   const char *name, struct text *problem)
{
	struct suggestion suggestion = { .typed = name };

	text_printf(problem, "there is no field '%s' here; the fields are", name);
	for (size_t i = 0; i < allowed->count; i++) {
		text_printf(problem, "%s %s", i ? "," : "", columns[allowed->ids[i]].name);
		suggestion_offer(&suggestion, columns[allowed->ids[i]].name);
	}
	text_add(problem, suggestion_hint(&suggestion));
}

bool fields_parse(const struct column *columns, const struct column_choice *allowed,
		  const char *names, struct column_choice *chosen, struct text *problem)
{
	const bool edits = *names == '+' || *names == '-';

	for (chosen->count = edits ? chosen->count : 0;; names++) {
		const size_t length = strcspn(names, ",");
		const bool is_signed = edits && (*names == '+' || *names == '-');
		AUTO_FREE struct text name = { 0 };

		text_add_bytes(&name, names + is_signed, length - is_signed);
		if (!choose(columns, allowed, text_string(&name), is_signed && *names == '-',
			    chosen)) {
			refuse(columns, allowed, text_string(&name), problem);
			problem->failed |= name.failed;
			return false;
		}
		names += length;
		if (*names)
			continue;
		text_add(problem, chosen->count ? "" : "no field is left to show");
		return chosen->count;
	}
}
