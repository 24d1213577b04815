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

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* Returns the first place inside a group that has some text as whole words, or NULL. */
static const char *find_words(const char *at, const char *end, const char *words, size_t size)
{
	for (; (at = memmem(at, (size_t)(end - at), words, size)); at++)
		if (!(is_word_character(*words) && is_word_character(at[-1])) &&
		    !(is_word_character(words[size - 1]) && is_word_character(at[size])))
			return at;
	return NULL;
}

static bool has_only_scopes(const char *at, const char *end)
{
	while (at && at < end)
		at = after_scope(at);
	return at == end;
}

/*
 * Returns whether a wanted group is empty, or has words between ".." that the name's group has.
 * Words before the first ".." must begin the group, but for their scopes.
 */
static bool abbreviates_group(const char *wanted, const char *wanted_end, const char *name,
			      const char *name_end)
{
	const char *const first = wanted + 1, *const last = wanted_end - 1;

	if (first < last && !memmem(first, (size_t)(last - first), "..", 2))
		return false;
	for (wanted = first, name++; wanted < last;) {
		const char *gap = memmem(wanted, (size_t)(last - wanted), "..", 2);
		const size_t size = (size_t)((gap ? gap : last) - wanted);
		const char *found = size ? find_words(name, name_end, wanted, size) : name;

		if (!found || (wanted == first && !has_only_scopes(name, found)))
			return false;
		name = found + size;
		wanted += size + (gap ? 2 : 0);
	}
	return true;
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
		} else if (strchr("<( ", *wanted)) {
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
