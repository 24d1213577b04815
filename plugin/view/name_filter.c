#include "plugin/view/name_filter.h"

#include "plugin/view/function_copies.h"

#include <btplug/function_choice.h>
#include <support/name_match.h>
#include <support/part_names.h>
#include <support/util.h>

enum {
	MAX_SYMBOL = 8192 /* a longer symbol matches only if it has no offset */
};

static char *end_of_name(char *at)
{
	for (int depth = 0; *at && (*at != ',' || depth > 0); at++) {
		if (starts_with(at, "operator"))
			at += strlen("operato") + strspn(at + strlen("operator"), "<>=-");
		else
			depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
	}
	return at;
}

bool take_names(const struct option_use *use)
{
	name_list *names = use->member;

	for (char *name = use->value, *end;; name = end + 1) {
		end = end_of_name(name);
		if (end == name)
			return false;
		if (!vec_push(names, name))
			return bt_fail_no_memory(use->error);
		if (!*end)
			return true;
		*end = '\0';
	}
}

/* The name of an ifunc also means the implementation that ran, which only a profile can tell. */
static bool add_implementation(struct job *job, const char *wanted, struct bt_error *error)
{
	const struct bt_walk walk = job_walk_options(job);
	struct bt_copies *copies;
	const struct bt_copy *busiest;
	const char *shown;
	size_t count;

	if (is_part_name(wanted) || !bt_name_needs_choice(job->recording, wanted))
		return true;
	if (!(copies = find_copies(NULL, job->recording, &walk, wanted, error)))
		return bt_error_code_of(error) == BT_ERROR_BAD_DATA;
	busiest = bt_copies_list(copies, &count);
	shown = busiest->inlined ? NULL : busiest->container.name;
	bt_copies_free(copies);
	return !shown || name_matches(wanted, shown) || vec_push(&job->aliased, shown) ||
	       bt_fail_no_memory(error);
}

bool resolve_aliases(struct job *job, struct bt_error *error)
{
	struct bt_places entries;

	vec_each(wanted, &job->request->symbols) {
		if (!add_implementation(job, *wanted, error) ||
		    !bt_functions_find_all(job->recording, *wanted, &entries, error))
			return false;
		for (const struct bt_place *at = entries.items; at < entries.items + entries.count;
		     at++) {
			const char *shown = bt_space_locate(at->space, at->address).symbol;

			if (shown && !name_matches(*wanted, shown) &&
			    !vec_push(&job->aliased, shown))
				return bt_fail_no_memory(error);
		}
	}
	return true;
}

/* A narrow table shows libstdc++.so.6 as libstdc++, so that name must work too. */
static bool names_binary(const char *wanted, const char *path)
{
	const char *name = base_name(path), *suffix = strstr(name, ".so");

	return !strcmp(wanted, path) || !strcmp(wanted, name) ||
	       (suffix && strlen(wanted) == (size_t)(suffix - name) && starts_with(name, wanted));
}

bool dso_passes(const struct job *job, const char *path)
{
	const struct request *request = job->request;

	vec_each(wanted, &request->dsos)
		if (path && names_binary(*wanted, path))
			return true;
	return !request->dsos.count;
}

bool symbol_passes(const struct job *job, const char *symbol)
{
	const struct request *request = job->request;
	const char *offset = symbol && request->symbols.count ? strrchr(symbol, '+') : NULL;
	char stem[MAX_SYMBOL];

	if (offset && starts_with(offset, "+0x") && offset - symbol < MAX_SYMBOL) {
		*(char *)mempcpy(stem, symbol, (size_t)(offset - symbol)) = '\0';
		symbol = stem;
	}
	vec_each(wanted, &request->symbols)
		if (symbol && name_matches(*wanted, symbol))
			return true;
	vec_each(shown, &job->aliased)
		if (symbol && !strcmp(*shown, symbol))
			return true;
	return !request->symbols.count;
}
