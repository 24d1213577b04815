#include "plugin/view/fields.h"

#include "plugin/view/suggest.h"

static bool choose(const struct column *columns, const struct column_choice *allowed,
		   const char *name, struct column_choice *chosen)
{
	for (size_t i = 0; i < allowed->count; i++) {
		if (strcmp(columns[allowed->ids[i]].name, name) != 0)
			continue;
		if (!memchr(chosen->ids, allowed->ids[i], chosen->count))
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
	for (chosen->count = 0;; names++) {
		const size_t length = strcspn(names, ",");
		AUTO_FREE struct text name = { 0 };

		text_add_bytes(&name, names, length);
		if (!choose(columns, allowed, text_string(&name), chosen)) {
			refuse(columns, allowed, text_string(&name), problem);
			problem->failed |= name.failed;
			return false;
		}
		names += length;
		if (!*names)
			return true;
	}
}
