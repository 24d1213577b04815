#include <support/name_match.h>
#include <support/util.h>

#include <ctype.h>

enum {
	MAX_TRIES = 4096 /* a crafted name could otherwise make the search exponential */
};

/* Returns the end of the bracketed group that opens at `at`, or NULL if there is none. */
static const char *after_group(const char *at)
{
	const char opener = *at, closer = (char)(opener == '<' ? '>' : opener == '(' ? ')' : ']');
	size_t depth = 0;

	if (opener != '<' && opener != '(' && !starts_with(at, "[abi:"))
		return NULL;
	for (; *at; at++) {
		depth += *at == opener;
		if (*at == closer && at[-1] != '-' && !--depth)
			return at + 1;
	}
	return NULL;
}

/* Returns what follows the first scope of a path, or NULL if the path has no scope. */
static const char *after_scope(const char *at)
{
	while (*at && !strchr(",> ", *at)) {
		if (starts_with(at, "::"))
			return at + 2;
		at = after_group(at) ? after_group(at) : at + 1;
	}
	return NULL;
}

/* Returns whether a wanted group is empty, or has words between ".." that the name's group has. */
static bool abbreviates_group(const char *wanted, const char *wanted_end, const char *name,
			      const char *name_end)
{
	const char *const last = wanted_end - 1;

	if (++wanted < last && !memmem(wanted, (size_t)(last - wanted), "..", 2))
		return false;
	while (name && wanted < last) {
		const char *gap = memmem(wanted, (size_t)(last - wanted), "..", 2);
		const size_t size = (size_t)((gap ? gap : last) - wanted);

		name = memmem(name, (size_t)(name_end - name), wanted, size);
		name = name ? name + size : NULL;
		wanted += size + (gap ? 2 : 0);
	}
	return name;
}

/* Returns the end of the Rust group "<Type as Trait>" whose type ends at `at`, or NULL. */
static const char *after_impl(const char *at)
{
	if (*at != '>' && !starts_with(at, " as "))
		return NULL;
	while (*at && *at != '>')
		at = after_group(at) ? after_group(at) : at + 1;
	return *at ? at + 1 : NULL;
}

static bool match_path(const char *wanted, const char *name, unsigned *tries);

static bool match_rest(const char *wanted, const char *name, unsigned *tries)
{
	for (;;) {
		const bool is_turbofish = starts_with(name, "::<") && !*wanted;
		const char *group = after_group(is_turbofish ? name + 2 : name);
		const char *own = *wanted == *name && group ? after_group(wanted) : NULL;

		if (group && *wanted != *name) {
			name = group;
		} else if (own && abbreviates_group(wanted, own, name, group)) {
			wanted = own;
			name = group;
		} else if (*wanted == '>' && *name == ' ' && after_impl(name)) {
			name = after_impl(name) - 1;
		} else if (*wanted == ':' && after_impl(name)) {
			name = after_impl(name);
		} else if (!*wanted || *wanted != *name) {
			return !*wanted && (!*name || *name == '.');
		} else if (strchr("< ", *wanted)) {
			return match_path(wanted + 1, name + 1, tries);
		} else {
			wanted++;
			name++;
		}
	}
}

static bool match_path(const char *wanted, const char *name, unsigned *tries)
{
	do {
		if (++*tries > MAX_TRIES)
			return false;
		if ((*wanted == *name && match_rest(wanted, name, tries)) ||
		    (*name == '<' && isalpha((unsigned char)*wanted) &&
		     match_path(wanted, name + 1, tries)))
			return true;
	} while ((name = after_scope(name)));
	return false;
}

bool name_matches(const char *wanted, const char *name)
{
	unsigned tries = 0;

	return *wanted && (!strcmp(wanted, name) || match_path(wanted, name, &tries));
}
