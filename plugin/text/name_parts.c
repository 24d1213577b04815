#include "plugin/text/name_parts.h"

#include <support/util.h>

enum {
	MAX_NESTING = 64 /* deeper brackets are ordinary characters */
};

/* The whole name, or the inside of one pair of brackets. */
struct level {
	char closer;
	bool is_impl;       /* Rust's <Type as Trait>, which is a scope and not an argument list */
	bool in_trait;      /* the " as " has been passed */
	unsigned arguments; /* the number of argument lists that are open, including this level */
	size_t component;   /* the first part of the path component that is being read */
};

struct splitter {
	const char *name;
	size_t at;
	name_parts *parts;
	struct level levels[MAX_NESTING];
	size_t depth;
	size_t named; /* the first part of the last top-level component that is a real name */
};

static const char as[] = " as ", anonymous[] = "(anonymous namespace)";

static uint8_t stage_of(const struct level *level)
{
	if (level->arguments)
		return (uint8_t)MAX(STAGE_ARGUMENTS + 1 - (int)level->arguments,
				    STAGE_DEEP_ARGUMENTS);
	return level->in_trait ? STAGE_TRAIT : STAGE_NEVER;
}

static bool take(struct splitter *splitter, size_t size, uint8_t stage, bool is_word)
{
	splitter->at += size;
	return vec_push(splitter->parts,
			(struct name_part){ splitter->at - size, size, stage, is_word });
}

static size_t separator_size(const struct splitter *splitter, const char *at)
{
	return starts_with(at, "::") ? 2 : *at == '/' && !splitter->depth;
}

/* Go writes a method as main.(*Server).handle, and those parentheses hold no parameters. */
static bool opens(const struct splitter *splitter, const char *at)
{
	return splitter->depth + 1 < MAX_NESTING &&
	       (*at == '<' || (*at == '(' && !starts_with(at, anonymous) &&
			       (at == splitter->name || at[-1] != '.')));
}

/*
 * Returns the size of an operator's name, whose brackets open and close nothing, or else 0. A "<"
 * after any other sign opens the template arguments, as in "operator>><char>".
 */
static size_t operator_size(const char *at)
{
	size_t size = strlen("operator");

	if (!starts_with(at, "operator"))
		return starts_with(at, "->") ? 2 : 0;
	if (starts_with(at + size, "()"))
		return size + 2;
	size += strspn(at + size, "<");
	return size + strspn(at + size, ">=-,/");
}

/* Returns the size of a suffix such as ".isra.0" on a clone of a whole function, or else 0. */
static size_t clone_suffix_size(const char *at)
{
	static const char *const kinds[] = { ".isra.", ".constprop.", ".lto_priv.", ".llvm." };

	for (size_t i = 0; *at == '.' && i < ARRAY_SIZE(kinds); i++)
		if (starts_with(at, kinds[i]))
			return strlen(kinds[i]) + strspn(at + strlen(kinds[i]), "0123456789");
	return 0;
}

static size_t word_size(const struct splitter *splitter)
{
	const struct level *level = &splitter->levels[splitter->depth];
	const char *const start = splitter->name + splitter->at, *at = start;

	do
		at += starts_with(at, anonymous) ? strlen(anonymous) : MAX(operator_size(at), 1);
	while (*at && *at != level->closer && *at != ',' && !opens(splitter, at) &&
	       !separator_size(splitter, at) && !starts_with(at, "[abi:") &&
	       !clone_suffix_size(at) && !(level->is_impl && starts_with(at, as)));
	return (size_t)(at - start);
}

static bool open_level(struct splitter *splitter)
{
	const struct level *outer = &splitter->levels[splitter->depth];
	const char *at = splitter->name + splitter->at;
	const bool is_impl = *at == '<' && outer->component == splitter->parts->count &&
			     (at - splitter->name < 2 || !starts_with(at - 2, "::") ||
			      starts_with(at, "<impl "));
	/*
	 * Without its parameters, a function type in an argument list would read as another type.
	 */
	const bool nests = !is_impl && (*at == '<' || !outer->arguments);

	splitter->levels[++splitter->depth] =
		(struct level){ *at == '<' ? '>' : ')', is_impl, outer->in_trait,
				outer->arguments + nests, splitter->parts->count + 1 };
	return take(splitter, 1, stage_of(outer), false);
}

static void mark_scope(name_parts *parts, size_t first, size_t past, uint8_t stage)
{
	for (struct name_part *part = parts->items + first; part < parts->items + past; part++)
		part->stage = MIN(part->stage, stage);
}

/* A closure, a lambda's operator() and Rust's ::<T> say nothing without what comes before them. */
static bool begins_real_name(const struct splitter *splitter)
{
	const char *at = splitter->name + splitter->at;

	return *at != '{' && (*at != '<' || starts_with(at, "<impl ")) &&
	       !starts_with(at, "operator()");
}

static bool take_separator(struct splitter *splitter, size_t size)
{
	struct level *level = &splitter->levels[splitter->depth];

	if (!take(splitter, size, stage_of(level), false))
		return false;
	if (!begins_real_name(splitter))
		return true;
	if (splitter->depth)
		mark_scope(splitter->parts, level->component, splitter->parts->count,
			   level->arguments ? STAGE_ARGUMENT_SCOPES : STAGE_IMPL_SCOPES);
	else
		splitter->named = splitter->parts->count;
	level->component = splitter->parts->count;
	return true;
}

/* Takes text after which a new path begins, such as a comma. */
static bool take_break(struct splitter *splitter, size_t size)
{
	struct level *level = &splitter->levels[splitter->depth];

	level->component = splitter->parts->count + 1;
	return take(splitter, size, stage_of(level), false);
}

static size_t keyword_size(const char *at)
{
	static const char *const keywords[] = { "impl ", "dyn ", "&mut ", "&" };

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (starts_with(at, keywords[i]))
			return strlen(keywords[i]);
	return 0;
}

static bool take_part(struct splitter *splitter)
{
	struct level *level = &splitter->levels[splitter->depth];
	const char *at = splitter->name + splitter->at;

	if (*at == level->closer)
		return take(splitter, 1, stage_of(&splitter->levels[--splitter->depth]), false);
	if (opens(splitter, at))
		return open_level(splitter);
	if (separator_size(splitter, at))
		return take_separator(splitter, separator_size(splitter, at));
	if (starts_with(at, "[abi:") && strchr(at, ']'))
		return take(splitter, strcspn(at, "]") + 1, STAGE_ARGUMENT_SCOPES, true);
	if (splitter->at && clone_suffix_size(at))
		return take(splitter, clone_suffix_size(at),
			    MIN(stage_of(level), STAGE_CLONE_SUFFIX), true);
	if (level->is_impl && starts_with(at, as)) {
		level->in_trait = true;
		return take_break(splitter, strlen(as));
	}
	if (*at == ',')
		return take_break(splitter, 1 + strspn(at + 1, " "));
	if (level->is_impl && keyword_size(at))
		return take_break(splitter, keyword_size(at));
	return take(splitter, word_size(splitter), stage_of(level), true);
}

bool name_split(const char *name, name_parts *parts)
{
	struct splitter splitter = { .name = name, .parts = parts };
	size_t scope = 0; /* the first part of the innermost scope so far */
	int stage = STAGE_OUTER_SCOPES;

	while (name[splitter.at]) {
		const size_t named = splitter.named;

		if (!take_part(&splitter))
			return false;
		if (named == splitter.named)
			continue;
		mark_scope(parts, scope, named, (uint8_t)stage);
		mark_scope(parts, named, splitter.named, STAGE_CLASS);
		stage = MIN(stage + 1, STAGE_TRAIT - 1);
		scope = named;
	}
	return true;
}
